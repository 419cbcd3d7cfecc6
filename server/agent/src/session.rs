//! One chat, or one of its subagents.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use pairls_changes::Changes;
use pairls_protocol::{Error, ErrorKind, Event, Level, SessionId, SubagentId, TodoList};
use pairls_workspace::Workspace;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use crate::{
    Engine, PastTurn, choices::Suggested, feed::Subscription, journal::Journal, observer::Observers, record::Record,
    states::States,
};

pub struct Session {
    /// For a subagent, with its id.
    parent: Option<(SubagentId, Arc<Session>)>,
    /// The subagents that the running turn has started, until it has their reports.
    pub(crate) children: Mutex<HashMap<SubagentId, Arc<Session>>>,
    /// The project's, even for a subagent that works in a copy.
    changes: Arc<Changes>,
    workspace: Arc<Workspace>,
    /// The folder for its subagents' working copies.
    pub(crate) copies: PathBuf,
    is_left_alone: AtomicBool,
    nudged: Notify,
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
        let copies = engine.copies_of(&id);
        let journal = Journal::new(id, engine.project(), engine.store().clone(), Arc::clone(&engine.0.secrets));
        let journal = journal.watched_by(Observers(Arc::downgrade(&engine.0)));
        Self { copies, suggested: Suggested::by(&engine.0.options).into(), ..Self::over(journal, changes) }
    }

    /// Reads a subagent from its log, which may be empty.
    pub(crate) async fn child(self: &Arc<Self>, id: &SubagentId) -> anyhow::Result<Arc<Self>> {
        let child = Self::over(self.chat().journal.for_subagent(id), Arc::clone(&self.changes));
        child.journal.load().await?;
        let workspace = match self.subagent(id)?.has_copy {
            true => Arc::new(self.workspace.elsewhere(self.copy_for(id).root())),
            false => Arc::clone(&self.workspace),
        };
        Ok(Arc::new(Self { parent: Some((id.clone(), Arc::clone(self))), workspace, ..child }))
    }

    fn over(journal: Journal, changes: Arc<Changes>) -> Self {
        Self {
            parent: None,
            children: Mutex::default(),
            journal: Arc::new(journal),
            suggested: Mutex::default(),
            workspace: Arc::clone(changes.workspace()),
            changes,
            copies: PathBuf::new(),
            is_left_alone: AtomicBool::new(false),
            nudged: Notify::new(),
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
        &self.workspace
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

    /// The heading of each part that a feature added to the system prompt, and its length in bytes after the `# `.
    pub fn prompt_sections(&self) -> Vec<(String, usize)> {
        self.journal.history().prefix.sections.clone()
    }

    /// The number of the model's latest reply, whose calls are the ones that are running.
    pub fn last_reply(&self) -> u64 {
        self.journal.history().last_reply
    }

    /// Tells the model something when it is next asked, without asking it now.
    pub async fn tell_model(&self, text: String) -> anyhow::Result<()> {
        self.journal.append([Record::Aside(text)]).await.map(drop)
    }

    /// Has the model asked again, with this. Only for [`crate::Interceptor::between_steps`].
    pub async fn remind_model(&self, text: String) -> anyhow::Result<()> {
        self.journal.append([Record::Reminder(text)]).await.map(drop)
    }

    /// Ends its turn's present or next wait for subagents, so that it looks around. A subagent's end does too.
    pub fn nudge(&self) {
        self.nudged.notify_one();
    }

    /// False if it is the user who has said something.
    pub async fn until_nudged(&self) -> bool {
        tokio::select! {
            biased;
            () = self.journal.until_inbox_is_filled() => false,
            () = self.nudged.notified() => true,
        }
    }

    /// While `work` runs, nobody is asked anything, and only rules allow: neither `--yes`, `yolo` nor a mode does.
    pub async fn unattended<T>(&self, work: impl Future<Output = T>) -> T {
        self.is_left_alone.store(true, Ordering::SeqCst);
        let result = work.await;
        self.is_left_alone.store(false, Ordering::SeqCst);
        result
    }

    pub(crate) fn is_left_alone(&self) -> bool {
        self.chat().is_left_alone.load(Ordering::SeqCst)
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
        let role: crate::Role = self.choice();
        let without =
            role.model.is_some().then(|| Record::choosing(&crate::Role { model: None, ..role })).transpose()?;
        self.journal.append([Record::ModelChosen(name.to_owned())].into_iter().chain(without)).await.map(drop)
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
