//! Features built on the engine, a module each. A module gives one [`Feature`].

mod auth;
mod chats;
mod help;
mod instructions;
mod models;
mod modes;
mod permissions;
mod review;
mod undo;

pub use auth::store_key;
use pairls_agent::Feature;

pub fn features() -> Vec<Feature> {
    vec![
        help::feature(),
        chats::feature(),
        models::feature(),
        auth::feature(),
        modes::feature(),
        permissions::feature(),
        review::feature(),
        undo::feature(),
        instructions::feature(),
    ]
}
