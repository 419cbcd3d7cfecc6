//! Copying, naming and exporting chats, and listing the agents.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    SessionId,
    request::{Named, SessionInfo},
};

crate::request::requests! {
    "session/fork": ForkSession => SessionInfo,
    "session/rename": RenameSession => (),
    "session/export": ExportSession => String,
    "agent/list": ListAgents => Vec<Named>,
}

/// Copies a chat, to go on in another direction. The copy can undo only its own changes.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ForkSession {
    pub session: SessionId,
    /// The copy ends just before the turn that began with this event. Without it, the whole chat is copied.
    #[serde(default)]
    pub turn: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RenameSession {
    pub session: SessionId,
    pub title: String,
}

/// Gives a whole chat as text, with its subagents' work and with what has been compacted away.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ExportSession {
    pub session: SessionId,
    #[serde(default)]
    pub format: ExportFormat,
    #[serde(default)]
    pub include_cost: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExportFormat {
    #[default]
    Markdown,
    Json,
}

/// Lists the agents, built in and configured.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListAgents {}
