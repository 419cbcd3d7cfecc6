//! What a call may do, and whether the rules let it. Nothing here asks the user or knows a session.

mod agents;
mod effect;
mod places;
mod policy;
mod registries;
mod rules;
mod settings;

pub use agents::Agent;
pub(crate) use agents::{Agents, DefaultAgent, is_named_by};
pub use effect::{Doubt, Effect, Layer, Memories, ShellCommand};
pub use policy::{Basis, Policy, Ruling};
pub(crate) use policy::{ChatChoices, Circumstances};
pub use registries::{REGISTRIES, is_registry};
pub(crate) use rules::Kind;
pub use rules::{Action, Rule};
pub(crate) use settings::PermissionTimeout;
pub use settings::{Approved, DefaultMode, Dirs, Rules, UsesSandbox, Yolo};
