//! The numbers of a list's items. A file holds only the rules for them, and its text refers to them.

use crate::sheets::column_name;

const MAX_LEVELS: usize = 10;

#[derive(Clone)]
pub(super) struct Level {
    /// `1`, `a`, `A`, `i` or `I`.
    pub(super) digit: char,
    pub(super) start: u16,
    /// Such as `%1.%2)`, for the counts of the first two levels. It has no `%` for a bullet.
    pub(super) pattern: String,
}

#[derive(Clone, Default)]
pub(super) struct List {
    levels: Vec<Level>,
    counts: Vec<u16>,
}

impl List {
    pub(super) fn new(levels: impl Iterator<Item = Level>) -> Self {
        Self { levels: levels.take(MAX_LEVELS).collect(), counts: Vec::new() }
    }

    pub(super) fn restart(&mut self) {
        self.counts.clear();
    }

    /// Counts an item, which may set its own number. `None` for a bullet.
    pub(super) fn next(&mut self, depth: usize, own: Option<u16>) -> Option<String> {
        let (level, following) = (self.levels.get(depth)?, self.counts.get(depth).map(|count| count.saturating_add(1)));
        self.counts.truncate(depth);
        let skipped = self.levels[self.counts.len()..depth].iter().map(|level| level.start);
        self.counts.extend(skipped.chain([own.or(following).unwrap_or(level.start)]));
        let counted = self.counts.iter().zip(&self.levels).zip(1..);
        let label = counted.fold(level.pattern.clone(), |label, ((count, level), place)| {
            label.replace(&format!("%{place}"), &written(*count, level.digit))
        });
        level.pattern.contains('%').then_some(label)
    }
}

fn written(count: u16, digit: char) -> String {
    let text = match (digit.to_ascii_lowercase(), usize::from(count)) {
        ('a', count @ 1..) => column_name(count - 1),
        ('i', count @ 1..90) => {
            let tens = ["", "X", "XX", "XXX", "XL", "L", "LX", "LXX", "LXXX"][count / 10];
            tens.to_owned() + ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"][count % 10]
        }
        _ => count.to_string(),
    };
    if digit.is_lowercase() { text.to_lowercase() } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_begins_again_under_each_item() {
        let level = |(digit, start, pattern): (char, u16, &str)| Level { digit, start, pattern: pattern.to_owned() };
        let mut list =
            List::new([('1', 4, "%1."), ('a', 1, "%1(%2)"), ('I', 9, "%3"), ('1', 1, "•")].map(level).into_iter());
        let labels = [0, 1, 1, 0, 2, 3, 99].map(|depth| list.next(depth, None).unwrap_or_default());
        assert_eq!(labels, ["4.", "4(a)", "4(b)", "5.", "IX", "", ""]);
    }
}
