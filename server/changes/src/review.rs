//! The hunks that wait for the user, and what happens when they decide.

mod draft;
mod ledger;

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use anyhow::Context;
pub use draft::Draft;
pub(crate) use ledger::{MIGRATIONS, Review};
use pairls_protocol::{
    ErrorKind,
    changes::{Action, Hunk, HunkState, ResolveHunks, Scope},
};
use pairls_text::{Change, Changeset, EditSet, Node};
use pairls_workspace::disk;
use tokio::sync::mpsc;

use crate::{
    Author, Changes,
    checkpoints::Step,
    marks::{Body, Mark, MarkedFile},
    plan::Plan,
};

/// Hunks that wait to be accepted or rejected.
pub struct Proposal {
    pub hunks: Vec<Hunk>,
    /// Ends once each hunk is decided on, withdrawn, or gone with its file.
    pub decisions: mpsc::UnboundedReceiver<Decided>,
}

#[derive(Debug, Clone)]
pub struct Decided {
    pub id: String,
    pub action: Action,
}

/// One file's share of a decision.
struct Chosen {
    path: PathBuf,
    ids: Vec<String>,
    /// What the decision does to the file's text.
    edits: EditSet,
}

impl Changes {
    /// Every unreviewed hunk, other processes' included.
    #[crate::boxed]
    pub async fn hunks(&self) -> anyhow::Result<Vec<Hunk>> {
        self.catch_up().await?;
        let mut review = self.review.lock().await;
        review.load().await?;
        let hunks = review.hunks(|_| true);
        review.save().await.map(|()| hunks)
    }

    /// The hunks of some files, as they lie now. It is cheap enough to call while the user types.
    pub async fn hunks_in(&self, paths: &[PathBuf]) -> Vec<Hunk> {
        self.review.lock().await.hunks(|path| paths.iter().any(|wanted| wanted == path))
    }

    /// Offers a change hunk by hunk. Nothing is changed until one is accepted.
    #[crate::boxed]
    pub async fn propose(&self, author: &Author, changeset: Changeset) -> anyhow::Result<Proposal> {
        let _claim = self.claims.for_changes(&changeset.0).await;
        let (mut review, (sender, decisions)) = (self.review.lock().await, mpsc::unbounded_channel());
        review.load().await?;
        let (mut ids, mut paths) = (Vec::new(), Vec::new());
        // An edit of a file that is yet to be moved has no place of its own to be shown in.
        for group in changeset.0.chunk_by(|first, next| matches!(first, Change::Move { to, .. } if to == next.path())) {
            let Some(path) = group[0].paths().next() else { continue };
            let file = review.file(path);
            let bodies = if let [Change::Edit { base, edits, .. }] = group {
                file.follow(base);
                Body::between(base, &edits.apply(base)).collect()
            } else {
                vec![Body::Whole(group.to_vec())]
            };
            for body in bodies {
                file.marks.push(Mark { proposal: Some(sender.clone()), ..Mark::new(author, "", body) });
                ids.extend(file.marks.last().map(|mark| mark.id.clone()));
            }
            paths.push(path);
        }
        let mut hunks = review.claimed_hunks(|path| paths.contains(&path));
        hunks.retain(|hunk| ids.contains(&hunk.id));
        self.hunks_changed.send_replace(());
        Ok(Proposal { hunks, decisions })
    }

    /// Has the marks of a file or a folder follow it to the name that the user has given it.
    pub async fn follow_rename(&self, from: PathBuf, to: PathBuf) -> anyhow::Result<()> {
        let mut review = self.review.lock().await;
        review.load().await?;
        // If pairls asked for it, they are there already.
        review.follow_moves(&Change::Move { from, to }.into());
        self.hunks_changed.send_replace(());
        review.save().await
    }

    /// Takes away what is left of a proposal.
    pub async fn withdraw(&self, hunks: &[Hunk]) {
        let mut review = self.review.lock().await;
        // One may have moved with its file.
        let moved = review
            .hunks(|_| true)
            .into_iter()
            .filter(|now| now.state == HunkState::Proposed && hunks.iter().any(|hunk| hunk.id == now.id));
        for hunk in moved.collect::<Vec<_>>() {
            review.remove(&hunk.path, &[hunk.id]);
        }
        self.hunks_changed.send_replace(());
    }

    /// Returns the hunks that were decided on.
    #[crate::boxed]
    pub async fn resolve(&self, ResolveHunks { scope, action }: &ResolveHunks) -> anyhow::Result<Vec<Hunk>> {
        let folder = if let Scope::File(path) = scope { self.workspace.resolve(path) } else { PathBuf::new() };
        let is_meant = |hunk: &Hunk| hunk.path.starts_with(&folder) && action.is_for(hunk.state) && is_in(scope, hunk);
        let claim = self.claims.claim(self.paths_of(is_meant).await?).await;
        let mut review = self.review.lock().await;
        let mut hunks = review.claimed_hunks(|path| claim.has(path));
        hunks.retain(is_meant);
        if hunks.is_empty() {
            return Err(ErrorKind::NotFound
                .because(format!("there is no such hunk to be {}; `/changes` lists the hunks", action.past_tense()))
                .into());
        }
        if hunks.iter().any(|hunk| hunk.is_streaming) && !matches!(action, Action::Reject { .. }) {
            return Err(ErrorKind::InUse.because("the model is still writing that hunk; wait, or reject it").into());
        }
        if hunks.len() > 1 && matches!(action, Action::Amend { .. }) {
            return Err(ErrorKind::Invalid.because("only one hunk can be amended at a time").into());
        }
        let (mut chosen, mut changes, mut whole) = (Vec::new(), Vec::new(), Vec::new());
        for in_file in hunks.chunk_by(|a, b| a.path == b.path) {
            let (path, ids) = (in_file[0].path.clone(), in_file.iter().map(|hunk| hunk.id.clone()).collect::<Vec<_>>());
            let file = &*review.file(&path);
            let marks: Vec<_> = file.marks.iter().filter(|mark| ids.contains(&mark.id)).collect();
            let edits = self.edits_for(&path, file, &marks, action)?;
            changes.extend(self.change_for(&path, file, &edits, action)?);
            whole.extend(marks.into_iter().filter(|mark| mark.lines().is_none()).cloned());
            chosen.push(Chosen { path, ids, edits });
        }
        // Lines go first, while their files are still where the hunks say.
        changes.extend(whole_changes(whole, action)?);
        let is_revert = matches!(action, Action::Revert { .. });
        let changes = if is_revert { Plan::fit(&self.workspace, changes)?.changes } else { Changeset(changes) };
        // Stored first, so that neither a crash nor the decision itself loses anything.
        let author = review.author_of(&hunks[0]).context("its hunk has gone")?;
        let announced = match hunks[0].state {
            HunkState::Proposed => {
                self.add_steps(&author, changes.0.iter().cloned().map(Step::Change).collect()).await?
            }
            HunkState::Applied => self.set_aside(&author, changes.0.clone(), false).await?,
        };
        drop(review);
        let landed = self.write_or_forget(changes, &announced).await?;
        let settled = async {
            self.settle(&mut *self.review.lock().await, chosen, action, landed.clone()).await?;
            if hunks[0].state == HunkState::Applied {
                self.set_aside(&author, landed.0, is_revert).await?;
            }
            self.remove_steps(announced).await
        };
        let settled = settled.await;
        drop(claim);
        self.hunks_changed.send_replace(());
        settled.context("the decision was carried out, but could not be stored").map(|()| hunks)
    }

    async fn paths_of(&self, is_meant: impl Fn(&Hunk) -> bool) -> anyhow::Result<BTreeSet<PathBuf>> {
        let mut review = self.review.lock().await;
        review.load().await?;
        Ok(review.hunks(|_| true).into_iter().filter(is_meant).flat_map(|hunk| review.paths_of(&hunk)).collect())
    }

    fn edits_for(&self, path: &Path, file: &MarkedFile, marks: &[&Mark], action: &Action) -> anyhow::Result<EditSet> {
        match (action, marks[0].lines()) {
            (Action::Accept | Action::Revert { .. }, _) => file.actions(marks, &self.workspace.show(path)),
            (Action::Amend { text }, Some((range, ..))) => Ok(EditSet::rewrite(&file.text, range.clone(), text)),
            _ => Ok(EditSet::default()),
        }
    }

    fn change_for(
        &self,
        path: &Path,
        file: &MarkedFile,
        edits: &EditSet,
        action: &Action,
    ) -> anyhow::Result<Option<Change>> {
        let edit = || Change::Edit { path: path.to_owned(), base: file.text.clone(), edits: edits.clone() };
        if edits.is_empty() || !matches!(action, Action::Revert { .. }) {
            return Ok((!edits.is_empty()).then(edit));
        }
        let is_open = self.workspace.buffers().current(path).is_some();
        let old =
            if is_open { Some(Node::File { bytes: file.text.clone().into(), mode: None }) } else { disk::node(path)? };
        if file.is_new && edits.apply(&file.text).trim().is_empty() {
            return Ok(Some(Change::Swap { path: path.to_owned(), old, new: None }));
        }
        let new = old.as_ref().filter(|_| !is_open).and_then(|old| file.edited(old, edits));
        Ok(Some(if new.is_some() { Change::Swap { path: path.to_owned(), old, new } } else { edit() }))
    }

    async fn settle(
        &self,
        review: &mut Review,
        chosen: Vec<Chosen>,
        action: &Action,
        landed: Changeset,
    ) -> anyhow::Result<()> {
        let (mut decided, mut authors) = (Vec::new(), HashMap::new());
        for Chosen { path, ids, edits } in chosen {
            let marks = review.remove(&path, &ids);
            let file = review.file(&path);
            file.is_new &= *action != Action::Keep;
            file.follow_edits(&edits);
            authors.extend(
                marks.iter().max_by_key(|mark| mark.made_ns).map(|mark| (path, (mark.author.clone(), mark.state()))),
            );
            decided.extend(marks);
        }
        review.follow_moves(&landed);
        let stored = self.add_to_checkpoints(landed, &authors, action).await;
        for Mark { id, proposal, .. } in decided {
            let _ = proposal.map(|proposal| proposal.send(Decided { id, action: action.clone() }));
        }
        stored.and(review.save().await)
    }

    /// What is accepted becomes part of its turn. So does a revert, or undo would find the user in its way.
    async fn add_to_checkpoints(
        &self,
        landed: Changeset,
        authors: &HashMap<PathBuf, (Author, HunkState)>,
        action: &Action,
    ) -> anyhow::Result<()> {
        let author_of = |change: &Change| {
            let in_folder =
                || authors.iter().find(|(path, _)| path.starts_with(change.path())).map(|(_, author)| author);
            change.paths().find_map(|path| authors.get(path)).or_else(in_folder).or(authors.values().next())
        };
        for changes in landed.0.chunk_by(|a, b| author_of(a) == author_of(b)) {
            let Some((author, state)) = author_of(&changes[0]) else { continue };
            if *state == HunkState::Proposed
                || (matches!(action, Action::Revert { .. }) && self.has_checkpoint(author).await?)
            {
                self.replace_steps(Vec::new(), author, changes.iter().cloned().map(Step::Change).collect()).await?;
            }
        }
        Ok(())
    }
}

/// What `action` does with hunks that concern whole files. They are made in their order, and taken back against it.
fn whole_changes(mut marks: Vec<Mark>, action: &Action) -> anyhow::Result<Vec<Change>> {
    marks.sort_by_key(|mark| if *action == Action::Accept { mark.made_ns } else { -mark.made_ns });
    let changes: Vec<_> = marks
        .into_iter()
        .filter_map(|mark| if let Body::Whole(changes) = mark.body { Some(changes) } else { None })
        .flatten()
        .collect();
    match (action, &changes[..]) {
        (Action::Accept | Action::Revert { .. }, _) => Ok(changes),
        (Action::Amend { text }, [Change::Swap { path, old: None, new: Some(Node::File { .. }) }]) => {
            Ok(vec![Change::create(path, text.as_str())])
        }
        (Action::Amend { .. }, [_, ..]) => Err(ErrorKind::Invalid.because("that hunk has no lines to amend").into()),
        _ => Ok(Vec::new()),
    }
}

fn is_in(scope: &Scope, hunk: &Hunk) -> bool {
    match scope {
        Scope::Hunks(ids) => ids.contains(&hunk.id),
        Scope::Turn { session, turn } => hunk.session == *session && hunk.turn == *turn,
        Scope::Chat(session) => hunk.session == *session,
        Scope::File(_) | Scope::All => true,
    }
}
