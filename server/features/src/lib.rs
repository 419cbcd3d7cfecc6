//! Features built on the engine, a module each. A module gives one [`Feature`], and knows none of the others.

mod chats;
mod help;
mod instructions;
mod models;

use pairls_agent::Feature;

pub fn features() -> Vec<Feature> {
    vec![help::feature(), chats::feature(), models::feature(), instructions::feature()]
}
