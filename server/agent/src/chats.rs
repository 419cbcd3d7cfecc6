//! The requests that make, list, copy, rename and delete chats.

use std::sync::Arc;

use pairls_protocol::{
    ErrorKind, Event, SessionId,
    chats::{ForkSession, RenameSession},
    request::{Activity, CreateSession, DeleteSession, GetCurrentSession, ListSessions, SessionInfo},
    transcript::{GetEarlierItems, Page},
};

use crate::{Engine, Feature, Session, engine::fresh_id};

const TITLE_CHARS: usize = 60;

pub(crate) fn feature() -> Feature {
    Feature::default()
        .request(create)
        .request(list)
        .request(earlier_items)
        .request(fork)
        .request(rename)
        .request(delete)
        .request(|engine, _: GetCurrentSession| async move { Ok(engine.0.current.lock().clone()) })
}

impl Engine {
    /// A page of a chat's stored events, read without opening it, and the number to go on after. `None` at the end.
    pub async fn stored_events(&self, chat: &str, after: u64) -> anyhow::Result<Option<(Vec<(u64, Event)>, u64)>> {
        let entries = self.store().entries(chat, after, crate::feed::PAGE_ENTRIES).await?;
        let events =
            entries.iter().filter_map(|entry| Some((entry.number, crate::record::Record::parse(entry).event()?)));
        Ok(entries.last().map(|last| (events.collect(), last.number)))
    }
    /// Puts a chat first in the list, and titles it after `message` if it is new.
    pub async fn note_use(&self, session: &Session, message: &str) -> anyhow::Result<()> {
        self.store().touch(&session.id().0, self.title_from(message), jiff::Timestamp::now().as_millisecond()).await
    }

    /// Empty until something has been said in it.
    pub async fn title_of(&self, session: &Session) -> anyhow::Result<String> {
        Ok(self.store().session(&session.id().0).await?.and_then(|row| row.title).unwrap_or_default())
    }

    fn title_from(&self, text: &str) -> String {
        let words = self.secrets().before_cut(&text[..text.floor_char_boundary(100 * TITLE_CHARS)]);
        let title: String =
            words.split_whitespace().flat_map(|word| word.chars().chain([' '])).take(TITLE_CHARS).collect();
        title.trim_end().to_owned()
    }
}

async fn create(engine: Engine, _: CreateSession) -> anyhow::Result<SessionInfo> {
    let id = engine.create_session(Arc::clone(engine.changes())).id().clone();
    *engine.0.current.lock() = Some(id.clone());
    Ok(SessionInfo {
        id,
        title: String::new(),
        updated_at: jiff::Timestamp::now().as_second(),
        activity: Activity::Idle,
    })
}

async fn list(engine: Engine, _: ListSessions) -> anyhow::Result<Vec<SessionInfo>> {
    let rows = engine.store().sessions(&engine.project()).await?.into_iter();
    let info = |row: pairls_store::SessionRow| SessionInfo {
        activity: engine.activity(&SessionId(row.id.clone())),
        id: SessionId(row.id),
        title: row.title.unwrap_or_default(),
        updated_at: row.updated_ms / 1000,
    };
    Ok(rows.map(info).collect())
}

async fn earlier_items(
    engine: Engine,
    GetEarlierItems { session, before, all }: GetEarlierItems,
) -> anyhow::Result<Page> {
    Ok(engine.session(&session).await?.fold(Default::default()).await?.page_before(before, all))
}

async fn fork(engine: Engine, ForkSession { session, turn }: ForkSession) -> anyhow::Result<SessionInfo> {
    let original = engine.session(&session).await?;
    let _idle = original.hold_idle().await?;
    let title = engine.title_of(&original).await?;
    if title.is_empty() {
        return Err(ErrorKind::Invalid.because("nothing has been said in this chat yet").into());
    }
    turn.map(|turn| original.turn(turn)).transpose()?;
    let (id, title) =
        (SessionId(fresh_id()), engine.title_from(&format!("Fork: {}", title.trim_start_matches("Fork: "))));
    engine.store().copy(&session.0, &id.0).await?;
    let copy = engine.session(&id).await?;
    if let Some(turn) = turn {
        copy.rewind(turn).await?;
    }
    engine.note_use(&copy, &title).await?;
    Ok(SessionInfo { id, title, updated_at: jiff::Timestamp::now().as_second(), activity: Activity::Idle })
}

async fn rename(engine: Engine, RenameSession { session, title }: RenameSession) -> anyhow::Result<()> {
    let (session, title) = (engine.session(&session).await?, engine.title_from(&title));
    if title.is_empty() {
        return Err(ErrorKind::Invalid.because("the title is empty").into());
    }
    // The first append makes the chat's row, and the second tells clients once there is something to see.
    session.journal.append([]).await?;
    engine.store().rename(&session.id().0, title).await?;
    session.show(Event::StatusChanged).await
}

async fn delete(engine: Engine, DeleteSession { session }: DeleteSession) -> anyhow::Result<()> {
    let session = engine.session(&session).await?;
    let _idle = session.hold_idle().await?;
    engine.store().delete(&session.id().0).await?;
    let copies = engine.copies_of(session.id());
    let _ = tokio::task::spawn_blocking(|| std::fs::remove_dir_all(copies)).await;
    engine.forget_session(session.id());
    engine.0.current.lock().take_if(|current| current == session.id());
    Ok(())
}
