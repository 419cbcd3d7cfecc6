//! Which lines of a file's present text the model has seen, so that it never overwrites what it has not.

use std::{ops::Range, path::Path};

use pairls_agent::{Context, Output};
use pairls_text::lines;
use serde::{Deserialize, Serialize};

/// Stored in the log, as a note on the result that showed the lines.
#[derive(Serialize, Deserialize)]
pub(super) struct Seen {
    /// Of the text's lines. A file that is merely touched or saved stays seen.
    hash: String,
    /// The lines still unseen, by index.
    unseen: Vec<Range<usize>>,
    /// The reply whose call last showed new lines. The other calls in that reply were written without them.
    shown_for: Option<u64>,
}

impl Seen {
    pub(super) fn of(context: &Context, path: &Path, text: &str) -> Self {
        let fresh = Self::nothing(text);
        context.session().note(&key(path)).filter(|known: &Self| known.hash == fresh.hash).unwrap_or(fresh)
    }

    pub(super) fn is_whole(context: &Context, path: &Path, text: &str) -> bool {
        let seen = Self::of(context, path, text);
        seen.first_gap().is_none() && seen.shown_for != Some(context.session().last_reply())
    }

    pub(super) fn everything(text: &str) -> Self {
        Self { unseen: Vec::new(), ..Self::nothing(text) }
    }

    fn nothing(text: &str) -> Self {
        let mut hasher = blake3::Hasher::new();
        let count = lines(text).map(|line| hasher.update(line.content.as_bytes()).update(b"\n").count()).count();
        Self {
            hash: hasher.finalize().to_hex()[..32].to_owned(),
            unseen: std::iter::once(0..count).collect(),
            shown_for: None,
        }
    }

    pub(super) fn including(mut self, shown: Range<usize>, reply: u64) -> Self {
        self.shown_for = self.first_gap().map(|_| reply).or(self.shown_for);
        let around = |gap: Range<usize>| [gap.start..gap.end.min(shown.start), gap.start.max(shown.end)..gap.end];
        self.unseen = self.unseen.into_iter().flat_map(around).filter(|gap| !gap.is_empty()).collect();
        self
    }

    /// The index of the first line that the model has not seen.
    pub(super) fn first_gap(&self) -> Option<usize> {
        self.unseen.iter().find(|gap| !gap.is_empty()).map(|gap| gap.start)
    }

    pub(super) fn note_on(self, output: Output, path: &Path) -> Output {
        output.noting(key(path), self)
    }
}

fn key(path: &Path) -> String {
    format!("seen:{}", path.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_add_up_to_the_whole() {
        let seen = Seen::nothing("a\nb\nc\nd\n").including(2..4, 1).including(0..1, 1);
        assert_eq!(seen.first_gap(), Some(1));
        assert_eq!(seen.including(1..2, 1).first_gap(), None);
        assert_eq!(Seen::nothing("").first_gap(), None);
    }
}
