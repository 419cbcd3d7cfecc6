//! What a review of code has found.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

crate::request::requests! {
    "finding/list": ListFindings => Vec<Finding>,
}

/// Lists the findings of the last `/review` whose lines are still as they were.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListFindings {}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// For `/review fix` and `/review dismiss`.
    pub number: usize,
    /// Absolute.
    pub path: PathBuf,
    /// Where it is in the file as the user now sees it, from 1.
    pub line: usize,
    /// The whole lines that it is about.
    pub text: String,
    pub severity: Severity,
    pub message: String,
    /// What to put in their place.
    pub fix: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    #[default]
    Warning,
    Note,
}
