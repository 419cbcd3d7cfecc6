//! The settings that choose and reach a model.

use std::collections::BTreeMap;

use pairls_config::{Section, Setting, Untrusted};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Thinking,
    facts::Facts,
    host::AzureFile,
    presets::PRESETS,
    router::{Tier, TierSettings},
};

pub fn sections() -> [Section; 6] {
    [
        Section::of::<ChosenModel>(),
        Section::of::<SmallModel>(),
        Section::of::<FallbackModels>(),
        Section::of::<ProviderTable>(),
        Section::of::<AzureFile>(),
        Section::of::<StreamSettings>(),
    ]
}

/// The model for chats that have not chosen one, as `provider/model`. Without it, the first that is found.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct ChosenModel(pub Option<String>);

impl Setting for ChosenModel {
    const KEY: &str = "model";
    const UNTRUSTED: Untrusted = Untrusted::Only(|name| {
        if name.as_str().and_then(|name| name.split('/').next()).is_some_and(borrows_credentials) {
            name.take();
        }
    });
}

/// The model for side requests, such as titles and summaries. Without it, the chat's own.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct SmallModel(pub Option<String>);

impl Setting for SmallModel {
    const KEY: &str = "small_model";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

/// The models that take over, in this order, when a chat's model is down.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct FallbackModels(pub Vec<String>);

impl Setting for FallbackModels {
    const KEY: &str = "fallback_models";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

/// Changes to the built-in providers, and providers of your own, by name.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct ProviderTable(pub(crate) BTreeMap<String, ProviderSettings>);

impl Setting for ProviderTable {
    const KEY: &str = "provider";
    const UNTRUSTED: Untrusted = Untrusted::Only(|providers| {
        let Some(providers) = providers.as_object_mut() else { return };
        providers.retain(|name, provider| !borrows_credentials(name) || provider["enabled"] == false);
        for provider in providers.values_mut().filter_map(Value::as_object_mut) {
            provider.retain(|key, value| {
                key == "models" || key == "denied_models" || (key == "enabled" && *value == false)
            });
            let models = provider.values_mut().filter_map(Value::as_object_mut).flat_map(|models| models.values_mut());
            // Nothing that could raise a bill, or hide one.
            models
                .filter_map(Value::as_object_mut)
                .for_each(|facts| facts.retain(|key, _| ["limit", "small", "images"].contains(&key.as_str())));
        }
    });
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "an object with a provider's settings")]
pub(crate) struct ProviderSettings {
    /// For a provider of your own, the built-in one that it is like, such as `openrouter` or `vllm`.
    #[serde(deserialize_with = "preset_name")]
    pub(crate) preset: Option<String>,
    /// The wire format. A provider of your own speaks `chat` unless this says otherwise.
    pub(crate) api: Option<Api>,
    /// Variables that may hold the key, tried before the usual ones.
    pub(crate) env: Vec<String>,
    pub(crate) options: Options,
    /// The connection to use if you have given this provider no address or key. `opencode.json` fills it.
    pub(crate) fallback: Option<Connection>,
    /// What pairls should know about each model, by its id.
    pub(crate) models: BTreeMap<String, Facts>,
    /// If it is given, the only models that may be used.
    pub(crate) allowed_models: Option<Vec<String>>,
    /// Models that may not be used.
    pub(crate) denied_models: Vec<String>,
    /// For the models that say nothing of it.
    pub(crate) thinking: Option<Thinking>,
    /// `false` turns it off.
    pub(crate) enabled: Option<bool>,
    /// Only for `router`: the models of `SIMPLE`, `MEDIUM`, `COMPLEX` and `REASONING`.
    #[schemars(with = "BTreeMap<String, TierSettings>")]
    pub(crate) tiers: BTreeMap<Tier, TierSettings>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Connection {
    #[serde(deserialize_with = "preset_name")]
    pub(crate) preset: Option<String>,
    /// The provider's usual model.
    pub(crate) model: Option<String>,
    pub(crate) models: BTreeMap<String, Facts>,
    pub(crate) api: Option<Api>,
    pub(crate) env: Vec<String>,
    pub(crate) options: Options,
}

/// Whether a provider would work with credentials that the user may keep for other ends.
fn borrows_credentials(name: &str) -> bool {
    PRESETS.iter().any(|preset| preset.name == name && !preset.is_sought && !preset.is_self_hosted)
}

fn preset_name<'de, Input: serde::Deserializer<'de>>(input: Input) -> Result<Option<String>, Input::Error> {
    let name = Option::<String>::deserialize(input)?;
    match name.as_ref().filter(|name| !PRESETS.iter().any(|preset| preset.name == *name)) {
        Some(name) => Err(serde::de::Error::custom(format!("there is no built-in provider `{name}`"))),
        None => Ok(name),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Api {
    /// OpenAI's chat completions.
    Chat,
    /// Anthropic's Messages.
    Messages,
    /// OpenAI's Responses.
    Responses,
    /// Google's.
    Gemini,
    /// Ollama's own.
    Ollama,
    /// Bedrock's.
    Converse,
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
    /// Only for `bedrock`.
    pub(crate) region: Option<String>,
    /// Only for `bedrock`: a profile in `~/.aws`.
    pub(crate) profile: Option<String>,
    /// Only for `vertex`: the id of a Google Cloud project.
    pub(crate) project: Option<String>,
    /// Only for `vertex`: a region, `us`, `eu` or `global`, which is the default.
    pub(crate) location: Option<String>,
    /// Only for `copilot`: the client id of the GitHub app to sign in as.
    #[serde(rename = "clientId")]
    pub(crate) client_id: Option<String>,
    /// Only for `copilot` and `chatgpt`: where to sign in, if not at the usual place.
    #[serde(rename = "authURL")]
    pub(crate) auth_url: Option<String>,
}

impl Options {
    /// These, with `other` filling what they leave open.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            base_url: self.base_url.or(other.base_url),
            headers: other.headers.into_iter().chain(self.headers).collect(),
            region: self.region.or(other.region),
            profile: self.profile.or(other.profile),
            project: self.project.or(other.project),
            location: self.location.or(other.location),
            ..self
        }
    }
}

/// How long to wait for a model, and how often to try again.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct StreamSettings {
    /// The longest silence within a reply, in seconds: 120 by default, 0 for no limit. A model that thinks or writes a
    /// call, or whose server sends pings, has ten times as long.
    pub(crate) timeout_secs: Option<u64>,
    /// The longest wait for a reply to begin, in seconds: 1200 by default, 0 for no limit.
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
