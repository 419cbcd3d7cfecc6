//! The providers that exist, and how each is reached.

use std::collections::BTreeMap;

use pairls_config::{Config, Environment, nearest};
use reqwest::Url;

use crate::{
    Error, Model, catalogue,
    settings::{Api, ModelSettings, ProviderSettings, ProviderTable, StreamSettings},
};

/// Stored keys, by provider.
type Keys = BTreeMap<String, String>;

/// A built-in provider.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Preset {
    name: &'static str,
    description: &'static str,
    api: Api,
    address: Option<&'static str>,
    address_variable: Option<&'static str>,
    key_variable: Option<&'static str>,
    needs_key: bool,
    pub(crate) default_model: Option<&'static str>,
    /// Whether it is a server that people run themselves, and so worth looking for.
    pub(crate) is_self_hosted: bool,
}

const CUSTOM: Preset = Preset {
    name: "",
    description: "From your settings",
    api: Api::Chat,
    address: None,
    address_variable: None,
    key_variable: None,
    needs_key: false,
    default_model: None,
    is_self_hosted: false,
};

/// In the order in which they are tried when no model is chosen.
const PRESETS: &[Preset] = &[
    Preset {
        name: "anthropic",
        description: "Claude",
        api: Api::Messages,
        address: Some("https://api.anthropic.com/v1"),
        address_variable: Some("ANTHROPIC_BASE_URL"),
        key_variable: Some("ANTHROPIC_API_KEY"),
        needs_key: true,
        default_model: Some("claude-sonnet-5-5"),
        ..CUSTOM
    },
    Preset {
        name: "openai",
        description: "GPT",
        address: Some("https://api.openai.com/v1"),
        address_variable: Some("OPENAI_BASE_URL"),
        key_variable: Some("OPENAI_API_KEY"),
        needs_key: true,
        default_model: Some("gpt-5.2"),
        ..CUSTOM
    },
    Preset {
        name: "generic_openai",
        description: "Any chat-completions server",
        address_variable: Some("GENERIC_OPENAI_BASE_URL"),
        key_variable: Some("GENERIC_OPENAI_API_KEY"),
        ..CUSTOM
    },
    Preset {
        name: "ollama",
        description: "Ollama",
        api: Api::Ollama,
        address: Some("http://127.0.0.1:11434"),
        address_variable: Some("OLLAMA_HOST"),
        is_self_hosted: true,
        ..CUSTOM
    },
    Preset {
        name: "llama_server",
        description: "llama.cpp's server",
        address: Some("http://127.0.0.1:8080/v1"),
        address_variable: Some("LLAMA_SERVER_BASE_URL"),
        key_variable: Some("LLAMA_API_KEY"),
        is_self_hosted: true,
        ..CUSTOM
    },
];

#[derive(Clone)]
pub struct Provider {
    pub name: String,
    pub(crate) preset: Preset,
    pub(crate) api: Api,
    address: Option<String>,
    pub(crate) key: Option<String>,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) models: BTreeMap<String, ModelSettings>,
}

// Written out so that the key cannot reach a log.
impl std::fmt::Debug for Provider {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl Provider {
    fn new(name: &str, preset: Preset, settings: ProviderSettings, environment: &Environment, stored: &Keys) -> Self {
        let ProviderSettings { api, env, options, models } = settings;
        let given = |value: Option<String>| value.filter(|value| !value.is_empty());
        let from_variable = preset.address_variable.and_then(|name| environment.get(name));
        let mut key_variables = env.iter().map(String::as_str).chain(preset.key_variable);
        Self {
            name: name.to_owned(),
            preset,
            api: api.unwrap_or(preset.api),
            address: given(options.base_url).or(from_variable.or(preset.address).map(str::to_owned)),
            key: given(options.api_key)
                .or_else(|| stored.get(name).cloned())
                .or_else(|| key_variables.find_map(|name| environment.get(name)).map(str::to_owned)),
            headers: options.headers,
            models,
        }
    }

    pub fn description(&self) -> &'static str {
        self.preset.description
    }

    pub fn needs_address(&self) -> bool {
        self.address.is_none()
    }

    /// What the user must do before this provider can be asked, if anything.
    pub fn missing(&self) -> Option<String> {
        if self.needs_address() {
            let setting = format!("provider.{}.options.baseURL", self.name);
            return Some(format!("set {}", self.preset.address_variable.unwrap_or(&setting)));
        }
        let variable = self.preset.key_variable.filter(|_| self.needs_key());
        variable.map(|variable| format!("set {variable} or run `pairls auth login {}`", self.name))
    }

    pub fn needs_key(&self) -> bool {
        self.preset.needs_key && self.key.is_none()
    }

    /// The address of `path` under the provider's base.
    pub(crate) fn url(&self, path: &str) -> Result<Url, Error> {
        let address = self.address.as_deref().unwrap_or_default();
        let invalid = || Error::fatal(format!("the address of {} is not an http or https URL", self.name));
        let has_scheme = address.contains("://");
        let mut url =
            Url::parse(&format!("{}{address}", if has_scheme { "" } else { "http://" })).map_err(|_| invalid())?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(invalid());
        }
        // Ollama's own tools read a bare host this way.
        if self.api == Api::Ollama && !has_scheme && url.port().is_none() {
            url.set_port(Some(11434)).map_err(|()| invalid())?;
        }
        let base = url.path().trim_end_matches('/');
        // Anthropic's own tools take the address without its version.
        let version = if self.api == Api::Messages && !base.ends_with("/v1") { "/v1" } else { "" };
        url.set_path(&format!("{base}{version}/{path}"));
        Ok(url)
    }
}

/// The built-in providers as configured, then the user's own.
#[derive(Debug, Clone)]
pub struct Providers {
    all: Vec<Provider>,
    stream: StreamSettings,
}

impl Providers {
    pub fn new(config: &Config, environment: &Environment, stored: &Keys) -> Self {
        let ProviderTable(mut settings) = config.get();
        let built_in = |preset: &Preset| {
            Provider::new(preset.name, *preset, settings.remove(preset.name).unwrap_or_default(), environment, stored)
        };
        let mut all: Vec<_> = PRESETS.iter().map(built_in).collect();
        all.extend(
            settings.into_iter().map(|(name, settings)| Provider::new(&name, CUSTOM, settings, environment, stored)),
        );
        Self { all, stream: config.get() }
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Provider> {
        self.all.iter()
    }

    /// Each key that would be sent, with its provider's name.
    pub fn secrets(&self) -> impl Iterator<Item = (&str, &str)> {
        let is_credential =
            |header: &str| ["auth", "key", "token"].iter().any(|mark| header.to_lowercase().contains(mark));
        self.iter().flat_map(move |provider| {
            let headers = provider.headers.iter().filter(move |(name, _)| is_credential(name));
            let in_headers = headers.filter_map(|(_, value)| value.split_whitespace().next_back());
            provider.key.as_deref().into_iter().chain(in_headers).map(|secret| (provider.name.as_str(), secret))
        })
    }

    pub fn get(&self, name: &str) -> Result<&Provider, Error> {
        self.iter().find(|provider| provider.name == name).ok_or_else(|| {
            let names: Vec<_> = self.iter().map(|provider| provider.name.as_str()).collect();
            let advice = match nearest(name, names.iter().copied()) {
                Some(right) => format!("did you mean `{right}`?"),
                None => format!("there are {}", names.join(", ")),
            };
            Error::fatal(format!("there is no provider `{name}`; {advice}"))
        })
    }

    /// The model called `provider/model`. A self-hosted server is asked what it knows about it.
    pub async fn model(&self, name: &str) -> Result<Model, Error> {
        let Some((provider, id)) = name.split_once('/').filter(|(_, id)| !id.is_empty()) else {
            return Err(Error::fatal(format!("`{name}` is not a model's name; write it as provider/model")));
        };
        let provider = self.get(provider)?;
        if let Some(missing) = provider.missing() {
            return Err(Error::fatal(format!("to use {name}, {missing}")));
        }
        let configured = provider.models.get(id).copied().unwrap_or_default();
        let facts = configured.or(provider.facts(id).await?).or(catalogue::facts(&provider.name, id));
        Ok(Model {
            provider: provider.clone(),
            id: id.to_owned(),
            limit: facts.limit,
            price: facts.cost,
            is_small: facts.small.unwrap_or(false) && provider.api != Api::Messages,
            stream: self.stream,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn providers(variables: &[(&str, &str)]) -> Providers {
        Providers::new(&Config::default(), &variables.iter().copied().collect(), &Keys::new())
    }

    #[test]
    fn addresses_are_read_as_people_write_them() {
        let url = |host| providers(&[("OLLAMA_HOST", host)]).get("ollama").unwrap().url("api/chat").map(String::from);
        assert_eq!(url("box").unwrap(), "http://box:11434/api/chat");
        assert_eq!(url("https://box/ollama/").unwrap(), "https://box/ollama/api/chat");
        assert!(url("ftp://box").is_err());
    }

    #[tokio::test]
    async fn a_key_in_the_environment_gives_a_priced_model() {
        for (variable, provider) in [("ANTHROPIC_API_KEY", "anthropic"), ("OPENAI_API_KEY", "openai")] {
            let model = providers(&[(variable, "made-up")]).discover().await.unwrap();
            assert_eq!(model.provider.name, provider);
            assert!(model.price.is_some());
        }
    }

    #[tokio::test]
    async fn a_wrong_name_says_what_to_do() {
        let message = async |name| providers(&[]).model(name).await.unwrap_err().message;
        assert!(message("antropic/x").await.contains("did you mean `anthropic`?"));
        assert!(message("anthropic/x").await.contains("set ANTHROPIC_API_KEY"));
        assert!(message("gpt").await.contains("provider/model"));
    }
}
