//! A table whose widest columns give way, and wrap, until it fits.

use ratatui::text::{Line, Span};

use super::{Lines, Theme, wrap::wrap};

const GAP: usize = 2;

/// The first row is the header.
pub(crate) fn table(rows: &[Vec<Vec<Span<'static>>>], width: usize, theme: &Theme) -> Lines {
    let count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let natural = |column| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell: &Vec<Span>| cell.iter().map(Span::width).sum()).max()
    };
    let mut widths: Vec<usize> = (0..count).map(|column| natural(column).unwrap_or(0).clamp(1, width.max(1))).collect();
    let room = width.saturating_sub(GAP * count.saturating_sub(1)).max(count);
    while widths.iter().sum::<usize>() > room {
        widths.iter_mut().max().into_iter().for_each(|widest| *widest -= 1);
    }
    let mut lines = Lines::new();
    for (index, row) in rows.iter().enumerate() {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, &width)| wrap(cell, width)).collect();
        for depth in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let padded = |(cell, width): (&Lines, &usize)| {
                let line = cell.get(depth).cloned().unwrap_or_default();
                let gap = Span::raw(" ".repeat((width + GAP).saturating_sub(line.width())));
                line.spans.into_iter().chain([gap])
            };
            let spans = cells.iter().zip(&widths).flat_map(padded);
            lines.push(spans.map(|span| if index == 0 { span.patch_style(theme.key) } else { span }).collect());
        }
        if index == 0 {
            let rules: Vec<_> = widths.iter().map(|&width| "─".repeat(width)).collect();
            lines.push(Line::from(Span::styled(rules.join(&" ".repeat(GAP)), theme.border)));
        }
    }
    lines
}
