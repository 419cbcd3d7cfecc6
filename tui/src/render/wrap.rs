//! Breaks styled text into lines.

use ratatui::{
    style::Style,
    text::{Line, Span},
};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::{Lines, span};

/// What stands before a paragraph's first line, and before the others. Both are equally wide.
#[derive(Clone, Default)]
pub(crate) struct Margin {
    pub(crate) first: Vec<Span<'static>>,
    pub(crate) rest: Vec<Span<'static>>,
}

impl Margin {
    /// A mark on the first line alone.
    pub(crate) fn hanging(mark: &str, style: Style) -> Self {
        Self { first: vec![span(mark, style)], rest: vec![" ".repeat(mark.width()).into()] }
    }

    pub(crate) fn solid(mark: &str, style: Style) -> Self {
        Self { first: vec![span(mark, style)], rest: vec![span(mark, style)] }
    }

    pub(crate) fn width(&self) -> usize {
        self.first.iter().map(Span::width).sum()
    }

    /// Puts lines that already fit behind it.
    pub(crate) fn before(&self, lines: Lines) -> Lines {
        let margins = [&self.first].into_iter().chain(std::iter::repeat(&self.rest));
        lines
            .into_iter()
            .zip(margins)
            .map(|(line, margin)| margin.iter().cloned().chain(line.spans).collect())
            .collect()
    }

    pub(crate) fn wrap(&self, spans: &[Span<'static>], width: usize) -> Lines {
        self.before(wrap(spans, width.saturating_sub(self.width())))
    }

    pub(crate) fn text(&self, text: &str, style: Style, width: usize) -> Lines {
        self.wrap(&[span(text, style)], width)
    }
}

/// Breaks at spaces where it can, and at every line end. There is always a line.
pub(crate) fn wrap(spans: &[Span<'static>], width: usize) -> Lines {
    let (mut lines, mut cells, mut used) = (Vec::new(), Vec::<(&str, Style)>::new(), 0);
    let all = spans.iter().flat_map(|span| span.content.graphemes(true).map(|grapheme| (grapheme, span.style)));
    for (grapheme, style) in all {
        if grapheme == "\n" {
            lines.push(joined(cells.drain(..)));
            used = 0;
            continue;
        }
        if used + grapheme.width() > width && !cells.is_empty() {
            let after_space = cells.iter().rposition(|(cell, _)| *cell == " ").map(|at| at + 1);
            // A space of the indentation is no place to break.
            let is_word_end = |at: &usize| grapheme != " " && cells[..*at].iter().any(|(cell, _)| *cell != " ");
            lines.push(joined(cells.drain(..after_space.filter(is_word_end).unwrap_or(cells.len()))));
            used = cells.iter().map(|(cell, _)| cell.width()).sum();
            if grapheme == " " {
                continue;
            }
        }
        cells.push((grapheme, style));
        used += grapheme.width();
    }
    lines.push(joined(cells.into_iter()));
    lines
}

fn joined<'a>(cells: impl Iterator<Item = (&'a str, Style)>) -> Line<'static> {
    let mut spans: Vec<Span> = Vec::new();
    for (cell, style) in cells {
        match spans.last_mut().filter(|last| last.style == style) {
            Some(last) => last.content.to_mut().push_str(cell),
            None => spans.push(Span::styled(cell.to_owned(), style)),
        }
    }
    spans.into()
}

/// Lays a background under lines, up to `width`.
pub(crate) fn filled(lines: Lines, background: Style, width: usize) -> Lines {
    let fill = |line: Line<'static>| {
        let gap = Span::raw(" ".repeat(width.saturating_sub(line.width())));
        line.spans
            .into_iter()
            .chain([gap])
            .map(|span| Span::styled(span.content, background.patch(span.style)))
            .collect()
    };
    lines.into_iter().map(fill).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_is_too_wide_and_no_word_is_lost() {
        let text = "  one two 你好😀你好 averyveryverylongword e\u{301}\n\nlast";
        for width in 2..30 {
            let lines = wrap(&[Span::raw(text)], width);
            assert!(lines.iter().all(|line| line.width() <= width), "{width}: {lines:?}");
            assert_eq!(
                lines.iter().map(Line::to_string).collect::<String>().replace(' ', ""),
                text.replace([' ', '\n'], "")
            );
        }
    }
}
