//! Who the model is in a chat: its brief, and a model, tools and rules of its own.

use std::collections::BTreeMap;

use pairls_config::{Config, Setting, Untrusted};
use pairls_protocol::{Error, ErrorKind};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::permission::Rule;

macro_rules! prompt {
    ($($name:literal),*) => {
        concat!($(include_str!(concat!("../../../../assets/agents/", $name, ".md"))),*)
    };
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Worker,
    Reader,
    Delegator,
    Helper,
}

const BUILT_IN: &[(&str, Kind, &str, &str)] = &[
    (Agent::USUAL, Kind::Worker, "Does any work on the project", ""),
    ("coder", Kind::Worker, "Writes and tests code", prompt!("coder")),
    ("rust-coder", Kind::Worker, "Writes and tests Rust", prompt!("coder", "rust")),
    ("python-coder", Kind::Worker, "Writes and tests Python", prompt!("coder", "python")),
    ("go-coder", Kind::Worker, "Writes and tests Go", prompt!("coder", "go")),
    ("typescript-coder", Kind::Worker, "Writes and tests TypeScript", prompt!("coder", "typescript")),
    ("debug", Kind::Worker, "Finds the cause of a fault, then fixes it", prompt!("debug")),
    ("orchestrator", Kind::Delegator, "Divides large work among subagents", prompt!("orchestrator")),
    ("plan", Kind::Reader, "Studies the project and proposes a plan", prompt!("plan")),
    ("architect", Kind::Reader, "Weighs designs and recommends one", prompt!("architect")),
    ("ask", Kind::Reader, "Answers questions", prompt!("ask")),
    ("explore", Kind::Reader, "Finds where and how things are done", prompt!("explore")),
    ("code-review", Kind::Reader, "Finds the faults in a change", prompt!("code-review")),
    ("title", Kind::Helper, "Names a chat", prompt!("title")),
    ("summary", Kind::Helper, "Summarises a chat that has filled the window", prompt!("summary")),
    ("handover", Kind::Helper, "Writes a handover document, from which a full chat continues", prompt!("handover")),
];

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Agent {
    #[serde(skip)]
    pub name: String,
    pub description: String,
    /// What the model is told when it takes this role. It replaces a built-in agent's.
    pub prompt: String,
    /// As `provider/model`. The chat's own choice comes first.
    pub model: Option<String>,
    /// The only tools that it and its subagents may call: names, or starts of names such as `todo`.
    pub tools: Option<Vec<String>>,
    /// Tools that it and its subagents may not call, named in the same way.
    pub denied_tools: Vec<String>,
    /// Whether it is always in plan mode.
    pub read_only: bool,
    /// Rules that come after the general ones. They bind its subagents too.
    pub permissions: Vec<Rule>,
    /// The agent of its subagents, unless it names another. By default, itself.
    pub delegates_to: Option<String>,
    /// Whether pairls uses it for side requests, and not for chats.
    #[serde(skip)]
    pub is_helper: bool,
}

/// Agents of your own, and changes to the built-in ones, by name.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct Agents(BTreeMap<String, Agent>);

impl Setting for Agents {
    const KEY: &str = "agent";
    const IS_CATALOGUE: bool = true;
    const REBASE: fn(&mut Value, &pairls_config::Above) = |agents, above| {
        let agents = agents.as_object_mut().into_iter().flat_map(|all| all.values_mut());
        agents
            .filter_map(|agent| agent.get_mut("permissions"))
            .for_each(|rules| super::settings::rebase_rules(rules, above));
    };
    // A prompt is no more than `AGENTS.md` is, and a list of tools only takes away.
    const UNTRUSTED: Untrusted = Untrusted::Only(|agents| {
        for agent in
            agents.as_object_mut().into_iter().flat_map(|all| all.values_mut()).filter_map(Value::as_object_mut)
        {
            agent.shift_remove("model");
            agent.get_mut("permissions").map(super::settings::keep_denials);
        }
    });
}

/// The agent of a chat that has not chosen one: `general` by default, and in place of one that does not exist.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct DefaultAgent(Option<String>);

impl Setting for DefaultAgent {
    const KEY: &str = "defaultAgent";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

impl Agent {
    pub const USUAL: &str = "general";

    /// The built-in ones, then the user's.
    pub fn all(config: &Config) -> Vec<Self> {
        let Agents(mut configured) = config.get();
        let built_in = |&(name, kind, description, prompt): &(&str, Kind, &str, &str)| {
            let own = configured.remove(name).unwrap_or_default();
            let or = |own: String, usual: &str| if own.is_empty() { usual.trim_end().to_owned() } else { own };
            Self {
                name: name.to_owned(),
                description: or(own.description, description),
                prompt: or(own.prompt, prompt),
                read_only: kind == Kind::Reader || own.read_only,
                delegates_to: own.delegates_to.or((kind == Kind::Delegator).then(|| Self::USUAL.to_owned())),
                is_helper: kind == Kind::Helper,
                ..own
            }
        };
        let built_in: Vec<_> = BUILT_IN.iter().map(built_in).collect();
        built_in.into_iter().chain(configured.into_iter().map(|(name, agent)| Self { name, ..agent })).collect()
    }

    /// The file that defines or changes it, if any does.
    pub fn source<'a>(&self, config: &'a Config) -> Option<&'a str> {
        config.source_of(Agents::KEY, &self.name)
    }

    /// One that can have a chat.
    pub fn named(config: &Config, name: &str) -> Result<Self, Error> {
        let all: Vec<_> = Self::all(config).into_iter().filter(|agent| !agent.is_helper).collect();
        let names = all.iter().map(|agent| agent.name.as_str()).collect::<Vec<_>>().join(", ");
        let found = all.into_iter().find(|agent| agent.name == name);
        found.ok_or_else(|| ErrorKind::Invalid.because(format!("there is no agent `{name}`; there are {names}")))
    }

    /// `title`, `summary` or `handover`.
    pub fn helper(config: &Config, name: &str) -> Self {
        Self::all(config).into_iter().find(|agent| agent.name == name).unwrap_or_default()
    }

    /// Why the agent that the settings name is not the one that new chats get.
    pub(crate) fn fault_of_default(config: &Config) -> Option<String> {
        let error = Self::named(config, &config.get::<DefaultAgent>().0?).err()?;
        Some(format!("`defaultAgent` is not used, and `{}` takes its place: {error}", Self::USUAL))
    }

    /// One that has gone since it was chosen can only read, because what it forbade is no longer known.
    pub(crate) fn chosen(config: &Config, name: Option<String>) -> Self {
        if let Some(name) = name {
            return Self::named(config, &name).unwrap_or(Self { name, read_only: true, ..Self::default() });
        }
        let names = config.get::<DefaultAgent>().0.into_iter().chain([Self::USUAL.to_owned()]);
        names.flat_map(|name| Self::named(config, &name)).next().unwrap_or_default()
    }

    /// `names` are a tool's, and `group` is its feature's.
    pub(crate) fn may_call(&self, names: &[&str], group: &str) -> bool {
        let covers = |listed: &String| listed == "*" || is_named_by(listed, names, group);
        self.tools.as_ref().is_none_or(|tools| tools.iter().any(covers)) && !self.denied_tools.iter().any(covers)
    }
}

/// Whether an entry of an agent's list is one of a tool's names, the start of its own, or its group.
pub(crate) fn is_named_by(listed: &str, names: &[&str], group: &str) -> bool {
    let start = listed.trim_end_matches(['*', '_']);
    let is_in_group = names[0].strip_prefix(start).is_some_and(|rest| rest.starts_with("__"))
        // `list` is a tool, and has nothing to do with `list_tasks`.
        || names[0].split_once('_').is_some_and(|(own, _)| own == start && listed != "list")
        || (!group.is_empty() && group == listed);
    is_in_group || names.iter().any(|name| name.eq_ignore_ascii_case(listed))
}
