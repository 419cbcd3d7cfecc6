//! Finds the next place where a lesson holds: after the cursor, then before it, then in other files.

use std::{cell::LazyCell, ops::Range};

use pairls_index::Language;
use pairls_protocol::completion::Suggestion;
use pairls_workspace::Workspace;

use super::{Gist, Offer, change::Change, lesson::Lesson, source::Source, target::Known};
use crate::cursor::Cursor;

/// A rename goes on after this many other changes.
const REMEMBERED_CHANGES: usize = 3;

pub(super) struct Search<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) look_up: &'a dyn Fn(&str, &Language) -> Option<Known>,
}

impl Search<'_> {
    /// The latest of the `changes` that has a next place counts.
    pub(super) fn next(&self, changes: &[Change], cursor: &Cursor) -> Option<Offer> {
        let (source, mut gists) = (Source::read(self.workspace, &cursor.path)?, Vec::<Gist>::new());
        for gist in changes.iter().rev().take_while(|change| change.path == source.path).map(Change::gist) {
            gists.extend((!gists.contains(&gist)).then_some(gist));
        }
        gists.into_iter().take(REMEMBERED_CHANGES).enumerate().find_map(|(age, gist)| {
            let examples: Vec<_> = changes.iter().filter(|change| change.gist() == gist).collect();
            let lesson = Lesson::of(&examples, &source, self)
                .filter(|lesson| age == 0 || matches!(lesson, Lesson::Rename(_)))?;
            let (suggestion, file_bytes) = self.place_for(&lesson, &source, cursor.offset)?;
            Some(Offer { suggestion, gist, file_bytes })
        })
    }

    /// With the length of its file.
    fn place_for(&self, lesson: &Lesson, source: &Source, cursor: usize) -> Option<(Suggestion, usize)> {
        let known = LazyCell::new(|| {
            lesson
                .clue()
                .zip(source.language)
                .and_then(|(name, language)| (self.look_up)(name, language))
                .unwrap_or_default()
        });
        let first_in = |source: &Source, from: usize| {
            let edits = lesson.edits_in(source, &|| &*known);
            let (earlier, later) = edits.split_at(edits.partition_point(|(range, _)| range.start < from));
            let (Range { start, end }, text) =
                later.iter().chain(earlier).find(|(range, new)| source.takes(range, new))?.clone();
            Some((
                Suggestion { path: source.path.clone(), version: source.version, start, end, text },
                source.text.len(),
            ))
        };
        let elsewhere = || {
            let others = known.files.iter().filter(|path| **path != source.path);
            others.filter_map(|path| Source::read(self.workspace, path)).find_map(|other| first_in(&other, 0))
        };
        first_in(source, cursor).or_else(|| lesson.reaches_other_files(&|| &*known).then(elsewhere)?)
    }
}
