//! `opencode.json`, of version 1 or 2, as our settings.

mod limits;
mod permissions;
mod providers;
mod servers;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use pairls_agent::Feature;
use pairls_config::{Imported, Locations, Problem, Scope, agent_files, without_blanks};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use self::limits::Limits;
use crate::custom_agents::Definition;

pub(crate) use self::{
    permissions::{Permissions, mcp_denials},
    providers::our_model,
};

pub(crate) fn feature() -> Feature {
    Feature::default().importer(import)
}

const USED: &str = "model small_model instructions provider providers command commands mcp mode agent agents permission \
                    permissions tools default_agent enabled_providers disabled_providers policies experimental";

type Table = BTreeMap<String, Value>;

/// Version 2 has the plural names. One file may mix the two.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    model: Value,
    small_model: Value,
    instructions: Value,
    provider: Table,
    providers: Table,
    command: Table,
    commands: Table,
    mcp: Table,
}

/// Read apart from the rest, since the default agent's limits must outlast any other fault.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Agents {
    mode: Table,
    agent: Table,
    agents: Table,
}

/// One file that is being translated.
struct Import<'a> {
    locations: &'a Locations,
    scope: Scope,
    file: &'a Path,
    problems: Vec<Problem>,
}

fn import(locations: &Locations, scope: Scope) -> Result<Vec<Result<Imported, Problem>>, Problem> {
    let mut found = Vec::new();
    for file in files(locations, scope) {
        let limits = match pairls_config::read_json::<Limits>(&file) {
            Err(problem) if may_forbid(&agent_files::read(&file).unwrap_or_default()) => return Err(problem),
            limits => limits,
        };
        let mut import = Import { locations, scope, file: &file, problems: Vec::new() };
        let rest =
            pairls_config::read_json::<Settings>(&file).map(|theirs| import.settings(theirs.unwrap_or_default()));
        let limits = limits.map(|limits| limits.unwrap_or_default().translated(|usual| import.agent(usual)));
        let agents = pairls_config::read_json(&file).map(|theirs| import.agents(theirs.unwrap_or_default()));
        let mut parts = vec![rest, agents, limits];
        parts.dedup();
        found.extend(parts.into_iter().map(|part| part.map(|settings| Imported::new(&file, settings))));
        let all = pairls_config::read_json(&file).ok().flatten().unwrap_or_default();
        found.push(Ok(Imported { unused: crate::unused_fields(&all, USED, ""), ..Imported::new(&file, json!({})) }));
        found.extend(import.problems.into_iter().map(Err));
    }
    Ok(found)
}

/// For a file whose limits cannot be read.
fn may_forbid(text: &str) -> bool {
    let text = text.to_lowercase();
    let signs: [&[&str]; 7] = [
        &["deny"],
        &["abled_providers"],
        &["\"default_agent\""],
        &["\"tools\"", "false"],
        &["\"permission", "\"ask\""],
        &["\"permission", "{env:"],
        &["\"permission", "{file:"],
    ];
    signs.iter().any(|words| words.iter().all(|word| text.contains(word)))
}

fn files(locations: &Locations, scope: Scope) -> Vec<PathBuf> {
    let folders = match scope {
        Scope::User => [
            locations.folders.config.with_file_name("opencode"),
            PathBuf::from(pairls_os::SYSTEM_SETTINGS).join("opencode"),
        ],
        Scope::Project => [locations.project.clone(), locations.project.join(".opencode")],
    };
    let files = folders.iter().flat_map(|folder| ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name)));
    files.filter(|file| file.exists()).collect()
}

impl Import<'_> {
    fn settings(&mut self, theirs: Settings) -> Value {
        let commands: Value = theirs
            .command
            .into_iter()
            .chain(theirs.commands)
            .map(|(name, command)| (name, self.command(&command)))
            .collect();
        let providers = theirs.provider.into_iter().chain(theirs.providers).filter_map(|(name, provider)| {
            providers::translated(&name, &provider)
                .map_err(|why| self.report(format!("the provider `{name}` is not used: {why}")))
                .ok()
        });
        without_blanks(json!({
            "model": providers::chosen_model(&theirs.model),
            "small_model": providers::chosen_model(&theirs.small_model),
            "provider": providers.collect::<Value>(),
            "instructions": theirs.instructions,
            "command": commands,
            "mcp": without_blanks(json!({ "servers": servers::translated(theirs.mcp) })),
        }))
    }

    fn agents(&mut self, theirs: Agents) -> Value {
        let mut agents = Map::new();
        for (name, written) in theirs.mode.into_iter().chain(theirs.agent).chain(theirs.agents) {
            match Definition::deserialize(written) {
                Ok(written) if written.disable || name == limits::USUAL_AGENT => {}
                Ok(written) => {
                    let earlier = agents.remove(&name).unwrap_or_default();
                    agents.insert(name, limits::merged(earlier, self.agent(written)));
                }
                Err(error) => self.report(format!("the agent `{name}`: {error}")),
            }
        }
        without_blanks(json!({ "agent": agents }))
    }

    fn agent(&mut self, mut agent: Definition) -> Value {
        agent.prompt = agent.prompt.and_then(|prompt| self.with_files(&prompt));
        agent.into_setting()
    }

    fn command(&mut self, theirs: &Value) -> Value {
        let mut command = only(theirs, &["description", "agent", "model"]);
        command["template"] = theirs["template"].as_str().and_then(|template| self.with_files(template)).into();
        without_blanks(command)
    }

    /// A prompt, with the text of each `{file:NAME}` in its place.
    fn with_files(&mut self, mut prompt: &str) -> Option<String> {
        let mut whole = String::new();
        while let Some((before, (name, after))) =
            prompt.split_once("{file:").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        {
            whole.extend([before, &self.prompt_in(name).map_err(|problem| self.problems.push(problem)).ok()?]);
            prompt = after;
        }
        Some(whole + prompt)
    }

    fn prompt_in(&self, name: &str) -> Result<String, Problem> {
        let file = name
            .strip_prefix("~/")
            .map_or_else(|| self.file.with_file_name("").join(name), |rest| self.locations.home().join(rest));
        if !agent_files::has_extension(&file, &["md", "txt"]) {
            return Err(Problem::in_file(self.file, format!("the prompt in {name} must be a .md or .txt file")));
        }
        if self.scope == Scope::Project && !file.starts_with(&self.locations.project) {
            return Err(Problem::in_file(&file, "it is outside the project"));
        }
        agent_files::ensure_inside(&self.locations.project, self.scope, &file).and_then(|()| agent_files::read(&file))
    }

    fn report(&mut self, message: String) {
        self.problems.push(Problem::in_file(self.file, message));
    }
}

fn only(object: &Value, fields: &[&str]) -> Value {
    without_blanks(fields.iter().map(|&field| (field, object[field].clone())).collect())
}
