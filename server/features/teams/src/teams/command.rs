//! `/team`.

use anyhow::{Context as _, ensure};
use pairls_agent::{Command, Context, Usage, UserContext, next_word};
use pairls_protocol::{ErrorKind, View, code_span, request::Sent};

use super::{
    blueprints,
    leading::disband,
    store::{self, Leading},
    team::{Team, USER},
};

const ARGUMENTS: &str = "[create NAME [--blueprint NAME] [GOAL] | tasks | message TEAMMATE TEXT | list | open NAME | \
                         close | clear | cleanup | delete NAME]";
const SET_OUT: &str = "The user has made you the lead of a new team, for the goal in this command. Look at it with \
                       team_status, add the tasks and teammates that it lacks, and then wait for it with team_wait. \
                       Check its work, give one answer, and end it with team_cleanup.";

pub(super) struct TeamCommand;

impl Command for TeamCommand {
    fn usage(&self) -> Usage {
        Usage {
            name: "team",
            arguments: ARGUMENTS,
            description: "Make, watch and end a team of agents that this chat leads",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let text = match next_word(arguments) {
            ("" | "status", "") if store::current(context).await?.is_some() => {
                return Ok(roster(context).await?.into());
            }
            ("" | "status" | "list" | "help", "") => listing(context).await?,
            ("tasks", "") => return Ok(tasks(&store::read(context).await?).into()),
            ("create", rest) => return create(context, rest).await,
            ("message", rest) => message(context, next_word(rest)).await?,
            (verb @ ("open" | "delete"), name) if !name.is_empty() => {
                take_over(context, name, verb == "delete").await?
            }
            (verb @ ("close" | "clear" | "cleanup"), "") => {
                let _idle = context.session().hold_idle().await?;
                let Team { name, context: goal, .. } = store::read(context).await?;
                let patches = disband(context, verb == "close").await?;
                if verb == "clear" {
                    store::create(context, Team { name: name.clone(), context: goal, ..Team::default() }).await?;
                }
                let state = match verb {
                    "close" => "closed",
                    "clear" => "empty again",
                    _ => "deleted",
                };
                format!("The team {} is {state}.{patches}", code_span(&name))
            }
            _ => return Err(ErrorKind::Invalid.because(format!("/team takes {ARGUMENTS}")).into()),
        };
        Ok(View::markdown(text).into())
    }
}

async fn create(context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
    let arguments = &arguments.replacen("--blueprint=", "--blueprint ", 1);
    let (first, rest) = next_word(arguments);
    let (name, rest) = if first == "--blueprint" { (next_word(rest).0, arguments.as_str()) } else { (first, rest) };
    let (blueprint, goal) = match next_word(rest) {
        ("--blueprint", rest) => (Some(next_word(rest).0), next_word(rest).1),
        _ => (None, rest),
    };
    ensure!(blueprint != Some(""), "name a blueprint; `/team list` has them");
    ensure!(!goal.starts_with("--"), "the only flag is --blueprint");
    let team = blueprints::new_team(context, name.to_owned(), blueprint, goal)?;
    store::create(context, Team { is_paused: true, ..team }).await?;
    if !goal.is_empty() {
        return context.say(format!("/team create {arguments}"), SET_OUT.to_owned()).await;
    }
    context.engine().note_use(context.session(), &format!("Team {name}")).await?;
    Ok(View::markdown(format!("This chat now leads the team {}. Tell it what the team should do.", code_span(name)))
        .into())
}

async fn message(context: &Context, (to, text): (&str, &str)) -> anyhow::Result<String> {
    let (to, text) = (to.to_owned(), text.to_owned());
    let is_paused = store::change(context, move |team| team.send(USER, &to, &text).map(|()| team.is_paused)).await?;
    Ok(if is_paused || !context.session().is_running() { "It is read when the team next works." } else { "Sent." }
        .to_owned())
}

/// Takes a team from whichever chat has it, unless that one is running.
async fn take_over(context: &UserContext, name: &str, is_to_delete: bool) -> anyhow::Result<String> {
    let team = store::all(context).await?.into_iter().find(|team| team.name == name);
    let team = team.ok_or_else(|| ErrorKind::NotFound.because(format!("there is no team `{name}`")))?;
    let (engine, own) = (context.engine(), store::current(context).await?.map(|own| own.name));
    match own {
        Some(own) if !is_to_delete && own == name => return Ok("This chat leads that team already.".to_owned()),
        Some(own) if !is_to_delete => anyhow::bail!("this chat has the team `{own}`; `/team close` comes first"),
        _ => {}
    }
    let mut patches = String::new();
    if let Ok(leader) = engine.session(&team.chat.unwrap_or_default()).await {
        let _idle = leader.hold_idle().await.context("the chat that leads it is busy")?;
        patches = disband(&*engine.user_context(&leader).await?, true).await?;
    }
    let chat = context.session().id().clone();
    let change = move |team: &mut Option<Team>| {
        team.take_if(|_| is_to_delete);
        team.iter_mut().for_each(|team| team.move_to(Some(chat.clone())));
        Ok(())
    };
    if !is_to_delete {
        context.choose_harmless(Leading(Some(name.to_owned()))).await?;
        engine.note_use(context.session(), &format!("Team {name}")).await?;
    }
    store::transact(context, name, change).await?;
    Ok(format!("The team {name} is {}.{patches}", if is_to_delete { "deleted" } else { "now this chat's" }))
}

async fn roster(context: &Context) -> anyhow::Result<View> {
    let (team, mut rows) = (store::read(context).await?, Vec::new());
    for member in &team.members {
        let (id, spent) = match &member.subagent {
            Some(id) => (
                id.to_string(),
                context.subagents().report_on(id).await.map(|report| report.spent()).unwrap_or_default(),
            ),
            None => Default::default(),
        };
        let state = team.state_of(member);
        let state = if context.session().is_running() { state } else { state.replace("working", "paused") };
        rows.push(vec![member.name.clone(), id, state, spent, team.mail_for(&member.name).count().to_string()]);
    }
    let table =
        View::Table { columns: ["Teammate", "Subagent", "State", "Used", "Unread"].map(String::from).into(), rows };
    Ok(View::markdown(format!("Team {}. {}\n\n{}", code_span(&team.name), team.progress(), table.to_markdown())))
}

fn tasks(team: &Team) -> View {
    let row = |(task, id): (&super::tasks::Task, usize)| vec![id.to_string(), team.status_of(task), task.title.clone()];
    View::Table {
        columns: ["Task", "State", "Title"].map(String::from).into(),
        rows: team.tasks.iter().zip(1..).map(row).collect(),
    }
}

async fn listing(context: &Context) -> anyhow::Result<String> {
    let line = |team: Team| {
        let whose = if team.chat.as_ref() == Some(context.session().id()) { ", this chat's" } else { "" };
        format!("- {}{whose}: {} teammates. {}\n", code_span(&team.name), team.present().count(), team.progress())
    };
    let teams: String = store::all(context).await?.into_iter().map(line).collect();
    let blueprints: Vec<_> =
        blueprints::all(context.project().locations()).keys().map(|name| code_span(name)).collect();
    Ok(format!(
        "{}\n`/team create NAME [--blueprint NAME] [GOAL]` makes one. The blueprints are {}.",
        if teams.is_empty() { "This project has no team.\n" } else { &teams },
        blueprints.join(", ")
    ))
}
