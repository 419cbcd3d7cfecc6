//! JSON-RPC with a child process.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use anyhow::{Context, anyhow};
use pairls_process::{Child, Program};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    sync::{mpsc, oneshot},
};
use tokio_util::sync::{CancellationToken, DropGuard};

const MAX_MESSAGE_BYTES: u64 = 64 * 1024 * 1024;
const MAX_HEADER_BYTES: u64 = 4096;

/// An error that the other side answered with.
#[derive(Debug, thiserror::Error)]
#[error("the language server says: {message}")]
pub(crate) struct Refusal {
    pub(crate) code: i64,
    message: String,
}

/// Dropping it ends the process.
pub(crate) struct Link {
    outbox: mpsc::UnboundedSender<Value>,
    calls: Arc<Mutex<Calls>>,
    next_id: AtomicU64,
    _stop: DropGuard,
}

#[derive(Default)]
struct Calls {
    awaited: HashMap<u64, oneshot::Sender<Value>>,
    /// How the process ended, once it has.
    ending: Option<String>,
}

impl Link {
    /// `hear` gets each method and its parameters. For a request, what it returns is the result.
    pub(crate) fn open(
        program: Program,
        hear: impl Fn(&str, &Value) -> Value + Send + 'static,
    ) -> anyhow::Result<Self> {
        let (child, stream) = Child::converse(program)?;
        let ((reader, mut writer), (outbox, mut to_send)) = (stream.into_split(), mpsc::unbounded_channel::<Value>());
        let (calls, stop) = (Arc::<Mutex<Calls>>::default(), CancellationToken::new());
        tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
            while let Some(mut message) = to_send.recv().await {
                message["jsonrpc"] = "2.0".into();
                let body = message.to_string();
                let _ = writer.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes()).await;
            }
        }));
        let (replies, shared) = (outbox.clone(), Arc::clone(&calls));
        let listen = async move {
            let mut reader = BufReader::new(reader);
            while let Some(message) = read_message(&mut reader).await {
                let result = message["method"].as_str().map(|method| hear(method, &message["params"]));
                match (result, message.get("id")) {
                    (Some(result), Some(id)) => drop(replies.send(json!({ "id": id, "result": result }))),
                    (None, Some(id)) => {
                        let awaited = id.as_u64().and_then(|id| shared.lock().awaited.remove(&id));
                        awaited.map(|awaited| awaited.send(message));
                    }
                    (_, None) => {}
                }
            }
        };
        let ended = Arc::clone(&calls);
        tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
            let ending = child.last_words(listen).await;
            *ended.lock() = Calls { awaited: HashMap::new(), ending: Some(ending) };
        }));
        Ok(Self { outbox, calls, next_id: AtomicU64::new(0), _stop: stop.drop_guard() })
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.calls.lock().ending.is_some()
    }

    pub(crate) fn notify(&self, method: &str, params: Value) {
        let _ = self.outbox.send(Value::from_iter([("method", method.into()), ("params", params)]));
    }

    pub(crate) async fn request(&self, method: &str, params: &Value) -> anyhow::Result<Value> {
        let (id, (sender, reply)) = (self.next_id.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        Some(self.calls.lock())
            .filter(|calls| calls.ending.is_none())
            .map(|mut calls| calls.awaited.insert(id, sender));
        let _ = self.outbox.send(json!({ "id": id, "method": method, "params": params }));
        let mut reply =
            reply.await.map_err(|_| anyhow!("it ended: {}", self.calls.lock().ending.clone().unwrap_or_default()))?;
        match reply.get("error").filter(|error| !error.is_null()) {
            Some(error) => {
                let message = error["message"].as_str().context("its answer is not what LSP defines")?.to_owned();
                Err(Refusal { code: error["code"].as_i64().unwrap_or_default(), message }.into())
            }
            None => Ok(reply["result"].take()),
        }
    }
}

/// `None` at the end of input, or at what is no message. Stray lines before a header are passed over.
async fn read_message(reader: &mut (impl AsyncBufRead + Unpin)) -> Option<Value> {
    let (mut length, mut line) = (None, Vec::new());
    while !(line.trim_ascii().is_empty() && length.is_some()) {
        line.clear();
        reader.take(MAX_HEADER_BYTES).read_until(b'\n', &mut line).await.ok().filter(|read| *read > 0)?;
        let header = String::from_utf8_lossy(&line).to_lowercase();
        length =
            header.split_once("content-length:").and_then(|(_, length)| length.trim().parse::<u64>().ok()).or(length);
    }
    let mut body = Vec::new();
    reader.take(length.filter(|length| *length <= MAX_MESSAGE_BYTES)?).read_to_end(&mut body).await.ok()?;
    serde_json::from_slice(&body).ok().filter(Value::is_object)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_banner_is_passed_over_and_nonsense_ends_the_input() {
        let mut input =
            &b"Starting...\n\ncontent-length: 2\r\nContent-Type: x\r\n\r\n{}Content-Length: 3\r\n\r\n[1]"[..];
        assert_eq!(read_message(&mut input).await, Some(json!({})));
        assert_eq!(read_message(&mut input).await, None);
    }
}
