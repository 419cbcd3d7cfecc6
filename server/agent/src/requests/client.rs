//! One client's connection to the engine: its requests, and what it has subscribed to.

use std::collections::HashMap;

use async_trait::async_trait;
use pairls_protocol::{
    Body, Connection, Error, Event, Item, ItemId, ItemState, Level, Notification, Numbered, Request, SessionId,
    request::{Subscribe, Unsubscribe},
    transcript::{SubscribeToTranscript, TranscriptChanged, Update},
};
use parking_lot::Mutex;
use serde_json::{Value, from_value};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::engine::{Engine, describe};

const OWN_METHODS: [&str; 3] = [Subscribe::METHOD, SubscribeToTranscript::METHOD, Unsubscribe::METHOD];

type Task = AbortOnDropHandle<Option<()>>;

pub struct Client {
    engine: Engine,
    /// By chat and method. One task passes on all of a subscription's news, which keeps it in order.
    subscriptions: Mutex<HashMap<(SessionId, &'static str), Task>>,
    /// It holds one batch, so that what a slow client has yet to get is merged rather than queued here.
    sender: mpsc::Sender<Notification>,
    receiver: tokio::sync::Mutex<mpsc::Receiver<Notification>>,
}

impl Client {
    pub fn new(engine: Engine) -> Self {
        let (sender, receiver) = mpsc::channel(1);
        Self { engine, subscriptions: Mutex::default(), sender, receiver: receiver.into() }
    }

    pub fn answers(&self, method: &str) -> bool {
        OWN_METHODS.contains(&method) || self.engine.answers(method)
    }

    async fn send_events(&self, Subscribe { session, after }: Subscribe) -> anyhow::Result<()> {
        let (mut events, sender) = (self.engine.session(&session).await?.subscribe(after), self.sender.clone());
        self.keep((session.clone(), Subscribe::METHOD), async move {
            let error = loop {
                match events.next().await {
                    Ok(events) => sender.send(Notification::Events(events)).await.ok()?,
                    Err(error) => break error,
                }
            };
            let event = Event::AgentNotice { level: Level::Warning, text: format!("{error:#}") };
            sender.send(Notification::Events(vec![Numbered { session, number: events.after, event }])).await.ok()
        });
        Ok(())
    }

    async fn send_transcript(
        &self,
        SubscribeToTranscript { session, after }: SubscribeToTranscript,
    ) -> anyhow::Result<()> {
        let (mut follower, sender) = (self.engine.session(&session).await?.follow(after).await?, self.sender.clone());
        self.keep((session.clone(), SubscribeToTranscript::METHOD), async move {
            let mut number: ItemId = after;
            let error = loop {
                match follower.next().await {
                    Ok(changed) => {
                        number = changed.number;
                        sender.send(Notification::Transcript(changed.into())).await.ok()?;
                    }
                    Err(error) => break error,
                }
            };
            let notice = Body::Notice { level: Level::Warning, text: format!("{error:#}") };
            let updates = vec![Update::Upsert { item: Item::new(number + 1, None, ItemState::Done, notice).into() }];
            sender
                .send(Notification::Transcript(TranscriptChanged { session, updates, ..Default::default() }.into()))
                .await
                .ok()
        });
        Ok(())
    }

    fn keep(&self, key: (SessionId, &'static str), task: impl Future<Output = Option<()>> + Send + 'static) {
        let mut subscriptions = self.subscriptions.lock();
        subscriptions.remove(&key);
        subscriptions.insert(key, AbortOnDropHandle::new(tokio::spawn(task)));
    }
}

#[async_trait]
impl Connection for Client {
    async fn call(&self, method: &str, params: Value) -> Result<Value, Error> {
        let invalid = |error| Error::invalid(format!("{method}: {error}"));
        let done = match method {
            Subscribe::METHOD => self.send_events(from_value(params).map_err(invalid)?).await,
            SubscribeToTranscript::METHOD => self.send_transcript(from_value(params).map_err(invalid)?).await,
            Unsubscribe::METHOD => {
                let Unsubscribe { session } = from_value(params).map_err(invalid)?;
                self.subscriptions.lock().retain(|(followed, _), _| *followed != session);
                Ok(())
            }
            _ => return self.engine.call(method, params).await,
        };
        done.map(|()| Value::Null).map_err(|error| describe(&error))
    }

    async fn next(&self) -> Option<Notification> {
        self.receiver.lock().await.recv().await
    }
}
