//! The code actions at a place. Editors preselect the first, so the order is that of what the user came for.

use std::path::Path;

use lsp_types::{CodeActionOrCommand, CodeActionParams, CodeActionResponse};
use pairls_protocol::{View, request::Selection};
use serde_json::json;

use super::{
    Plain,
    commands::{ASK, CANCEL, DRAFT, FIX, SEND, action},
    prompts::OpenPrompts,
};

const TITLE_CHARS: usize = 60;

impl Plain {
    pub(crate) async fn actions(&self, params: &CodeActionParams, fixes: CodeActionResponse) -> CodeActionResponse {
        let uri = &params.text_document.uri;
        let Some(path) = self.editor.documents.open_path(uri).or_else(|| uri.to_file_path().ok()) else {
            return Vec::new();
        };
        if self.file.is_at(&path) {
            return self.chat_actions();
        }
        let mut actions = self.hunk_actions(path.clone(), params.range).await;
        actions.extend(self.chats.lock().prompts().map(OpenPrompts::actions).unwrap_or_default());
        actions.extend(fixes);
        actions.extend(self.code_actions(&path, params));
        actions
    }

    fn chat_actions(&self) -> CodeActionResponse {
        let (chats, mut actions) = (self.chats.lock(), Vec::new());
        if let Some(draft) = self.file.draft() {
            actions.extend(chats.prompts().and_then(|prompts| prompts.draft_action(&draft)));
            actions.push(action("Send this message", SEND, []));
        }
        actions.extend(chats.prompts().map(OpenPrompts::actions).unwrap_or_default());
        if let Some((_, View::Picker { choices, .. })) = &chats.answer {
            actions.extend(choices.iter().map(|choice| action(&choice.label, ASK, [choice.command.as_str().into()])));
        }
        if chats.shown().is_some_and(|chat| chat.session.is_running()) {
            actions.push(action("Cancel the turn", CANCEL, []));
        }
        let menus = [
            ("Pick the model", "/model"),
            ("Pick the mode", "/mode"),
            ("Go to another chat", "/resume"),
            ("Start a new chat", "/new"),
        ];
        actions.extend(menus.map(|(title, command)| action(title, ASK, [command.into()])));
        actions
    }

    /// "Fix" for other servers' diagnostics, and "ask" and "rewrite" for a selection.
    fn code_actions(
        &self,
        path: &Path,
        CodeActionParams { range, context, .. }: &CodeActionParams,
    ) -> Vec<CodeActionOrCommand> {
        let theirs = context.diagnostics.iter().filter(|diagnostic| diagnostic.source.as_deref() != Some("pairls"));
        let fix = |diagnostic: &lsp_types::Diagnostic| {
            let [first_line, last_line] = [diagnostic.range.start, diagnostic.range.end].map(|at| at.line as usize + 1);
            let selection = Selection {
                path: path.to_owned(),
                first_line,
                last_line,
                problems: vec![diagnostic.message.clone()],
                rewrite: false,
            };
            let gist: String =
                diagnostic.message.chars().take_while(|char| !char.is_control()).take(TITLE_CHARS).collect();
            action(&format!("Fix with pairls: {gist}"), FIX, [json!(selection)])
        };
        let mut actions: Vec<_> = theirs.map(fix).collect();
        // In Helix the cursor is a selection of one character.
        let last = range.end.line + u32::from(range.end.character > 0 || range.end.line == range.start.line);
        if range.end.line > range.start.line || range.end.character > range.start.character + 1 {
            let place = format!("{}:{}-{last}", self.engine.workspace().show(path), range.start.line + 1);
            let mention = pairls_protocol::mention(&place);
            actions.push(action("Ask pairls about this…", DRAFT, [format!("{mention} ").into()]));
            actions.push(action(
                "Rewrite this with pairls…",
                DRAFT,
                [format!("Rewrite just {mention} so that ").into()],
            ));
        }
        actions
    }
}
