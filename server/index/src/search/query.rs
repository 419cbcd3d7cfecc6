//! What a text asks for: its terms, the names in it, and the files that it points to.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::passages::{Passage, passages};
use crate::{
    imports::Modules,
    symbols::split_owner,
    words::{identifiers, is_compound, part_terms, terms},
};

/// Of a longer text, this much of each end counts.
const MAX_END_BYTES: usize = 32 * 1024;
/// Repeating a term adds less and less, up to this much.
const MAX_REPEATS: f32 = 5.0;
/// Being in the first line counts as this many repeats.
const TITLE: f32 = 4.0;
/// A plain word may be a name only by chance.
const PLAIN_WORD: f32 = 0.1;
/// In a report, most numbers are lines and versions.
const NUMBER: f32 = 0.2;
/// Naming a module says less than naming its file.
const MODULE: f32 = 0.75;
const MAX_PATH_NAMES: usize = 32;
const MAX_QUESTION_WORDS: usize = 30;
const PROSE_WORDS: [&str; 7] = ["docs", "documentation", "manual", "guide", "tutorial", "readme", "changelog"];

pub(super) struct Query {
    text: String,
    /// Each with its weight.
    pub(super) terms: Vec<(String, f32)>,
    pub(super) names: Vec<(String, f32)>,
    plain_words: HashSet<String>,
    /// Each word of a short question was chosen to find something. Most words of a report or a log were not.
    pub(super) is_report: bool,
    /// Whether the first line speaks of a manual or the like.
    pub(super) asks_for_prose: bool,
}

impl Query {
    pub(super) fn new(text: &str) -> Self {
        let head = text.floor_char_boundary(MAX_END_BYTES);
        let tail = text.floor_char_boundary(text.len().saturating_sub(MAX_END_BYTES)).max(head);
        let text = [&text[..head], &text[tail..]].join(if tail > head { "\n" } else { "" });
        let (title, body) = text.trim_start().split_once('\n').unwrap_or((&text, ""));
        let passages = passages(title, body);
        let mut terms = weighed(&passages, title, terms);
        terms
            .iter_mut()
            .filter(|(term, _)| term.starts_with(|char: char| char.is_ascii_digit()))
            .for_each(|(_, weight)| *weight *= NUMBER);
        let as_code: HashSet<_> = identifiers(&text).filter(|name| looks_like_code(&text, name)).collect();
        let mut names = weighed(&passages, title, |text| identifiers(text).map(str::to_owned).collect());
        names
            .iter_mut()
            .filter(|(name, _)| !as_code.contains(name.as_str()))
            .for_each(|(_, weight)| *weight *= PLAIN_WORD);
        let asks_for_prose =
            identifiers(title).any(|word| PROSE_WORDS.iter().any(|prose| word.eq_ignore_ascii_case(prose)));
        Self {
            terms,
            names,
            plain_words: part_terms(&text).into_iter().collect(),
            is_report: text.split_whitespace().nth(MAX_QUESTION_WORDS).is_some(),
            asks_for_prose,
            text,
        }
    }

    /// Whether a term is a single word, rather than a whole identifier of several.
    pub(super) fn is_plain_word(&self, term: &str) -> bool {
        self.plain_words.contains(term)
    }

    /// With any owner, if the text is no more than that.
    pub(super) fn sole_name(&self) -> Option<(Option<&str>, &str)> {
        Some(split_owner(&self.text))
            .filter(|(_, name)| !name.is_empty() && !self.text.trim().contains(char::is_whitespace))
    }

    /// How surely the text names each file, up to 1.
    pub(super) fn named_files(&self, modules: &Modules) -> HashMap<u64, f32> {
        let is_in_path = |char: char| char.is_alphanumeric() || "_-./\\:".contains(char);
        let paths: HashSet<_> =
            self.text.split(|char| !is_in_path(char)).filter(|path| path.contains(['.', '/', '\\', ':'])).collect();
        let mut named = HashMap::<u64, f32>::default();
        for path in paths {
            let names: Vec<_> =
                path.split(['.', '/', '\\', ':']).filter(|name| !name.is_empty()).take(MAX_PATH_NAMES).collect();
            let found = (1..=names.len()).rev().find_map(|end| {
                let matches = modules.named(names[end - 1]).iter().map(|module| {
                    let is_file = module.extension().is_some_and(|extension| names.get(end) == Some(&extension));
                    ((is_file, module.overlap(&names[..end])), module.id)
                });
                let matches: Vec<_> = matches.filter(|((is_file, overlap), _)| *is_file || *overlap > 1).collect();
                let best = matches.iter().map(|(quality, _)| *quality).max()?;
                Some((
                    best.0,
                    matches.into_iter().filter(|(quality, _)| *quality == best).map(|(_, id)| id).collect::<Vec<_>>(),
                ))
            });
            let Some((is_file, ids)) = found else { continue };
            for id in &ids {
                let sureness = named.entry(*id).or_default();
                *sureness = sureness.max(if is_file { 1.0 } else { MODULE } / ids.len() as f32);
            }
        }
        named
    }
}

fn weighed(passages: &[Passage], title: &str, words: impl Fn(&str) -> Vec<String>) -> Vec<(String, f32)> {
    let (mut counts, in_title) = (BTreeMap::<_, f32>::new(), HashSet::from_iter(words(title)));
    for Passage { text, weight } in passages {
        words(text).into_iter().for_each(|word| *counts.entry(word).or_default() += weight);
    }
    let weight = |word: &String, count: f32| {
        count * (MAX_REPEATS + 1.0) / (count + MAX_REPEATS) + if in_title.contains(word) { TITLE } else { 0.0 }
    };
    counts.into_iter().map(|(word, count)| (weight(&word, count), word)).map(|(weight, word)| (word, weight)).collect()
}

/// `name` is a slice of `text`.
fn looks_like_code(text: &str, name: &str) -> bool {
    let start = name.as_ptr() as usize - text.as_ptr() as usize;
    let (before, after) = (&text[..start], &text[start + name.len()..]);
    let has_member = after.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    let is_alone = before.trim_start().is_empty() && after.trim_start().is_empty();
    is_compound(name)
        || before.ends_with(['.', '`'])
        || before.ends_with("::")
        || after.starts_with(['(', '`'])
        || has_member
        || is_alone
}
