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
        help::feature(),
        chats::feature(),
        titles::feature(),
        export::feature(),
        window::feature(),
        models::feature(),
        thinking::feature(),
        auth::feature(),
        modes::feature(),
        autopilot::feature(),
        permissions::feature(),
        trust::feature(),
        review::feature(),
        diff::feature(),
        undo::feature(),
    ]
}
