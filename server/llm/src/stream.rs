//! Reads a reply as it arrives, and decides when it is dead.

use std::{io, time::Duration};

use futures::{FutureExt, Stream, StreamExt};
use tokio::time::{Instant, timeout_at};
use tokio_util::{bytes::Bytes, codec::FramedRead, io::StreamReader};

use crate::{Error, Model, Reply, client::Listener, codec::Codec, draft::Draft, framing::Framing, pattern::pattern};

/// Reasoning can take a quarter of an hour before any of it is shown.
const FIRST_SECONDS: u64 = 1200;
const BETWEEN_SECONDS: u64 = 120;
/// A silence may be this many times as long if the server sends pings, or if the request has gone silent before.
const LENIENCE: u32 = 10;
/// Stands for no limit.
const A_YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

/// When a stream counts as dead.
pub(crate) struct Patience {
    pub(crate) first_by: Instant,
    /// For a reply that has stopped, with no sign of life.
    pub(crate) between: Duration,
    /// For one that has stopped while its server sends pings.
    pub(crate) with_pings: Duration,
    /// For one that is thinking or writing a call, which many servers hold back until it is whole.
    pub(crate) while_working: Duration,
}

impl Patience {
    pub(crate) fn with(model: &Model, has_gone_silent: bool) -> Self {
        // A CPU can take many minutes over a prompt.
        let is_slow = model.provider.preset.is_self_hosted;
        let limit = |seconds: Option<u64>, usual| match seconds.unwrap_or(if is_slow { 0 } else { usual }) {
            0 => A_YEAR,
            seconds => Duration::from_secs(seconds).min(A_YEAR),
        };
        let first = limit(model.stream.initial_response_timeout_secs, FIRST_SECONDS);
        let between = limit(model.stream.timeout_secs, BETWEEN_SECONDS);
        let with_pings = between * LENIENCE;
        Self {
            first_by: Instant::now() + first,
            between: if has_gone_silent { with_pings } else { between },
            with_pings,
            while_working: first.max(with_pings),
        }
    }

    fn deadline(&self, grew_at: Option<Instant>, is_working: bool) -> Instant {
        match grew_at {
            None => self.first_by,
            Some(at) if is_working => at + self.while_working,
            Some(at) => (Instant::now() + self.between).min(at + self.with_pings),
        }
    }
}

pub(crate) async fn read_reply(
    codec: &dyn Codec,
    framing: Framing,
    bytes: impl Stream<Item = io::Result<Bytes>> + Unpin + Send + 'static,
    patience: &Patience,
    listener: Listener<'_>,
) -> Result<Reply, Error> {
    let (mut events, mut draft) = (FramedRead::new(StreamReader::new(bytes), framing), Draft::default());
    let (mut shown_size, mut grew_at, mut first_event) = (0, None, None);
    let mut is_error_event = false;
    let end = loop {
        // What has arrived together is shown together.
        let next = match events.next().now_or_never() {
            Some(next) => Ok(next),
            None => {
                if std::mem::replace(&mut shown_size, draft.size()) < shown_size {
                    grew_at = Some(Instant::now());
                }
                draft.show(listener);
                let is_working = draft.is_thinking_or_calling() || codec.holds_calls_back();
                timeout_at(patience.deadline(grew_at, is_working), events.next()).await
            }
        };
        let event = match next {
            Ok(Some(Ok(event))) => event,
            Ok(Some(Err(error))) if draft.stop.is_none() => break Err(error),
            Err(_) if draft.stop.is_none() => break Err(Error::silence()),
            _ => break Ok(()),
        };
        if let Some(stated) = event.strip_prefix("error:").or(is_error_event.then_some(&event)) {
            break Err(Error::stated_in(stated).unwrap_or_else(|| Error::from_event(&stated.trim().into())));
        }
        is_error_event = event.strip_prefix("event:").is_some_and(|name| name.trim() == "error");
        let is_last = if event == "[DONE]" {
            draft.assume_finished();
            true
        } else {
            event.starts_with('{') && codec.decode(&event, &mut draft)?.is_break()
        };
        if is_last {
            // Reading to the end lets the connection serve the next request.
            tokio::spawn(tokio::time::timeout(Duration::from_secs(1), events.count()));
            break Ok(());
        }
        draft.ensure_bounded()?;
        if first_event.is_none() && !pattern!(r"^($|:|event:|id:|retry:)").is_match(&event) {
            first_event = Some(event);
        }
    };
    draft.show(listener);
    end?;
    // Some gateways refuse with status 200, in a form of their own.
    let refusal = first_event.filter(|_| draft.parts.is_empty() && draft.stop.is_none());
    let as_text = |event: &str| (!event.starts_with(['{', '['])).then(|| Error::from_event(&event.into()));
    refusal.and_then(|event| Error::stated_in(&event).or_else(|| as_text(&event))).map_or_else(|| draft.finish(), Err)
}

#[cfg(test)]
mod tests {
    use futures::stream;
    use serde_json::{Value, json};

    use super::*;
    use crate::{Remedy, settings::Api};

    /// Whether a reply survives a pause of some minutes after `start`, under the default settings.
    async fn survives(api: Api, start: &Value, minutes: u64, has_pings: bool) -> bool {
        let end = json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "candidates": [{ "finishReason": "STOP" }] });
        let pause = (0..minutes).map(|_| (60, if has_pings { ": ping\n".to_owned() } else { String::new() }));
        let script: Vec<_> =
            [(0, format!("{start}\n"))].into_iter().chain(pause).chain([(0, format!("{end}\n"))]).collect();
        let bytes = stream::iter(script).then(async |(seconds, text)| {
            tokio::time::sleep(Duration::from_secs(seconds)).await;
            Ok(Bytes::from(text))
        });
        let patience = Patience::with(&crate::providers::tests::model("anthropic", "m"), false);
        let reply = read_reply(api.codec(), Framing::new(false), Box::pin(bytes), &patience, &mut drop).await;
        reply.inspect_err(|error| assert_eq!(error.remedy, Remedy::Wait)).is_ok()
    }

    #[tokio::test(start_paused = true)]
    async fn a_model_that_thinks_or_writes_a_call_for_minutes_is_not_dead() {
        let opening = |block| json!({ "type": "content_block_start", "index": 0, "content_block": block });
        let call = opening(json!({ "type": "tool_use", "id": "a", "name": "write" }));
        let thought = opening(json!({ "type": "thinking", "thinking": "A summary." }));
        let text = opening(json!({ "type": "text", "text": "I will write it." }));
        for start in [&call, &thought] {
            assert!(survives(Api::Messages, start, 15, false).await);
            assert!(!survives(Api::Messages, start, 25, true).await);
        }
        assert!(survives(Api::Messages, &text, 15, true).await);
        assert!(!survives(Api::Messages, &text, 3, false).await);
        assert!(!survives(Api::Messages, &text, 25, true).await);
        assert!(survives(Api::Messages, &json!({}), 15, false).await);
        let before_a_call = json!({ "candidates": [{ "content": { "parts": [{ "text": "I will." }] } }] });
        assert!(survives(Api::Gemini, &before_a_call, 15, false).await);
    }
}
