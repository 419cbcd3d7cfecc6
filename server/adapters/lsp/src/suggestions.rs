//! Ghost text and next edits, in each of the forms that editors take them in.

use std::{ops::Range, path::PathBuf, sync::Arc, time::Duration};

use lsp_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams, CompletionItem, CompletionItemKind,
    CompletionList, Documentation, MessageType, TextDocumentPositionParams, TextEdit, Url, WorkspaceEdit,
};
use pairls_protocol::{
    Request,
    completion::{CompleteCode, PredictEdit, Suggestion},
};
use pairls_text::Rope;
use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp::jsonrpc;

use crate::connection::Connection;

pub(crate) const INLINE_COMPLETION: &str = "textDocument/inlineCompletion";
pub(crate) const NEXT_EDIT: &str = "pairls/edit/next";
/// LSP's `triggerKind` for a request that the user has made with a key.
const INVOKED: u8 = 1;
const TITLE_CHARS: usize = 50;
/// An editor shows its menu only when every server has answered.
const MENU_PATIENCE: Duration = Duration::from_secs(1);

/// A suggestion in the editor's terms.
struct Placed {
    uri: Url,
    version: Option<i32>,
    edit: TextEdit,
    /// The text of its file.
    text: Rope,
    bytes: Range<usize>,
}

impl Connection {
    /// Answers [`INLINE_COMPLETION`] or [`NEXT_EDIT`]. The cursor is found at once, before any later typing arrives.
    pub(crate) fn suggest(
        self: Arc<Self>,
        method: &str,
        params: &Value,
    ) -> impl Future<Output = jsonrpc::Result<Value>> + use<> {
        let place = TextDocumentPositionParams::deserialize(params).map(|at| self.cursor_at(&at));
        let (is_inline, is_invoked) = (method == INLINE_COMPLETION, params["context"]["triggerKind"] == INVOKED);
        async move {
            let cursor = place.map_err(|error| jsonrpc::Error::invalid_params(error.to_string()))?;
            Ok(if is_inline {
                let placed = self.placed(cursor, |path, offset| CompleteCode { path, offset, is_invoked }).await;
                // With null in place of an empty list, Neovim keeps showing the last one.
                json!({ "items": Vec::from_iter(placed.map(|Placed { edit, .. }| json!({ "insertText": edit.new_text, "range": edit.range }))) })
            } else {
                let placed = self.placed(cursor, |path, offset| PredictEdit { path, offset }).await;
                let edit = |Placed { uri, version, edit, .. }| json!({ "text": edit.new_text, "range": edit.range, "textDocument": { "uri": uri, "version": version } });
                json!({ "edits": Vec::from_iter(placed.map(edit)) })
            })
        }
    }

    /// Ghost text as an item of the completion menu, for an editor that cannot draw it.
    pub(crate) async fn suggestion_in_menu(&self, at: &TextDocumentPositionParams) -> Option<CompletionList> {
        let asking = self.placed(self.cursor_at(at), |path, offset| CompleteCode { path, offset, is_invoked: false });
        let item = |Placed { edit, text, bytes, .. }| {
            // The editor filters by the word before the cursor, so the item takes that in.
            let line: String = text.byte_slice(text.line_to_byte(text.byte_to_line(bytes.start))..bytes.start).into();
            let word = &line[line.trim_end_matches(|char: char| char.is_alphanumeric() || char == '_').len()..];
            let whole = format!("{word}{}", edit.new_text);
            CompletionItem {
                label: gist(&whole),
                kind: Some(CompletionItemKind::TEXT),
                detail: Some("pairls".to_owned()),
                documentation: Some(Documentation::String(whole.clone())),
                filter_text: Some(whole.clone()),
                text_edit: Some(
                    TextEdit::new(self.documents.range(&text, &(bytes.start - word.len()..bytes.end)), whole).into(),
                ),
                ..CompletionItem::default()
            }
        };
        match tokio::time::timeout(MENU_PATIENCE, asking).await {
            Ok(placed) => Some(CompletionList { is_incomplete: true, items: vec![item(placed?)] }),
            Err(_) => None,
        }
    }

    /// The next edit as a code action, for an editor that cannot draw it.
    pub(crate) async fn suggestion_as_action(&self, params: &CodeActionParams) -> Option<CodeActionOrCommand> {
        let at = TextDocumentPositionParams::new(params.text_document.clone(), params.range.start);
        let asking = self.placed(self.cursor_at(&at), |path, offset| PredictEdit { path, offset });
        let Placed { uri, edit, text, bytes, .. } = tokio::time::timeout(MENU_PATIENCE, asking).await.ok()??;
        let (old, new) = (gist(&text.byte_slice(bytes).to_string()), gist(&edit.new_text));
        let deed = match (&*old, &*new) {
            ("", _) => format!("add `{new}`"),
            (_, "") => format!("remove `{old}`"),
            _ => format!("change `{old}` to `{new}`"),
        };
        let file = if uri == at.text_document.uri {
            String::new()
        } else {
            format!(" of {}", uri.path_segments()?.next_back()?)
        };
        Some(CodeActionOrCommand::from(CodeAction {
            title: format!("Next edit: {deed} in line {}{file}", edit.range.start.line + 1),
            kind: Some(CodeActionKind::QUICKFIX),
            edit: Some(WorkspaceEdit::new([(uri, vec![edit])].into())),
            ..CodeAction::default()
        }))
    }

    fn cursor_at(&self, at: &TextDocumentPositionParams) -> Option<(PathBuf, usize)> {
        let path = self.documents.open_path(&at.text_document.uri)?;
        let offset = self.documents.offset(&self.documents.buffers().snapshot(&path)?.text, at.position);
        Some((path, offset))
    }

    /// Editors hide a failed request, so the user is told in a message. One for text that has changed since is dropped.
    async fn placed<R>(
        &self,
        cursor: Option<(PathBuf, usize)>,
        request: impl FnOnce(PathBuf, usize) -> R,
    ) -> Option<Placed>
    where
        R: Request<Response = Option<Suggestion>>,
    {
        let (path, offset) = cursor?;
        let Suggestion { path, version, start, end, text: new_text } =
            match self.engine.request(request(path, offset)).await {
                Ok(suggestion) => suggestion?,
                Err(error) if error.kind == pairls_protocol::ErrorKind::Invalid => return None,
                Err(error) => {
                    self.editor.tell(MessageType::WARNING, &error.message).await;
                    return None;
                }
            };
        let text = match self.documents.buffers().snapshot(&path) {
            Some(buffer) => Some(buffer.text).filter(|_| Some(buffer.version) == version)?,
            None => Rope::from(self.engine.workspace().text(&path).ok()??),
        };
        let range = self.documents.range(&text, &text.get_byte_slice(start..end).and(Some(start..end))?);
        Some(Placed {
            uri: self.documents.uri(&path)?,
            version,
            edit: TextEdit { range, new_text },
            text,
            bytes: start..end,
        })
    }
}

fn gist(text: &str) -> String {
    let start: String = text.trim().chars().take_while(|char| !char.is_control()).take(TITLE_CHARS).collect();
    if start.len() < text.trim().len() { start + "…" } else { start }
}
