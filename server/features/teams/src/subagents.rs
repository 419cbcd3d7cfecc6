//! The tools that hand work to subagents and follow it, and `task_complete`, with which any agent can end its turn.

use std::time::Duration;

use anyhow::ensure;
use pairls_agent::{About, Assignment, Call, Context, Effect, Feature, Nothing, Offered, Output, Subagent, Tool};
use pairls_protocol::{CallKind, SubagentId};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// The latest; a long chat can have hundreds.
const MAX_LISTED: usize = 50;

pub(crate) fn feature() -> Feature {
    Feature::default()
        .group("agents")
        .tool(NewTask)
        .tool(WaitTasks)
        .tool(ListTasks)
        .tool(CancelTask)
        .tool(TaskComplete)
        .restatement(|context| {
            let lines: Vec<_> =
                unreported(context).iter().map(|subagent| format!("{}: {}", subagent.id, subagent.title())).collect();
            (!lines.is_empty()).then(|| format!("Your subagents that have yet to report:\n{}", lines.join("\n")))
        })
}

fn unreported(context: &Context) -> Vec<Subagent> {
    context.session().subagents().into_iter().filter(|subagent| !subagent.is_reported).collect()
}

/// Models write the id `2` as a number as often as not.
#[derive(JsonSchema)]
#[schemars(with = "String", inline)]
struct Id(SubagentId);

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        Ok(Self(SubagentId(value.as_str().map_or_else(|| value.to_string(), str::to_owned))))
    }
}

struct NewTask;

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("comments" = ["description"]))]
struct Task {
    /// All that it needs to know, since it sees nothing of this chat. Make the first line a title.
    task: String,
    /// Such as `explore`, which only reads. By default, your own role.
    agent: Option<String>,
    /// Go on meanwhile. You are told when it ends.
    #[serde(default)]
    #[schemars(extend("aliases" = ["run_in_background"]))]
    background: bool,
}

impl Tool for NewTask {
    type Arguments = Task;

    const KIND: Option<CallKind> = Some(CallKind::Delegate);
    const ABOUT: About = About {
        name: "new_task",
        aliases: &["dispatch_subagent", "task", "agent"],
        description: "Give a subagent a self-contained task that would fill your context, and get its answer and changes.",
        offered: Offered::UnlessSmall,
    };

    fn effects(&self, _: &Task, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(vec![Effect::Resumable])
    }

    fn subject(&self, arguments: &Task) -> String {
        arguments.task.clone()
    }

    async fn run(&self, Task { task, agent, background }: Task, call: &Call) -> anyhow::Result<Output> {
        let subagent = call.delegate(Assignment { task, agent, is_background: background, crew: None }).await?;
        if background {
            call.subagents().start(&subagent).await?;
            let advice = "Keep off its files. wait_tasks waits for it, and cancel_task stops it.";
            return Ok(format!("Subagent {} is working. {advice}", subagent.id).into());
        }
        let report = call.subagents().join(&subagent).await?;
        let output = match report.is_success() {
            true => Output::from(report.findings()),
            false => Output::error(format!("{report}\nwait_tasks with its id has it go on.")),
        };
        Ok(output.reporting(&report))
    }
}

struct WaitTasks;

#[derive(Deserialize, JsonSchema)]
struct Wait {
    /// By default, all that have yet to report.
    #[serde(default)]
    ids: Vec<Id>,
    /// In seconds. They go on working after it.
    timeout: Option<u64>,
}

impl Tool for WaitTasks {
    type Arguments = Wait;

    const ABOUT: About = About {
        name: "wait_tasks",
        aliases: &[],
        description: "Wait for your subagents, and get their answers. One that was interrupted is resumed.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Wait, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(vec![Effect::Resumable])
    }

    fn subject(&self, Wait { ids, .. }: &Wait) -> String {
        ids.iter().map(|Id(id)| id.0.as_str()).collect::<Vec<_>>().join(", ")
    }

    async fn run(&self, Wait { ids, timeout }: Wait, call: &Call) -> anyhow::Result<Output> {
        let named = ids.iter().map(|Id(id)| call.session().subagent(id)).collect::<anyhow::Result<Vec<_>>>()?;
        let subagents = if named.is_empty() { unreported(call) } else { named };
        if subagents.is_empty() {
            return Ok("No subagent has anything to report.".to_owned().into());
        }
        let mut sessions = Vec::new();
        for subagent in &subagents {
            let subagent = if subagent.is_reported { &call.take_on(subagent.clone()).await? } else { subagent };
            sessions.push(call.subagents().start(subagent).await?);
        }
        let endings = futures::future::join_all(sessions.iter().map(|session| session.until_idle()));
        let _ = tokio::time::timeout(timeout.map_or(Duration::MAX, Duration::from_secs), endings).await;

        let (mut output, mut texts) = (Output::default(), Vec::new());
        for (subagent, session) in subagents.iter().zip(sessions) {
            let mut report = session.report();
            if report.outcome.is_some() {
                report = call.subagents().join(subagent).await?;
                output = output.reporting(&report);
            }
            texts.push(report.within(call.output_budget() / subagents.len()));
        }
        output.text = texts.join("\n\n");
        Ok(output)
    }
}

struct ListTasks;

impl Tool for ListTasks {
    type Arguments = Nothing;

    const ABOUT: About = About {
        name: "list_tasks",
        aliases: &[],
        description: "List your subagents, and how far each has got.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Nothing, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(Vec::new())
    }

    fn subject(&self, _: &Nothing) -> String {
        String::new()
    }

    async fn run(&self, _: Nothing, call: &Call) -> anyhow::Result<Output> {
        let (subagents, mut lines) = (call.session().subagents(), Vec::new());
        for subagent in &subagents[subagents.len().saturating_sub(MAX_LISTED)..] {
            let state = call.subagents().report_on(&subagent.id).await?.state();
            lines.push(format!("{} ({}) {state}: {}", subagent.id, subagent.agent, subagent.title()));
        }
        Ok(if lines.is_empty() { "You have no subagents.".to_owned() } else { lines.join("\n") }.into())
    }
}

struct CancelTask;

#[derive(Deserialize, JsonSchema)]
struct Cancel {
    id: Id,
}

impl Tool for CancelTask {
    type Arguments = Cancel;

    const ABOUT: About = About {
        name: "cancel_task",
        aliases: &[],
        description: "Stop one of your subagents. What it has changed stays.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Cancel, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(vec![Effect::Resumable])
    }

    fn subject(&self, Cancel { id: Id(id) }: &Cancel) -> String {
        id.to_string()
    }

    async fn run(&self, Cancel { id: Id(id) }: Cancel, call: &Call) -> anyhow::Result<Output> {
        let report = call.subagents().dismiss(&call.session().subagent(&id)?).await?;
        Ok(Output::from(report.to_string()).reporting(&report))
    }
}

struct TaskComplete;

#[derive(Deserialize, JsonSchema)]
struct Completion {
    /// What was done and checked, and what was not.
    summary: String,
}

impl Tool for TaskComplete {
    type Arguments = Completion;

    const ABOUT: About = About {
        name: "task_complete",
        aliases: &[],
        description: "End your work, with a summary as your answer. It ends autopilot too.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, Completion { summary }: &Completion, _: &Context) -> anyhow::Result<Vec<Effect>> {
        ensure!(!summary.trim().is_empty(), "the summary is empty");
        Ok(vec![Effect::Resumable])
    }

    fn subject(&self, _: &Completion) -> String {
        String::new()
    }

    async fn run(&self, Completion { summary }: Completion, _: &Call) -> anyhow::Result<Output> {
        Ok(Output::from("Noted.".to_owned()).concluding(summary))
    }
}
