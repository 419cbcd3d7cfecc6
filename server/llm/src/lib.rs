//! Talks to models: one message type, a codec for each wire format, providers and retries.
//!
//! A codec knows a wire format, and a host knows how one service departs from it. This crate knows nothing of sessions
//! or of what a tool does.

mod body;
mod catalogue;
mod client;
mod codec;
mod constrained;
mod discovery;
mod draft;
mod embedding;
mod error;
mod facts;
mod framing;
mod host;
mod http;
mod images;
mod local;
mod message;
mod model;
mod presets;
mod provider;
mod providers;
mod router;
mod settings;
mod throttle;
mod wire;
mod written_calls;

pub use body::Encoded;
pub use client::Progress;
pub use discovery::Examination;
pub use embedding::EmbeddingModel;
pub use error::{Error, Remedy};
pub use facts::{Level, Limit, Price, Thinking};
pub use host::DeviceSignIn;
pub use http::{cause, client_builder, client_for, is_local};
pub use message::{Block, Image, Message, Prompt, Reply, Stop, ToolCall, ToolResult, ToolSpec};
pub use model::Model;
pub use provider::Provider;
pub use providers::Providers;
pub use router::Task;
pub use settings::{ChosenModel, FallbackModels, SmallModel, sections};
