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
use pairls_protocol::editor::{Abilities, ReloadBuffers, SaveBuffers};
use pairls_text::{Edit, EditSet, Rope};
use pairls_workspace::{Editor, Languages, Snapshot};
use serde::Deserialize;
use tower_lsp::Client;

use crate::documents::Documents;

const REPLY_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct LspEditor {
    pub(crate) client: Client,
    pub(crate) documents: Arc<Documents>,
    pub(crate) shows_progress: bool,
    pub(crate) draws_ghost_text: bool,
    shows_documents: bool,
    takes_versions: bool,
    file_operations: Vec<ResourceOperationKind>,
    pub(crate) abilities: Abilities,
    /// Lower case.
    name: String,
}

/// One of the protocol's requests to a plugin, under its name in LSP.
pub(crate) trait ToPlugin: pairls_protocol::Request<Response: Sync> + Sync {
    const LSP_METHOD: &str;
}

impl ToPlugin for SaveBuffers {
    const LSP_METHOD: &str = "pairls/buffers/save";
}

impl ToPlugin for ReloadBuffers {
    const LSP_METHOD: &str = "pairls/buffers/reload";
}

impl ToPlugin for pairls_protocol::editor::GetDiagnostics {
    const LSP_METHOD: &str = "pairls/language/diagnostics";
}

impl ToPlugin for pairls_protocol::editor::AskLanguageServer {
    const LSP_METHOD: &str = "pairls/language/request";
}

struct OverLsp<R>(std::marker::PhantomData<R>);

impl<R: ToPlugin> Request for OverLsp<R> {
    type Params = R;
    type Result = R::Response;
    const METHOD: &str = R::LSP_METHOD;
}

impl LspEditor {
    pub(crate) fn new(client: Client, documents: Arc<Documents>, params: &InitializeParams) -> Self {
        let capabilities = &params.capabilities;
        let edits = capabilities.workspace.as_ref().and_then(|workspace| workspace.workspace_edit.as_ref());
        let name = params.client_info.as_ref().map(|info| info.name.to_lowercase()).unwrap_or_default();
        let showing = capabilities.window.as_ref().and_then(|window| window.show_document.as_ref());
        Self {
            client,
            documents,
            // Our lsp-types is older than this capability, so it goes by the editors that are known to have it.
            draws_ghost_text: ["neovim", "emacs", "visual studio code"].contains(&&*name),
            // Helix shows documents without saying so.
            shows_documents: showing.is_some_and(|showing| showing.support) || name == "helix",
            // Neovim names only the operations, which come in the same form.
            takes_versions: edits
                .is_some_and(|edits| edits.document_changes == Some(true) || edits.resource_operations.is_some()),
            shows_progress: capabilities.window.as_ref().is_some_and(|window| window.work_done_progress == Some(true)),
            file_operations: edits.and_then(|edits| edits.resource_operations.clone()).unwrap_or_default(),
            abilities: capabilities
                .experimental
                .iter()
                .flat_map(|all| Abilities::deserialize(&all["pairls"]))
                .next()
                .unwrap_or_default(),
            name,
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
        let reply = async { anyhow::Ok(tokio::time::timeout(REPLY_TIMEOUT, reply).await???) };
        reply.await.inspect_err(|error| tracing::debug!("the editor did not do {}: {error}", R::METHOD)).ok()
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
        if !self.shows_documents {
            if self.documents.buffers().snapshot(path).is_none() {
                self.tell(MessageType::INFO, &format!("open {} to see the chat", path.display())).await;
            }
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
        self.apply_edit(WorkspaceEdit { document_changes: Some(changes), ..WorkspaceEdit::default() }).await
    }

    async fn apply_edit(&self, edit: WorkspaceEdit) -> bool {
        // It has no label, which Neovim would print at each update of the chat.
        let reply = self.request::<ApplyWorkspaceEdit>(ApplyWorkspaceEditParams { label: None, edit }).await;
        reply.is_some_and(|reply| reply.applied)
    }

    pub(crate) async fn ask_plugin<R: ToPlugin>(&self, request: R) -> Option<R::Response> {
        self.request::<OverLsp<R>>(request).await
    }

    fn uris(&self, paths: &[PathBuf]) -> Vec<String> {
        paths.iter().filter_map(|path| self.documents.uri(path)).map(String::from).collect()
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
        let text_edit = |edit: Edit| TextEdit::new(self.documents.range(&buffer.text, &edit.range), edit.text);
        // Neovim applies an edit for version 0 whatever has been typed since. One that changes nothing moves the buffer
        // to a version that it does check, and the workspace, finding its edit missing, sends that again.
        let is_unchecked = self.name == "neovim" && !self.abilities.edit && buffer.version == 0;
        let edits = if is_unchecked { vec![Edit::new(0..0, "")] } else { safe_at_the_end(&buffer.text, edits) };
        let edits = edits.into_iter().map(text_edit);
        if !self.takes_versions {
            return self.apply_edit(WorkspaceEdit::new([(uri, edits.collect())].into())).await;
        }
        let edits = edits.map(OneOf::Left).collect();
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
        self.abilities.save && self.ask_plugin(SaveBuffers { uris: self.uris(paths) }).await == Some(true)
    }

    async fn reload(&self, paths: &[PathBuf]) -> bool {
        self.abilities.reload && self.ask_plugin(ReloadBuffers { uris: self.uris(paths) }).await == Some(true)
    }

    fn languages(&self) -> Option<&dyn Languages> {
        self.abilities.languages.then_some(self)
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
