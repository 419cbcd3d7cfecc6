//! The tools that the lead and the teammates both have.

use anyhow::{Context, ensure};
use pairls_agent::{Call, Feature, Nothing, Output};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    once, repeatable, store,
    tasks::{NewTask, TaskId},
    team::{LEAD, ensure_name},
};

const MAX_NOTE_BYTES: usize = 32 * 1024;

pub(super) fn add(feature: Feature) -> Feature {
    feature
        .on_search(("team_status", "Show your team's teammates and tasks."), status, repeatable)
        .on_search(("team_task_create", "Add a task for your team."), create_task, once)
        .on_search(("team_message", "Send a message to a teammate, or to `lead`."), message, once)
        .on_search(("team_broadcast", "Send a message to everybody in your team."), broadcast, once)
        .on_search(("team_read_messages", "Read your team mail now. It also comes by itself."), read_mail, repeatable)
        .on_search(("team_memory_read", "Read a note in your team's memory, or list them."), recall, repeatable)
        .on_search(("team_memory_write", "Keep a note that all your team can read."), remember, once)
}

#[derive(Deserialize, JsonSchema)]
struct Look {
    /// To see one task in full.
    task_id: Option<TaskId>,
}

async fn status(Look { task_id }: Look, call: &Call) -> anyhow::Result<String> {
    let team = store::read(call).await?;
    task_id.map_or_else(|| Ok(team.board(call.output_budget() / 2)), |id| team.in_full(id))
}

async fn create_task(task: NewTask, call: &Call) -> anyhow::Result<String> {
    store::act(call, move |team, _| Ok(format!("That is task {}.", team.add_task(task)?))).await
}

#[derive(Deserialize, JsonSchema)]
struct Message {
    to: String,
    #[schemars(extend("aliases" = ["message"]))]
    content: String,
}

async fn message(Message { to, content }: Message, call: &Call) -> anyhow::Result<String> {
    ensure!(content.len() <= MAX_NOTE_BYTES, "a message is limited to 32 KiB");
    store::act(call, move |team, name| team.send(name, &to, &content).map(|()| format!("Sent to {to}."))).await
}

#[derive(Deserialize, JsonSchema)]
struct Broadcast {
    #[schemars(extend("aliases" = ["message"]))]
    content: String,
}

async fn broadcast(Broadcast { content }: Broadcast, call: &Call) -> anyhow::Result<String> {
    ensure!(content.len() <= MAX_NOTE_BYTES, "a message is limited to 32 KiB");
    store::act(call, move |team, name| {
        let others = team.present().map(|member| member.name.clone()).chain([LEAD.to_owned()]);
        let others: Vec<_> = others.filter(|other| other != name).collect();
        ensure!(!others.is_empty(), "there is nobody else in the team");
        let outcome = |to: String| match team.send(name, &to, &content) {
            Ok(()) => format!("{to}: sent"),
            Err(error) => format!("{to}: not sent, since {error}"),
        };
        Ok(others.into_iter().map(outcome).collect::<Vec<_>>().join("\n"))
    })
    .await
}

async fn read_mail(_: Nothing, call: &Call) -> anyhow::Result<Output> {
    let team = store::read(call).await?;
    Ok(team
        .mail_as_result(call, &team.name_of(call.session())?)
        .unwrap_or_else(|| "There is no new message.".to_owned().into()))
}

#[derive(Deserialize, JsonSchema)]
struct Key {
    key: Option<String>,
}

async fn recall(Key { key }: Key, call: &Call) -> anyhow::Result<String> {
    let mut memory = store::read(call).await?.memory;
    let keys = match memory.keys().cloned().collect::<Vec<_>>().join(", ") {
        keys if keys.is_empty() => "the memory is empty".to_owned(),
        keys => format!("the memory has: {keys}"),
    };
    key.map_or(Ok(keys.clone()), |key| memory.remove(&key).with_context(|| format!("there is no note `{key}`; {keys}")))
}

#[derive(Deserialize, JsonSchema)]
struct Note {
    /// One word.
    key: String,
    /// An empty one deletes the note.
    content: String,
    /// Add to the note, rather than replace it.
    #[serde(default)]
    append: bool,
}

async fn remember(Note { key, content, append }: Note, call: &Call) -> anyhow::Result<String> {
    ensure_name(&key)?;
    store::act(call, move |team, _| {
        let earlier = team.memory.remove(&key).filter(|_| append).map(|earlier| earlier + "\n");
        let note = earlier.unwrap_or_default() + &content;
        ensure!(note.len() <= MAX_NOTE_BYTES, "a note is limited to 32 KiB");
        team.memory.extend((!note.is_empty()).then_some((key, note)));
        Ok("Noted.".to_owned())
    })
    .await
}
