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
};
use ratatui_textarea::TextArea;
use unicode_width::UnicodeWidthStr;

use super::{Outcome, dialog};
use crate::{
    composer::{draw_text_area, text_area},
    render::{Theme, boxed, draw_lines, hints, span, wrap::filled},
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

    pub(super) fn draw(&self, frame: &mut Frame, theme: &Theme) {
        let place = dialog(frame, self.choices.len().min(MAX_ROWS) + 4, theme);
        let keys = hints(&[("↑↓", "move"), ("Enter", "pick"), ("Esc", "close")], theme);
        let inside = boxed(frame, place, span(&format!(" {} ", self.title), theme.key).into(), keys, theme.accent);
        let [filter, _, list] =
            Layout::vertical([Constraint::Length(1), Constraint::Length(1), Constraint::Fill(1)]).areas(inside);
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
