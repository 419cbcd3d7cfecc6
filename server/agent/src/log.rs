//! A session's append-only log, and the state that is folded from it.

mod choice;
mod effort;
mod feed;
mod history;
mod record;
mod secrets;
mod subagent;
mod tokens;
mod writer;

pub(crate) use choice::Planning;
pub(crate) use choice::Routed;
pub use choice::{Autopilot, Choice, Harmless, Role};
pub use effort::Effort;
pub(crate) use feed::PAGE_ENTRIES;
pub use feed::Subscription;
pub use history::PastTurn;
#[cfg(test)]
pub(crate) use history::samples;
pub(crate) use history::{History, OpenCall, SUMMARY_HEAD, TurnState, repair};
pub(crate) use record::{Prefix, Record};
pub use secrets::Secrets;
pub use subagent::{Subagent, Verdict};
pub(crate) use tokens::{bytes_for, clipped, tokens_in, tokens_of};
pub(crate) use writer::{Claim, Listener, Log};
