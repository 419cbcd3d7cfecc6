//! Fits changes that were made for an earlier state of the project to its present one, without touching anything.
//!
//! This is the three-way merge behind undo: what the user has done since is kept, or else is a conflict.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use anyhow::bail;
use pairls_protocol::changes::name_some;
use pairls_text::{Change, Changeset, Decoded, EditSet, Node, merge, same_lines};
use pairls_workspace::{Ignores, Workspace, Worth, disk};

pub(crate) struct Plan<'a> {
    workspace: &'a Workspace,
    /// The paths that the changes so far have touched, as those changes leave them.
    planned: BTreeMap<PathBuf, Place>,
    moves: Vec<(PathBuf, PathBuf)>,
    changes: Vec<Change>,
    conflicts: BTreeSet<String>,
    left_out: Vec<String>,
}

pub(crate) struct Fitted {
    pub(crate) changes: Changeset,
    /// What is in nobody's way, and still cannot be changed.
    pub(crate) left_out: Vec<String>,
    /// The changes that `left_out` tells of.
    pub(crate) unmade: Vec<Change>,
    /// Those whose result is already there, as after an undo that was killed midway.
    pub(crate) already_made: Vec<Change>,
}

#[derive(Clone, Default)]
struct Place {
    disk: Option<Node>,
    /// The editor's text, when that is the truth.
    buffer: Option<String>,
}

impl<'a> Plan<'a> {
    pub(crate) fn fit(workspace: &'a Workspace, changes: impl IntoIterator<Item = Change>) -> anyhow::Result<Fitted> {
        let mut plan = Self {
            workspace,
            planned: BTreeMap::new(),
            moves: Vec::new(),
            changes: Vec::new(),
            conflicts: BTreeSet::new(),
            left_out: Vec::new(),
        };
        let (mut ignores, mut unmade, mut already_made) = (Ignores::default(), Vec::new(), Vec::new());
        for change in changes {
            let path = change.path();
            let (made, left_out) = (plan.changes.len(), plan.left_out.len());
            let is_first = plan.moves.is_empty() && !plan.planned.contains_key(path);
            if plan.add(change.clone()).is_none() {
                // Such as a database that a server keeps writing. It must not stand in the way of the sources.
                let name = workspace.show(path);
                if workspace.tops().iter().any(|top| ignores.worth(top, path, false) == Worth::Ignored) {
                    plan.left_out.push(format!("{name}, which is ignored and has changed since (see `/restore`)"));
                } else {
                    plan.conflicts.insert(name);
                }
            }
            if plan.left_out.len() > left_out {
                unmade.push(change);
            } else if plan.changes.len() == made && is_first {
                already_made.push(change);
            }
        }
        if !plan.conflicts.is_empty() {
            bail!(
                "nothing was changed, since later edits conflict with it in {}; `/changes` lets you revert hunks one by one",
                name_some(&Vec::from_iter(plan.conflicts))
            );
        }
        Ok(Fitted { changes: Changeset(plan.changes), left_out: plan.left_out, unmade, already_made })
    }

    /// `None` for a conflict.
    fn add(&mut self, change: Change) -> Option<()> {
        // A folder that has since become a link would lead the change somewhere else.
        if change.paths().any(|path| !self.is_direct(path)) {
            return None;
        }
        match change {
            Change::Edit { path, base, edits } => self.merge_text(path, &base, &edits.apply(&base)),
            Change::Swap { path, old, new } => self.swap(path, old, new),
            Change::Move { from, to } => self.rename(from, to),
        }
    }

    fn swap(&mut self, path: PathBuf, expected: Option<Node>, wanted: Option<Node>) -> Option<()> {
        let place = self.place(&path)?;
        match (&place.buffer, text_of(expected.as_ref()), text_of(wanted.as_ref())) {
            (Some(shown), Some(expected), None) if wanted.is_none() => {
                same_lines(shown, &expected).then_some(())?;
                // The unsaved text is the agent's, and going back to what is saved lets the file be deleted.
                let saved = text_of(place.disk.as_ref())?;
                self.merge_text(path.clone(), shown, &saved)?;
                self.replace(path, place.disk, None);
            }
            (Some(shown), None, Some(wanted)) => same_lines(shown, &wanted).then_some(())?,
            (Some(_), Some(old), Some(new)) if old != new => {
                let count = self.changes.len();
                self.merge_text(path.clone(), &old, &new)?;
                if self.changes.len() == count && is_same(place.disk.as_ref(), expected.as_ref()) {
                    self.left_out.push(format!("{} on disk, until you save its buffer", self.workspace.show(&path)));
                }
            }
            _ if is_same(place.disk.as_ref(), expected.as_ref()) => {
                let holds_users_files =
                    matches!((&expected, &wanted), (Some(Node::Folder { .. }), None)) && !self.is_empty(&path);
                if !holds_users_files {
                    self.replace(path, place.disk, wanted.map(|wanted| keeping_mode(wanted, expected.as_ref())));
                }
            }
            _ if is_same(place.disk.as_ref(), wanted.as_ref()) => {}
            (_, Some(old), Some(new)) if same_lines(&old, &new) => {
                self.left_out.push(format!(
                    "the line ends, encoding or mode of {}, which has changed since",
                    self.workspace.show(&path)
                ));
            }
            (_, old, new) => self.merge_text(path, &old?, &new?)?,
        }
        Some(())
    }

    fn merge_text(&mut self, path: PathBuf, old: &str, new: &str) -> Option<()> {
        let place = self.place(&path)?;
        if let Some(base) = place.buffer {
            let edits = merge(old, new, &base).ok()?;
            self.planned.insert(path.clone(), Place { buffer: Some(edits.apply(&base)), disk: place.disk });
            self.changes.extend((!edits.is_empty()).then_some(Change::Edit { path, base, edits }));
            return Some(());
        }
        let Some(Node::File { bytes, mode }) = &place.disk else { return None };
        let Decoded { text, format } = Decoded::new(bytes)?;
        let edits: EditSet = merge(old, new, &text).ok()?;
        if !edits.is_empty() {
            let merged = Node::File { bytes: format.splice(bytes, &edits).ok()?, mode: *mode };
            self.replace(path, place.disk, Some(merged));
        }
        Some(())
    }

    fn replace(&mut self, path: PathBuf, old: Option<Node>, new: Option<Node>) {
        self.planned.insert(path.clone(), Place { disk: new.clone(), buffer: None });
        self.changes.push(Change::Swap { path, old, new });
    }

    fn rename(&mut self, from: PathBuf, to: PathBuf) -> Option<()> {
        match (self.exists(&from), self.exists(&to)) {
            (true, false) => {}
            (true, true) if pairls_os::paths::is_respelling(&from, &to) => {}
            (false, true) => return Some(()),
            _ => return None,
        }
        self.planned.retain(|path, _| !path.starts_with(&to));
        let moved: Vec<_> = self.planned.extract_if(.., |path, _| path.starts_with(&from)).collect();
        self.planned.extend(moved.into_iter().filter_map(|(path, place)| Some((rebased(&path, &from, &to)?, place))));
        self.moves.push((from.clone(), to.clone()));
        self.changes.push(Change::Move { from, to });
        Some(())
    }

    /// Where what will be at `path` is now. `None` if it will have moved away.
    fn origin(&self, path: &Path) -> Option<PathBuf> {
        self.moves.iter().rev().try_fold(path.to_owned(), |path, (from, to)| {
            rebased(&path, to, from).or((!path.starts_with(from)).then_some(path))
        })
    }

    /// `None` if it cannot be read.
    fn place(&self, path: &Path) -> Option<Place> {
        if let Some(place) = self.planned.get(path) {
            return Some(place.clone());
        }
        let Some(origin) = self.origin(path).filter(|origin| self.workspace.resolve_entry(origin) == *origin) else {
            return Some(Place::default());
        };
        let buffer = self.workspace.buffers().current(&origin).map(|buffer| buffer.text.to_string());
        Some(Place { disk: disk::node(&origin).ok()?, buffer })
    }

    fn exists(&self, path: &Path) -> bool {
        match self.planned.get(path) {
            Some(place) => place.disk.is_some(),
            None => self.origin(path).is_some_and(|origin| origin.symlink_metadata().is_ok()),
        }
    }

    fn is_empty(&self, folder: &Path) -> bool {
        let present = self.origin(folder).and_then(|origin| origin.read_dir().ok()).into_iter().flatten().flatten();
        let planned = self
            .planned
            .range(folder.to_owned()..)
            .map(|(path, _)| path.clone())
            .take_while(|path| path.starts_with(folder));
        let moved_in = self.moves.iter().map(|(_, to)| to.clone());
        let mut entries = present.map(|entry| folder.join(entry.file_name())).chain(planned).chain(moved_in);
        !entries.any(|path| path != folder && path.starts_with(folder) && self.exists(&path))
    }

    fn is_direct(&self, path: &Path) -> bool {
        path.ancestors().skip(1).all(|folder| match self.planned.get(folder) {
            Some(place) => !matches!(place.disk, Some(Node::Link { .. })),
            None => self.origin(folder).is_none_or(|origin| !origin.is_symlink()),
        })
    }
}

/// The same changes, with those that follow on from one another in a file joined, and left out if they cancel.
pub(crate) fn net(changes: &[Change]) -> Vec<Change> {
    let (mut joined, mut latest) = (Vec::<Change>::new(), BTreeMap::new());
    for change in changes {
        match (latest.get(change.path()).and_then(|&index| joined.get_mut(index)), change) {
            (
                Some(Change::Swap { new: earlier @ Some(Node::File { .. }), .. }),
                Change::Swap { old, new: new @ Some(Node::File { .. }), .. },
            ) if earlier == old => {
                earlier.clone_from(new);
            }
            (Some(Change::Edit { base, edits, .. }), Change::Edit { base: next, edits: more, .. })
                if edits.apply(base) == *next =>
            {
                *edits = EditSet::between(base, &more.apply(next));
            }
            (_, Change::Move { .. }) => {
                latest.clear();
                joined.push(change.clone());
            }
            _ => {
                latest.insert(change.path(), joined.len());
                joined.push(change.clone());
            }
        }
    }
    joined.retain(|change| match change {
        Change::Swap { old, new, .. } => old != new,
        Change::Edit { edits, .. } => !edits.is_empty(),
        Change::Move { .. } => true,
    });
    joined
}

/// `path`, once the folder `from` is called `to`.
pub(crate) fn rebased(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(to.iter().chain(path.strip_prefix(from).ok()?).collect())
}

pub(crate) fn text_of(node: Option<&Node>) -> Option<String> {
    let Some(Node::File { bytes, .. }) = node else { return None };
    Some(Decoded::new(bytes)?.text)
}

fn is_same(a: Option<&Node>, b: Option<&Node>) -> bool {
    a.zip(b).map_or(a.is_none() && b.is_none(), |(a, b)| a.has_content_of(b))
}

/// A change that left the mode alone must not take back one that the user has set since.
fn keeping_mode(wanted: Node, expected: Option<&Node>) -> Node {
    match (wanted, expected) {
        (Node::File { bytes, mode }, Some(Node::File { mode: before, .. })) if mode == *before => {
            Node::File { bytes, mode: None }
        }
        (wanted, _) => wanted,
    }
}

/// Like [`net`], but also joins two changes of a file's text between which the user typed, leaving the typing out.
pub(crate) fn net_across_typing(changes: &[Change]) -> Vec<Change> {
    let texts = |change: &Change| match change {
        Change::Edit { base, edits, .. } => Some((base.clone(), edits.apply(base))),
        Change::Swap { old, new, .. } => text_of(old.as_ref()).zip(text_of(new.as_ref())),
        Change::Move { .. } => None,
    };
    let join = |earlier: &Change, later: &Change| {
        let ((first, second), (third, last)) = (texts(earlier)?, texts(later)?);
        let without_typing =
            EditSet::between(&third, &last).rebased(&EditSet::between(&third, &second)).ok()?.apply(&second);
        Some(Change::Edit {
            path: later.path().to_owned(),
            edits: EditSet::between(&first, &without_typing),
            base: first,
        })
    };
    let (mut joined, mut latest) = (Vec::<Change>::new(), BTreeMap::<PathBuf, usize>::new());
    for change in net(changes) {
        if matches!(change, Change::Move { .. }) {
            latest.clear();
        }
        match latest.get(change.path()).and_then(|&index| Some((index, join(&joined[index], &change)?))) {
            Some((index, both)) => joined[index] = both,
            None => {
                latest.insert(change.path().to_owned(), joined.len());
                joined.push(change);
            }
        }
    }
    joined
}
