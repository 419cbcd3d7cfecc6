//! Patches as models write them. Their line numbers and counts are often wrong, so hunks are placed by their context.

mod envelope;
mod unified;

use std::ops::Range;

use crate::{
    EditSet, Miss,
    indent::Style,
    lines::{Normalized, lines},
    matcher::{Place, line_places},
    typography::loose_key,
};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadPatch(String);

#[derive(Debug, PartialEq, Eq)]
pub enum FilePatch {
    Add {
        path: String,
        text: String,
    },
    /// If there are `hunks`, they must take out all of the file's text.
    Delete {
        path: String,
        hunks: Hunks,
    },
    Update {
        path: String,
        move_to: Option<String>,
        hunks: Hunks,
    },
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Hunks(Vec<Hunk>);

#[derive(Debug, Default, PartialEq, Eq)]
struct Hunk {
    /// Whole lines, each with an LF.
    old: String,
    new: String,
    /// Lines that come before the hunk, the outermost first.
    anchors: Vec<String>,
    /// How many lines the patch says come before the hunk.
    lines_above: Option<usize>,
    is_at_end: bool,
    /// Whether the file is to end with a line end, if the patch says.
    final_newline: Option<bool>,
}

impl FilePatch {
    /// Reads a `*** Begin Patch` envelope or a unified diff.
    pub fn parse(patch: &str) -> Result<Vec<Self>, BadPatch> {
        let lines: Vec<_> = lines(patch).map(|line| line.content).collect();
        let files = if lines.iter().any(|line| envelope::is_header(line)) {
            envelope::parse(&lines)?
        } else {
            unified::parse(&lines)?
        };
        if files.is_empty() {
            return Err(BadPatch(
                "it names no file; start one with `*** Update File: PATH`, or with `--- PATH` and `+++ PATH`".into(),
            ));
        }
        Ok(files)
    }
}

impl Hunk {
    /// Whether the line is one of a hunk's.
    fn take(&mut self, line: &str) -> bool {
        // Models drop the space from an empty line of context.
        let (mark, text) = line.split_at_checked(1).unwrap_or((if line.is_empty() { " " } else { "" }, ""));
        // Git quotes a byte order mark as part of the first line.
        let text = text.trim_start_matches('\u{FEFF}');
        if matches!(mark, " " | "-") {
            self.old.extend([text, "\n"]);
        }
        if matches!(mark, " " | "+") {
            self.new.extend([text, "\n"]);
        }
        matches!(mark, " " | "-" | "+")
    }

    /// `from` is where the hunk before it ended.
    fn place(&self, text: &str, from: usize) -> Result<Place, Miss> {
        let anchored = self.anchors.iter().try_fold(None, |after: Option<Range<usize>>, anchor| {
            let is_anchor = |line: &crate::Line| loose_key(line.content).starts_with(&loose_key(anchor));
            let mut found: Vec<_> = lines(text)
                .filter(|line| line.start >= after.as_ref().map_or(0, |outer| outer.end) && is_anchor(line))
                .collect();
            if found.iter().any(|line| loose_key(line.content) == loose_key(anchor)) {
                found.retain(|line| loose_key(line.content) == loose_key(anchor));
            }
            // Only an anchor that names one line can settle a choice.
            if let [only] = found[..] { Some(Some(only.start..only.end())) } else { None }
        });
        let anchor = anchored.flatten();
        let stated = self.lines_above.map(|count| lines(text).nth(count).map_or(text.len(), |line| line.start));
        if self.old.is_empty() {
            let at = match (stated, anchor, self.anchors.last()) {
                (None, None, Some(wanted)) => return Err(Miss::absent(text, wanted)),
                (_, anchor, _) => {
                    stated.or(anchor.filter(|_| !self.is_at_end).map(|line| line.end)).unwrap_or(text.len())
                }
            };
            return Ok(Place { range: at..at, new: Style::of(text).conform(&self.new, true) });
        }
        let mut places = line_places(text, &self.old, &self.new);
        if let Some(anchor) = &anchor {
            places.retain(|place| place.range.start >= anchor.start);
        }
        narrow(&mut places, |place| Some(place.range.start) == stated);
        narrow(&mut places, |place| self.is_at_end && text[place.range.end..].trim().is_empty());
        narrow(&mut places, |place| place.range.start >= from);
        match places.len() {
            0 => Err(Miss::absent(text, &self.old)),
            2.. if anchor.is_none() => Err(Miss::ambiguous(text, places.iter().map(|place| place.range.start))),
            _ => Ok(places.swap_remove(0)),
        }
    }
}

/// Keeps the places that a clue points to, if it points to any.
fn narrow(places: &mut Vec<Place>, clue: impl Fn(&Place) -> bool) {
    if places.iter().any(&clue) {
        places.retain(clue);
    }
}

impl Hunks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn append(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    /// The edits of `text` that all the hunks make, or which hunk does not fit.
    pub fn apply(&self, text: &str) -> Result<EditSet, BadPatch> {
        let mut even = Normalized::new(text).text;
        let had_final_newline = even.is_empty() || even.ends_with('\n');
        even.extend((!had_final_newline).then_some('\n'));
        let (mut edits, mut from) = (Vec::new(), 0);
        for (hunk, number) in self.0.iter().zip(1..) {
            let failed = |miss| BadPatch(format!("hunk {number} of {}: {miss}", self.0.len()));
            let Place { range, new } = hunk.place(&even, from).map_err(failed)?;
            // Neighbouring hunks may share lines of context.
            let changed = EditSet::by_line(&even[range.clone()], &new).shifted(range.start);
            from = changed.iter().last().map_or(range.start, |edit| edit.range.end);
            edits.extend(changed);
        }
        let overlap = |overlap: crate::Overlap| {
            BadPatch(format!("two hunks change line {}", crate::line_number(&even, overlap.at)))
        };
        let mut patched = EditSet::new(edits).map_err(overlap)?.apply(&even);
        if !self.0.iter().find_map(|hunk| hunk.final_newline).unwrap_or(had_final_newline) && patched.ends_with('\n') {
            patched.pop();
        }
        Ok(EditSet::rewrite(text, 0..text.len(), &patched))
    }

    /// Adds the hunk that `body` holds, unless it is empty. Returns the index of a line that is no part of one.
    fn push(&mut self, mut hunk: Hunk, body: &[&str]) -> Result<(), usize> {
        let end = body.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1);
        for (index, line) in body[..end].iter().enumerate() {
            if line.starts_with("\\ ") {
                let was_removed = index > 0 && body[index - 1].starts_with('-');
                (hunk.final_newline, hunk.is_at_end) = (Some(was_removed && hunk.final_newline.is_none()), true);
            } else if !hunk.take(line) {
                return Err(index);
            }
        }
        self.0.extend((end > 0).then_some(hunk));
        Ok(())
    }
}

fn stray(lines: &[&str], index: usize) -> BadPatch {
    let line = &lines[index][..lines[index].floor_char_boundary(80)];
    BadPatch(format!("line {} of the patch, `{line}`, must start with a space, `-` or `+`", index + 1))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn patched(text: &str, patch: &str) -> Result<String, BadPatch> {
        let FilePatch::Update { hunks, .. } = FilePatch::parse(patch)?.remove(0) else { panic!("not an update") };
        Ok(hunks.apply(text)?.apply(text))
    }

    /// `hunks` must work under both kinds of header.
    #[track_caller]
    fn check(text: &str, hunks: &str, expected: Result<&str, &str>) {
        for patch in [
            format!("*** Begin Patch\n*** Update File: f\n{hunks}\n*** End Patch"),
            format!("```diff\n--- a/f\n+++ b/f\n{hunks}\n```\n"),
        ] {
            match (patched(text, &patch), expected) {
                (Err(error), Err(part)) => assert!(error.0.contains(part), "{error}"),
                (result, _) => assert_eq!(result.as_deref().ok(), expected.ok(), "{result:?}"),
            }
        }
    }

    #[test]
    fn a_hunk_is_placed_by_its_context_and_takes_on_the_files_manner() {
        check("a\r\nb\r\nc\r\n", "@@ -7,9 +7,1 @@\n a\n-b\n+B\n+b2", Ok("a\r\nB\r\nb2\r\nc\r\n"));
        check("a\nb", "@@\n b\n+c", Ok("a\nb\nc"));
        check("if a {\n\tb\n}\n", "@@\n if a {\n-    b\n+    c", Ok("if a {\n\tc\n}\n"));
        check("a\n\nb\nc\n", "@@\n a\n\n-b\n\n@@\n c\n+d", Ok("a\n\nc\nd\n"));
        check("a\nb\nc\n", "@@\n-a\n+A\n b\n@@\n b\n-c\n+C", Ok("A\nb\nC\n"));
        check("max\nx\n", "@@\n-x", Ok("max\n"));
    }

    #[test]
    fn a_choice_between_places_needs_a_clue() {
        let text = "fn a() {\n  x\n}\nfn b() {\n  x\n}\n";
        let second = text.replace("b() {\n  x", "b() {\n  y");
        check(text, "@@\n-  x\n+  y", Err("2 places (lines 2, 5)"));
        check(text, "@@ -4,1 +4,1 @@\n-  x\n+  y", Err("2 places"));
        check(text, "@@ -5,1 +5,1 @@\n-  x\n+  y", Ok(&second));
        check(text, "@@ fn b()\n-  x\n+  y", Ok(&second));
        check(text, "@@ fn\n-  x\n+  y", Err("2 places"));
    }

    #[test]
    fn the_hunk_that_does_not_fit_is_named() {
        check(
            "a\nb\nc\n",
            "@@\n-a\n+A\n@@\n-absent\n+B\n@@\n-c\n+C",
            Err("hunk 2 of 3: the text to replace was not found"),
        );
        check("a\n", "@@\n-a\n+b\n@@\n-a\n+c", Err("two hunks change line 1"));
        check("a\n```\nb\n", "@@\n-a\n```\n-b", Err("must start with"));
        check("a\n", "@@\n-a\noops\n+b", Err("`oops`, must start with"));
    }

    #[test]
    fn the_last_line_end_changes_only_when_the_patch_says_so() {
        check("a", "@@\n-a\n\\ No newline at end of file\n+a", Ok("a\n"));
        check("a\n", "@@\n-a\n+b\n\\ No newline at end of file", Ok("b"));
    }

    #[test]
    fn a_patch_reads_as_git_prints_it() {
        let patch =
            "--- \"a/\\303\\251 x\"\n+++ \"b/\\303\\251 x\"\n@@ -1 +1 @@\n-\u{FEFF}a\n+\u{FEFF}b\n-- \n2.39.0\n\n";
        assert!(matches!(&FilePatch::parse(patch).unwrap()[..], [FilePatch::Update { path, .. }] if path == "é x"));
        assert_eq!(patched("a\n", patch).unwrap(), "b\n");
    }

    #[test]
    fn files_are_added_deleted_and_moved_in_both_formats() {
        let envelope = "*** Begin Patch\n*** Add File: new\n+x\n\n+y\n*** Delete File: old\n*** Update File: a b\n*** Move to: c\n*** End Patch";
        let unified = "--- /dev/null\n+++ b/new\t2020-01-01\n@@ -0,0 +1,3 @@\n+x\n+\n+y\ndiff --git a/old b/old\ndeleted file mode 100644\n\
                       index e69de29..0000000\ndiff --git a/a b b/c\nrename from a b\nrename to c\n";
        let expected = [
            FilePatch::Add { path: "new".into(), text: "x\n\ny\n".into() },
            FilePatch::Delete { path: "old".into(), hunks: Hunks::default() },
            FilePatch::Update { path: "a b".into(), move_to: Some("c".into()), hunks: Hunks::default() },
        ];
        assert_eq!([envelope, unified].map(|patch| FilePatch::parse(patch).unwrap()), [&expected[..]; 2]);
    }

    const RANGE: &str = "@@( -([0-9]|18446744073709551615)(,[01])? \\+1| [aé])?( @@)?";
    const LINE: &str = "[ +é-]?[ \t]{0,2}[aé]{0,2}[ \r]?";
    const HEADERS: [&str; 20] = [
        "*** Add File: f",
        "*** Update File: f",
        "*** Delete File:",
        "*** Move to: é",
        "*** End of File",
        "*** End Patch",
        "--- a/f",
        "+++ b/f",
        "--- /dev/null",
        "+++ /dev/null",
        "--- \"a/\\30é\\\"",
        "+++ \"b/\\303\\é\"",
        "diff --git a/f b/f",
        "new file mode 100644",
        "rename from f",
        "rename to g",
        "\\ No newline at end of file",
        "```",
        "-- ",
        "2.47",
    ];

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 2000, ..crate::seeded() })]

        #[test]
        fn a_real_diff_applies_exactly(old in "([ab-]{0,3}\n){0,12}a?", new in "([ab+]{0,3}\n){0,12}b?", context in 0..3_usize) {
            prop_assume!(old != new);
            let patch = format!("--- f\n+++ f\n{}", crate::unified_diff(&old, &new, context));
            prop_assert_eq!(patched(&old, &patch), Ok(new));
        }

        #[test]
        fn fuzzed_patches_are_refused_or_fit_their_file(
            start in "(\\*\\*\\* Update File: f\n|--- a/f\n\\+\\+\\+ b/f\n)?(@@\n)?",
            lines in prop::collection::vec(prop_oneof![1 => prop::sample::select(&HEADERS).prop_map(String::from), 1 => RANGE, 6 => LINE], 0..12),
            text in "\u{FEFF}?([ \t]{0,2}[aé]{0,2} ?(\n|\r\n|\r)){0,6}a?",
        ) {
            for file in FilePatch::parse(&(start + &lines.join("\n"))).unwrap_or_default() {
                if let FilePatch::Update { hunks, .. } | FilePatch::Delete { hunks, .. } = file
                    && let Ok(edits) = hunks.apply(&text)
                {
                    let added: usize = hunks.0.iter().map(|hunk| hunk.new.matches('é').count()).sum();
                    prop_assert!(edits.apply(&text).matches('é').count() <= text.matches('é').count() + added);
                }
            }
        }
    }
}
