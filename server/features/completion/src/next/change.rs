//! The small changes within lines that the user has made.

use std::path::{Path, PathBuf};

use pairls_text::EditSet;
use pairls_workspace::Revision;

use crate::cursor::{indentation, is_word};

const MAX_BYTES: usize = 200;

/// Whole words and marks, within one line.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Change {
    pub(super) path: PathBuf,
    /// By index.
    pub(super) line: usize,
    pub(super) left: String,
    pub(super) old: String,
    pub(super) new: String,
    pub(super) right: String,
}

impl Change {
    pub(super) fn gist(&self) -> super::Gist {
        (self.old.clone(), self.new.clone())
    }

    pub(super) fn is_of_a_name(&self) -> bool {
        is_name(&self.old) && is_name(&self.new)
    }
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|char: char| !char.is_numeric()) && text.chars().all(is_word)
}

pub(super) fn is_operator(char: char) -> bool {
    "=!|+".contains(char)
}

/// Words, operators, runs of spaces, and single marks.
pub(super) fn tokens(mut text: &str) -> Vec<&str> {
    let mut all = Vec::new();
    while let Some(first) = text.chars().next() {
        let is_alike = |char: char| {
            (is_word(first) && is_word(char))
                || (first.is_whitespace() && char.is_whitespace())
                || (is_operator(first) && is_operator(char))
        };
        let token;
        (token, text) = text.split_at(text.find(|char| !is_alike(char)).unwrap_or(text.len()).max(first.len_utf8()));
        all.push(token);
    }
    all
}

/// The user's changes, the oldest first. There are none unless the latest is in this file, and is a small one.
pub(super) fn latest(revisions: &[Revision], path: &Path) -> Vec<Change> {
    let own: Vec<_> = revisions.iter().filter(|revision| !revision.is_agents).collect();
    match own.last() {
        Some(last) if last.path == path && !in_revision(last).is_empty() => {
            own.into_iter().flat_map(in_revision).collect()
        }
        _ => Vec::new(),
    }
}

fn in_revision(Revision { path, lines, old, new, .. }: &Revision) -> Vec<Change> {
    let mut changes = Vec::new();
    for run in EditSet::by_line(new, old) {
        let (first, new) = (lines.start + new[..run.range.start].lines().count(), &new[run.range]);
        // Such as a parameter on a line of its own.
        if run.text.is_empty() && new.lines().count() == 1 && new.trim_end().ends_with(',') {
            let (left, new) = (new[..indentation(new)].to_owned(), new.trim().to_owned());
            changes.push(Change {
                path: path.clone(),
                line: first,
                left,
                old: String::new(),
                new,
                right: String::new(),
            });
        } else if run.text.lines().count() == new.lines().count() {
            for ((old, new), line) in run.text.lines().zip(new.lines()).zip(first..) {
                let change =
                    |[left, old, new, right]: [String; 4]| Change { path: path.clone(), line, left, old, new, right };
                changes.extend(in_line(&tokens(old), &tokens(new)).into_iter().map(change));
            }
        }
    }
    changes
        .retain(|change| change.old.len().max(change.new.len()) <= MAX_BYTES && change.old.trim() != change.new.trim());
    changes
}

/// What is left of each change, what it replaces, with what, and what is right of it.
fn in_line(old: &[&str], new: &[&str]) -> Vec<[String; 4]> {
    let parts = |head: usize, tail: usize| {
        [&new[..head], &old[head..old.len() - tail], &new[head..new.len() - tail], &new[new.len() - tail..]]
            .map(<[_]>::concat)
    };
    // Several names may have been changed in one line.
    let differing: Vec<_> = (0..old.len()).filter(|&at| old.len() == new.len() && old[at] != new[at]).collect();
    if !differing.is_empty() && differing.iter().all(|&at| is_name(old[at]) && is_name(new[at])) {
        return differing.into_iter().map(|at| parts(at, old.len() - at - 1)).collect();
    }
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    vec![parts(head, tail)]
}
