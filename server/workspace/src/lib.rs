//! A project's files as the user sees them: the editor's buffers, laid over the disk.
//!
//! Every change to a project, a shell command's apart, is a [`pairls_text::Changeset`] given to [`Writer::apply`].
//! This crate knows no editor protocol, and nothing of models or permissions.

mod apply;
mod buffers;
mod bulk;
pub mod disk;
mod editor;
pub mod instruction_files;
mod languages;
mod paths;
mod recent;
mod repository;
mod tracked;
mod unread;
mod walk;
mod watcher;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

use anyhow::Context;
pub use apply::Writer;
use async_recursion::async_recursion as boxed;
pub use buffers::{Buffers, Snapshot, TextChange};
pub use bulk::{Ignores, Worth, is_bulk};
pub use editor::{Editor, NoEditor};
pub use languages::{Knowledge, Languages, Problem, Query};
use pairls_text::{Decoded, Format, Notebook};
use parking_lot::{Mutex, RwLock};
pub use paths::resolve;
pub use recent::Revision;
pub use repository::Repository;
pub use unread::{SecretFiles, Unread, users_secrets};
pub use walk::{has_endless_rules, matching};
pub use watcher::{Found, MAX_ENTRIES, Scan, Watcher};

pub struct Workspace {
    /// Relative paths start here. It never changes, whatever the user looks at.
    root: PathBuf,
    other_roots: RwLock<Vec<PathBuf>>,
    /// pairls's own folders, which no search may enter.
    private: Vec<PathBuf>,
    buffers: Arc<Buffers>,
    editor: Arc<dyn Editor>,
    events: Mutex<Weak<watcher::Events>>,
    /// Keeps an editor to one request at a time.
    applying: tokio::sync::Mutex<()>,
}

/// What a read finds in a file.
#[derive(Debug)]
pub enum Content {
    /// `format` is `None` for an editor's buffer.
    Text {
        text: String,
        format: Option<Format>,
    },
    Binary(Vec<u8>),
}

impl Workspace {
    pub fn new(root: &Path, private: &[&Path], buffers: Arc<Buffers>, editor: Arc<dyn Editor>) -> Self {
        Self {
            root: resolve(root),
            other_roots: RwLock::default(),
            private: private.iter().map(|folder| resolve(folder)).collect(),
            buffers,
            editor,
            events: Mutex::default(),
            applying: tokio::sync::Mutex::default(),
        }
    }

    /// A workspace with no editor.
    pub fn on_disk(root: &Path, private: &[&Path]) -> Self {
        Self::new(root, private, Arc::default(), Arc::new(NoEditor))
    }

    pub fn buffers(&self) -> &Buffers {
        &self.buffers
    }

    /// Asks the editor to save these buffers. Returns whether it says that it has.
    pub async fn save(&self, paths: &[PathBuf]) -> bool {
        self.editor.save(paths).await
    }

    /// Asks the editor to load these buffers again from the disk. Returns whether it says that it has.
    pub async fn reload(&self, paths: &[PathBuf]) -> bool {
        self.editor.reload(paths).await
    }

    /// The language servers that the editor lends, if any.
    pub fn languages(&self) -> Option<&dyn Languages> {
        self.editor.languages()
    }

    /// `None` if there is no such file.
    pub fn content(&self, path: &Path) -> anyhow::Result<Option<Content>> {
        if let Some(buffer) = self.buffers.current(path) {
            return Ok(Some(Content::Text { text: buffer.text.to_string(), format: None }));
        }
        let bytes = disk::read(path).with_context(|| format!("cannot read {}", self.show(path)))?;
        Ok(bytes.map(|bytes| match Decoded::new(&bytes) {
            Some(Decoded { text, format }) => Content::Text { text, format: Some(format) },
            None => Content::Binary(bytes),
        }))
    }

    /// The text of a file, or `None` if there is no such file.
    pub fn text(&self, path: &Path) -> anyhow::Result<Option<String>> {
        match self.content(path)? {
            Some(Content::Text { text, .. }) => Ok(Some(text)),
            Some(Content::Binary(_)) => anyhow::bail!("{} is a binary file", self.show(path)),
            None => Ok(None),
        }
    }

    /// The same as people and models read it, which for a notebook is by cell.
    pub fn shown_text(&self, path: &Path) -> anyhow::Result<Option<String>> {
        Ok(self.text(path)?.map(|text| Notebook::at(path, &text).map(|notebook| notebook.shown()).unwrap_or(text)))
    }

    /// The project's buffers with edits of ours that a command would not see.
    pub fn unsaved_edits(&self) -> Vec<PathBuf> {
        let mut paths = self.buffers.with_unsaved_agent_edits();
        paths.retain(|path| self.relative(path).is_some() && !self.is_private(path));
        paths
    }

    pub fn exists(&self, path: &Path) -> bool {
        path.symlink_metadata().is_ok() || self.buffers.current(path).is_some()
    }
}
