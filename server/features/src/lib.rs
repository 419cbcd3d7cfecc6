//! Features built on the engine, a module each. A module gives one [`Feature`].

mod auth;
mod autopilot;
mod chats;
mod export;
mod help;
mod insight;
mod instructions;
mod models;
mod modes;
mod permissions;
mod review;
mod settings;
mod subagents;
mod thinking;
mod titles;
mod undo;
mod window;

pub use auth::store_key;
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
        autopilot::feature(),
        permissions::feature(),
        review::feature(),
        undo::feature(),
        insight::feature(),
        settings::feature(),
        instructions::feature(),
    ]
}
