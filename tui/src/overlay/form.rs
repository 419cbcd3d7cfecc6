//! Fields to fill in: a slash command's, or a password.

use crossterm::event::{KeyCode, KeyEvent};
use pairls_protocol::{Answer, Field, PromptId, request::AnswerPrompt};
use ratatui::{
    Frame,
    layout::{Constraint, Layout},
    style::Style,
};
use ratatui_textarea::TextArea;

use super::{Outcome, dialog};
use crate::{
    composer::{draw_text_area, text_area},
    render::{Theme, boxed, draw_lines, hints, span, wrap::Margin},
};

pub(crate) struct Form {
    title: String,
    /// What the values follow.
    command: String,
    /// The prompt that the one value answers instead.
    pub(crate) prompt: Option<PromptId>,
    fields: Vec<(String, TextArea<'static>)>,
    focused: usize,
}

impl Form {
    pub(crate) fn new(title: String, command: String, fields: Vec<Field>) -> Self {
        let field = |Field { label, value, is_secret }| {
            let mut area = text_area(&value);
            if is_secret {
                area.set_mask_char('•');
            }
            // Typing replaces what is only an example.
            area.select_all();
            area.set_selection_style(Style::new().underlined());
            (label, area)
        };
        Self { title, command, prompt: None, fields: fields.into_iter().map(field).collect(), focused: 0 }
    }

    pub(crate) fn password(title: String, prompt: PromptId) -> Self {
        let field = Field { label: "password".to_owned(), value: String::new(), is_secret: true };
        Self { prompt: Some(prompt), ..Self::new(title, String::new(), vec![field]) }
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Outcome {
        let count = self.fields.len().max(1);
        match key.code {
            KeyCode::Esc => {
                let dismiss = |id| Outcome::Answer(AnswerPrompt { id, answer: pairls_protocol::Decision::Deny.into() });
                return self.prompt.clone().map_or(Outcome::Close, dismiss);
            }
            KeyCode::Enter if self.focused + 1 == count => {
                let text = self.fields.iter().map(|(_, area)| area.lines().concat()).collect::<Vec<_>>().join(" ");
                return match self.prompt.clone() {
                    None => Outcome::Command(format!("{} {text}", self.command)),
                    Some(id) => Outcome::Answer(AnswerPrompt { id, answer: Answer::Text { text } }),
                };
            }
            KeyCode::Enter | KeyCode::Tab | KeyCode::Down => self.focused = (self.focused + 1) % count,
            KeyCode::BackTab | KeyCode::Up => self.focused = (self.focused + count - 1) % count,
            _ => drop(self.fields.get_mut(self.focused).map(|(_, area)| area.input(key))),
        }
        Outcome::Nothing
    }

    pub(super) fn paste(&mut self, text: &str) {
        self.fields.get_mut(self.focused).map(|(_, area)| area.insert_str(text.replace(['\r', '\n'], "")));
    }

    pub(super) fn draw(&self, frame: &mut Frame, theme: &Theme) {
        let width = dialog(frame, 0, theme).width.saturating_sub(4);
        let title = Margin::default().text(&self.title, Style::new(), width.into());
        let place = dialog(frame, title.len() + self.fields.len() + 3, theme);
        let inside = boxed(
            frame,
            place,
            Default::default(),
            hints(&[("Enter", "go on"), ("Esc", "close")], theme),
            theme.accent,
        );
        draw_lines(frame, inside, &title);
        for (index, ((label, area), row)) in self.fields.iter().zip(inside.rows().skip(title.len() + 1)).enumerate() {
            let label = span(&format!("{label}: "), theme.key);
            let [name, value] =
                Layout::horizontal([Constraint::Length(label.width() as u16), Constraint::Fill(1)]).areas(row);
            frame.render_widget(label, name);
            draw_text_area(frame, value, area, index == self.focused);
        }
    }
}
