//! The keys that answer a prompt. None of them is one that a message is typed, completed or recalled with.

use std::time::Duration;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use pairls_protocol::request::AnswerPrompt;

use super::App;
use crate::{
    overlay::{Form, Overlay},
    prompt::{Prompt, Response},
};

/// A key that comes this soon after a prompt has closed was meant for that one, and not for the next.
const STRAGGLER: Duration = Duration::from_millis(700);
const SCROLLED_LINES: isize = 5;

impl App {
    /// Returns whether the key was the prompt's.
    pub(super) fn prompt_key(&mut self, key: KeyEvent) -> bool {
        let (draft, is_completing) = (self.composer.text(), self.composer.to_complete().is_some());
        let Some(prompt) = self.chat.prompts.first_mut() else { return false };
        let choices = prompt.choices(!draft.is_empty());
        let (count, always) = (choices.len(), choices.iter().position(|(_, response)| response.is_always()));
        let is_own_words = prompt.takes_draft() && !draft.trim().is_empty() && !draft.starts_with('/');
        let taken = match (key.modifiers, key.code, prompt.chosen.take()) {
            (KeyModifiers::CONTROL, KeyCode::Char('y'), _) => 0,
            (KeyModifiers::CONTROL, KeyCode::Char('n'), _) => count - 1,
            (KeyModifiers::ALT, KeyCode::Char('y'), _) if let Some(always) = always => always,
            (KeyModifiers::NONE, KeyCode::Enter, Some(chosen)) => chosen,
            // What has been typed may be the password, so it is not sent: the hidden field opens instead.
            (KeyModifiers::NONE, KeyCode::Enter, None) if prompt.is_secret() || is_own_words => 0,
            (KeyModifiers::NONE, KeyCode::Enter, None) if draft.is_empty() && self.composer.images.is_empty() => {
                self.tell("Choose an answer first, with Tab or ↓.");
                return true;
            }
            (KeyModifiers::NONE, code @ (KeyCode::Tab | KeyCode::Down), None)
                if !is_completing && (code == KeyCode::Tab || draft.is_empty()) =>
            {
                prompt.chosen = Some(0);
                return true;
            }
            (KeyModifiers::NONE, KeyCode::Tab | KeyCode::Down | KeyCode::Up, Some(chosen)) => {
                prompt.chosen = Some((chosen + if key.code == KeyCode::Up { count - 1 } else { 1 }) % count);
                return true;
            }
            (_, KeyCode::PageDown | KeyCode::PageUp, chosen) if prompt.is_cut => {
                let by = if key.code == KeyCode::PageUp { -SCROLLED_LINES } else { SCROLLED_LINES };
                (prompt.skipped, prompt.chosen) = (prompt.skipped.saturating_add_signed(by), chosen);
                return true;
            }
            _ => return false,
        };
        if self.chat.answered_at.is_some_and(|at| self.now < at + STRAGGLER) {
            self.tell("The prompt has changed. Read it, and answer again.");
        } else {
            self.respond(taken);
        }
        true
    }

    fn respond(&mut self, choice: usize) {
        let Some(prompt) = self.chat.prompts.first() else { return };
        let (id, choices) = (prompt.id.clone(), prompt.choices(!self.composer.is_empty()));
        match choices.into_iter().nth(choice).map(|(_, response)| response) {
            Some(Response::Answer(answer)) => self.answer(AnswerPrompt { id, answer }),
            Some(Response::WithDraft(_)) if self.composer.is_empty() => self.tell("Type your answer first."),
            Some(Response::WithDraft(answer)) => {
                let answer = answer(self.take_draft().0);
                self.answer(AnswerPrompt { id, answer });
            }
            Some(Response::OpenReview) => self.open_review(),
            Some(Response::TypeSecret(title)) => self.overlay = Some(Overlay::Form(Form::password(title, id))),
            None => {}
        }
    }

    pub(super) fn is_asked_for_a_secret(&self) -> bool {
        self.chat.prompts.first().is_some_and(Prompt::is_secret)
    }

    /// The hidden field is open just while a password is wanted and no draft is under way.
    pub(super) fn offer_password_field(&mut self) {
        let is_closed = |id| self.chat.prompts.iter().all(|prompt| prompt.id != id);
        self.overlay
            .take_if(|overlay| matches!(overlay, Overlay::Form(form) if form.prompt.clone().is_some_and(is_closed)));
        if self.is_asked_for_a_secret() && self.composer.is_empty() && self.overlay.is_none() {
            self.respond(0);
        }
    }

    pub(super) fn answer(&mut self, answer: AnswerPrompt) {
        self.request(answer, |_, ()| {});
    }
}
