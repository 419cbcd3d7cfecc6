//! Catches a model that drops code and leaves a comment saying that the code is still there.

use crate::{EditSet, lines};

/// Fewer lost lines than this may well be meant.
const SUSPECT_LOSS: usize = 10;
const COMMENT_STARTS: &[&str] = &["//", "#", "/*", "*", "<!--", "--", ";", "%", "{/*", "(*", "[", "(", "...", "…"];
const PHRASES: &[&str] = &[
    "rest of",
    "the rest",
    "remaining",
    "unchanged",
    "existing code",
    "existing content",
    "previous code",
    "same as before",
    "as before",
    "stays the same",
    "remains the same",
    "remain the same",
    "omitted",
    "for brevity",
    "no changes",
    "truncated",
];

/// The line of `new` that stands in for lines of `old`, if there is one.
pub fn elision<'a>(old: &str, new: &'a str) -> Option<&'a str> {
    if lines(old).count() < lines(new).count() + SUSPECT_LOSS {
        return None;
    }
    let added = EditSet::by_line(new, old).into_iter().flat_map(|edit| lines(&new[edit.range]));
    added.map(|line| line.content.trim()).find(|line| is_placeholder(line) && !old.contains(line))
}

fn is_placeholder(line: &str) -> bool {
    let Some(start) = COMMENT_STARTS.iter().find(|start| line.starts_with(**start)) else { return false };
    let comment = line[start.len()..].trim_start().to_lowercase();
    comment.starts_with("...") || comment.starts_with('…') || PHRASES.iter().any(|phrase| comment.contains(phrase))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placeholder_counts_only_where_lines_were_lost() {
        let old: String = (0..300).map(|number| format!("line {number}\n")).collect();
        for placeholder in ["// The rest is unchanged.", "# ...", "<!-- existing code -->", "... (remaining functions)"]
        {
            assert_eq!(elision(&old, &format!("line 0\n  {placeholder}\n")), Some(placeholder));
            assert_eq!(elision(&old, &format!("{placeholder}\n{old}")), None);
        }
        assert_eq!(elision(&old, "// A shorter way.\nlet remaining = 0;\n"), None);
    }
}
