//! Reviewing and undoing what the agent changed.

use std::{fmt::Write, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{SessionId, request::requests};

requests! {
    "review/list": ListHunks => Vec<Hunk>,
    "review/resolve": ResolveHunks => Vec<Hunk>,
    "review/diff": GetDiff => Vec<FileDiff>,
    "edit/quick": QuickEdit => Option<Hunk>,
    "commit/message": WriteCommitMessage => String,
    "checkpoint/undo": Undo => Restored,
    "checkpoint/redo": Redo => Restored,
    "checkpoint/rewind": Rewind => Restored,
}

/// One run of changed lines, or one change to a file as a whole.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Hunk {
    pub id: String,
    pub state: HunkState,
    /// Absolute.
    pub path: PathBuf,
    /// A few words that name the place or the change, such as `src/a.rs:12` or `delete b.txt`.
    pub title: String,
    /// Whether it creates, deletes, moves or replaces the file, rather than changing lines of it.
    pub is_whole_file: bool,
    /// What becomes of its file, unless that is only edited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fate: Option<Fate>,
    /// Whether a model is still writing it. Until that ends, it can only be rejected.
    #[serde(default)]
    pub is_streaming: bool,
    /// Where it is in the file as the user now sees it, from 1.
    pub first_line: usize,
    /// 0 if it lies just before `first_line`, which may be one past the last line, or concerns the whole file.
    pub line_count: usize,
    /// The lines without the change.
    pub old_text: String,
    /// The lines with it.
    pub new_text: String,
    /// Up to three of the file's lines above it.
    #[serde(default)]
    pub above: String,
    /// And below it.
    #[serde(default)]
    pub below: String,
    /// Empty for a quick edit, which belongs to no chat.
    pub session: SessionId,
    /// The number of the `user_message` event that began the turn.
    pub turn: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Created,
    Deleted,
    Moved,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HunkState {
    /// Not made yet. The turn waits until it is accepted or rejected.
    Proposed,
    /// Made, and marked until it is kept or reverted.
    Applied,
}

impl Fate {
    pub fn word(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Deleted => "deleted",
            Self::Moved => "moved",
        }
    }
}

impl Hunk {
    pub fn is_of_quick_edit(&self) -> bool {
        self.session.0.is_empty()
    }

    /// What the user decided, for the model to read.
    pub fn outcome(&self, action: &Action) -> String {
        let outcome = format!("{}: {}", self.title, action.past_tense());
        match action {
            Action::Accept | Action::Keep => outcome,
            Action::Reject { reason } | Action::Revert { reason } => {
                let reason = reason.as_ref().map(|reason| format!(", because: {reason}")).unwrap_or_default();
                format!("{outcome}{reason}\n{}", self.diff(3)).trim_end().to_owned()
            }
            Action::Amend { text } => format!("{outcome}, to:\n{}", text.trim_end()),
        }
    }
    /// The old and new lines after `-` and `+`, up to `max_lines` of each.
    pub fn diff(&self, max_lines: usize) -> String {
        let mut diff = String::new();
        for (mark, text) in [('-', &self.old_text), ('+', &self.new_text)] {
            for line in text.lines().take(max_lines) {
                let _ = writeln!(diff, "{mark}{line}");
            }
            if let more @ 1.. = text.lines().count().saturating_sub(max_lines) {
                let _ = writeln!(diff, "{mark}… {more} more lines");
            }
        }
        diff
    }
}

/// Lists the project's unreviewed hunks, by file and line.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListHunks {
    /// If this chat works in a copy, the hunks are those of the copy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionId>,
}

/// Gives all that a turn or a chat has changed, by file, whether or not it has been reviewed.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct GetDiff {
    pub session: SessionId,
    /// The number of the `user_message` event that began it. Without it, the change is the whole chat's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<u64>,
}

/// A file comes twice if someone else changed it between two of the chat's changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileDiff {
    /// Absolute.
    pub path: PathBuf,
    /// As the user would write it.
    pub name: String,
    pub fate: Option<Fate>,
    /// How many lines.
    pub added: usize,
    pub removed: usize,
    /// Null if the file is binary, secret or very large, or was only moved.
    pub texts: Option<Texts>,
}

/// Of a whole file. The side on which it does not exist is empty.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Texts {
    pub old: String,
    pub new: String,
    /// The hunks of a unified diff between the two.
    pub patch: String,
}

/// Has a model rewrite some lines of an open file, in one request, with no chat and no tools.
///
/// The reply grows in a proposed hunk, which is returned once it is whole. The answer is null if the model changed
/// nothing, or the user rejected the hunk first. Lines that touch an earlier quick edit's hunk refine that one.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct QuickEdit {
    /// Absolute, or relative to the project.
    pub path: PathBuf,
    /// From 1, and inclusive.
    pub first_line: usize,
    pub last_line: usize,
    /// It is never taken for a command.
    pub instruction: String,
    /// The messages of the diagnostics on these lines.
    #[serde(default)]
    pub problems: Vec<String>,
}

/// Has a model describe what is staged in git, or all that is not committed if nothing is staged. Nothing is committed.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct WriteCommitMessage {
    /// A folder of the repository. By default, the project's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
}

/// Decides on hunks, all or none, and returns them. Those in the scope that the action is not for are left alone.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ResolveHunks {
    pub scope: Scope,
    #[serde(flatten)]
    pub action: Action,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Hunks(Vec<String>),
    /// Absolute, or relative to the project. A folder stands for the files in it.
    File(PathBuf),
    Turn {
        session: SessionId,
        turn: u64,
    },
    /// All that one chat made.
    Chat(SessionId),
    All,
}

/// A reason is passed on to the model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    Accept,
    Reject {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    Keep,
    Revert {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    /// Puts `text` in place of one hunk's lines, proposed or applied.
    Amend {
        text: String,
    },
}

impl Action {
    pub fn is_for(&self, state: HunkState) -> bool {
        match self {
            Self::Accept | Self::Reject { .. } => state == HunkState::Proposed,
            Self::Keep | Self::Revert { .. } => state == HunkState::Applied,
            Self::Amend { .. } => true,
        }
    }

    pub fn past_tense(&self) -> &'static str {
        match self {
            Self::Accept => "accepted",
            Self::Reject { .. } => "rejected",
            Self::Keep => "kept",
            Self::Revert { .. } => "reverted",
            Self::Amend { .. } => "amended",
        }
    }
}

/// Takes back the chat's last turn that changed files, and keeps the user's own work. A conflict changes nothing.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Undo {
    pub session: SessionId,
    /// Refuses unless this is the turn that would be undone, so that a button never takes back another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<u64>,
    /// Whether to take back the files whose author is not known. If there are any, it refuses without this, and names them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unknown_too: Option<bool>,
}

/// Takes back the last undo or revert, unless files have been changed in this chat since.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Redo {
    pub session: SessionId,
}

/// Goes back to just before a turn.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rewind {
    pub session: SessionId,
    /// The number of the `user_message` event that began it.
    pub turn: u64,
    pub what: Rewound,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rewound {
    Code,
    Chat,
    Both,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Restored {
    /// The files that were put back, as the user would name them.
    pub files: Vec<String>,
    /// The files that were taken away, since they had not been there.
    pub deleted: Vec<String>,
    /// What the turn changed or may have changed, and no checkpoint covers.
    pub not_restored: Vec<String>,
    /// Those of `files` that were changed in the editor, and so differ from the disk until they are saved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unsaved: Vec<String>,
}

impl std::fmt::Display for Restored {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let done =
            [("Restored", &self.files), ("Deleted", &self.deleted)].into_iter().filter(|(_, names)| !names.is_empty());
        let done: Vec<_> = done.map(|(verb, names)| format!("{verb} {}.", name_some(names))).collect();
        formatter.write_str(&if done.is_empty() { "No file was restored.".to_owned() } else { done.join(" ") })?;
        if !self.unsaved.is_empty() {
            write!(formatter, "\nStill to be saved in the editor: {}.", name_some(&self.unsaved))?;
        }
        self.not_restored.iter().try_for_each(|what| write!(formatter, "\nNot restored: {what}."))
    }
}

/// Such as `1 line` or `2 lines`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few names, and a count of the others.
pub fn name_some(names: &[String]) -> String {
    const NAMED: usize = 20;
    let first = names[..names.len().min(NAMED)].join(", ");
    if names.len() > NAMED { format!("{first} and {} more", names.len() - NAMED) } else { first }
}
