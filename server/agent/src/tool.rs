//! Tools: how one is written, how a call is allowed and run, and how it changes the project.

mod approval;
mod arguments;
mod commit;
mod dispatch;
mod following;
mod paging;
mod plain;
mod planning;
mod saving;
mod schema;
mod search;
mod siblings;
mod typed;

pub use approval::{Decided, Decisions};
pub(crate) use approval::{Expired, LateAnswer};
pub use commit::Committed;
pub(crate) use commit::Landing;
pub(crate) use dispatch::Pending;
pub use following::Following;
pub use paging::page;
pub use plain::{Effects, Nothing, Runner};
pub use saving::{save_edits, save_under};
pub use typed::{About, Tool};

use crate::engine::Feature;

/// The tools that are part of the engine, since they reach other tools or change a chat's mode.
pub fn core_tools() -> Feature {
    Feature::default().tool(planning::Enter).tool(planning::Exit).tool(search::ToolSearch).tool(search::ToolCall)
}
