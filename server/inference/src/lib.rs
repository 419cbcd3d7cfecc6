//! Runs small models on the CPU: the Llama family's architecture with ChatML as its chat format, and BERT for embeddings.
//!
//! It blocks, reaches no network, and prints nothing, since standard output may be an editor's stream.

mod convert;
mod embed;
mod generate;
mod shape;
mod transformer;
mod vocabulary;

pub use convert::convert;
pub use embed::Embedder;
pub use generate::{Completion, Event, Request, Role, Runner};
