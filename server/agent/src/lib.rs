//! The engine: sessions and their logs, the turn, permissions, and the seam that features plug into.
//!
//! It knows no tool, feature or adapter by name, and cannot tell LSP from a terminal.

mod agents;
mod attachments;
mod by_hand;
mod client;
mod commit;
mod context;
mod dispatch;
mod engine;
mod feature;
mod feed;
mod guard;
mod history;
mod journal;
mod models;
mod permission;
mod prefix;
mod prompts;
mod record;
mod redaction;
mod requests;
mod session;
mod states;
pub mod stopwatch;
mod tool;
mod turn;

pub use agents::Agent;
pub use client::Client;
pub use commit::Committed;
pub use context::Context;
pub use dispatch::{Call, Consent};
pub use engine::{Engine, Options, describe};
pub use feature::{Command, Feature, Interceptor, PromptSize, Usage};
pub use feed::Subscription;
pub use history::PastTurn;
pub use permission::{
    Action, Approved, Decided, Decisions, DefaultMode, Dirs, Doubt, Effect, Layer, Policy, Rule, Rules, Ruling,
    ShellCommand, Yolo,
};
pub use redaction::Secrets;
pub use session::Session;
pub use tool::{About, AnyTool, Offered, Output, Prepared, Tool, ToolVisibility};
