//! Runs a command within walls, and tells what it tried and what it wrote.
//!
//! A chat's [`Sandbox`] starts one small process, the keeper, which holds the namespaces. For each command the keeper
//! forks a supervisor, which starts the command, answers its system calls and ends with its last descendant. The proxy
//! runs in pairls itself.
//!
//! This crate knows no rules and asks no user. Its caller says what the walls are, and answers through a [`Gate`].

mod gate;
mod keeper;
mod messages;
mod protected;
mod proxy;
mod sandbox;
mod supervisor;
mod witness;

pub use gate::{Destination, Gate, Upstream};
pub use keeper::{KEEP, keep};
pub use messages::{Findings, Network, Order};
pub use pairls_os::jail::{Abilities, Access, Hidden, Walls};
pub use protected::Protected;
pub use proxy::{forget_proxy, serve_proxy};
pub use sandbox::{Confined, Sandbox, shortfall};
pub use witness::Witness;
