//! One request to a model, from the first attempt to a whole reply.

use std::{io, time::Duration};

use futures::{Stream, StreamExt, TryStreamExt};
use pairls_protocol::Channel;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use tokio_util::{
    codec::{FramedRead, LinesCodec},
    io::StreamReader,
};

use crate::{Block, Error, Model, Prompt, Remedy, Reply, codec::Codec, constrained::Constrained, draft::Draft};

const MAX_LINE_BYTES: usize = 16 * 1024 * 1024;
/// A longer wait than this is the user's decision.
const MAX_DELAY: Duration = Duration::from_secs(120);
const RECONNECTS: u32 = 2;
/// Stands for no limit.
const A_YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Debug, Clone, PartialEq)]
pub enum Progress {
    Chunk(Channel, String),
    /// The attempt failed, and its chunks no longer count.
    Retrying {
        cause: String,
        delay: Duration,
        attempt: u32,
        attempts: u32,
    },
}

type Listener<'a> = &'a mut (dyn FnMut(Progress) + Send);

impl Model {
    /// Dropping the future cancels the request.
    pub async fn complete(&self, prompt: Prompt<'_>, listener: Listener<'_>) -> Result<Reply, Error> {
        let codec = self.provider.api.codec();
        if !self.is_small || prompt.tools.is_empty() {
            return self.with_retries(&codec.body(self, prompt, None), listener).await;
        }
        let constrained = Constrained::new(prompt);
        let body = codec.body(self, constrained.prompt(), Some(constrained.schema()));
        // The chunks are JSON, which means nothing to the user until it is whole.
        let mut without_chunks = |progress| {
            if !matches!(progress, Progress::Chunk(..)) {
                listener(progress);
            }
        };
        let reply = Constrained::read(self.with_retries(&body, &mut without_chunks).await?);
        listener(Progress::Chunk(Channel::Answer, Block::text_of(&reply.blocks)));
        Ok(reply)
    }

    async fn with_retries(&self, body: &Value, listener: Listener<'_>) -> Result<Reply, Error> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let error = match self.attempt(body, listener).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let (attempts, delay) = match error.remedy {
                Remedy::Retry(delay) => (self.stream.retries, delay.unwrap_or_else(|| backoff(attempt))),
                Remedy::Reconnect => (self.stream.retries.min(RECONNECTS), backoff(attempt)),
                Remedy::Shrink | Remedy::None => return Err(error),
            };
            if delay > MAX_DELAY {
                return Err(Error::fatal(format!("{error} (it asks for a wait of {} s)", delay.as_secs())));
            }
            if attempt > attempts {
                return Err(error);
            }
            listener(Progress::Retrying { cause: error.message, delay, attempt, attempts });
            tokio::time::sleep(delay).await;
        }
    }

    async fn attempt(&self, body: &Value, listener: Listener<'_>) -> Result<Reply, Error> {
        // A CPU can take many minutes over a prompt, and Ollama is silent while it writes a call.
        let is_slow = self.provider.preset.is_self_hosted;
        let limit = |seconds: Option<u64>, usual| match seconds.unwrap_or(if is_slow { 0 } else { usual }) {
            0 => A_YEAR,
            seconds => Duration::from_secs(seconds).min(A_YEAR),
        };
        let first_by = Instant::now() + limit(self.stream.initial_response_timeout_secs, 300);
        let codec = self.provider.api.codec();
        let response =
            timeout_at(first_by, self.provider.send(codec.path(), Some(body))).await.map_err(|_| silence())??;
        if response.headers().get("content-type").is_some_and(|kind| kind.as_bytes().starts_with(b"text/html")) {
            return Err(Error::fatal(format!("{} answered with a web page; check its address", self.provider.name)));
        }
        let bytes = response.bytes_stream().map_err(|error| io::Error::other(error.without_url()));
        let reply = read_reply(codec, bytes, first_by, limit(self.stream.timeout_secs, 120), listener).await?;
        codec.check(body, &reply)?;
        Ok(reply)
    }
}

/// Decodes server-sent events or JSON lines. Every provider puts one JSON value on a line, so one reader serves both.
pub(crate) async fn read_reply(
    codec: &dyn Codec,
    bytes: impl Stream<Item = io::Result<tokio_util::bytes::Bytes>> + Unpin + Send + 'static,
    mut deadline: Instant,
    idle_limit: Duration,
    listener: Listener<'_>,
) -> Result<Reply, Error> {
    let mut lines = FramedRead::new(StreamReader::new(bytes), LinesCodec::new_with_max_length(MAX_LINE_BYTES));
    let mut draft = Draft::default();
    loop {
        let line = match timeout_at(deadline, lines.next()).await {
            Ok(Some(Ok(line))) => line,
            Ok(Some(Err(error))) if draft.stop.is_none() => {
                return Err(Error::transient(format!("the reply broke off: {error}")));
            }
            Err(_) if draft.stop.is_none() => return Err(silence()),
            _ => break,
        };
        let data = line.trim_start_matches('\u{FEFF}');
        let data = data.strip_prefix("data:").unwrap_or(data).trim();
        let size_before = draft.parts.iter().map(|part| part.text.len() + 1).sum::<usize>();
        if data == "[DONE]" || (data.starts_with('{') && codec.decode(data, &mut draft)?.is_break()) {
            // Reading to the end lets the connection serve the next request.
            tokio::spawn(tokio::time::timeout(Duration::from_secs(1), lines.count()));
            break;
        }
        // Pings do not count: a stream of nothing else is as dead as a silent one.
        if draft.parts.iter().map(|part| part.text.len() + 1).sum::<usize>() > size_before {
            deadline = Instant::now() + idle_limit;
        }
        draft.unshown.drain(..).for_each(|(channel, text)| listener(Progress::Chunk(channel, text)));
    }
    draft.unshown.drain(..).for_each(|(channel, text)| listener(Progress::Chunk(channel, text)));
    draft.finish()
}

fn silence() -> Error {
    Error::transient("the model went silent; the `stream` settings say for how long it may")
}

/// From half a second to eight, less a little so that many clients do not return together.
fn backoff(attempt: u32) -> Duration {
    Duration::from_millis(250 << attempt.min(5)).mul_f64(1.0 - fastrand::f64() / 4.0)
}
