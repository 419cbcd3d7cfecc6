//! Help as the user types: ghost text, and the next edit. Offsets count bytes of the open file's text as UTF-8.
//!
//! Editors reach these as `textDocument/inlineCompletion` and `pairls/edit/next`, which take LSP's positions.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

crate::request::requests! {
    "completion/inline": CompleteCode => Option<Suggestion>,
    "completion/next": PredictEdit => Option<Suggestion>,
    "completion/dismiss": DismissEdit => (),
}

/// Asks what the user would type at the cursor. The answer is null until the user has named a model for it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct CompleteCode {
    /// Absolute, or relative to the project.
    pub path: PathBuf,
    pub offset: usize,
    /// Whether the user asked for it with a key, rather than just typed.
    #[serde(default)]
    pub is_invoked: bool,
}

/// Asks which edit the user would make next, in this file or another. It needs no model.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PredictEdit {
    /// Absolute, or relative to the project.
    pub path: PathBuf,
    pub offset: usize,
}

/// Turns down the edit that was last predicted. Neither it nor the same change at another place is offered again.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct DismissEdit {}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Suggestion {
    /// Absolute.
    pub path: PathBuf,
    /// Of the buffer that the offsets are in. Null if the file is not open.
    pub version: Option<i32>,
    pub start: usize,
    pub end: usize,
    /// What takes the place of the text from `start` to `end`.
    pub text: String,
}
