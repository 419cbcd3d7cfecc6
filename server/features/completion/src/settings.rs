//! The `completion` settings.

use pairls_config::{Setting, Untrusted};
use schemars::JsonSchema;
use serde::Deserialize;

/// Ghost text and next edits. Nothing is sent as you type until you name a model here.
#[derive(Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Settings {
    /// The model for ghost text, as `provider/model`.
    pub(crate) model: Option<String>,
    /// How that model is asked. By default its provider and its name decide.
    pub(crate) format: Option<Format>,
    /// Whether ghost text comes only when you ask for it with your editor's key.
    pub(crate) manual: bool,
    /// The model that predicts next edits, as `provider/model`. Repeated edits are offered without one.
    pub(crate) edit_model: Option<String>,
    /// How that model is asked. By default its name decides.
    pub(crate) edit_format: Option<EditFormat>,
}

impl Setting for Settings {
    const KEY: &str = "completion";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Format {
    Infill,
    Ollama,
    Mistral,
    Deepseek,
    Qwen,
    Granite,
    Codegemma,
    Starcoder,
    DeepseekCoder,
    Codestral,
    Codellama,
    Seed,
    Prefix,
    Chat,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EditFormat {
    Zeta2,
    Sweep,
}
