//! What the agent changed: hunks for the user to review, and checkpoints to undo.
//!
//! It works on any project, keeps nothing in it, and never writes to its git repository. It knows nothing of models.

mod baseline;
mod checkpoints;
mod command;
mod copies;
mod findings;
mod git;
mod marks;
mod packed;
mod plan;
mod review;

use std::{path::Path, sync::Arc};

pub use checkpoints::{CheckpointSettings, Direction};
pub use command::CommandWatch;
pub use copies::{
    Conflict, Difference, Differences, Merged, Snapshot, WorkingCopy, git_patch, merge, prefix_in_repository,
};
use pairls_protocol::{SessionId, changes::name_some};
use pairls_store::{Migrations, Store};
use pairls_text::Changeset;
use pairls_workspace::{Workspace, Writer};
pub use review::{Decided, Proposal};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::{baseline::Baseline, checkpoints::Step, review::Review};

pub const MIGRATIONS: [Migrations; 2] = [checkpoints::MIGRATIONS, review::MIGRATIONS];

/// The record of one workspace.
pub struct Changes {
    workspace: Arc<Workspace>,
    writer: Writer,
    store: Store,
    /// Held across each change and its recording, so that the change is never taken for the user's typing.
    review: tokio::sync::Mutex<Review>,
    hunks_changed: watch::Sender<()>,
    findings: parking_lot::Mutex<Vec<pairls_protocol::findings::Finding>>,
    baseline: Arc<parking_lot::Mutex<Baseline>>,
}

/// The turn that a change belongs to. With its subagents, a turn is one checkpoint.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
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
    /// `cache` is pairls's cache folder.
    pub fn new(writer: Writer, store: Store, cache: &Path) -> Self {
        let workspace = Arc::clone(writer.workspace());
        Self {
            baseline: Arc::new(Baseline::new(Arc::clone(&workspace), cache).into()),
            review: Review::new(Arc::clone(&workspace), store.clone()).into(),
            hunks_changed: watch::Sender::default(),
            findings: parking_lot::Mutex::default(),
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

    /// Wakes when hunks or findings are added or decided on. Typing moves them without waking it.
    pub fn watch(&self) -> watch::Receiver<()> {
        self.hunks_changed.subscribe()
    }

    /// Starts, in the background, the work that a turn's first command would otherwise wait for.
    pub fn prepare(&self, settings: CheckpointSettings) {
        if settings.enabled {
            let baseline = Arc::clone(&self.baseline);
            std::thread::spawn(move || baseline.try_lock().map(|mut baseline| baseline.catch_up()));
        }
    }

    /// Makes a change, marks it for review, and adds it to the author's checkpoint.
    pub async fn apply(&self, author: &Author, changeset: Changeset) -> anyhow::Result<Landed> {
        let mut review = self.review.lock().await;
        let names: Vec<_> = changeset.0.iter().map(|change| self.workspace.show(change.path())).collect();
        // This step stays if we die between making the change and storing it.
        let placeholder =
            Step::Uncovered(format!("a change to {} that pairls was stopped in the middle of", name_some(&names)));
        let placeholder = self.add_steps(author, vec![placeholder]).await?;
        let applied = self.writer.apply(changeset).await;
        let recorded =
            if let Ok(changes) = &applied { self.record(&mut review, author, changes).await } else { Ok(()) };
        let (unrecorded, changes) = (recorded.and(self.remove_step(placeholder).await).err(), applied?);
        Ok(Landed { changes, unrecorded })
    }

    async fn record(&self, review: &mut Review, author: &Author, landed: &Changeset) -> anyhow::Result<()> {
        let stored = self.add_steps(author, landed.0.iter().cloned().map(Step::Change).collect()).await;
        let marked = review.mark(author, landed).await;
        self.hunks_changed.send_replace(());
        stored.and(marked)
    }
}

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
