//! A socket through which another pairls process of the same user reaches a running engine, and so an editor's buffers.
//!
//! Each request, reply and notification is one line of JSON.

mod remote;
mod server;

use std::path::{Path, PathBuf};

use pairls_config::Folders;
use pairls_os::socket::Stream;
use pairls_protocol::{Error, Numbered, transcript::TranscriptChanged};
pub use remote::Remote;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use server::listen;
use tokio_util::codec::{Framed, LinesCodec};

const MAX_LINE_BYTES: usize = 64 * 1024 * 1024;

#[derive(Serialize, Deserialize)]
struct Call {
    #[serde(default)]
    id: u64,
    method: String,
    params: Value,
}

#[derive(Serialize, Deserialize)]
struct Reply {
    /// Of the call. It is 0 for the first, which is left out since a client that makes only one need not know of it.
    #[serde(default, skip_serializing_if = "is_zero")]
    id: u64,
    #[serde(flatten)]
    body: Body,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Body {
    Result(Value),
    Error(Error),
    Events(Vec<Numbered>),
    Transcript(Box<TranscriptChanged>),
}

fn is_zero(id: &u64) -> bool {
    *id == 0
}

fn lines(stream: Stream) -> Framed<Stream, LinesCodec> {
    Framed::new(stream, LinesCodec::new_with_max_length(MAX_LINE_BYTES))
}

/// Named by the end of the project's key alone, since a socket's whole path must fit in about 100 bytes.
fn folder(folders: &Folders, project: &Path) -> PathBuf {
    folders.cache.join("sockets").join(Folders::key_of(project).rsplit('-').next().unwrap_or_default())
}
