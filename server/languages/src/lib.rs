//! pairls as a client of other language servers: it runs one, and reads the answers of any.
//!
//! This crate does not know which server suits a file, or whether it may be started.

mod answers;
mod documents;
mod frames;
mod link;
mod pulling;
mod reports;
mod server;
mod uri;

pub use answers::{ENCODINGS, knowledge, method_of, unit_named};
pub use frames::{Frames, frame};
pub use server::{Launch, Server};
pub use uri::{named_path, path_of};
