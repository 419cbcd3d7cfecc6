//! Features built on the engine, a module each. A module gives one [`Feature`].

mod auth;
mod authored;
mod autopilot;
mod chats;
mod code_review;
mod cron;
mod custom_agents;
mod export;
mod help;
mod initiatives;
mod insight;
mod instructions;
mod logbook;
mod memory;
mod models;
mod modes;
mod opencode;
mod permissions;
mod prompt_methods;
mod research;
mod review;
mod settings;
mod skills;
mod specs;
mod subagents;
mod surroundings;
mod swarm;
mod teams;
mod thinking;
mod titles;
mod undo;
mod window;

pub use auth::{FORGES, store_key, store_secret};
use pairls_agent::Feature;
pub use settings::show_settings;

pub fn features() -> Vec<Feature> {
    vec![
        help::feature(),
        chats::feature(),
        titles::feature(),
        export::feature(),
        window::feature(),
        models::feature(),
        thinking::feature(),
        auth::feature(),
        modes::feature(),
        subagents::feature(),
        swarm::feature(),
        teams::feature(),
        cron::feature(),
        autopilot::feature(),
        permissions::feature(),
        review::feature(),
        code_review::feature(),
        specs::feature(),
        research::feature(),
        undo::feature(),
        insight::feature(),
        logbook::feature(),
        settings::feature(),
        surroundings::feature(),
        instructions::feature(),
        opencode::feature(),
        custom_agents::feature(),
        skills::feature(),
        memory::feature(),
        initiatives::feature(),
        prompt_methods::feature(),
    ]
}

/// The first word of a command's arguments, and the rest.
fn next_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
