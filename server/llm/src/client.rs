//! One request to a model, from the first attempt to a whole reply.

use std::{borrow::Cow, io, time::Duration};

use futures::{FutureExt, Stream, StreamExt};
use pairls_protocol::Channel;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use tokio_util::{bytes::Bytes, codec::FramedRead, io::StreamReader};

use crate::{
    Block, Encoded, Error, Message, Model, Prompt, Remedy, Reply, body::Body, codec::Codec, constrained::Constrained,
    draft::Draft, framing::Framing, http, presets::LOCAL, throttle::Throttle, wire, written_calls,
};

/// A longer wait than this is the user's decision.
const MAX_DELAY: Duration = Duration::from_secs(120);
/// For a server on this machine that is not listening, and for a model that has a fallback.
const FEW_RETRIES: u32 = 2;
/// A reply that has not begun by then is said to be awaited.
const NOTABLE_WAIT: Duration = Duration::from_secs(15);
/// Stands for no limit.
const A_YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Debug, Clone, PartialEq)]
pub enum Progress {
    Chunk(Channel, String),
    /// The chunks so far no longer count.
    Discarded,
    /// What is taking a while.
    Waiting(String),
    Warning(String),
}

pub(crate) type Listener<'a> = &'a mut (dyn FnMut(Progress) + Send);

/// When a stream counts as dead.
pub(crate) struct Patience {
    pub(crate) first_by: Instant,
    pub(crate) between: Duration,
    /// For reasoning that the provider does not show.
    pub(crate) while_hidden: Duration,
}

impl Model {
    /// `encoded` is from the chat's last request, or else new. Dropping the future cancels the request.
    pub async fn complete(
        &self,
        prompt: Prompt<'_>,
        encoded: &mut Encoded,
        listener: Listener<'_>,
    ) -> Result<Reply, Error> {
        let is_blind = !self.sees_images && prompt.messages.iter().any(Message::has_images);
        let messages = if is_blind {
            prompt.messages.iter().cloned().map(Message::without_images).collect()
        } else {
            Cow::Borrowed(prompt.messages)
        };
        let prompt = Prompt { messages: &messages, ..prompt };
        if !self.is_small || prompt.tools.is_empty() {
            return Ok(written_calls::recover(
                self.ask(prompt, None, encoded, listener).await?,
                prompt.tools,
                listener,
            ));
        }
        let constrained = Constrained::new(prompt);
        // The chunks are JSON, which means nothing to the user until it is whole.
        let mut without_chunks = |progress| {
            if !matches!(progress, Progress::Chunk(..)) {
                listener(progress);
            }
        };
        let reply = Constrained::read(
            self.ask(constrained.prompt(), Some(constrained.schema()), &mut Encoded::default(), &mut without_chunks)
                .await?,
        );
        listener(Progress::Chunk(Channel::Answer, Block::text_of(&reply.blocks)));
        Ok(reply)
    }

    async fn ask(
        &self,
        prompt: Prompt<'_>,
        schema: Option<&Value>,
        encoded: &mut Encoded,
        listener: Listener<'_>,
    ) -> Result<Reply, Error> {
        if self.provider.preset.name == LOCAL {
            return self.run_here(prompt, schema, listener).await;
        }
        let (body, mut attempt) = (encoded.body(self, prompt, schema), 0);
        let throttle = Throttle::of(self.name());
        loop {
            attempt += 1;
            let slot = throttle.slot().await;
            let error = match self.attempt(prompt, &body, listener).await {
                Ok(reply) => {
                    slot.succeeded();
                    return Ok(reply);
                }
                Err(error) => error,
            };
            listener(Progress::Discarded);
            let few = self.stream.retries.min(FEW_RETRIES);
            let (attempts, delay) = match error.remedy {
                Remedy::Retry(delay) => (
                    if self.fallbacks.is_empty() { self.stream.retries } else { few },
                    delay.unwrap_or_else(|| backoff(attempt)),
                ),
                Remedy::Reconnect => (few, backoff(attempt)),
                Remedy::Shrink | Remedy::Elsewhere | Remedy::None => return Err(error),
            };
            if delay > MAX_DELAY {
                let message = format!("{error} (it asks for a wait of {} s)", delay.as_secs());
                return Err(Error { remedy: Remedy::Elsewhere, message, ..error });
            }
            // A refusal that our other requests have caused is no attempt of this one's.
            if error.status != Some(429) {
                drop(slot);
            } else if slot.refused(delay) {
                attempt -= 1;
                continue;
            }
            if attempt > attempts {
                return Err(error);
            }
            listener(Progress::Warning(format!(
                "{error}. Retry {attempt} of {attempts} in {:.1} s",
                delay.as_secs_f64()
            )));
            tokio::time::sleep(delay).await;
        }
    }

    async fn attempt(&self, prompt: Prompt<'_>, body: &Body, listener: Listener<'_>) -> Result<Reply, Error> {
        // A CPU can take many minutes over a prompt, and Ollama is silent while it writes a call.
        let is_slow = self.provider.preset.is_self_hosted;
        let limit = |seconds: Option<u64>, usual| match seconds.unwrap_or(if is_slow { 0 } else { usual }) {
            0 => A_YEAR,
            seconds => Duration::from_secs(seconds).min(A_YEAR),
        };
        let (first, between) =
            (limit(self.stream.initial_response_timeout_secs, 300), limit(self.stream.timeout_secs, 120));
        let patience = Patience { first_by: Instant::now() + first, between, while_hidden: first.max(between) };
        let (listener, has_begun) = (parking_lot::Mutex::new(listener), tokio::sync::Notify::new());
        let mut relay = |progress| {
            has_begun.notify_one();
            listener.lock()(progress);
        };
        let tell_of_wait = async {
            if tokio::time::timeout(NOTABLE_WAIT.min(between), has_begun.notified()).await.is_err() {
                let why = if is_slow {
                    "loading, reading the prompt or writing a call"
                } else {
                    "thinking or writing a call"
                };
                listener.lock()(Progress::Waiting(format!("Waiting for {}, which may be {why}", self.name())));
            }
            std::future::pending().await
        };
        tokio::select! {
            reply = self.exchange(prompt, body, &patience, &mut relay) => reply,
            never = tell_of_wait => never,
        }
    }

    async fn exchange(
        &self,
        prompt: Prompt<'_>,
        body: &Body,
        patience: &Patience,
        listener: Listener<'_>,
    ) -> Result<Reply, Error> {
        let (host, codec) = (self.provider.host(), self.api.codec());
        let url = host.endpoint(self)?;
        let (endpoint, sent) =
            (http::shown(&url), self.provider.send(self.api, url, Some(body.json.clone()), host.headers(prompt)));
        let response = timeout_at(patience.first_by, sent).await.map_err(|_| silence())??;
        let is_of_type = |kind: &str| {
            response.headers().get("content-type").is_some_and(|own| own.as_bytes().starts_with(kind.as_bytes()))
        };
        if is_of_type("text/html") {
            return Err(Error::fatal(format!("{} answered with a web page; check its address", self.provider.name)));
        }
        let framing = Framing::new(is_of_type("application/vnd.amazon.eventstream"));
        let reply = read_reply(codec, framing, wire::body(response), patience, listener).await?;
        codec.check(&body.fields, &reply)?;
        Ok(Reply { endpoint, ..reply })
    }
}

pub(crate) async fn read_reply(
    codec: &dyn Codec,
    framing: Framing,
    bytes: impl Stream<Item = io::Result<Bytes>> + Unpin + Send + 'static,
    patience: &Patience,
    listener: Listener<'_>,
) -> Result<Reply, Error> {
    let (mut events, mut draft, mut deadline) =
        (FramedRead::new(StreamReader::new(bytes), framing), Draft::default(), patience.first_by);
    let mut shown_size = 0;
    let end = loop {
        // What has arrived together is shown together.
        let next = match events.next().now_or_never() {
            Some(next) => Ok(next),
            None => {
                // Pings do not count: a stream of nothing else is as dead as a silent one.
                if std::mem::replace(&mut shown_size, draft.size()) < shown_size {
                    let wait = if draft.is_thinking_unseen() { patience.while_hidden } else { patience.between };
                    deadline = Instant::now() + wait;
                }
                draft.show(listener);
                timeout_at(deadline, events.next()).await
            }
        };
        let event = match next {
            Ok(Some(Ok(event))) => event,
            Ok(Some(Err(error))) if draft.stop.is_none() => break Err(error),
            Err(_) if draft.stop.is_none() => break Err(silence()),
            _ => break Ok(()),
        };
        if event == "[DONE]" || (event.starts_with('{') && codec.decode(&event, &mut draft)?.is_break()) {
            // Reading to the end lets the connection serve the next request.
            tokio::spawn(tokio::time::timeout(Duration::from_secs(1), events.count()));
            break Ok(());
        }
        draft.ensure_bounded()?;
    };
    draft.show(listener);
    end.and_then(|()| draft.finish())
}

fn silence() -> Error {
    Error::transient("the model went silent; the `stream` settings say for how long it may")
}

/// From half a second to eight, less a little so that many clients do not return together.
pub(crate) fn backoff(attempt: u32) -> Duration {
    Duration::from_millis(250 << attempt.min(5)).mul_f64(1.0 - fastrand::f64() / 4.0)
}
