//! All that an `opencode.json` forbids. It is read apart from the rest, so that no other fault can lose it.

use std::collections::BTreeMap;

use pairls_agent::{Action, Agent};
use serde::Deserialize;
use serde_json::{Value, json};
use wildmatch::WildMatch;

use super::{
    permissions::{Permission, Permissions, mcp_denials, named_by},
    providers::{NAMES, our_provider},
    without_blanks,
};
use crate::custom_agents::{Definition, our_names};

/// It is our `general`.
pub(super) const USUAL_AGENT: &str = "build";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Limits {
    permission: Permissions,
    permissions: Permissions,
    policies: Vec<Permission>,
    experimental: Experimental,
    tools: BTreeMap<String, bool>,
    disabled_providers: Vec<String>,
    enabled_providers: Option<Vec<String>>,
    provider: Value,
    providers: Value,
    default_agent: Option<String>,
    mode: UsualAgent,
    agent: UsualAgent,
    agents: UsualAgent,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Experimental {
    policies: Vec<Permission>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UsualAgent {
    build: Option<Definition>,
}

impl Limits {
    pub(super) fn translated(mut self, agent: impl FnMut(Definition) -> Value) -> Value {
        self.policies.append(&mut self.experimental.policies);
        let providers = self.barred_providers();
        self.permission.extend(self.permissions);
        let (mut rules, mut hidden) = self.permission.translated();
        let (policies, barred) = Permissions(self.policies.into_iter().flat_map(as_permissions).collect()).denials();
        rules.extend(policies);
        hidden.extend(barred);
        // A wildcard sorts before the names that it covers, which are then exceptions to it.
        let switches: BTreeMap<_, _> =
            self.tools.iter().flat_map(|(name, is_on)| named_by(name).map(move |tool| (tool, *is_on))).collect();
        hidden.extend(switches.into_iter().filter(|(_, is_on)| !is_on).map(|(name, _)| name));
        rules.extend(mcp_denials(&hidden));
        let usual =
            [self.mode, self.agent, self.agents].into_iter().filter_map(|table| table.build).map(agent).reduce(merged);
        without_blanks(json!({
            "permissions": rules,
            "tool_visibility": our_names(hidden).into_iter().map(|name| (name, false)).collect::<Value>(),
            "provider": providers,
            "defaultAgent": self.default_agent.filter(|name| name != USUAL_AGENT),
            "agent": usual.map(|usual| json!({ Agent::USUAL: usual })),
        }))
    }

    /// Of those that OpenCode has too. It says nothing of the ones that only pairls knows.
    fn barred_providers(&self) -> Value {
        let is_allowed = |name: &str| {
            let about_it = |policy: &&Permission| {
                WildMatch::new(&policy.kind).matches("provider.use") && WildMatch::new(&policy.pattern).matches(name)
            };
            self.policies.iter().rfind(about_it).is_none_or(|policy| policy.action != Action::Deny)
                && !self.disabled_providers.iter().any(|barred| barred == name)
                && self.enabled_providers.as_ref().is_none_or(|only| only.iter().any(|allowed| allowed == name))
        };
        let own = [&self.provider, &self.providers].into_iter().filter_map(Value::as_object).flatten();
        let known = NAMES.iter().map(|(theirs, _)| *theirs).chain(own.clone().map(|(name, _)| name.as_str()));
        let barred = known.filter(|name| !is_allowed(name)).map(our_provider);
        let barred = barred.flat_map(|name| [name].into_iter().chain((name == "openai").then_some("chatgpt")));
        let lists = own.map(|(name, theirs)| {
            let lists = json!({ "allowed_models": theirs["whitelist"], "denied_models": theirs["blacklist"] });
            (our_provider(name), without_blanks(lists))
        });
        without_blanks(lists.chain(barred.map(|name| (name, json!({ "enabled": false })))).collect())
    }
}

/// The later one's fields, and the limits of both.
pub(super) fn merged(mut earlier: Value, later: Value) -> Value {
    for (field, value) in if let Value::Object(fields) = later { fields } else { Default::default() } {
        match (&mut earlier[&field], value) {
            (Value::Array(known), Value::Array(more)) if field != "tools" => known.extend(more),
            (Value::Bool(true), _) => {}
            (known, value) => *known = value,
        }
    }
    earlier
}

/// What a policy means for tools.
fn as_permissions(policy: Permission) -> Vec<Permission> {
    let Permission { kind, pattern, action } = policy;
    let of_tool = pattern.split_once(':').unwrap_or((&pattern, "*"));
    let of_server = format!("{pattern}_*");
    let meanings = [
        ("tool.use", of_tool),
        ("permission", of_tool),
        ("skill.use", ("skill", &pattern)),
        ("websearch.use", ("websearch", "*")),
        ("mcp.use", (&of_server, "*")),
    ];
    let meant = meanings.into_iter().filter(|(name, _)| WildMatch::new(&kind).matches(name));
    meant
        .map(|(_, (kind, pattern))| Permission { kind: kind.to_owned(), pattern: pattern.to_owned(), action })
        .collect()
}
