//! What the sandbox asks of whoever runs a command in it.

use std::{net::SocketAddr, path::PathBuf};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::net::TcpStream;
use url::Url;

/// What a command wants to reach without the proxy.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Destination {
    Address(SocketAddr),
    /// A service's socket.
    Socket(#[serde(with = "pairls_os::files::lossless")] PathBuf),
}

/// A connection that the proxy may join a command to.
pub struct Upstream {
    pub stream: TcpStream,
    /// The headers to add, if this leads to another proxy, which wants a plain request's whole address.
    pub proxy_headers: Option<String>,
}

#[async_trait]
pub trait Gate: Send + Sync {
    /// The command is told the error.
    async fn open(&self, origin: &Url) -> anyhow::Result<Upstream>;

    async fn admits(&self, destination: &Destination) -> bool;

    /// Tells the user of something that the command did.
    async fn notify(&self, text: String);
}
