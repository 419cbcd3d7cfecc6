//! The handles that the rest of pairls works through, from the narrowest to the widest.
//!
//! - [`Project`] is what all of a project's chats share. Nothing in it changes a file, a setting or a rule.
//! - [`Context`] adds one session, and the settings as they were when its present work began.
//! - [`Call`] adds the right to have the effects that a tool declared, once they have been allowed.
//! - [`Engine`] and [`UserContext`] act as the user, so only requests and commands get them.
//!
//! No handle leads to a wider one. They live beside [`Feature`], since each holds the features and is passed to them.

mod budget;
mod call;
mod chat_copies;
mod context;
mod feature;
mod interceptor;
mod model_choice;
mod models;
mod moving;
mod notices;
mod observer;
mod project;
mod prompts;
mod sessions;
mod settings;
mod toolbox;
mod user_context;
mod variables;

use std::{ops::Deref, sync::Arc};

pub(crate) use budget::TurnLimits;
pub use call::{AnyTool, Call, Consent, Offered, Output, Prepared};
pub use chat_copies::{MergedAt, Rivals};
pub use context::Context;
pub use feature::{AnyCommand, Attachment, Command, CommandSource, Feature, PromptSize, Topic, Usage, next_word};
pub(crate) use interceptor::AnyInterceptor;
pub use interceptor::Interceptor;
pub use models::{Models, SideAnswer};
pub use observer::Observer;
use pairls_changes::Changes;
use pairls_config::{Sections, Sources};
use pairls_protocol::{Error, ErrorKind, Event, Level, Request, SessionId, request::Named};
use pairls_store::Store;
pub use project::{Options, Project};
use serde_json::Value;
pub(crate) use sessions::fresh_id;
pub use toolbox::{ToolSource, ToolVisibility};
pub use user_context::UserContext;

/// The door that every front end comes through. Whoever holds it acts as the user.
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Project>);

impl Deref for Engine {
    type Target = Arc<Project>;

    fn deref(&self) -> &Arc<Project> {
        &self.0
    }
}

impl Engine {
    /// Cancels every turn, and waits for each to log its end.
    pub async fn shutdown(&self) {
        self.stopping().cancel();
        for session in self.open_sessions() {
            session.until_idle().await;
        }
        futures::future::join_all(self.observers().map(|observer| observer.at_shutdown(self))).await;
        for text in self.unshown_warnings() {
            let notice = Event::AgentNotice { level: Level::Warning, text };
            self.observers().for_each(|observer| observer.event(self, &SessionId("exit".to_owned()), &notice));
        }
    }

    /// Answers a request as it comes over a wire.
    #[crate::boxed]
    pub async fn call(&self, method: &str, params: Value) -> Result<Value, Error> {
        let mut handlers = self.features.iter().flat_map(|feature| &feature.handlers);
        let Some(handler) = handlers.find(|handler| handler.method == method) else {
            return Err(ErrorKind::NotFound.because(format!("there is no request {method}")));
        };
        let answer = handler.answer(self.clone(), params).await;
        let tell = |error: &Error| self.observers().for_each(|observer| observer.failed_request(self, method, error));
        answer.map_err(|error| describe(&error)).inspect_err(tell)
    }

    pub async fn request<R: Request>(&self, request: R) -> Result<R::Response, Error> {
        let answer = self.call(R::METHOD, serde_json::to_value(request).map_err(Error::invalid)?).await?;
        serde_json::from_value(answer).map_err(Error::invalid)
    }

    pub fn answers(&self, method: &str) -> bool {
        self.methods().any(|name| name == method)
    }

    /// Whether that request's work ends when its caller stops waiting.
    pub fn is_cancellable(&self, method: &str) -> bool {
        let mut handlers = self.features.iter().flat_map(|feature| &feature.handlers);
        handlers.any(|handler| handler.method == method && handler.is_cancellable)
    }

    pub fn methods(&self) -> impl Iterator<Item = &'static str> {
        self.features.iter().flat_map(|feature| &feature.handlers).map(|handler| handler.method)
    }

    pub fn commands(&self) -> impl Iterator<Item = &dyn AnyCommand> {
        self.features.iter().flat_map(|feature| &feature.commands).map(Box::as_ref)
    }

    /// Each with its feature's heading, which may be empty.
    pub fn commands_by_heading(&self) -> impl Iterator<Item = (&'static str, &dyn AnyCommand)> {
        self.features.iter().flat_map(|feature| feature.commands.iter().map(|command| (feature.heading, &**command)))
    }

    /// The commands that are only known at run time, less those whose names are taken.
    pub fn other_commands(&self) -> Vec<Named> {
        let sources = self.features.iter().flat_map(|feature| &feature.command_sources);
        sources.flat_map(|source| source.list(self)).filter(|other| !self.has_command(&other.name)).collect()
    }

    pub fn command(&self, name: &str) -> Option<&dyn AnyCommand> {
        self.commands().find(|command| command.is_named(name))
    }

    /// Where settings and keys are kept, with the means to change them.
    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    pub fn setting_sections(&self) -> &Sections {
        &self.sections
    }

    pub fn changes(&self) -> &Arc<Changes> {
        &self.changes
    }

    pub fn store(&self) -> &Store {
        &self.store
    }
}

/// An error as a client is told it.
pub fn describe(error: &anyhow::Error) -> Error {
    let usual = if error.is::<pairls_store::Unusable>() { ErrorKind::Internal } else { ErrorKind::Failed };
    error.downcast_ref::<Error>().map_or(usual, |error| error.kind).because(format!("{error:#}"))
}
