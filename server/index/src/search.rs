//! Ranks files against any text, up to a whole bug report.
//!
//! Several kinds of evidence are each scaled to at most 1, and added with the weights below.

mod query;
mod tally;

use std::collections::BinaryHeap;

use foldhash::HashMap;
use pairls_protocol::index::SearchHit;
use query::Query;
use tally::Tally;

use crate::{
    View,
    catalog::File,
    segment::{Field, StoredFile},
    syntax::enclosing,
    words::add_terms,
};

/// BM25 of the whole file.
const WHOLE_FILE: f32 = 0.7;
/// BM25 of its best chunks, which are mostly single definitions.
const BEST_CHUNKS: f32 = 0.9;
const PATH_WORDS: f32 = 0.35;
/// The words of the names that it defines.
const NAME_WORDS: f32 = 0.2;
/// It defines a name that the query has.
const DEFINES: f32 = 0.4;
/// The query names the file, as a stack trace does, or its module.
const IS_NAMED: f32 = 0.4;
/// The best files import it.
const IS_IMPORTED: f32 = 0.1;
const IMPORTERS: usize = 5;

pub(crate) struct Ranked<'a> {
    pub(crate) file: &'a File,
    pub(crate) score: f32,
    role_weight: f32,
    /// A segment and its best chunk of this file.
    best: (usize, usize),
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
        let words = tally.words(&query.terms)?;
        let evidence = [
            (WHOLE_FILE, scaled(words.files)),
            (BEST_CHUNKS, scaled(words.best_chunks.iter().map(|(score, _)| *score).collect())),
            (PATH_WORDS, scaled(tally.presence(Field::Path, &query.terms)?)),
            (NAME_WORDS, scaled(tally.presence(Field::NameWords, &query.terms)?)),
            (DEFINES, tally.definitions(&query.names)?),
        ];
        let named = query.named_files(self.catalog.modules());
        let scored = tally.files.iter().enumerate().filter_map(|(at, stored)| {
            let (stored, sum) = ((*stored)?, evidence.iter().map(|(weight, scores)| weight * scores[at]).sum::<f32>());
            let sum = sum + IS_NAMED * named.get(&stored.key.id).unwrap_or(&0.0);
            (sum > 0.0).then_some((sum * stored.role.weight(), stored, at))
        });
        let shown = descending(scored.collect()).filter_map(|(score, stored, at)| {
            let file = self.catalog.files.get(&stored.key.id).filter(|file| self.wants(file) && self.allows(file))?;
            Some(Ranked {
                file,
                score,
                role_weight: stored.role.weight(),
                best: (tally.segment_of(at), words.best_chunks[at].1),
            })
        });
        // Imports can lift a file only a little, so those far down are out of the running.
        let mut ranked: Vec<_> = shown.take(limit.saturating_add(2 * IMPORTERS)).collect();
        self.credit_imports(&mut ranked)?;
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.file.path.cmp(&b.file.path)));
        ranked.truncate(limit);
        Ok((ranked, words.rarities))
    }

    fn credit_imports(&self, ranked: &mut [Ranked]) -> anyhow::Result<()> {
        let mut credits = HashMap::<u64, f32>::default();
        for importer in ranked.iter().take(IMPORTERS) {
            let imported = self.imported_by(importer.file)?;
            let share = importer.score / ranked[0].score / (imported.len() as f32).sqrt();
            imported.iter().for_each(|file| *credits.entry(file.key.id).or_default() += share);
        }
        for ranked in ranked {
            let credit = credits.get(&ranked.file.key.id).unwrap_or(&0.0);
            ranked.score += IS_IMPORTED * ranked.role_weight * credit / (credit + 1.0);
        }
        Ok(())
    }

    fn hit(
        &self,
        Ranked { file, score, best: (segment, chunk), .. }: &Ranked,
        query: &Query,
        rarities: &HashMap<&str, f32>,
    ) -> anyhow::Result<SearchHit> {
        let (text, outline) = (self.text_of(file), self.outline_of(file)?);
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
        let line_starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1));
        let start = line_starts.take(range.start).last().unwrap_or(0);
        for (number, line) in range.clone().zip(text[start..].lines()) {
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
