//! One client's connection to the engine: its requests, and the events that it has subscribed to.

use std::collections::HashMap;

use async_trait::async_trait;
use pairls_protocol::{
    Connection, Error, Event, Level, Numbered, Request, SessionId,
    request::{Subscribe, Unsubscribe},
};
use parking_lot::Mutex;
use serde_json::{Value, from_value};
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{Engine, describe};

pub struct Client {
    engine: Engine,
    subscriptions: Mutex<HashMap<SessionId, DropGuard>>,
    /// It holds one batch, so that what a slow client has yet to get is merged in its feed rather than queued here.
    sender: mpsc::Sender<Vec<Numbered>>,
    receiver: tokio::sync::Mutex<mpsc::Receiver<Vec<Numbered>>>,
}

impl Client {
    pub fn new(engine: Engine) -> Self {
        let (sender, receiver) = mpsc::channel(1);
        Self { engine, subscriptions: Mutex::default(), sender, receiver: receiver.into() }
    }

    pub fn answers(&self, method: &str) -> bool {
        [Subscribe::METHOD, Unsubscribe::METHOD].contains(&method) || self.engine.answers(method)
    }

    /// One task passes on all of a chat's events, which keeps them in order.
    async fn subscribe(&self, Subscribe { session, after }: Subscribe) -> anyhow::Result<()> {
        let mut subscription = self.engine.session(&session).await?.subscribe(after);
        let (sender, stop) = (self.sender.clone(), CancellationToken::new());
        self.subscriptions.lock().insert(session.clone(), stop.clone().drop_guard());
        tokio::spawn(stop.run_until_cancelled_owned(async move {
            loop {
                match subscription.next().await {
                    Ok(events) => sender.send(events).await?,
                    Err(error) => {
                        let event = Event::AgentNotice { level: Level::Warning, text: format!("{error:#}") };
                        return sender.send(vec![Numbered { session, number: subscription.after, event }]).await;
                    }
                }
            }
        }));
        Ok(())
    }
}

#[async_trait]
impl Connection for Client {
    async fn call(&self, method: &str, params: Value) -> Result<Value, Error> {
        let invalid = |error| Error::invalid(format!("{method}: {error}"));
        match method {
            Subscribe::METHOD => {
                self.subscribe(from_value(params).map_err(invalid)?).await.map_err(|error| describe(&error))?
            }
            Unsubscribe::METHOD => {
                drop(self.subscriptions.lock().remove(&from_value::<Unsubscribe>(params).map_err(invalid)?.session))
            }
            _ => return self.engine.call(method, params).await,
        }
        Ok(Value::Null)
    }

    async fn events(&self) -> Option<Vec<Numbered>> {
        self.receiver.lock().await.recv().await
    }
}
