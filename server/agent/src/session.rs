//! One chat, or one of its subagents.

mod children;
mod choices;
mod export;
mod follower;
mod own_copy;
mod states;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

pub(crate) use choices::Suggested;
pub use follower::Follower;
pub(crate) use own_copy::OwnCopy;
use pairls_changes::Changes;
use pairls_llm::Message;
use pairls_protocol::{Error, ErrorKind, Event, Level, SessionId, SubagentId, TodoList};
use pairls_workspace::{Workspace, Writer};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
pub(crate) use states::States;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use crate::log::{Log, PastTurn, Record, Subscription, TurnState};

pub struct Session {
    /// For a subagent, with its id.
    parent: Option<(SubagentId, Arc<Session>)>,
    /// The subagents that the running turn has started, until it has their reports.
    pub(crate) children: Mutex<HashMap<SubagentId, Arc<Session>>>,
    /// The project's.
    changes: Arc<Changes>,
    /// For a chat that was started in a copy.
    own_copy: Option<OwnCopy>,
    /// For a subagent that works in a copy which its chat does not.
    subagents_writer: Option<Writer>,
    /// The folder for its subagents' working copies.
    pub(crate) copies: PathBuf,
    is_left_alone: AtomicBool,
    nudged: Notify,
    pub(crate) log: Arc<Log>,
    pub(crate) suggested: Mutex<Suggested>,
    /// Held while a turn starts or ends, so that no message falls between two turns.
    pub(crate) gate: Arc<tokio::sync::Mutex<()>>,
    /// What cancels the running turn.
    pub(crate) running: watch::Sender<Option<CancellationToken>>,
    states: States,
}

impl Session {
    pub(crate) fn new(
        log: Log,
        changes: Arc<Changes>,
        own_copy: Option<OwnCopy>,
        copies: PathBuf,
        suggested: Suggested,
    ) -> Self {
        Self { own_copy, copies, suggested: suggested.into(), ..Self::over(log, changes) }
    }

    /// Reads a subagent from its log, which may be empty.
    pub(crate) async fn child(self: &Arc<Self>, id: &SubagentId) -> anyhow::Result<Arc<Self>> {
        let child = Self::over(self.chat().log.for_subagent(id), Arc::clone(&self.changes));
        child.log.load().await?;
        let subagents_writer = match self.subagent(id)?.has_copy {
            true => Some(Writer::new(self.workspace().elsewhere(self.copy_for(id).root()))),
            false => self.subagents_writer.clone(),
        };
        Ok(Arc::new(Self { parent: Some((id.clone(), Arc::clone(self))), subagents_writer, ..child }))
    }

    fn over(log: Log, changes: Arc<Changes>) -> Self {
        Self {
            parent: None,
            children: Mutex::default(),
            log: Arc::new(log),
            suggested: Mutex::default(),
            own_copy: None,
            subagents_writer: None,
            changes,
            copies: PathBuf::new(),
            is_left_alone: AtomicBool::new(false),
            nudged: Notify::new(),
            gate: Arc::default(),
            running: watch::Sender::default(),
            states: States::default(),
        }
    }

    pub fn id(&self) -> &SessionId {
        self.log.session()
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
        self.log.history().todos.clone()
    }

    /// The turn that began with this event.
    pub fn turn(&self, number: u64) -> Result<PastTurn, Error> {
        let found = self.log.history().turns.iter().find(|past| past.number == number).cloned();
        found.ok_or_else(|| ErrorKind::NotFound.because("this chat has no such turn; `/rewind` lists them"))
    }

    pub(crate) async fn rewind(&self, turn: u64) -> anyhow::Result<()> {
        let heard_at = self.turn(turn)?.heard_at;
        let then = self.log.history_before(heard_at).await?;
        let records = {
            let now = self.log.history();
            let messages = (now.last_rewrite > heard_at).then(|| Record::Rewritten(then.messages.to_vec()));
            let todos = (now.todos != then.todos).then_some(Record::Shown(Event::TodosChanged(then.todos)));
            [Record::Shown(Event::ChatRewound { turn })].into_iter().chain(messages).chain(todos)
        };
        self.log.append(records).await.map(drop)
    }

    pub fn workspace(&self) -> &Arc<Workspace> {
        self.writer().workspace()
    }

    pub(crate) fn writer(&self) -> &Writer {
        self.subagents_writer.as_ref().unwrap_or(self.changes().writer())
    }

    /// Those of the place that its chat works in.
    pub(crate) fn changes(&self) -> &Arc<Changes> {
        self.chat().copy_in_use().map_or(&self.changes, |copy| &copy.changes)
    }

    /// Oldest first.
    pub fn turns(&self) -> Vec<PastTurn> {
        self.log.history().turns.clone()
    }

    /// The system prompt, and the names of the tools that come with it. Both are empty before the first turn.
    pub fn prompt(&self) -> (String, Vec<String>) {
        let prefix = &self.log.history().prefix;
        (prefix.system.clone(), prefix.tools.iter().map(|tool| tool.name.clone()).collect())
    }

    /// The heading of each part that a feature added to the system prompt, and its length in bytes after the `# `.
    pub fn prompt_sections(&self) -> Vec<(String, usize)> {
        self.log.history().prefix.sections.clone()
    }

    /// The number of the model's latest reply, whose calls are the ones that are running.
    pub fn last_reply(&self) -> u64 {
        self.log.history().last_reply
    }

    /// The text of the model's last reply, if nothing has followed it.
    pub fn last_answer(&self) -> String {
        self.log.history().last_answer()
    }

    /// The files that this session and its subagents have changed.
    pub fn changed_files(&self) -> Vec<std::path::PathBuf> {
        self.log.history().changed.iter().cloned().collect()
    }

    /// Tells the model something when it is next asked, without asking it now.
    pub async fn tell_model(&self, text: String) -> anyhow::Result<()> {
        self.log.append([Record::Aside(text)]).await.map(drop)
    }

    /// Has the model asked again, with this. Only for [`crate::Interceptor::between_steps`].
    pub async fn remind_model(&self, text: String) -> anyhow::Result<()> {
        self.log.append([Record::Reminder(text)]).await.map(drop)
    }

    /// Ends its turn's present or next wait for subagents, so that it looks around. A subagent's end does too.
    pub fn nudge(&self) {
        self.nudged.notify_one();
    }

    /// False if it is the user who has said something.
    pub async fn until_nudged(&self) -> bool {
        tokio::select! {
            biased;
            () = self.log.until_inbox_is_filled() => false,
            () = self.nudged.notified() => true,
        }
    }

    pub(crate) async fn unattended<T>(&self, work: impl Future<Output = T>) -> T {
        self.is_left_alone.store(true, Ordering::SeqCst);
        let result = work.await;
        self.is_left_alone.store(false, Ordering::SeqCst);
        result
    }

    pub(crate) fn is_left_alone(&self) -> bool {
        self.chat().is_left_alone.load(Ordering::SeqCst)
    }

    /// Keeps turns from starting, in any process, while the result is held. Fails if one is running.
    pub async fn hold_idle(&self) -> anyhow::Result<impl Send> {
        let gate = self.gate.lock().await;
        if self.is_running() {
            return Err(ErrorKind::InUse.because("a turn is running in this chat; wait for it, or cancel it").into());
        }
        Ok((self.log.claim().await?, gate))
    }

    /// The events whose numbers are above `after`, past and future.
    pub fn subscribe(&self, after: u64) -> Subscription {
        self.log.subscribe(after)
    }

    /// Where the log ends now.
    pub async fn last_number(&self) -> u64 {
        self.log.last_number().await
    }

    /// Tells every client.
    pub async fn show(&self, event: Event) -> anyhow::Result<()> {
        self.log.append([Record::Shown(event)]).await.map(drop)
    }

    pub async fn notify(&self, level: Level, text: impl Into<String>) -> anyhow::Result<()> {
        self.show(Event::AgentNotice { level, text: text.into() }).await
    }

    /// A feature's own value for this session. It is not stored, and an idle chat may lose it.
    pub fn state<State: Default + Send + Sync + 'static>(&self) -> Arc<State> {
        self.states.get()
    }

    /// The latest note that a tool left under `key`. See [`crate::Output::noting`].
    pub fn note<Note: DeserializeOwned>(&self, key: &str) -> Option<Note> {
        Note::deserialize(self.log.history().notes.get(key).map(|(_, note)| note)?).ok()
    }

    /// What resuming would go on with.
    pub fn unfinished(&self) -> Option<String> {
        let history = self.log.history();
        let (left, all) = (history.todos.left_to_run(), history.todos.todos.len());
        match history.last_turn {
            Some(TurnState::Running) => None,
            _ if left > 0 && history.todos.is_a_plan() => {
                Some(format!("The todo list has {left} of {all} tasks left."))
            }
            _ => history.was_cut_short().then(|| "The last turn was not finished.".to_owned()),
        }
    }

    /// What the model still has, or is about to get, with this first line.
    pub fn told_under(&self, heading: &str) -> Vec<String> {
        let history = self.log.history();
        let said = history
            .messages
            .iter()
            .filter_map(|message| if let Message::User(text) = message { Some(text) } else { None });
        let is_under = |text: &&String| text.strip_prefix(heading).is_some_and(|rest| rest.starts_with('\n'));
        said.chain(&history.asides).filter(is_under).cloned().collect()
    }

    /// What fills the model's window, in tokens, the largest first.
    pub fn window_parts(&self) -> Vec<(String, u64)> {
        self.log.history().parts()
    }

    pub fn is_running(&self) -> bool {
        self.running.borrow().is_some()
    }

    /// If a turn is running, the number after which its events come.
    pub fn running_after(&self) -> Option<u64> {
        self.is_running().then(|| self.turns().last().map_or(0, |turn| turn.number.saturating_sub(1)))
    }

    pub fn cancel(&self) {
        self.running.borrow().iter().for_each(CancellationToken::cancel);
    }

    pub async fn until_idle(&self) {
        let _ = self.running.subscribe().wait_for(Option::is_none).await;
    }
}
