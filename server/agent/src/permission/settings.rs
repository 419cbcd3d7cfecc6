//! The settings that decide what is allowed.

use pairls_config::{Above, Setting, Untrusted};
use pairls_protocol::request::Mode;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::Rule;

/// What tools may do. The last matching rule decides; without one, reading the project is allowed and the rest asks.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Rules(pub(super) Vec<Rule>);

impl Setting for Rules {
    const KEY: &str = "permissions";
    const UNTRUSTED: Untrusted = Untrusted::Only(keep_denials);
    const REBASE: fn(&mut Value, &Above) = rebase_rules;
}

/// A pattern with no slash is a name at any depth, and so means the same in every folder.
pub(super) fn rebase_rules(rules: &mut Value, above: &Above) {
    let Some(rules) = rules.as_array_mut() else { return };
    let rebase = |pattern: &mut Value| {
        if let Some(text) = pattern.as_str().filter(|text| text.trim_end_matches('/').contains('/')) {
            *pattern = above.rebased(text).into();
        }
    };
    let both_ways = |rule: Value| {
        let mut rebased = rule.clone();
        rebase(&mut rebased["pattern"]);
        rebased.get_mut("except").and_then(Value::as_array_mut).into_iter().flatten().for_each(rebase);
        match rule["permission"].as_str() {
            Some("read" | "edit" | "file:read" | "file:write" | "secret") => vec![rebased],
            // Its pattern may be a path or a command.
            Some("*") if rebased != rule => vec![rule, rebased],
            _ => vec![rule],
        }
    };
    *rules = std::mem::take(rules).into_iter().flat_map(both_ways).collect();
}

/// Even `ask` would loosen an earlier `deny`.
pub(super) fn keep_denials(rules: &mut Value) {
    if let Some(rules) = rules.as_array_mut() {
        rules.retain(|rule| rule["action"] != "allow" && rule["action"] != "ask");
    }
}

/// The rules that answers of "always" have saved. They spare a question, and never overrule a denial.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Approved(pub(super) Vec<Rule>);

impl Setting for Approved {
    const KEY: &str = "approved";
    const REBASE: fn(&mut Value, &Above) = rebase_rules;
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

/// The mode of a chat that has not chosen one. Without it, the rules for `edit` decide.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct DefaultMode(pub(super) Option<Mode>);

impl Setting for DefaultMode {
    const KEY: &str = "mode";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

/// Answers every `ask` with yes, as `--yes` does. `deny` rules, path guards, the sandbox and plan mode still hold.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Yolo(pub bool);

impl Setting for Yolo {
    const KEY: &str = "yolo";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

/// Places outside the project.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Dirs {
    /// Folders that tools and commands may read and write as they do the project. `~/` and globs are understood.
    pub(super) allow_write: Vec<String>,
}

impl Setting for Dirs {
    const KEY: &str = "dirs";
    const REBASE: fn(&mut Value, &Above) = |dirs, above| above.rebase_all(dirs.get_mut("allow_write"));
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

/// How many seconds a permission waits for its answer before the turn pauses: 120 by default, 0 for no limit.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct PermissionTimeout(Option<u32>);

impl Setting for PermissionTimeout {
    const KEY: &str = "permission_timeout_secs";
    const UNTRUSTED: Untrusted = Untrusted::Anything;
}

impl PermissionTimeout {
    pub(crate) fn seconds(&self) -> Option<u64> {
        Some(self.0.unwrap_or(120).into()).filter(|&seconds| seconds > 0)
    }
}

/// Whether commands run in the sandbox, which limits where they write, what they read and whom they reach.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct UsesSandbox(pub bool);

impl Default for UsesSandbox {
    fn default() -> Self {
        Self(true)
    }
}

impl Setting for UsesSandbox {
    const KEY: &str = "sandbox";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}
