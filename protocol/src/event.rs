//! What happens in a chat.

use std::{ops::AddAssign, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    CallKind, Decision, Diff, Permission, PromptId, Question, SessionId, Spent, SubagentId, TodoList, changes::Hunk,
};

/// An event and its place in the chat.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Numbered {
    pub session: SessionId,
    /// Grows with each event, in uneven steps. Subscribe after the last number seen to miss and repeat nothing.
    pub number: u64,
    #[serde(flatten)]
    pub event: Event,
}

/// A client ignores the types that it does not know.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// A message was accepted. During a turn, the model gets it at the next step.
    UserMessage {
        text: String,
        /// How many images came with it.
        #[serde(default)]
        images: usize,
        /// What else came with it, each in a few words, such as `src/a.rs:10-20`.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attached: Vec<String>,
    },
    TurnStarted {
        /// Empty for work that the user starts without asking the model anything: a `!command` or `/compact`.
        #[serde(rename = "model")]
        #[schemars(with = "String")]
        driver: Driver,
    },
    /// More of the model's reply. Chunks that waited for a slow client arrive as one.
    AssistantChunk {
        channel: Channel,
        text: String,
    },
    /// The reply failed midway: forget the chunks since the last `reply_finished` or `turn_started`.
    ReplyDiscarded,
    /// The model's reply is whole. Any tool calls in it follow.
    ReplyFinished {
        usage: Usage,
        /// Where the request went.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        endpoint: String,
    },
    /// A model was asked something aside from the chat, such as for a summary.
    SideRequestFinished {
        model: String,
        endpoint: String,
        usage: Usage,
    },
    ToolRequested {
        id: String,
        name: String,
        arguments: Value,
        /// One line that says what the call does.
        title: String,
        #[serde(default)]
        kind: CallKind,
        /// The files that it reads or changes.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        paths: Vec<PathBuf>,
    },
    /// The end of what a running call has printed so far. It replaces the call's previous `tool_output`.
    ToolOutput {
        id: String,
        text: String,
    },
    /// Ends a call, whether it ran, failed or was denied.
    ToolExecuted {
        id: String,
        name: String,
        output: String,
        /// What came of it, in a few words, such as `14 matches in 3 files`.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        summary: String,
        is_error: bool,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        diffs: Vec<Diff>,
    },
    PermissionRequested {
        id: PromptId,
        #[serde(flatten)]
        permission: Permission,
    },
    /// Closes a permission prompt. One that was withdrawn counts as denied.
    PermissionReplied {
        id: PromptId,
        decision: Decision,
    },
    QuestionRequested {
        id: PromptId,
        #[serde(flatten)]
        question: Question,
    },
    /// Closes a question. The answer is not repeated here, since it may be a secret.
    QuestionAnswered {
        id: PromptId,
    },
    /// A call proposes hunks, and waits. Decide with `review/resolve`, or on all that are left with `prompt/answer`.
    ReviewRequested {
        id: PromptId,
        hunks: Vec<Hunk>,
        /// Whether to offer the answer `auto`.
        #[serde(default)]
        offers_auto: bool,
    },
    ReviewFinished {
        id: PromptId,
    },
    /// A call has changed these files. `review/list` has the hunks.
    FilesChanged {
        paths: Vec<PathBuf>,
    },
    /// Forget the events from the turn that began with event `turn` on.
    ChatRewound {
        turn: u64,
    },
    /// The agent's whole todo list.
    TodosChanged(TodoList),
    /// A subagent has begun, or goes on after an interruption or a rest. Its prompts and `files_changed` come as the chat's own.
    SubagentStarted {
        id: SubagentId,
        agent: String,
        /// The first line of its task.
        title: String,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        task: String,
        is_background: bool,
    },
    /// A step of a subagent's: a whole reply as one chunk, a call and the ends of its output, a notice, a compaction, its
    /// own todo list, or its cost since `subagent_started`. Its `turn_finished` is the last, unless the chat's comes first.
    SubagentEvent {
        id: SubagentId,
        event: Box<Event>,
    },
    /// Follows the `subagent_event` that holds its `turn_finished`.
    SubagentFinished {
        id: SubagentId,
        outcome: Outcome,
    },
    /// A teammate has joined the chat's team, as this subagent.
    TeammateSpawned {
        name: String,
        id: SubagentId,
    },
    /// It has nothing to do until it gets a task or mail.
    TeammateIdle {
        name: String,
    },
    TeammateResumed {
        name: String,
    },
    /// It has failed or been shut down.
    TeammateLeft {
        name: String,
        reason: String,
    },
    /// Room is being made in the model's window. If that fails, the turn ends with no `compression_finished`.
    CompressionStarted,
    /// Room has been made. The chat's events stay as they are.
    #[serde(rename = "compression_finished")]
    Compacted(Compaction),
    /// Comes before each step of a turn that has limits.
    BudgetUsed(Spent),
    /// Something in `session/status` has changed.
    StatusChanged,
    AgentNotice {
        level: Level,
        text: String,
    },
    RunCostSummary(CostSummary),
    /// Ends every turn with its subagents, and closes any prompt still open. A call with no result yet waits for a resume.
    TurnFinished {
        outcome: Outcome,
        /// Why, when the turn did not complete.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    /// From a newer pairls.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

impl Outcome {
    /// The reason of a turn that failed because the model would not answer.
    pub const REFUSAL: &str = "the model or its provider refused to answer";
}

/// Who does a turn's work. On the wire it is the model's name, or empty.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Driver {
    Model(String),
    User,
}

impl From<String> for Driver {
    fn from(model: String) -> Self {
        if model.is_empty() { Self::User } else { Self::Model(model) }
    }
}

impl From<Driver> for String {
    fn from(driver: Driver) -> Self {
        if let Driver::Model(model) = driver { model } else { Self::new() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    Answer,
    Thinking,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Info,
    Warning,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Completed,
    Failed,
    /// Stopped by a limit, or because the model was going in circles.
    Limited,
    Cancelled,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Compaction {
    pub method: Method,
    pub before_tokens: u64,
    /// An estimate.
    pub after_tokens: u64,
    /// What the model has in place of the older messages. Empty for pruning.
    pub summary: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// Only tools' output was dropped.
    Pruning,
    Summary,
    /// Nothing before this is in the model's window, except the step that it was taking.
    Handover,
}

impl std::fmt::Display for Compaction {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let what = match self.method {
            Method::Pruning => "Older tool output was dropped",
            Method::Summary => "The older messages were summarised",
            Method::Handover => "Handed over; what came before is not in context",
        };
        write!(formatter, "{what} ({} tokens, now about {})", self.before_tokens, self.after_tokens)
    }
}

/// Token counts. No token is in more than one of them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
}

impl Usage {
    /// The size of the prompt, cached or not.
    pub fn prompt_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.cache_read_tokens).saturating_add(self.cache_write_tokens)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(other.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
    }
}

/// What one turn used.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CostSummary {
    pub model: String,
    #[serde(flatten)]
    pub usage: Usage,
    /// An estimate from list prices; null when the model's price is not known.
    pub cost_usd: Option<f64>,
    pub duration_ms: u64,
}

impl AddAssign<&Self> for CostSummary {
    fn add_assign(&mut self, other: &Self) {
        if !self.model.split(", ").any(|model| model == other.model) {
            self.model = format!("{}, {}", self.model, other.model);
        }
        self.usage += other.usage;
        self.cost_usd = self.cost_usd.zip(other.cost_usd).map(|(so_far, more)| so_far + more);
        self.duration_ms += other.duration_ms;
    }
}

impl CostSummary {
    /// In money or, where the price is not known, in tokens.
    pub fn brief(&self) -> String {
        let tokens = self.usage.prompt_tokens().saturating_add(self.usage.output_tokens);
        self.cost_usd
            .filter(|cost| *cost > 0.0)
            .map_or_else(|| format!("{tokens} tokens"), |cost| format!("${cost:.4}"))
    }
}

impl std::fmt::Display for CostSummary {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (input, output) = (self.usage.prompt_tokens(), self.usage.output_tokens);
        formatter.write_str(&self.model)?;
        if input > 0 || output > 0 {
            write!(formatter, " · {input} tokens in, {output} out")?;
        }
        if let Some(cost) = self.cost_usd.filter(|&cost| cost > 0.0) {
            write!(formatter, " · ${cost:.4}")?;
        }
        write!(formatter, " · {:.1} s", self.duration_ms as f64 / 1000.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_event_costs_only_itself() {
        let batch = r#"[{ "type": "of_a_newer_pairls", "more": 1 }, { "type": "turn_started", "model": "" }]"#;
        let events: Vec<Event> = serde_json::from_str(batch).unwrap();
        assert_eq!(events, [Event::Unknown, Event::TurnStarted { driver: Driver::User }]);
    }
}
