//! What the user is asked, and how they answer. Every client is shown a prompt, and the first answer counts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A tool call that needs the user's consent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Permission {
    /// The name that rules use: `read`, `edit`, `bash` or `web`.
    pub permission: String,
    /// One sentence that says what would happen.
    pub action: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The whole command line, for `bash`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Seconds since the Unix epoch.
    pub created_at: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allow,
    /// Allow this, and the same again for the rest of the chat.
    Always,
    Deny,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub text: String,
    /// Suggested answers. Any text is accepted.
    pub options: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Answer {
    /// Answers a permission. With `deny` it also dismisses a question.
    Decision {
        decision: Decision,
        /// Passed on to the model with a denial.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    /// Answers a question.
    Text { text: String },
}

impl From<Decision> for Answer {
    fn from(decision: Decision) -> Self {
        Self::Decision { decision, reason: None }
    }
}
