//! The changed files, and their hunks one by one.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use pairls_protocol::{
    SessionId,
    changes::{Action, Hunk, HunkState, ResolveHunks, Scope},
};
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    text::Line,
};

use super::Outcome;
use crate::render::{
    Lines, Theme, boxed, diff, draw_lines, hints, span,
    wrap::{Margin, filled},
};

/// Below this, the list of files gives way to the diff.
const WIDTH_FOR_FILES: u16 = 70;
const SCROLLED_LINES: usize = 10;

pub(crate) struct Review {
    /// Names are shown from here.
    project: std::path::PathBuf,
    /// The chat that is shown.
    session: SessionId,
    chosen: usize,
    skipped: usize,
}

impl Review {
    /// It starts at the first hunk that holds up the turn, if one does.
    pub(crate) fn new(project: std::path::PathBuf, session: SessionId, hunks: &[Hunk]) -> Self {
        Self {
            project,
            session,
            chosen: hunks.iter().position(|hunk| hunk.state == HunkState::Proposed).unwrap_or(0),
            skipped: 0,
        }
    }

    pub(super) fn key(&mut self, key: KeyEvent, hunks: &[Hunk]) -> Outcome {
        self.chosen = self.chosen.min(hunks.len().saturating_sub(1));
        let Some(hunk) = hunks.get(self.chosen) else { return Outcome::Close };
        let (yes, no) = match hunk.state {
            HunkState::Proposed => (Action::Accept, Action::Reject { reason: None }),
            HunkState::Applied => (Action::Keep, Action::Revert { reason: None }),
        };
        let these = |is_meant: &dyn Fn(&Hunk) -> bool| {
            Scope::Hunks(hunks.iter().filter(|other| is_meant(other)).map(|other| other.id.clone()).collect())
        };
        let (this, file) = (these(&|other| other.id == hunk.id), these(&|other| other.path == hunk.path));
        let resolve = |scope, action| Outcome::Resolve(ResolveHunks { scope, action });
        let skipped = std::mem::take(&mut self.skipped);
        match key.code {
            _ if key.modifiers.contains(KeyModifiers::CONTROL) => return Outcome::Close,
            _ if key.modifiers.contains(KeyModifiers::ALT) => self.skipped = skipped,
            KeyCode::Esc | KeyCode::Char('q') => return Outcome::Close,
            KeyCode::Char('y') => return resolve(this, yes),
            KeyCode::Char('n') => return resolve(this, no),
            KeyCode::Char('Y') => return resolve(file, yes),
            KeyCode::Char('N') => return resolve(file, no),
            KeyCode::Char('A') => return resolve(these(&|other| other.session == hunk.session), yes),
            KeyCode::Char('e') => return Outcome::Amend(hunk.id.clone(), hunk.new_text.clone()),
            KeyCode::Down | KeyCode::Char('j') => self.chosen = (self.chosen + 1) % hunks.len(),
            KeyCode::Up | KeyCode::Char('k') => self.chosen = (self.chosen + hunks.len() - 1) % hunks.len(),
            KeyCode::Tab => {
                self.chosen = (self.chosen..hunks.len()).find(|&at| hunks[at].path != hunk.path).unwrap_or(0)
            }
            KeyCode::PageDown | KeyCode::Char(' ') => self.skipped = skipped + SCROLLED_LINES,
            KeyCode::PageUp => self.skipped = skipped.saturating_sub(SCROLLED_LINES),
            _ => self.skipped = skipped,
        }
        Outcome::Nothing
    }

    pub(super) fn draw(&mut self, frame: &mut Frame, area: Rect, hunks: &[Hunk], theme: &Theme) {
        self.chosen = self.chosen.min(hunks.len().saturating_sub(1));
        let Some(hunk) = hunks.get(self.chosen) else { return };
        let [yes, no] = if hunk.state == HunkState::Proposed { ["accept", "reject"] } else { ["keep", "revert"] };
        let keys = [
            ("y", yes),
            ("n", no),
            ("Y/N", "file"),
            ("A", &format!("{yes} all")),
            ("e", "edit"),
            ("↑↓", "move"),
            ("Esc", "close"),
        ];
        let title = span(&format!(" Review {} of {} ", self.chosen + 1, hunks.len()), theme.key);
        let inside = boxed(frame, area, title.into(), hints(&keys, theme), theme.accent);
        let files_width = if inside.width < WIDTH_FOR_FILES { 0 } else { (inside.width / 3).min(44) };
        let [files, diffs] = Layout::horizontal([Constraint::Length(files_width), Constraint::Fill(1)])
            .spacing(files_width.min(2))
            .areas(inside);
        self.draw_files(frame, files, hunks, theme);

        let (mut lines, mut start) = (Lines::new(), 0);
        // The hunk above stays in sight, so that moving down does not jump.
        let nearby =
            hunks.iter().enumerate().skip(self.chosen.saturating_sub(1)).filter(|(_, other)| other.path == hunk.path);
        for (index, other) in nearby.take(diffs.height.into()) {
            let (margin, style) = if index == self.chosen {
                (Margin::solid("┃ ", theme.accent), theme.accent.bold())
            } else {
                (Margin::solid("  ", theme.dim), theme.dim)
            };
            let state = if other.state == HunkState::Proposed { "proposed" } else { "applied" };
            let owner = if other.session == self.session { "" } else { " by another chat" };
            let head = Line::from(vec![span(&other.title, style), span(&format!("  {state}{owner}"), theme.dim)]);
            let change = diff::hunk(other, usize::MAX, usize::from(diffs.width).saturating_sub(2), theme);
            start =
                if index == self.chosen { lines.len().saturating_sub(usize::from(diffs.height) / 3) } else { start };
            lines.extend(margin.before([vec![head], change].concat()).into_iter().chain([Line::default()]));
        }
        self.skipped = self.skipped.min(lines.len().saturating_sub(start + usize::from(diffs.height)));
        draw_lines(frame, diffs, lines.iter().skip(start + self.skipped));
    }

    fn draw_files(&self, frame: &mut Frame, area: Rect, hunks: &[Hunk], theme: &Theme) {
        let files: Vec<_> = hunks.chunk_by(|a, b| a.path == b.path).collect();
        let chosen = files.iter().position(|file| file[0].path == hunks[self.chosen].path).unwrap_or(0);
        let row = |(index, file): (usize, &&[Hunk])| {
            let count = |text: fn(&Hunk) -> &str| file.iter().map(|hunk| text(hunk).lines().count()).sum::<usize>();
            let counts = [
                span(&format!(" +{}", count(|hunk| &hunk.new_text)), theme.good),
                span(&format!(" -{}", count(|hunk| &hunk.old_text)), theme.bad),
            ];
            let room = usize::from(area.width).saturating_sub(counts.iter().map(ratatui::text::Span::width).sum());
            let name = file[0].path.strip_prefix(&self.project).unwrap_or(&file[0].path).display().to_string();
            // Its end tells more than its start.
            let name: String = name.chars().skip(name.chars().count().saturating_sub(room)).collect();
            let (style, background) =
                if index == chosen { (theme.accent.bold(), theme.surface) } else { (Style::new(), Style::new()) };
            filled(
                vec![[span(&format!("{name:room$}"), style)].into_iter().chain(counts).collect()],
                background,
                area.width.into(),
            )
        };
        let shown =
            files.iter().enumerate().skip((chosen + 1).saturating_sub(area.height.into())).take(area.height.into());
        draw_lines(frame, area, &shown.flat_map(row).collect::<Vec<_>>());
    }
}
