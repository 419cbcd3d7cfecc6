//! The hunks that wait for the user, and what happens when they decide.

mod ledger;

use std::path::{Path, PathBuf};

use anyhow::Context;
pub(crate) use ledger::{MIGRATIONS, Review};
use pairls_protocol::{
    ErrorKind,
    changes::{Action, Hunk, ResolveHunks, Scope},
};
use pairls_text::{Change, Changeset, EditSet, Node};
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
    pub async fn hunks(&self) -> anyhow::Result<Vec<Hunk>> {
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
    pub async fn propose(&self, author: &Author, changeset: Changeset) -> anyhow::Result<Proposal> {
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
        let mut hunks = review.hunks(|path| paths.contains(&path));
        hunks.retain(|hunk| ids.contains(&hunk.id));
        self.hunks_changed.send_replace(());
        Ok(Proposal { hunks, decisions })
    }

    /// Takes away what is left of a proposal.
    pub async fn withdraw(&self, hunks: &[Hunk]) {
        self.review.lock().await.remove(&hunks.iter().map(|hunk| hunk.id.clone()).collect::<Vec<_>>());
        self.hunks_changed.send_replace(());
    }

    /// Returns the hunks that were decided on.
    pub async fn resolve(&self, ResolveHunks { scope, action }: &ResolveHunks) -> anyhow::Result<Vec<Hunk>> {
        let mut review = self.review.lock().await;
        review.load().await?;
        let folder = if let Scope::File(path) = scope { self.workspace.resolve(path) } else { PathBuf::new() };
        let mut hunks = review.hunks(|path| path.starts_with(&folder));
        hunks.retain(|hunk| action.is_for(hunk.state) && is_in(scope, hunk));
        if hunks.is_empty() {
            return Err(ErrorKind::NotFound
                .because(format!("there is no such hunk to be {}", action.past_tense()))
                .into());
        }
        if hunks.len() > 1 && matches!(action, Action::Amend { .. }) {
            return Err(ErrorKind::Invalid.because("only one hunk can be amended at a time").into());
        }
        let (mut chosen, mut changes) = (Vec::new(), Vec::new());
        for in_file in hunks.chunk_by(|a, b| a.path == b.path) {
            let (path, ids) = (in_file[0].path.clone(), in_file.iter().map(|hunk| hunk.id.clone()).collect::<Vec<_>>());
            let edits = self.changes_for(&path, review.file(&path), &ids, action, &mut changes)?;
            chosen.push(Chosen { path, ids, edits });
        }
        // Edits go first, while their files are still where the hunks say.
        changes.sort_by_key(|change| !matches!(change, Change::Edit { path, .. } if chosen.iter().any(|file| file.path == *path && !file.edits.is_empty())));
        let landed = self.workspace.apply(Changeset(changes)).await?;
        let settled = self.settle(&mut review, chosen, action, landed).await;
        self.hunks_changed.send_replace(());
        settled.context("the decision was carried out, but could not be stored").map(|()| hunks)
    }

    /// Adds what `action` does to one file to `changes`, and returns the edits of its text among that.
    fn changes_for(
        &self,
        path: &Path,
        file: &MarkedFile,
        ids: &[String],
        action: &Action,
        changes: &mut Vec<Change>,
    ) -> anyhow::Result<EditSet> {
        let marks: Vec<_> = file.marks.iter().filter(|mark| ids.contains(&mark.id)).collect();
        let edits = match (action, &marks[0].body) {
            (Action::Keep | Action::Reject { .. }, _) => return Ok(EditSet::default()),
            (Action::Amend { text }, Body::Lines { range, .. }) => EditSet::rewrite(&file.text, range.clone(), text),
            (Action::Amend { text }, Body::Whole(whole)) => {
                let [Change::Swap { old: None, new: Some(Node::File { .. }), .. }] = &whole[..] else {
                    return Err(ErrorKind::Invalid.because("that hunk has no lines to amend").into());
                };
                changes.push(Change::create(path, text.as_str()));
                return Ok(EditSet::default());
            }
            (Action::Accept | Action::Revert { .. }, _) => file.actions(&marks, &self.workspace.show(path))?,
        };
        if matches!(action, Action::Revert { .. })
            && file.is_new
            && !edits.is_empty()
            && edits.apply(&file.text).trim().is_empty()
        {
            let old = self
                .workspace
                .buffers()
                .current(path)
                .map(|_| Node::File { bytes: file.text.clone().into(), mode: None });
            let old = old.or(pairls_workspace::disk::node(path)?);
            changes.extend(Plan::fit(&self.workspace, [Change::Swap { path: path.to_owned(), old, new: None }])?.0);
        } else if !edits.is_empty() {
            changes.push(Change::Edit { path: path.to_owned(), base: file.text.clone(), edits: edits.clone() });
        }
        for mark in marks.iter().rev() {
            match &mark.body {
                Body::Whole(whole) if mark.proposal.is_some() => changes.extend(whole.iter().cloned()),
                Body::Whole(whole) => changes.extend(Plan::fit(&self.workspace, whole.iter().cloned())?.0),
                Body::Lines { .. } => {}
            }
        }
        Ok(edits)
    }

    async fn settle(
        &self,
        review: &mut Review,
        chosen: Vec<Chosen>,
        action: &Action,
        landed: Changeset,
    ) -> anyhow::Result<()> {
        let mut decided = Vec::new();
        for Chosen { path, ids, edits } in chosen {
            decided.extend(review.remove(&ids));
            let file = review.file(&path);
            file.is_new &= *action != Action::Keep;
            file.follow_edits(&edits);
        }
        review.follow_moves(&landed);
        // Accepted changes are the turn's. A revert needs no step, since undo finds it already done.
        let proposer = decided.iter().find(|mark| mark.proposal.is_some()).map(|mark| &mark.author);
        let stored = match proposer.filter(|_| !landed.0.is_empty()) {
            Some(author) => self.add_steps(author, landed.0.into_iter().map(Step::Change).collect()).await.map(drop),
            None => Ok(()),
        };
        for Mark { id, proposal, .. } in decided {
            let _ = proposal.map(|proposal| proposal.send(Decided { id, action: action.clone() }));
        }
        stored.and(review.save().await)
    }
}

fn is_in(scope: &Scope, hunk: &Hunk) -> bool {
    match scope {
        Scope::Hunks(ids) => ids.contains(&hunk.id),
        Scope::Turn { session, turn } => hunk.session == *session && hunk.turn == *turn,
        Scope::File(_) | Scope::All => true,
    }
}
