//! The copy that a whole chat works in. The names in its folder are a stored format.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Context;
use pairls_workspace::{Workspace, disk};

use super::{Differences, WorkingCopy};

/// Exists for as long as the chat works in the copy. The copy outlasts it if a merge is cut short.
const IN_USE: &str = "in-use";
/// Names the commit that the project had checked out when the copy was made.
const COMMIT: &str = "commit";

/// It blocks.
#[derive(Clone)]
pub struct ChatCopy {
    folder: PathBuf,
    files: WorkingCopy,
}

impl ChatCopy {
    pub fn new(project: &Path, folder: PathBuf) -> Self {
        Self { files: WorkingCopy::new(project, &folder, "copy"), folder }
    }

    pub fn is_in_use_at(folder: &Path) -> bool {
        folder.join(IN_USE).exists()
    }

    pub fn root(&self) -> &Path {
        self.files.root()
    }

    pub fn exists(&self) -> bool {
        self.files.exists()
    }

    /// Of the project as the user sees it, less what is ignored or not `allowed`.
    pub fn make(&self, project: &Workspace, allowed: &dyn Fn(&Path) -> bool) -> anyhow::Result<()> {
        let make = || {
            self.files.refresh(project, &[], allowed)?;
            fs::copy(self.files.top.join(".git/HEAD"), self.folder.join(COMMIT))?;
            anyhow::Ok(fs::write(self.folder.join(IN_USE), "")?)
        };
        make().inspect_err(|_| self.remove()).context("cannot copy the project")
    }

    /// `None` if the project had no commit.
    pub fn commit(&self) -> Option<String> {
        disk::text(&self.folder.join(COMMIT)).filter(|head| !head.starts_with("ref:")).map(|head| head.trim().into())
    }

    /// An ignored file counts only if it was `written` on purpose.
    pub fn differences(&self, written: &[PathBuf]) -> anyhow::Result<Differences> {
        self.files.differences(written)
    }

    pub fn ignored_work(&self) -> Vec<String> {
        self.files.ignored_work()
    }

    pub fn leave(&self) -> std::io::Result<()> {
        if Self::is_in_use_at(&self.folder) { fs::remove_file(self.folder.join(IN_USE)) } else { Ok(()) }
    }

    pub fn remove(&self) {
        self.files.remove();
        if let Err(error) = fs::remove_dir_all(&self.folder) {
            tracing::debug!("a chat's copy was not removed: {error}");
        }
    }
}
