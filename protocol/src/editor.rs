//! What passes only between the language server and an editor's plugin.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{changes::Hunk, request::requests};

/// Goes up only when a client written for the last one would stop working.
pub const PROTOCOL: u32 = 1;

requests! {
    "buffers/save": SaveBuffers => bool,
    "buffers/reload": ReloadBuffers => bool,
    "language/diagnostics": GetDiagnostics => Option<Vec<Diagnostic>>,
    "language/request": AskLanguageServer => Option<LanguageAnswer>,
}

/// What a plugin sets as `capabilities.experimental.pairls`.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Abilities {
    /// It draws chats and hunks itself. It then gets `pairls/hunks`, no chat file, and diagnostics only for findings.
    pub panel: bool,
    /// It answers `workspace/applyEdit` truthfully, and refuses any edit for another version than the buffer's.
    pub edit: bool,
    /// It answers `buffers/save`.
    pub save: bool,
    /// It answers `buffers/reload`.
    pub reload: bool,
    /// It answers `language/diagnostics` and `language/request`.
    pub languages: bool,
    /// It answers `language/diagnostics` for files that are not open, too.
    pub closed_files: bool,
}

/// What the server sets as `capabilities.experimental.pairls`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ServerVersion {
    pub version: String,
    /// A plugin that was written for another number should tell its user which of the two to update.
    pub protocol: u32,
}

/// All of one file's hunks, in place of those sent before. It comes whenever they change, or typing moves them.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct HunksChanged {
    pub uri: String,
    pub hunks: Vec<Hunk>,
}

/// Saves these buffers as they are, with no formatter, so that a command sees the agent's edits.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SaveBuffers {
    pub uris: Vec<String>,
}

/// Loads these buffers again, since a command has changed their files. One with unsaved text must be left alone.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReloadBuffers {
    pub uris: Vec<String>,
}

/// Gives the errors and warnings that other language servers have reported, or null if they may be out of date.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct GetDiagnostics {
    /// Without it, those of all files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uri: Option<String>,
    /// If it is not 0, the buffer has just been edited: wait up to this long for a report on its new text, and answer
    /// null if none comes. Answer null at once if no other server can be expected to report. A server that can be asked for
    /// its report is worth waiting longer for.
    pub wait_ms: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Diagnostic {
    pub uri: String,
    /// From 1.
    pub line: usize,
    /// Otherwise it is a warning.
    pub is_error: bool,
    pub message: String,
}

/// Puts a standard request to another language server, loading the file if need be. Null means that none can answer.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AskLanguageServer {
    /// `textDocument/` and `definition`, `references`, `hover` or `rename`.
    pub method: String,
    pub uri: String,
    /// From 0.
    pub line: usize,
    /// The position's `character`, by the name of each LSP position encoding.
    pub character: std::collections::BTreeMap<String, usize>,
    /// For `rename`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_name: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct LanguageAnswer {
    /// Of the positions in `result`: `utf-8`, `utf-16` or `utf-32`.
    pub encoding: String,
    /// As LSP defines it for that method. A rename's edit is returned, and not applied.
    #[serde(default)]
    pub result: Value,
}
