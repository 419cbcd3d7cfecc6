//! Keeps each team as one row, which is changed in one transaction.

use anyhow::{Context as _, ensure};
use pairls_agent::{Choice, Context};
use pairls_protocol::ErrorKind;
use pairls_store::{
    Migrations,
    rusqlite::{Connection, OptionalExtension},
};
use serde::{Deserialize, Serialize};

use super::team::{LEAD, Member, Team, ensure_name};

const MAX_BYTES: usize = 8 << 20;
const NO_TEAM: &str = "this chat has no team; team_create or `/team create NAME` makes one";

pub(super) const MIGRATIONS: Migrations = Migrations {
    owner: "teams",
    steps: &[
        "CREATE TABLE teams (project TEXT NOT NULL, name TEXT NOT NULL, state TEXT NOT NULL, PRIMARY KEY (project, name))",
    ],
};

/// The name of a chat's team. It is in the chat's log, so a chat without one never asks the database.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Leading(pub(super) Option<String>);

impl Choice for Leading {
    const KEY: &str = "team";
}

impl pairls_agent::Harmless for Leading {}

pub(super) fn name_of(context: &Context) -> Option<String> {
    context.session().choice::<Leading>().0
}

fn load(connection: &Connection, key: &[String; 2]) -> anyhow::Result<Option<Team>> {
    let mut query = connection.prepare_cached("SELECT state FROM teams WHERE project = ?1 AND name = ?2")?;
    let state: Option<String> = query.query_row([&key[0], &key[1]], |row| row.get(0)).optional()?;
    state.map(|state| serde_json::from_str(&state).context("the team's state is damaged")).transpose()
}

/// Has `work` change, make or delete the team of this name. If it fails, nothing is changed.
pub(super) async fn transact<T: Send + 'static>(
    context: &Context,
    name: &str,
    work: impl FnOnce(&mut Option<Team>) -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    let (key, secrets) = ([context.project().key(), name.to_owned()], context.project().secrets().clone());
    let transaction = move |connection: &mut Connection| {
        let transaction = connection.transaction()?;
        let before = load(&transaction, &key)?;
        let mut team = before.clone();
        let result = work(&mut team)?;
        match &team {
            _ if team == before => {}
            None => _ = transaction.execute("DELETE FROM teams WHERE project = ?1 AND name = ?2", key)?,
            Some(team) => {
                let mut state = serde_json::to_string(team)?;
                ensure!(state.len() <= MAX_BYTES, "a team's tasks, mail and memory are limited to 8 MiB");
                secrets.mask(&mut state);
                transaction.execute("INSERT OR REPLACE INTO teams VALUES (?1, ?2, ?3)", [&key[0], &key[1], &state])?;
            }
        }
        transaction.commit()?;
        Ok(result)
    };
    context.project().database().run(|connection| Ok(transaction(connection))).await?
}

/// `None` if the chat has no team, or another chat has taken it over.
pub(super) async fn current(context: &Context) -> anyhow::Result<Option<Team>> {
    let Some(name) = name_of(context) else { return Ok(None) };
    let key = [context.project().key(), name];
    let team = context.project().database().run(move |connection| Ok(load(connection, &key))).await??;
    Ok(team.filter(|team| team.chat.as_ref() == Some(context.session().chat().id())))
}

pub(super) async fn read(context: &Context) -> anyhow::Result<Team> {
    Ok(current(context).await?.ok_or_else(|| ErrorKind::NotFound.because(NO_TEAM))?)
}

/// Changes the chat's team, and has its lead's turn look at it again.
pub(super) async fn change<T: Send + 'static>(
    context: &Context,
    work: impl FnOnce(&mut Team) -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    let (name, chat) = (name_of(context).context(NO_TEAM)?, context.session().chat().id().clone());
    let own =
        move |team: &mut Option<Team>| work(team.as_mut().filter(|team| team.chat == Some(chat)).context(NO_TEAM)?);
    let result = transact(context, &name, own).await;
    context.session().chat().nudge();
    result
}

pub(super) async fn update(context: &Context, work: impl FnOnce(&mut Team) + Send + 'static) -> anyhow::Result<()> {
    change(context, |team| {
        work(team);
        Ok(())
    })
    .await
}

/// Like [`change`], for a tool. `work` is told who is calling, and a call of the lead's ends a pause.
pub(super) async fn act<T: Send + 'static>(
    context: &Context,
    work: impl FnOnce(&mut Team, &str) -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    let session = std::sync::Arc::clone(context.session());
    change(context, move |team| {
        let caller = team.name_of(&session)?;
        if caller == LEAD {
            (team.is_paused, team.chatter) = (false, 0);
        }
        work(team, &caller)
    })
    .await
}

pub(super) async fn all(context: &Context) -> anyhow::Result<Vec<Team>> {
    let (project, sql) = (context.project().key(), "SELECT state FROM teams WHERE project = ?1 ORDER BY name");
    let query =
        move |connection: &mut Connection| connection.prepare(sql)?.query_map([project], |row| row.get(0))?.collect();
    let states: Vec<String> = context.project().database().run(query).await?;
    states.iter().map(|state| Ok(serde_json::from_str(state)?)).collect()
}

/// Stores a new team, and makes it the chat's.
pub(super) async fn create(context: &Context, team: Team) -> anyhow::Result<()> {
    ensure_name(&team.name)?;
    if let Some(own) = current(context).await? {
        anyhow::bail!("this chat has the team `{}` already; team_cleanup or `/team close` ends that", own.name);
    }
    let name = team.name.clone();
    let team = Team {
        chat: Some(context.session().id().clone()),
        created_ms: jiff::Timestamp::now().as_millisecond(),
        ..team
    };
    let create = move |stored: &mut Option<Team>| {
        ensure!(
            stored.is_none(),
            "the project has a team `{0}` already; take another name, or the user can `/team open {0}`",
            team.name
        );
        *stored = Some(team);
        Ok(())
    };
    // A name without a team is no team, so this order is safe against a crash.
    context.choose_harmless(Leading(Some(name.clone()))).await?;
    let created = transact(context, &name, create).await;
    if created.is_err() {
        context.choose_harmless(Leading(None)).await?;
    }
    created
}

impl Team {
    pub(super) fn member_at(&self, session: &pairls_agent::Session) -> Option<&Member> {
        self.present().find(|member| member.subagent.is_some() && member.subagent.as_ref() == session.subagent_id())
    }

    pub(super) fn name_of(&self, session: &pairls_agent::Session) -> anyhow::Result<String> {
        let name = if session.depth() == 0 { Some(LEAD) } else { self.member_at(session).map(|member| &*member.name) };
        name.map(str::to_owned).context("you are not in the team")
    }
}
