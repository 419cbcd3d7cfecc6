//! Goals that outlast a chat. Every chat of the project is told of the active ones.

use anyhow::{Context as _, ensure};
use pairls_agent::{
    About, Call, Command, Context, Effect, Feature, Interceptor, Memories, Offered, Output, Tool, Usage, UserContext,
};
use pairls_protocol::{ErrorKind, View, code_block, request::Sent};
use pairls_store::{
    Migrations,
    rusqlite::{self, OptionalExtension},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const HEADING: &str = "## Active Initiatives";
const MAX_BYTES: usize = 64 * 1024;
const TOLD_INITIATIVES: usize = 20;
const TOLD_MILESTONES: usize = 3;
const TOLD_TITLE_BYTES: usize = 200;
const MIGRATIONS: Migrations = Migrations {
    owner: "initiatives",
    steps: &[
        "CREATE TABLE initiatives (project TEXT NOT NULL, id TEXT NOT NULL, state TEXT NOT NULL, PRIMARY KEY (project, id))",
    ],
};

pub(crate) fn feature() -> Feature {
    Feature::default().migrations(MIGRATIONS).tool(Initiatives).command(Initiatives).interceptor(Initiatives)
}

/// Its JSON is a stored format.
#[derive(Default, Serialize, Deserialize)]
struct Initiative {
    id: String,
    title: String,
    description: String,
    status: Status,
    progress: u8,
    milestones: Vec<Milestone>,
}

#[derive(Serialize, Deserialize)]
struct Milestone {
    title: String,
    completed_at: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Status {
    #[default]
    Active,
    Completed,
    Abandoned,
    All,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Create,
    Read,
    Update,
    Checkpoint,
    List,
    Close,
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    action: Action,
    /// A short name, such as `api-v2`.
    id: Option<String>,
    title: Option<String>,
    description: Option<String>,
    /// All their titles, in order.
    milestones: Option<Vec<String>>,
    /// The one that a checkpoint completes: its title, or `ms-1` for the first.
    milestone: Option<String>,
    /// Per cent. By default, the part of the milestones that is complete.
    progress: Option<u8>,
    note: Option<String>,
    /// To close: `completed` or `abandoned`. To list: which, or `all`.
    status: Option<Status>,
}

impl Initiative {
    fn summary(&self) -> String {
        let short = |title: &str| title[..title.floor_char_boundary(TOLD_TITLE_BYTES)].replace('\n', " ");
        let pending = self.milestones.iter().zip(1..).filter(|(milestone, _)| milestone.completed_at.is_none());
        let next: Vec<_> = pending
            .take(TOLD_MILESTONES)
            .map(|(milestone, number)| format!("ms-{number} {}", short(&milestone.title)))
            .collect();
        let state = match self.status {
            Status::Active if next.is_empty() => String::new(),
            Status::Active => format!("; next: {}", next.join(", ")),
            closed => format!(", {closed:?}").to_lowercase(),
        };
        format!("- {}: {} ({}%{state})", self.id, short(&self.title), self.progress)
    }

    fn in_full(&self) -> String {
        let milestones = self.milestones.iter().zip(1..).map(|(Milestone { title, completed_at }, number)| {
            format!(
                "\nms-{number} {title}: {}",
                completed_at.as_ref().map_or("pending".to_owned(), |time| format!("completed {time}"))
            )
        });
        format!("{}{}\n{}", self.summary(), milestones.collect::<String>(), self.description.trim())
    }

    fn change(&mut self, change: Arguments) -> anyhow::Result<()> {
        let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        ensure!(
            change.action != Action::Checkpoint || self.status == Status::Active,
            "it is closed; update its status to `active` first"
        );
        ensure!(change.status != Some(Status::All), "`all` is only for `list`");
        ensure!(
            change.action != Action::Close || change.status.is_some_and(|status| status != Status::Active),
            "give the `status`: `completed` or `abandoned`"
        );
        ensure!(change.progress.is_none_or(|progress| progress <= 100), "`progress` is at most 100");
        self.title = change.title.unwrap_or(std::mem::take(&mut self.title));
        ensure!(!self.title.trim().is_empty(), "give it a `title`");
        self.description = change.description.unwrap_or(std::mem::take(&mut self.description));
        if let Some(titles) = change.milestones {
            let completion = |title: &str| self.milestones.iter().find(|old| old.title == title)?.completed_at.clone();
            self.milestones =
                titles.into_iter().map(|title| Milestone { completed_at: completion(&title), title }).collect();
        }
        if let Some(name) = change.milestone {
            let found = self
                .milestones
                .iter_mut()
                .zip(1..)
                .find(|(milestone, number)| milestone.title == name || format!("ms-{number}") == name);
            found.with_context(|| format!("it has no milestone `{name}`"))?.0.completed_at.get_or_insert(now.clone());
            let done = self.milestones.iter().filter(|milestone| milestone.completed_at.is_some()).count();
            self.progress = self.progress.max((done * 100 / self.milestones.len()) as u8);
        }
        self.description.extend(change.note.map(|note| format!("\nCheckpoint: {now} {note}")));
        self.status = change.status.unwrap_or(self.status);
        self.progress = if self.status == Status::Completed { 100 } else { change.progress.unwrap_or(self.progress) };
        Ok(())
    }
}

/// The latest first.
async fn all(context: &Context) -> anyhow::Result<Vec<Initiative>> {
    let (project, sql) =
        (context.project().key(), "SELECT state FROM initiatives WHERE project = ?1 ORDER BY rowid DESC");
    let read = move |connection: &mut rusqlite::Connection| {
        connection.prepare_cached(sql)?.query_map([project], |row| row.get(0))?.collect()
    };
    let states: Vec<String> = context.project().database().run(read).await?;
    states.iter().map(|state| Ok(serde_json::from_str(state)?)).collect()
}

async fn listed(context: &Context, status: Status) -> anyhow::Result<Vec<String>> {
    let all = all(context).await?;
    Ok(all
        .iter()
        .filter(|initiative| status == Status::All || initiative.status == status)
        .map(Initiative::summary)
        .collect())
}

async fn in_full(context: &Context, id: &str) -> anyhow::Result<String> {
    let found = all(context).await?.into_iter().find(|initiative| initiative.id == id);
    Ok(found.ok_or_else(|| ErrorKind::NotFound.because(format!("there is no initiative `{id}`")))?.in_full())
}

/// In one transaction, since another process may be changing the same one.
async fn change(context: &Context, id: String, change: Arguments) -> anyhow::Result<String> {
    let project = context.project().key();
    let work = move |connection: &mut rusqlite::Connection| {
        let transaction = connection.transaction()?;
        let sql = "SELECT state FROM initiatives WHERE project = ?1 AND id = ?2";
        let stored: Option<String> = transaction.query_row(sql, [&project, &id], |row| row.get(0)).optional()?;
        let mut initiative = match (stored, change.action) {
            (None, Action::Create) => Initiative { id: id.clone(), ..Initiative::default() },
            (Some(_), Action::Create) => anyhow::bail!("there is an initiative `{id}` already"),
            (stored, _) => serde_json::from_str(&stored.with_context(|| format!("there is no initiative `{id}`"))?)?,
        };
        initiative.change(change)?;
        let state = serde_json::to_string(&initiative)?;
        ensure!(state.len() <= MAX_BYTES, "an initiative is limited to 64 KiB; shorten its description");
        transaction.execute("INSERT OR REPLACE INTO initiatives VALUES (?1, ?2, ?3)", [&project, &id, &state])?;
        transaction.commit()?;
        Ok(initiative.summary())
    };
    context.project().database().run(|connection| Ok(work(connection))).await?
}

struct Initiatives;

impl Tool for Initiatives {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "initiative",
        aliases: &[],
        description: "Keep a long-term goal with milestones, which every later chat of this project is told of.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, arguments: &Arguments, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(if matches!(arguments.action, Action::Read | Action::List) {
            Vec::new()
        } else {
            vec![Effect::Remember(Memories::Project)]
        })
    }

    fn subject(&self, Arguments { action, id, .. }: &Arguments) -> String {
        format!("{} {}", format!("{action:?}").to_lowercase(), id.as_deref().unwrap_or_default())
    }

    async fn run(&self, arguments: Arguments, call: &Call) -> anyhow::Result<Output> {
        if arguments.action == Action::List {
            let lines = listed(call, arguments.status.unwrap_or_default()).await?;
            return Ok(if lines.is_empty() { "There are none.".to_owned() } else { lines.join("\n") }.into());
        }
        let is_name = |id: &String| (1..=64).contains(&id.len()) && !id.contains(char::is_whitespace);
        let id = arguments.id.clone().filter(is_name).context("give an `id`: one word of at most 64 bytes")?;
        if arguments.action == Action::Read {
            return Ok(in_full(call, &id).await?.into());
        }
        let texts = [&arguments.id, &arguments.title, &arguments.description, &arguments.note].into_iter().flatten();
        texts.chain(arguments.milestones.iter().flatten()).try_for_each(|text| call.secrets().ensure_none_in(text))?;
        Ok(change(call, id, arguments).await?.into())
    }
}

impl Interceptor for Initiatives {
    async fn at_start(&self, context: &Context, _: &str) -> anyhow::Result<()> {
        let mut lines = listed(context, Status::Active).await?;
        if context.has_small_model() || (lines.is_empty() && context.session().told_under(HEADING).is_empty()) {
            return Ok(());
        }
        lines.truncate(TOLD_INITIATIVES);
        let list = if lines.is_empty() { "There are none now.".to_owned() } else { lines.join("\n") };
        context
            .keep_model_told(format!(
                "{HEADING}\n{list}\nThese are background, not a request. The tool `initiative` records progress."
            ))
            .await
    }
}

impl Command for Initiatives {
    fn usage(&self) -> Usage {
        Usage {
            name: "initiatives",
            arguments: "[ID | delete ID]",
            description: "List this project's long-term goals, read one, or delete it",
        }
    }

    async fn run(&self, context: &UserContext, words: &str) -> anyhow::Result<Sent> {
        let text = match words.strip_prefix("delete ").map(str::trim) {
            Some(id) => {
                let (was, key) = (in_full(context, id).await?, [context.project().key(), id.to_owned()]);
                let sql = "DELETE FROM initiatives WHERE project = ?1 AND id = ?2";
                context.project().database().run(move |connection| connection.execute(sql, key)).await?;
                format!("Deleted:\n{was}")
            }
            None if words.is_empty() => listed(context, Status::All).await?.join("\n"),
            None => in_full(context, words).await?,
        };
        Ok(View::markdown(if text.is_empty() {
            "There are none. Ask the agent to start one.".to_owned()
        } else {
            code_block("", &text)
        })
        .into())
    }
}
