//! The model's way to the schedule. A change to it asks, since it outlasts the chat.

use async_trait::async_trait;
use pairls_agent::{About, Agent, Call, Context, Effect, Feature, Offered, Output, Tool};
use schemars::JsonSchema;
use serde::Deserialize;

use super::store::{self, Alteration, Job};

pub(super) fn add(feature: Feature) -> Feature {
    feature.tool(Add).tool(List).tool(Alter::<0>).tool(Alter::<1>).tool(Alter::<2>)
}

const fn about(name: &'static str, description: &'static str) -> About {
    About { name, aliases: &[], description, offered: Offered::OnSearch }
}

struct Add;

#[derive(Deserialize, JsonSchema)]
struct New {
    /// One word.
    #[serde(alias = "id")]
    name: String,
    /// `at 5pm`, `at 2030-01-15T09:00`, `every 2h` or `from 9am every 1d`. The units are m, h, d, w and mo.
    schedule: String,
    /// All that the run needs to know. It starts a new chat.
    prompt: String,
    #[serde(alias = "agent_type")]
    agent: Option<String>,
}

#[async_trait]
impl Tool for Add {
    type Arguments = New;

    const ABOUT: About = about("cron_add", "Schedule a prompt to run later, once or repeatedly, with nobody there.");

    fn effects(&self, arguments: &New, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(vec![Effect::Schedule(arguments.name.clone())])
    }

    fn subject(&self, New { name, schedule, prompt, agent }: &New) -> String {
        format!("{name} {} {schedule}\n{prompt}", agent.as_deref().unwrap_or(Agent::USUAL))
    }

    async fn run(&self, New { name, schedule, prompt, agent }: New, call: &Call) -> anyhow::Result<Output> {
        Ok(super::add(call, &name, agent.as_deref().unwrap_or(Agent::USUAL), &schedule, &prompt).await?.into())
    }
}

struct List;

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

#[async_trait]
impl Tool for List {
    type Arguments = Nothing;

    const ABOUT: About = about("cron_list", "List the scheduled prompts.");

    fn effects(&self, _: &Nothing, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(Vec::new())
    }

    fn subject(&self, _: &Nothing) -> String {
        String::new()
    }

    async fn run(&self, _: Nothing, call: &Call) -> anyhow::Result<Output> {
        let line = |job: &Job| format!("{} ({}), {}, {}: {}", job.id, job.agent, job.schedule, job.state(), job.gist());
        let lines: Vec<_> = store::jobs(call.engine()).await?.iter().map(line).collect();
        Ok(if lines.is_empty() { "Nothing is scheduled.".to_owned() } else { lines.join("\n") }.into())
    }
}

const ALTERATIONS: [(About, Alteration); 3] = [
    (about("cron_remove", "Delete a scheduled prompt."), Alteration::Remove),
    (about("cron_enable", "Let a scheduled prompt run again."), Alteration::Enable),
    (about("cron_disable", "Keep a scheduled prompt from running."), Alteration::Disable),
];

/// The tool in that row of [`ALTERATIONS`].
struct Alter<const ROW: usize>;

#[derive(Deserialize, JsonSchema)]
struct Named {
    #[serde(alias = "id")]
    name: String,
}

#[async_trait]
impl<const ROW: usize> Tool for Alter<ROW> {
    type Arguments = Named;

    const ABOUT: About = ALTERATIONS[ROW].0;

    fn effects(&self, Named { name }: &Named, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(vec![Effect::Schedule(name.clone())])
    }

    fn subject(&self, Named { name }: &Named) -> String {
        format!("{} {name}", Self::ABOUT.name.trim_start_matches("cron_"))
    }

    async fn run(&self, Named { name }: Named, call: &Call) -> anyhow::Result<Output> {
        Ok(store::alter(call.engine(), &name, ALTERATIONS[ROW].1).await?.into())
    }
}
