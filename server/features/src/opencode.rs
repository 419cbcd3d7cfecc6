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
    permission: Option<Permissions>,
    tools: BTreeMap<String, bool>,
    instructions: Vec<String>,
    agent: BTreeMap<String, Definition>,
    command: BTreeMap<String, Value>,
    mcp: BTreeMap<String, Value>,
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
            spread(patterns)
                .into_iter()
                .map(move |(pattern, action)| Ok((kind.clone(), pattern, Action::deserialize(action)?)))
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

fn our_provider(name: &str) -> &str {
    PROVIDERS.iter().find(|(theirs, _)| *theirs == name).map_or(name, |(_, ours)| ours)
}

/// `None` for a nickname such as `sonnet`, and for a service that only OpenCode reaches.
pub(crate) fn our_model(name: &str) -> Option<String> {
    let (provider, model) = name.split_once('/').filter(|(provider, _)| !provider.starts_with("opencode"))?;
    Some(format!("{}/{model}", our_provider(provider)))
}

fn import(sources: &Sources, scope: Scope) -> Vec<Result<Imported, Problem>> {
    let folders = match scope {
        Scope::User => vec![sources.folders.config.with_file_name("opencode")],
        Scope::Project => vec![sources.project.clone(), sources.project.join(".opencode")],
    };
    let files = folders.iter().flat_map(|folder| ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name)));
    let read = |file: std::path::PathBuf| {
        let Some(theirs) = pairls_config::read_json::<Settings>(&file)? else { return Ok(None) };
        Ok(Some(Imported { settings: translated(theirs, |name| prompt_in(sources, scope, &file, name))?, file }))
    };
    files.filter_map(|file| read(file).transpose()).collect()
}

fn prompt_in(sources: &Sources, scope: Scope, settings: &Path, name: &str) -> Result<String, Problem> {
    let file = settings.with_file_name("").join(name);
    if !authored::has_extension(&file, &["md", "txt"]) {
        return Err(Problem::in_file(settings, format!("the prompt in {name} must be a .md or .txt file")));
    }
    authored::ensure_inside(sources, scope, &file).and_then(|()| authored::read(&file))
}

fn translated(theirs: Settings, read_prompt: impl Fn(&str) -> Result<String, Problem>) -> Result<Value, Problem> {
    let (rules, mut hidden) = theirs.permission.map(Permissions::translated).unwrap_or_default();
    hidden.extend(theirs.tools.into_iter().filter(|(_, is_on)| !is_on).map(|(name, _)| name));
    let mut agents = Map::new();
    for (name, mut agent) in theirs.agent.into_iter().filter(|(_, agent)| !agent.disable) {
        let file = agent.prompt.as_deref().and_then(|prompt| prompt.strip_prefix("{file:")?.strip_suffix('}'));
        agent.prompt = file.map(&read_prompt).transpose()?.or(agent.prompt);
        agents.insert(name, agent.into_setting());
    }
    let commands =
        theirs.command.into_iter().map(|(name, command)| (name, only(&command, &["template", "description"])));
    Ok(without_blanks(json!({
        "model": theirs.model.as_deref().and_then(our_model),
        "small_model": theirs.small_model.as_deref().and_then(our_model),
        "provider": theirs.provider.iter().map(|(name, theirs)| (our_provider(name), provider(theirs))).collect::<Value>(),
        "permissions": rules,
        "tool_visibility": our_names(hidden).into_iter().map(|name| (name, false)).collect::<Value>(),
        "instructions": theirs.instructions,
        "agent": agents,
        "command": commands.collect::<Value>(),
        "mcp": without_blanks(json!({ "servers": theirs.mcp.iter().map(|(name, theirs)| server(name, theirs)).collect::<Value>() })),
    })))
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
