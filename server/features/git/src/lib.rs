//! Git, GitHub and GitLab, and reviews of a change.

mod code_review;
mod forges;
mod local;

use pairls_agent::Feature;

pub fn features() -> Vec<Feature> {
    [local::feature(), code_review::feature()].into_iter().chain(forges::features()).collect()
}
