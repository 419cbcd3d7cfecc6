//! The tools that the model calls.
//!
//! A tool declares its effects and does its work. Whether it may is the engine's question, and how a change reaches a
//! buffer or the disk is the workspace's.

mod discovery;
mod files;
mod saving;
mod search;
mod shell;

use pairls_agent::Feature;

pub fn features() -> Vec<Feature> {
    vec![files::feature(), search::feature(), shell::feature(), discovery::feature()]
}
