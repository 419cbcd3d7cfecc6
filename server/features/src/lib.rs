//! Features built on the engine, a module each. A module gives one [`Feature`].

mod auth;
mod chats;
mod help;
mod insight;
mod instructions;
mod models;
mod modes;
mod permissions;
mod review;
mod settings;
mod thinking;
mod undo;

pub use auth::store_key;
use pairls_agent::Feature;
pub use settings::show_settings;

pub fn features() -> Vec<Feature> {
    vec![
        help::feature(),
        chats::feature(),
        models::feature(),
        thinking::feature(),
        auth::feature(),
        modes::feature(),
        permissions::feature(),
        review::feature(),
        undo::feature(),
        insight::feature(),
        settings::feature(),
        instructions::feature(),
    ]
}
