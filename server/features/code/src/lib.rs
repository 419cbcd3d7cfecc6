//! What is known about the code: the index, language servers, and mentions of files and symbols.

mod index;
mod languages;
mod mentions;

pub use index::ask_index;
use pairls_agent::Feature;

pub fn features() -> Vec<Feature> {
    vec![index::feature(), mentions::feature(), languages::feature()]
}
