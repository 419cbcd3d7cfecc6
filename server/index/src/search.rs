//! Ranks files against any text, up to a whole bug report.
//!
//! Several kinds of evidence are each scaled to at most 1, and added with the weights below.

mod query;
mod tally;

use foldhash::HashMap;
use pairls_protocol::index::SearchHit;
use query::Query;
use tally::Tally;

use crate::{View, catalog::File, segment::Field, syntax::enclosing, words::add_terms};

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
        ranked.iter().map(|ranked| self.hit(ranked, &rarities)).collect()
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
        let mut ranked = Vec::new();
        for (at, present) in tally.files.iter().enumerate().filter_map(|(at, present)| Some((at, present.as_ref()?))) {
            let sum = evidence.iter().map(|(weight, scores)| weight * scores[at]).sum::<f32>();
            let sum = sum + IS_NAMED * named.get(&present.file.key.id).unwrap_or(&0.0);
            if sum > 0.0 && self.wants(present.file) {
                let (role_weight, best) = (present.role.weight(), (present.segment, words.best_chunks[at].1));
                ranked.push(Ranked { file: present.file, score: sum * role_weight, role_weight, best });
            }
        }
        // Imports can lift a file only a little, so those far down are out of the running.
        let mut ranked = self.first_allowed(ranked, limit.saturating_add(2 * IMPORTERS));
        self.credit_imports(&mut ranked)?;
        ranked.sort_by(best_first);
        ranked.truncate(limit);
        Ok((ranked, words.rarities))
    }

    fn first_allowed(&self, mut rest: Vec<Ranked<'a>>, count: usize) -> Vec<Ranked<'a>> {
        let mut first = Vec::new();
        while first.len() < count && !rest.is_empty() {
            let taken = count.min(rest.len());
            rest.select_nth_unstable_by(taken - 1, best_first);
            first.extend(rest.drain(..taken).filter(|ranked| self.allows(ranked.file)));
        }
        first.sort_by(best_first);
        first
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
        rarities: &HashMap<&str, f32>,
    ) -> anyhow::Result<SearchHit> {
        let (text, range) = (self.text_of(file), self.segments[*segment].lines_of(*chunk)?);
        let (mut best, mut terms) = ((0.0, 1, ""), String::new());
        for (number, line) in (range.start..range.end).zip(text.lines().skip(range.start - 1)) {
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
        let within = enclosing(&self.outline_of(file)?.around(line), line).map(|symbol| symbol.full_name());
        Ok(SearchHit { path: self.show(file), line, text: self.excerpt(text), within, score: *score })
    }
}

fn best_first(a: &Ranked, b: &Ranked) -> std::cmp::Ordering {
    b.score.total_cmp(&a.score).then_with(|| a.file.path.cmp(&b.file.path))
}

fn scaled(mut scores: Vec<f32>) -> Vec<f32> {
    let highest = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    scores.iter_mut().for_each(|score| *score /= highest);
    scores
}
