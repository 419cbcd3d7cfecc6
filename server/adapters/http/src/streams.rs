//! Chats' events as server-sent events. Each listener reads the log at its own pace, so none can lose one.

use std::{convert::Infallible, sync::Arc};

use axum::{
    extract::{
        Path, Query, State,
        rejection::{PathRejection, QueryRejection},
    },
    http::HeaderMap,
    response::{
        IntoResponse, Response, Sse,
        sse::{self, KeepAlive},
    },
};
use futures::{
    Stream, StreamExt,
    stream::{self, BoxStream},
};
use pairls_agent::{Engine, Follower, Session, Subscription};
use pairls_protocol::{Error, Event, Numbered, Outcome, SessionId, request::Sent};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::failure::Failure;

const MAX_CHATS: usize = 256;

/// Where a stream ends.
#[derive(Clone, Copy)]
enum End {
    OfTurn,
    At(u64),
    Never,
}

#[derive(Deserialize)]
pub(crate) struct Position<After> {
    after: Option<After>,
    follow: Option<bool>,
}

impl<After> Position<After> {
    async fn end(&self, session: &Session) -> End {
        if self.follow == Some(false) { End::At(session.last_number().await) } else { End::Never }
    }
}

/// A slash command has no turn, and is given the end of one so that a client needs only one way to read.
pub(crate) async fn turn(session: &Session, sent: Value) -> Result<Response, Failure> {
    if let Sent::Accepted { after } = Sent::deserialize(&sent).map_err(Error::invalid)? {
        return Ok(respond(events(session.subscribe(after), End::OfTurn)));
    }
    let finished = json!(Event::TurnFinished { outcome: Outcome::Completed, reason: None });
    let id = session.last_number().await.to_string();
    Ok(respond(stream::iter([sent, finished].map(|data| typed(&data).id(&id)))))
}

pub(crate) async fn of_chat(
    State(engine): State<Engine>,
    session: Result<Path<SessionId>, PathRejection>,
    position: Result<Query<Position<u64>>, QueryRejection>,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    let session = engine.session(&session.map_err(Error::invalid)?.0).await?;
    let Query(position) = position.map_err(Error::invalid)?;
    let last_seen = headers.get("last-event-id").filter(|id| !id.is_empty());
    let last_seen = last_seen.map(|id| number(id.to_str().unwrap_or_default())).transpose()?;
    Ok(respond(events(session.subscribe(last_seen.or(position.after).unwrap_or(0)), position.end(&session).await)))
}

/// A browser opens only six connections to a host, so one stream serves all the chats of a page.
pub(crate) async fn of_chats(
    State(engine): State<Engine>,
    position: Result<Query<Position<String>>, QueryRejection>,
) -> Result<Response, Failure> {
    many(&engine, position.map_err(Error::invalid)?.0, async |session, after, end| {
        Ok(events(session.subscribe(after), end).boxed())
    })
    .await
}

/// The same for a client that draws.
pub(crate) async fn of_transcripts(
    State(engine): State<Engine>,
    position: Result<Query<Position<String>>, QueryRejection>,
) -> Result<Response, Failure> {
    many(&engine, position.map_err(Error::invalid)?.0, async |session, after, end| {
        let count = if matches!(end, End::Never) { usize::MAX } else { 1 };
        Ok(transcript(session.id().clone(), session.follow(after).await?).take(count).boxed())
    })
    .await
}

async fn many(
    engine: &Engine,
    position: Position<String>,
    of_chat: impl AsyncFn(Arc<Session>, u64, End) -> anyhow::Result<BoxStream<'static, sse::Event>>,
) -> Result<Response, Failure> {
    let mut streams = Vec::new();
    for chat in position.after.as_deref().unwrap_or_default().split_terminator(',') {
        if streams.len() == MAX_CHATS {
            return Err(Failure::invalid(format!("one stream follows at most {MAX_CHATS} chats")));
        }
        let (id, after) = chat.split_once(':').unwrap_or((chat, "0"));
        let session = engine.session(&SessionId(id.to_owned())).await?;
        let end = position.end(&session).await;
        streams.push(of_chat(session, number(after)?, end).await?);
    }
    if position.follow != Some(false) {
        let hunks = stream::unfold(engine.changes().watch(), async |mut changes| {
            changes.changed().await.ok().map(|()| (typed(&json!({ "type": "hunks_changed" })), changes))
        });
        // A browser hands over a response only once some of its body has come.
        streams.push(stream::iter([sse::Event::default().comment("open")]).chain(hunks).boxed());
    }
    Ok(respond(stream::select_all(streams)))
}

fn number(text: &str) -> Result<u64, Failure> {
    text.trim().parse().map_err(|_| Failure::invalid("the id of an event is a whole number"))
}

fn events(subscription: Subscription, end: End) -> impl Stream<Item = sse::Event> + Send + use<> {
    let last = if let End::At(number) = end { number } else { u64::MAX };
    let is_the_end =
        move |numbered: &Numbered| matches!((end, &numbered.event), (End::OfTurn, Event::TurnFinished { .. }));
    let batches = stream::unfold(Some(subscription), move |subscription| async move {
        let mut subscription = subscription?;
        let mut batch = match subscription.next_up_to(last).await {
            Ok(batch) => batch?,
            Err(error) => return Some((vec![failure(subscription.session(), &error)], None)),
        };
        let ends_at = batch.iter().position(is_the_end);
        batch.truncate(ends_at.map_or(usize::MAX, |index| index + 1));
        let batch = batch.iter().map(|numbered| typed(&json!(numbered)).id(numbered.number.to_string())).collect();
        Some((batch, ends_at.is_none().then_some(subscription)))
    });
    batches.flat_map(stream::iter)
}

fn transcript(session: SessionId, follower: Follower) -> impl Stream<Item = sse::Event> + Send {
    stream::unfold(Some((session, follower)), async |following| {
        let (session, mut follower) = following?;
        Some(match follower.next().await {
            Ok(changed) => (typed(&json!({ "type": "transcript", "changed": changed })), Some((session, follower))),
            Err(error) => (failure(&session, &error), None),
        })
    })
}

fn failure(session: &SessionId, error: &anyhow::Error) -> sse::Event {
    typed(&json!({ "type": "error", "session": session, "error": format!("{error:#}") }))
}

fn typed(data: &Value) -> sse::Event {
    sse::Event::default().event(data["type"].as_str().unwrap_or_default()).data(data.to_string())
}

fn respond(events: impl Stream<Item = sse::Event> + Send + 'static) -> Response {
    let stream = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    // Without this header, nginx holds a stream back.
    ([("x-accel-buffering", "no")], stream).into_response()
}
