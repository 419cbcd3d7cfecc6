//! The settings that decide what is allowed.

use pairls_config::{Setting, Untrusted};
use pairls_protocol::request::Mode;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Rule;

/// What tools may do. The last matching rule decides; without one, reading the project is allowed and the rest asks.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Rules(pub(super) Vec<Rule>);

impl Setting for Rules {
    const KEY: &str = "permissions";
    const UNTRUSTED: Untrusted = Untrusted::Only(keep_denials);
}

/// Even `ask` would loosen an earlier `deny`.
pub(super) fn keep_denials(rules: &mut serde_json::Value) {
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
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

/// How many seconds a permission waits for its answer before it is denied: 120 by default, 0 for no limit.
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
