//! Runs a command within walls, and tells what it tried and what it wrote.
//!
//! A chat's [`Sandbox`] starts one small process, the keeper, which holds the namespaces. For each command the keeper
//! forks a supervisor, which starts the command, answers its system calls and ends with its last descendant. The proxy
//! runs in pairls itself.
//!
//! This crate knows no rules and asks no user. Its caller says what the walls are, and answers through a [`Gate`].

#![cfg_attr(
    windows,
    expect(dead_code, unused_imports, reason = "only a supervisor judges files, and Windows has none")
)]

mod gate;
#[cfg(unix)]
mod keeper;
mod messages;
mod protected;
mod proxy;
#[cfg_attr(windows, path = "absent.rs")]
mod sandbox;
#[cfg(unix)]
mod supervisor;
mod witness;

pub use gate::{Destination, Gate, Upstream};
#[cfg(unix)]
pub use keeper::{KEEP, keep};
pub use messages::{Confined, Findings, Network, Order};
pub use pairls_os::jail::{Abilities, Access, Hidden, Walls};
pub use protected::Protected;
pub use proxy::{forget_proxy, serve_proxy};
pub use sandbox::{Sandbox, shortfall};
pub use witness::Witness;
