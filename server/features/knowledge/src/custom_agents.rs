//! Agents in files of their own, as JSON or as Markdown with front matter, in our form or another tool's.

use std::{collections::BTreeMap, path::Path};

use pairls_agent::{Agent, Context, Feature, PromptSize, Rule};
use pairls_config::{
    Imported, Locations, Problem, Scope,
    agent_files::{self, List},
    plugins,
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;

use crate::opencode::{self, Permissions};

const MAX_LISTED: usize = 40;
const DESCRIPTION_BYTES: usize = 300;
/// A misspelling of one of these would leave an agent with more rights than its author meant.
const LIMITING_FIELDS: [&str; 9] = [
    "tools",
    "allowed-tools",
    "allowedTools",
    "allowed_tools",
    "denied_tools",
    "disallowedTools",
    "permissions",
    "permission",
    "read_only",
];
const OTHER_FIELDS: &str =
    "name description prompt system_prompt system model permissionMode delegates_to disable disabled modules";
const LOOKALIKES: [&str; 4] = ["hooks", "permissionMode", "version", "top_p"];
/// Other agents' names for tools, where ours differ in more than case.
const TOOL_NAMES: &[(&str, &[&str])] = &[
    ("edit", &["edit", "multiedit", "apply_patch"]),
    ("ls", &["list"]),
    ("task", &["new_task", "wait_tasks"]),
    ("agent", &["new_task", "wait_tasks"]),
    ("notebookedit", &["notebook_edit"]),
    ("subagent", &["new_task", "wait_tasks"]),
    ("shell", &["bash"]),
    ("question", &["ask_user"]),
    ("todowrite", &["todo"]),
    ("todoread", &["todo_read"]),
    ("skill", &["skill_manage"]),
    ("askuserquestion", &["ask_user"]),
];

pub(crate) fn feature() -> Feature {
    Feature::default().importer(|locations, scope| Ok(import(locations, scope))).prompt_section(for_the_prompt)
}

/// The model picks an agent for a task by what its author says of it.
fn for_the_prompt(context: &Context, size: PromptSize) -> anyhow::Result<Option<String>> {
    warn_of_unknown_tools(context);
    let is_own =
        |agent: &Agent| agent.source(context.config()).is_some() && !agent.is_helper && !agent.description.is_empty();
    let line = |Agent { name, description, .. }| {
        format!("\n- {name}: {}", description[..description.floor_char_boundary(DESCRIPTION_BYTES)].replace('\n', " "))
    };
    let lines: String = Agent::all(context.config()).into_iter().filter(is_own).take(MAX_LISTED).map(line).collect();
    let is_of_use = size == PromptSize::Full && context.subagents().may_delegate() && !lines.is_empty();
    Ok(is_of_use.then(|| format!("# The user's agents\nGive one as `agent` to new_task when a task fits it.{lines}")))
}

/// A name that is far from all of ours is most likely that of a tool which only another program has.
fn warn_of_unknown_tools(context: &Context) {
    let agent = &context.policy().agent;
    let known: Vec<_> = context.project().tools().flat_map(|tool| tool.names()).collect();
    for name in agent.tools.iter().flatten().chain(&agent.denied_tools) {
        let is_known = known.iter().any(|known| known.starts_with(name.trim_end_matches('*')));
        if let Some(meant) = pairls_config::nearest(name, known.iter().copied()).filter(|_| !is_known) {
            context
                .project()
                .warn(format!("the agent `{}` names no tool with `{name}`; did you mean `{meant}`?", agent.name));
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Definition {
    name: Option<String>,
    description: Option<String>,
    #[serde(alias = "system_prompt", alias = "system")]
    pub(crate) prompt: Option<String>,
    model: Option<String>,
    #[serde(alias = "allowed-tools", alias = "allowedTools", alias = "allowed_tools")]
    tools: Option<Tools>,
    #[serde(alias = "disallowedTools")]
    denied_tools: Option<List>,
    permissions: Vec<WrittenRule>,
    permission: Option<Permissions>,
    #[serde(rename = "permissionMode")]
    permission_mode: Option<String>,
    read_only: bool,
    delegates_to: Option<String>,
    #[serde(alias = "disabled")]
    pub(crate) disable: bool,
    /// An OASF record may have the rest in one of these.
    modules: Vec<Module>,
}

/// OpenCode 2 has rules of its own under the same name as ours.
#[derive(Deserialize)]
#[serde(try_from = "serde_json::Value")]
enum WrittenRule {
    Ours(Rule),
    OpenCodes(Permissions),
}

impl TryFrom<serde_json::Value> for WrittenRule {
    type Error = serde_json::Error;

    fn try_from(rule: serde_json::Value) -> Result<Self, Self::Error> {
        if rule["effect"].is_null() {
            return Rule::deserialize(rule).map(Self::Ours);
        }
        Permissions::try_from(json!([rule])).map(Self::OpenCodes)
    }
}

#[derive(Deserialize)]
struct Module {
    #[serde(default, alias = "data")]
    payload: Definition,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of tools")]
enum Tools {
    Only(List),
    Switches(BTreeMap<String, bool>),
}

impl Definition {
    /// A module's fields, with those of its record where it has none, and the limits of both.
    fn within(self, record: Self) -> Self {
        let denied = [self.denied_tools, record.denied_tools].into_iter().flatten().flat_map(List::items);
        Self {
            description: self.description.or(record.description),
            model: self.model.or(record.model),
            tools: self.tools.or(record.tools),
            denied_tools: Some(List::Items(denied.collect())),
            permissions: self.permissions.into_iter().chain(record.permissions).collect(),
            permission: self.permission.or(record.permission),
            permission_mode: self.permission_mode.or(record.permission_mode),
            read_only: self.read_only || record.read_only,
            ..self
        }
    }

    /// As an entry of the setting `agent`.
    pub(crate) fn into_setting(mut self) -> serde_json::Value {
        if let Some(Module { payload }) =
            std::mem::take(&mut self.modules).into_iter().find(|module| module.payload.prompt.is_some())
        {
            return payload.within(self).into_setting();
        }
        let (mut own_rules, mut theirs) = (Vec::new(), self.permission.unwrap_or_default());
        for rule in self.permissions {
            match rule {
                WrittenRule::Ours(rule) => own_rules.push(json!(rule)),
                WrittenRule::OpenCodes(rule) => theirs.extend(rule),
            }
        }
        let (mut rules, mut denied) = theirs.translated();
        for name in self.denied_tools.map(List::items).unwrap_or_default() {
            match name.strip_prefix("Bash(").and_then(|rest| rest.strip_suffix(')')) {
                Some(command) => rules
                    .push(json!({ "permission": "bash", "pattern": command.replace(":*", " *"), "action": "deny" })),
                None => denied.push(name),
            }
        }
        let mut tools = match self.tools {
            Some(Tools::Only(List::Line(line))) if line.eq_ignore_ascii_case("all tools") => None,
            Some(Tools::Only(list)) => Some(our_names(list.items())),
            Some(Tools::Switches(switches)) => {
                let those = |are_on| {
                    switches
                        .iter()
                        .filter(move |(name, is_on)| **is_on == are_on && *name != "*")
                        .map(|(name, _)| name.clone())
                };
                denied.extend(those(false));
                (switches.get("*") == Some(&false)).then(|| our_names(those(true).collect()))
            }
            None => None,
        };
        if let Some(tools) = tools.as_mut().filter(|tools| tools.iter().any(|name| name.starts_with("mcp"))) {
            tools.extend(["tool_search", "tool_call"].map(String::from));
        }
        rules.extend(opencode::mcp_denials(&denied));
        let denied = our_names(denied);
        // Denying just these names would leave the other tools that change files.
        let edits_nothing = ["edit", "write"].iter().all(|name| denied.iter().any(|denied| denied == name));
        let no_edits = edits_nothing.then(|| json!({ "permission": "edit", "pattern": "*", "action": "deny" }));
        let rules: Vec<_> = own_rules.into_iter().chain(rules).chain(no_edits).collect();
        let mut setting = json!({
            "description": self.description,
            "prompt": self.prompt,
            "model": self.model.and_then(|name| opencode::our_model(&name)),
            "tools": tools,
            "denied_tools": denied,
            "permissions": rules,
            "read_only": self.read_only || self.permission_mode.as_deref() == Some("plan"),
            "delegates_to": self.delegates_to,
        });
        setting.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        setting
    }
}

/// `Bash(git diff:*)` counts as `bash`, whose commands the rules then judge.
pub(crate) fn our_names(names: Vec<String>) -> Vec<String> {
    let words = names.iter().flat_map(|name| name.split('(').next().unwrap_or_default().split_whitespace());
    let ours = |name: &str| match TOOL_NAMES.iter().find(|(theirs, _)| theirs.eq_ignore_ascii_case(name)) {
        Some((_, ours)) => ours.iter().map(|&name| name.to_owned()).collect(),
        None if name.starts_with("mcp__") => vec![name.to_owned()],
        None => vec![name.to_lowercase()],
    };
    words.flat_map(ours).collect()
}

/// Our name for another program's built-in agent.
pub(crate) fn our_agent(name: String) -> String {
    match name.as_str() {
        "build" | "Build" | "general-purpose" => Agent::USUAL.to_owned(),
        "Explore" | "Plan" => name.to_lowercase(),
        _ => name,
    }
}

fn import(locations: &Locations, scope: Scope) -> Vec<Result<Imported, Problem>> {
    let folders = agent_files::homes(locations, scope)
        .into_iter()
        .filter(|home| scope == Scope::User || home.parent() == Some(&locations.project))
        .flat_map(|home| ["agent", "agents"].map(|name| home.join(name)));
    let files = folders.flat_map(|folder| agent_files::files_in(&folder, 3));
    let files = files.filter(|file| {
        agent_files::has_extension(file, &["md", "json", "jsonc"]) && agent_files::stem(file) != "README"
    });
    let plugins = if scope == Scope::User { plugins::all(locations) } else { Vec::new() };
    let of_plugins = plugins.iter().flatten().flat_map(|plugin| plugin.files("agents"));
    of_plugins
        .chain(files)
        .filter_map(|file| {
            agent_files::ensure_inside(&locations.project, scope, &file).and_then(|()| read(&file)).transpose()
        })
        .collect()
}

fn read(file: &Path) -> Result<Option<Imported>, Problem> {
    let text = agent_files::read(file)?;
    let (definition, fields): (Definition, BTreeMap<String, IgnoredAny>) = if agent_files::has_extension(file, &["md"])
    {
        let (fields, body) = agent_files::front_matter(file, &text)?;
        let definition: Definition = agent_files::yaml(file, &fields)?;
        let prompt = Some(body).filter(|body| !body.is_empty()).or(definition.prompt.clone());
        (Definition { prompt, ..definition }, agent_files::yaml(file, &fields)?)
    } else {
        let record: serde_json::Value = pairls_config::read_json(file)?.unwrap_or_default();
        let payloads =
            record["modules"].as_array().into_iter().flatten().flat_map(|module| [&module["payload"], &module["data"]]);
        let objects = payloads.chain([&record]).filter_map(serde_json::Value::as_object);
        let fields = objects.flat_map(|object| object.keys()).map(|field| (field.clone(), IgnoredAny)).collect();
        (pairls_config::read_json(file)?.unwrap_or_default(), fields)
    };
    for field in fields
        .keys()
        .filter(|field| !LIMITING_FIELDS.contains(&field.as_str()) && !LOOKALIKES.contains(&field.as_str()))
    {
        if let Some(meant) = pairls_config::nearest(field, LIMITING_FIELDS) {
            let line = text
                .lines()
                .position(|line| line.trim_start_matches([' ', '\t', '{', '"']).starts_with(field.as_str()));
            return Err(agent_files::at(
                file,
                line.unwrap_or(0) + 1,
                1,
                format!("there is no field `{field}`; did you mean `{meant}`?"),
            ));
        }
    }
    if fields.is_empty() && definition.prompt.is_none() {
        return Err(Problem::in_file(file, "this agent's file is empty"));
    }
    let name = agent_files::as_name(file, &definition.name.clone().unwrap_or_else(|| agent_files::stem(file)))?;
    let is_used =
        |field: &&String| LIMITING_FIELDS.into_iter().chain(OTHER_FIELDS.split(' ')).any(|used| used == *field);
    let mut unused: Vec<_> = fields.keys().filter(|field| !is_used(field)).map(|field| format!("`{field}`")).collect();
    let nickname = definition.model.as_ref().filter(|name| *name != "inherit" && opencode::our_model(name).is_none());
    unused.extend(nickname.map(|name| format!("`model: {name}`")));
    let is_enabled = !definition.disable;
    Ok(is_enabled
        .then(|| Imported { unused, ..Imported::new(file, json!({ "agent": { name: definition.into_setting() } })) }))
}
