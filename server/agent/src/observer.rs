//! Features that watch what the engine does, and have no say in it.

use std::sync::Weak;

use async_trait::async_trait;
use pairls_protocol::{Error, Event, SessionId};

use crate::{Engine, engine::Shared};

/// Its methods are on the path of every step, so they must not wait.
#[async_trait]
pub trait Observer: Send + Sync {
    /// Each event of each chat and subagent, once it is stored and its secrets are masked. A reply's text is not told.
    fn event(&self, engine: &Engine, session: &SessionId, event: &Event);

    fn failed_request(&self, _engine: &Engine, _method: &str, _error: &Error) {}

    /// Runs after the last turn has ended.
    async fn at_shutdown(&self, _engine: &Engine) {}
}

/// A log's way to the observers. The engine owns its logs, so this does not keep it alive.
#[derive(Clone, Default)]
pub(crate) struct Observers(pub(crate) Weak<Shared>);

impl Observers {
    pub(crate) fn tell(&self, session: &SessionId, event: &Event) {
        let Some(engine) = self.0.upgrade().map(Engine) else { return };
        engine.observers().for_each(|observer| observer.event(&engine, session, event));
    }
}

impl Engine {
    pub(crate) fn observers(&self) -> impl Iterator<Item = &dyn Observer> {
        self.0.features.iter().flat_map(|feature| &feature.observers).map(Box::as_ref)
    }
}
