//! What the server asks of the editor.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use lsp_types::{
    ApplyWorkspaceEditParams, DeleteFile, DocumentChangeOperation, DocumentChanges, InitializeParams, MessageType,
    OneOf, OptionalVersionedTextDocumentIdentifier, RenameFile, ResourceOp, ResourceOperationKind, ShowDocumentParams,
    TextDocumentEdit, TextEdit, WorkspaceEdit,
    request::{ApplyWorkspaceEdit, Request, ShowDocument},
};
use pairls_text::{Edit, EditSet, Rope};
use pairls_workspace::{Editor, Snapshot};
use serde_json::{Value, json};
use tower_lsp::Client;

use crate::documents::Documents;

const REPLY_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct LspEditor {
    pub(crate) client: Client,
    pub(crate) documents: Arc<Documents>,
    pub(crate) shows_progress: bool,
    file_operations: Vec<ResourceOperationKind>,
    /// What a plugin says that it can do, under `capabilities.experimental.pairls`.
    plugin: Value,
    /// Lower case.
    name: String,
}

enum SaveBuffers {}

impl Request for SaveBuffers {
    type Params = Value;
    type Result = bool;
    const METHOD: &str = "pairls/buffers/save";
}

enum ReloadBuffers {}

impl Request for ReloadBuffers {
    type Params = Value;
    type Result = bool;
    const METHOD: &str = "pairls/buffers/reload";
}

impl LspEditor {
    pub(crate) fn new(client: Client, documents: Arc<Documents>, params: &InitializeParams) -> Self {
        let capabilities = &params.capabilities;
        let edits = capabilities.workspace.as_ref().and_then(|workspace| workspace.workspace_edit.as_ref());
        Self {
            client,
            documents,
            shows_progress: capabilities.window.as_ref().is_some_and(|window| window.work_done_progress == Some(true)),
            file_operations: edits.and_then(|edits| edits.resource_operations.clone()).unwrap_or_default(),
            plugin: capabilities.experimental.as_ref().map(|all| all["pairls"].clone()).unwrap_or_default(),
            name: params.client_info.as_ref().map(|info| info.name.to_lowercase()).unwrap_or_default(),
        }
    }

    /// `None` if the editor refuses, or does not reply in time.
    pub(crate) async fn request<R>(&self, params: R::Params) -> Option<R::Result>
    where
        R: Request<Params: Send + 'static, Result: Send + 'static>,
    {
        // tower-lsp panics at a reply whose future was dropped, so the future goes in a task that is never aborted.
        let client = self.client.clone();
        let reply = tokio::spawn(async move { client.send_request::<R>(params).await });
        tokio::time::timeout(REPLY_TIMEOUT, reply).await.ok()?.ok()?.ok()
    }

    /// One line, since a status line is all that some editors give it.
    pub(crate) async fn tell(&self, level: MessageType, message: &str) {
        let words: Vec<_> = message
            .split(|char: char| char.is_whitespace() || char.is_control())
            .filter(|word| !word.is_empty())
            .collect();
        self.client.show_message(level, format!("pairls: {}", words.join(" "))).await;
    }

    /// Shows a file beside the user's work. Only for use right after a command of theirs: Helix leaves insert mode.
    pub(crate) async fn show(&self, path: &Path, take_focus: bool) -> bool {
        // Unless it is to take the focus, Helix adds a split at every request.
        if self.name == "helix" && !take_focus && self.documents.buffers().snapshot(path).is_some() {
            return true;
        }
        let Some(uri) = self.documents.uri(path) else { return false };
        let params = ShowDocumentParams {
            uri,
            external: None,
            take_focus: Some(take_focus),
            selection: take_focus.then(Default::default),
        };
        self.request::<ShowDocument>(params).await.is_some_and(|result| result.success)
    }

    async fn apply(&self, changes: DocumentChanges) -> bool {
        // It has no label, which Neovim would print at each update of the chat.
        let edit = WorkspaceEdit { document_changes: Some(changes), ..WorkspaceEdit::default() };
        let reply = self.request::<ApplyWorkspaceEdit>(ApplyWorkspaceEditParams { label: None, edit }).await;
        reply.is_some_and(|reply| reply.applied)
    }

    async fn ask_plugin<R>(&self, ability: &str, paths: &[PathBuf]) -> bool
    where
        R: Request<Params = Value, Result = bool>,
    {
        let uris: Vec<_> = paths.iter().filter_map(|path| self.documents.uri(path)).collect();
        self.plugin[ability] == true && self.request::<R>(json!({ "uris": uris })).await == Some(true)
    }

    async fn operate(&self, kind: ResourceOperationKind, operation: ResourceOp) -> bool {
        self.file_operations.contains(&kind)
            && self.apply(DocumentChanges::Operations(vec![DocumentChangeOperation::Op(operation)])).await
    }
}

#[async_trait]
impl Editor for LspEditor {
    async fn edit(&self, path: &Path, buffer: &Snapshot, edits: &EditSet) -> bool {
        let Some(uri) = self.documents.uri(path) else { return false };
        let text_edit =
            |edit: Edit| OneOf::Left(TextEdit::new(self.documents.range(&buffer.text, &edit.range), edit.text));
        // Neovim applies an edit for version 0 whatever has been typed since. One that changes nothing moves the buffer
        // to a version that it does check, and the workspace, finding its edit missing, sends that again.
        let is_unchecked = self.name == "neovim" && buffer.version == 0;
        let edits = if is_unchecked { vec![Edit::new(0..0, "")] } else { safe_at_the_end(&buffer.text, edits) };
        let edits = edits.into_iter().map(text_edit).collect();
        let text_document = OptionalVersionedTextDocumentIdentifier::new(uri, buffer.version);
        self.apply(DocumentChanges::Edits(vec![TextDocumentEdit { text_document, edits }])).await
    }

    async fn rename(&self, from: &Path, to: &Path) -> bool {
        let (Some(old_uri), Some(new_uri)) = (self.documents.uri(from), self.documents.uri(to)) else { return false };
        self.operate(
            ResourceOperationKind::Rename,
            ResourceOp::Rename(RenameFile { old_uri, new_uri, options: None, annotation_id: None }),
        )
        .await
    }

    async fn save(&self, paths: &[PathBuf]) -> bool {
        self.ask_plugin::<SaveBuffers>("save", paths).await
    }

    async fn reload(&self, paths: &[PathBuf]) -> bool {
        self.ask_plugin::<ReloadBuffers>("reload", paths).await
    }

    async fn delete(&self, path: &Path) -> bool {
        let Some(uri) = self.documents.uri(path) else { return false };
        self.operate(ResourceOperationKind::Delete, ResourceOp::Delete(DeleteFile { uri, options: None })).await
    }
}

/// Neovim adds a blank line to text inserted after the last line end, so such an edit takes in the last line too.
fn safe_at_the_end(text: &Rope, edits: &EditSet) -> Vec<Edit> {
    let mut edits: Vec<_> = edits.iter().cloned().collect();
    if edits.last().is_none_or(|last| last.range.start < text.len_bytes()) || text.len_bytes() == 0 {
        return edits;
    }
    let mut start = text.line_to_byte(text.byte_to_line(text.len_bytes() - 1));
    let mut tail = Vec::new();
    while let Some(edit) = edits.pop_if(|edit| edit.range.end >= start) {
        start = start.min(edit.range.start);
        tail.insert(0, edit);
    }
    let moved = tail.into_iter().map(|edit| Edit::new(edit.range.start - start..edit.range.end - start, edit.text));
    let replacement = EditSet::new(moved.collect()).unwrap_or_default().apply(&text.byte_slice(start..).to_string());
    edits.push(Edit::new(start..text.len_bytes(), replacement));
    edits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_append_becomes_a_replacement_of_the_last_line() {
        let edits = EditSet::new(vec![Edit::new(0..1, "A"), Edit::new(3..4, "C"), Edit::new(5..5, "d\n")]).unwrap();
        assert_eq!(safe_at_the_end(&Rope::from("a\nbc\n"), &edits), [Edit::new(0..1, "A"), Edit::new(2..5, "bC\nd\n")]);
    }
}
