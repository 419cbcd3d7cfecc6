//! What other language servers know of the project.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use async_trait::async_trait;
use pairls_text::EditSet;

use crate::Workspace;

/// Paths are resolved ones, and offsets count bytes of the workspace's text.
#[async_trait]
pub trait Languages: Send + Sync {
    /// Whether a change to this file may be reported on.
    fn checks(&self, path: &Path) -> bool;

    /// How long a report is worth waiting for at the end of a turn.
    fn patience(&self) -> Duration;

    /// Those of one file, or of all. With `wait`, only a report on the file's present text counts, and `None` means
    /// that there was none in that time. It comes sooner only if no report is to be expected.
    async fn problems(&self, path: Option<&Path>, wait: Option<Duration>) -> anyhow::Result<Option<Vec<Problem>>>;

    /// `None` if no server can answer for that file.
    async fn ask(
        &self,
        workspace: &Workspace,
        path: &Path,
        offset: usize,
        query: Query,
    ) -> anyhow::Result<Option<Knowledge>>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub path: PathBuf,
    /// From 1.
    pub line: usize,
    pub is_error: bool,
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Query {
    Definition,
    References,
    Hover,
    Rename(String),
}

#[derive(Debug)]
pub enum Knowledge {
    /// Files, and lines from 1.
    Places(Vec<(PathBuf, usize)>),
    Text(String),
    /// Files, with the text that the edits are for.
    Edits(Vec<(PathBuf, String, EditSet)>),
}
