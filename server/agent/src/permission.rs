//! What a call may do, and whether the rules let it.

mod approval;
mod effect;
mod places;
mod policy;
mod rules;
mod settings;

pub use approval::{Decided, Decisions};
pub use effect::{Doubt, Effect, Layer, ShellCommand};
pub use policy::{Policy, Ruling};
pub use rules::{Action, Rule};
pub use settings::{Approved, DefaultMode, Dirs, Rules, Yolo};
pub(crate) use settings::{keep_denials, with_settings};
