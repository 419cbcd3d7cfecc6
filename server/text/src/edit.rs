//! Replacements of byte ranges, and how they move past one another.

use std::ops::Range;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

impl Edit {
    pub fn new(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { range, text: text.into() }
    }

    /// Whether the edit touches the inside of `range`. An insertion at either end does not.
    pub fn disturbs(&self, range: &Range<usize>) -> bool {
        self.range.start < range.end && range.start < self.range.end
    }

    /// The same change, less what the old and new text share at both ends.
    fn tightened(&self, base: &str) -> Self {
        let (old, new) = (&base[self.range.clone()], self.text.as_str());
        // No editor can address the middle of a CRLF.
        let can_cut = |text: &str, at: usize| {
            text.is_char_boundary(at) && !(text[..at].ends_with('\r') && text[at..].starts_with('\n'))
        };
        let same_start = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
        let head = (0..=same_start).rfind(|&at| can_cut(old, at) && can_cut(new, at)).unwrap_or(0);
        let (old, new) = (&old[head..], &new[head..]);
        let same_end = old.bytes().rev().zip(new.bytes().rev()).take_while(|(a, b)| a == b).count();
        let tail = (0..=same_end).rfind(|&n| can_cut(old, old.len() - n) && can_cut(new, new.len() - n)).unwrap_or(0);
        Self::new(self.range.start + head..self.range.end - tail, &new[..new.len() - tail])
    }
}

/// Two edits claim the same text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("two changes overlap")]
pub struct Overlap {
    /// An offset where they meet.
    pub at: usize,
}

/// Edits to one text. Invariant: sorted by offset, none overlapping.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct EditSet(Vec<Edit>);

impl EditSet {
    /// Insertions at the same offset keep the order given.
    pub fn new(mut edits: Vec<Edit>) -> Result<Self, Overlap> {
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        match edits.windows(2).find(|pair| pair[1].range.start < pair[0].range.end) {
            Some(pair) => Err(Overlap { at: pair[1].range.start }),
            None => Ok(Self(edits)),
        }
    }

    /// For edits that a walk through the text has produced in order.
    pub(crate) fn in_order(edits: impl IntoIterator<Item = Edit>) -> Self {
        Self(edits.into_iter().collect())
    }

    pub fn single(range: Range<usize>, text: impl Into<String>) -> Self {
        Self(vec![Edit::new(range, text)])
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Edit> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The bytes removed and added.
    pub fn size(&self) -> usize {
        self.0.iter().map(|edit| edit.range.len() + edit.text.len()).sum()
    }

    pub fn apply(&self, base: &str) -> String {
        let (mut result, mut copied) = (String::with_capacity(base.len()), 0);
        for edit in &self.0 {
            result.push_str(&base[copied..edit.range.start]);
            result.push_str(&edit.text);
            copied = edit.range.end;
        }
        result + &base[copied..]
    }

    /// The same change in as few characters as each edit needs, so that it collides with less typing.
    pub fn tightened(&self, base: &str) -> Self {
        let tight = self.0.iter().map(|edit| edit.tightened(base));
        Self::in_order(tight.filter(|edit| !edit.range.is_empty() || !edit.text.is_empty()))
    }

    /// Where `range` of the base is once the edits are applied. It grows to take in the edits that disturb it, and,
    /// if it is `greedy`, those that only touch an end.
    pub fn follow(&self, range: &Range<usize>, greedy: bool) -> Range<usize> {
        let (mut covered, mut shift, mut growth) = (range.clone(), 0, 0);
        for edit in self.0.iter().take_while(|edit| edit.range.start <= range.end) {
            let change = edit.text.len() as isize - edit.range.len() as isize;
            if edit.disturbs(range) || (greedy && edit.range.end >= range.start) {
                covered = covered.start.min(edit.range.start)..covered.end.max(edit.range.end);
                growth += change;
            } else if edit.range.end <= range.start {
                shift += change;
            }
        }
        covered.start.saturating_add_signed(shift)..covered.end.saturating_add_signed(shift + growth)
    }

    /// These edits of a part of a text, as edits of the whole, in which that part starts at `offset`.
    pub fn shifted(self, offset: usize) -> Self {
        Self::in_order(
            self.into_iter().map(|edit| Edit::new(edit.range.start + offset..edit.range.end + offset, edit.text)),
        )
    }

    /// These edits, moved to fit the text that `theirs` made from the same base.
    pub fn rebased(&self, theirs: &Self) -> Result<Self, Overlap> {
        let (mut theirs, mut added, mut removed) = (theirs.0.iter().peekable(), 0, 0);
        let mut moved = Vec::with_capacity(self.0.len());
        for edit in &self.0 {
            while let Some(earlier) = theirs.next_if(|other| other.range.end <= edit.range.start) {
                added += earlier.text.len();
                removed += earlier.range.len();
            }
            if theirs.peek().is_some_and(|other| other.disturbs(&edit.range)) {
                return Err(Overlap { at: edit.range.start });
            }
            let start = edit.range.start + added - removed;
            moved.push(Edit::new(start..start + edit.range.len(), edit.text.as_str()));
        }
        Ok(Self(moved))
    }
}

impl IntoIterator for EditSet {
    type Item = Edit;
    type IntoIter = std::vec::IntoIter<Edit>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check_rebase(ours: &str, theirs: &str, expected: Option<&str>) {
        let base = "one two\nthree\n";
        let moved = EditSet::between(base, ours).rebased(&EditSet::between(base, theirs));
        assert_eq!(moved.ok().map(|edits| edits.apply(theirs)).as_deref(), expected);
    }

    #[test]
    fn an_edit_moves_past_typing_and_never_over_it() {
        check_rebase("one 2\nthree\n", "typed\none two\nthree\n", Some("typed\none 2\nthree\n"));
        check_rebase("one 2\nthree\n", "one! two\nthree\n", Some("one! 2\nthree\n"));
        check_rebase("one 2\nthree\n", "one t-wo\nthree\n", None);
        check_rebase("one 2\nthree\n", "three\n", None);
    }

    #[test]
    fn tightening_splits_neither_a_character_nor_a_line_end() {
        assert_eq!(EditSet::between("é", "è"), EditSet::single(0..2, "è"));
        assert_eq!(EditSet::between("a\r\n", "a\n"), EditSet::single(1..3, "\n"));
    }

    #[test]
    fn a_range_follows_the_edits_around_and_in_it() {
        let edits = EditSet::new(vec![
            Edit::new(0..1, ""),
            Edit::new(4..4, "xx"),
            Edit::new(5..6, "yyy"),
            Edit::new(8..8, "z"),
        ])
        .unwrap();
        assert_eq!([false, true].map(|greedy| edits.follow(&(4..8), greedy)), [5..11, 3..12]);
    }

    #[test]
    fn overlapping_edits_make_no_set() {
        assert_eq!(EditSet::new(vec![Edit::new(2..5, ""), Edit::new(0..3, "")]), Err(Overlap { at: 2 }));
    }
}
