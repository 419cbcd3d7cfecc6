//! Git, GitHub and GitLab, and reviews of a change.

mod code_review;
mod commit_message;
mod forges;
mod local;
mod overview;
mod uncommitted;

use pairls_agent::Feature;

pub fn features() -> Vec<Feature> {
    [
        local::feature(),
        code_review::feature(),
        commit_message::feature(),
        Feature::default().interceptor(overview::Overview).topic(uncommitted::TOPIC),
    ]
    .into_iter()
    .chain(forges::features())
    .collect()
}
