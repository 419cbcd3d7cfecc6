//! The things that a chat is made of, as people see it.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Compaction, CostSummary, Level, Outcome, SubagentId, TodoList, View, changes::name_some, code_block, code_span,
};

/// Names an item within its chat. Items are shown in the order of their ids.
pub type ItemId = u64;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    pub id: ItemId,
    /// The subagent whose step it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<ItemId>,
    pub state: ItemState,
    #[serde(flatten)]
    pub body: Body,
    /// What to draw for a kind that the client does not know. The kinds from `message` to `ending` have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback: Option<View>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ItemState {
    Running,
    Done,
    Failed,
    /// Its turn ended first. A call may yet get its result, if the turn is resumed.
    Stopped,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Body {
    /// The user's.
    Message {
        text: String,
        /// How many images came with it.
        images: usize,
        /// What else came with it, each in a few words, such as `src/a.rs:10-20`.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attached: Vec<String>,
    },
    /// The model's, in Markdown.
    Reply {
        text: String,
    },
    /// The model's reasoning.
    Thought {
        text: String,
    },
    Call(CallItem),
    Subagent(SubagentItem),
    Notice {
        level: Level,
        text: String,
    },
    Compaction(Compaction),
    Ending(Ending),
    /// A teammate has failed or been shut down.
    TeammateLeft {
        name: String,
        reason: String,
    },
    /// From a newer pairls.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallItem {
    /// The id that its events have.
    pub call: String,
    pub tool: String,
    pub action: CallKind,
    /// What it is about, in a line.
    pub subject: String,
    /// What came of it, in a few words, such as `14 matches in 3 files`. It is often empty.
    #[serde(default)]
    pub summary: String,
    pub arguments: Value,
    /// The files that it reads or changes.
    pub paths: Vec<PathBuf>,
    /// While it runs, the end of what it has printed. A call far back in the chat has only the start.
    pub output: String,
    /// What to show of the output while the call is folded: why it failed, or what the user did not accept.
    pub gist: String,
    pub diffs: Vec<Diff>,
    /// Whether the user ran it, as with `!command`. Its output is then what they are waiting for.
    pub is_users: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    Read,
    Search,
    Edit,
    Delete,
    Move,
    Execute,
    Fetch,
    Think,
    Plan,
    Ask,
    /// It gives a task to one subagent, whose item follows.
    Delegate,
    #[default]
    #[serde(other)]
    Other,
}

/// What a call changed in one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Diff {
    pub path: PathBuf,
    /// The hunks of a unified diff. A long one is cut.
    pub patch: String,
}

/// One stretch of a subagent's work. Its steps are the items that have it as their parent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SubagentItem {
    pub subagent: SubagentId,
    pub agent: String,
    /// The first line of its task.
    pub title: String,
    pub task: String,
    pub is_background: bool,
    /// Whether an earlier item has its earlier work.
    pub is_resumed: bool,
    /// How many calls it has made.
    pub calls: usize,
    pub todos: Option<TodoList>,
    /// Of all its work so far, with that of its own subagents.
    pub cost: Option<CostSummary>,
    /// Why it stopped short.
    pub reason: Option<String>,
}

/// The end of a turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ending {
    pub outcome: Outcome,
    /// Why it did not complete.
    pub reason: Option<String>,
    pub cost: Option<CostSummary>,
    /// The id of the message that began the turn. Null for work that asked no model, such as a `!command`.
    pub turn: Option<ItemId>,
    /// The files that the turn changed, up to 100. `review/diff` has the changes.
    #[serde(default)]
    pub files: Vec<PathBuf>,
    /// Whether `checkpoint/undo` would take back this turn's changes.
    pub can_undo: bool,
    pub is_undone: bool,
}

impl Item {
    pub fn new(id: ItemId, parent: Option<ItemId>, state: ItemState, body: Body) -> Self {
        Self { id, parent, state, fallback: body.fallback().map(View::markdown), body }
    }

    pub fn is_running(&self) -> bool {
        self.state == ItemState::Running
    }

    /// All that it says, without any steps of its own. A thought says nothing.
    pub fn to_markdown(&self) -> String {
        let quoted = |text: &str| format!("> {}", text.trim().replace('\n', "\n> "));
        match &self.body {
            Body::Message { text, images: 0, .. } => format!("## Request\n\n{}", quoted(text)),
            Body::Message { text, images, .. } => {
                format!("## Request\n\n{}\n\nImages, left out here: {images}.", quoted(text))
            }
            Body::Reply { text } => text.trim().to_owned(),
            Body::Call(CallItem { tool, arguments, output, .. }) => {
                let (tool, arguments) = (code_span(tool), code_block("json", &arguments.to_string()));
                let label = if self.state == ItemState::Failed { "Error" } else { "Result" };
                let result = matches!(self.state, ItemState::Done | ItemState::Failed)
                    .then(|| format!("\n\n{label} of {tool}:\n\n{}", code_block("", output)));
                format!("Call of {tool}:\n\n{arguments}{}", result.unwrap_or_default())
            }
            Body::Subagent(SubagentItem { subagent, agent, title, .. }) => {
                format!("Subagent {subagent}, {}, works on {}.", code_span(agent), code_span(title))
            }
            Body::Notice { level: Level::Warning, text } => format!("**Warning:** {text}"),
            Body::Notice { level: Level::Info, text } => format!("**Note:** {text}"),
            Body::Compaction(compaction) if compaction.summary.is_empty() => format!("*{compaction}.*"),
            Body::Compaction(compaction) => format!("*{compaction}:*\n\n{}", quoted(&compaction.summary)),
            Body::Ending(ending @ Ending { outcome, reason, cost, is_undone, .. }) => {
                let stop = match (outcome, reason) {
                    (Outcome::Cancelled, _) => Some("**Cancelled.**".to_owned()),
                    (_, reason) => reason.as_ref().map(|reason| format!("**Stopped:** {}", code_span(reason))),
                };
                let changed = ending.changed().map(|names| format!("Changed {}.", code_span(&names)));
                let parts = [
                    changed,
                    cost.as_ref().map(|cost| format!("*{cost}*")),
                    stop,
                    is_undone.then(|| "**Undone.**".to_owned()),
                ];
                parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
            }
            _ => self.fallback.as_ref().map(View::to_markdown).unwrap_or_default(),
        }
    }
}

impl Body {
    /// A new kind gives its Markdown here, and every client then shows it.
    fn fallback(&self) -> Option<String> {
        match self {
            Self::Message { .. }
            | Self::Reply { .. }
            | Self::Thought { .. }
            | Self::Call(_)
            | Self::Subagent(_)
            | Self::Notice { .. }
            | Self::Compaction(_)
            | Self::Ending(_)
            | Self::Unknown => None,
            Self::TeammateLeft { name, reason } => {
                Some(format!("{} has left the team: {}", code_span(name), code_span(reason)))
            }
        }
    }
}

impl CallItem {
    pub fn title(&self) -> String {
        format!("{} {}", self.tool, self.subject).trim_end().to_owned()
    }
}

impl Ending {
    /// The names of the first few files, without their folders.
    pub fn changed(&self) -> Option<String> {
        let names = self.files.iter().filter_map(|path| path.file_name()).map(|name| name.display().to_string());
        Some(name_some(&names.collect::<Vec<_>>())).filter(|names| !names.is_empty())
    }
}

impl ItemState {
    /// As said of a subagent.
    pub fn word(self) -> &'static str {
        match self {
            Self::Running => "working",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
        }
    }
}
