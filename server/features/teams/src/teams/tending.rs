//! Makes the teammates' subagents do what the team's state says, and delivers mail.
//!
//! A teammate with nothing to do ends its turn, and the lead's turn wakes it. So no teammate waits, and the lead waits
//! only while one works.

use std::collections::HashSet;

use anyhow::ensure;
use pairls_agent::{Assignment, Call, Context, Effect, Interceptor, Output, Verdict};
use pairls_protocol::{Event, Level, SubagentId};
use parking_lot::Mutex;

use super::{
    members::catch_up_if_behind,
    store,
    team::{LEAD, Member, PAIRLS, Plan, State, Team},
};

const LEADING: &str = include_str!("../../../../../assets/prompts/lead.md");
const PAUSED: &str = "Your team is paused, with work left. If the user still wants that done, team_wait has it go on.";
const NEEDS_PLAN: &str = "You may change nothing until the lead has approved your plan. Study the work, then give it \
                          with team_submit_plan {plan}.";
const LAST_WORDS_BYTES: usize = 16_000;

/// The teammates that this turn has started. One that has stopped and is not among them was only interrupted.
#[derive(Default)]
struct Started(Mutex<HashSet<SubagentId>>);

pub(super) struct Tending;

impl Interceptor for Tending {
    async fn at_start(&self, context: &Context, message: &str) -> anyhow::Result<()> {
        context.session().state::<Started>().0.lock().clear();
        let Some(team) = store::current(context).await?.filter(|_| !message.is_empty()) else { return Ok(()) };
        store::update(context, |team| team.is_paused = true).await?;
        if team.is_working() || team.present().any(|member| has_reason_to_wake(&team, member)) {
            context.session().tell_model(PAUSED.to_owned()).await?;
        }
        Ok(())
    }

    async fn between_steps(&self, context: &Context) -> anyhow::Result<()> {
        if store::name_of(context).is_none() {
            return Ok(());
        }
        let team = if context.session().depth() == 0 { tend(context).await? } else { store::current(context).await? };
        let Some((team, name)) = team.and_then(|team| team.name_of(context.session()).ok().map(|name| (team, name)))
        else {
            return Ok(());
        };
        if name == LEAD {
            context.keep_model_told(format!("# Your team, {}\n{}", team.name, LEADING.trim())).await?;
        }
        for trouble in catch_up_if_behind(context, &team).await? {
            context.session().remind_model(trouble).await?;
        }
        let read = context.session().note(&team.reading_key()).unwrap_or(0);
        let unread = team.unread(&name, read, context.output_budget());
        if let Some((text, _)) = &unread {
            context.session().remind_model(text.clone()).await?;
        }
        let last = unread.map_or(read, |(_, last)| last);
        if team.mail_for(&name).any(|letter| letter.number <= last) {
            store::update(context, move |team| team.acknowledge(&name, last)).await?;
        }
        Ok(())
    }

    async fn before(&self, call: &Call) -> anyhow::Result<()> {
        let writes = call.effects.iter().any(|effect| matches!(effect, Effect::Write(_)) || effect.runs_a_writer());
        let Some(caller) = call.session().subagent_id().filter(|_| writes) else { return Ok(()) };
        let Some(team) = store::current(call).await? else { return Ok(()) };
        let mut above = team.present().filter(|member| member.subagent.as_ref().is_some_and(|id| id.includes(caller)));
        ensure!(above.all(|member| member.plan == Plan::Settled), "denied: {NEEDS_PLAN}");
        Ok(())
    }
}

impl Team {
    /// Of the note that a tool's result leaves, with the number of the last letter in it.
    fn reading_key(&self) -> String {
        format!("team:{}", self.created_ms)
    }

    /// The letters are acknowledged after this result has been logged.
    pub(super) fn mail_as_result(&self, call: &Call, name: &str) -> Option<Output> {
        let read = call.session().note(&self.reading_key()).unwrap_or(0);
        let (text, last) = self.unread(name, read, call.output_budget())?;
        Some(Output::from(text).noting(self.reading_key(), last))
    }
}

fn has_reason_to_wake(team: &Team, member: &Member) -> bool {
    let has_task = team.held_by(&member.name).is_none()
        && member.plan != Plan::Submitted
        && team.ready_for(&member.name).is_some();
    member.is_leaving || has_task || team.mail_for(&member.name).next().is_some()
}

/// Runs in the lead's turn. Returns the team as that leaves it.
pub(super) async fn tend(lead: &Context) -> anyhow::Result<Option<Team>> {
    loop {
        let Some(team) = store::current(lead).await? else { return Ok(None) };
        if team.is_paused || lead.is_stopping() {
            return Ok(Some(team));
        }
        let needs_care = |member: &&Member| match member.state {
            State::Working => member.subagent.as_ref().is_none_or(|id| !lead.session().is_working(id)),
            State::Idle => has_reason_to_wake(&team, member),
            State::Gone => false,
        };
        if let Some(member) = team.members.iter().find(needs_care) {
            // Whatever keeps a teammate from starting must not keep the lead waiting for it.
            if let Err(error) = care_for(lead, &team, member).await
                && !lead.is_stopping()
            {
                lose(lead, member, &format!("{error:#}.")).await?;
            }
        } else if team.owes_summary && !team.is_working() {
            let summary = format!("Nobody is working now.\n{}", team.board(lead.output_budget() / 2));
            let tell = move |team: &mut Team| {
                team.owes_summary = false;
                team.post(PAIRLS, LEAD, &summary);
            };
            store::update(lead, tell).await?;
        } else {
            return Ok(Some(team));
        }
    }
}

async fn care_for(lead: &Context, team: &Team, member: &Member) -> anyhow::Result<()> {
    let started = lead.session().state::<Started>();
    match &member.subagent {
        _ if member.state == State::Idle && member.is_leaving => lose(lead, member, "it was shut down.").await,
        None => enlist(lead, team, member).await,
        Some(id) if member.state == State::Idle => wake(lead, member, id).await,
        Some(id) if started.0.lock().insert(id.clone()) => {
            if member.is_behind && lead.session().has_copy_for(id) {
                catch_up_for(lead, member, id).await?;
            }
            store::update(lead, |team| team.owes_summary = true).await?;
            lead.subagents().start(&lead.session().subagent(id)?).await.map(drop)
        }
        Some(id) => hear(lead, team, member, id).await,
    }
}

/// An interrupted turn first runs the calls that it had left open, before it could catch up by itself.
async fn catch_up_for(lead: &Context, member: &Member, id: &SubagentId) -> anyhow::Result<()> {
    let (merge, name) = (lead.subagents().copies().catch_up(id).await?, member.name.clone());
    let note = move |team: &mut Team| {
        merge.troubles.iter().for_each(|trouble| team.post(PAIRLS, &name, trouble));
        team.member(&name).map(|member| member.is_behind = false)
    };
    store::change(lead, note).await
}

async fn enlist(lead: &Context, team: &Team, member: &Member) -> anyhow::Result<()> {
    let role = include_str!("../../../../../assets/prompts/teammate.md")
        .replace("{team}", &team.name)
        .replace("{name}", &member.name);
    let own = format!("{}: {}", member.name, member.prompt.trim());
    let parts = [own.as_str(), &team.context, &role, if member.plan == Plan::Settled { "" } else { NEEDS_PLAN }];
    let task = parts.map(str::trim).into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n");
    let assignment = Assignment { task, agent: member.agent.clone(), is_background: true, crew: Some("team") };
    let (id, name) = (lead.subagents().enlist(assignment).await?.id, member.name.clone());
    let spawned = Event::TeammateSpawned { name: name.clone(), id: id.clone() };
    let note = move |team: &mut Team| {
        let member = team.member(&name)?;
        (member.subagent, member.state) = (Some(id), State::Working);
        Ok(())
    };
    store::change(lead, note).await?;
    lead.session().show(spawned).await
}

/// A task is claimed for it here, so that no two are woken for one.
async fn wake(lead: &Context, member: &Member, id: &SubagentId) -> anyhow::Result<()> {
    let name = member.name.clone();
    let rouse = move |team: &mut Team| {
        team.member(&name)?.is_behind |= team.held_by(&name).is_none();
        let may_claim = team.held_by(&name).is_none() && team.member(&name)?.plan != Plan::Submitted;
        if let Some(task) = may_claim.then(|| team.claim(&name, None)).transpose()?.flatten() {
            let text = format!("This task is now yours. {}", team.in_full(task)?);
            team.post(PAIRLS, &name, &text);
        }
        let has_mail = team.mail_for(&name).next().is_some();
        team.owes_summary |= has_mail;
        team.member(&name)?.state = if has_mail { State::Working } else { State::Idle };
        Ok(has_mail)
    };
    if store::change(lead, rouse).await? {
        lead.session().state::<Started>().0.lock().insert(id.clone());
        lead.session().show(Event::TeammateResumed { name: member.name.clone() }).await?;
        lead.subagents().wake(&lead.session().subagent(id)?, "You are woken by the team's mail.".to_owned()).await?;
    }
    Ok(())
}

/// Its turn has ended.
async fn hear(lead: &Context, team: &Team, member: &Member, id: &SubagentId) -> anyhow::Result<()> {
    let subagent = lead.session().subagent(id)?;
    let report = lead.subagents().report_on(id).await?;
    ensure!(!lead.is_stopping(), "it has only been interrupted");
    let words = report.text[..report.text.floor_char_boundary(LAST_WORDS_BYTES)].trim().to_owned();
    if !report.is_success() {
        return lose(lead, member, &format!("it {}. {words}", report.state())).await;
    }
    let news = match team.held_by(&member.name) {
        Some(_) if member.plan == Plan::Submitted || has_reason_to_wake(team, member) => None,
        Some(task) => {
            let news = format!(
                "{} has gone idle without completing task {task}, so its work on it is not merged.",
                member.name
            );
            lead.session().notify(Level::Warning, news.clone()).await?;
            Some(format!("{news} It said: {words}"))
        }
        None if report.verdict == Some(Verdict::Failed) => {
            lead.subagents().copies().set_aside(id).await?.map(|patch| format!("{} has failed. {patch}", member.name))
        }
        None => Some(lead.subagents().copies().merge(&[subagent]).await?)
            .filter(|merge| !merge.troubles.is_empty())
            .map(|merge| format!("Of {}'s work: {merge}", member.name)),
    };
    if team.held_by(&member.name).is_none() && lead.session().has_copy_for(id) {
        lead.subagents().copies().refresh(id).await?;
    }
    let name = member.name.clone();
    let rest = move |team: &mut Team| {
        news.iter().for_each(|news| team.post(PAIRLS, LEAD, news));
        let member = team.member(&name)?;
        (member.state, member.last_words) = (State::Idle, words);
        Ok(())
    };
    store::change(lead, rest).await?;
    lead.session().show(Event::TeammateIdle { name: member.name.clone() }).await
}

/// Stops it, saves its unmerged work as a patch, and deletes its copy.
pub(super) async fn retire(lead: &Context, member: &Member) -> anyhow::Result<String> {
    let Some(subagent) = member.subagent.as_ref().and_then(|id| lead.session().subagent(id).ok()) else {
        return Ok(String::new());
    };
    if lead.session().is_working(&subagent.id) {
        lead.subagents().dismiss(&subagent).await?;
    }
    let patch = lead.subagents().copies().set_aside(&subagent.id).await?;
    if let Some(patch) = &patch {
        lead.session().notify(Level::Warning, format!("{} had unfinished work. {patch}", member.name)).await?;
    }
    lead.subagents().copies().remove([&subagent.id]).await?;
    Ok(patch.map(|patch| format!(" {patch}")).unwrap_or_default())
}

pub(super) async fn lose(lead: &Context, member: &Member, why: &str) -> anyhow::Result<()> {
    let patch = retire(lead, member).await.unwrap_or_else(|error| format!(" Its copy is left as it was: {error:#}."));
    let (name, why) = (member.name.clone(), format!("{}{patch}", why.trim()));
    let left = Event::TeammateLeft { name: name.clone(), reason: why.clone() };
    let note = move |team: &mut Team| {
        let news = team.lose(&name, &why);
        team.post(PAIRLS, LEAD, &news);
    };
    store::update(lead, note).await?;
    lead.session().chat().show(left).await
}
