//! Each turn's changes, kept so that they can be taken back.

use pairls_config::{Setting, Untrusted};
use pairls_protocol::SessionId;
use pairls_store::{
    Migrations,
    rusqlite::{self, Connection, OptionalExtension, Row},
};
use pairls_text::{Change, Node};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Author, Changes, git, now_ms,
    packed::{Blob, Outline, pack},
};

const DAY_MS: i64 = 24 * 3600 * 1000;
const CLEANED_UP: &str = "changes whose checkpoint has been cleaned up";
const SWITCHED_OFF: &str = "changes made while checkpoints were off";

/// A checkpoint is the steps of one turn. Once undone, it holds the steps of the undo instead, which redo takes back.
pub(crate) const MIGRATIONS: Migrations = Migrations {
    owner: "checkpoints",
    steps: &["
        CREATE TABLE blobs (hash BLOB NOT NULL UNIQUE, compressed BLOB NOT NULL);
        CREATE TABLE steps (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
            turn INTEGER NOT NULL,
            is_undone INTEGER NOT NULL,
            head TEXT NOT NULL,
            at_ms INTEGER NOT NULL,
            step TEXT NOT NULL,
            old BLOB,
            new BLOB
        );
        CREATE INDEX steps_by_turn ON steps (session, turn);
        CREATE INDEX steps_by_old ON steps (old);
        CREATE INDEX steps_by_new ON steps (new);
        CREATE TRIGGER free_blobs AFTER DELETE ON steps BEGIN
            DELETE FROM blobs WHERE hash IN (OLD.old, OLD.new)
                AND NOT EXISTS (SELECT 1 FROM steps WHERE steps.old = hash)
                AND NOT EXISTS (SELECT 1 FROM steps WHERE steps.new = hash);
        END;
    "],
};

/// What is kept so that a turn can be undone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CheckpointSettings {
    /// With `false`, nothing is kept and what commands change is not followed.
    pub enabled: bool,
    /// The most that all projects' checkpoints may hold: 512 by default. The oldest go first.
    pub max_megabytes: u32,
    /// How long a checkpoint is kept: 30 by default.
    pub keep_days: u32,
}

impl Default for CheckpointSettings {
    fn default() -> Self {
        Self { enabled: true, max_megabytes: 512, keep_days: 30 }
    }
}

impl Setting for CheckpointSettings {
    const KEY: &str = "checkpoints";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

/// What a step is kept for. It is stored in the column `is_undone`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Done = 0,
    /// A step of an undo, which redo takes back.
    Undone = 1,
    /// Only so that what it removed can be restored.
    Aside = 2,
    /// A step of the chat's last revert, which redo takes back too.
    Reverted = 3,
}

impl Standing {
    /// Ends the chance to redo a chat's steps of this standing.
    pub(crate) fn end(self, database: &Connection, session: &str) -> rusqlite::Result<()> {
        let sql = "UPDATE steps SET is_undone = ?3 WHERE session = ?1 AND is_undone = ?2";
        database.prepare_cached(sql)?.execute((session, self as u8, Self::Aside as u8)).map(drop)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step<C = Change> {
    Change(C),
    /// Names what changed, or may have, and cannot be taken back.
    Uncovered(String),
    /// The same, where the old content has gone for good. What was made meanwhile may be its only copy.
    Lost(String),
    /// These changed while a program ran whose writes nobody reported, so they may be the user's work.
    Guessed(Vec<std::path::PathBuf>),
}

pub(crate) struct StepRow {
    pub(crate) step: String,
    pub(crate) blobs: [Option<Blob>; 2],
}

impl StepRow {
    pub(crate) fn new(step: Step, settings: CheckpointSettings) -> Self {
        let remark =
            |step: Step<()>| Self { step: serde_json::to_string(&step).unwrap_or_default(), blobs: [None, None] };
        let uncovered = |what| remark(Step::Uncovered(what));
        let change = match step {
            Step::Uncovered(what) => return uncovered(what),
            Step::Guessed(paths) => return remark(Step::Guessed(paths)),
            Step::Lost(what) => return remark(Step::Lost(what)),
            Step::Change(_) if !settings.enabled => return uncovered(SWITCHED_OFF.to_owned()),
            Step::Change(change) => change,
        };
        let (name, (outline, contents)) = (change.path().display().to_string(), pack(change));
        match serde_json::to_string(&Step::Change(outline)) {
            Ok(step) => Self { step, blobs: contents.map(|bytes| bytes.as_deref().map(Blob::new)) },
            Err(_) => uncovered(format!("{name}, whose name is not UTF-8")),
        }
    }

    /// Returns its id.
    pub(crate) fn insert(
        &self,
        database: &Connection,
        (session, turn): (&str, u64),
        standing: Standing,
        head: &str,
    ) -> rusqlite::Result<i64> {
        for Blob { hash, compressed } in self.blobs.iter().flatten() {
            database.prepare_cached("INSERT OR IGNORE INTO blobs VALUES (?1, ?2)")?.execute((hash, compressed))?;
        }
        let [old, new] = self.blobs.each_ref().map(|blob| blob.as_ref().map(|blob| blob.hash));
        let values = (session, turn as i64, standing as u8, head, now_ms(), &self.step, old, new);
        database.prepare_cached("INSERT INTO steps VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)")?.insert(values)
    }
}

impl Changes {
    /// Returns their ids.
    pub(crate) async fn add_steps(&self, author: &Author, steps: Vec<Step>) -> anyhow::Result<Vec<i64>> {
        self.store_steps(Vec::new(), git::head(&self.workspace), author, steps, false).await
    }

    /// For changes that have been made. That also ends the chance to redo.
    pub(crate) async fn add_steps_at(&self, head: String, author: &Author, steps: Vec<Step>) -> anyhow::Result<()> {
        self.store_steps(Vec::new(), head, author, steps, true).await.map(drop)
    }

    /// The same, in place of the steps that announced them.
    pub(crate) async fn replace_steps(&self, old: Vec<i64>, author: &Author, steps: Vec<Step>) -> anyhow::Result<()> {
        self.store_steps(old, git::head(&self.workspace), author, steps, true).await.map(drop)
    }

    async fn store_steps(
        &self,
        old: Vec<i64>,
        head: String,
        author: &Author,
        steps: Vec<Step>,
        are_made: bool,
    ) -> anyhow::Result<Vec<i64>> {
        if author.session == SessionId::default() {
            return Ok(Vec::new());
        }
        let ends_redo = are_made && steps.iter().any(|step| matches!(step, Step::Change(_)));
        let rows: Vec<_> = steps.into_iter().map(|step| StepRow::new(step, author.settings)).collect();
        let Author { session: SessionId(session), turn, .. } = author.clone();
        let add = move |database: &mut Connection| {
            let transaction = database.transaction()?;
            for standing in [Standing::Undone, Standing::Reverted].into_iter().filter(|_| ends_redo) {
                standing.end(&transaction, &session)?;
            }
            let ids = rows.iter().map(|row| row.insert(&transaction, (&session, turn), Standing::Done, &head));
            let ids = ids.collect::<Result<_, _>>()?;
            delete(&transaction, &old)?;
            transaction.commit().map(|()| ids)
        };
        self.store.run(add).await
    }

    /// Remembers that the chat itself has moved git's HEAD from `before`, so that undo may cross that.
    pub(crate) async fn note_moved_head(&self, author: &Author, before: &str) -> anyhow::Result<()> {
        let (head, Author { session, turn, settings }) = (git::head(&self.workspace), author.clone());
        if head == before {
            return Ok(());
        }
        self.hunks_changed.send_replace(());
        let row = StepRow::new(Step::Uncovered("a move of git's HEAD".to_owned()), settings);
        self.store.run(move |database| row.insert(database, (&session.0, turn), Standing::Aside, &head).map(drop)).await
    }

    /// Whether the turn has a checkpoint that can still be undone.
    pub(crate) async fn has_checkpoint(&self, author: &Author) -> anyhow::Result<bool> {
        let sql =
            "SELECT 1 FROM steps WHERE session = ?1 AND turn = ?2 AND NOT is_undone AND step ->> 'change' NOT NULL";
        let parameters = (author.session.0.clone(), author.turn as i64);
        self.store.run(move |database| database.prepare_cached(sql)?.exists(parameters)).await
    }

    pub(crate) async fn remove_steps(&self, ids: Vec<i64>) -> anyhow::Result<()> {
        self.store.run(move |database| delete(database, &ids)).await
    }

    /// What other chats, in any process, have changed since the step with this id.
    pub(crate) async fn steps_since(&self, after: i64) -> anyhow::Result<Vec<(Outline, Option<[u8; 32]>)>> {
        let sql = "SELECT step, new FROM steps WHERE id > ?1 AND is_undone < 2";
        let read = |row: &Row| Ok((row.get::<_, String>(0)?, row.get(1)?));
        let rows = self.store.run(move |database| {
            database.prepare_cached(sql)?.query_map([after], read)?.collect::<Result<Vec<_>, _>>()
        });
        let outline =
            |step: &str| if let Ok(Step::Change(outline)) = serde_json::from_str(step) { Some(outline) } else { None };
        Ok(rows.await?.into_iter().filter_map(|(step, new)| Some((outline(&step)?, new))).collect())
    }

    /// Empties the checkpoints that are too old, and the oldest while there are too many. Undo then names them as lost.
    pub async fn clean_up(&self, settings: CheckpointSettings) -> anyhow::Result<()> {
        self.store.run(move |database| while_over_limits(database, settings)).await
    }
}

pub(crate) fn delete(database: &Connection, ids: &[i64]) -> rusqlite::Result<()> {
    ids.iter().try_for_each(|id| database.prepare_cached("DELETE FROM steps WHERE id = ?1")?.execute([id]).map(drop))
}

fn while_over_limits(database: &mut Connection, settings: CheckpointSettings) -> rusqlite::Result<()> {
    let oldest =
        "SELECT session, turn, is_undone, head, at_ms FROM steps WHERE coalesce(old, new) NOT NULL ORDER BY id LIMIT 1";
    let read = |row: &Row| {
        Ok((
            row.get::<_, String>(0)?,
            row.get::<_, i64>(1)?,
            row.get::<_, u8>(2)?,
            row.get::<_, String>(3)?,
            row.get::<_, i64>(4)?,
        ))
    };
    while let Some((session, turn, standing, head, at_ms)) = database.query_row(oldest, [], read).optional()? {
        let bytes: f64 = database.query_row("SELECT total(length(compressed)) FROM blobs", [], |row| row.get(0))?;
        if bytes <= f64::from(settings.max_megabytes) * 1e6 && now_ms() - at_ms < i64::from(settings.keep_days) * DAY_MS
        {
            break;
        }
        let transaction = database.transaction()?;
        transaction.execute(
            "DELETE FROM steps WHERE session = ?1 AND turn = ?2 AND is_undone = ?3",
            (&session, turn, standing),
        )?;
        if standing == Standing::Done as u8 {
            StepRow::new(Step::Uncovered(CLEANED_UP.to_owned()), settings).insert(
                &transaction,
                (&session, turn as u64),
                Standing::Done,
                &head,
            )?;
        }
        transaction.commit()?;
    }
    Ok(())
}

pub(crate) fn is_of_folder(change: &Change) -> bool {
    matches!(change, Change::Swap { old: None | Some(Node::Folder { .. }), new: None | Some(Node::Folder { .. }), .. })
}
