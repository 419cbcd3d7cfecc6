//! Chats that work in a copy of the project, so that they touch neither the user's files nor each other.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{SessionId, request::SessionInfo};

crate::request::requests! {
    "copy/create": CreateCopy => SessionInfo,
}

/// Starts a chat in a copy of the project as the user sees it. `/merge`, `/branch` and `/discard` end the copy.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CreateCopy {
    /// As `provider/model`. By default, that of a new chat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CopyStatus {
    /// The folder that stands for the project.
    pub root: PathBuf,
    /// The chats that `/compare` gave the same task, this one among them. Otherwise it is empty.
    pub rivals: Vec<Rival>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Rival {
    pub session: SessionId,
    pub model: String,
}
