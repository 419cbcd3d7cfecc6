//! A turn: the model replies, its calls run, and so on until it has nothing more to call.

mod attachments;
mod briefing;
mod calls;
mod compaction;
mod guard;
mod late_answer;
mod lifecycle;
mod manual;
mod message;
mod prefix;
mod reply;
mod room;
mod steps;
mod subagents;

pub(crate) use compaction::{CompactionSettings, CompressionAlias};
pub use manual::Progress;
pub(crate) use message::{UserMessage, resume};
