//! The engine: sessions and their logs, the turn, permissions, and the seam that features plug into.
//!
//! It knows no tool, feature or adapter by name, and cannot tell LSP from a terminal.

mod agents;
mod attachments;
mod budget;
mod by_hand;
mod chats;
mod choices;
mod client;
mod commit;
mod compaction;
mod context;
mod copies;
mod dispatch;
mod effort;
mod engine;
mod feature;
mod feed;
mod follower;
mod guard;
mod history;
mod journal;
mod models;
mod notices;
mod observer;
mod permission;
mod prefix;
mod prompts;
mod readiness;
mod record;
mod redaction;
mod requests;
mod role;
mod session;
mod states;
pub mod stopwatch;
mod subagent;
mod tool;
mod tool_sources;
mod turn;
mod variables;
mod window;

pub use agents::Agent;
pub use budget::Autopilot;
pub use by_hand::Progress;
pub use choices::{Choice, Planning};
pub use client::Client;
pub use commit::Committed;
pub use context::Context;
pub use copies::Merge;
pub use dispatch::{Call, Consent};
pub use effort::Effort;
pub use engine::{Engine, Options, describe};
pub use feature::{Command, CommandSource, Feature, Interceptor, PromptSize, Usage};
pub use feed::Subscription;
pub use follower::Follower;
pub use history::PastTurn;
pub use observer::Observer;
pub use permission::{
    Action, Approved, Decided, Decisions, DefaultMode, Dirs, Doubt, Effect, Layer, Policy, Rule, Rules, Ruling,
    ShellCommand, Yolo,
};
pub use redaction::Secrets;
pub use role::Role;
pub use session::Session;
pub use subagent::{Assignment, Report, Subagent, admits_failure};
pub use tool::{About, AnyTool, Effects, Nothing, Offered, Output, Prepared, Runner, Tool, ToolVisibility};
pub use tool_sources::ToolSource;
