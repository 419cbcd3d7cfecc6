//! Finds the text that a model quoted: exactly if it can, else across differences that do not show.

use std::{fmt::Write, ops::Range};

use crate::{
    EditSet, Line,
    diff::changed_runs,
    indent::{IndentMap, Style, indent_of},
    lines::{Normalized, ending_at, line_number, lines},
    typography::{as_in_file, loose_key},
};

/// How many places an ambiguous match names, and how many lines a miss shows.
const PLACES_NAMED: usize = 10;
const LINES_SHOWN: usize = 12;

/// A request to put `new` where `old` is. Both are literal.
#[derive(Debug, Clone, Copy)]
pub struct Replacement<'a> {
    pub old: &'a str,
    pub new: &'a str,
    /// Whether several matches are all replaced, or an error.
    pub all: bool,
    /// Whether, failing all else, any run of blanks matches any other, and `\n` or `\t` may be spelled out.
    pub collapses_whitespace: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Miss {
    #[error("the text to replace is empty")]
    Empty,
    #[error("the text to replace is in {count} places (lines {}); quote more of its surroundings", list(.lines))]
    Ambiguous { count: usize, lines: Vec<usize> },
    #[error("the text to replace was not found{nearest}")]
    Absent { nearest: String },
}

impl<'a> Replacement<'a> {
    /// Of one match.
    pub fn new(old: &'a str, new: &'a str) -> Self {
        Self { old, new, all: false, collapses_whitespace: false }
    }

    pub fn find(&self, text: &str) -> Result<EditSet, Miss> {
        Ok(EditSet::in_order(self.matches(text)?.into_iter().flat_map(|(_, edits)| edits)))
    }

    /// Each range of `text` that matched, with the edits within it.
    pub fn matches(&self, text: &str) -> Result<Vec<(Range<usize>, EditSet)>, Miss> {
        if self.old.is_empty() {
            return Err(Miss::Empty);
        }
        let file = Normalized::new(text);
        let [old, new] = [self.old, self.new].map(|quoted| Normalized::new(quoted.trim_start_matches('\u{FEFF}')).text);
        let mut places = exact_places(&file.text, &old, &new, self.all);
        if places.is_empty() {
            places = loose_places(&file.text, &old, &new, false);
        } else if let [only] = &places[..]
            && is_too_shallow(&file.text, only)
        {
            let end = only.range.start + old.trim_end().len();
            places.splice(
                ..,
                loose_places(&file.text, &old, &new, false)
                    .into_iter()
                    .find(|place| place.range.end == end)
                    .or(places.first().cloned()),
            );
        }
        if places.is_empty() && self.collapses_whitespace {
            places = collapsed_places(&file.text, &old, &new);
            if places.is_empty() {
                places = collapsed_places(&file.text, &unescaped(&old), &unescaped(&new));
            }
        }
        if places.is_empty() {
            return Err(Miss::absent(&file.text, &old));
        }
        if places.len() > 1 && !self.all {
            return Err(Miss::ambiguous(&file.text, places.iter().map(|place| place.range.start)));
        }
        let (mut matches, mut free_from, file_lines) = (Vec::new(), 0, lines(text).collect::<Vec<_>>());
        for Place { range, new } in places {
            if range.start >= free_from {
                free_from = range.end;
                let range = file.original_offset(range.start)..file.original_offset(range.end);
                let ending = ending_at(&file_lines, range.end);
                matches.push((range.clone(), EditSet::rewrite_ending_with(text, range, &new, ending)));
            }
        }
        Ok(matches)
    }
}

/// A match in the normalized text, and what it becomes.
#[derive(Clone)]
pub(crate) struct Place {
    pub(crate) range: Range<usize>,
    pub(crate) new: String,
}

/// Where `old` stands as whole lines. All three texts are normalized, and end with a line end unless they are empty.
pub(crate) fn line_places(text: &str, old: &str, new: &str) -> Vec<Place> {
    let starts = lines(text).map(|line| line.start).filter(|&start| text[start..].starts_with(old));
    let conformed = Style::of(text).conform(new, true);
    let exact: Vec<_> = starts.map(|start| Place { range: start..start + old.len(), new: conformed.clone() }).collect();
    if exact.is_empty() { loose_places(text, old, new, true) } else { exact }
}

fn exact_places(text: &str, old: &str, new: &str, all: bool) -> Vec<Place> {
    let mut starts: Vec<_> = text.match_indices(old).map(|(start, _)| start).collect();
    // A second match can begin inside the first, as in `aa` within `aaa`.
    if let ([only], false) = (&starts[..], all) {
        let next = text.ceil_char_boundary(only + 1);
        starts.extend(text[next..].find(old).map(|at| next + at));
    }
    let style = Style::of(text);
    let conformed = |start: usize| style.conform(new, start == 0 || text[..start].ends_with('\n'));
    starts.into_iter().map(|start| Place { range: start..start + old.len(), new: conformed(start) }).collect()
}

/// Where the words of `old` stand in a row, whatever blanks are between them.
fn collapsed_places(text: &str, old: &str, new: &str) -> Vec<Place> {
    let mut words = old.split_whitespace();
    let Some(first) = words.next() else { return Vec::new() };
    let after = |rest: &str, word| Some(rest.strip_prefix(char::is_whitespace)?.trim_start().strip_prefix(word)?.len());
    let place = |(start, _)| {
        let end =
            words.clone().try_fold(start + first.len(), |at, word| Some(text.len() - after(&text[at..], word)?))?;
        Some(Place { range: start..end, new: new.trim().to_owned() })
    };
    text.match_indices(first).filter_map(place).collect()
}

fn unescaped(text: &str) -> String {
    let decoded =
        |part: &str| part.replace("\\r\\n", "\n").replace("\\n", "\n").replace("\\r", "\n").replace("\\t", "\t");
    text.split("\\\\").map(decoded).collect::<Vec<_>>().join("\\")
}

/// Whether the quote matched only the end of a line's indentation, and the replacement goes on from that wrong depth.
fn is_too_shallow(text: &str, Place { range, new }: &Place) -> bool {
    let line = &text[text[..range.start].rfind('\n').map_or(0, |end| end + 1)..];
    let (real, quoted) = (indent_of(line), indent_of(&text[range.clone()]));
    let starts_in_indent =
        !quoted.is_empty() && text.len() - line.len() + real.len() == range.start + quoted.len() && real != quoted;
    let mut lines = new.lines().filter(|line| !line.trim().is_empty());
    let opens_a_block = lines.next().is_some_and(|first| first.trim_end().ends_with([':', '{', '(', '[']));
    starts_in_indent && lines.next().is_some_and(|second| opens_a_block || indent_of(second) != real)
}

/// Matches that ignore indentation, trailing blanks, blank lines at the edges and typographic variants.
fn loose_places(text: &str, old: &str, new: &str, whole_lines: bool) -> Vec<Place> {
    let (mut old_lines, mut new_lines): (Vec<_>, Vec<_>) = (old.split('\n').collect(), new.split('\n').collect());
    let is_blank = |line: &&str| line.trim().is_empty();
    while old_lines.pop_if(|line| is_blank(&&**line)).is_some() {
        new_lines.pop_if(|line| is_blank(&&**line));
    }
    let blank_above = old_lines.iter().copied().take_while(is_blank).count();
    let old_lines = &old_lines[blank_above..];
    let new_lines = &new_lines[new_lines.iter().copied().take(blank_above).take_while(is_blank).count()..];
    if old_lines.is_empty() {
        return Vec::new();
    }
    let quote = Quote {
        keys: old_lines.iter().map(|line| loose_key(line)).collect(),
        starts_a_line: whole_lines || old.starts_with(char::is_whitespace),
        ends_a_line: old.ends_with(char::is_whitespace),
    };
    let file_lines: Vec<_> = lines(text).collect();
    let file_keys: Vec<_> = file_lines.iter().map(|line| loose_key(line.content)).collect();
    let windows = file_lines.windows(old_lines.len()).zip(file_keys.windows(old_lines.len()));
    let places =
        windows.flat_map(|(window, keys)| quote.ranges_in(window, keys).into_iter().map(move |range| (window, range)));
    let style = Style::of(text);
    places.filter_map(|(window, range)| fit(text, style, window, range, old_lines, new_lines)).collect()
}

/// The quoted lines, reduced to what a loose match compares.
struct Quote {
    keys: Vec<String>,
    /// A quote with blanks at an edge cannot begin or end in the middle of a line there.
    starts_a_line: bool,
    ends_a_line: bool,
}

impl Quote {
    /// Where the quote lies in as many lines of the file, from its first visible character to its last.
    fn ranges_in(&self, window: &[Line], keys: &[String]) -> Vec<Range<usize>> {
        let last = keys.len() - 1;
        let is_anchored = |start: usize, end: usize| {
            (!self.starts_a_line || start == 0) && (!self.ends_a_line || end == keys[last].len())
        };
        let in_keys: Vec<_> = if last == 0 {
            keys[0].match_indices(&self.keys[0]).map(|(start, found)| (start, start + found.len())).collect()
        } else if keys[0].ends_with(&self.keys[0])
            && keys[last].starts_with(&self.keys[last])
            && keys[1..last] == self.keys[1..last]
        {
            vec![(keys[0].len() - self.keys[0].len(), self.keys[last].len())]
        } else {
            Vec::new()
        };
        let offset = |index: usize, in_key: usize| {
            let line = window[index];
            let code = line.content.trim_start();
            let characters = code.chars().take(keys[index][..in_key].chars().count());
            line.content_end() - code.len() + characters.map(char::len_utf8).sum::<usize>()
        };
        let anchored = in_keys.into_iter().filter(|&(start, end)| is_anchored(start, end));
        anchored.map(|(start, end)| offset(0, start)..offset(last, end)).collect()
    }
}

/// Writes the replacement in the file's manner: lines that it keeps stay as they are, and others are reindented.
fn fit(
    text: &str,
    style: Style,
    window: &[Line],
    mut range: Range<usize>,
    old: &[&str],
    new: &[&str],
) -> Option<Place> {
    let indents = IndentMap::new(old.iter().zip(window).map(|(model, file)| (*model, file.content)), new, style)?;
    let (first, last) = (window[0], window[window.len() - 1]);
    let to_line_end = text[range.end..last.content_end()].trim().is_empty();
    // Deleting the start of a line must leave its indentation for the rest.
    let from_line_start = text[first.start..range.start].trim().is_empty() && (to_line_end || !new.is_empty());
    if from_line_start {
        range.start = first.start;
    }
    let found: Vec<_> = text[range.clone()].split('\n').collect();
    let (mut written, mut kept, runs) = (Vec::new(), 0, changed_runs(old, new));
    let restored = as_in_file(old, &found, new);
    let new: Vec<_> = restored.split('\n').collect();
    for (from, to) in runs {
        written.extend(found[kept..from.start].iter().map(|line| (*line).to_owned()));
        written.extend(to.map(|index| match index {
            0 if !from_line_start => new[0].to_owned(),
            0 if indent_of(new[0]) == indent_of(old[0]) && !new[0].trim().is_empty() => {
                format!("{}{}", indent_of(first.content), new[0].trim_start())
            }
            _ => indents.reindent(new[index]),
        }));
        kept = from.end;
    }
    written.extend(found[kept..].iter().map(|line| (*line).to_owned()));
    if written.is_empty() && from_line_start {
        range.end = last.end();
    }
    Some(Place { range, new: written.join("\n") })
}

impl Miss {
    pub(crate) fn ambiguous(text: &str, starts: impl ExactSizeIterator<Item = usize>) -> Self {
        let count = starts.len();
        Self::Ambiguous { count, lines: starts.take(PLACES_NAMED).map(|start| line_number(text, start)).collect() }
    }

    /// A miss that shows the lines of `text` that are most like the quote.
    pub(crate) fn absent(text: &str, quote: &str) -> Self {
        let clip = |line: &str| line.trim().chars().take(200).collect::<String>();
        let file_lines: Vec<_> = lines(text).map(|line| line.content).collect();
        let quoted: Vec<_> = lines(quote).map(|line| clip(line.content)).collect();
        // The longest line says the most about where the quote came from.
        let Some((above, probe)) = quoted.iter().enumerate().max_by_key(|(_, line)| line.len()) else {
            return Self::Empty;
        };
        let likeness = file_lines.iter().map(|line| strsim::sorensen_dice(probe, &clip(line))).enumerate();
        let mut nearest = String::new();
        if let Some((best, 0.3..)) = likeness.rev().max_by(|a, b| a.1.total_cmp(&b.1)) {
            nearest.push_str(". The nearest lines are:");
            let first = best.saturating_sub(above.min(LINES_SHOWN / 2) + 1);
            for (index, line) in file_lines.iter().enumerate().skip(first).take(LINES_SHOWN.min(quoted.len() + 2)) {
                let _ = write!(nearest, "\n{}|{}", index + 1, &line[..line.floor_char_boundary(300)]);
            }
        }
        Self::Absent { nearest }
    }
}

fn list(numbers: &[usize]) -> String {
    numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[track_caller]
    fn check(text: &str, old: &str, new: &str, expected: &str) {
        assert_eq!(Replacement::new(old, new).find(text).unwrap().apply(text), expected);
    }

    #[track_caller]
    fn check_miss(text: &str, old: &str, expected: &str) {
        let message = Replacement::new(old, "").find(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }

    #[test]
    fn line_ends_are_the_files() {
        check("a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\nc\r\n");
        check("a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nb\nC\nd", "a\r\nb\nC\r\nd\n");
        check("a\nb\n", "a\r\nb", "a\r\nc", "a\nc\n");
        check("a\r\nb", "b", "b\nc", "a\r\nb\r\nc");
    }

    #[test]
    fn a_final_newline_is_neither_added_nor_lost() {
        check("one\ntwo", "one", "1", "1\ntwo");
        check("one\ntwo", "two\n", "2\n", "one\n2");
        check("one\ntwo\n", "two\n\n", "2\n\n", "one\n2\n");
    }

    #[test]
    fn the_replacement_is_literal() {
        let new = r"$$ $& $1 ${x} \1 &amp;";
        check("x\n", "x", new, &format!("{new}\n"));
        assert_eq!(
            Replacement { all: true, ..Replacement::new("x", new) }.find("x x").unwrap().apply("x x"),
            format!("{new} {new}")
        );
    }

    #[test]
    fn indentation_is_the_files() {
        let go = "func f() {\n\tif a {\n\t\tb()\n\t}\n}\n";
        check(go, "    if a {\n        b()", "    if a {\n        c()", &go.replace("b()", "c()"));
        check(go, "    b()", "    b()\n    c()", &go.replace("b()", "b()\n\t\tc()"));
        check(
            go,
            "  if a {\n    b()",
            "  if a {\n    for {\n      b()\n    }",
            &go.replace("b()", "for {\n\t\t\tb()\n\t\t}"),
        );
        check("all:\n\tcc a.c\n", "all:\n    cc a.c", "all:\n    cc a.c\n    strip a", "all:\n\tcc a.c\n\tstrip a\n");
        check("  if a:\n    b\n", "\tif a:\n\t\tb", "\tif a:\n\t\tb\n\t\t\tc", "  if a:\n    b\n      c\n");
        check(
            "    if a:\n        b\n",
            "if a:\n    b",
            "if a:\n    b\nelse:\n    c",
            "    if a:\n        b\n    else:\n        c\n",
        );
    }

    #[test]
    fn a_quote_with_too_little_indentation_does_not_move_new_lines_out_of_their_block() {
        check("if a:\n        x\n", "    x", "    x\n    y", "if a:\n        x\n        y\n");
        check("if a:\n        x\n", "    x", "    x\n        y", "if a:\n        x\n        y\n");
        check("a:\n    b:\n        x\n", "    x", "    if y:\n        x", "a:\n    b:\n        if y:\n            x\n");
        check("f:\n    x\n", "  x", "  x\n\ng:\n  y", "f:\n    x\n\ng:\n    y\n");
    }

    #[test]
    fn a_dedent_is_as_many_levels_in_the_file() {
        check("f:\n\ta:\n\t\tb\n", "a:\n        b", "a:\n        b\n    c", "f:\n\ta:\n\t\tb\n\tc\n");
        check("f:\n    a:\n        b\n", "a:\n\t\tb", "a:\n\t\tb\n\tc", "f:\n    a:\n        b\n    c\n");
        check("f:\n  a:\n    b\n", "        b", "        b\n    c", "f:\n  a:\n    b\n  c\n");
    }

    #[test]
    fn a_file_that_has_only_tabs_gets_no_spaces() {
        check("all:\n\tcc\n", "all:\n", "all:\n    echo\n", "all:\n\techo\n\tcc\n");
        check("a:\n\tb\n  c\n", "a:\n", "a:\n    d\n", "a:\n    d\n\tb\n  c\n");
    }

    #[test]
    fn other_nesting_is_other_code() {
        check_miss("  if a:\n    b\n  c\n", " if a:\n   b\n   c", "not found");
        check_miss("max = 1\n", "    x = 1", "not found");
    }

    #[test]
    fn a_loose_match_changes_only_what_the_edit_changes() {
        let text = "½ — stays  \nsay(“hi”)  \nx = 1\n";
        check(text, "say(\"hi\")\nx = 1", "say(\"hi\")\nx = 2", &text.replace("x = 1", "x = 2"));
        check(text, "\"hi\"", "name", &text.replace("“hi”", "name"));
        check("a\n\tb\nc\n", "    b\n", "", "a\nc\n");
        check("a\n  b(); c();\n", "\nb();", "", "a\n   c();\n");
    }

    #[test]
    fn a_changed_line_keeps_the_typography_of_what_stays() {
        let text = "  Prix\u{A0}: “dix\u{A0}euros” – par jour\n";
        check(
            text,
            "Prix : \"dix euros\" - par jour",
            "Prix : \"dix euros\" - par mois",
            &text.replace("jour", "mois"),
        );
        check(
            text,
            "\"dix euros\"",
            "\"vingt euros\" \"net\"",
            "  Prix\u{A0}: “vingt\u{A0}euros” \"net\" – par jour\n",
        );
        check(text, "“dix\u{A0}euros”", "\"dix euros\"", "  Prix\u{A0}: \"dix euros\" – par jour\n");
    }

    #[test]
    fn blanks_within_a_line_collapse_only_when_asked() {
        let text = "let  x =\t1;\nf(x);\n";
        check_miss(text, "let x = 1;", "not found");
        for (old, new) in [("let x = 1;", "let x = 2;"), (r"let x = 1;\nf(x);", r"let x = 2;\nf(x);")] {
            let edits = Replacement { collapses_whitespace: true, ..Replacement::new(old, new) }.find(text).unwrap();
            assert_eq!(edits.apply(text), "let x = 2;\nf(x);\n");
        }
    }

    #[test]
    fn two_candidates_are_named_and_neither_is_chosen() {
        check_miss("x\ny\nx\n", "x", "2 places (lines 1, 3)");
        check_miss("\tx\ny\n\t\tx\n", "  x", "2 places (lines 1, 3)");
        check_miss("aaa", "aa", "2 places");
    }

    #[test]
    fn a_miss_shows_the_nearest_lines() {
        check_miss("import os\n\n\ntotal = 10\n", "total = 11", "4|total = 10");
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 4000, ..crate::seeded() })]

        #[test]
        fn any_input_gives_valid_edits_or_a_miss(
            text in "[a“ \t\r\n\u{A0}]{0,16}", old in "[a\" \t\n]{0,6}", new in "[ab \t\n]{0,6}", all: bool,
        ) {
            if let Ok(edits) = (Replacement { old: &old, new: &new, all, collapses_whitespace: all }).find(&text) {
                prop_assert_eq!(EditSet::new(edits.clone().into_iter().collect()).unwrap().apply(&text), edits.apply(&text));
            }
        }
    }
}
