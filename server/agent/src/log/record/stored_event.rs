//! The stored form of an event. The protocol's may change, and this then fails to compile until it says how to store that.

use std::path::PathBuf;

use pairls_protocol::{
    CallKind, Channel, Compaction, CostSummary, Decision, Diff, Driver, Event, Level, Outcome, Permission, PromptId,
    Question, Spent, SubagentId, TodoList, Usage, changes::Hunk,
};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Event", tag = "type", rename_all = "snake_case")]
#[rustfmt::skip]
pub(super) enum StoredEvent {
    UserMessage { text: String, #[serde(default)] images: usize, #[serde(default, skip_serializing_if = "Vec::is_empty")] attached: Vec<String> },
    TurnStarted { #[serde(rename = "model")] driver: Driver },
    AssistantChunk { channel: Channel, text: String },
    ReplyDiscarded,
    ReplyFinished { usage: Usage, #[serde(default)] endpoint: String },
    SideRequestFinished { model: String, endpoint: String, usage: Usage },
    ToolRequested {
        id: String, name: String, arguments: Value, title: String,
        #[serde(default)] kind: CallKind, #[serde(default)] paths: Vec<PathBuf>,
    },
    ToolOutput { id: String, text: String },
    ToolExecuted {
        id: String, name: String, output: String, is_error: bool,
        #[serde(default)] diffs: Vec<Diff>, #[serde(default)] summary: String,
    },
    PermissionRequested { id: PromptId, #[serde(flatten)] permission: Permission },
    PermissionReplied { id: PromptId, decision: Decision },
    QuestionRequested { id: PromptId, #[serde(flatten)] question: Question },
    QuestionAnswered { id: PromptId },
    ReviewRequested { id: PromptId, hunks: Vec<Hunk>, #[serde(default)] offers_auto: bool },
    ReviewFinished { id: PromptId },
    FilesChanged { paths: Vec<PathBuf> },
    ChatRewound { turn: u64 },
    TodosChanged(TodoList),
    SubagentStarted { id: SubagentId, agent: String, title: String, #[serde(default)] task: String, is_background: bool },
    SubagentEvent { id: SubagentId, #[serde(serialize_with = "store_boxed", deserialize_with = "read_boxed")] event: Box<Event> },
    SubagentFinished { id: SubagentId, outcome: Outcome },
    TeammateSpawned { name: String, id: SubagentId },
    TeammateIdle { name: String },
    TeammateResumed { name: String },
    TeammateLeft { name: String, reason: String },
    CompressionStarted,
    #[serde(rename = "compression_finished")]
    Compacted(Compaction),
    BudgetUsed(Spent),
    StatusChanged,
    AgentNotice { level: Level, text: String },
    RunCostSummary(CostSummary),
    TurnFinished { outcome: Outcome, #[serde(default)] reason: Option<String> },
    #[serde(other)]
    Unknown,
}

fn store_boxed<Output: Serializer>(event: &Event, output: Output) -> Result<Output::Ok, Output::Error> {
    StoredEvent::serialize(event, output)
}

fn read_boxed<'de, Input: Deserializer<'de>>(input: Input) -> Result<Box<Event>, Input::Error> {
    StoredEvent::deserialize(input).map(Box::new)
}
