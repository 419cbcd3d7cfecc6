//! Every marked file of a project, in memory and in the database, where other processes find it too.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

use pairls_protocol::changes::{Action, Hunk};
use pairls_store::{
    Migrations, Store,
    rusqlite::{self, Connection},
};
use pairls_text::{Change, Changeset, Decoded, Node};
use pairls_workspace::Workspace;

use crate::{
    Author, Decided, Direction,
    baseline::MAX_FILE_BYTES,
    checkpoints::is_of_folder,
    claims::Claims,
    git,
    marks::{Body, Mark, MarkedFile},
    plan::{Plan, rebased, text_of},
};

pub(crate) const MIGRATIONS: Migrations = Migrations {
    owner: "review",
    steps: &["
        CREATE TABLE marked_files (
            project TEXT NOT NULL,
            path TEXT NOT NULL,
            revision INTEGER NOT NULL,
            marks TEXT NOT NULL,
            PRIMARY KEY (project, path)
        );
        CREATE INDEX marked_revisions ON marked_files (project, path, revision);
    "],
};

/// How long a mark waits for its text to come back.
const DORMANT_MS: i64 = 7 * 24 * 3600 * 1000;

pub(crate) struct Review {
    workspace: Arc<Workspace>,
    store: Store,
    claims: Claims,
    files: BTreeMap<PathBuf, MarkedFile>,
    /// Of the stored rows, as last read or written here.
    revisions: HashMap<String, i64>,
    unsaved: BTreeSet<PathBuf>,
}

impl Review {
    pub(crate) fn new(workspace: Arc<Workspace>, store: Store, claims: Claims) -> Self {
        Self { workspace, store, claims, files: BTreeMap::new(), revisions: HashMap::new(), unsaved: BTreeSet::new() }
    }

    /// The file's marks, to be changed.
    pub(crate) fn file(&mut self, path: &Path) -> &mut MarkedFile {
        self.unsaved.insert(path.to_owned());
        self.files.entry(path.to_owned()).or_default()
    }

    /// With the places that its action would move a file from or to.
    pub(crate) fn paths_of(&self, hunk: &Hunk) -> Vec<PathBuf> {
        let mark = self.files.get(&hunk.path).and_then(|file| file.marks.iter().find(|mark| mark.id == hunk.id));
        let changes = if let Some(Mark { body: Body::Whole(changes), .. }) = mark { &changes[..] } else { &[] };
        changes.iter().flat_map(Change::paths).chain([&*hunk.path]).map(PathBuf::from).collect()
    }

    pub(crate) fn author_of(&self, hunk: &Hunk) -> Option<Author> {
        self.files.get(&hunk.path)?.marks.iter().find(|mark| mark.id == hunk.id).map(|mark| mark.author.clone())
    }

    pub(crate) fn remove(&mut self, path: &Path, ids: &[String]) -> Vec<Mark> {
        self.files
            .get_mut(path)
            .into_iter()
            .flat_map(|file| file.marks.extract_if(.., |mark| ids.contains(&mark.id)))
            .collect()
    }

    /// Brings the wanted files' marks up to date, and lists them.
    pub(crate) fn hunks(&mut self, is_wanted: impl Fn(&Path) -> bool) -> Vec<Hunk> {
        let claims = self.claims.clone();
        let claimed = self.files.iter().filter(|(path, _)| claims.has(path) && is_wanted(path));
        let mut hunks: Vec<_> = claimed.flat_map(|(path, file)| file.hunks(path, &self.workspace)).collect();
        hunks.extend(self.claimed_hunks(|path| is_wanted(path) && !claims.has(path)));
        hunks.sort_by(|one, other| one.path.cmp(&other.path));
        hunks
    }

    /// The same for files that the caller has claimed.
    pub(crate) fn claimed_hunks(&mut self, is_wanted: impl Fn(&Path) -> bool) -> Vec<Hunk> {
        let (head, mut hunks) = (std::cell::LazyCell::new(|| git::head(&self.workspace)), Vec::new());
        for (path, file) in self.files.iter_mut().filter(|(path, file)| !file.is_empty() && is_wanted(path)) {
            let counts = (file.marks.len(), file.dormant.len());
            let has_text = drop_overtaken(&self.workspace, path, file);
            if drop_committed(path, file, &head) || (file.marks.len(), file.dormant.len()) != counts {
                self.unsaved.insert(path.clone());
            }
            hunks.extend(file.hunks(path, &self.workspace).into_iter().filter(|hunk| has_text || hunk.is_whole_file));
        }
        hunks
    }

    /// Marks changes that have landed.
    pub(crate) async fn mark(&mut self, author: &Author, landed: &Changeset) -> anyhow::Result<()> {
        self.load().await?;
        let head = git::head(&self.workspace);
        for change in landed.0.iter().filter(|change| !is_of_folder(change) && is_small(change)) {
            self.follow_moves(&change.clone().into());
            mark_file(self.file(change.path()), change, author, &head);
        }
        self.save().await
    }

    /// The marks of what is undone lie dormant, so that a redo brings back just the hunks that were still unreviewed.
    pub(crate) async fn follow_undo(
        &mut self,
        author: &Author,
        direction: Direction,
        landed: &Changeset,
    ) -> anyhow::Result<()> {
        self.load().await?;
        self.follow_moves(landed);
        let changed: BTreeSet<_> = landed.0.iter().map(Change::path).collect();
        let is_changed = |path: &Path| path.ancestors().any(|place| changed.contains(place));
        let is_whole_and_of_turn = |mark: &mut Mark| {
            mark.lines().is_none()
                && mark.proposal.is_none()
                && (&mark.author.session, mark.author.turn) == (&author.session, author.turn)
        };
        for (path, file) in self.files.iter_mut().filter(|(path, _)| is_changed(path)) {
            let [from, to] = match direction {
                Direction::Undo => [&mut file.marks, &mut file.dormant],
                Direction::Redo => [&mut file.dormant, &mut file.marks],
            };
            to.extend(from.extract_if(.., is_whole_and_of_turn));
            if !self.workspace.exists(path) {
                file.follow("");
                file.marks.retain(|mark| mark.lines().is_none());
            }
            self.unsaved.insert(path.clone());
        }
        self.claimed_hunks(is_changed);
        self.save().await
    }

    pub(crate) async fn clear(&mut self) -> anyhow::Result<()> {
        self.load().await?;
        self.unsaved.extend(std::mem::take(&mut self.files).into_keys());
        self.save().await
    }

    pub(crate) fn follow_moves(&mut self, landed: &Changeset) {
        for change in &landed.0 {
            let Change::Move { from, to } = change else { continue };
            for (path, file) in self.files.extract_if(.., |path, _| path.starts_with(from)).collect::<Vec<_>>() {
                *self.file(&rebased(&path, from, to).unwrap_or_default()) = file;
                self.unsaved.insert(path);
            }
        }
    }

    /// Takes in the rows that another process has written or deleted.
    pub(crate) async fn load(&mut self) -> anyhow::Result<()> {
        let (project, known) = (self.project(), self.revisions.clone());
        for (path, row) in self.store.run(move |database| changed_rows(database, &project, known)).await? {
            let stored: MarkedFile =
                row.as_ref().and_then(|(_, marks)| serde_json::from_str(marks).ok()).unwrap_or_default();
            let file = self.files.entry(PathBuf::from(&path)).or_default();
            let mut ours = std::mem::replace(file, stored);
            ours.marks.retain(|mark| mark.proposal.is_some());
            if !ours.marks.is_empty() {
                file.follow(&ours.text);
                file.marks.extend(ours.marks);
            }
            match row {
                Some((revision, _)) => self.revisions.insert(path, revision),
                None => self.revisions.remove(&path),
            };
        }
        Ok(())
    }

    /// Proposed hunks are not stored: they end with the turn that waits for them.
    pub(crate) async fn save(&mut self) -> anyhow::Result<()> {
        let mut rows = Vec::new();
        for path in self.unsaved.clone() {
            let applied = self.files.get(&path).map(|file| {
                let marks = file.marks.iter().filter(|mark| mark.proposal.is_none()).cloned().collect();
                MarkedFile { marks, ..file.clone() }
            });
            let marks = applied.filter(|file| !file.is_empty()).and_then(|file| serde_json::to_string(&file).ok());
            let Some(path) = path.to_str().map(str::to_owned) else { continue };
            rows.push((path, fastrand::i64(..), marks));
        }
        self.files.retain(|_, file| !file.is_empty());
        let project = self.project();
        let written: Vec<_> =
            rows.iter().map(|(path, revision, marks)| (path.clone(), marks.as_ref().map(|_| *revision))).collect();
        if !rows.is_empty() {
            self.store.run(move |database| write_rows(database, &project, rows)).await?;
        }
        // Only now, so that a write that failed is tried again.
        self.unsaved.clear();
        for (path, revision) in written {
            match revision {
                Some(revision) => self.revisions.insert(path, revision),
                None => self.revisions.remove(&path),
            };
        }
        Ok(())
    }

    fn project(&self) -> String {
        self.workspace.root().display().to_string()
    }
}

/// Keeps the marks such that reverting them all gives the file as it was before the first.
fn mark_file(file: &mut MarkedFile, change: &Change, author: &Author, head: &str) {
    let mut change = change.clone();
    // A file that is deleted and made again has been rewritten.
    if let Change::Swap { old: old @ None, .. } = &mut change
        && let Some(Mark { body: Body::Whole(action), proposal: None, .. }) = file.marks.last()
        && let [Change::Swap { old: None, new: deleted, .. }] = &action[..]
    {
        old.clone_from(deleted);
        file.marks.pop();
    }
    if matches!(change, Change::Swap { old: None, .. }) {
        file.forget_lines();
    }
    let has_lines = file.marks.iter().any(|mark| mark.lines().is_some() && mark.proposal.is_none());
    match (texts_of(&change), change) {
        (Some([before, after]), change) if before != after => {
            if !has_lines {
                file.is_new = matches!(change, Change::Swap { old: None, .. });
                let is_plain = |old: &Node, new: &Node| {
                    old.mode() == new.mode() && matches!(old, Node::File { bytes, .. } if bytes == before.as_bytes())
                };
                file.original = if let Change::Swap { old: Some(old), new: Some(new), .. } = change {
                    Some(old).filter(|old| !is_plain(old, &new))
                } else {
                    None
                };
            }
            file.add_applied(&before, &after, author, head);
        }
        (_, Change::Swap { path, old: Some(old), new: None }) if has_lines => {
            file.follow(&text_of(Some(&old)).unwrap_or_default());
            let marks: Vec<_> = file.marks.extract_if(.., |mark| mark.lines().is_some()).collect();
            let reverts = file.actions(&marks.iter().filter(|mark| mark.proposal.is_none()).collect::<Vec<_>>(), "");
            let restored = reverts.ok().and_then(|edits| file.edited(&old, &edits)).unwrap_or(old);
            let action = vec![Change::Swap { path, old: None, new: Some(restored) }];
            file.marks.extend((!file.is_new).then(|| Mark::new(author, head, Body::Whole(action))));
        }
        (_, change) => file.marks.push(Mark::new(author, head, Body::Whole(vec![change.inverse()]))),
    }
}

/// Follows the file's text, and drops the marks that events have overtaken. Returns whether it has any text.
fn drop_overtaken(workspace: &Workspace, path: &Path, file: &mut MarkedFile) -> bool {
    let is_recent = |mark: &Mark| crate::now_ms() - mark.made_ns / 1_000_000 < DORMANT_MS;
    file.dormant.retain(is_recent);
    let has_lines = !file.dormant.is_empty() || file.marks.iter().any(|mark| mark.lines().is_some());
    let text = has_lines.then(|| workspace.text(path).ok().flatten()).flatten();
    match &text {
        Some(text) => {
            for Mark { id, proposal, .. } in file.follow(text) {
                let _ = proposal.map(|proposal| proposal.send(Decided { id, action: Action::Accept }));
            }
        }
        // It may be readable again in a moment, or be reported as renamed.
        None => file.marks.retain(|mark| mark.lines().is_none() || (mark.proposal.is_none() && is_recent(mark))),
    }
    file.marks.retain(|mark| match &mark.body {
        Body::Whole(changes) if mark.proposal.is_none() => {
            Plan::fit(workspace, changes.iter().cloned()).map_or(true, |left| !left.changes.0.is_empty())
        }
        _ => true,
    });
    text.is_some()
}

/// Committed hunks count as kept. Returns whether any mark was looked at.
fn drop_committed(path: &Path, file: &mut MarkedFile, head: &str) -> bool {
    let is_behind = |mark: &Mark| mark.proposal.is_none() && mark.head != head;
    if !file.marks.iter().any(is_behind) {
        return false;
    }
    let bytes = git::committed(path);
    let mut in_commit = file.clone();
    in_commit.follow(&bytes.as_deref().and_then(Decoded::new).map(|decoded| decoded.text).unwrap_or_default());
    let is_committed = |mark: &Mark| match &mark.body {
        Body::Lines { range, found, .. } => {
            bytes.is_some()
                && in_commit.text.get(range.clone()).is_some_and(|held| pairls_text::same_lines(held, found))
        }
        Body::Whole(changes) => match changes.first() {
            Some(Change::Swap { old: Some(Node::File { bytes: now, .. }), .. }) => bytes.as_ref() == Some(now),
            Some(Change::Swap { old: None, .. }) => bytes.is_none(),
            _ => bytes.is_some() || path.is_dir(),
        },
    };
    let committed: Vec<_> =
        in_commit.marks.iter().filter(|mark| is_behind(mark) && is_committed(mark)).map(|mark| &mark.id).collect();
    file.marks.retain(|mark| !committed.contains(&&mark.id));
    file.marks.iter_mut().for_each(|mark| head.clone_into(&mut mark.head));
    true
}

/// The text before and after, for a change that edits or makes a text file.
fn texts_of(change: &Change) -> Option<[String; 2]> {
    match change {
        Change::Edit { base, edits, .. } => Some([base.clone(), edits.apply(base)]),
        Change::Swap { old: None, new, .. } => Some([String::new(), text_of(new.as_ref())?]),
        Change::Swap { old, new, .. } => Some([text_of(old.as_ref())?, text_of(new.as_ref())?]),
        Change::Move { .. } => None,
    }
}

fn is_small(change: &Change) -> bool {
    let Change::Swap { old, new, .. } = change else { return true };
    [old, new]
        .into_iter()
        .all(|node| !matches!(node, Some(Node::File { bytes, .. }) if bytes.len() as u64 > MAX_FILE_BYTES))
}

/// A path, with its revision and marks unless its row has gone.
type ChangedRow = (String, Option<(i64, String)>);

fn changed_rows(
    database: &Connection,
    project: &str,
    mut known: HashMap<String, i64>,
) -> rusqlite::Result<Vec<ChangedRow>> {
    let mut listing = database.prepare_cached("SELECT path, revision FROM marked_files WHERE project = ?1")?;
    let mut changed = Vec::new();
    for row in listing.query_map([project], |row| Ok((row.get::<_, String>(0)?, row.get(1)?)))? {
        let (path, revision) = row?;
        if known.remove(&path) != Some(revision) {
            let mut query =
                database.prepare_cached("SELECT marks FROM marked_files WHERE project = ?1 AND path = ?2")?;
            let marks = query.query_row((project, &path), |row| row.get(0))?;
            changed.push((path, Some((revision, marks))));
        }
    }
    Ok(changed.into_iter().chain(known.into_keys().map(|path| (path, None))).collect())
}

fn write_rows(
    database: &mut Connection,
    project: &str,
    rows: Vec<(String, i64, Option<String>)>,
) -> rusqlite::Result<()> {
    let transaction = database.transaction()?;
    for (path, revision, marks) in rows {
        match marks {
            Some(marks) => transaction
                .prepare_cached("INSERT OR REPLACE INTO marked_files VALUES (?1, ?2, ?3, ?4)")?
                .execute((project, path, revision, marks)),
            None => transaction
                .prepare_cached("DELETE FROM marked_files WHERE project = ?1 AND path = ?2")?
                .execute((project, path)),
        }?;
    }
    transaction.commit()
}
