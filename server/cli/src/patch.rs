//! `pairls run --patch`: what a run has changed, by any means, as a patch for `git apply`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Context;
use pairls_changes::{Differences, Snapshot, git_patch, prefix_in_repository};
use pairls_protocol::ErrorKind;
use pairls_workspace::{Unread, Workspace, resolve};
use tempfile::TempDir;

use super::{Launcher, terminal};

pub(super) struct Patch {
    file: PathBuf,
    project: Workspace,
    before: Snapshot,
    /// Whether the run goes on from one whose patch the file may hold.
    is_continued: bool,
    /// A patch is passed around, and must not carry secrets.
    unread: Unread,
    /// The whole change of a chat that works in a copy, and so has changed nothing in the project.
    in_copy: Option<Differences>,
    _objects: TempDir,
}

impl Patch {
    /// Fails now, rather than after the run, if the file cannot be written.
    pub(super) fn begin(file: &Path, is_continued: bool, launcher: &Launcher) -> anyhow::Result<Self> {
        fs::File::options()
            .create(true)
            .append(true)
            .open(file)
            .map_err(|error| ErrorKind::Invalid.because(format!("cannot write {}: {error}", file.display())))?;
        let (project, objects) = (launcher.current_folder()?, TempDir::new()?);
        let unread = Unread::of(&project);
        let before = Snapshot::take(&project, objects.path(), &|path| !unread.covers(path, false))?;
        Ok(Self { file: resolve(file), project, before, is_continued, unread, in_copy: None, _objects: objects })
    }

    pub(super) fn hold(&mut self, mut in_copy: Differences) {
        in_copy.changed.retain(|file| !self.unread.covers(&self.project.root().join(&file.name), false));
        (self.in_copy, self.is_continued) = (Some(in_copy), false);
    }

    pub(super) fn write(self) -> anyhow::Result<()> {
        let is_wanted = |path: &Path| path != self.file && !self.unread.covers(path, false);
        let found = match self.in_copy {
            Some(found) => found,
            None => self.before.differences(&self.project, std::iter::empty(), &is_wanted)?,
        };
        found.left_out.iter().for_each(|what| terminal::note(&format!("warning: the patch leaves out {what}")));
        let patch = git_patch(&found.changed, &prefix_in_repository(self.project.root()));
        let earlier =
            if self.is_continued { fs::read_to_string(&self.file).unwrap_or_default() } else { String::new() };
        fs::write(&self.file, earlier + &patch).with_context(|| format!("cannot write {}", self.file.display()))
    }
}
