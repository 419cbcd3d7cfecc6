//! Talks to models: one message type, a codec for each wire format, providers and retries.
//!
//! A codec knows a wire format, and a host knows how one service departs from it. This crate knows nothing of sessions
//! or of what a tool does.

mod account;
mod body;
mod cache;
mod catalogue;
mod client;
mod codec;
mod constrained;
mod discovery;
mod draft;
mod embedding;
mod error;
mod facts;
mod fill;
mod framing;
mod host;
mod http;
mod images;
mod io_thread;
mod jwt;
mod local;
mod loose_json;
mod message;
mod model;
mod pattern;
mod presets;
mod provider;
mod providers;
mod quirks;
mod router;
mod settings;
mod stream;
mod think_tags;
mod throttle;
mod trial;
mod written_calls;

pub use account::{SignIn, deliver_redirect};
use async_recursion::async_recursion as boxed;
pub use body::Encoded;
pub use client::Progress;
pub use discovery::Examination;
pub use embedding::EmbeddingModel;
pub use error::{Error, Remedy};
pub use facts::{Level, Limit, Price, Thinking};
pub use fill::{Fill, FillApi, Filled};
pub use message::{Block, Image, Message, Prompt, Reply, Stop, ToolCall, ToolResult, ToolSpec};
pub use model::Model;
pub use provider::Provider;
pub use providers::{NO_MODEL, Providers};
pub use router::{Route, Task};
pub use settings::{ChosenModel, FallbackModels, SmallModel, sections};
