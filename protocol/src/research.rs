//! Research items, which are folders in the project's `research`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::SessionId;

crate::request::requests! {
    "research/list": ListResearch => Vec<ResearchItem>,
    "research/create": CreateResearch => ResearchStarted,
    "research/get": GetResearch => ResearchDocument,
    "research/delete": DeleteResearch => (),
}

/// Lists them by name.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListResearch {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ResearchItem {
    pub name: String,
    pub title: String,
    /// `in_progress`, `complete` or `archived`.
    pub status: String,
    pub sources: usize,
    pub modified: String,
}

/// Starts research in a new chat, whose events tell how it goes.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct CreateResearch {
    /// Lower-case letters, digits and `-`.
    pub name: String,
    /// It may be left out if there is a file or an address to begin from.
    #[serde(default)]
    pub topic: String,
    #[serde(default)]
    pub depth: Depth,
    /// The most rounds, from 1 to 10. By default the depth's: 1, 2 or 4.
    pub iterations: Option<u8>,
    #[serde(default)]
    pub format: ResearchFormat,
    pub from_url: Option<String>,
    pub from_file: Option<String>,
    /// Whether to keep pages that have few of the topic's words.
    #[serde(default)]
    pub use_low_relevance: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Depth {
    Shallow,
    #[default]
    Standard,
    Deep,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ResearchFormat {
    #[default]
    Report,
    ExecutiveSummary,
    ComparisonTable,
    SourceBibliography,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ResearchStarted {
    pub session: SessionId,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct GetResearch {
    pub name: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ResearchDocument {
    #[serde(flatten)]
    pub item: ResearchItem,
    /// Its `RESEARCH.md`.
    pub document: String,
}

/// Deletes its folder for good.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct DeleteResearch {
    pub name: String,
}
