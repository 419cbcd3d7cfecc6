//! One provider as configured, and how it is reached.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use pairls_config::{Credentials, Environment};
use reqwest::Url;

use crate::{
    Error,
    host::{Host, Resource},
    presets::Preset,
    settings::{Api, Connection, ProviderSettings},
};

/// What all providers share.
pub(crate) struct Machine {
    pub(crate) environment: Environment,
    pub(crate) stored_keys: BTreeMap<String, String>,
    pub(crate) credentials: Credentials,
    pub(crate) cache: PathBuf,
    pub(crate) state: PathBuf,
    /// Relative paths start here.
    pub(crate) project: PathBuf,
    pub(crate) azure_resources: Vec<Resource>,
}

#[derive(Clone)]
pub struct Provider {
    pub name: String,
    pub(crate) preset: Preset,
    pub(crate) api: Api,
    /// Empty if the host works it out.
    pub(crate) address: Option<String>,
    pub(crate) key: Option<String>,
    pub(crate) settings: Arc<ProviderSettings>,
    pub(crate) machine: Arc<Machine>,
    /// Whether the user has said anything about it.
    is_configured: bool,
    /// Whether only another tool's settings say how to reach it.
    pub(crate) is_imported: bool,
    /// The model that those settings choose.
    pub(crate) imported_model: Option<String>,
}

// Written out so that the key cannot reach a log.
impl std::fmt::Debug for Provider {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl Provider {
    pub(crate) fn new(name: &str, preset: Preset, settings: Option<ProviderSettings>, machine: &Arc<Machine>) -> Self {
        let (environment, stored) = (&machine.environment, machine.stored_keys.get(name));
        let from_variable = preset.address_variable.and_then(|name| environment.get(name));
        let is_configured = settings.is_some() || stored.is_some() || from_variable.is_some();
        let (mut settings, mut preset) = (settings.unwrap_or_default(), preset);
        let given = |value: &Option<String>| value.clone().filter(|value| !value.is_empty());
        let first_of = |names: &[String]| names.iter().find_map(|name| environment.get(name)).map(str::to_owned);
        // A service's key must not go to an endpoint that only borrows its preset.
        let usual = preset.key_variables.iter().filter(|_| name == preset.name).find_map(|name| environment.get(name));
        let own_key = given(&settings.options.api_key).or(stored.cloned()).or(first_of(&settings.env));
        let has_own_address = given(&settings.options.base_url).is_some() || from_variable.is_some();
        let own_key = own_key.or(usual.map(str::to_owned));
        let their_key = |theirs: &Connection| given(&theirs.options.api_key).or(first_of(&theirs.env));
        // Half of each would send a key to a server that it is not for.
        let fallback = settings.fallback.take().filter(|theirs| {
            let has_other_key = own_key.is_some() && their_key(theirs).is_some_and(|key| Some(key) != own_key);
            !(has_own_address || (has_other_key && preset.address.is_some()))
        });
        let key = own_key.clone().or(fallback.as_ref().and_then(their_key));
        let is_imported = fallback.is_some() && own_key.is_none();
        let imported_model = fallback.as_ref().and_then(|theirs| theirs.model.clone());
        if let Some(theirs) = fallback {
            preset.needs_key |= theirs.options.api_key.is_some() || !theirs.env.is_empty();
            settings.api = settings.api.or(theirs.api.filter(|api| *api != preset.api));
            for (name, facts) in theirs.models {
                let own = settings.models.remove(&name).unwrap_or_default();
                settings.models.insert(name, own.or(facts));
            }
            settings.options = settings.options.or(theirs.options);
        }
        Self {
            name: name.to_owned(),
            api: settings.api.unwrap_or(preset.api),
            address: given(&settings.options.base_url).or(from_variable.or(preset.address).map(str::to_owned)),
            settings: Arc::new(settings),
            machine: Arc::clone(machine),
            preset,
            key,
            is_configured,
            is_imported,
            imported_model,
        }
    }

    pub(crate) fn host(&self) -> &'static dyn Host {
        self.preset.host
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.machine.environment.get(name)
    }

    pub(crate) fn allows(&self, model: &str) -> bool {
        let is_among = |names: &Vec<String>| names.iter().any(|name| name == model);
        !is_among(&self.settings.denied_models) && self.settings.allowed_models.as_ref().is_none_or(is_among)
    }

    /// One of the user's own only borrows a preset.
    pub(crate) fn is_built_in(&self) -> bool {
        self.name == self.preset.name
    }

    /// Whether people run it themselves.
    pub fn is_self_hosted(&self) -> bool {
        self.preset.is_self_hosted
    }

    pub fn description(&self) -> &'static str {
        self.preset.description
    }

    /// The one that its name alone stands for.
    pub fn usual_model(&self) -> Option<&str> {
        self.imported_model.as_deref().or(self.preset.default_model)
    }

    /// `None` if it may hold a password or a token.
    pub fn address_to_show(&self) -> Option<&str> {
        self.address.as_deref().filter(|address| !address.is_empty() && !address.contains(['@', '?']))
    }

    /// Each key that would be sent.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = &str> {
        let is_credential =
            |header: &str| ["auth", "key", "token"].iter().any(|mark| header.to_lowercase().contains(mark));
        let headers = self.settings.options.headers.iter().filter(move |(name, _)| is_credential(name));
        let in_headers = headers.filter_map(|(_, value)| value.split_whitespace().next_back());
        self.key.as_deref().into_iter().chain(in_headers).chain(self.host().secrets(self))
    }

    pub fn needs_address(&self) -> bool {
        self.address.is_none()
    }

    pub fn needs_key(&self) -> bool {
        self.preset.needs_key && self.key.is_none()
    }

    /// What the user must do before this provider can be asked, if anything.
    pub fn missing(&self) -> Option<String> {
        if self.settings.enabled == Some(false) {
            return Some(format!(
                "set provider.{}.enabled to true: your settings or an opencode.json turn it off",
                self.name
            ));
        }
        if self.needs_address() {
            let setting = format!("provider.{}.options.baseURL", self.name);
            return Some(format!("set {}", self.preset.address_variable.unwrap_or(&setting)));
        }
        let variable = self.preset.key_variables.first().filter(|_| self.is_built_in());
        let variable = variable.map(|variable| format!("set {variable} or ")).unwrap_or_default();
        self.host()
            .missing(self)
            .or_else(|| self.needs_key().then(|| format!("{variable}run `pairls auth login {}`", self.name)))
    }

    /// Whether it may be contacted without being named.
    pub fn is_in_use(&self) -> bool {
        (self.is_configured || self.host().is_sought(self)) && self.missing().is_none()
    }

    /// Whether it is a local server that is looked for unasked, so that its absence is no fault.
    pub(crate) fn is_a_guess(&self) -> bool {
        self.preset.is_self_hosted && self.preset.is_sought && self.settings.options.base_url.is_none()
    }

    /// The address of `path`, which may have a query, under the provider's base.
    pub(crate) fn url(&self, api: Api, path: &str) -> Result<Url, Error> {
        let address = self.host().address(self, api)?;
        let invalid = || Error::fatal(format!("the address of {} is not an http or https URL", self.name));
        let has_scheme = address.contains("://");
        let mut url =
            Url::parse(&format!("{}{address}", if has_scheme { "" } else { "http://" })).map_err(|_| invalid())?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(invalid());
        }
        // Ollama's own tools read a bare host this way.
        if api == Api::Ollama && !has_scheme && url.port().is_none() {
            url.set_port(Some(11434)).map_err(|()| invalid())?;
        }
        let (base, (path, query)) = (url.path().trim_end_matches('/'), path.split_once('?').unwrap_or((path, "")));
        // Guides for other tools give the address of Ollama's OpenAI-style API.
        let base = if api == Api::Ollama { base.trim_end_matches("/v1").trim_end_matches("/api") } else { base };
        // Their makers' own tools take these addresses without a version.
        let version = match api {
            Api::Messages if !base.ends_with("/v1") => "/v1",
            Api::Gemini if base.is_empty() => "/v1beta",
            _ => "",
        };
        url.set_path(&format!("{base}{version}/{path}"));
        let queries: Vec<_> = url.query().into_iter().chain([query]).filter(|query| !query.is_empty()).collect();
        url.set_query(Some(queries.join("&")).filter(|query| !query.is_empty()).as_deref());
        Ok(url)
    }
}

/// Text as one part of a path, or one value of a query.
pub(crate) fn escaped(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    text.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect()
}
