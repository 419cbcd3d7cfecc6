//! The language server: the engine's requests as `pairls/*`, and the whole agent through standard LSP alone.
//!
//! Only this crate knows LSP's types. URIs and positions become paths and byte offsets here, once.

mod connection;
mod documents;
mod editor;
mod findings;
mod frames;
mod gate;
mod hunks;
mod languages;
mod plain;
mod server;
mod suggestions;
mod symbols;

use std::{io::Read, path::PathBuf, sync::Arc};

use pairls_agent::{Engine, Feature};
use pairls_workspace::{Buffers, Editor};
use serde_json::Value;
use tokio::io::AsyncWrite;
use tokio_util::sync::CancellationToken;
use tower_lsp::LspService;

use crate::{gate::Gate, server::Server};

/// With tower-lsp's default of four, a few slow requests would hold up all others.
const CONCURRENT_REQUESTS: usize = 1024;

/// What an editor brings to an engine.
pub struct Handshake {
    pub root: PathBuf,
    /// Its `initializationOptions`: a layer of settings.
    pub settings: Value,
    pub buffers: Arc<Buffers>,
    pub editor: Arc<dyn Editor>,
}

/// For every engine, since one settings file serves all front ends.
pub fn features() -> Vec<Feature> {
    vec![Feature::default().setting::<symbols::InDocuments>()]
}

type Launch = Box<dyn Fn(Handshake) -> anyhow::Result<Engine> + Send + Sync>;

/// Serves one editor until it exits or goes away, and returns whether it shut the server down first.
pub async fn serve(
    input: impl Read + Send + 'static,
    output: impl AsyncWrite,
    launch: impl Fn(Handshake) -> anyhow::Result<Engine> + Send + Sync + 'static,
) -> bool {
    // tower-lsp's loop ends neither at `exit` nor, while a handler waits, at the end of input.
    let ended = CancellationToken::new();
    let (service, socket) = LspService::new(|client| Server::new(client, Box::new(launch)));
    let server = service.inner().clone();
    let transport =
        tower_lsp::Server::new(frames::checked(input), output, socket).concurrency_level(CONCURRENT_REQUESTS);
    ended.run_until_cancelled(transport.serve(Gate::new(service, ended.clone()))).await;
    server.stop().await
}
