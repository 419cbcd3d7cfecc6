//! What the workspace needs of an editor.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use pairls_text::EditSet;

use crate::{Languages, Snapshot};

/// Each method gives the editor's own word on whether it did the job. The workspace checks, since editors misreport.
#[async_trait]
pub trait Editor: Send + Sync {
    /// Applies `edits`, if the buffer is still at that snapshot's version.
    async fn edit(&self, path: &Path, buffer: &Snapshot, edits: &EditSet) -> bool;

    /// Brings these files' buffers up to date, for an editor that does not report typing by itself.
    async fn refresh(&self, _paths: &[PathBuf]) {}

    /// Moves a file or folder, and has its buffers follow.
    async fn rename(&self, _from: &Path, _to: &Path) -> bool {
        false
    }

    /// Deletes a file, and closes its buffer.
    async fn delete(&self, _path: &Path) -> bool {
        false
    }

    /// Saves buffers. Standard LSP cannot ask for that, so only a plugin does it.
    async fn save(&self, _paths: &[PathBuf]) -> bool {
        false
    }

    /// The language servers that it lends, if any.
    fn languages(&self) -> Option<&dyn Languages> {
        None
    }

    /// Loads buffers again from the disk. This too needs a plugin.
    async fn reload(&self, _paths: &[PathBuf]) -> bool {
        false
    }
}

pub struct NoEditor;

#[async_trait]
impl Editor for NoEditor {
    async fn edit(&self, _: &Path, _: &Snapshot, _: &EditSet) -> bool {
        false
    }
}
