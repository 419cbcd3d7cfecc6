//! Features that watch what the engine does, and have no say in it.

use std::sync::Arc;

use async_trait::async_trait;
use pairls_protocol::{Error, Event, SessionId};

use crate::{
    engine::{Engine, Project},
    log::Listener,
};

/// Its methods are on the path of every step, so they must not wait.
#[async_trait]
pub trait Observer: Send + Sync {
    /// Each event of each chat and subagent, once it is stored and its secrets are masked. A reply's text is not told.
    fn event(&self, project: &Arc<Project>, session: &SessionId, event: &Event);

    fn failed_request(&self, _project: &Arc<Project>, _method: &str, _error: &Error) {}

    /// Runs after the last turn has ended.
    async fn at_shutdown(&self, _project: &Arc<Project>) {}
}

impl Engine {
    pub(super) fn observers(&self) -> impl Iterator<Item = &dyn Observer> {
        self.features.iter().flat_map(|feature| &feature.observers).map(Box::as_ref)
    }

    /// A log's way to the observers. The engine owns its logs, so this does not keep it alive.
    pub(super) fn listener(&self) -> Listener {
        let project = Arc::downgrade(self);
        Arc::new(move |session, event| {
            let Some(engine) = project.upgrade().map(Self) else { return };
            engine.observers().for_each(|observer| observer.event(&engine, session, event));
        })
    }
}
