//! The one description of a change to a project.

use std::path::{Path, PathBuf};

use crate::EditSet;

/// Changes that happen in order, all or none.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Changeset(pub Vec<Change>);

/// Paths are absolute. Missing parent folders are made.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    /// `base` is the text that `edits` were made for. If the file has moved on since, they are rebased.
    Edit { path: PathBuf, base: String, edits: EditSet },
    /// Creates, replaces or deletes. Fails unless `old` is what is there.
    Swap { path: PathBuf, old: Option<Node>, new: Option<Node> },
    /// Fails if there is anything at `to`.
    Move { from: PathBuf, to: PathBuf },
}

/// What can be at a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Node {
    /// Without a `mode`, a file keeps the one it has or gets the usual one.
    File {
        bytes: Vec<u8>,
        mode: Option<u32>,
    },
    Link {
        target: PathBuf,
    },
    /// Only an empty one can be deleted.
    Folder {
        mode: Option<u32>,
    },
}

impl Change {
    pub fn create(path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) -> Self {
        Self::Swap { path: path.into(), old: None, new: Some(Node::File { bytes: bytes.into(), mode: None }) }
    }

    /// The path that holds the result.
    pub fn path(&self) -> &Path {
        match self {
            Self::Edit { path, .. } | Self::Swap { path, .. } | Self::Move { to: path, .. } => path,
        }
    }

    /// Every path that is written.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let source = if let Self::Move { from, .. } = self { Some(from.as_path()) } else { None };
        source.into_iter().chain([self.path()])
    }

    /// The change that takes this one back.
    pub fn inverse(self) -> Self {
        match self {
            Self::Edit { path, base, edits } => {
                let edited = edits.apply(&base);
                Self::Edit { path, edits: EditSet::between(&edited, &base), base: edited }
            }
            Self::Swap { path, old, new } => Self::Swap { path, old: new, new: old },
            Self::Move { from, to } => Self::Move { from: to, to: from },
        }
    }
}

impl From<Change> for Changeset {
    fn from(change: Change) -> Self {
        Self(vec![change])
    }
}

impl Node {
    pub fn mode(&self) -> Option<u32> {
        match self {
            Self::File { mode, .. } | Self::Folder { mode } => *mode,
            Self::Link { .. } => None,
        }
    }

    /// Whether the two are the same, modes apart.
    pub fn has_content_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { bytes, .. }, Self::File { bytes: others, .. }) => bytes == others,
            (Self::Folder { .. }, Self::Folder { .. }) => true,
            _ => self == other,
        }
    }
}
