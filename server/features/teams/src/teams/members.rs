//! The tools with which a teammate takes work, ends it, and leaves.

use anyhow::ensure;
use pairls_agent::{Call, Context, Feature, Merge, Nothing, Output, Verdict};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    once, repeatable, store,
    tasks::TaskId,
    team::{LEAD, PAIRLS, Plan, Team},
};

pub(super) fn add(feature: Feature) -> Feature {
    feature
        .on_search(("team_task_claim", "Take a task of your team's that is ready."), claim, once)
        .on_search(
            ("team_task_complete", "End your team task, and bring your changes into the project."),
            complete,
            once,
        )
        .on_search(
            ("team_submit_plan", "Give your lead a plan to approve, and wait for the answer."),
            submit_plan,
            once,
        )
        .on_search(("team_idle", "As a teammate, rest until there is a task or a message for you."), idle, repeatable)
        .on_search(("team_shutdown_ack", "Leave the team, as your lead has asked."), leave, repeatable)
}

async fn catch_up(caller: &Context) -> anyhow::Result<Merge> {
    match caller.session().subagent_id() {
        Some(id) if caller.session().is_in_subagents_copy() => caller.subagents().copies().catch_up(id).await,
        _ => Ok(Merge::default()),
    }
}

/// Returns what went wrong in the merge. The need is stored with the claim, so a crash cannot come between the two.
pub(super) async fn catch_up_if_behind(caller: &Context, team: &Team) -> anyhow::Result<Vec<String>> {
    if !team.member_at(caller.session()).is_some_and(|member| member.is_behind) {
        return Ok(Vec::new());
    }
    let troubles = catch_up(caller).await?.troubles;
    store::act(caller, |team, name| team.member(name).map(|member| member.is_behind = false)).await?;
    Ok(troubles)
}

#[derive(Deserialize, JsonSchema)]
struct Claim {
    /// By default, the next that is ready.
    task_id: Option<TaskId>,
}

async fn claim(Claim { task_id }: Claim, call: &Call) -> anyhow::Result<String> {
    let claimed = store::act(call, move |team, name| Ok(team.claim(name, task_id)?.map(|id| (id, team.clone()))));
    let Some((id, team)) = claimed.await? else {
        return Ok("No task is ready for you. If you have nothing else to do, call team_idle.".to_owned());
    };
    Ok([vec![team.in_full(id)?], catch_up_if_behind(call, &team).await?].concat().join("\n"))
}

#[derive(Deserialize, JsonSchema)]
struct Completion {
    /// By default, the one that you hold.
    task_id: Option<TaskId>,
    /// What the lead, and the tasks that depend on this one, need to know. Begin it with FAILED if you could not do it.
    #[serde(default)]
    #[schemars(extend("aliases" = ["summary"]))]
    result: String,
}

/// The work is merged first, so that no task that depends on it can begin without it.
async fn complete(Completion { task_id, result }: Completion, call: &Call) -> anyhow::Result<String> {
    let team = store::read(call).await?;
    let id = team.completable(&team.name_of(call.session())?, task_id)?;
    let has_plan = team.member_at(call.session()).is_none_or(|member| member.plan == Plan::Settled);
    ensure!(has_plan, "your plan has not been approved");
    if Verdict::of(&result) == Verdict::Failed && call.session().depth() > 0 {
        return hand_back(call, id, result).await;
    }
    let merge = catch_up(call).await?;
    if merge.has_failed {
        return hand_back(call, id, format!("{result}\n{merge}")).await;
    }
    let answer = format!(
        "Task {id} is complete.{}",
        if call.session().is_in_subagents_copy() { format!(" {merge}") } else { String::new() }
    );
    store::act(call, move |team, name| {
        if !merge.troubles.is_empty() {
            team.post(PAIRLS, LEAD, &format!("{name} has completed task {id}, but not all went well. {merge}"));
        }
        team.complete(name, id, [result].into_iter().chain(merge.troubles).collect::<Vec<_>>().join("\n"))
    })
    .await
    .map(|()| answer)
}

async fn hand_back(call: &Call, task: TaskId, mut why: String) -> anyhow::Result<String> {
    if let Some(id) = call.session().subagent_id().filter(|_| call.session().is_in_subagents_copy()) {
        why.extend(call.subagents().copies().set_aside(id).await?.map(|patch| format!("\n{patch}")));
        call.subagents().copies().refresh(id).await?;
    }
    store::act(call, move |team, name| {
        team.post(
            PAIRLS,
            LEAD,
            &format!("{name} could not complete task {task}. It waits until you assign it again. {why}"),
        );
        team.hand_back(task, why.clone())?;
        Ok(format!("Task {task} is not complete, and has gone back to the lead. {why}"))
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
struct Proposal {
    plan: String,
}

async fn submit_plan(Proposal { plan }: Proposal, call: &Call) -> anyhow::Result<Output> {
    ensure!(!plan.trim().is_empty(), "the plan is empty");
    ensure_teammate(call)?;
    store::act(call, move |team, name| {
        team.member(name)?.plan = Plan::Submitted;
        team.send(name, LEAD, &format!("This is my plan. Answer with team_approve_plan.\n{plan}"))
    })
    .await?;
    Ok(Output::from("You are woken with the answer.".to_owned()).concluding("I have submitted my plan.".to_owned()))
}

fn ensure_teammate(call: &Call) -> anyhow::Result<()> {
    ensure!(call.session().depth() > 0, "that is for teammates; team_wait is how the lead waits");
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
struct Rest {
    /// What you have done or found, for the lead.
    #[serde(default)]
    summary: String,
}

async fn idle(Rest { summary }: Rest, call: &Call) -> anyhow::Result<Output> {
    ensure_teammate(call)?;
    store::read(call).await?.name_of(call.session())?;
    let summary = if summary.trim().is_empty() { "I have nothing more to do.".to_owned() } else { summary };
    Ok(Output::from("You are idle.".to_owned()).concluding(summary))
}

async fn leave(_: Nothing, call: &Call) -> anyhow::Result<Output> {
    ensure_teammate(call)?;
    let is_asked = store::read(call).await?.member_at(call.session()).is_some_and(|member| member.is_leaving);
    ensure!(is_asked, "nobody has asked you to shut down; call team_idle");
    Ok(Output::from("Goodbye.".to_owned()).concluding("I have shut down.".to_owned()))
}
