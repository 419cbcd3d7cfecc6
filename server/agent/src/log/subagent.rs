//! What the log holds of a subagent.

use pairls_protocol::SubagentId;
use serde::{Deserialize, Serialize};

const TITLE_CHARS: usize = 100;

/// What a parent knows of its subagent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subagent {
    pub id: SubagentId,
    pub agent: String,
    pub task: String,
    pub is_background: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crew: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_copy: bool,
    /// The call that last set it to work. Empty if it was enlisted.
    pub(crate) call: String,
    /// Whether the parent has been told how that work ended.
    #[serde(skip)]
    pub is_reported: bool,
}

impl Subagent {
    /// Whether one call set both to work.
    pub fn works_with(&self, other: &Self) -> bool {
        self.call == other.call
    }

    pub fn title(&self) -> String {
        self.task.trim().lines().next().unwrap_or_default().chars().take(TITLE_CHARS).collect()
    }
}

/// What a subagent says of its own task.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Done,
    Failed,
}

impl Verdict {
    /// Subagents are told to begin with the word FAILED if they could not do the task.
    pub fn of(answer: &str) -> Self {
        let words = answer.split(|char: char| !char.is_alphanumeric() && char != '_');
        match words.map(|word| word.trim_matches('_')).find(|word| !word.is_empty()) {
            Some("FAILED") => Self::Failed,
            _ => Self::Done,
        }
    }
}
