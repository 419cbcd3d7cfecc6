//! Fits the work of several copies to the project as it is now, without touching anything.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use pairls_text::{Change, Changeset, Decoded, EditSet, Node, merge_apart, same_lines};
use pairls_workspace::{Workspace, disk};

use super::Difference;

#[derive(Default)]
pub struct Merged {
    /// All that is in nobody's way.
    pub clean: Changeset,
    pub conflicts: Vec<Conflict>,
}

/// One writer's change to what has been changed otherwise since, by the user or by a writer before it.
#[derive(Clone)]
pub struct Conflict {
    /// The index of that writer's work.
    pub writer: usize,
    /// From the file with all that is clean, to the same with the writer's version where they meet.
    pub difference: Difference,
}

/// Of two writers that meet, the earlier one's work is the clean one.
pub fn merge(project: &Workspace, works: &[Vec<Difference>]) -> Merged {
    let (mut planned, mut conflicts) = (BTreeMap::<PathBuf, (Option<Node>, Option<Node>)>::new(), Vec::new());
    for (writer, difference) in
        works.iter().enumerate().flat_map(|(writer, work)| work.iter().map(move |one| (writer, one)))
    {
        let path = project.root().join(&difference.name);
        let (_, state) =
            planned.entry(path).or_insert_with_key(|path| (present(project, path), present(project, path)));
        let (clean, forced) = fit(difference, state.take());
        if forced != clean {
            let difference = Difference { name: difference.name.clone(), old: clean.clone(), new: forced };
            conflicts.push(Conflict { writer, difference });
        }
        *state = clean;
    }
    let mut changes: Vec<_> =
        planned.into_iter().flat_map(|(path, (old, new))| changes(project, path, old, new)).collect();
    // A file makes way for a folder of its name, and nothing is written through a link that is new.
    changes.sort_by_key(|change| match change {
        Change::Swap { new: None, .. } => 0,
        Change::Swap { new: Some(Node::Link { .. }), .. } => 2,
        _ => 1,
    });
    Merged { clean: Changeset(changes), conflicts }
}

impl Conflict {
    /// What would give the writer its way, in the project as it is now.
    pub fn changes(&self, project: &Workspace) -> Vec<Change> {
        let path = project.root().join(&self.difference.name);
        let now = present(project, &path);
        let forced = fit(&self.difference, now.clone()).1;
        changes(project, path, now, forced)
    }
}

/// What cannot be read is taken for a folder, which is in the way of anything.
fn present(project: &Workspace, path: &Path) -> Option<Node> {
    // A file whose name has changed its case is deleted under the old name, and so must be made under the new.
    if project.has_in_other_case(path) {
        return None;
    }
    let saved = disk::node(path).unwrap_or(Some(Node::Folder { mode: None }));
    let Some(buffer) = project.buffers().current(path).map(|buffer| buffer.text.to_string()) else { return saved };
    if decoded(saved.as_ref()).map_or(buffer.trim().is_empty(), |saved| same_lines(&saved.text, &buffer)) {
        return saved;
    }
    Some(Node::File { bytes: buffer.into(), mode: saved.as_ref().and_then(Node::mode) })
}

/// `theirs` with the part of a difference that disturbs nothing, and with all of it.
fn fit(Difference { old, new, .. }: &Difference, theirs: Option<Node>) -> (Option<Node>, Option<Node>) {
    if theirs == *old || theirs == *new {
        return (new.clone(), new.clone());
    }
    let merged = || {
        let (base, ours, Decoded { text, format }) =
            (decoded(old.as_ref())?, decoded(new.as_ref())?, decoded(theirs.as_ref())?);
        let Some(Node::File { bytes, mode }) = &theirs else { return None };
        let modes = [old, new].map(|node| node.as_ref().and_then(Node::mode));
        let mode = if modes[0] == modes[1] { *mode } else { modes[1] };
        let node = |edits| Some(Node::File { bytes: format.splice(bytes, &edits).ok()?, mode });
        let (clean, forced) = merge_apart(&base.text, &ours.text, &text);
        Some((Some(node(clean)?), Some(node(forced)?)))
    };
    merged().unwrap_or_else(|| (theirs.clone(), new.clone()))
}

/// An edit where that says it all, since it can be reviewed hunk by hunk and can land in a buffer.
fn changes(project: &Workspace, path: PathBuf, old: Option<Node>, new: Option<Node>) -> Vec<Change> {
    let is_unsaved = project.buffers().is_unsaved(&path);
    let same_mode = old.as_ref().and_then(Node::mode) == new.as_ref().and_then(Node::mode);
    match (decoded(old.as_ref()), decoded(new.as_ref())) {
        _ if old == new => Vec::new(),
        (Some(old), Some(new)) if is_unsaved || (same_mode && old.format == new.format) => {
            vec![Change::Edit { path, edits: EditSet::between(&old.text, &new.text), base: old.text }]
        }
        _ => vec![Change::Swap { path, old, new }],
    }
}

fn decoded(node: Option<&Node>) -> Option<Decoded> {
    if let Some(Node::File { bytes, .. }) = node { Decoded::new(bytes) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(text: &str) -> Option<Node> {
        (text != "-").then(|| Node::File { bytes: text.replace(' ', "\r\n").into(), mode: Some(0o644) })
    }

    /// Lines are words, and `-` is no file.
    #[track_caller]
    fn check([base, ours, theirs]: [&str; 3], [clean, forced]: [&str; 2]) {
        let difference = Difference { name: String::new(), old: file(base), new: file(ours) };
        assert_eq!(fit(&difference, file(theirs)), (file(clean), file(forced)));
    }

    #[test]
    fn only_what_overlaps_is_a_conflict() {
        check(["a b c ", "A b c ", "a B c "], ["A B c ", "A B c "]);
        check(["a b c ", "A b C ", "a b C "], ["A b C ", "A b C "]);
        check(["a b c ", "A b C ", "a B X "], ["A B X ", "A B C "]);
        check(["a ", "a b ", "a c "], ["a c ", "a c b "]);
        check(["a ", "a b ", "a c b "], ["a c b ", "a c b "]);
        check(["-", "same ", "same "], ["same ", "same "]);
    }

    #[test]
    fn a_file_that_both_made_or_one_deleted_is_a_conflict_as_a_whole() {
        check(["-", "ours ", "theirs "], ["theirs ", "ours "]);
        check(["a ", "-", "b "], ["b ", "-"]);
        check(["a ", "b ", "-"], ["-", "b "]);
    }
}
