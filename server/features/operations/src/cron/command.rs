//! `/cron`.

use pairls_agent::{Command, Engine, Usage, UserContext, next_word};
use pairls_protocol::{Error, View, code_block, code_span, request::Sent};

use super::{
    scheduler, shown,
    store::{self, Alteration, Job, Run},
};

const ADDING: &str = "/cron add NAME AGENT SCHEDULE \"PROMPT\"";

pub(super) struct Cron;

impl Command for Cron {
    fn usage(&self) -> Usage {
        Usage {
            name: "cron",
            arguments: "[add NAME AGENT SCHEDULE \"PROMPT\" | remove|enable|disable|detail NAME | log [NAME] | help]",
            description: "Run prompts on a schedule",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let engine = context.engine();
        let view = match next_word(arguments) {
            ("" | "list", "") => listing(&store::jobs(engine).await?),
            ("help", _) => View::markdown(include_str!("../../../../../assets/help/cron.md").trim()),
            ("log", id) => log(engine, id).await?,
            ("add", rest) => {
                let (id, rest) = next_word(rest);
                let (agent, rest) = next_word(rest);
                let (schedule, prompt) = unquote(rest).ok_or_else(|| Error::invalid(format!("write {ADDING}")))?;
                View::markdown(super::add(context, id, agent, schedule, &prompt).await?)
            }
            ("remove", id) if !id.is_empty() => View::markdown(store::alter(engine, id, Alteration::Remove).await?),
            ("enable", id) if !id.is_empty() => View::markdown(store::alter(engine, id, Alteration::Enable).await?),
            ("disable", id) if !id.is_empty() => View::markdown(store::alter(engine, id, Alteration::Disable).await?),
            ("detail", id) if !id.is_empty() => {
                let job =
                    store::jobs(engine).await?.into_iter().find(|job| job.id == id).ok_or_else(|| store::absent(id))?;
                let head =
                    format!("{} runs as {}, {}: {}.", code_span(id), code_span(&job.agent), job.schedule, job.state());
                View::markdown(format!("{head}\n\n{}", code_block("", &job.prompt)))
            }
            _ => return Err(Error::invalid(format!("/cron takes {}", self.usage().arguments)).into()),
        };
        Ok(view.into())
    }
}

/// What comes before the quoted text that ends a line, and that text. A phone's keyboard curls its quotes.
fn unquote(line: &str) -> Option<(&str, String)> {
    let (before, quoted) = line.split_once(['"', '“', '\''])?;
    Some((before, quoted.strip_suffix(['"', '”', '\''])?.replace("\\\"", "\"")))
}

fn listing(jobs: &[Job]) -> View {
    if jobs.is_empty() {
        return View::markdown(format!(
            "Nothing is scheduled. `{ADDING}` changes that, and `/cron help` has examples."
        ));
    }
    let row = |job: &Job| vec![job.id.clone(), job.agent.clone(), job.schedule.to_string(), job.state(), job.gist()];
    View::Table {
        columns: ["Name", "Agent", "Schedule", "State", "Prompt"].map(String::from).into(),
        rows: jobs.iter().map(row).collect(),
    }
}

async fn log(engine: &Engine, id: &str) -> anyhow::Result<View> {
    let (runs, mut rows, mut alive) = (store::runs(engine, id).await?, Vec::new(), std::collections::HashSet::new());
    for Run { job, agent, mut outcome, mut detail, chat, at } in runs {
        // Only a job's latest run can hold its lock.
        if outcome == store::RUNNING
            && !(alive.insert(job.clone()) && engine.store().try_lock(&scheduler::lock_name(engine, &job))?.is_none())
        {
            (outcome, detail) = ("error".to_owned(), "pairls was stopped during it".to_owned());
        }
        rows.push(vec![shown(at), job, agent, outcome, chat, detail]);
    }
    if rows.is_empty() {
        return Ok(View::markdown("There has been no such run."));
    }
    Ok(View::Table { columns: ["Time", "Name", "Agent", "Outcome", "Chat", ""].map(String::from).into(), rows })
}
