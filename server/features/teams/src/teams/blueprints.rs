//! Teams to begin from: a folder with its teammates, its tasks and what they are all told.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::Context as _;
use include_dir::{Dir, include_dir};
use pairls_agent::{Agent, Context};
use pairls_config::{Locations, Scope, agent_files};
use pairls_protocol::ErrorKind;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    tasks::NewTask,
    team::{LEAD, Member, Plan, Team},
};

static BUNDLED: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../../assets/teams");

/// Those whose misspelling would change the work without a sign. Other fields are ignored.
const FIELDS: [&str; 6] = ["agent", "agent_type", "requires_plan", "depends_on", "assignee", "description"];

pub(super) struct Blueprint {
    folder: PathBuf,
    /// `None` if it is bundled.
    scope: Option<Scope>,
}

#[derive(Default, Deserialize)]
struct Roster {
    agents: Vec<Seat>,
}

#[derive(Deserialize)]
struct Seat {
    name: String,
    #[serde(alias = "agent")]
    agent_type: Option<String>,
    prompt: String,
    #[serde(default)]
    requires_plan: bool,
}

#[derive(Default, Deserialize)]
struct Seed {
    tasks: Vec<NewTask>,
}

/// By name. The project's replace the user's, and those the bundled ones.
pub(super) fn all(locations: &Locations) -> BTreeMap<String, Blueprint> {
    let bundled = BUNDLED.dirs().map(|folder| Blueprint { folder: folder.path().to_owned(), scope: None });
    let written = [Scope::User, Scope::Project].into_iter().flat_map(|scope| {
        let homes = agent_files::homes(locations, scope).into_iter();
        let entries = homes.flat_map(|home| home.join("blueprints/teams").read_dir().into_iter().flatten().flatten());
        entries
            .map(move |entry| Blueprint { folder: entry.path(), scope: Some(scope) })
            .filter(|found| found.folder.is_dir())
    });
    bundled
        .chain(written)
        .map(|found| (found.folder.file_name().unwrap_or_default().display().to_string(), found))
        .collect()
}

impl Blueprint {
    /// Empty if there is no such file.
    fn text(&self, locations: &Locations, file: &Path) -> anyhow::Result<String> {
        match self.scope {
            None => Ok(BUNDLED.get_file(file).and_then(|file| file.contents_utf8()).unwrap_or_default().to_owned()),
            Some(_) if !file.exists() => Ok(String::new()),
            Some(scope) => {
                Ok(agent_files::ensure_inside(&locations.project, scope, file)
                    .and_then(|()| agent_files::read(file))?)
            }
        }
    }

    fn json<T: DeserializeOwned + Default>(&self, locations: &Locations, name: &str) -> anyhow::Result<T> {
        let file = self.folder.join(name);
        let text = self.text(locations, &file)?;
        if self.scope.is_none() {
            return Ok(serde_json::from_str(&text)?);
        }
        let written: Value = pairls_config::read_json(&file)?.unwrap_or_default();
        let entries = ["agents", "tasks"].into_iter().filter_map(|list| written[list].as_array()).flatten();
        for field in entries.filter_map(Value::as_object).flat_map(|entry| entry.keys()) {
            if let Some(meant) = pairls_config::nearest(field, FIELDS).filter(|meant| meant != field) {
                anyhow::bail!("{name} has a field `{field}`; did you mean `{meant}`?");
            }
        }
        Ok(pairls_config::read_json(&file)?.unwrap_or_default())
    }

    fn fill(&self, context: &Context, team: &mut Team) -> anyhow::Result<()> {
        let locations = context.project().locations();
        team.context =
            format!("{}\n\n{}", team.context, self.text(locations, &self.folder.join("context.md"))?).trim().to_owned();
        for Seat { name, agent_type, prompt, requires_plan } in
            self.json::<Roster>(locations, "spawn-prompts.json")?.agents
        {
            agent_type.iter().try_for_each(|name| Agent::named(context.config(), name).map(drop))?;
            let plan = if requires_plan { Plan::Needed } else { Plan::Settled };
            team.enrol(Member { name, agent: agent_type, prompt, plan, ..Member::default() })?;
        }
        for (task, number) in self.json::<Seed>(locations, "task-seed.json")?.tasks.into_iter().zip(1..) {
            team.add_task(task).with_context(|| format!("task {number}"))?;
        }
        let assignees: Vec<_> =
            team.tasks.iter().filter(|_| !team.members.is_empty()).filter_map(|task| task.assignee.clone()).collect();
        assignees.iter().filter(|name| *name != LEAD).try_for_each(|name| team.member(name).map(drop))?;
        anyhow::ensure!(!team.members.is_empty() || !team.tasks.is_empty(), "it has neither teammates nor tasks");
        Ok(())
    }
}

/// `goal` comes before the blueprint's own context.
pub(super) fn new_team(context: &Context, name: String, blueprint: Option<&str>, goal: &str) -> anyhow::Result<Team> {
    let mut team = Team { name, context: goal.trim().to_owned(), ..Team::default() };
    let Some(name) = blueprint.filter(|name| !name.is_empty()) else { return Ok(team) };
    let all = all(context.project().locations());
    let names = all.keys().cloned().collect::<Vec<_>>().join(", ");
    let found = all
        .get(name)
        .ok_or_else(|| ErrorKind::Invalid.because(format!("there is no blueprint `{name}`; there are {names}")))?;
    found.fill(context, &mut team).with_context(|| format!("the blueprint {}", found.folder.display()))?;
    Ok(team)
}
