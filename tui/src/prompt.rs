//! What the agent asks of the user. It stands above the draft, and no key that writes text can answer it.

use std::time::{SystemTime, UNIX_EPOCH};

use pairls_protocol::{Answer, Decision, Permission, PromptId, PromptSubject as Subject, Question};
use ratatui::{
    Frame,
    layout::Rect,
    style::Style,
    text::{Line, Span},
};

use crate::render::{Highlighter, Lines, Theme, boxed, diff, draw_lines, hints, markdown, span, wrap::Margin};

/// The others are for the review screen.
const SHOWN_HUNKS: usize = 10;
const LEAST_TEXT_LINES: usize = 4;

pub(crate) struct Prompt {
    pub(crate) id: PromptId,
    subject: Subject,
    /// Nothing is, until the user moves to it.
    pub(crate) chosen: Option<usize>,
    /// How far its text is scrolled.
    pub(crate) skipped: usize,
    /// Whether the last frame had no room for all of that.
    pub(crate) is_cut: bool,
    /// Whether it came while a message was being typed, which is then not its answer.
    pub(crate) interrupted_a_draft: bool,
}

#[derive(Clone)]
pub(crate) enum Response {
    Answer(Answer),
    /// An answer that is made of the draft, and uses it up.
    WithDraft(fn(String) -> Answer),
    OpenReview,
    TypeSecret(String),
}

impl Response {
    pub(crate) fn is_always(&self) -> bool {
        matches!(self, Self::Answer(Answer::Decision { decision: Decision::Always, .. }))
    }
}

impl Prompt {
    pub(crate) fn new(pairls_protocol::Prompt { id, subject }: pairls_protocol::Prompt) -> Self {
        Self { id, subject, chosen: None, skipped: 0, is_cut: false, interrupted_a_draft: false }
    }

    /// Ctrl+Y takes the first, and Ctrl+N the last.
    pub(crate) fn choices(&self, has_draft: bool) -> Vec<(String, Response)> {
        let decide = |label: &str, decision: Decision| Some((label.to_owned(), Response::Answer(decision.into())));
        let refuse_with_draft = |verb: &str| {
            let because = |reason| Answer::Decision { decision: Decision::Deny, reason: Some(reason) };
            has_draft.then(|| (format!("{verb}, and give what I typed as the reason"), Response::WithDraft(because)))
        };
        let choices = match &self.subject {
            Subject::Permission(permission) => {
                let approvals = permission.approvals().into_iter().map(|(label, decision)| decide(&label, decision));
                approvals.chain([refuse_with_draft("Deny"), decide("Deny", Decision::Deny)]).collect()
            }
            Subject::Review { offers_auto, .. } => vec![
                decide("Accept all", Decision::Allow),
                Some(("Review them one by one".to_owned(), Response::OpenReview)),
                decide("Accept all, and apply later edits without asking", Decision::Always),
                decide(&format!("Accept all, and {}", Decision::AUTO_MEANS), Decision::Auto).filter(|_| *offers_auto),
                refuse_with_draft("Reject all"),
                decide("Reject all", Decision::Deny),
            ],
            Subject::Question(Question { text, is_secret: true, .. }) => {
                vec![
                    Some(("Type it, hidden".to_owned(), Response::TypeSecret(text.clone()))),
                    decide("Dismiss", Decision::Deny),
                ]
            }
            Subject::Question(Question { options, .. }) => {
                let own = (has_draft || options.is_empty()).then(|| {
                    ("Answer with what I typed".to_owned(), Response::WithDraft(|text| Answer::Text { text }))
                });
                let options = options
                    .iter()
                    .map(|text| Some((text.clone(), Response::Answer(Answer::Text { text: text.clone() }))));
                [own].into_iter().chain(options).chain([decide("Dismiss", Decision::Deny)]).collect()
            }
        };
        choices.into_iter().flatten().collect()
    }

    /// Whether Enter gives the draft as the answer.
    pub(crate) fn takes_draft(&self) -> bool {
        matches!(&self.subject, Subject::Question(question) if !question.is_secret) && !self.interrupted_a_draft
    }

    pub(crate) fn is_secret(&self) -> bool {
        matches!(&self.subject, Subject::Question(question) if question.is_secret)
    }

    pub(crate) fn title(&self) -> String {
        match &self.subject {
            Subject::Permission(_) => "Allow this?".to_owned(),
            Subject::Question(Question { is_plan: true, .. }) => "Approve this plan?".to_owned(),
            Subject::Question(_) => "A question".to_owned(),
            Subject::Review { hunks, .. } => {
                format!("Accept {} change{}?", hunks.len(), if hunks.len() == 1 { "" } else { "s" })
            }
        }
    }

    fn countdown(&self, now: SystemTime) -> Option<String> {
        let Subject::Permission(Permission { created_at, timeout_secs: Some(timeout), .. }) = &self.subject else {
            return None;
        };
        let now = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        Some(match (created_at.unsigned_abs() + timeout).checked_sub(now) {
            Some(left) => format!("{}:{:02}", left / 60, left % 60),
            None => "EXPIRED".to_owned(),
        })
    }

    fn text(&self, width: usize, theme: &Theme, highlighter: &mut Highlighter) -> Lines {
        let paragraph = |text: &str, style| Margin::default().text(text, style, width);
        match &self.subject {
            Subject::Permission(Permission { action, command, reason, .. }) => {
                let is_all = command.as_ref().is_some_and(|command| *action == format!("run `{command}`"));
                let command = command
                    .iter()
                    .flat_map(|command| Margin::hanging("$ ", theme.dim).text(command, theme.code, width));
                let action =
                    if is_all { Lines::new() } else { paragraph(&format!("It would {action}."), Style::new()) };
                command.chain(action).chain(paragraph(&format!("Asked because {reason}."), theme.dim)).collect()
            }
            Subject::Question(Question { text, is_plan: true, .. }) => {
                markdown::render(text, width, theme, highlighter)
            }
            Subject::Question(question) => paragraph(&question.text, Style::new()),
            Subject::Review { hunks, .. } => {
                // To see every change matters more here than to see what is around each.
                let context_rows = if hunks.len() > 1 { 1 } else { usize::MAX };
                let shown = hunks
                    .iter()
                    .take(SHOWN_HUNKS)
                    .flat_map(|hunk| [paragraph(&hunk.title, theme.key), diff::hunk(hunk, context_rows, width, theme)]);
                let more = (hunks.len() > SHOWN_HUNKS)
                    .then(|| paragraph(&format!("and {} more", hunks.len() - SHOWN_HUNKS), theme.dim));
                shown.chain(more).flatten().collect()
            }
        }
    }

    /// Its lines, within `room`. The choices come first in the claim to that, and what is cut of the text is counted.
    pub(crate) fn lines(&mut self, room: Rect, has_draft: bool, theme: &Theme, highlighter: &mut Highlighter) -> Lines {
        let width = usize::from(room.width.saturating_sub(4));
        let choices = self.choices(has_draft);
        let choice = |(index, (label, response)): (usize, &(String, Response))| {
            let key = if index == 0 {
                "  Ctrl+Y"
            } else if index + 1 == choices.len() {
                "  Ctrl+N"
            } else if response.is_always() {
                "  Alt+Y"
            } else {
                ""
            };
            let (mark, style) =
                if self.chosen == Some(index) { ("❯ ", theme.selected) } else { ("  ", Style::new()) };
            Margin::hanging(mark, theme.accent).wrap(&[span(label, style), span(key, theme.dim)], width)
        };
        let (mut text, room) = (self.text(width, theme, highlighter), usize::from(room.height).saturating_sub(3));
        let all: Lines = choices.iter().enumerate().flat_map(choice).collect();
        // On a tiny screen, what is asked matters more than the middle choices, which Tab still brings up.
        let is_main = |(index, _): &(usize, _)| *index == self.chosen.unwrap_or(0) || index + 1 == choices.len();
        let is_tight = all.len() + text.len().min(LEAST_TEXT_LINES) > room;
        let choices =
            if is_tight { choices.iter().enumerate().filter(is_main).flat_map(choice).collect() } else { all };
        let height = room.saturating_sub(choices.len()).max(1);
        let hidden = text.len().saturating_sub(height);
        (self.skipped, self.is_cut) = (self.skipped.min(hidden), hidden > 0);
        text = text.drain(self.skipped..).take(height).collect();
        let note = format!("⋯ {} more lines below, {} above: PgDn, PgUp", hidden - self.skipped, self.skipped);
        text.push(if hidden > 0 { span(&note, theme.warning).into() } else { Line::default() });
        [text, choices].concat()
    }

    pub(crate) fn draw(&self, frame: &mut Frame, area: Rect, lines: &Lines, now: SystemTime, theme: &Theme) {
        let countdown = self.countdown(now).map(|left| span(&format!("{left} "), theme.dim));
        let title: Vec<Span> =
            [span(&format!(" {} ", self.title()), theme.warning.bold())].into_iter().chain(countdown).collect();
        let keys = [("Tab", "choose"), ("Enter", "confirm")];
        let keys = hints(if self.chosen.is_some() { &keys } else { &keys[..1] }, theme);
        let inside = boxed(frame, area, title.into(), keys, theme.warning);
        draw_lines(frame, inside, lines);
    }
}
