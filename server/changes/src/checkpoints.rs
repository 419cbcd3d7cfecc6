//! Each turn's changes, kept so that they can be taken back.

use std::collections::BTreeSet;

use anyhow::{bail, ensure};
use pairls_config::{Setting, Untrusted};
use pairls_protocol::{SessionId, changes::Restored};
use pairls_store::{
    Migrations,
    rusqlite::{self, Connection, OptionalExtension, Row},
};
use pairls_text::{Change, Node};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Author, Changes, git, now_ms,
    packed::{Blob, Outline, pack, unpack},
    plan::{Fitted, Plan, net},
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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Undo,
    Redo,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step<C = Change> {
    Change(C),
    /// Names what changed, or may have, and cannot be taken back.
    Uncovered(String),
}

struct Checkpoint {
    turn: u64,
    heads: BTreeSet<String>,
    changes: Vec<Change>,
    uncovered: Vec<String>,
}

struct StepRow {
    step: String,
    blobs: [Option<Blob>; 2],
}

impl StepRow {
    fn new(step: Step, settings: CheckpointSettings) -> Self {
        let uncovered = |what: String| Self {
            step: serde_json::to_string(&Step::<()>::Uncovered(what)).unwrap_or_default(),
            blobs: [None, None],
        };
        let change = match step {
            Step::Uncovered(what) => return uncovered(what),
            Step::Change(_) if !settings.enabled => return uncovered(SWITCHED_OFF.to_owned()),
            Step::Change(change) => change,
        };
        let (name, (outline, contents)) = (change.path().display().to_string(), pack(change));
        match serde_json::to_string(&Step::Change(outline)) {
            Ok(step) => Self { step, blobs: contents.map(|bytes| bytes.as_deref().map(Blob::new)) },
            Err(_) => uncovered(format!("{name}, whose name is not UTF-8")),
        }
    }

    fn insert(
        &self,
        database: &Connection,
        (session, turn): (&str, u64),
        is_undone: bool,
        head: &str,
    ) -> rusqlite::Result<()> {
        for Blob { hash, compressed } in self.blobs.iter().flatten() {
            database.prepare_cached("INSERT OR IGNORE INTO blobs VALUES (?1, ?2)")?.execute((hash, compressed))?;
        }
        let [old, new] = self.blobs.each_ref().map(|blob| blob.as_ref().map(|blob| blob.hash));
        let values = (session, turn as i64, is_undone, head, now_ms(), &self.step, old, new);
        database
            .prepare_cached("INSERT INTO steps VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)")?
            .execute(values)
            .map(drop)
    }
}

impl Changes {
    /// A new change also ends the chance to redo. Returns the last step's id.
    pub(crate) async fn add_steps(&self, author: &Author, steps: Vec<Step>) -> anyhow::Result<i64> {
        self.add_steps_at(git::head(&self.workspace), author, steps).await
    }

    pub(crate) async fn add_steps_at(&self, head: String, author: &Author, steps: Vec<Step>) -> anyhow::Result<i64> {
        let has_changes = steps.iter().any(|step| matches!(step, Step::Change(_)));
        let rows: Vec<_> = steps.into_iter().map(|step| StepRow::new(step, author.settings)).collect();
        let author = author.clone();
        let add = move |database: &mut Connection| {
            let transaction = database.transaction()?;
            if has_changes {
                transaction
                    .prepare_cached("DELETE FROM steps WHERE session = ?1 AND is_undone")?
                    .execute([&author.session.0])?;
            }
            rows.iter().try_for_each(|row| row.insert(&transaction, (&author.session.0, author.turn), false, &head))?;
            let last = transaction.last_insert_rowid();
            transaction.commit().map(|()| last)
        };
        self.store.run(add).await
    }

    /// Whether the turn has a checkpoint that can still be undone.
    pub(crate) async fn has_checkpoint(&self, author: &Author) -> anyhow::Result<bool> {
        let sql =
            "SELECT 1 FROM steps WHERE session = ?1 AND turn = ?2 AND NOT is_undone AND step ->> 'change' NOT NULL";
        let parameters = (author.session.0.clone(), author.turn as i64);
        self.store.run(move |database| database.prepare_cached(sql)?.exists(parameters)).await
    }

    pub(crate) async fn remove_step(&self, id: i64) -> anyhow::Result<()> {
        self.store
            .run(move |database| database.prepare_cached("DELETE FROM steps WHERE id = ?1")?.execute([id]).map(drop))
            .await
    }

    /// What other chats, in any process, have changed since the step with this id.
    pub(crate) async fn steps_since(&self, after: i64) -> anyhow::Result<Vec<(Outline, Option<[u8; 32]>)>> {
        let sql = "SELECT step, new FROM steps WHERE id > ?1";
        let read = |row: &Row| Ok((row.get::<_, String>(0)?, row.get(1)?));
        let rows = self.store.run(move |database| {
            database.prepare_cached(sql)?.query_map([after], read)?.collect::<Result<Vec<_>, _>>()
        });
        let outline =
            |step: &str| if let Ok(Step::Change(outline)) = serde_json::from_str(step) { Some(outline) } else { None };
        Ok(rows.await?.into_iter().filter_map(|(step, new)| Some((outline(&step)?, new))).collect())
    }

    /// Undoes a chat's last checkpoint, or redoes the one that was undone last.
    pub async fn step(&self, session: &SessionId, direction: Direction) -> anyhow::Result<Restored> {
        let turns = self.turns(session, direction).await?;
        let Some(&turn) = turns.first() else {
            match direction {
                Direction::Undo => {
                    bail!(
                        "this chat has nothing to undo (ignored folders are not followed); `/resume` lists the others"
                    )
                }
                Direction::Redo => bail!("this chat has nothing to redo"),
            }
        };
        self.take_back(session, &[turn], direction).await
    }

    /// Undoes `first_turn` and every turn after it.
    pub async fn undo_from(&self, session: &SessionId, first_turn: u64) -> anyhow::Result<Restored> {
        let mut turns = self.turns(session, Direction::Undo).await?;
        turns.retain(|&turn| turn >= first_turn);
        self.take_back(session, &turns, Direction::Undo).await
    }

    /// Those that have a checkpoint, in the order in which they would be taken back.
    pub async fn turns(&self, session: &SessionId, direction: Direction) -> anyhow::Result<Vec<u64>> {
        let parameters = (session.0.clone(), direction == Direction::Redo);
        let sql = "SELECT DISTINCT turn FROM steps WHERE session = ?1 AND is_undone = ?2 ORDER BY iif(?2, turn, -turn)";
        self.store
            .run(move |database| {
                database.prepare(sql)?.query_map(parameters, |row| Ok(row.get::<_, i64>(0)? as u64))?.collect()
            })
            .await
    }

    async fn take_back(&self, session: &SessionId, turns: &[u64], direction: Direction) -> anyhow::Result<Restored> {
        let (mut review, head) = (self.review.lock().await, git::head(&self.workspace));
        let mut checkpoints = Vec::new();
        for &turn in turns {
            let checkpoint = self.load(session, turn, direction).await?;
            ensure!(
                checkpoint.heads.iter().all(|then| *then == head),
                "nothing was changed: git's HEAD has moved, and undo does not cross that"
            );
            checkpoints.push(checkpoint);
        }
        let inverse = |checkpoint: &Checkpoint| {
            net(&checkpoint.changes).into_iter().rev().map(Change::inverse).collect::<Vec<_>>()
        };
        if checkpoints.len() > 1 {
            Plan::fit(&self.workspace, checkpoints.iter().flat_map(inverse))?;
        }
        let (mut files, mut not_restored) = (BTreeSet::new(), BTreeSet::new());
        for checkpoint in checkpoints {
            let Fitted { changes, left_out } = Plan::fit(&self.workspace, inverse(&checkpoint))?;
            let landed = self.writer.apply(changes).await?;
            not_restored.extend(left_out);
            let marked = review
                .follow_undo(
                    &Author { session: session.clone(), turn: checkpoint.turn, settings: Default::default() },
                    direction,
                    &landed,
                )
                .await;
            self.hunks_changed.send_replace(());
            files.extend(landed.0.iter().filter(|change| !is_of_folder(change)).map(|change| change.path().to_owned()));
            let steps =
                landed.0.into_iter().map(Step::Change).chain(checkpoint.uncovered.iter().cloned().map(Step::Uncovered));
            self.replace(session, checkpoint.turn, direction, steps.collect(), head.clone()).await.and(marked)?;
            not_restored.extend(checkpoint.uncovered.into_iter().filter(|_| direction == Direction::Undo));
        }
        let (files, deleted): (Vec<_>, Vec<_>) = files.into_iter().partition(|path| self.workspace.exists(path));
        let [files, deleted] =
            [files, deleted].map(|paths| paths.iter().map(|path| self.workspace.show(path)).collect());
        Ok(Restored { files, deleted, not_restored: not_restored.into_iter().collect() })
    }

    async fn load(&self, session: &SessionId, turn: u64, direction: Direction) -> anyhow::Result<Checkpoint> {
        let sql = "SELECT head, step, old, (SELECT compressed FROM blobs WHERE hash = old),
                                      new, (SELECT compressed FROM blobs WHERE hash = new)
                   FROM steps WHERE session = ?1 AND turn = ?2 AND is_undone = ?3 ORDER BY id";
        let parameters = (session.0.clone(), turn as i64, direction == Direction::Redo);
        let read = |row: &Row| {
            let blob = |column| -> rusqlite::Result<_> {
                Ok(row
                    .get::<_, Option<[u8; 32]>>(column)?
                    .zip(row.get::<_, Option<Vec<u8>>>(column + 1)?)
                    .map(|(hash, compressed)| Blob { hash, compressed }))
            };
            Ok((row.get::<_, String>(0)?, StepRow { step: row.get(1)?, blobs: [blob(2)?, blob(4)?] }))
        };
        let rows = self
            .store
            .run(move |database| database.prepare(sql)?.query_map(parameters, read)?.collect::<Result<Vec<_>, _>>());
        let mut checkpoint = Checkpoint { turn, heads: BTreeSet::new(), changes: Vec::new(), uncovered: Vec::new() };
        for (head, StepRow { step, blobs }) in rows.await? {
            checkpoint.heads.insert(head);
            let [old, new] = blobs.map(|blob| blob.as_ref().map(Blob::open).transpose());
            match serde_json::from_str(&step)? {
                Step::Change(outline) => checkpoint.changes.push(unpack(outline, [old?, new?])?),
                Step::Uncovered(what) => checkpoint.uncovered.push(what),
            }
        }
        Ok(checkpoint)
    }

    async fn replace(
        &self,
        session: &SessionId,
        turn: u64,
        direction: Direction,
        steps: Vec<Step>,
        head: String,
    ) -> anyhow::Result<()> {
        let rows: Vec<_> = steps.into_iter().map(|step| StepRow::new(step, CheckpointSettings::default())).collect();
        let (session, is_undone) = (session.0.clone(), direction == Direction::Undo);
        let replace = move |database: &mut Connection| {
            let transaction = database.transaction()?;
            transaction.execute("DELETE FROM steps WHERE session = ?1 AND turn = ?2", (&session, turn as i64))?;
            rows.iter().try_for_each(|row| row.insert(&transaction, (&session, turn), is_undone, &head))?;
            transaction.commit()
        };
        self.store.run(replace).await
    }

    /// Empties the checkpoints that are too old, and the oldest while there are too many. Undo then names them as lost.
    pub async fn clean_up(&self, settings: CheckpointSettings) -> anyhow::Result<()> {
        self.store.run(move |database| while_over_limits(database, settings)).await
    }
}

fn while_over_limits(database: &mut Connection, settings: CheckpointSettings) -> rusqlite::Result<()> {
    let oldest =
        "SELECT session, turn, is_undone, head, at_ms FROM steps WHERE coalesce(old, new) NOT NULL ORDER BY id LIMIT 1";
    let read = |row: &Row| {
        Ok((
            row.get::<_, String>(0)?,
            row.get::<_, i64>(1)?,
            row.get::<_, bool>(2)?,
            row.get::<_, String>(3)?,
            row.get::<_, i64>(4)?,
        ))
    };
    while let Some((session, turn, is_undone, head, at_ms)) = database.query_row(oldest, [], read).optional()? {
        let bytes: f64 = database.query_row("SELECT total(length(compressed)) FROM blobs", [], |row| row.get(0))?;
        if bytes <= f64::from(settings.max_megabytes) * 1e6 && now_ms() - at_ms < i64::from(settings.keep_days) * DAY_MS
        {
            break;
        }
        let transaction = database.transaction()?;
        transaction.execute("DELETE FROM steps WHERE session = ?1 AND turn = ?2", (&session, turn))?;
        if !is_undone {
            StepRow::new(Step::Uncovered(CLEANED_UP.to_owned()), settings).insert(
                &transaction,
                (&session, turn as u64),
                is_undone,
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
