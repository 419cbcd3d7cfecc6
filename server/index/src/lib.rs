//! The code index: definitions, imports and ranked search over a workspace.
//!
//! What is stored is a cache that several processes share. An entry counts only while its file's stamp is the one on
//! disk, so an answer is never stale; unsaved buffers and the latest changes are laid over it in memory.
//! This crate knows nothing of models, permissions or LSP.

mod builder;
mod calls;
mod catalog;
mod entry;
mod imports;
mod index;
mod language;
mod map;
mod mending;
mod outline;
mod references;
mod role;
mod search;
mod segment;
mod store;
mod symbols;
mod syntax;
#[cfg(test)]
mod tests;
mod view;
mod words;

pub use builder::threads;
pub use calls::{CallNode, Direction};
pub use entry::MAX_FILE_BYTES;
pub use imports::Dependencies;
pub use index::Index;
pub use language::Language;
pub use references::References;
pub use syntax::is_code;
pub use view::{Filter, View};
