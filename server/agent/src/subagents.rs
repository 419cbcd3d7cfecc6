//! A subagent is a session with a parent, whose cancellation, budget and checkpoint it shares.
//!
//! Its parent logs it first, under the call that made it, and it has a log of its own. Whatever a crash leaves of the
//! two, running that call again goes on from there. Its turns are run as any other's are.

mod copies;
mod delegation;
mod report;

pub use copies::{Copies, Merge};
pub use delegation::{Assignment, Subagents};
pub use report::Report;
