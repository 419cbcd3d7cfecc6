//! The latest answers, so that typing through one, or deleting back to one, asks nobody.

use std::{collections::VecDeque, path::PathBuf};

use parking_lot::Mutex;

use crate::cursor::{Around, Cursor};

const KEPT: usize = 64;
/// An answer holds for as long as this much text on each side is as it was.
const COMPARED_BYTES: usize = 400;

#[derive(Default)]
pub(crate) struct Cache(Mutex<VecDeque<Answer>>);

struct Answer {
    path: PathBuf,
    offset: usize,
    before: String,
    below: String,
    rest_of_line: String,
    /// What should stand from the cursor to the end of its line. `None` if the model had nothing to offer.
    line: Option<String>,
}

impl Cache {
    pub(super) fn add(&self, cursor: &Cursor, around: &Around, line: Option<String>) {
        let (before, below) = (&around.before, around.below());
        let mut answers = self.0.lock();
        answers.truncate(KEPT - 1);
        answers.push_front(Answer {
            path: cursor.path.clone(),
            offset: cursor.offset,
            before: before[before.floor_char_boundary(before.len().saturating_sub(COMPARED_BYTES))..].to_owned(),
            below: below[..below.floor_char_boundary(COMPARED_BYTES)].to_owned(),
            rest_of_line: around.rest_of_line().to_owned(),
            line,
        });
    }

    /// What is left of an answer, which may be that there is nothing to offer.
    pub(super) fn find(&self, cursor: &Cursor, around: &Around) -> Option<Option<String>> {
        self.0
            .lock()
            .iter()
            .filter(|answer| answer.path == cursor.path)
            .find_map(|answer| answer.left_at(cursor, around))
    }

    pub(crate) fn clear(&self) {
        self.0.lock().clear();
    }
}

impl Answer {
    fn left_at(&self, cursor: &Cursor, around: &Around) -> Option<Option<String>> {
        // A line end may have two bytes.
        let reach = 2 * self.line.as_ref().map_or(0, String::len);
        let typed = (self.offset..=self.offset + reach)
            .contains(&cursor.offset)
            .then(|| cursor.slice(self.offset..cursor.offset))?;
        let is_same_place = around.before.strip_suffix(&typed)?.ends_with(&self.before)
            && around.below().starts_with(&self.below)
            && (self.below.len() + 4 > COMPARED_BYTES || around.below().len() == self.below.len());
        match &self.line {
            _ if !is_same_place => None,
            None => (around.rest_of_line() == self.rest_of_line).then_some(None),
            // The editor may have closed a bracket meanwhile, so the rest of the line need only fit into what is left.
            Some(line) => {
                let (left, rest) = (line.strip_prefix(&typed)?, around.rest_of_line());
                (left != rest && (left.ends_with(rest) || super::cleaning::holds(left, rest)))
                    .then(|| Some(left.to_owned()))
            }
        }
    }
}
