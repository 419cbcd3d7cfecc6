//! The tools that only the lead has.

use std::time::Duration;

use anyhow::ensure;
use pairls_agent::{Agent, Call, Context, Feature, Output};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    blueprints, once, repeatable,
    store::{self, Leading},
    tasks::TaskId,
    team::{LEAD, Member, PAIRLS, Plan, State, Team},
    tending,
};

pub(super) fn add(feature: Feature) -> Feature {
    feature
        .on_search(("team_create", "Start a team of agents that you lead, with shared tasks and mail."), create, once)
        .on_search(("team_spawn", "Add a teammate to your team, and set it to work."), spawn, once)
        .on_search(("team_assign_task", "Keep a task for one teammate, and tell it."), assign, once)
        .on_search(("team_approve_plan", "Approve or reject a teammate's plan."), judge_plan, once)
        .on_search(("team_shutdown_teammate", "Have a teammate leave the team."), shut_down, once)
        .on_search(
            ("team_wait", "Wait until your team has a message for you, or nobody in it is working."),
            wait,
            repeatable,
        )
        .on_search(("team_cleanup", "End your team, and delete its tasks, mail and memory."), clean_up, once)
}

fn ensure_lead(context: &Context) -> anyhow::Result<()> {
    ensure!(context.session().depth() == 0, "only the lead can do that; team_idle is how a teammate waits");
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
struct Create {
    /// One word.
    #[schemars(extend("aliases" = ["team_name"]))]
    name: String,
    /// Teammates and tasks to begin with: `code-review`, `feature`, or one of the user's.
    blueprint: Option<String>,
    /// What every teammate is told: the goal, where to work, what to leave alone.
    #[serde(default)]
    context: String,
}

async fn create(Create { name, blueprint, context }: Create, call: &Call) -> anyhow::Result<String> {
    ensure_lead(call)?;
    let team = blueprints::new_team(call, name, blueprint.as_deref(), &context)?;
    let board = team.board(call.output_budget());
    store::create(call, team).await.map(|()| board)
}

#[derive(Deserialize, JsonSchema)]
struct Spawn {
    /// One word.
    #[schemars(extend("aliases" = ["teammate_name"]))]
    name: String,
    /// Its part in the work. It sees nothing of this chat.
    prompt: String,
    /// Such as `explore`, which only reads. By default, one that writes.
    #[schemars(extend("aliases" = ["agent_type"]))]
    agent: Option<String>,
    /// Whether it may change nothing until you have approved its plan.
    #[serde(default)]
    requires_plan: bool,
}

async fn spawn(Spawn { name, prompt, agent, requires_plan }: Spawn, call: &Call) -> anyhow::Result<String> {
    ensure_lead(call)?;
    agent.iter().try_for_each(|name| Agent::named(call.config(), name).map(drop))?;
    let answer = format!("{name} has joined the team.");
    let member = Member {
        name,
        prompt,
        agent,
        plan: if requires_plan { Plan::Needed } else { Plan::Settled },
        ..Member::default()
    };
    store::act(call, move |team, _| team.enrol(member)).await.map(|()| answer)
}

#[derive(Deserialize, JsonSchema)]
struct Assign {
    task_id: TaskId,
    #[schemars(extend("aliases" = ["teammate"]))]
    to: String,
}

async fn assign(Assign { task_id, to }: Assign, call: &Call) -> anyhow::Result<String> {
    ensure_lead(call)?;
    let work = move |team: &mut Team, _: &str| {
        team.assign(task_id, &to)?;
        // One that is idle is woken with the task, once that is ready.
        if team.member(&to)?.state == State::Working {
            team.send(LEAD, &to, &format!("Task {task_id} is kept for you. Claim it when you are free."))?;
        }
        Ok(format!("Task {task_id} is kept for {to}."))
    };
    store::act(call, work).await
}

#[derive(Deserialize, JsonSchema)]
struct Verdict {
    teammate: String,
    approved: bool,
    #[serde(default)]
    feedback: String,
}

async fn judge_plan(Verdict { teammate, approved, feedback }: Verdict, call: &Call) -> anyhow::Result<String> {
    ensure_lead(call)?;
    store::act(call, move |team, _| {
        let member = team.member(&teammate)?;
        ensure!(member.plan == Plan::Submitted, "{teammate} has no plan waiting");
        member.plan = if approved { Plan::Settled } else { Plan::Needed };
        let verdict =
            if approved { "Your plan is approved. Go on." } else { "Your plan is rejected. Submit a better one." };
        team.post(LEAD, &teammate, &format!("{verdict}\n{feedback}"));
        Ok(format!("{teammate} has been told."))
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
struct Shutdown {
    teammate: String,
    /// Stop it now, and set its unfinished work aside. Otherwise it may finish first.
    #[serde(default)]
    immediate: bool,
}

async fn shut_down(Shutdown { teammate, immediate }: Shutdown, call: &Call) -> anyhow::Result<String> {
    ensure_lead(call)?;
    let member = store::act(call, move |team, _| {
        team.member(&teammate)?.is_leaving = true;
        team.post(
            PAIRLS,
            &teammate,
            "The lead asks you to shut down. Complete your task if it is nearly done, then call team_shutdown_ack.",
        );
        team.member(&teammate).cloned()
    });
    let member = member.await?;
    if immediate || member.subagent.is_none() {
        tending::lose(call, &member, "it was shut down.").await?;
        return Ok(format!("{} has stopped.", member.name));
    }
    Ok(format!("{} has been asked to shut down.", member.name))
}

#[derive(Deserialize, JsonSchema)]
struct Wait {
    /// The team goes on working after it.
    #[schemars(extend("aliases" = ["timeout"]))]
    timeout_secs: Option<u64>,
}

async fn wait(Wait { timeout_secs }: Wait, call: &Call) -> anyhow::Result<Output> {
    ensure_lead(call)?;
    store::update(call, |team| team.is_paused = false).await?;
    let mut expiry = std::pin::pin!(tokio::time::sleep(timeout_secs.map_or(Duration::MAX, Duration::from_secs)));
    loop {
        let team = match tending::tend(call).await? {
            Some(team) => team,
            None => store::read(call).await?,
        };
        ensure!(!call.is_stopping(), "interrupted");
        if let Some(mail) = team.mail_as_result(call, LEAD) {
            return Ok(mail);
        }
        let should_go_on = team.is_working()
            && tokio::select! {
                is_nudged = call.session().until_nudged() => is_nudged,
                () = call.cancel().cancelled() => true,
                () = &mut expiry => false,
            };
        if !should_go_on {
            return Ok(team.board(call.output_budget() / 2).into());
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Cleanup {
    /// Even if teammates are working. Their unfinished work is set aside.
    #[serde(default)]
    force: bool,
}

async fn clean_up(Cleanup { force }: Cleanup, call: &Call) -> anyhow::Result<String> {
    ensure_lead(call)?;
    let team = store::read(call).await?;
    ensure!(force || !team.is_working(), "teammates have work left; wait for them, or give `force`");
    let patches = disband(call, false).await?;
    Ok(format!("The team {} is deleted. {}{patches}", team.name, team.progress()))
}

/// Stops the chat's team. It is deleted, unless it is `kept` for any chat to open. Tells what work was set aside.
pub(super) async fn disband(lead: &Context, is_kept: bool) -> anyhow::Result<String> {
    let (team, mut patches) = (store::read(lead).await?, String::new());
    for member in team.present() {
        patches += &tending::retire(lead, member).await?;
    }
    let end = move |stored: &mut Option<Team>| {
        stored.take_if(|_| !is_kept);
        stored.iter_mut().for_each(|team| team.move_to(None));
        Ok(())
    };
    store::transact(lead, &team.name, end).await?;
    lead.choose_harmless(Leading(None)).await?;
    Ok(patches)
}
