//! Turns text into styled lines of a given width. Nothing here knows of chats or keys.

pub(crate) mod diff;
mod highlight;
pub(crate) mod markdown;
mod table;
mod theme;
pub(crate) mod wrap;

pub(crate) use highlight::Highlighter;
use ratatui::{
    Frame,
    layout::Rect,
    style::Style,
    text::{Line, Span},
    widgets::{Block, BorderType, Clear, Padding},
};
pub(crate) use table::table;
pub(crate) use theme::Theme;

pub(crate) type Lines = Vec<Line<'static>>;

/// Text from elsewhere, with its control characters made visible.
pub(crate) fn span(text: &str, style: Style) -> Span<'static> {
    Span::styled(pairls_protocol::harmless(text).replace('\t', "    "), style)
}

/// Keys and what they do.
pub(crate) fn hints(pairs: &[(&str, &str)], theme: &Theme) -> Line<'static> {
    pairs
        .iter()
        .flat_map(|(key, action)| [span(&format!(" {key} "), theme.key), span(&format!("{action} "), theme.dim)])
        .collect()
}

/// Draws a titled box over whatever is there, and returns its inside.
pub(crate) fn boxed(frame: &mut Frame, area: Rect, title: Line<'static>, footer: Line<'static>, border: Style) -> Rect {
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(border).padding(Padding::horizontal(1));
    let block = block.title(title).title_bottom(footer);
    let inside = block.inner(area);
    frame.render_widget(Clear, area);
    frame.render_widget(block, area);
    inside
}

pub(crate) fn draw_lines<'a>(frame: &mut Frame, area: Rect, lines: impl IntoIterator<Item = &'a Line<'a>>) {
    lines.into_iter().zip(area.rows()).for_each(|(line, row)| frame.render_widget(line, row));
}

pub(crate) fn inside_margins(screen: Rect) -> Rect {
    screen.inner(ratatui::layout::Margin::new(u16::from(screen.width >= 40), 0))
}

/// Text is made harmless as it is styled. This is for what is not, such as the draft.
pub(crate) fn replace_controls(frame: &mut Frame) {
    for cell in frame.buffer_mut().content.iter_mut().filter(|cell| cell.symbol().contains(char::is_control)) {
        cell.set_char(char::REPLACEMENT_CHARACTER);
    }
}
