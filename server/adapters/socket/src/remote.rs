//! The client's side.

use std::{collections::HashMap, fs, path::Path};

use async_trait::async_trait;
use futures::{SinkExt, StreamExt};
use pairls_config::Folders;
use pairls_os::socket::{Stream, connect, is_own_user};
use pairls_protocol::{Connection, Error, ErrorKind, Notification};
use serde_json::Value;
use tokio::sync::{Mutex, mpsc, oneshot};

use crate::{Body, Call, Reply, folder, lines};

type Answered = oneshot::Sender<Result<Value, Error>>;

/// A connection to another process's engine.
pub struct Remote {
    calls: mpsc::UnboundedSender<(Call, Answered)>,
    events: Mutex<mpsc::UnboundedReceiver<Notification>>,
}

impl Remote {
    /// The kinds of engine, as [`crate::listen`] takes them.
    pub const EDITOR: &str = "";
    pub const TERMINAL: &str = "t";

    /// The engine of the editor that was started last on this project or, with none, of a terminal.
    pub async fn find(folders: &Folders, project: &Path) -> Option<Self> {
        let mut sockets: Vec<_> = folder(folders, project).read_dir().ok()?.flatten().collect();
        sockets.sort_by_key(|socket| {
            let is_editor = !socket.file_name().to_string_lossy().starts_with(Self::TERMINAL);
            (is_editor, socket.metadata().and_then(|metadata| metadata.modified()).ok())
        });
        for path in sockets.iter().rev().map(fs::DirEntry::path) {
            match connect(&path).await {
                Ok(stream) if is_own_user(&stream) => return Some(Self::over(stream)),
                // Its process was killed.
                Err(error) if error.kind() == std::io::ErrorKind::ConnectionRefused => drop(fs::remove_file(path)),
                _ => {}
            }
        }
        None
    }

    fn over(stream: Stream) -> Self {
        let ((calls, queued), (received, events)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        tokio::spawn(exchange(stream, queued, received));
        Self { calls, events: events.into() }
    }
}

/// When this ends, the channels that it drops tell everyone who waits.
async fn exchange(
    stream: Stream,
    mut queued: mpsc::UnboundedReceiver<(Call, Answered)>,
    received: mpsc::UnboundedSender<Notification>,
) -> Option<()> {
    let ((mut output, mut input), (numbered, mut waiting)) = (lines(stream).split(), mpsc::unbounded_channel());
    // Apart, so that a large request and a large reply cannot wait for each other.
    let write = async {
        for id in 0.. {
            let (call, answered) = queued.recv().await?;
            numbered.send((id, answered)).ok()?;
            output.send(serde_json::to_string(&Call { id, ..call }).ok()?).await.ok()?;
        }
        None
    };
    let read = async {
        let mut open = HashMap::<u64, Answered>::new();
        loop {
            // A newer engine may send what is not known here.
            let Ok(Reply { id, body }) = serde_json::from_str(&input.next().await?.ok()?) else { continue };
            open.extend(std::iter::from_fn(|| waiting.try_recv().ok()));
            let answer = match body {
                Body::Result(result) => Ok(result),
                Body::Error(error) => Err(error),
                Body::Events(events) => {
                    received.send(Notification::Events(events)).ok()?;
                    continue;
                }
                Body::Transcript(changed) => {
                    received.send(Notification::Transcript(changed)).ok()?;
                    continue;
                }
            };
            open.remove(&id).map(|answered| answered.send(answer));
        }
    };
    tokio::select! { ended = write => ended, ended = read => ended }
}

#[async_trait]
impl Connection for Remote {
    async fn call(&self, method: &str, params: Value) -> Result<Value, Error> {
        let (answered, answer) = oneshot::channel();
        let _ = self.calls.send((Call { id: 0, method: method.to_owned(), params }, answered));
        answer.await.unwrap_or_else(|_| Err(ErrorKind::Failed.because("the other pairls has exited")))
    }

    async fn next(&self) -> Option<Notification> {
        self.events.lock().await.recv().await
    }
}
