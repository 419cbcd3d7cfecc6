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

/// Of two quantised embeddings. It is here since this crate is built for speed, and its callers for size.
#[inline(never)]
pub fn dot(a: &[i8], b: &[i8]) -> i32 {
    a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum()
}
