//! The screen: the chat, with a panel beside it; under them any prompt, what is going on, the draft and the status bar.

use pairls_protocol::Body;
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    text::Line,
};

use super::{App, SPINNER_STEP};
use crate::{
    render::{Lines, hints, inside_margins, replace_controls, span},
    status,
};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
/// On a narrower screen, a panel takes the chat's place.
const WIDTH_FOR_BOTH: u16 = 70;

impl App {
    pub fn draw(&mut self, frame: &mut Frame) {
        let (theme, screen) = (self.look.theme, frame.area());
        let screen = inside_margins(screen);
        let draft_height = self.composer.height(screen.width).min((screen.height / 3).max(3));
        let heights =
            [Constraint::Fill(1), Constraint::Length(1), Constraint::Length(draft_height), Constraint::Length(1)];
        let [upper, activity, draft, bar] = Layout::vertical(heights).areas(screen);

        let room = Rect { height: upper.height.min((upper.height * 3 / 4).max(19)), ..upper };
        let asked = self
            .chat
            .prompts
            .first_mut()
            .map(|prompt| prompt.lines(room, !self.composer.is_empty(), &theme, &mut self.look.highlighter));
        let prompt_height = asked.as_ref().map_or(0, |lines| lines.len() as u16 + 2);
        let [main, prompt_area] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(prompt_height)]).areas(upper);
        self.draw_main(frame, main);
        if let Some((prompt, lines)) = self.chat.prompts.first().zip(asked) {
            prompt.draw(frame, prompt_area, &lines, self.now, &theme);
        }
        frame.render_widget(self.activity(), activity);

        let hint = match self.chat.prompts.first() {
            Some(prompt) if prompt.takes_draft() => "Type an answer of your own",
            _ if self.chat.running_since.is_some() => "Type to steer the turn",
            _ => "Ask, or say what to change",
        };
        let border = self.status.as_ref().map_or(theme.border, |status| status::mode_style(status.mode, &theme));
        self.composer.draw(frame, draft, hint, border, self.overlay.is_none() && self.query.is_none(), &theme);
        if let Some(status) = &self.status {
            frame.render_widget(
                status::bar(status, &self.chat, self.hunks.len(), &self.others.values().collect::<Vec<_>>(), &theme),
                bar,
            );
        }
        if let Some(overlay) = &mut self.overlay {
            overlay.draw(frame, upper, &self.hunks, &theme);
        }
        replace_controls(frame);
    }

    /// What the last frame has moved off the screen for good, or `all` that is left at the end.
    pub(crate) fn take_unprinted(&mut self, all: bool) -> Lines {
        self.chat.viewport.take_unprinted(all, &mut self.chat.content, &mut self.look)
    }

    fn draw_main(&mut self, frame: &mut Frame, area: Rect) {
        let panel_width = match self.panel {
            None => 0,
            Some(_) if area.width < WIDTH_FOR_BOTH => area.width,
            Some(_) => (area.width * 2 / 5).min(56),
        };
        let [chat, panel] = Layout::horizontal([Constraint::Fill(1), Constraint::Length(panel_width)])
            .spacing(panel_width.min(1))
            .areas(area);
        if self.chat.content.entries.is_empty() {
            let problem = self.status.as_ref().and_then(|status| status.problem.as_deref());
            // The dialogs that set up a model explain themselves, and would cover half of the problem.
            if problem.is_none() || self.overlay.is_none() {
                status::draw_greeting(frame, chat, &self.project.display().to_string(), problem, &self.look.theme);
            }
        }
        if !chat.is_empty() {
            self.chat.viewport.uses_scrollback = self.preferences.uses_scrollback;
            self.chat.viewport.draw(
                frame,
                chat,
                &mut self.chat.content,
                &mut self.look,
                self.query.as_deref().unwrap_or_default(),
            );
        }
        self.panel.iter().for_each(|shown| shown.draw(frame, panel, &self.chat, &self.look.theme));
    }

    /// The one line between the chat and the draft.
    fn activity(&self) -> Line<'static> {
        let theme = &self.look.theme;
        let toast = self.toast.as_ref().map(|(text, _)| span(&format!(" {}", text.replace('\n', " ")), theme.accent));
        let mut line: Line = match (&self.query, toast, self.chat.running_since) {
            (Some(query), toast, _) => {
                let typed = [span(" Search: ", theme.key), span(&format!("{query}▏"), Style::new())];
                return typed
                    .into_iter()
                    .chain(toast)
                    .chain(hints(&[("↑↓", "older, newer"), ("Esc", "close")], theme))
                    .collect();
            }
            (_, Some(toast), _) => toast.into(),
            (.., Some(_)) if !self.chat.prompts.is_empty() => {
                span(&format!(" Waiting for you: {}", self.chat.prompts[0].title()), theme.warning).into()
            }
            (.., Some(since)) => {
                let elapsed = self.now.duration_since(since).unwrap_or_default();
                let doing = match self.chat.last_item().filter(|item| item.is_running()).map(|item| &item.body) {
                    _ if self.chat.state.is_compacting => "Compacting",
                    Some(Body::Call(_)) => "Running",
                    Some(Body::Thought { .. }) => "Thinking",
                    _ => "Working",
                };
                let spinner = SPINNER[(elapsed.as_millis() / SPINNER_STEP.as_millis()) as usize % SPINNER.len()];
                let state = [
                    span(&format!(" {spinner} {doing} "), theme.accent),
                    span(&format!("{} s ", elapsed.as_secs()), theme.dim),
                ];
                state.into_iter().chain(hints(&[("Esc", "stop")], theme)).collect()
            }
            _ if !self.outbox.is_empty() => span(" Sending…", theme.dim).into(),
            _ => self
                .status
                .iter()
                .filter_map(|status| status.unfinished.as_ref())
                .flat_map(|work| {
                    [span(&format!(" {work}"), theme.warning)]
                        .into_iter()
                        .chain(hints(&[("/continue", "resume")], theme))
                })
                .collect(),
        };
        if !self.chat.viewport.is_following() && self.toast.is_none() {
            line.spans.extend(hints(&[("PgDn", "more below"), ("^End", "to the end")], theme));
        }
        line
    }
}
