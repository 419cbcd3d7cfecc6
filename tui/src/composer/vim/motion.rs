//! Where Vim's motions lead.

use std::ops::Range;

use super::Draft;

#[derive(Debug, PartialEq)]
pub(super) enum Unread {
    Unfinished,
    Failed,
}

/// How much an operator takes of the way to a motion's target.
#[derive(PartialEq)]
pub(super) enum Reach {
    UpTo,
    Through,
    Lines,
}

#[derive(PartialEq)]
enum Class {
    Space,
    Word,
    Mark,
}

impl Draft {
    /// The line around `at`, without its line break.
    pub(super) fn line(&self, at: usize) -> Range<usize> {
        let (before, after) = self.text.split_at(at.min(self.text.len()));
        let start = before.iter().rposition(|char| *char == '\n').map_or(0, |index| index + 1);
        start..before.len() + after.iter().position(|char| *char == '\n').unwrap_or(after.len())
    }

    pub(super) fn indent_end(&self, at: usize) -> usize {
        let line = self.line(at);
        line.clone().find(|index| !self.text[*index].is_whitespace()).unwrap_or(line.end)
    }

    /// In a big word, only spaces part words.
    fn class(&self, at: usize, is_big: bool) -> Class {
        match self.text.get(at).filter(|char| !char.is_whitespace()) {
            None => Class::Space,
            Some(char) if is_big || char.is_alphanumeric() || *char == '_' => Class::Word,
            Some(_) => Class::Mark,
        }
    }

    /// Whether a word starts or ends at `at`, looking to `beside`.
    fn is_edge(&self, at: usize, beside: usize, is_big: bool) -> bool {
        self.class(at, is_big) != Class::Space && self.class(at, is_big) != self.class(beside, is_big)
    }

    fn word_end(&self, from: usize, count: usize, is_big: bool) -> usize {
        let mut ends = (from..self.text.len()).filter(|at| self.is_edge(*at, at + 1, is_big));
        ends.nth(count - 1).unwrap_or(self.text.len())
    }

    fn line_below(&self, count: usize) -> Range<usize> {
        (0..count).fold(self.line(self.cursor), |line, _| self.line(line.end + 1))
    }

    pub(super) fn target(&self, motion: &str, count: usize) -> Result<(usize, Reach), Unread> {
        let (at, line, mut keys) = (self.cursor, self.line(self.cursor), motion.chars());
        let key = keys.next().ok_or(Unread::Unfinished)?;
        let starts_word = |at: &usize| self.is_edge(*at, at.wrapping_sub(1), key.is_uppercase());
        let same_column = |other: Range<usize>| match other == line {
            true => Err(Unread::Failed),
            false => Ok(((other.start + at - line.start).min(other.end), Reach::Lines)),
        };
        Ok(match key {
            'h' => (at.saturating_sub(count).max(line.start), Reach::UpTo),
            'l' | ' ' => ((at + count).min(line.end), Reach::UpTo),
            'j' => same_column(self.line_below(count))?,
            'k' => same_column((0..count).fold(line.clone(), |line, _| self.line(line.start.saturating_sub(1))))?,
            '0' => (line.start, Reach::UpTo),
            '^' => (self.indent_end(at), Reach::UpTo),
            '$' => (line.end, Reach::UpTo),
            'w' | 'W' => {
                ((at + 1..self.text.len()).filter(starts_word).nth(count - 1).unwrap_or(self.text.len()), Reach::UpTo)
            }
            'b' | 'B' => ((0..at).rev().filter(starts_word).nth(count - 1).unwrap_or(0), Reach::UpTo),
            'e' | 'E' => (self.word_end(at + 1, count, key == 'E'), Reach::Through),
            'G' => (self.indent_end(self.text.len()), Reach::Lines),
            'g' if keys.next().ok_or(Unread::Unfinished)? == 'g' => (self.indent_end(0), Reach::Lines),
            'f' | 't' | 'F' | 'T' => {
                let wanted = keys.next().ok_or(Unread::Unfinished)?;
                let (is_wanted, short) = (|at: &usize| self.text[*at] == wanted, usize::from("tT".contains(key)));
                if key.is_lowercase() {
                    ((at + 1..line.end).filter(is_wanted).nth(count - 1).ok_or(Unread::Failed)? - short, Reach::Through)
                } else {
                    (
                        (line.start..at).rev().filter(is_wanted).nth(count - 1).ok_or(Unread::Failed)? + short,
                        Reach::UpTo,
                    )
                }
            }
            _ => return Err(Unread::Failed),
        })
    }

    /// What an operator works on.
    pub(super) fn covered(&self, operator: char, motion: &str, count: usize) -> Result<(Range<usize>, Reach), Unread> {
        let (at, is_big) = (self.cursor, motion.ends_with('W'));
        let (target, reach) = match motion {
            "i" | "a" => return Err(Unread::Unfinished),
            "iw" | "iW" | "aw" | "aW" => return Ok((self.word(motion.starts_with('a'), is_big), Reach::UpTo)),
            _ if motion.starts_with(operator) => (self.line_below(count - 1).start, Reach::Lines),
            "w" | "W" if operator == 'c' && self.class(at, is_big) != Class::Space => {
                (self.word_end(at, count, is_big), Reach::Through)
            }
            "w" | "W" if count == 1 => (self.target(motion, count)?.0.min(self.line(at).end), Reach::UpTo),
            _ => self.target(motion, count)?,
        };
        let (start, end) = (at.min(target), at.max(target));
        let range = match reach {
            Reach::UpTo => start..end,
            Reach::Through => start..(end + 1).min(self.text.len()),
            Reach::Lines => self.line(start).start..self.line(end).end,
        };
        Ok((range, reach))
    }

    fn word(&self, with_spaces: bool, is_big: bool) -> Range<usize> {
        let (at, line) = (self.cursor, self.line(self.cursor));
        let differs = |other: &usize| self.class(*other, is_big) != self.class(at, is_big);
        let start = (line.start..at).rfind(differs).map_or(line.start, |before| before + 1);
        let end = (at..line.end).find(differs).unwrap_or(line.end);
        start..(end..line.end).find(|at| !with_spaces || self.class(*at, is_big) != Class::Space).unwrap_or(line.end)
    }
}
