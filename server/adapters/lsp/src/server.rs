//! The standard requests.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use lsp_types::{
    CodeActionParams, CodeActionResponse, CompletionOptions, CompletionParams, CompletionResponse,
    DocumentSymbolParams, DocumentSymbolResponse, ExecuteCommandOptions, ExecuteCommandParams, FileOperationFilter,
    FileOperationPattern, FileOperationRegistrationOptions, GotoDefinitionParams, GotoDefinitionResponse,
    InitializeParams, InitializeResult, InitializedParams, Location, OneOf, ReferenceParams, RenameFilesParams,
    ServerCapabilities, ServerInfo, SymbolInformation, TextDocumentSyncKind, TextDocumentSyncOptions, Url,
    WorkspaceFileOperationsServerCapabilities, WorkspaceFoldersServerCapabilities, WorkspaceServerCapabilities,
    WorkspaceSymbolParams,
};
use pairls_protocol::editor::{PROTOCOL, ServerVersion};
use serde_json::{Value, json};
use tower_lsp::{Client, LanguageServer, jsonrpc};

use crate::{Launch, connection::Connection, plain, symbols::InDocuments};

/// Editors kill a server that takes much longer to stop. A turn cut off by that is closed when its chat is next used.
const STOP_TIMEOUT: Duration = Duration::from_millis(700);

#[derive(Clone)]
pub(crate) struct Server(Arc<Shared>);

struct Shared {
    client: Client,
    launch: Launch,
    connection: OnceLock<Arc<Connection>>,
    was_shut_down: AtomicBool,
}

impl Server {
    pub(crate) fn new(client: Client, launch: Launch) -> Self {
        Self(Arc::new(Shared { client, launch, connection: OnceLock::new(), was_shut_down: AtomicBool::new(false) }))
    }

    pub(crate) fn connection(&self) -> Option<&Arc<Connection>> {
        self.0.connection.get()
    }

    fn plain(&self) -> Option<&Arc<plain::Plain>> {
        self.connection()?.plain.as_ref()
    }

    /// Ends all turns, and returns whether the editor has asked for that.
    pub(crate) async fn stop(&self) -> bool {
        if let Some(connection) = self.connection()
            && let Err(error) = tokio::time::timeout(STOP_TIMEOUT, connection.engine.shutdown()).await
        {
            tracing::debug!("turns were still running at the end: {error:#}");
        }
        self.0.was_shut_down.load(Ordering::Relaxed)
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Server {
    async fn initialize(&self, params: InitializeParams) -> jsonrpc::Result<InitializeResult> {
        let failed = |error| jsonrpc::Error {
            message: format!("pairls cannot start: {error:#}").into(),
            ..jsonrpc::Error::internal_error()
        };
        let connection = Connection::new(self.0.client.clone(), &params, &self.0.launch).map_err(failed)?;
        let connection = self.0.connection.get_or_init(|| Arc::new(connection));
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            save: Some(true.into()),
            ..TextDocumentSyncOptions::default()
        };
        // Without this, Helix starts a second server for the chat file, which lies outside the project.
        let folders =
            WorkspaceFoldersServerCapabilities { supported: Some(true), change_notifications: Some(OneOf::Left(true)) };
        let (is_plain, version) = (connection.plain.is_some(), env!("CARGO_PKG_VERSION").to_owned());
        let in_documents = connection.engine.config().is_ok_and(|config| config.get::<InDocuments>().0);
        let any_file = FileOperationFilter {
            scheme: Some("file".into()),
            pattern: FileOperationPattern { glob: "**".into(), ..Default::default() },
        };
        let did_rename = Some(FileOperationRegistrationOptions { filters: vec![any_file] });
        let renames = WorkspaceFileOperationsServerCapabilities { did_rename, ..Default::default() };
        let capabilities = ServerCapabilities {
            workspace_symbol_provider: Some(OneOf::Left(true)),
            document_symbol_provider: in_documents.then_some(OneOf::Left(true)),
            definition_provider: in_documents.then_some(OneOf::Left(true)),
            references_provider: in_documents.then_some(OneOf::Left(true)),
            position_encoding: Some(connection.documents.encoding()),
            text_document_sync: Some(sync.into()),
            code_action_provider: Some(true.into()),
            execute_command_provider: is_plain
                .then(|| ExecuteCommandOptions { commands: plain::command_names(), ..Default::default() }),
            completion_provider: is_plain.then(|| CompletionOptions {
                trigger_characters: Some(vec!["/".into(), "@".into()]),
                ..Default::default()
            }),
            workspace: Some(WorkspaceServerCapabilities {
                workspace_folders: Some(folders),
                file_operations: Some(renames),
            }),
            experimental: Some(json!({ "pairls": ServerVersion { version: version.clone(), protocol: PROTOCOL } })),
            ..ServerCapabilities::default()
        };
        let server_info = ServerInfo { name: "pairls".to_owned(), version: Some(version) };
        Ok(InitializeResult { capabilities, server_info: Some(server_info) })
    }

    // Anything sent to the editor before this would be dropped.
    async fn initialized(&self, _: InitializedParams) {
        if let Some(connection) = self.connection() {
            connection.start();
        }
    }

    async fn shutdown(&self) -> jsonrpc::Result<()> {
        self.0.was_shut_down.store(true, Ordering::Relaxed);
        self.stop().await;
        Ok(())
    }

    async fn code_action(&self, params: CodeActionParams) -> jsonrpc::Result<Option<CodeActionResponse>> {
        let Some(connection) = self.connection() else { return Ok(None) };
        let mut fixes = connection.fixes(&params);
        let Some(plain) = self.plain() else { return Ok(Some(fixes)) };
        // Some editors ask at each move of the cursor, which is no reason to send code to a model.
        if params.context.trigger_kind != Some(lsp_types::CodeActionTriggerKind::AUTOMATIC) {
            fixes.extend(connection.suggestion_as_action(&params).await);
        }
        Ok(Some(plain.actions(&params, fixes).await))
    }

    async fn completion(&self, params: CompletionParams) -> jsonrpc::Result<Option<CompletionResponse>> {
        let (Some(connection), Some(plain)) = (self.connection(), self.plain()) else { return Ok(None) };
        let list = match plain.complete(&params.text_document_position).await {
            None if !connection.editor.draws_ghost_text => {
                connection.suggestion_in_menu(&params.text_document_position).await
            }
            list => list,
        };
        Ok(list.map(CompletionResponse::List))
    }

    async fn symbol(&self, params: WorkspaceSymbolParams) -> jsonrpc::Result<Option<Vec<SymbolInformation>>> {
        let Some(connection) = self.connection() else { return Ok(None) };
        Ok(connection.workspace_symbols(params.query).await)
    }

    async fn did_rename_files(&self, params: RenameFilesParams) {
        let Some(connection) = self.connection() else { return };
        let path =
            |uri: &str| Some(connection.engine.workspace().resolve_entry(Url::parse(uri).ok()?.to_file_path().ok()?));
        for (from, to) in params.files.iter().filter_map(|file| path(&file.old_uri).zip(path(&file.new_uri))) {
            let followed = connection.engine.changes().follow_rename(from, to).await;
            followed.unwrap_or_else(|error| tracing::warn!("marks did not follow a renamed file: {error:#}"));
        }
    }

    async fn document_symbol(&self, params: DocumentSymbolParams) -> jsonrpc::Result<Option<DocumentSymbolResponse>> {
        let Some(connection) = self.connection() else { return Ok(None) };
        Ok(connection.document_symbols(&params.text_document.uri).await.map(DocumentSymbolResponse::Flat))
    }

    async fn goto_definition(&self, params: GotoDefinitionParams) -> jsonrpc::Result<Option<GotoDefinitionResponse>> {
        let Some(connection) = self.connection() else { return Ok(None) };
        Ok(connection.definitions(&params.text_document_position_params).await.map(GotoDefinitionResponse::Array))
    }

    async fn references(&self, params: ReferenceParams) -> jsonrpc::Result<Option<Vec<Location>>> {
        let Some(connection) = self.connection() else { return Ok(None) };
        Ok(connection.references(&params.text_document_position, params.context.include_declaration).await)
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> jsonrpc::Result<Option<Value>> {
        self.plain().map(|plain| plain.execute(&params.command, params.arguments)).transpose()?;
        Ok(None)
    }
}
