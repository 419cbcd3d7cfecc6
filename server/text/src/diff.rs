//! Line diffs, and the three-way merge built on them.

use std::{
    hash::Hash,
    ops::Range,
    time::{Duration, Instant},
};

use similar::{
    ChangeTag, DiffOp, DiffTag,
    algorithms::{Capture, Compact, Replace, myers},
    udiff::UnifiedHunkHeader,
};

use crate::{
    Edit, EditSet, Line, Overlap,
    lines::{Normalized, ending_at, lines},
};

/// After this long, what is left of a diff becomes one coarse change. It is still correct.
const PATIENCE: Duration = Duration::from_secs(2);

impl EditSet {
    /// Whole-line edits that turn `old` into `new`, one for each run of changed lines.
    pub fn by_line(old: &str, new: &str) -> Self {
        let (old_lines, new_lines): (Vec<_>, Vec<_>) = (lines(old).collect(), lines(new).collect());
        let runs = changed_runs(&keys(&old_lines, whole), &keys(&new_lines, whole));
        Self::in_order(runs.into_iter().map(|(from, to)| Edit::new(span(&old_lines, from), &new[span(&new_lines, to)])))
    }

    /// Small edits that turn `old` into `new`.
    pub fn between(old: &str, new: &str) -> Self {
        Self::line_by_line(old, new).tightened(old)
    }

    /// Like [`Self::by_line`], but where as many lines come as go, each is an edit of its own.
    fn line_by_line(old: &str, new: &str) -> Self {
        let split = Self::by_line(old, new).into_iter().flat_map(|edit| {
            let (before, after): (Vec<_>, Vec<_>) =
                (lines(&old[edit.range.clone()]).collect(), lines(&edit.text).collect());
            let pair = |(before, after): (&Line, &Line)| {
                Edit::new(
                    edit.range.start + before.start..edit.range.start + before.end(),
                    &edit.text[after.start..after.end()],
                )
            };
            if before.len() == after.len() { before.iter().zip(&after).map(pair).collect() } else { vec![edit.clone()] }
        });
        Self::in_order(split)
    }

    /// Edits that make `range` of `text` read as `new` does, with the line ends of `text`.
    ///
    /// A line that stays keeps its own line end, and a new line takes that of the line it replaces or follows.
    pub fn rewrite(text: &str, range: Range<usize>, new: &str) -> Self {
        let ending = ending_at(&lines(text).collect::<Vec<_>>(), range.end);
        Self::rewrite_ending_with(text, range, new, ending)
    }

    /// `last_ending` is the line end in use at the end of `range`.
    pub(crate) fn rewrite_ending_with(text: &str, range: Range<usize>, new: &str, last_ending: &str) -> Self {
        let (old_lines, new_lines): (Vec<_>, Vec<_>) = (lines(&text[range.clone()]).collect(), lines(new).collect());
        let runs = changed_runs(&keys(&old_lines, any_ending), &keys(&new_lines, any_ending));
        let edits = runs.into_iter().map(|(from, to)| {
            let replaced = span(&old_lines, from.clone());
            let replaced = range.start + replaced.start..range.start + replaced.end;
            let here = old_lines.get(from.start).map(|line| line.ending).filter(|ending| !ending.is_empty());
            let mut endings = old_lines[from].iter().map(|line| line.ending).filter(|ending| !ending.is_empty());
            let (mut ending, mut written) = (here.unwrap_or(last_ending), String::new());
            for line in &new_lines[to] {
                ending = endings.next().unwrap_or(ending);
                written.extend([line.content, if line.ending.is_empty() { "" } else { ending }]);
            }
            Edit::new(replaced, written)
        });
        Self::in_order(edits).tightened(text)
    }
}

/// The edits that bring our changes to `base` into `theirs`, unless both changed the same line in different ways.
///
/// An editor may have evened out the line ends of `theirs`, or added a last one. That is no change of theirs.
pub fn merge(base: &str, ours: &str, theirs: &str) -> Result<EditSet, Overlap> {
    if base == theirs {
        return Ok(EditSet::between(theirs, ours));
    }
    let [base, ours, even] = evened([base, ours, theirs]);
    Ok(EditSet::rewrite(theirs, 0..theirs.len(), &merge_lines(&base, &ours, &even)?))
}

/// Like [`merge`], with both ways to end a clash: leaving our change out, and making it all the same.
///
/// Two insertions at one place clash too, since they may be two versions of one thing. Ours can follow theirs.
pub fn merge_apart(base: &str, ours: &str, theirs: &str) -> (EditSet, EditSet) {
    let [base, ours, even] = evened([base, ours, theirs]);
    let [ours, others] = [&ours, &even].map(|text| Vec::from_iter(EditSet::line_by_line(&base, text)));
    let is_beside = |a: &Edit, b: &Edit| a.range.is_empty() && a.range == b.range;
    let has_it = |other: &Edit, edit: &Edit| {
        other == edit
            || (is_beside(other, edit) && (other.text.starts_with(&edit.text) || other.text.ends_with(&edit.text)))
    };
    let ours: Vec<_> = ours.into_iter().filter(|edit| !near(&others, edit).any(|other| has_it(other, edit))).collect();
    let clear = ours
        .iter()
        .filter(|edit| !near(&others, edit).any(|other| other.disturbs(&edit.range) || is_beside(other, edit)));
    let spared = others.iter().filter(|other| !near(&ours, other).any(|edit| edit.disturbs(&other.range)));
    let made = |mut edits: Vec<Edit>| {
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        EditSet::rewrite(theirs, 0..theirs.len(), &EditSet::in_order(edits).apply(&base))
    };
    (made(others.iter().chain(clear).cloned().collect()), made(spared.chain(&ours).cloned().collect()))
}

/// Those of the `sorted` edits that touch or adjoin one.
fn near<'a>(sorted: &'a [Edit], edit: &'a Edit) -> impl Iterator<Item = &'a Edit> {
    let from_here = &sorted[sorted.partition_point(|other| other.range.end < edit.range.start)..];
    from_here.iter().take_while(|other| other.range.start <= edit.range.end)
}

fn evened(texts: [&str; 3]) -> [String; 3] {
    let [mut base, mut ours, theirs] = texts.map(|text| Normalized::new(text).text);
    if theirs.ends_with('\n') && !base.ends_with('\n') {
        for text in [&mut base, &mut ours].into_iter().filter(|text| !text.is_empty() && !text.ends_with('\n')) {
            text.push('\n');
        }
    }
    [base, ours, theirs]
}

fn merge_lines(base: &str, ours: &str, theirs: &str) -> Result<String, Overlap> {
    let their_edits = EditSet::line_by_line(base, theirs);
    let theirs_in_order = their_edits.iter().as_slice();
    let is_theirs_too = |edit: &Edit| {
        let found = theirs_in_order.binary_search_by_key(&edit.range.start, |other| other.range.start);
        found.is_ok_and(|at| theirs_in_order[at] == *edit)
    };
    let only_ours =
        EditSet::in_order(EditSet::line_by_line(base, ours).into_iter().filter(|edit| !is_theirs_too(edit)));
    Ok(only_ours.rebased(&their_edits)?.apply(theirs))
}

/// The hunks of a unified diff, without file headers, for people and models to read.
pub fn unified_diff(old: &str, new: &str, context_lines: usize) -> String {
    exact_unified_diff(&Normalized::new(old).text, &Normalized::new(new).text, context_lines)
}

/// The same for git, to which only `\n` ends a line.
pub fn exact_unified_diff(old: &str, new: &str, context_lines: usize) -> String {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut text = String::new();
    for group in similar::group_diff_ops(operations(&old, &new), context_lines) {
        text += &format!("{}\n", UnifiedHunkHeader::new(&group));
        for change in group.iter().flat_map(|operation| operation.iter_changes(&old, &new)) {
            let mark = match change.tag() {
                ChangeTag::Equal => " ",
                ChangeTag::Delete => "-",
                ChangeTag::Insert => "+",
            };
            let ending = if change.value().ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            text.extend([mark, change.value(), ending]);
        }
    }
    text
}

/// The library's shorter ways to do this would put all six of its algorithms in the program.
fn operations<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    let mut found = Compact::new(Replace::new(Capture::new()), old, new);
    let Ok(()) =
        myers::diff_deadline(&mut found, old, 0..old.len(), new, 0..new.len(), Some(Instant::now() + PATIENCE));
    found.into_inner().into_inner().into_ops()
}

/// The index ranges, in `old` and in `new`, of each run of items that differ.
pub(crate) fn changed_runs<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<(Range<usize>, Range<usize>)> {
    let mut runs = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    let operations = operations(old, new);
    let same = operations.iter().filter(|operation| operation.tag() == DiffTag::Equal);
    let end = (old.len()..old.len(), new.len()..new.len());
    for (old_same, new_same) in same.map(|operation| (operation.old_range(), operation.new_range())).chain([end]) {
        if old_at < old_same.start || new_at < new_same.start {
            runs.push((old_at..old_same.start, new_at..new_same.start));
        }
        (old_at, new_at) = (old_same.end, new_same.end);
    }
    runs
}

fn keys<'a, Key>(lines: &[Line<'a>], key: impl Fn(&Line<'a>) -> Key) -> Vec<Key> {
    lines.iter().map(key).collect()
}

fn whole<'a>(line: &Line<'a>) -> (&'a str, &'a str) {
    (line.content, line.ending)
}

fn any_ending<'a>(line: &Line<'a>) -> (&'a str, bool) {
    (line.content, line.ending.is_empty())
}

/// The bytes that a range of line indexes covers.
pub(crate) fn span(lines: &[Line], indexes: Range<usize>) -> Range<usize> {
    let start_of = |index: usize| lines.get(index).map_or_else(|| lines.last().map_or(0, Line::end), |line| line.start);
    start_of(indexes.start)..start_of(indexes.end)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_rewrite_takes_the_line_ends_that_are_there() {
        let rewritten = |text: &str, new| EditSet::rewrite(text, 0..text.len(), new).apply(text);
        assert_eq!(rewritten("a\r\nb\r\n", "a\nx\nb\nc\n"), "a\r\nx\r\nb\r\nc\r\n");
        assert_eq!(rewritten("a\r\nb\nc\r\n", "A\nB\nc\n"), "A\r\nB\nc\r\n");
        assert_eq!(rewritten("a\nb", "a\r\nb\r\nc"), "a\nb\nc");
    }

    #[test]
    fn neighbouring_lines_merge_and_the_same_line_conflicts() {
        let merged = |base, ours, theirs| merge(base, ours, theirs).ok().map(|edits| edits.apply(theirs));
        assert_eq!(merged("a\nb\n", "A\nb\n", "a\nB\n").unwrap(), "A\nB\n");
        assert_eq!(merged("a\nb\n", "A\nb\n", "A\nb\n").unwrap(), "A\nb\n");
        assert_eq!(merged("a\nb", "a\nB", "a\r\nb\r\n").unwrap(), "a\r\nB\r\n");
        assert_eq!(merged("a b\n", "A b\n", "a B\n"), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_diff_turns_one_text_into_the_other(old in "[abé\r\n]{0,30}", new in "[abè\r\n]{0,30}") {
            prop_assert_eq!(EditSet::between(&old, &new).apply(&old), new);
        }
    }
}
