//! Work for several agents: subagents, todo lists, swarms and teams.

mod subagent_commands;
mod subagents;
mod swarm;
mod teams;
mod todos;

use pairls_agent::Feature;

pub fn features() -> Vec<Feature> {
    vec![todos::feature(), subagents::feature(), subagent_commands::feature(), swarm::feature(), teams::feature()]
}
