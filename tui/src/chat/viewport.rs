//! The part of a chat that is on screen. Only the entries in it are laid out, so a frame costs the same in any chat.

use ratatui::{
    Frame,
    layout::{Position, Rect},
    style::Style,
    text::Line,
};
use unicode_width::UnicodeWidthStr;

use super::{Content, Look};
use crate::render::Lines;

#[derive(Default)]
pub(crate) struct Viewport {
    /// The entry and line at the top. `None` follows the end.
    top: Option<Spot>,
    area: Rect,
    /// The entry and text of each row in the last frame.
    rows: Vec<(usize, String)>,
    /// Where a drag began, and where it is.
    pub(crate) selection: Option<(Position, Position)>,
    /// The line that a search last found.
    found: Option<Spot>,
    /// Whether the terminal's scrollback has the chat's start, which the screen then does not repeat.
    pub(crate) uses_scrollback: bool,
}

type Spot = (usize, usize);

/// The entries as lines of one width.
struct Page<'a> {
    content: &'a mut Content,
    look: &'a mut Look,
    width: usize,
}

impl Page<'_> {
    fn lines(&mut self, index: usize) -> &[Line<'static>] {
        self.content.lines(index, self.width, self.look)
    }

    fn moved(&mut self, (mut index, line): Spot, by: isize) -> Spot {
        let mut line = line.min(self.lines(index).len().saturating_sub(1)) as isize + by;
        while line < 0 && index > 0 {
            index -= 1;
            line += self.lines(index).len() as isize;
        }
        while index < self.content.entries.len() && line >= self.lines(index).len() as isize {
            line -= self.lines(index).len() as isize;
            index += 1;
        }
        (index, line.max(0) as usize)
    }

    /// The top of the view that shows the end.
    fn last_top(&mut self, height: u16) -> Spot {
        self.moved((self.content.entries.len(), 0), -(height as isize))
    }
}

impl Viewport {
    pub(crate) fn follow(&mut self) {
        (self.top, self.found) = (None, None);
    }

    pub(crate) fn is_following(&self) -> bool {
        self.top.is_none()
    }

    pub(crate) fn height(&self) -> isize {
        self.area.height as isize
    }

    fn page<'a>(&self, content: &'a mut Content, look: &'a mut Look) -> Page<'a> {
        Page { content, look, width: self.area.width.into() }
    }

    pub(crate) fn scroll(&mut self, by: isize, content: &mut Content, look: &mut Look) {
        let mut page = self.page(content, look);
        let last_top = page.last_top(self.area.height);
        self.top = Some(page.moved(self.top.unwrap_or(last_top), by)).filter(|top| *top < last_top);
    }

    /// Whether the user has scrolled back to within a few entries of the first.
    pub(crate) fn is_near_start(&self) -> bool {
        self.top.is_some_and(|(index, _)| index < 20)
    }

    /// Keeps its place when entries are put before all others.
    pub(super) fn shift(&mut self, entries: usize) {
        [&mut self.top, &mut self.found].into_iter().flatten().for_each(|(index, _)| *index += entries);
    }

    pub(crate) fn go_to(&mut self, entry: usize) {
        self.top = Some((entry, 0));
    }

    /// Folds or unfolds the entry at a place on screen, and leaves the view where it is.
    pub(crate) fn toggle(&mut self, at: Position, content: &mut Content, look: &mut Look) {
        let row = self.rows.get(usize::from(at.y.saturating_sub(self.area.y))).filter(|_| self.area.contains(at));
        let Some(&(index, _)) = row.filter(|(index, _)| *index < content.entries.len()) else { return };
        self.top = Some(self.top.unwrap_or_else(|| self.page(content, look).last_top(self.area.height)));
        content.entries[index].is_unfolded = Some(!content.entries[index].is_unfolded.unwrap_or(look.is_detailed));
    }

    /// Goes to the next line with `query` in it, unfolding its entry. Returns whether there is one.
    pub(crate) fn find(&mut self, query: &str, is_backward: bool, content: &mut Content, look: &mut Look) -> bool {
        let (from, query) = (self.found.unwrap_or((content.entries.len(), 0)), query.to_ascii_lowercase());
        let has = |text: &str| text.to_ascii_lowercase().contains(&query);
        let mut page = self.page(content, look);
        let count = page.content.entries.len();
        let order: Vec<_> =
            if is_backward { (0..count.min(from.0 + 1)).rev().collect() } else { (from.0..count).collect() };
        for index in order {
            if !page.content.texts(index).iter().any(|text| has(text)) {
                continue;
            }
            if !page.lines(index).iter().any(|line| has(&line.to_string())) {
                page.content.entries[index].is_unfolded = Some(true);
            }
            let lines = page.lines(index).iter().enumerate().filter(|(_, line)| has(&line.to_string()));
            let mut spots: Vec<_> = lines.map(|(line, _)| (index, line)).collect();
            // The match may be split between two lines.
            spots.extend(spots.is_empty().then_some((index, 0)));
            let next = if is_backward {
                spots.into_iter().rfind(|spot| *spot < from)
            } else {
                spots.into_iter().find(|spot| *spot > from)
            };
            if let Some(spot) = next {
                (self.found, self.top) = (Some(spot), Some(page.moved(spot, -self.height() / 2)));
                return true;
            }
        }
        false
    }

    /// The text that has been dragged over, less the margins.
    pub(crate) fn selected_text(&self) -> String {
        let piece = |(row, (_, text)): (Rect, &(usize, String))| {
            let columns = self.selected_columns(row)?;
            let kept = text.char_indices().filter(|(at, _)| columns.contains(&(row.x + text[..*at].width() as u16)));
            Some(kept.map(|(_, char)| char).collect::<String>().trim_end().to_owned())
        };
        self.area.rows().zip(&self.rows).filter_map(piece).collect::<Vec<_>>().join("\n")
    }

    fn selected_columns(&self, row: Rect) -> Option<std::ops::Range<u16>> {
        let (from, to) = self.selection.filter(|(from, to)| from != to)?;
        let (first, last) = ((from.y, from.x).min((to.y, to.x)), (from.y, from.x).max((to.y, to.x)));
        let start = if row.y == first.0 { first.1.max(row.x + 2) } else { row.x + 2 };
        (first.0..=last.0).contains(&row.y).then_some(start..if row.y == last.0 { last.1 + 1 } else { row.right() })
    }

    /// The finished lines above the view that the terminal's scrollback lacks, or `all` that it lacks.
    pub(crate) fn take_unprinted(&mut self, all: bool, content: &mut Content, look: &mut Look) -> Lines {
        let (mut page, mut lines) = (self.page(content, look), Lines::new());
        if self.area.is_empty() || !(all || self.is_following()) {
            return lines;
        }
        let (mut index, mut line) = page.content.first_unprinted(page.width);
        let end = page.last_top(if all { 0 } else { self.area.height });
        while (index, line) < end && (all || !page.content.is_running(index)) {
            let count = if index == end.0 { end.1 } else { page.lines(index).len() };
            lines.extend(page.lines(index).iter().take(count).skip(line).cloned());
            page.content.entries[index].printed = Some((count, page.width));
            (index, line) = (index + 1, 0);
        }
        lines
    }

    pub(crate) fn draw(&mut self, frame: &mut Frame, area: Rect, content: &mut Content, look: &mut Look, query: &str) {
        self.area = area;
        let selected = look.theme.selected;
        let mut page = self.page(content, look);
        let last_top = page.last_top(area.height);
        self.top = self.top.map(|top| page.moved(top, 0)).filter(|top| *top < last_top);
        let unprinted = if self.uses_scrollback { page.content.first_unprinted(page.width) } else { (0, 0) };
        let has_ended = unprinted.1 >= page.lines(unprinted.0).len();
        let unprinted = page.moved(if has_ended { (unprinted.0 + 1, 0) } else { unprinted }, 0);
        let (mut index, mut line) = self.top.unwrap_or(last_top.max(unprinted));
        self.rows.clear();
        for row in area.rows() {
            let Some(shown) = page.lines(index).get(line) else { break };
            frame.render_widget(shown, row);
            let text = shown.to_string();
            let mut mark = |columns: std::ops::Range<u16>, style: Style| {
                frame
                    .buffer_mut()
                    .set_style(Rect::new(columns.start, row.y, columns.len() as u16, 1).intersection(row), style);
            };
            let (folded, style) = (
                text.to_ascii_lowercase(),
                if self.found == Some((index, line)) { selected } else { Style::new().reversed() },
            );
            for (at, found) in folded.match_indices(&query.to_ascii_lowercase()).filter(|_| !query.is_empty()) {
                let start = row.x + text[..at].width() as u16;
                mark(start..start + found.width() as u16, style);
            }
            self.selected_columns(row).into_iter().for_each(|columns| mark(columns, selected));
            self.rows.push((index, text));
            (index, line) = page.moved((index, line), 1);
        }
    }
}
