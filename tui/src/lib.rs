//! The terminal interface. It is a client of the protocol, and cannot tell its own engine from an editor's.
//!
//! [`App`] holds all state and does no I/O: input and events go in, and frames and [`Effect`]s come out. [`run`] is
//! the loop that connects it to a terminal and an engine.

mod app;
mod chat;
mod composer;
mod key_name;
mod overlay;
mod panel;
mod preferences;
mod prompt;
mod render;
mod runtime;
mod status;
#[cfg(test)]
mod tests;

pub use app::{App, Effect};
pub use preferences::Preferences;
pub use runtime::{Start, run};
