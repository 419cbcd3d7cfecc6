//! Counts the brackets that lack a partner, outside strings and comments, in any language.

use crate::cursor::is_word;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Brackets {
    pub(super) unopened: usize,
    /// A string that its line leaves open counts too.
    unclosed: usize,
}

impl Brackets {
    pub(super) fn of(text: &str, counts_angles: bool) -> Self {
        let (openers, closers) = if counts_angles { ("([{<", ")]}>") } else { ("([{", ")]}") };
        let (mut depths, mut found) = ([0_usize; 4], Self::default());
        for line in text.lines() {
            let (mut quote, mut chars) = (None, line.char_indices());
            while let Some((at, char)) = chars.next() {
                // An apostrophe after a word, or a lifetime, starts no string.
                let is_quote = "\"`".contains(char)
                    || (char == '\'' && line[at + 1..].contains(char) && !is_apostrophe(&line[..at]));
                match (quote, openers.find(char), closers.find(char)) {
                    (Some(_), ..) if char == '\\' => drop(chars.next()),
                    (Some(open), ..) => quote = (char != open).then_some(open),
                    _ if is_quote => quote = Some(char),
                    _ if line[at..].starts_with("// ") || line[at..].starts_with("# ") => break,
                    (_, Some(kind), _) => depths[kind] += 1,
                    (.., Some(kind)) if depths[kind] == 0 => found.unopened += 1,
                    (.., Some(kind)) => depths[kind] -= 1,
                    _ => {}
                }
            }
            found.unclosed += usize::from(quote.is_some());
        }
        Self { unclosed: found.unclosed + depths.iter().sum::<usize>(), ..found }
    }

    pub(super) fn distance_to(self, other: Self) -> usize {
        self.unopened.abs_diff(other.unopened) + self.unclosed.abs_diff(other.unclosed)
    }
}

fn is_apostrophe(before: &str) -> bool {
    // A letter or two before a quote is a prefix, as in `f'a'`.
    before.ends_with(['&', '<']) || before.chars().rev().take_while(|char| is_word(*char)).count() > 2
}
