//! A model that is ready to be asked.

use crate::{Limit, Price, Provider, settings::StreamSettings};

/// The window that is assumed when nothing tells it.
const DEFAULT_WINDOW: u64 = 128_000;

#[derive(Debug, Clone)]
pub struct Model {
    pub provider: Provider,
    /// The provider's name for it.
    pub id: String,
    pub limit: Limit,
    pub price: Option<Price>,
    /// A small model gets a compact prompt, and each of its replies is forced to be one valid call.
    pub is_small: bool,
    pub(crate) stream: StreamSettings,
}

impl Model {
    /// `provider/model`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.provider.name, self.id)
    }

    pub fn window(&self) -> u64 {
        self.limit.context.unwrap_or(DEFAULT_WINDOW)
    }
}
