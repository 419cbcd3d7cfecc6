//! What has been chosen for one chat. Its subagents go by the same, and a rewind leaves it alone.

use pairls_protocol::Limits;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::log::Record;

/// A value that is kept in a chat's log. Its JSON is a stored format.
pub trait Choice: Serialize + DeserializeOwned + Default {
    const KEY: &'static str;
}

/// A choice that has no bearing on what is allowed, so a tool may make it too.
pub trait Harmless: Choice {}

/// Whether the model has put itself in plan mode. The user's choice of any mode ends that.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Planning(pub(crate) bool);

impl Choice for Planning {
    const KEY: &str = "planning";
}

/// What the router chose for the latest turn. Several tiers may lead to one model, so the model alone does not tell.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Routed {
    pub(crate) model: String,
    pub(crate) tier: String,
}

impl Choice for Routed {
    const KEY: &str = "routed";
}

/// With its limits while it is on, which is until the next turn has ended.
#[derive(Default, Serialize, Deserialize)]
pub struct Autopilot(pub Option<Limits>);

impl Choice for Autopilot {
    const KEY: &str = "autopilot";
}

/// An agent or a model that one turn has in place of its chat's, because the command that began it names one.
///
/// It lasts until its turn completes or another begins, so a resumed turn has it too.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Role {
    /// Like a subagent, it may do nothing that the chat's own agent may not.
    pub agent: Option<String>,
    /// As `provider/model`. That agent's own is not used, since whoever names it may have no say in the model.
    pub model: Option<String>,
}

impl Choice for Role {
    const KEY: &str = "role";
}

impl Role {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Record {
    pub(crate) fn choosing<C: Choice>(choice: &C) -> anyhow::Result<Self> {
        Ok(Self::Chose { key: C::KEY.to_owned(), value: serde_json::to_value(choice)? })
    }
}
