//! The engine's side.

use std::{fs, path::PathBuf};

use futures::{SinkExt, StreamExt, stream::FuturesUnordered};
use pairls_agent::{Client, Engine};
use pairls_config::Folders;
use pairls_process::Sandbox;
use pairls_protocol::{Connection, Error, Notification};
use tokio::net::{UnixListener, UnixStream};

use crate::{Body, Call, Reply, folder, is_own_user, lines};

/// Serves the engine until the future is dropped. Where no socket can be made, it ends at once.
///
/// A name starts with `kind`, by which clients prefer an editor's engine to a terminal's.
pub async fn listen(engine: Engine, kind: &str) {
    let folder = folder(&engine.sources().folders, engine.workspace().root());
    let path = folder.join(format!("{kind}{}", std::process::id()));
    let _ = fs::remove_file(&path);
    let Ok(listener) = Folders::make_private(&folder).and_then(|()| UnixListener::bind(&path)) else { return };
    let _removal = Removal(path);
    while let Ok((stream, _)) = listener.accept().await {
        // A command in the sandbox could otherwise answer its own prompts.
        let is_confined = stream.peer_cred().ok().and_then(|peer| peer.pid()).is_some_and(Sandbox::may_hold);
        if is_own_user(&stream) && !is_confined {
            tokio::spawn(serve(Client::new(engine.clone()), stream));
        }
    }
}

async fn serve(client: Client, stream: UnixStream) -> anyhow::Result<()> {
    let (mut lines, mut answers) = (lines(stream), FuturesUnordered::new());
    loop {
        let reply = tokio::select! {
            line = lines.next() => {
                let Some(line) = line else { return Ok(()) };
                answers.push(answer(&client, line?));
                continue;
            }
            Some(reply) = answers.next() => reply,
            Some(news) = client.next() => match news {
                Notification::Events(events) => Reply { id: 0, body: Body::Events(events) },
                Notification::Transcript(changed) => Reply { id: 0, body: Body::Transcript(changed) },
            },
        };
        lines.send(serde_json::to_string(&reply)?).await?;
    }
}

async fn answer(client: &Client, line: String) -> Reply {
    match serde_json::from_str(&line) {
        Ok(Call { id, method, params }) => {
            Reply { id, body: client.call(&method, params).await.map_or_else(Body::Error, Body::Result) }
        }
        Err(error) => Reply { id: 0, body: Body::Error(Error::invalid(error)) },
    }
}

struct Removal(PathBuf);

impl Drop for Removal {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
