//! Child processes that cannot outlive pairls, and their output in bounded memory.
//!
//! This crate does not know what a command is for, or whether it is allowed.

mod child;
mod sandbox;
mod screen;
mod supervisor;

pub use child::{Child, Exit, Program, own_binary};
pub use sandbox::Sandbox;
pub use screen::{Excerpt, Screen, as_shown};
pub use supervisor::{SUPERVISE, supervise};
