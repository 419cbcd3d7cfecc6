//! The draft: its text, its images, the completion menu, and the way back through earlier messages.

mod vim;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use pairls_protocol::request::{Completion, Completions};
use ratatui::{Frame, layout::Rect, style::Style, text::Line, widgets::Clear};
use ratatui_textarea::{CursorMove, TextArea, WrapMode};
use unicode_width::UnicodeWidthStr;
use vim::{Draft, Vim};

use crate::render::{
    Theme, boxed, draw_lines, span,
    wrap::{filled, wrap},
};

const MAX_HEIGHT: usize = 10;
const MENU_HEIGHT: usize = 8;

pub(crate) struct Composer {
    area: TextArea<'static>,
    /// In base64.
    pub(crate) images: Vec<String>,
    menu: Completions,
    chosen: usize,
    /// How many messages back the draft is from, and the draft that it took the place of.
    recalled: Option<(usize, String)>,
    vim: Vim,
}

impl Default for Composer {
    fn default() -> Self {
        Self {
            area: text_area(""),
            images: Vec::new(),
            menu: Completions::default(),
            chosen: 0,
            recalled: None,
            vim: Vim::default(),
        }
    }
}

/// With the cursor at the end. The terminal draws that cursor, so that input methods appear in the right place.
pub(crate) fn text_area(text: &str) -> TextArea<'static> {
    let mut area = TextArea::new(text.split('\n').map(str::to_owned).collect());
    area.set_cursor_line_style(Style::new());
    area.set_cursor_style(Style::new());
    area.set_hard_tab_indent(true);
    area.move_cursor(CursorMove::Bottom);
    area.move_cursor(CursorMove::End);
    area
}

pub(crate) fn draw_text_area(frame: &mut Frame, place: Rect, area: &TextArea, has_focus: bool) {
    if place.is_empty() {
        return;
    }
    frame.render_widget(area, place);
    let (cursor, (top, left)) = (area.screen_cursor(), area.scroll_offset());
    let [x, y] = [(cursor.col, left), (cursor.row, top)].map(|(at, hidden)| at.saturating_sub(hidden.into()) as u16);
    if has_focus {
        frame.set_cursor_position((place.x + x.min(place.width), place.y + y.min(place.height - 1)));
    }
}

impl Composer {
    pub(crate) fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    pub(crate) fn set_text(&mut self, text: &str) {
        (self.area, self.menu) = (text_area(text), Completions::default());
    }

    pub(crate) fn take(&mut self) -> (String, Vec<String>) {
        let taken = std::mem::take(self);
        (taken.text(), taken.images)
    }

    pub(crate) fn insert(&mut self, text: &str) {
        self.area.insert_str(text.replace("\r\n", "\n").replace('\r', "\n"));
    }

    pub(crate) fn edit(&mut self, key: KeyEvent) {
        // A recalled message that is changed is the draft from then on.
        self.recalled = None;
        if key.code == KeyCode::Backspace && self.is_empty() {
            self.images.pop();
        }
        // The text area has undo there, where shells have this.
        if key == KeyEvent::new(KeyCode::Char('u'), KeyModifiers::CONTROL) {
            self.area.delete_line_by_head();
        } else {
            self.area.input(key);
        }
    }

    /// Returns whether the key meant something to Vim.
    pub(crate) fn vim_key(&mut self, key: KeyEvent) -> bool {
        let is_plain = (key.modifiers - KeyModifiers::SHIFT).is_empty();
        // A terminal sends Esc and a quick letter as Alt and that letter.
        let is_hasty = key.modifiers == KeyModifiers::ALT && !self.is_empty();
        let (escapes, command) = match key.code {
            KeyCode::Esc => (true, None),
            KeyCode::Char(char) if is_hasty || (is_plain && self.vim.is_normal) => (is_hasty, Some(char)),
            KeyCode::Backspace if self.vim.is_normal => (false, Some('h')),
            _ => return false,
        };
        let ratatui_textarea::DataCursor(row, column) = self.area.cursor();
        let above: usize = self.area.lines()[..row].iter().map(|line| line.chars().count() + 1).sum();
        let mut draft = Draft { text: self.text().chars().collect(), cursor: above + column };
        let has_escaped = escapes && self.vim.escape(&mut draft);
        command.into_iter().for_each(|char| self.vim.key(char, &mut draft));

        let text = String::from_iter(&draft.text);
        if text != self.text() {
            self.set_text(&text);
            self.recalled = None;
        }
        let lines: Vec<_> = draft.text[..draft.cursor].split(|char| *char == '\n').map(<[char]>::len).collect();
        let [row, column] = [lines.len() - 1, lines[lines.len() - 1]].map(|at| at.try_into().unwrap_or(u16::MAX));
        self.area.move_cursor(CursorMove::Jump(row, column));
        has_escaped || command.is_some()
    }

    /// Moves the cursor up or down. From the first or last line, it goes through `history`.
    pub(crate) fn step(&mut self, is_up: bool, history: &[String]) {
        let before = self.area.screen_cursor().row;
        self.area.move_cursor(if is_up { CursorMove::Up } else { CursorMove::Down });
        if self.area.screen_cursor().row != before {
            return;
        }
        let (age, draft) = self.recalled.take().unwrap_or_else(|| (0, self.text()));
        let age = if is_up { (age + 1).min(history.len()) } else { age.saturating_sub(1) };
        self.set_text(history.get(history.len() - age.min(history.len())).unwrap_or(&draft));
        self.recalled = (age > 0).then_some((age, draft));
    }

    /// The draft up to the cursor, if that is in a command or a mention.
    pub(crate) fn to_complete(&self) -> Option<String> {
        let ratatui_textarea::DataCursor(row, column) = self.area.cursor();
        let line: String = self.area.lines()[row].chars().take(column).collect();
        let word = line.rsplit(char::is_whitespace).next()?;
        let is_command = row == 0 && word == line && word.starts_with('/');
        ((is_command || word.trim_start_matches('(').starts_with('@')) && !self.vim.is_normal).then_some(line)
    }

    pub(crate) fn offer(&mut self, completions: Completions) {
        (self.menu, self.chosen) = (completions, 0);
    }

    /// The item that the menu is at, unless the menu is for an earlier draft.
    pub(crate) fn chosen(&self) -> Option<&Completion> {
        self.menu
            .items
            .get(self.chosen)
            .filter(|_| self.to_complete().is_some_and(|text| text.ends_with(&self.menu.word)))
    }

    pub(crate) fn choose_next(&mut self, by: isize) {
        self.chosen = (self.chosen as isize + by).rem_euclid(self.menu.items.len().max(1) as isize) as usize;
    }

    /// Puts the chosen item in place of the word at the cursor.
    pub(crate) fn accept(&mut self) {
        let Some(Completion { text, .. }) = self.chosen().cloned() else { return };
        for _ in std::mem::take(&mut self.menu).word.chars() {
            self.area.delete_char();
        }
        self.area.insert_str(if text.ends_with('/') { text } else { text + " " });
    }

    /// With its border.
    pub(crate) fn height(&self, width: u16) -> u16 {
        let rows = |line: &String| {
            wrap(&[span(&line[..line.floor_char_boundary(4_000)], Style::new())], width.saturating_sub(5).into()).len()
        };
        self.area.lines().iter().take(MAX_HEIGHT).map(rows).sum::<usize>().min(MAX_HEIGHT) as u16 + 2
    }

    pub(crate) fn draw(
        &mut self,
        frame: &mut Frame,
        place: Rect,
        hint: &str,
        border: Style,
        has_focus: bool,
        theme: &Theme,
    ) {
        let images = (1..=self.images.len()).map(|number| span(&format!(" image {number} "), theme.accent));
        let title = self.vim.is_normal.then(|| span(" NORMAL ", theme.key)).into_iter().chain(images).collect();
        let count = self.area.lines().len();
        let length =
            (count > MAX_HEIGHT).then(|| Line::from(span(&format!(" {count} lines "), theme.dim)).right_aligned());
        let inside = boxed(frame, place, title, length.unwrap_or_default(), border);
        if self.area.wrap_mode() != WrapMode::WordOrGlyph {
            self.area.set_wrap_mode(WrapMode::WordOrGlyph);
        }
        draw_text_area(frame, inside, &self.area, has_focus);
        if self.is_empty() {
            frame.render_widget(span(hint, theme.dim), inside);
        }
        self.draw_menu(frame, place, theme);
    }

    fn draw_menu(&self, frame: &mut Frame, above: Rect, theme: &Theme) {
        let height = self.menu.items.len().min(MENU_HEIGHT).min(above.y.into());
        let shown = || self.menu.items.iter().enumerate().skip((self.chosen + 1).saturating_sub(height)).take(height);
        let (widest, place) = (
            shown().map(|(_, item)| item.text.width()).max().unwrap_or(0),
            Rect::new(above.x, above.y - height as u16, above.width, height as u16),
        );
        let row = |(index, item): (usize, &Completion)| {
            let (background, detail) =
                if index == self.chosen { (theme.selected, Style::new()) } else { (theme.surface, theme.dim) };
            let label = format!("  {}{}  ", item.text, " ".repeat(widest - item.text.width()));
            filled(
                vec![vec![span(&label, Style::new()), span(&item.detail, detail)].into()],
                background,
                place.width.into(),
            )
        };
        frame.render_widget(Clear, place);
        draw_lines(frame, place, &shown().flat_map(row).collect::<Vec<_>>());
    }
}
