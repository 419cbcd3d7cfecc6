//! What the model is told beyond the chat: instructions, skills, agents and memory.

mod custom_agents;
mod environment;
mod initiatives;
mod instructions;
mod memory;
mod opencode;
mod prompt_methods;
mod skills;

use pairls_agent::Feature;

pub fn features() -> Vec<Feature> {
    vec![
        environment::feature(),
        instructions::feature(),
        opencode::feature(),
        custom_agents::feature(),
        skills::feature(),
        memory::feature(),
        initiatives::feature(),
        prompt_methods::feature(),
    ]
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
