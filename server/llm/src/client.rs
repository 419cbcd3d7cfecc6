//! One request to a model, from the first attempt to a whole reply.

use std::{borrow::Cow, time::Duration};

use pairls_protocol::Channel;
use serde_json::Value;
use tokio::time::timeout_at;

use crate::{
    Block, Encoded, Error, Message, Model, Prompt, Remedy, Reply,
    body::Body,
    constrained::Constrained,
    framing::Framing,
    http, io_thread,
    presets::LOCAL,
    quirks::Quirks,
    stream::{Patience, read_reply},
    think_tags::Splitter,
    throttle::Throttle,
    written_calls,
};

/// A longer wait than this is the user's decision.
const MAX_DELAY: Duration = Duration::from_secs(120);
/// For a server on this machine that is not listening, a model that goes silent, and a model that has a fallback.
const FEW_RETRIES: u32 = 2;
/// A reply that has not begun by then is said to be awaited.
const NOTABLE_WAIT: Duration = Duration::from_secs(15);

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
        let mut splitter = Splitter::default();
        let mut relay = |progress| splitter.relay(progress, listener);
        let reply = if self.provider.preset.name == LOCAL {
            self.run_here(prompt, schema, &mut relay).await
        } else {
            self.ask_adapting(prompt, schema, encoded, &mut relay).await
        };
        Ok(splitter.finish(reply?, listener))
    }

    /// Changes the request for as long as the server's refusals say how.
    async fn ask_adapting(
        &self,
        prompt: Prompt<'_>,
        schema: Option<&Value>,
        encoded: &mut Encoded,
        listener: Listener<'_>,
    ) -> Result<Reply, Error> {
        let mut quirks = Quirks::of(self);
        loop {
            let body = encoded.body(self, &quirks, prompt, schema);
            match self.ask_retrying(prompt, &body, |error| quirks.would_learn(self, error, &body), listener).await {
                Err(error) if quirks.learn(self, &error, &body) => {}
                Err(error) => return Err(error),
                Ok(reply) => {
                    quirks.confirm(self).into_iter().for_each(|news| listener(Progress::Warning(news)));
                    return Ok(reply);
                }
            }
        }
    }

    async fn ask_retrying(
        &self,
        prompt: Prompt<'_>,
        body: &Body,
        needs_another_request: impl Fn(&Error) -> bool,
        listener: Listener<'_>,
    ) -> Result<Reply, Error> {
        let (mut attempt, mut has_gone_silent) = (0, false);
        let throttle = Throttle::of(self.name());
        loop {
            attempt += 1;
            let slot = throttle.slot().await;
            let error = match self.attempt(prompt, body, &Patience::with(self, has_gone_silent), listener).await {
                Ok(reply) => {
                    slot.succeeded();
                    return Ok(reply);
                }
                Err(error) => error,
            };
            listener(Progress::Discarded);
            has_gone_silent |= error.remedy == Remedy::Wait;
            let few = self.stream.retries.min(FEW_RETRIES);
            let (attempts, delay) = match error.remedy {
                _ if needs_another_request(&error) => return Err(error),
                Remedy::Retry(delay) => (
                    if self.fallbacks.is_empty() { self.stream.retries } else { few },
                    // Most limits are for a minute.
                    delay.unwrap_or_else(|| {
                        backoff(attempt) * if error.status == Some(429) { attempt.min(4) } else { 1 }
                    }),
                ),
                Remedy::Reconnect | Remedy::Wait => (few, backoff(attempt)),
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

    async fn attempt(
        &self,
        prompt: Prompt<'_>,
        body: &Body,
        patience: &Patience,
        listener: Listener<'_>,
    ) -> Result<Reply, Error> {
        let (listener, has_begun) = (parking_lot::Mutex::new(listener), tokio::sync::Notify::new());
        let mut relay = |progress| {
            has_begun.notify_one();
            listener.lock()(progress);
        };
        let tell_of_wait = async {
            if tokio::time::timeout(NOTABLE_WAIT.min(patience.between), has_begun.notified()).await.is_err() {
                let why = if self.provider.preset.is_self_hosted {
                    "loading, reading the prompt or writing a call"
                } else {
                    "thinking or writing a call"
                };
                listener.lock()(Progress::Waiting(format!("Waiting for {}, which may be {why}", self.name())));
            }
            std::future::pending().await
        };
        tokio::select! {
            reply = self.exchange(prompt, body, patience, &mut relay) => reply,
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
            (http::shown(&url), self.provider.send(self.api, url, Some(body.json.clone()), host.headers(self, prompt)));
        let response = timeout_at(patience.first_by, sent).await.map_err(|_| Error::silence())??;
        let is_of_type = |kind: &str| {
            response.headers().get("content-type").is_some_and(|own| own.as_bytes().starts_with(kind.as_bytes()))
        };
        if is_of_type("text/html") {
            return Err(Error::fatal(format!("{} answered with a web page; check its address", self.provider.name)));
        }
        let framing = Framing::new(is_of_type("application/vnd.amazon.eventstream"));
        let reply = read_reply(codec, framing, io_thread::body(response), patience, listener).await;
        let reply = reply.map_err(|error| self.provider.explained(error))?;
        codec.check(&body.fields, &reply)?;
        Ok(Reply { endpoint, ..reply })
    }
}

/// From half a second to eight, less a little so that many clients do not return together.
pub(crate) fn backoff(attempt: u32) -> Duration {
    Duration::from_millis(250 << attempt.min(5)).mul_f64(1.0 - fastrand::f64() / 4.0)
}
