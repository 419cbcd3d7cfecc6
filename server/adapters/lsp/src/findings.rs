//! A review's findings as diagnostics, each with its fix as a code action, for every editor.

use lsp_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams, Diagnostic, DiagnosticSeverity, NumberOrString,
    Position, Range, TextEdit, WorkspaceEdit,
};
use pairls_protocol::findings::{Finding, Severity};
use pairls_text::{Change, Rope};

use crate::{connection::Connection, documents::Documents};

/// The first and last line, from 0.
fn lines_of(finding: &Finding) -> (u32, u32) {
    let first = finding.line.saturating_sub(1) as u32;
    (first, first + pairls_text::lines(&finding.text).count().saturating_sub(1) as u32)
}

pub(crate) fn diagnostic(finding: &Finding, documents: &Documents) -> Diagnostic {
    let ((first, last), own) = (lines_of(finding), Rope::from(finding.text.as_str()));
    let end = Position::new(last, documents.line_end(&own, last - first).character);
    let severity = match finding.severity {
        Severity::Error => DiagnosticSeverity::ERROR,
        Severity::Warning => DiagnosticSeverity::WARNING,
        Severity::Note => DiagnosticSeverity::INFORMATION,
    };
    let fix = finding.fix.as_ref().map(|_| format!(" (/review fix {})", finding.number)).unwrap_or_default();
    Diagnostic {
        severity: Some(severity),
        source: Some("pairls review".to_owned()),
        code: Some(NumberOrString::Number(finding.number as i32)),
        ..Diagnostic::new_simple(Range::new(Position::new(first, 0), end), finding.message.clone() + &fix)
    }
}

impl Connection {
    pub(crate) fn fixes(
        &self,
        CodeActionParams { text_document, range, .. }: &CodeActionParams,
    ) -> Vec<CodeActionOrCommand> {
        let (changes, path) = (self.engine.changes(), self.documents.open_path(&text_document.uri));
        let action = |finding: Finding| {
            let (first, last) = lines_of(&finding);
            let is_here = Some(&finding.path) == path.as_ref() && first <= range.end.line && range.start.line <= last;
            let Change::Edit { base, edits, .. } = is_here.then(|| changes.fix_for(&finding))?? else { return None };
            let text = Rope::from(base);
            let edits =
                edits.into_iter().map(|edit| TextEdit::new(self.documents.range(&text, &edit.range), edit.text));
            let gist: String = finding.message.chars().take_while(|char| !char.is_control()).take(60).collect();
            Some(CodeActionOrCommand::from(CodeAction {
                title: format!("Apply the review's fix: {gist}"),
                kind: Some(CodeActionKind::QUICKFIX),
                diagnostics: Some(vec![diagnostic(&finding, &self.documents)]),
                edit: Some(WorkspaceEdit::new([(text_document.uri.clone(), edits.collect())].into())),
                ..CodeAction::default()
            }))
        };
        changes.findings().into_iter().filter_map(action).collect()
    }
}
