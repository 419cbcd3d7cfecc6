//! Takes checkpoints back, and brings them back again.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    path::PathBuf,
};

use anyhow::{bail, ensure};
use pairls_protocol::{
    SessionId,
    changes::{Restored, name_some},
};
use pairls_store::rusqlite::{self, Connection, Row};
use pairls_text::{Change, Node};

use crate::{
    Author, Changes, CheckpointSettings,
    checkpoints::{Standing, Step, StepRow, is_of_folder},
    git,
    packed::{Blob, unpack},
    plan::{Fitted, Plan, net, net_across_typing},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Undo,
    Redo,
}

pub(crate) struct Checkpoint {
    turn: u64,
    ids: Vec<i64>,
    heads: BTreeSet<String>,
    pub(crate) changes: Vec<Change>,
    /// The steps that are no changes.
    remarks: Vec<Step>,
}

impl Direction {
    /// That of the steps which it takes back.
    fn standing(self) -> Standing {
        if self == Self::Undo { Standing::Done } else { Standing::Undone }
    }
}

impl Checkpoint {
    fn inverse(&self) -> Vec<Change> {
        net(&self.changes).into_iter().rev().map(Change::inverse).collect()
    }
}

impl Changes {
    /// Undoes a chat's last checkpoint, or redoes the one that was undone last.
    ///
    /// Without `unknown_too`, an undo fails if it would touch a file whose author is not known.
    pub async fn step(
        &self,
        session: &SessionId,
        direction: Direction,
        unknown_too: Option<bool>,
    ) -> anyhow::Result<Restored> {
        self.catch_up().await?;
        if let Some(turn) = self.last_reverted(session).await?.filter(|_| direction == Direction::Redo) {
            return self.unrevert(session, turn).await;
        }
        let turns = self.turns(session, direction).await?;
        let Some(&turn) = turns.first() else {
            match direction {
                Direction::Undo => {
                    bail!(
                        "this chat has nothing to undo (build output and installed packages are not tracked); `/resume` lists other chats"
                    )
                }
                Direction::Redo => bail!("this chat has nothing to redo"),
            }
        };
        self.take_back(session, &[turn], direction, unknown_too).await
    }

    /// Undoes `first_turn` and every turn after it.
    pub async fn undo_from(&self, session: &SessionId, first_turn: u64) -> anyhow::Result<Restored> {
        self.catch_up().await?;
        let mut turns = self.turns(session, Direction::Undo).await?;
        turns.retain(|&turn| turn >= first_turn);
        self.take_back(session, &turns, Direction::Undo, Some(false)).await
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

    async fn take_back(
        &self,
        session: &SessionId,
        turns: &[u64],
        direction: Direction,
        unknown_too: Option<bool>,
    ) -> anyhow::Result<Restored> {
        let head = git::head(&self.workspace);
        let (mut checkpoints, mut not_restored) = (Vec::new(), BTreeSet::new());
        for &turn in turns {
            let mut checkpoint = self.load(session, turn, direction.standing()).await?;
            if checkpoint.heads.iter().any(|then| *then != head) {
                let is_own_move = self.has_been_at(session, &head, &checkpoint).await?;
                ensure!(
                    is_own_move,
                    "nothing was changed: git's HEAD has moved since that turn, as after a commit or a checkout; use git to go back"
                );
                not_restored.insert("git's HEAD, which pairls never moves".to_owned());
            }
            if direction == Direction::Undo && self.has_lost_since(session, &checkpoint).await? {
                not_restored.extend(self.spare_new_files(&mut checkpoint));
            }
            if direction == Direction::Undo && unknown_too != Some(true) {
                not_restored.extend(self.spare_unknown(session, &mut checkpoint, unknown_too.is_some()).await?);
            }
            checkpoints.push(checkpoint);
        }
        let claim = self.claims.for_changes(checkpoints.iter().flat_map(|checkpoint| &checkpoint.changes)).await;
        if checkpoints.len() > 1 {
            Plan::fit(&self.workspace, checkpoints.iter().flat_map(Checkpoint::inverse))?;
        }
        let mut all = Vec::new();
        for checkpoint in checkpoints {
            let Fitted { changes, left_out, unmade, already_made } = Plan::fit(&self.workspace, checkpoint.inverse())
                .or_else(|conflict| {
                // Such as a hunk that was reverted with typing in its line, which need not be put back only to go again.
                let joined = net_across_typing(&checkpoint.changes).into_iter().rev().map(Change::inverse);
                Plan::fit(&self.workspace, joined).map_err(|_| conflict)
            })?;
            let author = Author { session: session.clone(), turn: checkpoint.turn, settings: Default::default() };
            // The checkpoint is about to go, and may hold the only copy of what these would have put back.
            self.set_aside(&author, unmade.into_iter().map(Change::inverse).collect(), false).await?;
            // If we die midway, the checkpoint is still there to be taken back, and nothing that was removed is lost.
            let announced = self.set_aside(&author, changes.0.clone(), false).await?;
            let landed = self.write_or_forget(changes, &announced).await?;
            let marked = self.review.lock().await.follow_undo(&author, direction, &landed).await;
            self.hunks_changed.send_replace(());
            let named =
                checkpoint.remarks.iter().filter(|_| direction == Direction::Undo).filter_map(|step| match step {
                    Step::Uncovered(what) | Step::Lost(what) => Some(what.clone()),
                    Step::Change(_) | Step::Guessed(_) => None,
                });
            not_restored.extend(named.chain(left_out));
            // The user has decided about those.
            let remarks = checkpoint.remarks.into_iter().filter(|step| !matches!(step, Step::Guessed(_)));
            let steps =
                already_made.into_iter().chain(landed.0.iter().cloned()).map(Step::Change).chain(remarks).collect();
            self.turn_over(&author, [checkpoint.ids, announced].concat(), direction, steps, head.clone())
                .await
                .and(marked)?;
            all.extend(landed.0);
        }
        drop(claim);
        Ok(Restored { not_restored: not_restored.into_iter().collect(), ..self.restored(&all) })
    }

    /// Makes again what the chat's last revert took back.
    async fn unrevert(&self, session: &SessionId, turn: u64) -> anyhow::Result<Restored> {
        let reverted = self.load(session, turn, Standing::Reverted).await?;
        let Fitted { changes, left_out, .. } = Plan::fit(&self.workspace, reverted.inverse())?;
        let landed =
            self.apply(&Author { session: session.clone(), turn, settings: Default::default() }, changes).await?;
        self.remove_steps(reverted.ids).await?;
        Ok(Restored { not_restored: left_out, ..self.restored(&landed.changes.0) })
    }

    fn restored(&self, landed: &[Change]) -> Restored {
        let files: BTreeSet<_> = landed.iter().filter(|change| !is_of_folder(change)).map(Change::path).collect();
        let unsaved = files
            .iter()
            .filter(|path| self.workspace.buffers().is_unsaved(path))
            .map(|path| self.workspace.show(path))
            .collect();
        let (files, deleted): (Vec<_>, Vec<_>) = files.into_iter().partition(|path| self.workspace.exists(path));
        let [files, deleted] =
            [files, deleted].map(|paths| paths.iter().map(|path| self.workspace.show(path)).collect());
        Restored { files, deleted, not_restored: Vec::new(), unsaved }
    }

    /// Whether HEAD is where the chat itself left it, in this checkpoint or after it.
    async fn has_been_at(&self, session: &SessionId, head: &str, checkpoint: &Checkpoint) -> anyhow::Result<bool> {
        let sql = "SELECT 1 FROM steps WHERE session = ?1 AND head = ?2 AND turn >= ?3";
        let parameters = (session.0.clone(), head.to_owned(), checkpoint.turn as i64);
        self.store.run(move |database| database.prepare(sql)?.exists(parameters)).await
    }

    async fn has_lost_since(&self, session: &SessionId, checkpoint: &Checkpoint) -> anyhow::Result<bool> {
        let sql = "SELECT 1 FROM steps WHERE session = ?1 AND turn >= ?2 AND step ->> 'lost' NOT NULL";
        let parameters = (session.0.clone(), checkpoint.turn as i64);
        self.store.run(move |database| database.prepare(sql)?.exists(parameters)).await
    }

    /// Leaves alone the files that only a guess credits to the turn, or fails to have the user asked about them.
    async fn spare_unknown(
        &self,
        session: &SessionId,
        checkpoint: &mut Checkpoint,
        is_decided: bool,
    ) -> anyhow::Result<Option<String>> {
        let mut balance = BTreeMap::<PathBuf, isize>::new();
        for step in &checkpoint.remarks {
            let Step::Guessed(paths) = step else { continue };
            paths.iter().for_each(|path| *balance.entry(path.clone()).or_default() += 1);
        }
        // A file that the turn is known to have changed too, as before a formatter ran, is the turn's.
        for change in &checkpoint.changes {
            balance.entry(change.path().to_owned()).and_modify(|count| *count -= 1);
        }
        balance.retain(|_, count| *count >= 0);
        let unknown: Vec<_> = checkpoint.changes.extract_if(.., |change| balance.contains_key(change.path())).collect();
        let names: BTreeSet<_> = unknown
            .iter()
            .filter(|change| !is_of_folder(change))
            .map(|change| self.workspace.show(change.path()))
            .collect();
        let Some(names) = Some(Vec::from_iter(names)).filter(|names| !names.is_empty()).map(|names| name_some(&names))
        else {
            return Ok(None);
        };
        ensure!(
            is_decided,
            "nothing was changed, since {names} changed while a program ran outside the sandbox, and that may be your work. \
             Send `/undo all` to undo those changes too, or `/undo known` to keep them. In a shell, use \
             `pairls undo --all` or `--known`"
        );
        let author = Author { session: session.clone(), turn: checkpoint.turn, settings: Default::default() };
        self.set_aside(&author, unknown, false).await?;
        Ok(Some(format!("{names}, which may be your work; `/restore` has what was there before")))
    }

    /// After `gzip` of a file that was not kept, what was made is the only copy. Returns what to tell the user.
    fn spare_new_files(&self, checkpoint: &mut Checkpoint) -> Option<String> {
        let is_new = |change: &&Change| matches!(change, Change::Swap { old: None, new: Some(Node::File { .. }), .. });
        let new: HashSet<_> = checkpoint.changes.iter().filter(is_new).map(|change| change.path().to_owned()).collect();
        checkpoint.changes.retain(|change| !new.contains(change.path()));
        let names: BTreeSet<_> =
            new.iter().filter(|path| path.exists()).map(|path| self.workspace.show(path)).collect();
        let names = Some(Vec::from_iter(names)).filter(|names| !names.is_empty())?;
        Some(format!("{} (left in place, since it may hold what a command deleted)", name_some(&names)))
    }

    pub(crate) async fn load(&self, session: &SessionId, turn: u64, standing: Standing) -> anyhow::Result<Checkpoint> {
        let sql = "SELECT head, step, old, (SELECT compressed FROM blobs WHERE hash = old),
                                      new, (SELECT compressed FROM blobs WHERE hash = new), id
                   FROM steps WHERE session = ?1 AND turn = ?2 AND is_undone = ?3 ORDER BY id";
        let parameters = (session.0.clone(), turn as i64, standing as u8);
        let read = |row: &Row| {
            let blob = |column| -> rusqlite::Result<_> {
                Ok(row
                    .get::<_, Option<[u8; 32]>>(column)?
                    .zip(row.get::<_, Option<Vec<u8>>>(column + 1)?)
                    .map(|(hash, compressed)| Blob { hash, compressed }))
            };
            Ok((row.get(6)?, row.get::<_, String>(0)?, StepRow { step: row.get(1)?, blobs: [blob(2)?, blob(4)?] }))
        };
        let rows = self
            .store
            .run(move |database| database.prepare(sql)?.query_map(parameters, read)?.collect::<Result<Vec<_>, _>>());
        let (ids, heads, changes, remarks) = Default::default();
        let mut checkpoint = Checkpoint { turn, ids, heads, changes, remarks };
        for (id, head, StepRow { step, blobs }) in rows.await? {
            checkpoint.ids.push(id);
            checkpoint.heads.insert(head);
            let [old, new] = blobs.map(|blob| blob.as_ref().map(Blob::open).transpose());
            match serde_json::from_str(&step)? {
                Step::Change(outline) => checkpoint.changes.push(unpack(outline, [old?, new?])?),
                Step::Uncovered(what) => checkpoint.remarks.push(Step::Uncovered(what)),
                Step::Guessed(paths) => checkpoint.remarks.push(Step::Guessed(paths)),
                Step::Lost(what) => checkpoint.remarks.push(Step::Lost(what)),
            }
        }
        Ok(checkpoint)
    }

    /// Puts the steps of an undo or a redo in place of those that it took back.
    async fn turn_over(
        &self,
        author: &Author,
        old: Vec<i64>,
        direction: Direction,
        steps: Vec<Step>,
        head: String,
    ) -> anyhow::Result<()> {
        let rows: Vec<_> = steps.into_iter().map(|step| StepRow::new(step, CheckpointSettings::default())).collect();
        let Author { session: SessionId(session), turn, .. } = author.clone();
        let standing = if direction == Direction::Undo { Standing::Undone } else { Standing::Done };
        let replace = move |database: &mut Connection| {
            let transaction = database.transaction()?;
            Standing::Reverted.end(&transaction, &session)?;
            rows.iter().try_for_each(|row| row.insert(&transaction, (&session, turn), standing, &head).map(drop))?;
            crate::checkpoints::delete(&transaction, &old)?;
            transaction.commit()
        };
        self.store.run(replace).await
    }
}
