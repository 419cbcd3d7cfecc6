//! A socket through which another pairls process of the same user reaches an editor's engine, and so its buffers.
//!
//! Each request and each reply is one line of JSON.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Context;
use futures::{SinkExt, StreamExt};
use pairls_agent::Engine;
use pairls_config::Folders;
use pairls_protocol::{Error, ErrorKind, Request};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::net::{UnixListener, UnixStream};
use tokio_util::codec::{Framed, LinesCodec};

const MAX_LINE_BYTES: usize = 64 * 1024 * 1024;

#[derive(Serialize, Deserialize)]
struct Call {
    method: String,
    params: Value,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Result(Value),
    Error(Error),
}

/// Serves the engine until the future is dropped. Where no socket can be made, it ends at once.
pub async fn listen(engine: Engine) {
    let folder = folder(&engine.sources().folders, engine.workspace().root());
    let path = folder.join(std::process::id().to_string());
    let _ = fs::remove_file(&path);
    let Ok(listener) = Folders::make_private(&folder).and_then(|()| UnixListener::bind(&path)) else { return };
    let _removal = Removal(path);
    while let Ok((stream, _)) = listener.accept().await {
        // A command in the sandbox could otherwise answer its own prompts.
        let is_confined =
            stream.peer_cred().ok().and_then(|peer| peer.pid()).is_some_and(pairls_process::Sandbox::may_hold);
        if is_own_user(&stream) && !is_confined {
            tokio::spawn(serve(engine.clone(), stream));
        }
    }
}

async fn serve(engine: Engine, stream: UnixStream) -> anyhow::Result<()> {
    let mut lines = Framed::new(stream, LinesCodec::new_with_max_length(MAX_LINE_BYTES));
    while let Some(line) = lines.next().await {
        let answer = match serde_json::from_str(&line?) {
            Ok(Call { method, params }) => engine.call(&method, params).await,
            Err(error) => Err(ErrorKind::Invalid.because(error.to_string())),
        };
        lines.send(serde_json::to_string(&answer.map_or_else(Reply::Error, Reply::Result))?).await?;
    }
    Ok(())
}

/// A connection to another process's engine.
pub struct Remote(Framed<UnixStream, LinesCodec>);

impl Remote {
    /// The engine of the editor that was started last on this project, if one is running.
    pub async fn find(folders: &Folders, project: &Path) -> Option<Self> {
        let mut sockets: Vec<_> = folder(folders, project).read_dir().ok()?.flatten().collect();
        sockets.sort_by_key(|socket| socket.metadata().and_then(|metadata| metadata.modified()).ok());
        for path in sockets.iter().rev().map(fs::DirEntry::path) {
            match UnixStream::connect(&path).await {
                Ok(stream) if is_own_user(&stream) => {
                    return Some(Self(Framed::new(stream, LinesCodec::new_with_max_length(MAX_LINE_BYTES))));
                }
                // Its process was killed.
                Err(error) if error.kind() == std::io::ErrorKind::ConnectionRefused => drop(Removal(path)),
                _ => {}
            }
        }
        None
    }

    pub async fn request<R: Request>(&mut self, request: R) -> anyhow::Result<R::Response> {
        self.0
            .send(serde_json::to_string(&Call {
                method: R::METHOD.to_owned(),
                params: serde_json::to_value(request)?,
            })?)
            .await?;
        match serde_json::from_str(&self.0.next().await.context("the editor's pairls has exited")??)? {
            Reply::Result(result) => Ok(serde_json::from_value(result)?),
            Reply::Error(error) => Err(error.into()),
        }
    }
}

/// Named by the end of the project's key alone, since a socket's whole path must fit in about 100 bytes.
fn folder(folders: &Folders, project: &Path) -> PathBuf {
    folders.cache.join("sockets").join(Folders::key_of(project).rsplit('-').next().unwrap_or_default())
}

fn is_own_user(stream: &UnixStream) -> bool {
    stream.peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw())
}

struct Removal(PathBuf);

impl Drop for Removal {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
