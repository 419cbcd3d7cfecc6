//! The tools that the model calls.
//!
//! A tool declares its effects and does its work. Whether it may is the engine's question, and how a change reaches a
//! buffer or the disk is the workspace's.

mod command_line;
mod discovery;
mod files;
mod git;
mod hooks;
mod index;
mod languages;
mod mentions;
mod planning;
mod saving;
mod search;
mod shell;
mod small;
mod subagents;
mod todos;

use pairls_agent::Feature;
pub use shell::{ASKPASS, ask_password};

pub fn features() -> Vec<Feature> {
    vec![
        files::feature(),
        search::feature(),
        index::feature(),
        shell::feature(),
        git::feature(),
        small::feature(),
        todos::feature(),
        subagents::feature(),
        planning::feature(),
        discovery::feature(),
        mentions::feature(),
        languages::feature(),
        hooks::feature(),
    ]
}
