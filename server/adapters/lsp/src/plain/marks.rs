//! Hunks as diagnostics in their documents, with a code action for each decision.

use std::{path::PathBuf, sync::Arc};

use lsp_types::{CodeActionOrCommand, Diagnostic, DiagnosticSeverity, MessageType, Position, Range};
use pairls_protocol::changes::{Action, Hunk, HunkState, ResolveHunks, Scope};
use serde_json::json;

use super::{
    Plain,
    commands::{DRAFT, RESOLVE, action},
};

use crate::documents::Documents;

const SHOWN_LINES: usize = 15;

pub(crate) fn diagnostic(hunk: &Hunk, documents: &Documents) -> Diagnostic {
    let (first, last) = lines_of(hunk, documents);
    let buffer = documents.buffers().snapshot(&hunk.path);
    let end = buffer.map_or(Position::new(last, 0), |buffer| documents.line_end(&buffer.text, last));
    let (severity, label) = match hunk.state {
        HunkState::Proposed if hunk.is_streaming => (DiagnosticSeverity::WARNING, "Being written"),
        HunkState::Proposed => (DiagnosticSeverity::WARNING, "Proposed"),
        HunkState::Applied => (DiagnosticSeverity::INFORMATION, "Changed"),
    };
    // The title of a run of lines would only repeat where the mark is.
    let subject = if hunk.is_whole_file { format!(": {}", hunk.title) } else { String::new() };
    Diagnostic {
        severity: Some(severity),
        source: Some("pairls".to_owned()),
        data: Some(json!({ "hunk": hunk.id })),
        ..Diagnostic::new_simple(
            Range::new(Position::new(first, 0).min(end), end),
            format!("{label}{subject}\n{}", hunk.diff(SHOWN_LINES).trim_end()),
        )
    }
}

impl Plain {
    /// The actions for the hunk at `range` alone come first, then those for its file and its turn.
    pub(super) async fn hunk_actions(&self, path: PathBuf, range: Range) -> Vec<CodeActionOrCommand> {
        let hunks = self.engine.changes().hunks_in(std::slice::from_ref(&path)).await;
        let here = hunks.iter().filter(|hunk| {
            let (first, last) = lines_of(hunk, &self.editor.documents);
            first <= range.end.line && range.start.line <= last
        });
        let Some(hunk) = here.min_by_key(|hunk| (hunk.state == HunkState::Applied, hunk.is_whole_file)) else {
            return Vec::new();
        };
        let verbs = match hunk.state {
            HunkState::Proposed => [("Accept", Action::Accept), ("Reject", Action::Reject { reason: None })],
            HunkState::Applied => [("Keep", Action::Keep), ("Revert", Action::Revert { reason: None })],
        };
        let decide = |what: &str, scope: Scope| {
            verbs.clone().map(|(verb, decision)| {
                action(
                    &format!("{verb} {what}"),
                    RESOLVE,
                    [json!(ResolveHunks { scope: scope.clone(), action: decision })],
                )
            })
        };
        let own = decide("this hunk", Scope::Hunks(vec![hunk.id.clone()]));
        // It belongs to no turn, and there is no model to tell why.
        if hunk.is_of_quick_edit() {
            return own.into_iter().skip(usize::from(hunk.is_streaming)).collect();
        }
        let refusal = verbs[1].0;
        let explain = action(
            &format!("{refusal} this hunk and say why…"),
            DRAFT,
            [format!("/{} {} ", refusal.to_lowercase(), hunk.id).into()],
        );
        let amend =
            action("Amend this hunk…", DRAFT, [format!("/amend {}\n{}", hunk.id, hunk.new_text.trim_end()).into()]);
        let mut actions = Vec::from(own);
        actions.extend([explain, amend]);
        actions.extend(decide("all in this file", Scope::File(path)));
        actions.extend(decide("all of this turn", Scope::Turn { session: hunk.session.clone(), turn: hunk.turn }));
        actions
    }

    /// Starts a message in the chat file for the user to finish, since plain LSP cannot ask for text.
    pub(super) async fn start_draft(self: Arc<Self>, text: String) {
        if let Err(error) = self.file.start_draft(&text).await {
            self.editor.tell(MessageType::ERROR, &format!("{error:#}")).await;
        }
    }
}

/// The first and last line, from 0. A hunk after the last line is marked on it, where a cursor can go.
fn lines_of(hunk: &Hunk, documents: &Documents) -> (u32, u32) {
    let text = documents.buffers().snapshot(&hunk.path).map(|buffer| buffer.text);
    let last_line = text.map_or(usize::MAX, |text| text.byte_to_line(text.len_bytes().saturating_sub(1)));
    let first = hunk.first_line.saturating_sub(1).min(last_line) as u32;
    (first, first + hunk.line_count.saturating_sub(1) as u32)
}
