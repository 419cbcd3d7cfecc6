//! Prompts that are run on a schedule, each time in a new chat with nobody there.

mod command;
mod schedule;
mod scheduler;
mod store;
mod tools;

use anyhow::ensure;
use jiff::{Timestamp, tz::TimeZone};
use pairls_agent::{Agent, Context, Feature};
use pairls_protocol::Error;
use schedule::Schedule;
use store::Job;

const MAX_PROMPT_BYTES: usize = 64 * 1024;

pub(crate) fn feature() -> Feature {
    tools::add(Feature::default().migrations(store::MIGRATIONS).command(command::Cron).task(scheduler::run))
}

/// Returns what to tell whoever asked.
async fn add(context: &Context, id: &str, agent: &str, schedule: &str, prompt: &str) -> anyhow::Result<String> {
    let is_word = id.chars().all(|char| char.is_alphanumeric() || matches!(char, '-' | '_' | '.'));
    ensure!(
        is_word && (1..=64).contains(&id.len()),
        Error::invalid("a name is one word of up to 64 letters, digits, `-`, `_` and `.`")
    );
    ensure!((1..=MAX_PROMPT_BYTES).contains(&prompt.trim().len()), Error::invalid("give a prompt, of at most 64 KiB"));
    let is_command = prompt
        .trim()
        .strip_prefix('/')
        .is_some_and(|rest| context.project().has_command(pairls_agent::next_word(rest).0));
    ensure!(!is_command, Error::invalid("a slash command cannot be scheduled; say in words what to do"));
    if let (Some(name), Err(_)) = (context.project().environment().get("TZ"), TimeZone::try_system()) {
        anyhow::bail!(Error::invalid(format!("TZ is `{name}`, which is no time zone")));
    }
    context.secrets().ensure_none_in(prompt)?;
    let (agent, now) = (Agent::named(context.config(), agent)?.name, Timestamp::now());
    let schedule = Schedule::parse(schedule, now, &TimeZone::system()).map_err(Error::invalid)?;
    let due = schedule.next_after(now).ok_or_else(|| Error::invalid("that time has passed"))?;
    let job =
        Job { id: id.to_owned(), agent, prompt: prompt.trim().to_owned(), schedule, is_enabled: true, due: Some(due) };
    let answer = format!(
        "{id} will run {}, first at {}, if pairls is open on this project then. It can do only what the rules allow \
         without asking.",
        job.schedule,
        shown(due)
    );
    store::insert(context.project(), job).await.map(|()| answer)
}

/// In the user's time zone.
fn shown(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}

impl Job {
    fn state(&self) -> String {
        match self.due {
            None => "done".to_owned(),
            Some(_) if !self.is_enabled => "disabled".to_owned(),
            Some(due) => format!("next at {}", shown(due)),
        }
    }

    fn gist(&self) -> String {
        let line = self.prompt.lines().next().unwrap_or_default();
        let start = &line[..line.floor_char_boundary(60)];
        format!("{start}{}", if start.len() < self.prompt.len() { " …" } else { "" })
    }
}
