//! JSON-RPC with a child process.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use anyhow::{Context, anyhow};
use futures::StreamExt;
use pairls_os::process::{Child, Conversation};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    io::AsyncWriteExt,
    sync::{mpsc, oneshot},
};
use tokio_util::{
    codec::FramedRead,
    sync::{CancellationToken, DropGuard},
};

use crate::{Frames, frame};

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
        (child, stream): (Child, Conversation),
        hear: impl Fn(&str, &Value) -> Value + Send + 'static,
    ) -> anyhow::Result<Self> {
        let ((reader, mut writer), (outbox, mut to_send)) =
            (tokio::io::split(stream), mpsc::unbounded_channel::<Value>());
        let (calls, stop) = (Arc::<Mutex<Calls>>::default(), CancellationToken::new());
        tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
            while let Some(mut message) = to_send.recv().await {
                message["jsonrpc"] = "2.0".into();
                let sent = writer.write_all(&frame(&message.to_string())).await;
                sent.unwrap_or_else(|error| tracing::debug!("a language server was not sent a message: {error}"));
            }
        }));
        let (replies, shared) = (outbox.clone(), Arc::clone(&calls));
        let listen = async move {
            let mut bodies = FramedRead::new(reader, Frames::default());
            while let Some(Ok(body)) = bodies.next().await
                && let Ok(message @ Value::Object(_)) = serde_json::from_slice(&body)
            {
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
