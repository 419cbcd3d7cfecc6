//! A list to pick from, narrowed by typing.

use crossterm::event::{KeyCode, KeyEvent};
use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{CaseMatching, Normalization, Pattern},
};
use pairls_protocol::Choice;
use ratatui::{
    Frame,
    layout::{Constraint, Layout},
    style::Style,
    text::Line,
};
use ratatui_textarea::TextArea;
use unicode_width::UnicodeWidthStr;

use super::{Outcome, dialog};
use crate::{
    composer::{draw_text_area, text_area},
    render::{
        Theme, boxed, draw_lines, hints, span,
        wrap::{Margin, filled},
    },
};

const MAX_ROWS: usize = 14;

pub(crate) struct Picker {
    title: String,
    choices: Vec<Choice>,
    filter: TextArea<'static>,
    chosen: usize,
}

impl Picker {
    pub(crate) fn new(title: String, choices: Vec<Choice>) -> Self {
        Self { title, choices, filter: text_area(""), chosen: 0 }
    }

    fn matches(&self) -> Vec<&Choice> {
        let pattern = Pattern::parse(&self.filter.lines()[0], CaseMatching::Ignore, Normalization::Smart);
        let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT), Vec::new());
        let scored = self.choices.iter().filter_map(|choice| {
            Some((pattern.score(Utf32Str::new(&choice.label, &mut buffer), &mut matcher)?, choice))
        });
        let mut scored: Vec<_> = scored.collect();
        scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        scored.into_iter().map(|(_, choice)| choice).collect()
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Outcome {
        let count = self.matches().len().max(1);
        match key.code {
            KeyCode::Esc => return Outcome::Close,
            KeyCode::Enter => {
                return self
                    .matches()
                    .get(self.chosen)
                    .map_or(Outcome::Nothing, |choice| Outcome::Command(choice.command.clone()));
            }
            KeyCode::Down | KeyCode::Tab => self.chosen = (self.chosen + 1) % count,
            KeyCode::Up | KeyCode::BackTab => self.chosen = (self.chosen + count - 1) % count,
            _ if self.filter.input(key) => self.chosen = 0,
            _ => {}
        }
        Outcome::Nothing
    }

    pub(super) fn paste(&mut self, text: &str) {
        self.filter.insert_str(text.lines().next().unwrap_or_default());
        self.chosen = 0;
    }

    /// The title's first line goes on the border if it fits there, and the rest goes above the list.
    fn split_title(&self, width: usize) -> (Option<&str>, Option<&str>) {
        let title = self.title.as_str();
        match title.split_once('\n') {
            Some((first, rest)) if first.width() <= width => (Some(first.trim_end_matches('.')), Some(rest)),
            None if title.width() <= width => (Some(title), None),
            _ => (None, Some(title)),
        }
    }

    pub(super) fn draw(&self, frame: &mut Frame, theme: &Theme) {
        let width = usize::from(dialog(frame, 0, theme).width.saturating_sub(4));
        let (heading, explanation) = self.split_title(width);
        let mut explanation =
            explanation.map(|text| Margin::default().text(text, Style::new(), width)).unwrap_or_default();
        if !explanation.is_empty() {
            explanation.push(Line::default());
        }
        let place = dialog(frame, explanation.len() + self.choices.len().min(MAX_ROWS) + 4, theme);
        let keys = hints(&[("↑↓", "move"), ("Enter", "pick"), ("Esc", "close")], theme);
        let heading = heading.map(|text| Line::from(span(&format!(" {text} "), theme.key))).unwrap_or_default();
        let inside = boxed(frame, place, heading, keys, theme.accent);
        // On a small screen, the filter and a choice come before the explanation.
        let explained = explanation.len().min(usize::from(inside.height.saturating_sub(3))) as u16;
        let heights =
            [Constraint::Length(explained), Constraint::Length(1), Constraint::Length(1), Constraint::Fill(1)];
        let [above, filter, _, list] = Layout::vertical(heights).areas(inside);
        draw_lines(frame, above, &explanation);
        draw_text_area(frame, filter, &self.filter, true);
        if self.filter.is_empty() {
            frame.render_widget(span("Type to narrow the list", theme.dim), filter);
        }
        let widest = self.choices.iter().map(|choice| choice.label.width()).max().unwrap_or(0);
        let row = |(index, choice): (usize, &Choice)| {
            let (background, detail) =
                if index == self.chosen { (theme.selected, Style::new()) } else { (Style::new(), theme.dim) };
            let label = format!(" {}{}  ", choice.label, " ".repeat(widest - choice.label.width()));
            filled(
                vec![vec![span(&label, Style::new()), span(&choice.detail, detail)].into()],
                background,
                list.width.into(),
            )
        };
        let shown = self.matches().into_iter().enumerate().skip((self.chosen + 1).saturating_sub(list.height.into()));
        draw_lines(frame, list, &shown.take(list.height.into()).flat_map(row).collect::<Vec<_>>());
    }
}
