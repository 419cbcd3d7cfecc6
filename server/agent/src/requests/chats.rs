//! The requests that make, list, copy, rename and delete chats.

use pairls_protocol::{
    ErrorKind, SessionId,
    chats::{ForkSession, RenameSession},
    copies::CreateCopy,
    request::{Activity, CreateSession, DeleteSession, GetCurrentSession, ListSessions, SessionInfo},
    transcript::{GetEarlierItems, Page},
};

use crate::{
    engine::{Engine, Feature, fresh_id},
    permission::Agent,
    session::Session,
};

pub(crate) fn feature() -> Feature {
    Feature::default()
        .request(create)
        .request(create_in_copy)
        .request(list)
        .request(earlier_items)
        .request(fork)
        .request(rename)
        .request(delete)
        .request(|engine, _: GetCurrentSession| async move { Ok(engine.current_chat()) })
}

async fn create(engine: Engine, CreateSession { agent }: CreateSession) -> anyhow::Result<SessionInfo> {
    let agent = agent.map(|name| anyhow::Ok(Agent::named(&*engine.config()?, &name)?)).transpose()?;
    let session = engine.create_session();
    if let Some(agent) = agent {
        session.suggest_agent(agent.name);
    }
    engine.turn_to(session.id());
    Ok(fresh_info(&session, String::new()))
}

async fn create_in_copy(engine: Engine, CreateCopy { model }: CreateCopy) -> anyhow::Result<SessionInfo> {
    if let Some(name) = &model {
        engine.models().await?.find(Some(name)).await?;
    }
    let session = engine.create_session_in_copy().await?;
    if let Some(name) = &model {
        engine.user_context(&session).await?.choose_model(name).await?;
    }
    engine.turn_to(session.id());
    Ok(fresh_info(&session, String::new()))
}

fn fresh_info(session: &Session, title: String) -> SessionInfo {
    let (id, updated_at) = (session.id().clone(), jiff::Timestamp::now().as_second());
    SessionInfo { id, title, updated_at, activity: Activity::Idle, has_copy: session.has_own_copy() }
}

async fn list(engine: Engine, _: ListSessions) -> anyhow::Result<Vec<SessionInfo>> {
    let rows = engine.store().sessions(&engine.key()).await?.into_iter();
    let info = |row: pairls_store::SessionRow| SessionInfo {
        activity: engine.activity(&SessionId(row.id.clone())),
        has_copy: engine.works_in_copy(&SessionId(row.id.clone())),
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
    if original.has_own_copy() {
        return Err(ErrorKind::Invalid.because("a chat in a working copy cannot be forked; `/merge` it first").into());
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
    Ok(fresh_info(&copy, title))
}

async fn rename(engine: Engine, RenameSession { session, title }: RenameSession) -> anyhow::Result<()> {
    engine.rename(&*engine.session(&session).await?, &title).await
}

async fn delete(engine: Engine, DeleteSession { session }: DeleteSession) -> anyhow::Result<()> {
    let session = engine.session(&session).await?;
    let _idle = session.hold_idle().await?;
    if session.has_own_copy() && !engine.work_in_copy(&session).await?.changed.is_empty() {
        let why =
            "that chat's working copy has unmerged work; resume the chat, and send `/merge`, `/branch` or `/discard`";
        return Err(pairls_protocol::Error::invalid(why).into());
    }
    engine.leave_copy(&session).await?;
    engine.store().delete(&session.id().0).await?;
    let (own_copy, copies) = (engine.copy_of(session.id()), engine.copies_of(session.id()));
    tokio::task::spawn_blocking(move || own_copy.remove()).await?;
    if let Err(error) = tokio::task::spawn_blocking(|| std::fs::remove_dir_all(copies)).await? {
        tracing::debug!("no working copies of {} were removed: {error}", session.id());
    }
    engine.forget_session(session.id());
    Ok(())
}
