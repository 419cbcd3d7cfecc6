//! An initialized editor: its engine, its documents, and the protocol's requests and events.

use pairls_os::paths::canonical;
use std::sync::Arc;

use lsp_types::{
    DidChangeWorkspaceFoldersParams, InitializeParams, MessageType, WorkDoneProgressCancelParams,
    notification::Notification,
};
use pairls_agent::Engine;
use pairls_protocol::{Connection as _, ErrorKind, Numbered, transcript::TranscriptChanged};
use serde_json::{Value, from_value};
use tower_lsp::{Client, jsonrpc};

use crate::{Handshake, Launch, documents::Documents, editor::LspEditor, plain::Plain};

/// LSP's code for a request that was understood and failed.
const REQUEST_FAILED: jsonrpc::ErrorCode = jsonrpc::ErrorCode::ServerError(-32803);

pub(crate) struct Connection {
    pub(crate) engine: Engine,
    pub(crate) documents: Arc<Documents>,
    /// `None` if a plugin draws the chat.
    pub(crate) plain: Option<Arc<Plain>>,
    pub(crate) editor: Arc<LspEditor>,
    is_started: std::sync::Once,
    client: Client,
    to_engine: Arc<pairls_agent::Client>,
}

enum EventNotification {}

impl Notification for EventNotification {
    type Params = Numbered;
    const METHOD: &str = "pairls/event";
}

enum TranscriptNotification {}

impl Notification for TranscriptNotification {
    type Params = TranscriptChanged;
    const METHOD: &str = "pairls/transcript";
}

type Handler = fn(&Connection, Value) -> serde_json::Result<()>;

/// The notifications that are handled at once, in their order.
const IN_ORDER: &[(&str, Handler)] = &[
    ("textDocument/didOpen", |connection, params| from_value(params).map(|params| connection.documents.open(params))),
    ("textDocument/didChange", |connection, params| {
        from_value(params).map(|params| connection.documents.change(&params))
    }),
    ("textDocument/didSave", |connection, params| from_value(params).map(|params| connection.documents.save(&params))),
    ("textDocument/didClose", |connection, params| {
        from_value(params).map(|params| connection.documents.close(&params))
    }),
    ("workspace/didChangeWorkspaceFolders", |connection, params| {
        from_value(params).map(|params| connection.change_roots(&params))
    }),
    // tower-lsp has no handler for this one.
    ("window/workDoneProgress/cancel", |connection, params| {
        from_value(params)
            .map(|_: WorkDoneProgressCancelParams| connection.plain.iter().for_each(|plain| plain.cancel()))
    }),
];

/// Helix names the repository's top wherever it was started, but leaves its shell's variable as it was.
fn helixs_folder(params: &InitializeParams) -> Option<std::path::PathBuf> {
    params.client_info.as_ref().filter(|client| client.name == "helix")?;
    canonical(std::env::var_os("PWD")?).ok()
}

impl Connection {
    pub(crate) fn new(client: Client, params: &InitializeParams, launch: &Launch) -> anyhow::Result<Self> {
        let documents = Arc::new(Documents::new(&params.capabilities));
        let folders = params.workspace_folders.iter().flatten().map(|folder| &folder.uri);
        let mut roots: Vec<_> = folders.chain(&params.root_uri).filter_map(|uri| documents.add_root(uri)).collect();
        if let Some(started_in) =
            helixs_folder(params).filter(|folder| roots.iter().any(|root| folder.starts_with(root)))
        {
            roots.retain(|root| !started_in.starts_with(root));
            roots.insert(0, started_in);
        }
        let editor = Arc::new(LspEditor::new(client.clone(), Arc::clone(&documents), params));
        let engine = launch(Handshake {
            root: roots.first().cloned().map_or_else(std::env::current_dir, Ok)?,
            settings: params.initialization_options.clone().unwrap_or_default(),
            buffers: Arc::clone(documents.buffers()),
            editor: editor.clone(),
        })?;
        roots.iter().for_each(|root| engine.workspace().add_root(root));
        let plain = (!editor.abilities.panel).then(|| Plain::new(engine.clone(), Arc::clone(&editor)));
        let to_engine = Arc::new(pairls_agent::Client::new(engine.clone()));
        Ok(Self { engine, documents, plain, editor, is_started: std::sync::Once::new(), client, to_engine })
    }

    pub(crate) fn start(&self) {
        self.is_started.call_once(|| {
            tokio::spawn(crate::hunks::publish(self.engine.clone(), Arc::clone(&self.editor)));
            self.plain.iter().for_each(Plain::start);
            let (to_engine, client) = (Arc::clone(&self.to_engine), self.client.clone());
            tokio::spawn(async move {
                while let Some(news) = to_engine.next().await {
                    match news {
                        pairls_protocol::Notification::Events(events) => {
                            for event in events {
                                client.send_notification::<EventNotification>(event).await;
                            }
                        }
                        pairls_protocol::Notification::Transcript(changed) => {
                            client.send_notification::<TranscriptNotification>(*changed).await;
                        }
                    }
                }
            });
        });
    }

    pub(crate) fn takes_in_order(method: &str) -> bool {
        IN_ORDER.iter().any(|(name, _)| *name == method)
    }

    pub(crate) fn notified(&self, method: &str, params: Value) {
        let handler = IN_ORDER.iter().find(|(name, _)| *name == method);
        if let Some(Err(error)) = handler.map(|(_, handler)| handler(self, params)) {
            let (client, message) = (self.client.clone(), format!("pairls could not read {method}: {error}"));
            tokio::spawn(async move { client.log_message(MessageType::ERROR, message).await });
        }
    }

    fn change_roots(&self, DidChangeWorkspaceFoldersParams { event }: &DidChangeWorkspaceFoldersParams) {
        let workspace = self.engine.workspace();
        event
            .removed
            .iter()
            .filter_map(|folder| folder.uri.to_file_path().ok())
            .for_each(|root| workspace.remove_root(&root));
        // Helix offers the chat file's folder as a root.
        let added = event.added.iter().filter_map(|folder| self.documents.add_root(&folder.uri));
        added.filter(|root| !workspace.is_private(root)).for_each(|root| workspace.add_root(&root));
    }

    /// Answers `pairls/{method}`.
    pub(crate) async fn call(self: Arc<Self>, method: String, params: Value) -> jsonrpc::Result<Value> {
        if !self.to_engine.answers(&method) {
            return Err(jsonrpc::Error::method_not_found());
        }
        self.to_engine.call(&method, params).await.map_err(|error| jsonrpc::Error {
            code: if error.kind == ErrorKind::Invalid { jsonrpc::ErrorCode::InvalidParams } else { REQUEST_FAILED },
            data: serde_json::to_value(&error).ok(),
            message: error.message.into(),
        })
    }
}
