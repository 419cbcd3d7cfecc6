//! Teams: a chat's agent leads teammates, who share a list of tasks, mail and a memory.
//!
//! `team` is the state and its rules, and `store` keeps it. Tools only change that state. `tending` is the one place
//! where teammates are started, woken and found to have died.

mod blueprints;
mod command;
mod leading;
mod members;
mod shared;
mod store;
mod tasks;
mod team;
mod tending;

use pairls_agent::{Context, Effect, Effects, Feature};

pub(crate) fn feature() -> Feature {
    let feature = Feature::default()
        .group("teams")
        .migrations(store::MIGRATIONS)
        .command(command::TeamCommand)
        .interceptor(tending::Tending);
    shared::add(members::add(leading::add(feature)))
}

/// For a tool that changes the team, and must not do so twice.
fn once<Arguments>(_: &Arguments, _: &Context) -> Effects {
    Ok(vec![Effect::Internal])
}

/// For one that can be run again after a crash.
fn repeatable<Arguments>(_: &Arguments, _: &Context) -> Effects {
    Ok(vec![Effect::Resumable])
}
