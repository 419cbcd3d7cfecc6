//! What the user is asked, and how they answer. Every client is shown a prompt, and the first answer counts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{PromptId, changes::Hunk};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Prompt {
    pub id: PromptId,
    #[serde(flatten)]
    pub subject: PromptSubject,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum PromptSubject {
    Permission(Permission),
    Question(Question),
    /// Decide with `review/resolve`, or on all that are left with `prompt/answer`.
    Review {
        hunks: Vec<Hunk>,
        /// Whether to offer the answer `auto`.
        #[serde(default)]
        offers_auto: bool,
    },
}

/// A tool call that needs the user's consent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Permission {
    /// The name that rules use: `read`, `edit`, `bash`, `web`, `secret`, `unsandboxed` and so on.
    pub permission: String,
    /// One sentence that says what would happen.
    pub action: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The whole command line, for `bash`; what the call is about, for `mcp` and `memory`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Seconds since the Unix epoch.
    pub created_at: i64,
    /// Which rule or check has it asked about.
    #[serde(default)]
    pub reason: String,
    /// The rules that an answer of `always` saves. Show them with that choice.
    #[serde(default)]
    pub always: Vec<String>,
    /// It is denied, and the turn stops, this long after `created_at`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_secs: Option<u64>,
    /// Whether to offer the answer `auto`.
    #[serde(default)]
    pub offers_auto: bool,
}

impl Permission {
    /// The answers that allow it, each with its label.
    pub fn approvals(&self) -> Vec<(String, Decision)> {
        let saves_rules = !self.always.is_empty();
        let all = [
            Some(("Allow".to_owned(), Decision::Allow)),
            saves_rules.then(|| (format!("Always, by saving: {}", self.always.join("; ")), Decision::Always)),
            self.offers_auto.then(|| (format!("Allow, and {}", Decision::AUTO_MEANS), Decision::Auto)),
            saves_rules.then(|| ("Always, with a pattern that I edit".to_owned(), Decision::Edit)),
        ];
        all.into_iter().flatten().collect()
    }
}

impl Decision {
    /// How the label of [`Self::Auto`] ends.
    pub const AUTO_MEANS: &str = "stop asking in this chat about what stays in the sandbox (auto)";
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allow,
    /// Allow this, and save the permission's rules for the project. For a review, also switch the chat to `apply` mode.
    Always,
    /// Like `always`, but a question follows in which the user can change each rule's pattern.
    Edit,
    /// Allow this, and switch the chat to `auto` mode.
    Auto,
    Deny,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub text: String,
    /// Suggested answers. Any text is accepted.
    pub options: Vec<String>,
    /// Whether it asks for a password, which must be neither shown as it is typed nor remembered.
    #[serde(default)]
    pub is_secret: bool,
    /// Whether it asks the user to approve a plan. Its text is then Markdown.
    #[serde(default)]
    pub is_plan: bool,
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
