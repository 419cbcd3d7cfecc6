//! The engine's side.

use std::{fs, path::PathBuf, time::Duration};

use futures::{SinkExt, StreamExt, stream::FuturesUnordered};
use pairls_agent::{Client, Engine};
use pairls_os::socket::{Listener, Stream, is_own_user, may_be_confined};
use pairls_protocol::{Connection, Error, Notification};

use crate::{Body, Call, Reply, folder, lines};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// Serves the engine until the future is dropped. Where no socket can be made, it ends at once.
///
/// A name starts with `kind`, by which clients prefer an editor's engine to a terminal's.
pub async fn listen(engine: Engine, kind: &str) {
    let folder = folder(&engine.sources().folders, engine.workspace().root());
    let path = folder.join(format!("{kind}{}", std::process::id()));
    let _ = fs::remove_file(&path);
    let listener = match pairls_os::files::create_private_folder(&folder).and_then(|()| Listener::bind(&path)) {
        Ok(listener) => listener,
        Err(error) => return tracing::warn!("the socket {} cannot be made: {error}", path.display()),
    };
    let _removal = Removal(path);
    loop {
        match listener.accept().await {
            // A command in the sandbox could otherwise answer its own prompts.
            Ok(stream) if is_own_user(&stream) && !may_be_confined(&stream) => {
                tokio::spawn(serve(Client::new(engine.clone()), stream));
            }
            Ok(_) => tracing::debug!("the socket refused a caller"),
            // Running out of file descriptors passes.
            Err(error) => {
                tracing::warn!("the socket could not take a caller: {error}");
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
            }
        }
    }
}

async fn serve(client: Client, stream: Stream) -> anyhow::Result<()> {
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
