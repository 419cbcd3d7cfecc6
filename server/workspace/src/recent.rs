//! The latest edits to a project's text, the user's and the agent's. Typing in one place counts as one.

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use pairls_text::Rope;

const KEPT: usize = 48;
/// A larger change is a paste or a reload, which says nothing of what comes next.
const MAX_LINES: usize = 40;
const MAX_BYTES: usize = 4_000;

/// A change to some whole lines.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Revision {
    pub path: PathBuf,
    /// Where `new` is now, by index. It follows later edits.
    pub lines: Range<usize>,
    pub old: String,
    pub new: String,
    pub is_agents: bool,
}

/// The oldest first.
#[derive(Default)]
pub(crate) struct Recent(pub(crate) Vec<Revision>);

impl Recent {
    /// `touched` holds all the bytes of `before` that were replaced.
    pub(crate) fn record(&mut self, path: &Path, [before, after]: [&Rope; 2], touched: Range<usize>, is_agents: bool) {
        let moved = |line: usize| (line + after.len_lines()).saturating_sub(before.len_lines());
        let mut lines = before.byte_to_line(touched.start)..before.byte_to_line(touched.end) + 1;
        // Some editors send the whole text, or whole lines, for one key.
        while lines.len() > 1 && moved(lines.end) > lines.start + 1 {
            if before.line(lines.end - 1) == after.line(moved(lines.end) - 1) {
                lines.end -= 1;
            } else if before.line(lines.start) == after.line(lines.start) {
                lines.start += 1;
            } else {
                break;
            }
        }
        let overlaps = |other: &Range<usize>| other.start < lines.end && lines.start < other.end;
        let earlier = self.0.pop_if(|last| {
            last.path == path
                && last.is_agents == is_agents
                && overlaps(&last.lines)
                && last.lines.len() < MAX_LINES / 2
        });
        for later in self.0.iter_mut().filter(|other| other.path == path && other.lines.start >= lines.end) {
            later.lines = moved(later.lines.start)..moved(later.lines.end);
        }
        let (within, was) =
            earlier.map_or((lines.start..lines.start, String::new()), |earlier| (earlier.lines, earlier.old));
        let (start, end) = (lines.start.min(within.start), lines.end.max(within.end));
        let texts = [(before, start..within.start), (before, within.end..end), (after, start..moved(end))];
        let [Some(above), Some(below), Some(new)] = texts.map(|(text, lines)| text_of(text, lines)) else {
            return self
                .0
                .retain(|other| other.path != path || other.lines.end <= start || other.lines.start >= moved(end));
        };
        let old = [above, was, below].concat();
        if old != new {
            self.0.push(Revision { path: path.to_owned(), lines: start..moved(end), old, new, is_agents });
            self.0.drain(..self.0.len().saturating_sub(KEPT));
        }
    }
}

/// `None` if it is too long.
fn text_of(text: &Rope, lines: Range<usize>) -> Option<String> {
    let [start, end] = [lines.start, lines.end].map(|line| text.line_to_byte(line.min(text.len_lines())));
    (lines.len() <= MAX_LINES && end.saturating_sub(start) <= MAX_BYTES)
        .then(|| text.byte_slice(start..end.max(start)).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each step replaces the first of some text. The result is each revision's first line, old text and new text.
    #[track_caller]
    fn check(text: &str, steps: &[(&str, &str)], expected: &[(usize, &str, &str)]) {
        for sends_whole_text in [false, true] {
            let (mut recent, mut text) = (Recent::default(), text.to_owned());
            for (old, new) in steps {
                let (at, next) = (text.find(old).unwrap(), text.replacen(old, new, 1));
                let touched = if sends_whole_text { 0..text.len() } else { at..at + old.len() };
                recent.record(Path::new("f"), [&Rope::from(&*text), &Rope::from(&*next)], touched, false);
                text = next;
            }
            let found: Vec<_> = recent.0.iter().map(|one| (one.lines.start, &*one.old, &*one.new)).collect();
            assert_eq!(found, expected);
        }
    }

    #[test]
    fn typing_in_one_place_is_one_revision() {
        check("a\nb\nc\n", &[("b", "bx"), ("x", "x\ny"), ("y", "yz")], &[(1, "b\n", "bx\nyz\n")]);
        check("a\nb\n", &[("b", "bx"), ("bx", "b")], &[]);
    }

    #[test]
    fn a_revision_follows_its_lines() {
        check("a\nb\nc", &[("c", "C"), ("a", "x\ny")], &[(3, "c", "C"), (0, "a\n", "x\ny\n")]);
    }

    #[test]
    fn a_paste_is_not_remembered() {
        check("a\nb\n", &[("b", "B"), ("a", &"x\n".repeat(100))], &[(101, "b\n", "B\n")]);
    }
}
