//! The writer of one session's log. A fact is stored first, and only then folded and shown.
//!
//! The text of a reply in progress is the exception: it is shown at once, and stored whole before the next record.

use std::sync::{Arc, Weak};

use pairls_protocol::{Channel, ErrorKind, Event, Outcome, SessionId, SubagentId};
use pairls_store::{Entry, SessionLock, Store};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::watch;

use super::feed::Feed;
use crate::log::{History, Record, Secrets, Subscription, TurnState, Verdict};

/// A process that died may have shown text that it never stored. Skipping these numbers keeps them from being reused.
const NUMBERS_LOST_IN_A_CRASH: u64 = 1 << 24;

/// So that reading a long log takes little memory.
const PAGE_ENTRIES: u32 = 512;

pub(crate) struct Log {
    session: SessionId,
    /// For a subagent: its id, and its chat's log, whose lock it shares and whose clients see its steps.
    chat: Option<(SubagentId, Arc<Log>)>,
    project: String,
    store: Store,
    secrets: Arc<Secrets>,
    listener: Listener,
    writer: tokio::sync::Mutex<Writer>,
    history: Mutex<History>,
    feed: watch::Sender<Feed>,
}

#[derive(Default)]
struct Writer {
    last_number: u64,
    /// Text that has been shown, up to `last_number`, and not stored.
    unstored: Option<(Channel, String)>,
    lock: Weak<SessionLock>,
}

/// Is told each event once it is stored.
pub(crate) type Listener = Arc<dyn Fn(&SessionId, &Event) + Send + Sync>;

/// While one is held, no other process can write to the session.
pub(crate) type Claim = Arc<SessionLock>;

impl Log {
    pub(crate) fn new(session: SessionId, project: String, store: Store, secrets: Arc<Secrets>) -> Self {
        Self {
            session,
            chat: None,
            project,
            store,
            secrets,
            listener: Arc::new(|_, _| {}),
            writer: Default::default(),
            history: Mutex::default(),
            feed: watch::Sender::default(),
        }
    }

    pub(crate) fn watched_by(self, listener: Listener) -> Self {
        Self { listener, ..self }
    }

    pub(crate) fn for_subagent(self: &Arc<Self>, id: &SubagentId) -> Self {
        let session = SessionId(format!("{}.{id}", self.session));
        let own = Self::new(session, self.project.clone(), self.store.clone(), Arc::clone(&self.secrets));
        Self { chat: Some((id.clone(), Arc::clone(self))), ..own.watched_by(Arc::clone(&self.listener)) }
    }

    pub(crate) fn session(&self) -> &SessionId {
        &self.session
    }

    pub(crate) async fn until_inbox_is_filled(&self) {
        let mut feed = self.feed.subscribe();
        while self.history().inbox.is_empty() && feed.changed().await.is_ok() {}
    }

    /// The history as it was just before the record `end`.
    pub(crate) async fn history_before(&self, end: u64) -> anyhow::Result<History> {
        let mut history = History::default();
        self.read(0, end, |entry, record| history.fold(entry.number, record)).await?;
        Ok(history)
    }

    pub(crate) fn has_readers(&self) -> bool {
        self.feed.receiver_count() > 0
    }

    pub(crate) fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock()
    }

    pub(crate) async fn last_number(&self) -> u64 {
        self.writer.lock().await.last_number
    }

    pub(crate) fn subscribe(&self, after: u64) -> Subscription {
        Subscription { session: self.session.clone(), store: self.store.clone(), feed: self.feed.subscribe(), after }
    }

    /// Reads what is stored and not yet known here.
    pub(crate) async fn load(&self) -> anyhow::Result<()> {
        self.catch_up(&mut *self.writer.lock().await).await
    }

    pub(crate) async fn claim(&self) -> anyhow::Result<Claim> {
        self.claim_for(&mut *self.writer.lock().await).await
    }

    /// Returns the last record's number.
    pub(crate) async fn append(&self, records: impl IntoIterator<Item = Record>) -> anyhow::Result<u64> {
        let records: Vec<_> =
            records.into_iter().map(|record| self.secrets.redact(record)).collect::<Result<_, _>>()?;
        let relayed = self.chat.as_ref().map(|(id, chat)| {
            let wrapped = |mut event| {
                // Its turn went well, but the user wants to know how its task went.
                if let Event::TurnFinished { outcome: outcome @ Outcome::Completed, .. } = &mut event
                    && Verdict::of(&self.history().last_answer()) == Verdict::Failed
                {
                    *outcome = Outcome::Failed;
                }
                let end = match event {
                    Event::TurnFinished { outcome, .. } => Some(Event::SubagentFinished { id: id.clone(), outcome }),
                    _ => None,
                };
                [Event::SubagentEvent { id: id.clone(), event: Box::new(event) }].into_iter().chain(end)
            };
            (chat, records.iter().filter_map(Record::relayed).flat_map(wrapped).map(Record::Shown).collect::<Vec<_>>())
        });
        let mut writer = self.writer.lock().await;
        let _claim = self.claim_for(&mut writer).await?;
        self.write(&mut writer, records).await?;
        if let Some((chat, steps)) = relayed.filter(|(_, steps)| !steps.is_empty()) {
            chat.write(&mut *chat.writer.lock().await, steps).await?;
        }
        Ok(writer.last_number)
    }

    /// The caller holds a claim.
    pub(crate) async fn stream(&self, channel: Channel, text: String) -> anyhow::Result<()> {
        let mut writer = self.writer.lock().await;
        if writer.unstored.as_ref().is_some_and(|(earlier, _)| *earlier != channel) {
            self.write(&mut writer, Vec::new()).await?;
        }
        if !text.is_empty() {
            writer.last_number += text.len() as u64;
            writer.unstored.get_or_insert((channel, String::new())).1.push_str(&text);
            self.feed.send_modify(|feed| feed.push(writer.last_number, Event::AssistantChunk { channel, text }));
        }
        Ok(())
    }

    /// Ends a turn after its `last` records. If that cannot be stored, clients still learn that it has ended, and why.
    pub(crate) async fn close_turn(
        &self,
        last: impl IntoIterator<Item = Record>,
        outcome: Outcome,
        reason: Option<String>,
    ) {
        let finished = Record::Shown(Event::TurnFinished { outcome, reason });
        let Err(error) = self.append(last.into_iter().chain([finished])).await else { return };
        let event = Event::TurnFinished { outcome: Outcome::Failed, reason: Some(format!("{error:#}")) };
        let mut writer = self.writer.lock().await;
        writer.unstored = None;
        writer.last_number += 1;
        self.history().fold(writer.last_number, Record::Shown(event.clone()));
        (self.listener)(&self.session, &event);
        self.feed.send_modify(|feed| feed.push(writer.last_number, event));
    }

    #[crate::boxed]
    async fn claim_for(&self, writer: &mut Writer) -> anyhow::Result<Claim> {
        if let Some(claim) = writer.lock.upgrade() {
            return Ok(claim);
        }
        let in_use = || ErrorKind::InUse.because("this chat is in use by another pairls process");
        let claim = match &self.chat {
            Some((_, chat)) => chat.claim_for_subagent().await?,
            None => Arc::new(self.store.try_lock(&self.session.0)?.ok_or_else(in_use)?),
        };
        self.catch_up(writer).await?;
        // Whoever started that turn would still hold the lock, if it lived.
        if self.history().last_turn == Some(TurnState::Running) {
            writer.last_number += NUMBERS_LOST_IN_A_CRASH;
            let reason = Some("pairls was stopped during this turn".to_owned());
            self.write(writer, vec![Record::Shown(Event::TurnFinished { outcome: Outcome::Failed, reason })]).await?;
        }
        writer.lock = Arc::downgrade(&claim);
        Ok(claim)
    }

    /// A subagent works only while its chat has a turn running.
    async fn claim_for_subagent(&self) -> anyhow::Result<Claim> {
        self.writer.lock().await.lock.upgrade().ok_or_else(|| anyhow::anyhow!("the subagent's turn has ended"))
    }

    #[crate::boxed]
    async fn catch_up(&self, writer: &mut Writer) -> anyhow::Result<()> {
        let (known, mut feed) = (writer.last_number, Feed::starting_after(writer.last_number));
        let fold = |entry: &Entry, record| {
            feed.recall(entry.number, &record, entry.record.len());
            self.history().fold(entry.number, record);
            writer.last_number = entry.number;
        };
        let read = self.read(known, u64::MAX, fold).await;
        if writer.last_number > known {
            self.feed.send_replace(feed);
        }
        read
    }

    /// The stored records between two numbers. Each page is fetched while the one before is parsed.
    async fn read(&self, after: u64, end: u64, mut take: impl FnMut(&Entry, Record)) -> anyhow::Result<()> {
        let page = |after| self.store.entries(&self.session.0, after, PAGE_ENTRIES);
        let mut next = Some(page(after));
        while let Some(fetching) = next {
            let entries = fetching.await?;
            next =
                entries.get(PAGE_ENTRIES as usize - 1).filter(|last| last.number < end).map(|last| page(last.number));
            for entry in entries.iter().take_while(|entry| entry.number < end) {
                take(entry, Record::parse(entry));
            }
        }
        Ok(())
    }

    async fn write(&self, writer: &mut Writer, records: Vec<Record>) -> anyhow::Result<()> {
        let first = writer.last_number + 1;
        let shown =
            writer.unstored.clone().map(|(channel, text)| Record::Shown(Event::AssistantChunk { channel, text }));
        let numbered = shown.iter().map(|record| (writer.last_number, record)).chain((first..).zip(&records));
        let entries = numbered.map(|(number, record)| Ok(Entry { number, record: serde_json::to_string(record)? }));
        let entries = entries.collect::<anyhow::Result<_>>()?;
        self.store.append(&self.session.0, &self.project, entries).await?;

        writer.unstored = None;
        for record in records {
            writer.last_number += 1;
            let event = record.event();
            self.history().fold(writer.last_number, record);
            if let Some(event) = event {
                (self.listener)(&self.session, &event);
                self.feed.send_modify(|feed| feed.push(writer.last_number, event));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use pairls_protocol::Numbered;

    use super::*;

    fn log(folder: &tempfile::TempDir) -> Log {
        Log::new(SessionId("chat".into()), "project".into(), Store::new(folder.path(), Vec::new()), Arc::default())
    }

    async fn read_to(log: &Log, after: u64, last: u64) -> Vec<Numbered> {
        let (mut subscription, mut events) = (log.subscribe(after), Vec::<Numbered>::new());
        while events.last().is_none_or(|event| event.number < last) {
            events.extend(subscription.next().await.unwrap());
        }
        events
    }

    fn text(events: &[Numbered]) -> String {
        let text_of = |numbered: &Numbered| match &numbered.event {
            Event::AssistantChunk { text, .. } => text.clone(),
            _ => "|".to_owned(),
        };
        events.iter().map(text_of).collect()
    }

    #[tokio::test]
    async fn a_reader_goes_on_from_any_number_it_was_given_even_after_a_restart() {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(7));
        let live = log(&folder);
        let _claim = live.claim().await.unwrap();
        let (mut eager, mut seen) = (live.subscribe(0), Vec::new());
        for step in (0..200).rev() {
            match random.u8(..4) {
                kind @ 1.. if step > 0 => {
                    let channel = if kind == 1 { Channel::Thinking } else { Channel::Answer };
                    live.stream(channel, format!("é{step} ")).await.unwrap();
                }
                _ => drop(live.append([Record::Heard, Record::Shown(Event::ReplyDiscarded)]).await.unwrap()),
            }
            seen.extend(eager.next().await.unwrap());
        }
        let restarted = log(&folder);
        restarted.load().await.unwrap();

        for (index, Numbered { number, .. }) in seen[..seen.len() - 1].iter().enumerate() {
            for log in [&live, &restarted] {
                assert_eq!(text(&read_to(log, *number, seen[seen.len() - 1].number).await), text(&seen[index + 1..]));
            }
        }
    }

    #[tokio::test]
    async fn a_turn_whose_process_died_is_closed_past_every_number_that_was_shown() {
        let folder = tempfile::tempdir().unwrap();
        let (dying, next) = (log(&folder), log(&folder));
        let claim = dying.claim().await.unwrap();
        dying.append([Record::Shown(Event::TurnStarted { driver: pairls_protocol::Driver::User })]).await.unwrap();
        dying.stream(Channel::Answer, "never stored".into()).await.unwrap();
        assert!(next.claim().await.unwrap_err().to_string().contains("in use"));
        drop(claim);

        next.claim().await.unwrap();
        let events = next.subscribe(dying.last_number().await).next().await.unwrap();
        assert!(matches!(events[0].event, Event::TurnFinished { outcome: Outcome::Failed, .. }));
    }
}
