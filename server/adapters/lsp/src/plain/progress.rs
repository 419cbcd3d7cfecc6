//! Shows a running turn as the editor's work-done progress.

use lsp_types::{
    ProgressParams, ProgressParamsValue, ProgressToken, WorkDoneProgress, WorkDoneProgressBegin,
    WorkDoneProgressCreateParams, WorkDoneProgressEnd, WorkDoneProgressReport, notification,
    request::WorkDoneProgressCreate,
};
use pairls_protocol::{
    Body, PromptSubject, SessionId,
    transcript::{ChatState, Items},
};

use crate::editor::LspEditor;

pub(super) struct Progress<'a> {
    editor: &'a LspEditor,
    token: ProgressToken,
    activity: Option<String>,
    is_shown: bool,
}

/// What a running turn is doing. Unlike a message, it stays on the status line while the chat is out of sight.
pub(super) fn activity(items: &Items, state: &ChatState) -> Option<String> {
    let running = || {
        let item = items.from(0).next_back().filter(|item| item.is_running())?;
        let Body::Call(call) = &item.body else { return None };
        Some(match item.parent.and_then(|parent| items.get(parent)).map(|parent| &parent.body) {
            Some(Body::Subagent(caller)) => format!("subagent {}: {}", caller.subagent, call.title()),
            _ => call.title(),
        })
    };
    state.is_running.then(|| match state.prompts.first().map(|prompt| &prompt.subject) {
        Some(PromptSubject::Permission(permission)) => {
            format!("may I {}?", permission.action.replace(char::is_control, " "))
        }
        Some(_) => "waiting for you".to_owned(),
        None => running().unwrap_or_else(|| "waiting for the model".to_owned()),
    })
}

impl<'a> Progress<'a> {
    pub(super) fn new(editor: &'a LspEditor, session: &SessionId) -> Self {
        Self { editor, token: ProgressToken::String(format!("pairls/{session}")), activity: None, is_shown: false }
    }

    /// `None` ends it.
    pub(super) async fn show(&mut self, activity: Option<String>) {
        if activity == self.activity || !self.editor.shows_progress {
            return;
        }
        match (std::mem::replace(&mut self.activity, activity.clone()), activity) {
            (None, message) => {
                let create = WorkDoneProgressCreateParams { token: self.token.clone() };
                self.is_shown = self.editor.request::<WorkDoneProgressCreate>(create).await.is_some();
                let begin = WorkDoneProgressBegin {
                    title: "pairls".into(),
                    cancellable: Some(true),
                    message,
                    percentage: None,
                };
                self.send(WorkDoneProgress::Begin(begin)).await;
            }
            (_, None) => self.send(WorkDoneProgress::End(WorkDoneProgressEnd::default())).await,
            (_, message) => {
                self.send(WorkDoneProgress::Report(WorkDoneProgressReport { message, ..Default::default() })).await
            }
        }
    }

    async fn send(&self, progress: WorkDoneProgress) {
        if self.is_shown {
            let params = ProgressParams { token: self.token.clone(), value: ProgressParamsValue::WorkDone(progress) };
            self.editor.client.send_notification::<notification::Progress>(params).await;
        }
    }
}
