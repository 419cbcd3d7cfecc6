//! Credits the files that the best ones call, since a fault often lies a step behind the code that shows it.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{Ranked, numbered_lines, tally::Tally};
use crate::{View, words::identifiers};

/// How many of the best files are followed.
pub(super) const LEADERS: usize = 5;
/// It defines what a leader's best chunk calls.
const IS_CALLED: f32 = 0.15;
/// Bounds the lookups for a chunk with very long lines.
const MAX_CALLS: usize = 64;

impl<'a> View<'a> {
    /// `ranked` has the best first.
    pub(super) fn credit_callees(&self, tally: &Tally, ranked: &mut [Ranked<'a>]) -> anyhow::Result<()> {
        let mut credits = HashMap::<u64, f32>::default();
        for leader in ranked.iter().take(LEADERS).filter(|leader| leader.file.language.is_some()) {
            let (segment, chunk) = leader.best;
            let lines = numbered_lines(leader.text(self), self.segments[segment].lines_of(chunk)?);
            let names: BTreeSet<_> = lines.flat_map(|(_, line)| called_in(line)).collect();
            for name in names.into_iter().take(MAX_CALLS) {
                let definers = tally.sources_defining(name)?;
                if !definers.contains(&leader.file.key.id) {
                    let share = (leader.score / ranked[0].score).powi(2) / definers.len() as f32;
                    definers.into_iter().for_each(|id| *credits.entry(id).or_default() += share);
                }
            }
        }
        for ranked in ranked {
            let credit = credits.get(&ranked.file.key.id).unwrap_or(&0.0);
            ranked.score += IS_CALLED * ranked.prior * credit / (credit + 1.0);
        }
        Ok(())
    }
}

/// The names before a parenthesis. Parsing would be exact, but takes longer than the whole search.
fn called_in(line: &str) -> impl Iterator<Item = &str> {
    let is_comment = ["//", "/*", "* ", "# "].iter().any(|start| line.trim_start().starts_with(start));
    let pieces = line.split_inclusive('(').filter(move |_| !is_comment).filter_map(|piece| piece.strip_suffix('('));
    pieces.filter_map(|before| identifiers(before).last().filter(|name| before.ends_with(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_a_name_before_a_parenthesis_outside_comments() {
        let called = |line| called_in(line).collect::<Vec<_>>();
        assert_eq!(called("if (a.größe(to_cents(b)) > (c)) d"), ["größe", "to_cents"]);
        assert_eq!(called("  // See to_cents()."), [""; 0]);
    }
}
