//! Features built on the engine, a module each. A module gives one [`Feature`], and knows none of the others.

mod chats;
mod help;
mod instructions;
mod models;
mod review;
mod undo;

use pairls_agent::Feature;

pub fn features() -> Vec<Feature> {
    vec![
        help::feature(),
        chats::feature(),
        models::feature(),
        review::feature(),
        undo::feature(),
        instructions::feature(),
    ]
}
