//! `opencode.json`, as our settings.

use std::{collections::BTreeMap, path::Path};

use pairls_agent::{Action, Feature};
use pairls_config::{Imported, Problem, Scope, Sources};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{
    authored,
    custom_agents::{Definition, our_names},
};

/// Where its name for a provider is not ours.
const PROVIDERS: [(&str, &str); 5] = [
    ("google", "gemini"),
    ("github-copilot", "copilot"),
    ("amazon-bedrock", "bedrock"),
    ("azure", "azure_foundry"),
    ("lmstudio", "lm_studio"),
];
const PERMISSIONS: [(&str, &str); 6] =
    [("*", "*"), ("read", "read"), ("edit", "edit"), ("bash", "bash"), ("webfetch", "web"), ("skill", "skill")];

pub(crate) fn feature() -> Feature {
    Feature::default().importer(import)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    model: Option<String>,
    small_model: Option<String>,
    provider: BTreeMap<String, Value>,
    instructions: Vec<String>,
    agent: BTreeMap<String, Value>,
    command: BTreeMap<String, Value>,
    mcp: BTreeMap<String, Value>,
}

/// Read apart from the rest, so that no other fault can lose them.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Limits {
    permission: Option<Permissions>,
    tools: BTreeMap<String, bool>,
    default_agent: Option<String>,
    agent: UsualAgent,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UsualAgent {
    build: Option<Definition>,
}

/// One action for everything, or for each permission either an action or one for each pattern, the last match winning.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Permissions(Vec<(String, String, Action)>);

impl TryFrom<Value> for Permissions {
    type Error = serde_json::Error;

    fn try_from(all: Value) -> Result<Self, Self::Error> {
        let spread =
            |value| if let Value::Object(each) = value { each } else { Map::from_iter([("*".to_owned(), value)]) };
        let rules = spread(all).into_iter().flat_map(|(kind, patterns)| {
            spread(patterns).into_iter().map(move |(pattern, action)| {
                let action = action.as_str().map(|action| action.trim().to_lowercase().into()).unwrap_or(action);
                Ok((kind.clone(), pattern, Action::deserialize::<Value>(action)?))
            })
        });
        rules.collect::<Result<_, _>>().map(Self)
    }
}

impl Permissions {
    /// Our rules, and the tools that are denied by name.
    pub(crate) fn translated(self) -> (Vec<Value>, Vec<String>) {
        let (mut rules, mut denied) = (Vec::new(), Vec::new());
        for (kind, pattern, action) in self.0 {
            match PERMISSIONS.iter().find(|(theirs, _)| *theirs == kind) {
                Some((_, ours)) => rules.push(json!({ "permission": ours, "pattern": pattern, "action": action })),
                None => denied.extend((action == Action::Deny).then_some(kind)),
            }
        }
        (rules, denied)
    }
}

/// OpenCode calls a server's tool `SERVER_TOOL`, and does not say which `_` it is that divides the two.
pub(crate) fn mcp_denials(names: &[String]) -> impl Iterator<Item = Value> {
    let patterns =
        names.iter().filter(|name| name.contains(['_', '*']) && !name.starts_with("mcp__") && !name.contains('('));
    patterns.map(|name| json!({ "permission": "mcp", "pattern": name.replace('_', "?"), "action": "deny" }))
}

fn our_provider(name: &str) -> &str {
    PROVIDERS.iter().find(|(theirs, _)| *theirs == name).map_or(name, |(_, ours)| ours)
}

/// `None` for a nickname such as `sonnet`, and for a service that only OpenCode reaches.
pub(crate) fn our_model(name: &str) -> Option<String> {
    let (provider, model) = name.split_once('/').filter(|(provider, _)| !provider.starts_with("opencode"))?;
    Some(format!("{}/{model}", our_provider(provider)))
}

fn import(sources: &Sources, scope: Scope) -> Result<Vec<Result<Imported, Problem>>, Problem> {
    let folders = match scope {
        Scope::User => vec![sources.folders.config.with_file_name("opencode")],
        Scope::Project => vec![sources.project.clone(), sources.project.join(".opencode")],
    };
    let files = folders.iter().flat_map(|folder| ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name)));
    let mut found = Vec::new();
    for file in files.filter(|file| file.exists()) {
        let forbids = || {
            authored::read(&file).is_ok_and(|text| text.to_lowercase().contains("deny") || text.contains("\"tools\""))
        };
        let limits = match pairls_config::read_json::<Limits>(&file) {
            Err(problem) if forbids() => return Err(problem),
            limits => limits,
        };
        let agent = |mut agent: Definition, problems: &mut Vec<Problem>| {
            let name = agent.prompt.as_deref().and_then(|prompt| prompt.strip_prefix("{file:")?.strip_suffix('}'));
            if let Some(read) = name.map(|name| prompt_in(sources, scope, &file, name)) {
                agent.prompt = read.map_err(|problem| problems.push(problem)).ok();
            }
            agent.into_setting()
        };
        let mut problems = Vec::new();
        let rest = pairls_config::read_json::<Settings>(&file).map(|mut theirs| {
            let mut agents = Map::new();
            for (name, written) in theirs.as_mut().map(|theirs| std::mem::take(&mut theirs.agent)).unwrap_or_default() {
                match Definition::deserialize(written) {
                    Ok(written) if written.disable || name == "build" => {}
                    Ok(written) => _ = agents.insert(name, agent(written, &mut problems)),
                    Err(error) => problems.push(Problem::in_file(&file, format!("the agent `{name}`: {error}"))),
                }
            }
            translated(theirs.unwrap_or_default(), &agents)
        });
        let limits = limits.map(|limits| limits.unwrap_or_default().translated(|usual| agent(usual, &mut problems)));
        let parts = if rest == limits { vec![rest] } else { vec![rest, limits] };
        found.extend(parts.into_iter().map(|part| part.map(|settings| Imported { file: file.clone(), settings })));
        found.extend(problems.into_iter().map(Err));
    }
    Ok(found)
}

impl Limits {
    /// Its agent `build` is our `general`.
    fn translated(self, agent: impl FnOnce(Definition) -> Value) -> Value {
        let (mut rules, mut hidden) = self.permission.map(Permissions::translated).unwrap_or_default();
        hidden.extend(self.tools.into_iter().filter(|(_, is_on)| !is_on).map(|(name, _)| name));
        rules.extend(mcp_denials(&hidden));
        without_blanks(json!({
            "permissions": rules,
            "tool_visibility": our_names(hidden).into_iter().map(|name| (name, false)).collect::<Value>(),
            "defaultAgent": self.default_agent.filter(|name| name != "build"),
            "agent": self.agent.build.map(|build| json!({ pairls_agent::Agent::USUAL: agent(build) })),
        }))
    }
}

fn prompt_in(sources: &Sources, scope: Scope, settings: &Path, name: &str) -> Result<String, Problem> {
    let file = settings.with_file_name("").join(name);
    if !authored::has_extension(&file, &["md", "txt"]) {
        return Err(Problem::in_file(settings, format!("the prompt in {name} must be a .md or .txt file")));
    }
    if scope == Scope::Project && !file.starts_with(&sources.project) {
        return Err(Problem::in_file(&file, "it is outside the project"));
    }
    authored::ensure_inside(&sources.project, scope, &file).and_then(|()| authored::read(&file))
}

fn translated(theirs: Settings, agents: &Map<String, Value>) -> Value {
    let commands = theirs
        .command
        .into_iter()
        .map(|(name, command)| (name, only(&command, &["template", "description", "agent", "model"])));
    without_blanks(json!({
        "model": theirs.model.as_deref().and_then(our_model),
        "small_model": theirs.small_model.as_deref().and_then(our_model),
        "provider": theirs.provider.iter().map(|(name, theirs)| (our_provider(name), provider(theirs))).collect::<Value>(),
        "instructions": theirs.instructions,
        "agent": agents,
        "command": commands.collect::<Value>(),
        "mcp": without_blanks(json!({ "servers": theirs.mcp.iter().map(|(name, theirs)| server(name, theirs)).collect::<Value>() })),
    }))
}

fn provider(theirs: &Value) -> Value {
    let models = theirs["models"].as_object().into_iter().flatten();
    without_blanks(json!({
        "options": only(&theirs["options"], &["baseURL", "apiKey", "headers", "region", "profile"]),
        "models": models.map(|(id, model)| (id, without_blanks(json!({ "limit": only(&model["limit"], &["context", "output"]) })))).collect::<Value>(),
    }))
}

fn server(name: &str, theirs: &Value) -> Value {
    let (command, oauth) = (theirs["command"].as_array().and_then(|words| words.split_first()), &theirs["oauth"]);
    without_blanks(json!({
        "name": name,
        "command": command.map(|(program, _)| program),
        "args": command.map(|(_, arguments)| arguments),
        "env": theirs["environment"],
        "url": theirs["url"],
        "headers": theirs["headers"],
        "enabled": theirs["enabled"],
        "oauth": without_blanks(json!({ "client_id": oauth["clientId"], "client_secret": oauth["clientSecret"] })),
    }))
}

fn only(object: &Value, fields: &[&str]) -> Value {
    without_blanks(fields.iter().map(|&field| (field, object[field].clone())).collect())
}

fn without_blanks(mut object: Value) -> Value {
    let blanks = [Value::Null, json!({}), json!([])];
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !blanks.contains(value)));
    object
}
