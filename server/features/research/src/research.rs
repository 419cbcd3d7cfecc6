//! Research: sources from the web, the project and its specs, saved whole, and one document that cites them.

mod analysis;
mod command;
mod document;
mod gathering;
mod item;
mod rounds;
mod titles;

pub(crate) use item::document_of;
use pairls_agent::Feature;
use pairls_config::{Setting, Untrusted};
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) fn feature() -> Feature {
    command::add(Feature::default().setting::<Settings>())
}

/// For `/research`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Settings {
    /// Whether the model is shown an example of a finding.
    few_shot: bool,
    /// Who the model is told that it is, in place of a careful analyst.
    analysis_persona: Option<String>,
}

impl Setting for Settings {
    const KEY: &str = "research";
    const UNTRUSTED: Untrusted = Untrusted::Anything;
}
