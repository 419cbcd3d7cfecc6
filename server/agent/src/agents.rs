//! Who the model is in a chat: its brief, and rules of its own.

use std::collections::BTreeMap;

use pairls_config::{Config, Setting, Untrusted};
use pairls_protocol::{Error, ErrorKind, request::Mode};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Policy, Rule};

const DEFAULT: &str = "general";
const BUILT_IN: &[(&str, &str, bool)] =
    &[(DEFAULT, "Does any work on the project", false), ("plan", "Studies the project and changes nothing", true)];

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Agent {
    #[serde(skip)]
    pub name: String,
    pub description: String,
    /// What the model is told when it takes this role.
    pub(crate) prompt: String,
    /// Whether it is always in plan mode.
    pub read_only: bool,
    /// Rules that come after the general ones.
    pub permissions: Vec<Rule>,
}

/// Agents of your own, and changes to the built-in ones, by name.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct Agents(BTreeMap<String, Agent>);

impl Setting for Agents {
    const KEY: &str = "agent";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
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
    /// The built-in ones, then the user's.
    pub fn all(config: &Config) -> Vec<Self> {
        let Agents(mut configured) = config.get();
        let built_in = |&(name, description, read_only): &(&str, &str, bool)| {
            let own = configured.remove(name).unwrap_or_default();
            let description = if own.description.is_empty() { description.to_owned() } else { own.description };
            Self { name: name.to_owned(), description, read_only: read_only || own.read_only, ..own }
        };
        let built_in: Vec<_> = BUILT_IN.iter().map(built_in).collect();
        built_in.into_iter().chain(configured.into_iter().map(|(name, agent)| Self { name, ..agent })).collect()
    }

    pub fn named(config: &Config, name: &str) -> Result<Self, Error> {
        let all = Self::all(config);
        let names = all.iter().map(|agent| agent.name.as_str()).collect::<Vec<_>>().join(", ");
        let found = all.into_iter().find(|agent| agent.name == name);
        found.ok_or_else(|| ErrorKind::Invalid.because(format!("there is no agent `{name}`; there are {names}")))
    }

    pub(crate) fn chosen(config: &Config, name: Option<String>) -> Self {
        let names = name.into_iter().chain(config.get::<DefaultAgent>().0).chain([DEFAULT.to_owned()]);
        names.flat_map(|name| Self::named(config, &name)).next().unwrap_or_default()
    }
}

impl Policy {
    /// What the model should know of its role and mode. It is empty for the usual ones.
    pub(crate) fn briefing(&self) -> String {
        let planning = (self.mode() == Mode::Plan).then_some(include_str!("../../../assets/prompts/plan.md"));
        [self.agent.prompt.as_str(), planning.unwrap_or_default()].join("\n\n").trim().to_owned()
    }
}
