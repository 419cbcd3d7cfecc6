//! Finding files by name and by content.

mod grep;
mod listing;
mod names;
mod scope;

use pairls_agent::Feature;

pub(crate) fn feature() -> Feature {
    Feature::default().tool(grep::Grep).tool(names::Glob).tool(names::List)
}
