//! Shows a running turn as the editor's work-done progress.

use lsp_types::{
    ProgressParams, ProgressParamsValue, ProgressToken, WorkDoneProgress, WorkDoneProgressBegin,
    WorkDoneProgressCreateParams, WorkDoneProgressEnd, WorkDoneProgressReport, notification,
    request::WorkDoneProgressCreate,
};
use pairls_protocol::{Event, SessionId};

use crate::editor::LspEditor;

pub(super) struct Progress<'a> {
    editor: &'a LspEditor,
    token: ProgressToken,
    is_shown: bool,
}

impl<'a> Progress<'a> {
    pub(super) fn new(editor: &'a LspEditor, session: &SessionId) -> Self {
        Self { editor, token: ProgressToken::String(format!("pairls/{session}")), is_shown: false }
    }

    pub(super) async fn follow(&mut self, event: &Event) {
        let report = |message: &str| {
            WorkDoneProgress::Report(WorkDoneProgressReport { message: Some(message.to_owned()), ..Default::default() })
        };
        match event {
            Event::TurnStarted { model } if self.editor.shows_progress => {
                self.is_shown = self
                    .editor
                    .request::<WorkDoneProgressCreate>(WorkDoneProgressCreateParams { token: self.token.clone() })
                    .await
                    .is_some();
                let begin = WorkDoneProgressBegin {
                    title: "pairls".into(),
                    cancellable: Some(true),
                    message: Some(model.clone()),
                    percentage: None,
                };
                self.send(WorkDoneProgress::Begin(begin)).await;
            }
            Event::ToolRequested { title, .. } => self.send(report(title)).await,
            Event::SubagentEvent { id, event } => {
                if let Event::ToolRequested { title, .. } = &**event {
                    self.send(report(&format!("subagent {id}: {title}"))).await
                }
            }
            // Unlike a message, this stays on the status line, also while the chat is out of sight.
            Event::PermissionRequested { permission, .. } => {
                self.send(report(&format!("may I {}?", permission.action.replace(char::is_control, " ")))).await;
            }
            Event::ReviewRequested { .. } | Event::QuestionRequested { .. } => {
                self.send(report("waiting for you")).await
            }
            Event::PermissionReplied { .. } => self.send(report("running")).await,
            Event::ToolExecuted { .. } => self.send(report("waiting for the model")).await,
            Event::TurnFinished { .. } => self.end().await,
            _ => {}
        }
    }

    async fn end(&mut self) {
        self.send(WorkDoneProgress::End(WorkDoneProgressEnd::default())).await;
        self.is_shown = false;
    }

    async fn send(&self, progress: WorkDoneProgress) {
        if self.is_shown {
            let params = ProgressParams { token: self.token.clone(), value: ProgressParamsValue::WorkDone(progress) };
            self.editor.client.send_notification::<notification::Progress>(params).await;
        }
    }
}
