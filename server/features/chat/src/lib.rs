//! The chat itself: its model, mode, permissions, history and review.

mod ask_user;
mod auth;
mod autopilot;
mod calculator;
mod chats;
mod diff;
mod export;
mod help;
mod models;
mod modes;
mod permissions;
mod review;
mod think;
mod thinking;
mod titles;
mod trust;
mod undo;
mod window;

pub use auth::{FORGES, store_key, store_secret};
use pairls_agent::Feature;
pub use trust::TrustOffer;

pub fn features() -> Vec<Feature> {
    vec![
        Feature::default().tool(ask_user::AskUser).tool(think::Think).tool(calculator::Calculator),
        help::feature().heading(help::CHATS),
        chats::feature().heading(help::CHATS),
        titles::feature().heading(help::CHATS),
        export::feature().heading(help::CHATS),
        window::feature().heading(help::CHATS),
        models::feature().heading(help::MODELS),
        thinking::feature().heading(help::MODELS),
        auth::feature().heading(help::MODELS),
        modes::feature().heading(help::PERMISSIONS),
        autopilot::feature().heading(help::PERMISSIONS),
        permissions::feature().heading(help::PERMISSIONS),
        trust::feature().heading(help::PERMISSIONS),
        review::feature().heading(help::CHANGES),
        diff::feature().heading(help::CHANGES),
        undo::feature().heading(help::CHANGES),
    ]
}
