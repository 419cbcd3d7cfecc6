//! Runs a small language model on the CPU: the Llama family's architecture, with ChatML as its chat format.
//!
//! It blocks, reaches no network, and prints nothing, since standard output may be an editor's stream.

mod convert;
mod generate;
mod shape;
mod transformer;
mod vocabulary;

pub use convert::convert;
pub use generate::{Completion, Event, Request, Role, Runner};
