//! The engine of one project: its features, its sessions, and the door that every front end comes through.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::Context as _;
use pairls_changes::Changes;
use pairls_config::{Config, Folders, Sections, Sources};
use pairls_protocol::{
    Error, ErrorKind, Event, Level, Request, SessionId,
    request::{Activity, Named},
};
use pairls_store::Store;
use pairls_workspace::Workspace;
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{
    AnyTool, Command, Feature, Secrets, Session, history::TurnState, prompts::Prompts, requests, states::States,
};

/// With more chats than this in memory, those that have not been used for that long are left to the database.
const KEPT_SESSIONS: usize = 100;
const KEPT_UNUSED: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) options: Options,
    pub(crate) features: Vec<Feature>,
    pub(crate) prompts: Prompts,
    pub(crate) secrets: Arc<Secrets>,
    pub(crate) stopping: CancellationToken,
    /// Counts the changes to rules, modes and agents that this engine has made.
    pub(crate) rules_version: AtomicU64,
    sources: Sources,
    sections: Sections,
    changes: Arc<Changes>,
    store: Store,
    /// Each with when it was last asked for.
    sessions: Mutex<HashMap<SessionId, (Arc<Session>, Instant)>>,
    /// The chat that a client last turned to.
    pub(crate) current: Mutex<Option<SessionId>>,
    /// These take the place of those that the editor gave at the start.
    from_editor: Mutex<Option<Value>>,
    states: States,
}

/// What the front end that starts an engine decides.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Overrides the settings and each chat's choice.
    pub model: Option<String>,
    /// Each chat's, until the user picks another in it.
    pub agent: Option<String>,
    pub effort: Option<crate::Effort>,
    /// These override the settings'.
    pub limits: pairls_protocol::Limits,
    /// Answers every `ask` with yes.
    pub says_yes: bool,
    /// Whether someone is there to answer prompts. If not, `ask` means no.
    pub is_attended: bool,
    /// Whether it stays until it is told to go, rather than for one turn or one answer.
    pub is_lasting: bool,
}

impl Engine {
    /// Does nothing slow: the database and the model are reached when first needed.
    pub fn start(
        sources: Sources,
        workspace: Workspace,
        options: Options,
        mut features: Vec<Feature>,
    ) -> anyhow::Result<Self> {
        let data = &sources.folders.data;
        Folders::make_private(data).with_context(|| format!("cannot make {}", data.display()))?;
        features.splice(..0, [requests::feature(), crate::chats::feature(), crate::readiness::feature()]);
        let migrations = features.iter().flat_map(|feature| feature.migrations.clone());
        let store = Store::new(data, pairls_changes::MIGRATIONS.into_iter().chain(migrations).collect());
        let engine = Self(Arc::new(Shared {
            changes: Arc::new(Changes::new(Arc::new(workspace), store.clone(), &sources.folders.cache)),
            secrets: Arc::new(Secrets::new(&sources.environment)),
            sections: Sections::from_iter(features.iter().flat_map(|feature| feature.settings.clone()))
                .importing(features.iter().flat_map(|feature| feature.importers.clone())),
            store,
            options,
            features,
            sources,
            rules_version: AtomicU64::new(0),
            prompts: Prompts::default(),
            stopping: CancellationToken::new(),
            sessions: Mutex::default(),
            current: Mutex::default(),
            from_editor: Mutex::default(),
            states: States::default(),
        }));
        for task in engine.0.features.iter().flat_map(|feature| &feature.tasks) {
            tokio::spawn(engine.0.stopping.clone().run_until_cancelled_owned(task(engine.clone())));
        }
        crate::stopwatch::mark("Engine started");
        Ok(engine)
    }

    /// Cancels every turn, and waits for each to log its end.
    pub async fn shutdown(&self) {
        self.0.stopping.cancel();
        let sessions: Vec<_> = self.0.sessions.lock().values().map(|(session, _)| Arc::clone(session)).collect();
        for session in sessions {
            session.until_idle().await;
        }
        futures::future::join_all(self.observers().map(|observer| observer.at_shutdown(self))).await;
        for text in self.unshown_warnings() {
            let notice = Event::AgentNotice { level: Level::Warning, text };
            self.observers().for_each(|observer| observer.event(self, &SessionId("exit".to_owned()), &notice));
        }
    }

    /// Answers a request as it comes over a wire. Its work is finished even if the caller stops waiting.
    pub async fn call(&self, method: &str, params: Value) -> Result<Value, Error> {
        let mut handlers = self.0.features.iter().flat_map(|feature| &feature.handlers);
        let Some((_, handler)) = handlers.find(|(name, _)| *name == method) else {
            return Err(ErrorKind::NotFound.because(format!("there is no request {method}")));
        };
        let answer = tokio::spawn(handler(self.clone(), params)).await;
        let answer =
            answer.unwrap_or_else(|panic| Err(ErrorKind::Internal.because(format!("internal error: {panic}")).into()));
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

    pub fn methods(&self) -> impl Iterator<Item = &'static str> {
        self.0.features.iter().flat_map(|feature| &feature.handlers).map(|(name, _)| *name)
    }

    /// A chat that works in the workspace of `changes`.
    pub fn create_session(&self, changes: Arc<Changes>) -> Arc<Session> {
        self.keep(Session::new(SessionId(fresh_id()), changes, self))
    }

    pub(crate) fn forget_session(&self, id: &SessionId) {
        self.0.sessions.lock().remove(id);
    }

    pub async fn session(&self, id: &SessionId) -> anyhow::Result<Arc<Session>> {
        if let Some((session, used)) = self.0.sessions.lock().get_mut(id) {
            *used = Instant::now();
            return Ok(Arc::clone(session));
        }
        let row = self
            .0
            .store
            .session(&id.0)
            .await?
            .ok_or_else(|| ErrorKind::NotFound.because(format!("there is no chat {id}")))?;
        if let Some((chat, _)) = id.0.split_once('.') {
            return Err(ErrorKind::NotFound.because(format!("{id} is a subagent of the chat {chat}")).into());
        }
        if row.project != self.project() {
            return Err(ErrorKind::NotFound
                .because(format!("chat {id} belongs to the project {}", row.project))
                .into());
        }
        let session = Session::new(id.clone(), Arc::clone(&self.0.changes), self);
        session.journal.load().await?;
        // This ends a turn whose process has died, so that no client shows it as running. It fails if that lives.
        if session.journal.history().last_turn == Some(TurnState::Running) {
            let _ = session.journal.claim().await;
        }
        Ok(self.keep(session))
    }

    pub(crate) fn activity(&self, id: &SessionId) -> Activity {
        match self.0.sessions.lock().get(id) {
            _ if self.0.prompts.has_any_of(id) => Activity::Waiting,
            Some((session, _)) if session.is_running() => Activity::Working,
            _ => Activity::Idle,
        }
    }

    fn keep(&self, session: Session) -> Arc<Session> {
        let mut sessions = self.0.sessions.lock();
        if sessions.len() >= KEPT_SESSIONS {
            let is_in_use = |session: &Arc<Session>| Arc::strong_count(session) > 1 || session.journal.has_readers();
            sessions.retain(|_, (session, used)| used.elapsed() < KEPT_UNUSED || is_in_use(session));
        }
        Arc::clone(&sessions.entry(session.id().clone()).or_insert_with(|| (Arc::new(session), Instant::now())).0)
    }

    /// Has running turns read the rules again.
    pub fn reconsider_rules(&self) {
        self.0.rules_version.fetch_add(1, Ordering::SeqCst);
    }

    /// A feature's own value for this engine.
    pub fn state<State: Default + Send + Sync + 'static>(&self) -> Arc<State> {
        self.0.states.get()
    }

    /// Whether there is a user to answer prompts.
    pub fn is_attended(&self) -> bool {
        self.0.options.is_attended
    }

    pub fn is_lasting(&self) -> bool {
        self.0.options.is_lasting
    }

    /// Is cancelled at its shutdown.
    pub fn stopping(&self) -> &CancellationToken {
        &self.0.stopping
    }

    pub fn secrets(&self) -> &Secrets {
        &self.0.secrets
    }

    /// The settings as they are now.
    pub fn config(&self) -> Result<Config, Error> {
        let later =
            self.0.from_editor.lock().clone().map(|from_editor| Sources { from_editor, ..self.0.sources.clone() });
        let loaded = later.as_ref().unwrap_or(&self.0.sources).load(&self.0.sections);
        loaded.map_err(|problem| ErrorKind::Config.because(problem.to_string()))
    }

    pub fn set_editor_settings(&self, settings: Value) {
        *self.0.from_editor.lock() = Some(settings);
    }

    pub fn setting_sections(&self) -> &Sections {
        &self.0.sections
    }

    pub fn tools(&self) -> impl Iterator<Item = &Arc<dyn AnyTool>> {
        self.0.features.iter().flat_map(|feature| &feature.tools)
    }

    /// Each built-in tool's name, and its group's, which may be empty.
    pub fn tool_groups(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.0.features.iter().flat_map(|feature| feature.tools.iter().map(|tool| (tool.names()[0], feature.group)))
    }

    pub fn commands(&self) -> impl Iterator<Item = &dyn Command> {
        self.0.features.iter().flat_map(|feature| &feature.commands).map(Box::as_ref)
    }

    /// The commands that are only known at run time, less those whose names are taken.
    pub fn other_commands(&self) -> Vec<Named> {
        let sources = self.0.features.iter().flat_map(|feature| &feature.command_sources);
        sources.flat_map(|source| source.list(self)).filter(|other| self.command(&other.name).is_none()).collect()
    }

    pub fn command(&self, name: &str) -> Option<&dyn Command> {
        self.commands().find(|command| command.usage().name == name || command.aliases().contains(&name))
    }

    pub fn sources(&self) -> &Sources {
        &self.0.sources
    }

    /// The workspace that new chats get.
    pub fn workspace(&self) -> &Arc<Workspace> {
        self.0.changes.workspace()
    }

    pub fn changes(&self) -> &Arc<Changes> {
        &self.0.changes
    }

    pub fn store(&self) -> &Store {
        &self.0.store
    }

    /// What the database knows this project by.
    pub fn project(&self) -> String {
        self.workspace().root().display().to_string()
    }
}

/// An error as a client is told it.
pub fn describe(error: &anyhow::Error) -> Error {
    let usual = if error.is::<pairls_store::Unusable>() { ErrorKind::Internal } else { ErrorKind::Failed };
    error.downcast_ref::<Error>().map_or(usual, |error| error.kind).because(format!("{error:#}"))
}

pub(crate) fn fresh_id() -> String {
    std::iter::repeat_with(|| fastrand::digit(36)).take(12).collect()
}
