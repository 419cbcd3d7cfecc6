//! Running pairls: its status, settings, log, metrics, schedule and updates.

mod cron;
mod logging;
mod settings;
mod status;
mod telemetry;
pub mod update;

use pairls_agent::Feature;
pub use settings::show_settings;

pub fn features() -> Vec<Feature> {
    vec![
        status::feature(),
        logging::feature(),
        settings::feature(),
        cron::feature(),
        telemetry::feature(),
        update::feature(),
    ]
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
