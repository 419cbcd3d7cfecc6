//! What the agent changed: hunks for the user to review, and checkpoints to undo.
//!
//! It works on any project, keeps nothing in it, and never writes to its git repository. It knows nothing of models.

mod aside;
mod baseline;
mod checkpoints;
mod claims;
mod command;
mod copies;
mod findings;
mod git;
mod journal;
mod marks;
mod packed;
mod plan;
mod review;
mod summary;
mod undo;
mod witnessed;

use anyhow::Context;
use async_recursion::async_recursion as boxed;
use std::sync::Arc;

pub use aside::Removed;

pub use checkpoints::CheckpointSettings;
pub use command::CommandWatch;
pub use copies::{
    ChatCopy, Conflict, Difference, Differences, Merged, Snapshot, WorkingCopy, git_patch, merge, prefix_in_repository,
};
pub use journal::Recorder;
use pairls_config::Folders;
use pairls_protocol::SessionId;
use pairls_store::{Migrations, Store, rusqlite::Connection};
use pairls_text::{Change, Changeset};
use pairls_workspace::{Workspace, Writer};
pub use review::{Decided, Draft, Proposal};
use serde::{Deserialize, Serialize};
pub use summary::FileChange;
use tokio::sync::watch;
pub use undo::Direction;
pub use witnessed::Witnessed;

use crate::{baseline::Baseline, checkpoints::Step, claims::Claims, journal::Journals, review::Review};

pub const MIGRATIONS: [Migrations; 2] = [checkpoints::MIGRATIONS, review::MIGRATIONS];

/// The record of one workspace.
pub struct Changes {
    workspace: Arc<Workspace>,
    writer: Writer,
    store: Store,
    claims: Claims,
    /// Never held while an editor is waited for.
    review: tokio::sync::Mutex<Review>,
    hunks_changed: watch::Sender<()>,
    findings: parking_lot::Mutex<Vec<pairls_protocol::findings::Finding>>,
    baseline: Arc<parking_lot::Mutex<Baseline>>,
    journals: Journals,
    /// For [`Recorder`], by chat.
    vacated: parking_lot::Mutex<std::collections::HashMap<SessionId, Vec<std::path::PathBuf>>>,
}

/// The turn that a change belongs to. With its subagents, a turn is one checkpoint. The default is no chat's, and has none.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    pub session: SessionId,
    pub turn: u64,
    #[serde(skip)]
    pub settings: CheckpointSettings,
}

/// Changes that were made.
pub struct Landed {
    pub changes: Changeset,
    /// Why they could not be marked or put in a checkpoint. They were made all the same.
    pub unrecorded: Option<anyhow::Error>,
}

impl Changes {
    pub fn new(writer: Writer, store: Store, folders: &Folders) -> Self {
        let workspace = Arc::clone(writer.workspace());
        let claims = Claims::default();
        Self {
            baseline: Arc::new(Baseline::new(Arc::clone(&workspace), &folders.cache).into()),
            journals: Journals::new(&folders.data, workspace.root()),
            review: Review::new(Arc::clone(&workspace), store.clone(), claims.clone()).into(),
            claims,
            hunks_changed: watch::Sender::default(),
            findings: parking_lot::Mutex::default(),
            vacated: parking_lot::Mutex::default(),
            workspace,
            writer,
            store,
        }
    }

    pub fn workspace(&self) -> &Arc<Workspace> {
        &self.workspace
    }

    /// For changes that are neither reviewed nor undone.
    pub fn writer(&self) -> &Writer {
        &self.writer
    }

    /// Forgets every hunk, and a chat's checkpoints, since the copy that they are of is going.
    pub async fn forget(&self, session: &SessionId) -> anyhow::Result<()> {
        self.review.lock().await.clear().await?;
        let session = session.0.clone();
        self.store
            .run(move |database| database.execute("DELETE FROM steps WHERE session = ?1", [session]).map(drop))
            .await
    }

    /// Wakes when hunks or findings are added or decided on. Typing moves them without waking it.
    pub fn watch(&self) -> watch::Receiver<()> {
        self.hunks_changed.subscribe()
    }

    /// Starts, in the background, the work that a turn's first command would otherwise wait for.
    pub fn prepare(&self, settings: CheckpointSettings) {
        if settings.enabled && !pairls_os::REPORTS_WRITES {
            let baseline = Arc::clone(&self.baseline);
            std::thread::spawn(move || baseline.try_lock().map(|mut baseline| baseline.catch_up()));
        }
    }

    /// Makes a change, marks it for review, and adds it to the author's checkpoint.
    #[crate::boxed]
    pub async fn apply(&self, author: &Author, changeset: Changeset) -> anyhow::Result<Landed> {
        let claim = self.claims.for_changes(&changeset.0).await;
        // These stay if we die midway. Undo passes over those of them that were not made.
        let intended = self.add_steps(author, changeset.0.iter().cloned().map(Step::Change).collect()).await;
        let intended = intended.context("nothing was changed, since the change could not be stored for undo")?;
        let changes = self.write_or_forget(changeset, &intended).await?;
        let stored = self.replace_steps(intended, author, changes.0.iter().cloned().map(Step::Change).collect()).await;
        let marked = self.review.lock().await.mark(author, &changes).await;
        drop(claim);
        self.hunks_changed.send_replace(());
        Ok(Landed { changes, unrecorded: stored.and(marked).err() })
    }

    /// Merges what a command did to a file into its unsaved buffer, since the next save would drop it.
    pub async fn bring_into_buffer(&self, author: &Author, on_disk: &Change) -> anyhow::Result<()> {
        let Change::Swap { path, old, new } = on_disk else { anyhow::bail!("the file was moved") };
        let [old, new] = [old, new].map(|node| plan::text_of(node.as_ref()).context("it is no text file"));
        let base = self.workspace.text(path)?.context("it has been closed")?;
        let edits = pairls_text::merge(&old?, &new?, &base).ok().context("the same lines were changed")?;
        self.apply(author, Change::Edit { path: path.clone(), base, edits }.into()).await?;
        self.workspace.buffers().note_catching_up(path);
        Ok(())
    }

    /// If it fails, the steps that announced it go.
    async fn write_or_forget(&self, changeset: Changeset, steps: &[i64]) -> anyhow::Result<Changeset> {
        let written = self.write(changeset).await;
        if written.is_err() {
            self.remove_steps(steps.to_vec()).await?;
        }
        written
    }

    async fn write(&self, changeset: Changeset) -> anyhow::Result<Changeset> {
        let _drafting = self.journals.drafting(changeset.0.iter().map(Change::path).map(Into::into).collect())?;
        self.writer.apply(changeset).await
    }
}

/// Has what is stored of the project at `old` name its files under `new`.
pub fn move_paths(database: &Connection, old: &str, new: &str) -> pairls_store::rusqlite::Result<()> {
    // How a path starts in JSON, after its key.
    let start = |parameter: &str| {
        let quoted = format!("json_quote({parameter} || '{}')", std::path::MAIN_SEPARATOR);
        format!("':' || substr({quoted}, 1, length({quoted}) - 1)")
    };
    let in_json = |column: &str| format!("replace({column}, {}, {})", start("?1"), start("?2"));
    let steps = format!(
        "UPDATE steps SET step = {} WHERE session IN (SELECT id FROM sessions WHERE project = ?1)",
        in_json("step")
    );
    let marks = format!(
        "UPDATE marked_files SET marks = {}, path = ?2 || substr(path, length(?1) + 1) WHERE project = ?1 AND instr(path, ?1) = 1",
        in_json("marks")
    );
    [steps, marks].iter().try_for_each(|sql| database.execute(sql, [old, new]).map(drop))
}

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
