//! The agent's todo list: a checklist until the user approves it, and then a plan that subagents carry out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::SubagentId;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TodoList {
    pub todos: Vec<Todo>,
    /// Whether the user has agreed to these tasks being run.
    #[serde(default)]
    pub is_approved: bool,
    /// The subagent that made the list, unless the chat's own agent did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<SubagentId>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Todo {
    /// The goal.
    pub content: String,
    pub status: TodoStatus,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub requirements: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub notes: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub context: String,
    /// What came of it, or why it failed or was cancelled.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub outcome: String,
    /// The one that it was last given to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent: Option<SubagentId>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    #[default]
    Pending,
    InProgress,
    Completed,
    Failed,
    Cancelled,
}

impl TodoStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::InProgress => "in progress",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }

    /// A failed task is not, since it can be tried again.
    pub fn is_settled(self) -> bool {
        matches!(self, Self::Completed | Self::Cancelled)
    }
}

impl TodoList {
    /// A list whose tasks are all settled is over. Clients may go on showing it.
    pub fn is_active(&self) -> bool {
        self.todos.iter().any(|todo| !todo.status.is_settled())
    }

    /// Whether it has been approved, now or before its last change.
    pub fn is_a_plan(&self) -> bool {
        self.is_approved || self.todos.iter().any(|todo| todo.subagent.is_some())
    }

    /// How many tasks are pending or in progress.
    pub fn left_to_run(&self) -> usize {
        self.todos.iter().filter(|todo| matches!(todo.status, TodoStatus::Pending | TodoStatus::InProgress)).count()
    }
}
