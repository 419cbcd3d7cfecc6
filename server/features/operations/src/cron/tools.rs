//! The model's way to the schedule. A change to it asks, since it outlasts the chat.

use pairls_agent::{Agent, Call, Context, Effect, Effects, Feature, Nothing};
use schemars::JsonSchema;
use serde::Deserialize;

use super::store::{self, Alteration, Job};

pub(super) fn add(feature: Feature) -> Feature {
    let adding = ("cron_add", "Schedule a prompt to run later, once or repeatedly, with nobody there.");
    feature
        .on_search(adding, schedule, |new: &New, _| Ok(vec![Effect::Schedule(new.name.clone())]))
        .on_search(("cron_list", "List the scheduled prompts."), list, |_, _| Ok(Vec::new()))
        .on_search(("cron_remove", "Delete a scheduled prompt."), remove, altering)
        .on_search(("cron_enable", "Let a scheduled prompt run again."), enable, altering)
        .on_search(("cron_disable", "Keep a scheduled prompt from running."), disable, altering)
}

#[derive(Deserialize, JsonSchema)]
struct New {
    /// One word.
    #[schemars(extend("aliases" = ["id"]))]
    name: String,
    /// `at 5pm`, `at 2030-01-15T09:00`, `every 2h` or `from 9am every 1d`. The units are m, h, d, w and mo.
    schedule: String,
    /// All that the run needs to know. It starts a new chat.
    prompt: String,
    #[schemars(extend("aliases" = ["agent_type"]))]
    agent: Option<String>,
}

async fn schedule(New { name, schedule, prompt, agent }: New, call: &Call) -> anyhow::Result<String> {
    super::add(call, &name, agent.as_deref().unwrap_or(Agent::USUAL), &schedule, &prompt).await
}

async fn list(_: Nothing, call: &Call) -> anyhow::Result<String> {
    let line = |job: &Job| format!("{} ({}), {}, {}: {}", job.id, job.agent, job.schedule, job.state(), job.gist());
    let lines: Vec<_> = store::jobs(call.project()).await?.iter().map(line).collect();
    Ok(if lines.is_empty() { "Nothing is scheduled.".to_owned() } else { lines.join("\n") })
}

#[derive(Deserialize, JsonSchema)]
struct Named {
    #[schemars(extend("aliases" = ["id"]))]
    name: String,
}

fn altering(Named { name }: &Named, _: &Context) -> Effects {
    Ok(vec![Effect::Schedule(name.clone())])
}

async fn remove(Named { name }: Named, call: &Call) -> anyhow::Result<String> {
    store::alter(call.project(), &name, Alteration::Remove).await
}

async fn enable(Named { name }: Named, call: &Call) -> anyhow::Result<String> {
    store::alter(call.project(), &name, Alteration::Enable).await
}

async fn disable(Named { name }: Named, call: &Call) -> anyhow::Result<String> {
    store::alter(call.project(), &name, Alteration::Disable).await
}
