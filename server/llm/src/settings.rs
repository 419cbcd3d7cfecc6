//! The settings that choose and reach a model.

use std::collections::BTreeMap;

use pairls_config::{Section, Setting, Untrusted};
use pairls_protocol::Usage;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

pub fn sections() -> [Section; 3] {
    [Section::of::<ChosenModel>(), Section::of::<ProviderTable>(), Section::of::<StreamSettings>()]
}

/// The model for chats that have not chosen one, as `provider/model`. Without it, the first that is found.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct ChosenModel(pub Option<String>);

impl Setting for ChosenModel {
    const KEY: &str = "model";
    const UNTRUSTED: Untrusted = Untrusted::Anything;
}

/// Changes to the built-in providers, and providers of your own, by name.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct ProviderTable(pub(crate) BTreeMap<String, ProviderSettings>);

impl Setting for ProviderTable {
    const KEY: &str = "provider";
    const UNTRUSTED: Untrusted = Untrusted::Only(|providers| {
        let each = providers.as_object_mut().into_iter().flat_map(|providers| providers.values_mut());
        each.filter_map(Value::as_object_mut).for_each(|provider| provider.retain(|key, _| key == "models"));
    });
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "an object with a provider's settings")]
pub(crate) struct ProviderSettings {
    /// The wire format. A provider of your own speaks `chat` unless this says otherwise.
    pub(crate) api: Option<Api>,
    /// Variables that may hold the key, tried before the usual ones.
    pub(crate) env: Vec<String>,
    pub(crate) options: Options,
    /// What pairls should know about each model, by its id.
    pub(crate) models: BTreeMap<String, ModelSettings>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Api {
    /// OpenAI's chat completions.
    Chat,
    /// Anthropic's Messages.
    Messages,
    /// Ollama's own.
    Ollama,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Options {
    /// Where the API is. It includes `/v1`, except for Ollama.
    #[serde(rename = "baseURL")]
    pub(crate) base_url: Option<String>,
    /// The key, best given as `env:NAME`.
    #[serde(rename = "apiKey")]
    pub(crate) api_key: Option<String>,
    /// Headers to send with each request, in place of pairls's own of the same name.
    pub(crate) headers: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct ModelSettings {
    pub(crate) limit: Limit,
    pub(crate) cost: Option<Price>,
    /// Whether to use the compact prompt and force each reply to be one valid call.
    pub(crate) small: Option<bool>,
}

impl ModelSettings {
    /// These settings, with `other` filling what they leave open.
    pub(crate) fn or(self, other: Self) -> Self {
        let limit = Limit {
            context: self.limit.context.or(other.limit.context),
            output: self.limit.output.or(other.limit.output),
        };
        Self { limit, cost: self.cost.or(other.cost), small: self.small.or(other.small) }
    }
}

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Limit {
    /// The window, in tokens.
    pub context: Option<u64>,
    /// The longest reply, in tokens.
    pub output: Option<u64>,
}

/// US dollars per million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// The input price if absent.
    pub cache_read: Option<f64>,
    /// The input price if absent.
    pub cache_write: Option<f64>,
}

impl Price {
    pub fn of(&self, usage: Usage) -> f64 {
        let parts = [
            (usage.input_tokens, self.input),
            (usage.output_tokens, self.output),
            (usage.cache_read_tokens, self.cache_read.unwrap_or(self.input)),
            (usage.cache_write_tokens, self.cache_write.unwrap_or(self.input)),
        ];
        parts.iter().map(|&(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6
    }
}

/// How long to wait for a model, and how often to try again.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct StreamSettings {
    /// The longest silence within a reply, in seconds: 120 by default, 0 for no limit.
    pub(crate) timeout_secs: Option<u64>,
    /// The longest wait for a reply to begin, in seconds: 300 by default, 0 for no limit.
    pub(crate) initial_response_timeout_secs: Option<u64>,
    /// How often a failed request is sent again: 5 by default.
    pub(crate) retries: u32,
}

impl Default for StreamSettings {
    fn default() -> Self {
        Self { timeout_secs: None, initial_response_timeout_secs: None, retries: 5 }
    }
}

impl Setting for StreamSettings {
    const KEY: &str = "stream";
    const UNTRUSTED: Untrusted = Untrusted::Anything;
}
