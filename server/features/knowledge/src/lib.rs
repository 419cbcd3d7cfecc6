//! What the model is told beyond the chat: instructions, skills, agents and memory.

mod claude;
mod codex;
mod custom_agents;
mod environment;
mod initiatives;
mod instructions;
mod memory;
mod opencode;
mod plugins;
mod prompt_methods;
mod skills;

use pairls_agent::Feature;

pub fn features() -> Vec<Feature> {
    vec![
        environment::feature(),
        instructions::feature(),
        codex::feature(),
        claude::feature(),
        opencode::feature(),
        plugins::feature(),
        custom_agents::feature(),
        skills::feature(),
        memory::feature(),
        initiatives::feature(),
        prompt_methods::feature(),
    ]
}

/// The fields of an object that are not among the `used` words, each after a prefix.
fn unused_fields(object: &serde_json::Value, used: &str, prefix: &str) -> Vec<String> {
    let fields = object.as_object().into_iter().flat_map(|fields| fields.keys());
    let unused = fields.filter(|field| *field != "$schema" && used.split_whitespace().all(|known| known != *field));
    unused.map(|field| format!("`{prefix}{field}`")).collect()
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
