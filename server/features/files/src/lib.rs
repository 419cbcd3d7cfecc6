//! Reading, searching and changing a project's files, office documents among them.

pub mod documents;
mod files;
mod search;

use pairls_agent::Feature;

pub fn features() -> Vec<Feature> {
    vec![files::feature(), search::feature(), documents::feature()]
}
