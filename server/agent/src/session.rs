//! One chat, or one of its subagents.

use std::{collections::HashMap, sync::Arc};

use pairls_changes::Changes;
use pairls_protocol::{Error, ErrorKind, Event, Level, SessionId, SubagentId, TodoList};
use pairls_workspace::Workspace;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{
    Engine, PastTurn, choices::Suggested, feed::Subscription, journal::Journal, record::Record, states::States,
};

pub struct Session {
    /// For a subagent, with its id.
    parent: Option<(SubagentId, Arc<Session>)>,
    /// The subagents that the running turn has started, until it has their reports.
    pub(crate) children: Mutex<HashMap<SubagentId, Arc<Session>>>,
    changes: Arc<Changes>,
    pub(crate) journal: Arc<Journal>,
    pub(crate) suggested: Mutex<Suggested>,
    /// Held while a turn starts or ends, so that no message falls between two turns.
    pub(crate) gate: tokio::sync::Mutex<()>,
    /// What cancels the running turn.
    pub(crate) running: watch::Sender<Option<CancellationToken>>,
    states: States,
}

impl Session {
    pub(crate) fn new(id: SessionId, changes: Arc<Changes>, engine: &Engine) -> Self {
        let journal = Journal::new(id, engine.project(), engine.store().clone(), Arc::clone(&engine.0.secrets));
        Self { suggested: Suggested::by(&engine.0.options).into(), ..Self::over(journal, changes) }
    }

    /// Reads a subagent from its log, which may be empty.
    pub(crate) async fn child(self: &Arc<Self>, id: &SubagentId) -> anyhow::Result<Arc<Self>> {
        let child = Self::over(self.chat().journal.for_subagent(id), Arc::clone(&self.changes));
        child.journal.load().await?;
        Ok(Arc::new(Self { parent: Some((id.clone(), Arc::clone(self))), ..child }))
    }

    fn over(journal: Journal, changes: Arc<Changes>) -> Self {
        Self {
            parent: None,
            children: Mutex::default(),
            journal: Arc::new(journal),
            suggested: Mutex::default(),
            changes,
            gate: tokio::sync::Mutex::default(),
            running: watch::Sender::default(),
            states: States::default(),
        }
    }

    pub fn id(&self) -> &SessionId {
        self.journal.session()
    }

    /// `None` for a chat.
    pub fn subagent_id(&self) -> Option<&SubagentId> {
        self.parent.as_ref().map(|(id, _)| id)
    }

    /// 0 for a chat.
    pub fn depth(&self) -> usize {
        self.subagent_id().map_or(0, SubagentId::depth)
    }

    pub(crate) fn parent(&self) -> Option<&Self> {
        self.parent.as_ref().map(|(_, parent)| &**parent)
    }

    /// The session that the user talks to, which may be this one.
    pub fn chat(&self) -> &Self {
        self.parent().map_or(self, Self::chat)
    }

    /// As the last `todos_changed` left it.
    pub fn todos(&self) -> TodoList {
        self.journal.history().todos.clone()
    }

    /// The turn that began with this event.
    pub fn turn(&self, number: u64) -> Result<PastTurn, Error> {
        let found = self.journal.history().turns.iter().find(|past| past.number == number).cloned();
        found.ok_or_else(|| ErrorKind::NotFound.because("this chat has no such turn; `/rewind` lists them"))
    }

    /// Takes the conversation back to just before a turn, even one that has been compacted away.
    pub async fn rewind(&self, turn: u64) -> anyhow::Result<()> {
        let heard_at = self.turn(turn)?.heard_at;
        let then = self.journal.history_before(heard_at).await?;
        let records = {
            let now = self.journal.history();
            let messages = (now.last_rewrite > heard_at).then(|| Record::Rewritten(then.messages.to_vec()));
            let todos = (now.todos != then.todos).then_some(Record::Shown(Event::TodosChanged(then.todos)));
            [Record::Shown(Event::ChatRewound { turn })].into_iter().chain(messages).chain(todos)
        };
        self.journal.append(records).await.map(drop)
    }

    pub fn workspace(&self) -> &Arc<Workspace> {
        self.changes.workspace()
    }

    pub fn changes(&self) -> &Arc<Changes> {
        &self.changes
    }

    /// Oldest first.
    pub fn turns(&self) -> Vec<PastTurn> {
        self.journal.history().turns.clone()
    }

    /// The system prompt, and the names of the tools that come with it. Both are empty before the first turn.
    pub fn prompt(&self) -> (String, Vec<String>) {
        let prefix = &self.journal.history().prefix;
        (prefix.system.clone(), prefix.tools.iter().map(|tool| tool.name.clone()).collect())
    }

    /// The number of the model's latest reply, whose calls are the ones that are running.
    pub fn last_reply(&self) -> u64 {
        self.journal.history().last_reply
    }

    /// Tells the model something when it is next asked, without asking it now.
    pub async fn tell_model(&self, text: String) -> anyhow::Result<()> {
        self.journal.append([Record::Aside(text)]).await.map(drop)
    }

    /// Takes the gate, after waiting out a turn that has been cancelled, since it would not take another message.
    pub(crate) async fn open_gate(&self) -> tokio::sync::MutexGuard<'_, ()> {
        let is_open = |turn: &Option<CancellationToken>| turn.as_ref().is_none_or(|turn| !turn.is_cancelled());
        loop {
            let gate = self.gate.lock().await;
            if is_open(&self.running.borrow()) {
                return gate;
            }
            drop(gate);
            let _ = self.running.subscribe().wait_for(is_open).await;
        }
    }

    /// Keeps turns from starting, in any process, while the result is held. Fails if one is running.
    pub async fn hold_idle(&self) -> anyhow::Result<impl Send> {
        let gate = self.gate.lock().await;
        if self.is_running() {
            return Err(ErrorKind::InUse.because("a turn is running in this chat; wait for it, or cancel it").into());
        }
        Ok((self.journal.claim().await?, gate))
    }

    /// The events whose numbers are above `after`, past and future.
    pub fn subscribe(&self, after: u64) -> Subscription {
        self.journal.subscribe(after)
    }

    /// Where the log ends now.
    pub async fn last_number(&self) -> u64 {
        self.journal.last_number().await
    }

    /// Tells every client.
    pub async fn show(&self, event: Event) -> anyhow::Result<()> {
        self.journal.append([Record::Shown(event)]).await.map(drop)
    }

    pub async fn notify(&self, level: Level, text: impl Into<String>) -> anyhow::Result<()> {
        self.show(Event::AgentNotice { level, text: text.into() }).await
    }

    /// Takes effect at the next turn.
    pub async fn choose_model(&self, name: &str) -> anyhow::Result<()> {
        self.journal.append([Record::ModelChosen(name.to_owned())]).await.map(drop)
    }

    /// A feature's own value for this session, which lasts as long as the process.
    pub fn state<State: Default + Send + Sync + 'static>(&self) -> Arc<State> {
        self.states.get()
    }

    /// The latest note that a tool left under `key`. See [`crate::Output::noting`].
    pub fn note<Note: DeserializeOwned>(&self, key: &str) -> Option<Note> {
        Note::deserialize(self.journal.history().notes.get(key).map(|(_, note)| note)?).ok()
    }

    pub fn is_running(&self) -> bool {
        self.running.borrow().is_some()
    }

    pub fn cancel(&self) {
        self.running.borrow().iter().for_each(CancellationToken::cancel);
    }

    pub async fn until_idle(&self) {
        let _ = self.running.subscribe().wait_for(Option::is_none).await;
    }
}
