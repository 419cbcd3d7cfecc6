//! Ranks files against any text, up to a whole bug report.
//!
//! Several kinds of evidence are each scaled to at most 1, and added with the weights below. The sum is multiplied
//! by how likely such a file is to be wanted at all.

mod callees;
mod passages;
mod query;
mod tally;

use std::{borrow::Cow, cell::OnceCell, collections::BinaryHeap, ops::Range};

use callees::LEADERS;
use foldhash::HashMap;
use pairls_protocol::index::SearchHit;
use query::Query;
use tally::Tally;

use crate::{
    View,
    catalog::File,
    role::Role,
    segment::{Field, StoredFile},
    syntax::enclosing,
    words::add_terms,
};

/// BM25 of the whole file.
const WHOLE_FILE: f32 = 0.6;
/// BM25 of its best chunks, which are mostly single definitions.
const BEST_CHUNKS: f32 = 0.9;
const PATH_WORDS: f32 = 0.35;
/// A report adds chance matches to a file's text, but few to its path.
const PATH_WORDS_IN_REPORT: f32 = 0.45;
/// The words of the names that it defines.
const NAME_WORDS: f32 = 0.1;
/// It defines a name that the query has.
const DEFINES: f32 = 0.4;
/// The same, if the query is no more than that name.
const DEFINES_SOLE_NAME: f32 = 0.8;
/// The query names the file, as a stack trace does, or its module.
const IS_NAMED: f32 = 0.6;

/// What a source loses if it only declares things, as an interface or a header does.
const NO_LOGIC: f32 = 0.25;
/// With this many lines that branch, loop or return, it loses half of that.
const HALF_LOGIC_STEPS: f32 = 5.0;
/// Manuals and tests read like a report, but the fault that it tells of is seldom in them.
const NOT_SOURCE_IN_REPORT: f32 = 0.8;

pub(crate) struct Ranked<'a> {
    pub(crate) file: &'a File,
    pub(crate) score: f32,
    prior: f32,
    /// A segment and its best chunk of this file.
    best: (usize, usize),
    /// Read once, for both its calls and its hit.
    text: OnceCell<Cow<'a, str>>,
}

impl<'a> Ranked<'a> {
    fn text(&self, view: &View<'a>) -> &str {
        self.text.get_or_init(|| view.text_of(self.file))
    }
}

impl<'a> View<'a> {
    /// One hit for each file, the best first.
    pub fn search(&self, text: &str, limit: usize) -> anyhow::Result<Vec<SearchHit>> {
        let query = Query::new(text);
        let (ranked, rarities) = self.rank(&query, limit)?;
        ranked.iter().map(|ranked| self.hit(ranked, &query, &rarities)).collect()
    }

    pub(crate) fn ranked(&self, text: &str, limit: usize) -> anyhow::Result<Vec<Ranked<'a>>> {
        Ok(self.rank(&Query::new(text), limit)?.0)
    }

    /// With what each term counts for.
    fn rank<'q>(&self, query: &'q Query, limit: usize) -> anyhow::Result<(Vec<Ranked<'a>>, HashMap<&'q str, f32>)> {
        let tally = Tally::new(self);
        let words = tally.words(query)?;
        let path_words = if query.is_report { PATH_WORDS_IN_REPORT } else { PATH_WORDS };
        let defines = if query.sole_name().is_some() { DEFINES_SOLE_NAME } else { DEFINES };
        let evidence = [
            (WHOLE_FILE, scaled(words.files)),
            (BEST_CHUNKS, scaled(words.best_chunks.iter().map(|(score, _)| *score).collect())),
            (path_words, scaled(tally.presence(Field::Path, &query.terms)?)),
            (NAME_WORDS, scaled(tally.presence(Field::NameWords, &query.terms)?)),
            (defines, tally.definitions(&query.names)?),
        ];
        let named = query.named_files(self.catalog.modules());
        let scored = tally.files.iter().enumerate().filter_map(|(at, stored)| {
            let (stored, sum) = ((*stored)?, evidence.iter().map(|(weight, scores)| weight * scores[at]).sum::<f32>());
            let sum = sum + IS_NAMED * named.get(&stored.key.id).unwrap_or(&0.0);
            (sum > 0.0).then(|| (sum * prior(stored, query), stored, at))
        });
        let shown = descending(scored.collect()).filter_map(|(score, stored, at)| {
            let file = self.catalog.files.get(&stored.key.id).filter(|file| self.wants(file) && self.allows(file))?;
            Some(Ranked {
                file,
                score,
                prior: prior(stored, query),
                best: (tally.segment_of(at), words.best_chunks[at].1),
                text: OnceCell::new(),
            })
        });
        // Calls can lift a file only a little, so those far down are out of the running.
        let mut ranked: Vec<_> = shown.take(limit.saturating_add(2 * LEADERS)).collect();
        self.credit_callees(&tally, &mut ranked)?;
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.file.path.cmp(&b.file.path)));
        ranked.truncate(limit);
        Ok((ranked, words.rarities))
    }

    fn hit(&self, ranked: &Ranked<'a>, query: &Query, rarities: &HashMap<&str, f32>) -> anyhow::Result<SearchHit> {
        let Ranked { file, score, best: (segment, chunk), .. } = ranked;
        let (text, outline) = (ranked.text(self), self.outline_of(file)?);
        // Whoever asks for a name alone wants its definition.
        let defined = query.sole_name().and_then(|(owner, name)| {
            let symbols = outline.symbols("", &name.to_lowercase(), |own| own == name);
            symbols.into_iter().min_by_key(|symbol| (symbol.owner.as_deref() != owner, symbol.kind))
        });
        let range = defined.map_or_else(
            || self.segments[*segment].lines_of(*chunk),
            |symbol| Ok(symbol.spot.line..symbol.spot.line + 1),
        )?;
        let (mut best, mut terms) = ((0.0, 1, ""), String::new());
        for (number, line) in numbered_lines(text, range.clone()) {
            terms.clear();
            add_terms(line, &mut terms);
            let mut found: Vec<_> = terms.split(' ').filter_map(|term| rarities.get_key_value(term)).collect();
            found.sort_unstable_by_key(|(term, _)| **term);
            found.dedup();
            let worth: f32 = found.into_iter().map(|(_, rarity)| rarity).sum();
            if worth > best.0 || number == range.start {
                best = (worth, number, line);
            }
        }
        let (_, line, text) = best;
        let within = enclosing(&outline.around(line), line).map(|symbol| symbol.full_name());
        Ok(SearchHit { path: self.show(file), line, text: self.excerpt(text), within, score: *score })
    }
}

/// The share of its score that a file keeps.
fn prior(stored: &StoredFile, query: &Query) -> f32 {
    match stored.role {
        Role::Source => 1.0 - NO_LOGIC * HALF_LOGIC_STEPS / (HALF_LOGIC_STEPS + stored.steps),
        Role::Prose if query.asks_for_prose => 1.0,
        role if query.is_report => role.weight() * NOT_SOURCE_IN_REPORT,
        role => role.weight(),
    }
}

/// Lines count from 1.
fn numbered_lines(text: &str, range: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
    let line_starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1));
    let start = line_starts.take(range.start).last().unwrap_or(0);
    range.zip(text[start..].lines())
}

/// By score, sorting only as many as are taken. Ties go by id, which does not depend on the order of storing.
fn descending(scored: Vec<(f32, &StoredFile, usize)>) -> impl Iterator<Item = (f32, &StoredFile, usize)> {
    // Positive floats are in the order of their bits.
    let mut heap: BinaryHeap<_> =
        scored.iter().enumerate().map(|(at, (score, stored, _))| (score.to_bits(), stored.key.id, at)).collect();
    std::iter::from_fn(move || heap.pop().map(|(.., at)| scored[at]))
}

fn scaled(mut scores: Vec<f32>) -> Vec<f32> {
    let highest = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    scores.iter_mut().for_each(|score| *score /= highest);
    scores
}
