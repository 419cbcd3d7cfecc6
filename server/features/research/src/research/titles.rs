//! What a source is called. A title may become the topic, so it must say something.

use std::sync::LazyLock;

use regex::Regex;

const MAX_CHARS: usize = 120;
/// How the lines start that a reader adds to what it has read.
const LABELS: [&str; 7] = ["=== ", "[Header: ", "[Footer: ", "[Picture", "[This page ", "[The page ", "[Note: "];

/// What programs put where the author has given no title.
#[expect(clippy::unwrap_used, reason = "the pattern is fixed")]
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let names = "untitled|unnamed|unknown|unspecified|anonymous|none|null|no title|title|new|document|presentation|slide|\
                 book|page|powerpoint|word";
    Regex::new(&format!(
        r"(?i)^(?:(?:{names})|[\W\d_])*$|^microsoft \w+ - |^\S+\.(?:docx?|pptx?|xlsx?|od[tps]|pdf|dvi|tex|indd)$"
    ))
    .unwrap()
});

fn own_lines(text: &str) -> impl Iterator<Item = &str> {
    let is_label = |line: &str| LABELS.iter().any(|label| line.starts_with(label));
    text.lines().map(|line| line.trim_matches(['#', ' ', '\t'])).filter(move |line| !line.is_empty() && !is_label(line))
}

pub(super) fn has_text(text: &str) -> bool {
    own_lines(text).next().is_some()
}

/// The first of the `stated` titles that says something, or else the first such line. Empty if there is none.
pub(super) fn title_of(stated: &[&str], text: &str) -> String {
    let body = text.strip_prefix("---").and_then(|rest| rest.split_once("\n---")).map_or(text, |(_, body)| body);
    let lines = own_lines(body).filter(|line| !line.starts_with(['=', '|', '-']));
    let mut titles = stated.iter().map(|title| title.trim()).chain(lines);
    titles.find(|title| !PLACEHOLDER.is_match(title)).unwrap_or_default().chars().take(MAX_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_that_says_nothing_gives_way_to_the_first_line() {
        let text = "=== Page 1 ===\n[Header: Draft]\n1\n# Bee dances\nMore.";
        for stated in
            ["", "untitled", "Untitled Document", "(anonymous)", "Document1", "Microsoft Word - a b.doc", "a.dvi"]
        {
            assert_eq!(title_of(&[stated], text), "Bee dances", "{stated}");
        }
        assert_eq!(title_of(&["Untitled works of art"], text), "Untitled works of art");
        assert!(!has_text("=== Page 1 ===\n[This page has no text. It may be a picture.]"));
    }
}
