//! Scores from the postings. Files are numbered through all segments, and so are the lists of their scores.

use foldhash::HashMap;

use super::query::Query;
use crate::{
    View,
    role::Role,
    segment::{Field, StoredFile},
};

/// BM25's usual constants.
const SATURATION: f32 = 1.2;
const LENGTH_EFFECT: f32 = 0.75;
/// A large file has many of a report's words once, by chance, so having one often counts for more.
const REPORT_SATURATION: f32 = 2.0;
/// For a report's plain word that is in no path and no defined name. Most are mere English, which is rare in code.
const FOREIGN_WORD: f32 = 0.4;
/// What a file's second best chunk adds.
const RUNNER_UP: f32 = 0.15;
/// The weight of names at which a file has half of what defining them can give.
const HALF_DEFINED: f32 = 4.0;
/// Defining a value, or the name in another case, says less than defining a type or function.
const MINOR_DEFINITION: f32 = 0.4;

/// A word is common if it is in this share of the chunks, and in at least so many.
const COMMON_SHARE: f32 = 0.1;
const MIN_COMMON_CHUNKS: f32 = 10_000.0;
const MIN_TERMS: usize = 4;

pub(super) struct Tally<'v, 'a> {
    view: &'v View<'a>,
    /// `None` for a version that is no longer current.
    pub(super) files: Vec<Option<&'a StoredFile>>,
    /// The number of each segment's first file.
    starts: Vec<usize>,
    file_count: f32,
    chunk_count: f32,
    total_length: f32,
}

pub(super) struct Words<'q> {
    pub(super) files: Vec<f32>,
    /// With the best one's number in its segment.
    pub(super) best_chunks: Vec<(f32, usize)>,
    pub(super) rarities: HashMap<&'q str, f32>,
}

impl<'v, 'a> Tally<'v, 'a> {
    pub(super) fn new(view: &'v View<'a>) -> Self {
        let mut tally =
            Self { view, files: Vec::new(), starts: Vec::new(), file_count: 0.0, chunk_count: 0.0, total_length: 1.0 };
        for (index, segment) in view.segments.iter().enumerate() {
            tally.starts.push(tally.files.len());
            for (at, stored) in segment.files.iter().enumerate() {
                let file = view.is_current(index, at).then_some(stored);
                if file.is_some() {
                    tally.file_count += 1.0;
                    tally.chunk_count += stored.chunks.len() as f32;
                    tally.total_length += stored.length;
                }
                tally.files.push(file);
            }
        }
        tally
    }

    pub(super) fn segment_of(&self, file: usize) -> usize {
        self.starts.partition_point(|start| *start <= file) - 1
    }

    /// BM25, of whole files and of chunks.
    pub(super) fn words<'q>(&self, query: &'q Query) -> std::io::Result<Words<'q>> {
        let saturation = if query.is_report { REPORT_SATURATION } else { SATURATION };
        let segments = &self.view.segments;
        let (mut files, mut rarities) = (vec![0.0; self.files.len()], HashMap::default());
        let mut chunks: Vec<_> = segments.iter().map(|segment| vec![0.0; segment.lengths.len()]).collect();
        let [per_file, per_chunk] = [self.file_count, self.chunk_count].map(|count| count / self.total_length);
        let mut in_chunks = Vec::new();
        for (term, weight) in self.telling(&query.terms)? {
            let is_foreign = query.is_report && query.is_plain_word(term) && !self.is_in_names(term)?;
            let weight = if is_foreign { weight * FOREIGN_WORD } else { *weight };
            in_chunks.clear();
            let in_files = self.counts(Field::Words, term, |segment, chunk, count| {
                in_chunks.push((segment as u32, chunk as u32, count))
            })?;
            let worth = weight * rarity(in_files.len(), self.file_count);
            for (at, count) in in_files {
                files[at] +=
                    worth * saturated(count, self.files[at].map_or(0.0, |stored| stored.length) * per_file, saturation);
            }
            let worth = weight * rarity(in_chunks.len(), self.chunk_count);
            for &(segment, chunk, count) in &in_chunks {
                let (segment, chunk) = (segment as usize, chunk as usize);
                chunks[segment][chunk] +=
                    worth * saturated(count, segments[segment].lengths[chunk] * per_chunk, saturation);
            }
            rarities.insert(term.as_str(), worth);
        }
        let stored = segments
            .iter()
            .zip(&chunks)
            .flat_map(|(segment, scores)| segment.files.iter().map(move |stored| (stored, scores)));
        let best_chunks = stored.zip(&files).map(|((stored, scores), whole)| {
            let (mut best, mut second, mut best_chunk) = (0.0, 0.0f32, stored.chunks.start);
            for chunk in stored.chunks.clone().take_while(|_| *whole > 0.0) {
                second = second.max(scores[chunk].min(best));
                if scores[chunk] > best {
                    (best, best_chunk) = (scores[chunk], chunk);
                }
            }
            (best + RUNNER_UP * second, best_chunk)
        });
        Ok(Words { best_chunks: best_chunks.collect(), files, rarities })
    }

    /// Leaves out the commonest words of a long query in a large project. They take most of the time, and tell least.
    fn telling<'q>(&self, terms: &'q [(String, f32)]) -> std::io::Result<Vec<&'q (String, f32)>> {
        let spread = |term| self.spread(Field::Words, term);
        let mut terms = terms.iter().map(|term| Ok((spread(&term.0)?, term))).collect::<std::io::Result<Vec<_>>>()?;
        terms.retain(|(spread, _)| *spread > 0);
        terms.sort_by_key(|(spread, _)| *spread);
        let common = (self.chunk_count * COMMON_SHARE).max(MIN_COMMON_CHUNKS);
        let kept =
            terms.into_iter().enumerate().take_while(|(at, (spread, _))| *at < MIN_TERMS || *spread as f32 <= common);
        Ok(kept.map(|(_, (_, term))| term).collect())
    }

    fn is_in_names(&self, term: &str) -> std::io::Result<bool> {
        Ok(self.spread(Field::NameWords, term)? > 0 || self.spread(Field::Path, term)? > 0)
    }

    fn spread(&self, field: Field, term: &str) -> std::io::Result<u32> {
        self.view.segments.iter().map(|segment| segment.spread(field, term)).sum()
    }

    /// Like BM25, for a field whose length does not matter.
    pub(super) fn presence(&self, field: Field, terms: &[(String, f32)]) -> std::io::Result<Vec<f32>> {
        let mut scores = vec![0.0; self.files.len()];
        for (term, weight) in terms {
            let in_files = self.counts(field, term, |_, _, _| ())?;
            let worth = weight * rarity(in_files.len(), self.file_count);
            in_files.into_iter().for_each(|(at, count)| scores[at] += worth * saturated(count, 1.0, SATURATION));
        }
        Ok(scores)
    }

    /// Up to 1, for defining names that few other files define.
    pub(super) fn definitions(&self, names: &[(String, f32)]) -> std::io::Result<Vec<f32>> {
        let mut scores = vec![0.0; self.files.len()];
        for (name, weight) in names {
            let major = self.counts(Field::MajorNames, name, |_, _, _| ())?;
            let (definers, weight) = match major.is_empty() {
                true => (self.counts(Field::Names, &name.to_lowercase(), |_, _, _| ())?, weight * MINOR_DEFINITION),
                false => (major, *weight),
            };
            definers.iter().for_each(|(at, _)| scores[*at] += weight / (definers.len() as f32).sqrt());
        }
        Ok(scores.into_iter().map(|score: f32| score / (score + HALF_DEFINED)).collect())
    }

    /// The ids of the sources that define a type or function.
    pub(super) fn sources_defining(&self, name: &str) -> std::io::Result<Vec<u64>> {
        let definers =
            self.counts(Field::MajorNames, name, |_, _, _| ())?.into_iter().filter_map(|(at, _)| self.files[at]);
        Ok(definers.filter(|stored| stored.role == Role::Source).map(|stored| stored.key.id).collect())
    }

    /// How often each current file has a term. `visit` gets each segment, chunk and count.
    fn counts(
        &self,
        field: Field,
        term: &str,
        mut visit: impl FnMut(usize, usize, u32),
    ) -> std::io::Result<Vec<(usize, u32)>> {
        let mut counts: Vec<(usize, u32)> = Vec::new();
        for (index, (segment, start)) in self.view.segments.iter().zip(&self.starts).enumerate() {
            segment.postings(field, term, |chunk, count| {
                let at = start + segment.file_of[chunk] as usize;
                match counts.last_mut() {
                    Some((last, total)) if *last == at => *total += count,
                    _ if self.files[at].is_some() => counts.push((at, count)),
                    _ => return,
                }
                visit(index, chunk, count);
            })?;
        }
        Ok(counts)
    }
}

fn rarity(having: usize, all: f32) -> f32 {
    ((all - having as f32 + 0.5) / (having as f32 + 0.5)).ln_1p()
}

/// `length` is relative to the mean.
fn saturated(count: u32, length: f32, saturation: f32) -> f32 {
    count as f32 / (count as f32 + saturation * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * length))
}
