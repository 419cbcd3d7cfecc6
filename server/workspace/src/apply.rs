//! Carries out a Changeset: through the editor for an open file, on disk for any other.

use pairls_os::{files::patiently, paths::is_respelling};
use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, anyhow, bail, ensure};
use pairls_text::{Change, Changeset, Decoded, EditSet, Node};
use tokio::time::{Instant, timeout, timeout_at};

use crate::{Snapshot, Workspace, buffers::SAVE_TIME, disk};

/// How often an edit is sent again after losing a race with the user's typing.
const ATTEMPTS: usize = 50;
/// How long an editor may take to report an edit that it says it has applied.
const CONFIRM_TIMEOUT: Duration = Duration::from_secs(15);
/// Editors hold their change reports back for up to 150 ms.
const REPORT_LAG: Duration = Duration::from_millis(300);

/// The right to change a workspace. Only whoever made the workspace can get one.
#[derive(Clone)]
pub struct Writer(Arc<Workspace>);

impl Writer {
    pub fn new(workspace: Workspace) -> Self {
        Self(Arc::new(workspace))
    }

    pub fn workspace(&self) -> &Arc<Workspace> {
        &self.0
    }

    /// Applies every change or none, and returns them as they landed.
    ///
    /// In the result, a change on disk is a `Swap` with the exact bytes, and each folder that was made has its own.
    /// The future must be run to its end: dropping it would skip the rollback.
    #[crate::boxed]
    pub async fn apply(&self, changeset: Changeset) -> anyhow::Result<Changeset> {
        self.0.apply(changeset).await
    }
}

impl Workspace {
    async fn apply(&self, changeset: Changeset) -> anyhow::Result<Changeset> {
        self.editor.refresh(&changeset.0.iter().flat_map(Change::paths).map(PathBuf::from).collect::<Vec<_>>()).await;
        let open = self.buffers.paths();
        let needs_editor =
            changeset.0.iter().flat_map(Change::paths).any(|path| open.iter().any(|open| open.starts_with(path)));
        let _one_at_a_time = if needs_editor { Some(self.applying.lock().await) } else { None };
        let mut landed = Vec::new();
        for change in changeset.0 {
            let shown = self.show(change.path());
            let Err(error) = self.apply_one(change, &mut landed).await else { continue };
            let mut message = format!("cannot change {shown}: {error:#}");
            for done in landed.into_iter().rev() {
                let shown = self.show(done.path());
                if let Err(error) = self.apply_one(done.inverse(), &mut Vec::new()).await {
                    message += &format!("; {shown} was already changed and could not be put back: {error:#}");
                }
            }
            bail!(message);
        }
        let on_disk = landed.iter().filter(|change| !matches!(change, Change::Edit { .. }));
        on_disk.flat_map(Change::paths).for_each(|path| self.buffers.note_write(path));
        Ok(Changeset(landed))
    }

    async fn apply_one(&self, change: Change, landed: &mut Vec<Change>) -> anyhow::Result<()> {
        match self.for_blank_buffer(change) {
            Change::Edit { path, base, edits } if self.buffers.snapshot(&path).is_some() => {
                // Without its folder, the editor could not save it.
                make_parents(&path, landed)?;
                let (base, edits) = self.edit_buffer(&path, &base, &edits).await?;
                self.buffers.note_agent_edit(&path);
                landed.push(Change::Edit { path, base, edits });
            }
            Change::Edit { path, base, edits } => {
                landed.push(edit_on_disk(path.clone(), &base, &edits)?);
                self.buffers.note_edit_on_disk(&path, &base, &edits);
            }
            Change::Swap { path, old, new } => {
                if new.is_some() {
                    make_parents(&path, landed)?;
                }
                landed.push(self.swap(path, old, new).await?);
            }
            Change::Move { from, to } => {
                make_parents(&to, landed)?;
                self.rename(&from, &to).await?;
                landed.push(Change::Move { from, to });
            }
        }
        Ok(())
    }

    /// A file that the user has opened before it exists is created in that buffer.
    fn for_blank_buffer(&self, change: Change) -> Change {
        if let Change::Swap { path, old: None, new: Some(Node::File { bytes, .. }) } = &change
            && let Some(base) = self.buffers.current(path).map(|buffer| buffer.text.to_string())
            && let Some(Decoded { text, .. }) = Decoded::new(bytes).filter(|_| base.trim().is_empty() && !path.exists())
        {
            return Change::Edit { path: path.clone(), edits: EditSet::between(&base, &text), base };
        }
        change
    }

    /// Returns the text that the edits were applied to in the end, and the edits as moved to fit it.
    async fn edit_buffer(&self, path: &Path, base: &str, edits: &EditSet) -> anyhow::Result<(String, EditSet)> {
        for _ in 0..ATTEMPTS {
            let buffer = self.buffers.snapshot(path).context("it was closed during the edit")?;
            let shown = buffer.text.to_string();
            let is_stale = self.buffers.is_stale(path);
            // The editor may be in the middle of saving it, and half a file must not replace the buffer.
            if is_stale && disk::Stamp::of(path).is_some_and(|stamp| !stamp.is_older_than(SAVE_TIME)) {
                tokio::time::sleep(SAVE_TIME).await;
                continue;
            }
            let truth = if is_stale { self.text(path)?.context("it has been deleted")? } else { shown.clone() };
            let edits = rebase(edits, base, &truth)?;
            let wanted = edits.apply(&truth);
            // A stale buffer is brought up to date by the same request.
            let sent = if is_stale { EditSet::between(&shown, &wanted) } else { edits.clone() };
            if wanted == shown || self.send_edit(path, &buffer, &sent, &wanted).await? {
                if is_stale {
                    self.buffers.note_catching_up(path);
                }
                return Ok((truth, edits));
            }
        }
        bail!("its buffer kept changing")
    }

    /// Whether the edit landed. If not, the buffer has changed and another attempt makes sense.
    async fn send_edit(&self, path: &Path, sent_for: &Snapshot, edits: &EditSet, wanted: &str) -> anyhow::Result<bool> {
        let mut confirmed = self.buffers.await_text(path, wanted);
        let claimed = self.editor.edit(path, sent_for, edits).await;
        let deadline = Instant::now() + if claimed { CONFIRM_TIMEOUT } else { REPORT_LAG };
        let mut changes = self.buffers.watch();
        while self
            .buffers
            .snapshot(path)
            .is_some_and(|now| now.version == sent_for.version && now.text == sent_for.text)
        {
            if timeout_at(deadline, changes.changed()).await.is_err() {
                bail!(if claimed {
                    "the editor took the edit but has not shown it; read the file to see whether it landed"
                } else {
                    "the editor refused the edit"
                });
            }
        }
        if !claimed {
            return Ok(confirmed.try_recv().is_ok());
        }
        if let Ok(Ok(())) = timeout(REPORT_LAG, confirmed).await {
            return Ok(true);
        }
        // The edit was skipped, or reported in one piece with some typing. The nearer text tells which.
        let now = self.buffers.snapshot(path).context("it was closed during the edit")?.text.to_string();
        Ok(EditSet::between(wanted, &now).size() < EditSet::between(&sent_for.text.to_string(), &now).size())
    }

    async fn swap(&self, path: PathBuf, expected: Option<Node>, new: Option<Node>) -> anyhow::Result<Change> {
        ensure!(!self.buffers.is_unsaved(&path), "it has unsaved changes in the editor");
        let old = disk::node(&path)?;
        match (&old, &expected) {
            (Some(found), Some(expected)) => ensure!(found.has_content_of(expected), "it has changed meanwhile"),
            (Some(_), None) => bail!("it already exists"),
            (None, Some(_)) => bail!("it no longer exists"),
            (None, None) => {}
        }
        let deleted_by_editor =
            new.is_none() && self.is_open(&path) && self.editor.delete(&path).await && !path.exists();
        if !deleted_by_editor {
            let _lock = disk::lock_beside(&path)?;
            ensure!(disk::node(&path)? == old, "it has changed meanwhile");
            disk::swap(&path, old.as_ref(), new.as_ref())?;
        }
        // Not its content, which another program may have changed by now.
        let mode = path.symlink_metadata().ok().as_ref().map(pairls_os::files::mode_of);
        let new = new.map(|new| match new {
            Node::File { bytes, .. } => Node::File { bytes, mode },
            Node::Folder { .. } => Node::Folder { mode },
            link => link,
        });
        Ok(Change::Swap { path, old, new })
    }

    async fn rename(&self, from: &Path, to: &Path) -> anyhow::Result<()> {
        ensure!(from.symlink_metadata().is_ok(), "{} does not exist", self.show(from));
        ensure!(!self.exists(to) || is_respelling(from, to), "it already exists");
        let mut open = self.buffers.paths().into_iter().filter(|path| path.starts_with(from));
        if let Some(unsaved) = open.find(|path| self.buffers.is_unsaved(path)) {
            bail!("{} has unsaved changes in the editor", self.show(&unsaved));
        }
        let moved_by_editor = self.is_open(from) && self.editor.rename(from, to).await && to.exists();
        if !moved_by_editor {
            patiently(|| fs::rename(from, to))?;
        }
        Ok(())
    }

    /// Whether the editor has this file open, or one in this folder.
    fn is_open(&self, path: &Path) -> bool {
        self.buffers.paths().iter().any(|open| open.starts_with(path))
    }
}

fn edit_on_disk(path: PathBuf, base: &str, edits: &EditSet) -> anyhow::Result<Change> {
    let _lock = disk::lock_beside(&path)?;
    let is_overtaken = |error: &anyhow::Error| {
        error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::Interrupted)
    };
    let mut attempts = (1..ATTEMPTS).map(|_| try_on_disk(path.clone(), base, edits));
    attempts
        .find(|attempt| !attempt.as_ref().is_err_and(is_overtaken))
        .unwrap_or_else(|| try_on_disk(path, base, edits))
}

fn try_on_disk(path: PathBuf, base: &str, edits: &EditSet) -> anyhow::Result<Change> {
    let old = disk::node(&path)?;
    let Some(Node::File { bytes, mode }) = &old else { bail!("there is no such file") };
    ensure!(mode.is_none_or(|mode| mode & 0o222 != 0), "the file is read-only");
    let Decoded { text, format } = Decoded::new(bytes).context("it is a binary file")?;
    let new = Some(Node::File { bytes: format.splice(bytes, &rebase(edits, base, &text)?)?, mode: *mode });
    disk::swap(&path, old.as_ref(), new.as_ref())?;
    Ok(Change::Swap { path, old, new })
}

fn rebase(edits: &EditSet, base: &str, now: &str) -> anyhow::Result<EditSet> {
    if base == now {
        return Ok(edits.clone());
    }
    edits
        .rebased(&EditSet::between(base, now))
        .map_err(|_| anyhow!("the same text was changed meanwhile; read it again"))
}

fn make_parents(path: &Path, landed: &mut Vec<Change>) -> anyhow::Result<()> {
    let missing: Vec<_> = path.ancestors().skip(1).take_while(|folder| folder.symlink_metadata().is_err()).collect();
    for folder in missing.into_iter().rev() {
        fs::create_dir(folder)?;
        landed.push(Change::Swap { path: folder.to_owned(), old: None, new: Some(Node::Folder { mode: None }) });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_changeset_that_fails_midway_is_rolled_back() {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::on_disk(folder.path(), &[]);
        let [kept, taken] = ["kept", "taken"].map(|name| workspace.resolve(name));
        fs::write(&kept, "one\n").unwrap();
        fs::write(&taken, "").unwrap();

        let changes = vec![
            Change::Edit { path: kept.clone(), base: "one\n".into(), edits: EditSet::single(0..3, "two") },
            Change::Move { from: kept.clone(), to: workspace.resolve("a/b/moved") },
            Change::create(taken, "new"),
        ];
        let error = workspace.apply(Changeset(changes)).await.unwrap_err();

        assert_eq!(error.to_string(), "cannot change taken: it already exists");
        assert_eq!(fs::read_to_string(kept).unwrap(), "one\n");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
