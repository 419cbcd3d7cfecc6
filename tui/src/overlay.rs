//! What takes the keyboard for a while. Each is opened by the user, or in answer to them.

mod form;
mod picker;
mod review;

use crossterm::event::KeyEvent;
pub(crate) use form::Form;
use pairls_protocol::{
    changes::{Hunk, ResolveHunks},
    request::AnswerPrompt,
};
pub(crate) use picker::Picker;
use ratatui::{
    Frame,
    layout::{Constraint, Rect},
};
pub(crate) use review::Review;

use crate::render::Theme;

#[expect(clippy::large_enum_variant, reason = "there is only ever one")]
pub(crate) enum Overlay {
    Picker(Picker),
    Form(Form),
    Review(Review),
}

/// What a key in an overlay comes to.
pub(crate) enum Outcome {
    Nothing,
    Close,
    /// Closes it, and runs a slash command.
    Command(String),
    /// Closes it too.
    Answer(AnswerPrompt),
    Resolve(ResolveHunks),
    /// A hunk's id, and the lines to change.
    Amend(String, String),
}

impl Overlay {
    pub(crate) fn key(&mut self, key: KeyEvent, hunks: &[Hunk]) -> Outcome {
        match self {
            Self::Picker(picker) => picker.key(key),
            Self::Form(form) => form.key(key),
            Self::Review(review) => review.key(key, hunks),
        }
    }

    pub(crate) fn paste(&mut self, text: &str) {
        match self {
            Self::Picker(picker) => picker.paste(text),
            Self::Form(form) => form.paste(text),
            Self::Review(_) => {}
        }
    }

    pub(crate) fn draw(&mut self, frame: &mut Frame, above_the_draft: Rect, hunks: &[Hunk], theme: &Theme) {
        match self {
            Self::Picker(picker) => picker.draw(frame, theme),
            Self::Form(form) => form.draw(frame, theme),
            Self::Review(review) => review.draw(frame, above_the_draft, hunks, theme),
        }
    }
}

/// Dims the screen, and gives a place in its middle.
fn dialog(frame: &mut Frame, height: usize, theme: &Theme) -> Rect {
    let screen = frame.area();
    frame.buffer_mut().set_style(screen, ratatui::style::Style::reset().patch(theme.border));
    screen.centered(Constraint::Max((screen.width * 9 / 10).clamp(40, 100)), Constraint::Max(height.min(100) as u16))
}
