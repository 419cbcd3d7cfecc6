//! A change that the user has made twice, with what its places had in common.

use std::ops::Range;

use super::{
    change::{Change, is_name, tokens},
    names::is_distinctive,
    source::Source,
};
use crate::cursor::is_word;

/// How many words and marks on each side must be as they were in the examples.
const CONTEXT_TOKENS: usize = 4;
const KEYWORDS: &str = "self this cls None null nil undefined true false True False def fn func function class struct enum let var const \
                        mut pub crate public private static final async await return if else for in";

#[derive(Debug)]
pub(super) struct Repeat {
    left: String,
    pub(super) old: String,
    new: String,
    right: String,
    starts_line: bool,
    pub(super) is_in_several_files: bool,
}

impl Repeat {
    pub(super) fn of(examples: &[&Change]) -> Option<Self> {
        let [first, _, ..] = examples else { return None };
        let (old, new) = first.gist();
        let lefts: Vec<Vec<_>> =
            examples.iter().map(|change| tokens(change.left.trim_start()).into_iter().rev().collect()).collect();
        let rights: Vec<_> = examples.iter().map(|change| tokens(change.right.trim_end())).collect();
        // Such a name is its own context.
        let reach = if first.is_of_a_name() && is_distinctive(&old) { 1 } else { CONTEXT_TOKENS };
        let left: String = shared_start(&lefts, reach).iter().rev().copied().collect();
        let right = shared_start(&rights, reach).concat();

        // Marks alone would match all over, and a place that has only keywords says nothing of what belongs there.
        let has_telling_word = |text: &str| {
            tokens(text).into_iter().any(|word| is_name(word) && !KEYWORDS.split(' ').any(|keyword| keyword == word))
        };
        let is_anchored = tokens(&old).into_iter().any(is_name) || has_telling_word(&left) || has_telling_word(&right);
        let is_of_syntax = !has_telling_word(&new)
            && !new.contains(char::is_numeric)
            && (old.len() > 1 || [&left, &right].iter().any(|text| text.contains(is_word)));
        // Each function returns a type of its own.
        let adds_return_type = new.contains("-> ") && !old.contains("-> ");
        ((is_anchored || is_of_syntax) && !adds_return_type).then(|| Self {
            starts_line: old.is_empty() && lefts.iter().all(Vec::is_empty),
            is_in_several_files: examples.iter().any(|change| change.path != first.path),
            left,
            old,
            new,
            right,
        })
    }

    /// A word that each place has.
    pub(super) fn clue(&self) -> Option<&str> {
        [&self.left, &self.old, &self.right]
            .into_iter()
            .flat_map(|text| tokens(text))
            .filter(|word| is_name(word))
            .max_by_key(|word| word.len())
    }

    pub(super) fn edits_in(&self, source: &Source) -> Vec<(Range<usize>, String)> {
        let Self { left, old, new, right, .. } = self;
        let pattern = [&**left, old, right].concat();
        let fits = |place: &Range<usize>| {
            let (before, text) = (&source.text[..place.start], &source.text);
            let is_made =
                new.len() > old.len() && (text[place.start..].starts_with(new) || text[..place.end].ends_with(new));
            let is_at_start = before.is_empty() || before.trim_end_matches([' ', '\t']).ends_with('\n');
            !is_made && (is_at_start || !self.starts_line) && source.is_code(place.clone())
        };
        let places = source.find(&pattern).map(|found| found.start + left.len()..found.end - right.len());
        places.filter(fits).map(|place| (place, new.clone())).collect()
    }
}

/// Up to `reach` words and marks.
fn shared_start<'a>(lists: &'a [Vec<&'a str>], reach: usize) -> &'a [&'a str] {
    let first = &lists[0];
    let shared = (0..first.len()).take_while(|&at| lists.iter().all(|list| list.get(at) == Some(&first[at]))).count();
    let mut solid = (0..shared).filter(|&at| !first[at].trim().is_empty());
    &first[..solid.nth(reach - 1).map_or(shared, |at| at + 1)]
}
