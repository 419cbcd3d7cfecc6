//! Talks to models: one message type, a codec for each wire format, providers and retries.
//!
//! This crate knows nothing of sessions or of what a tool does.

mod catalogue;
mod client;
mod codec;
mod constrained;
mod discovery;
mod draft;
mod error;
mod http;
mod message;
mod model;
mod provider;
mod settings;

pub use client::Progress;
pub use error::{Error, Remedy};
pub use message::{Block, Image, Message, Prompt, Reply, Stop, ToolCall, ToolResult, ToolSpec};
pub use model::Model;
pub use provider::{Provider, Providers};
pub use settings::{ChosenModel, Limit, Price, sections};
