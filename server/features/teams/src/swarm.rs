//! A swarm: independent tasks done side by side, each writer in its own copy, and merged into one change.

use anyhow::ensure;
use futures::{StreamExt, stream};
use pairls_agent::{
    About, Assignment, Call, Command, Context, Effect, Feature, Offered, Output, Subagent, Tool, Usage, UserContext,
    Verdict,
};
use pairls_config::{Setting, Untrusted};
use pairls_protocol::{Level, View, request::Sent};
use schemars::JsonSchema;
use serde::Deserialize;

const CREW: &str = "swarm";
const MAX_TASKS: usize = 64;

pub(crate) fn feature() -> Feature {
    Feature::default().setting::<Settings>().tool(Swarm).command(Swarm).briefing(|context| {
        context
            .session()
            .is_in_subagents_copy()
            .then(|| include_str!("../../../../assets/prompts/copy.md").trim().to_owned())
    })
}

/// For `/swarm`.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
struct Settings {
    /// How many of its agents work at once: 8 by default. Fewer do while the provider says that they are too many.
    max_parallel: std::num::NonZeroU8,
}

impl Default for Settings {
    fn default() -> Self {
        Self { max_parallel: std::num::NonZeroU8::MIN.saturating_add(7) }
    }
}

impl Setting for Settings {
    const KEY: &str = "swarm";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// None may need another's result. Without any, the last swarm's unfinished agents go on.
    #[serde(default)]
    tasks: Vec<Task>,
}

#[derive(Deserialize, JsonSchema)]
struct Task {
    /// All that its agent needs to know, with paths relative to the project. Make the first line a title.
    #[schemars(extend("aliases" = ["task"]))]
    prompt: String,
    /// Such as `explore`, which only reads. By default, one that writes.
    agent: Option<String>,
}

/// Of all this session's swarms, the oldest first.
fn all(context: &Context) -> Vec<Subagent> {
    context.session().subagents().into_iter().filter(|agent| agent.crew.as_deref() == Some(CREW)).collect()
}

/// Those whose work is still in their copies, and those of the latest swarm that have not finished.
async fn unfinished(call: &Call) -> anyhow::Result<Vec<Subagent>> {
    let (all, mut agents) = (all(call), Vec::new());
    for agent in &all {
        let is_of_latest = all.last().is_some_and(|last| agent.works_with(last));
        if call.session().has_copy_for(&agent.id)
            || (is_of_latest && !call.subagents().report_on(&agent.id).await?.is_success())
        {
            agents.push(agent.clone());
        }
    }
    ensure!(!agents.is_empty(), "no swarm is unfinished; give the `tasks`");
    call.take_on_all(agents).await
}

/// Merges the work of those that have succeeded, with any that an interrupted swarm has left, and sets the rest aside.
async fn gather(call: &Call, own: &[Subagent], output: &mut Output) -> anyhow::Result<()> {
    let (mut done, mut ended) = (Vec::new(), Vec::new());
    for agent in all(call).into_iter().filter(|agent| call.session().has_copy_for(&agent.id)) {
        let report = call.subagents().report_on(&agent.id).await?;
        if report.is_success() || own.iter().all(|own| own.id != agent.id) {
            ended.push(agent.id.clone());
        }
        if report.verdict == Some(Verdict::Done) {
            done.push(agent);
        } else if let Some(patch) = call.subagents().copies().set_aside(&agent.id).await? {
            call.session().chat().notify(Level::Warning, patch.clone()).await?;
            output.remark(&format!("Not merged: {patch}"));
        }
    }
    output.remark(&call.subagents().copies().merge(&done).await?.to_string());
    call.subagents().copies().remove(&ended).await
}

struct Swarm;

impl Tool for Swarm {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "swarm",
        aliases: &[],
        description: "Have subagents do independent tasks in parallel. Each writer has its own copy of the project, and \
                      their work is merged at the end.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, Arguments { tasks }: &Arguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        ensure!(tasks.len() <= MAX_TASKS, "a swarm has at most {MAX_TASKS} tasks");
        ensure!(
            !context.session().is_in_subagents_copy(),
            "you work in a copy of the project, and can have no swarm of your own"
        );
        Ok(vec![Effect::Resumable])
    }

    fn subject(&self, Arguments { tasks }: &Arguments) -> String {
        format!("{} tasks", tasks.len())
    }

    async fn run(&self, Arguments { tasks }: Arguments, call: &Call) -> anyhow::Result<Output> {
        let assign =
            |Task { prompt, agent }| Assignment { task: prompt, agent, crew: Some(CREW), ..Assignment::default() };
        let agents = match call.own_subagents() {
            resumed if !resumed.is_empty() => resumed,
            _ if tasks.is_empty() => unfinished(call).await?,
            _ => call.delegate_all(tasks.into_iter().map(assign).collect()).await?,
        };
        let work = agents.iter().cloned().enumerate().map(|(index, agent)| async move {
            ensure!(!call.is_stopping(), "interrupted");
            Ok((index, call.subagents().join(&agent).await?))
        });
        let at_once = call.config().get::<Settings>().max_parallel.get().into();
        let reports: Vec<_> = stream::iter(work.collect::<Vec<_>>()).buffer_unordered(at_once).collect().await;
        let mut reports = reports.into_iter().collect::<anyhow::Result<Vec<_>>>()?;
        reports.sort_by_key(|(index, _)| *index);

        let mut output = Output::default();
        for (_, report) in &reports {
            output.remark(&(report.within(call.output_budget() / (agents.len() + 1)) + "\n\n"));
            output = output.reporting(report);
        }
        gather(call, &agents, &mut output).await?;
        if reports.iter().any(|(_, report)| !report.is_success()) {
            output.remark("Called with no tasks, swarm has those that stopped go on.");
        }
        output.is_error = reports.iter().all(|(_, report)| !report.is_success());
        Ok(output)
    }
}

impl Command for Swarm {
    fn usage(&self) -> Usage {
        Usage {
            name: "swarm",
            arguments: "TASK | status | kill",
            description: "Divide a task among agents that work in parallel, and merge their work",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let mut agents = all(context);
        agents.drain(..agents.len().saturating_sub(MAX_TASKS));
        let view = match arguments {
            "" | "help" | "status" if agents.is_empty() => {
                View::markdown("This chat has had no swarm. `/swarm TASK` divides a task among agents.")
            }
            "" | "help" | "status" => {
                let mut rows = Vec::new();
                for agent in agents {
                    let report = context.subagents().report_on(&agent.id).await?;
                    let state = if report.cost.is_none() && !report.is_success() {
                        "has not answered yet"
                    } else {
                        report.state()
                    };
                    let state = if report.outcome.is_none() { report.state() } else { state }.to_owned();
                    rows.push(vec![agent.id.to_string(), agent.agent.clone(), state, report.spent(), agent.title()]);
                }
                View::Table { columns: ["Subagent", "Agent", "State", "Used", "Task"].map(String::from).into(), rows }
            }
            "kill" if context.session().is_running() && agents.iter().any(|agent| !agent.is_reported) => {
                context.session().cancel();
                View::markdown("Stopping the swarm and its turn. Its work stays in its copies until you resume.")
            }
            "kill" => View::markdown("No swarm is working."),
            task => {
                let method = include_str!("../../../../assets/prompts/swarm.md").trim().to_owned();
                return context.say(format!("/swarm {task}"), method).await;
            }
        };
        Ok(view.into())
    }
}
