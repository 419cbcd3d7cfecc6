//! The chats that are in memory.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use pairls_changes::Changes;
use pairls_protocol::{ErrorKind, Event, SessionId, request::Activity};
use parking_lot::Mutex;

use crate::{
    engine::{Engine, Project},
    log::{Log, PAGE_ENTRIES, Record, TurnState},
    session::{Session, Suggested},
};

/// With more chats than this in memory, those that have not been used for that long are left to the database.
const KEPT_SESSIONS: usize = 100;
const KEPT_UNUSED: Duration = Duration::from_secs(3600);

const TITLE_CHARS: usize = 60;

#[derive(Default)]
pub(super) struct Sessions {
    /// Each with when it was last asked for.
    open: Mutex<HashMap<SessionId, (Arc<Session>, Instant)>>,
    /// The chat that a client last turned to.
    current: Mutex<Option<SessionId>>,
}

impl Engine {
    pub fn create_session(&self) -> Arc<Session> {
        self.keep(self.blank_session(SessionId(fresh_id())))
    }

    #[crate::boxed]
    pub async fn session(&self, id: &SessionId) -> anyhow::Result<Arc<Session>> {
        if let Some(session) = self.open_session(id) {
            // Another process may have merged its copy.
            if session.has_own_copy() && !self.works_in_copy(id) {
                session.return_to_project();
            }
            return Ok(session);
        }
        let missing = |reason: String| Err(ErrorKind::NotFound.because(reason).into());
        let Some(row) = self.store.session(&id.0).await? else { return missing(format!("there is no chat {id}")) };
        if let Some((chat, _)) = id.0.split_once('.') {
            return missing(format!("{id} is a subagent of the chat {chat}"));
        }
        if row.project != self.key() {
            return missing(format!("chat {id} belongs to the project {}", row.project));
        }
        let session = self.blank_session(id.clone());
        session.log.load().await?;
        // This ends a turn whose process has died, so that no client shows it as running. It fails if that lives.
        if session.log.history().last_turn == Some(TurnState::Running)
            && let Err(error) = session.log.claim().await
        {
            tracing::debug!("the last turn of {id} is left open: {error:#}");
        }
        Ok(self.keep(session))
    }

    /// The hunks and checkpoints of the workspace that a session works in.
    pub fn changes_of<'a>(&self, session: &'a Session) -> &'a Arc<Changes> {
        session.changes()
    }

    /// Takes a conversation back to just before a turn, even one that has been compacted away.
    pub async fn rewind(&self, session: &Session, turn: u64) -> anyhow::Result<()> {
        session.rewind(turn).await
    }

    /// One that is neither stored nor listed until something is logged in it.
    pub(crate) fn blank_session(&self, id: SessionId) -> Session {
        let suggested =
            Suggested { agent: self.options.agent.clone(), effort: self.options.effort, mode: self.options.mode };
        let (own_copy, copies) = (self.own_copy_of(&id), self.copies_of(&id));
        let log = Log::new(id, self.key(), self.store.clone(), Arc::clone(self.secrets()));
        Session::new(log.watched_by(self.listener()), Arc::clone(&self.changes), own_copy, copies, suggested)
    }

    pub(crate) fn open_session(&self, id: &SessionId) -> Option<Arc<Session>> {
        let mut open = self.sessions.open.lock();
        let (session, used) = open.get_mut(id)?;
        *used = Instant::now();
        Some(Arc::clone(session))
    }

    pub(super) fn open_sessions(&self) -> Vec<Arc<Session>> {
        self.sessions.open.lock().values().map(|(session, _)| Arc::clone(session)).collect()
    }

    pub(crate) fn current_chat(&self) -> Option<SessionId> {
        self.sessions.current.lock().clone()
    }

    pub(crate) fn turn_to(&self, chat: &SessionId) {
        *self.sessions.current.lock() = Some(chat.clone());
    }

    pub(crate) fn forget_session(&self, id: &SessionId) {
        self.sessions.open.lock().remove(id);
        self.sessions.current.lock().take_if(|current| current == id);
    }

    pub(crate) fn activity(&self, id: &SessionId) -> Activity {
        match self.sessions.open.lock().get(id) {
            _ if self.prompts.has_any_of(id) => Activity::Waiting,
            Some((session, _)) if session.is_running() => Activity::Working,
            _ => Activity::Idle,
        }
    }

    pub(super) fn keep(&self, session: Session) -> Arc<Session> {
        let mut sessions = self.sessions.open.lock();
        if sessions.len() >= KEPT_SESSIONS {
            let is_in_use = |session: &Arc<Session>| Arc::strong_count(session) > 1 || session.log.has_readers();
            sessions.retain(|_, (session, used)| used.elapsed() < KEPT_UNUSED || is_in_use(session));
        }
        Arc::clone(&sessions.entry(session.id().clone()).or_insert_with(|| (Arc::new(session), Instant::now())).0)
    }

    /// Puts a chat first in the list, and titles it after `message` if it is new.
    pub async fn note_use(&self, session: &Session, message: &str) -> anyhow::Result<()> {
        self.store().touch(&session.id().0, self.title_from(message), jiff::Timestamp::now().as_millisecond()).await
    }
}

impl Project {
    /// Empty until something has been said in it.
    pub async fn title_of(&self, session: &Session) -> anyhow::Result<String> {
        Ok(self.store.session(&session.id().0).await?.and_then(|row| row.title).unwrap_or_default())
    }

    pub(crate) fn title_from(&self, text: &str) -> String {
        let words = self.secrets().before_cut(&text[..text.floor_char_boundary(100 * TITLE_CHARS)]);
        let title: String =
            words.split_whitespace().flat_map(|word| word.chars().chain([' '])).take(TITLE_CHARS).collect();
        title.trim_end().to_owned()
    }

    pub async fn rename(&self, session: &Session, title: &str) -> anyhow::Result<()> {
        let title = self.title_from(title);
        if title.is_empty() {
            return Err(ErrorKind::Invalid.because("the title is empty").into());
        }
        // The first append makes the chat's row, and the second tells clients once there is something to see.
        session.log.append([]).await?;
        self.store.rename(&session.id().0, title).await?;
        session.show(Event::StatusChanged).await
    }

    /// The ids of those that are stored.
    pub async fn chats(&self) -> anyhow::Result<Vec<String>> {
        Ok(self.store.sessions(&self.key()).await?.into_iter().map(|row| row.id).collect())
    }

    /// A page of a chat's stored events, read without opening it, and the number to go on after. `None` at the end.
    pub async fn stored_events(&self, chat: &str, after: u64) -> anyhow::Result<Option<(Vec<(u64, Event)>, u64)>> {
        let entries = self.store.entries(chat, after, PAGE_ENTRIES).await?;
        let events = entries.iter().filter_map(|entry| Some((entry.number, Record::parse(entry).event()?)));
        Ok(entries.last().map(|last| (events.collect(), last.number)))
    }
}

pub(crate) fn fresh_id() -> String {
    std::iter::repeat_with(|| fastrand::digit(36)).take(12).collect()
}
