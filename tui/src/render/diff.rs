//! Changed lines, with the changed words in them marked.

use ratatui::{style::Style, text::Span};
use similar::{
    ChangeTag, DiffOp,
    algorithms::{Capture, Compact, Replace, myers},
};

use super::{Lines, Theme, span, wrap::Margin};

/// Beyond this, comparing words would take longer than a frame, and tell little.
const MAX_COMPARED_BYTES: usize = 4_000;

/// The lines that go, and then those that come.
pub(crate) fn change(old: &str, new: &str, width: usize, theme: &Theme) -> Lines {
    let [mut gone, mut come] = [vec![span(old, theme.removed[0])], vec![span(new, theme.added[0])]];
    if old.len() + new.len() <= MAX_COMPARED_BYTES {
        let (old_words, new_words) = (words(old), words(new));
        let compared = compare(&old_words, &new_words);
        // Where little is left of the old text, marking nearly every word helps nobody.
        if similar::diff_ratio(&compared, old_words.len(), new_words.len()) > 0.5 {
            let side = |own: ChangeTag, styles: [Style; 2]| {
                let changes = compared.iter().flat_map(|operation| operation.iter_changes(&old_words, &new_words));
                let changes = changes.filter(|change| [own, ChangeTag::Equal].contains(&change.tag()));
                changes.map(|change| span(change.value(), styles[usize::from(change.tag() == own)])).collect()
            };
            (gone, come) = (side(ChangeTag::Delete, theme.removed), side(ChangeTag::Insert, theme.added));
        }
    }
    [marked("- ", gone, theme.removed[0], width), marked("+ ", come, theme.added[0], width)].concat()
}

fn compare(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let mut found = Compact::new(Replace::new(Capture::new()), old, new);
    let Ok(()) = myers::diff(&mut found, old, 0..old.len(), new, 0..new.len());
    found.into_inner().into_inner().into_ops()
}

/// A hunk, with at most `context_rows` of the lines on each side.
pub(crate) fn hunk(hunk: &pairls_protocol::changes::Hunk, context_rows: usize, width: usize, theme: &Theme) -> Lines {
    let context = |text: &str| marked("  ", vec![span(text, theme.dim)], theme.dim, width);
    let (mut above, mut below) = (context(&hunk.above), context(&hunk.below));
    above.drain(..above.len().saturating_sub(context_rows));
    below.truncate(context_rows);
    [above, change(&hunk.old_text, &hunk.new_text, width, theme), below].concat()
}

/// Text with unified diffs in it, as an edit's result has.
pub(crate) fn unified(text: &str, width: usize, theme: &Theme) -> Lines {
    let all: Vec<_> = text.lines().filter(|line| !line.starts_with("\\ ")).collect();
    let is_change = |line: &str| line.starts_with(['-', '+']);
    let run = |run: &[&str]| {
        let side = |mark| {
            run.iter().filter_map(|line| line.strip_prefix(mark)).flat_map(|line| [line, "\n"]).collect::<String>()
        };
        match run[0] {
            line if is_change(line) => change(&side('-'), &side('+'), width, theme),
            line if line.starts_with("@@") => {
                let number = line.split('+').nth(1).unwrap_or_default();
                let number: String = number.chars().take_while(char::is_ascii_digit).collect();
                Margin::default().text(&format!("⋯ line {number}"), theme.border, width)
            }
            line => match line.strip_prefix(' ') {
                Some(context) => Margin::hanging("  ", Style::new()).text(context, theme.dim, width),
                None => Margin::default().text(line, theme.dim, width),
            },
        }
    };
    all.chunk_by(|a, b| is_change(a) && is_change(b)).flat_map(run).collect()
}

fn marked(mark: &str, spans: Vec<Span<'static>>, style: Style, width: usize) -> Lines {
    let mut lines = vec![Vec::new()];
    for piece in &spans {
        for (index, part) in piece.content.split('\n').enumerate() {
            lines.extend((index > 0).then(Vec::new));
            lines
                .last_mut()
                .into_iter()
                .filter(|_| !part.is_empty())
                .for_each(|line| line.push(Span::styled(part.to_owned(), piece.style)));
        }
    }
    lines.pop_if(|last| last.is_empty());
    lines.iter().flat_map(|line| Margin::hanging(mark, style).wrap(line, width)).collect()
}

/// Names, and every other character on its own. A CRLF stays whole.
fn words(text: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let name = rest.find(|char: char| !char.is_alphanumeric() && char != '_').unwrap_or(rest.len());
        let word;
        (word, rest) = rest.split_at(name.max(if rest.starts_with("\r\n") { 2 } else { first.len_utf8() }));
        words.push(word);
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_changed_words_are_marked() {
        let lines = change("let total = a - b;\r\n", "let sum = a + b;\r\n", 40, &Theme::DARK);
        let marked = lines[1].spans.iter().filter(|span| span.style == Theme::DARK.added[1]);
        assert_eq!(marked.map(|span| &*span.content).collect::<Vec<_>>(), ["sum", "+"]);
        assert_eq!(
            lines.iter().map(ToString::to_string).collect::<Vec<_>>(),
            ["- let total = a - b;", "+ let sum = a + b;"]
        );
    }
}
