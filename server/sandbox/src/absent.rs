//! Windows has no sandbox, so every command that could change anything is put to the user.

use std::sync::Arc;

use pairls_os::process::Streams;

use crate::{Abilities, Confined, Gate, Network, Order};

const WHY: &str = "there is no sandbox on Windows";

pub fn shortfall() -> Option<&'static str> {
    Some(WHY)
}

#[derive(Default)]
pub struct Sandbox;

impl Sandbox {
    pub fn abilities(&self, _: Network) -> anyhow::Result<Abilities> {
        Ok(Abilities { shortfall: Some(WHY.to_owned()), ..Abilities::default() })
    }

    pub fn start(&self, _: Order, _: Streams, _: Arc<dyn Gate>) -> anyhow::Result<Confined> {
        anyhow::bail!(WHY)
    }
}
