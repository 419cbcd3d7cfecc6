//! Azure, where a model's name is that of a deployment: one Foundry endpoint, or a file of several.

use async_trait::async_trait;
use pairls_config::{Setting, Untrusted};
use reqwest::Request;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Headers, Host, OpenAi};
use crate::{Error, Level, Model, Provider, Thinking, catalogue, discovery::Listing, facts::Facts, settings::Api};

/// The portal shows addresses that go on in each of these ways.
const API_PATHS: [&str; 4] = ["/openai", "/anthropic", "/api/projects", "/models"];

pub(crate) struct Azure;

#[async_trait]
impl Host for Azure {
    fn address(&self, provider: &Provider, api: Api) -> Result<String, Error> {
        let address = provider.address.as_deref().unwrap_or_default().split('?').next().unwrap_or_default();
        let path_start = address.find("://").map_or(0, |at| at + 3);
        let end = API_PATHS
            .iter()
            .filter_map(|path| address[path_start..].find(path))
            .min()
            .map_or(address.len(), |at| path_start + at);
        Ok(format!(
            "{}/{}/v1",
            address[..end].trim_end_matches('/'),
            if api == Api::Messages { "anthropic" } else { "openai" }
        ))
    }

    fn api(&self, provider: &Provider, id: &str, facts: &Facts) -> Option<Api> {
        let like = facts.like.as_deref().unwrap_or_default();
        if id.starts_with("claude") || like.starts_with("anthropic/") {
            return Some(Api::Messages);
        }
        (like.starts_with("openai/") || catalogue::facts(provider, "openai", id).is_some()).then_some(Api::Responses)
    }

    fn adjust(&self, model: &Model, body: &mut Value) {
        OpenAi.adjust(model, body);
    }

    async fn credentials(&self, provider: &Provider, api: Api, _: &Request) -> Result<Headers, Error> {
        let key = provider.key.clone().unwrap_or_default();
        // An Entra token is a JWT.
        let is_token = key.starts_with("eyJ") && key.split('.').count() == 3;
        let own = api.codec().headers((api == Api::Messages && !is_token).then_some(&key));
        Ok([own, vec![if is_token { ("authorization", format!("Bearer {key}")) } else { ("api-key", key) }]].concat())
    }

    fn advice(&self, refusal: &Error) -> Option<&'static str> {
        (refusal.status == Some(404)).then_some("On Azure, a model's name is that of your deployment")
    }

    async fn facts(&self, provider: &Provider, id: &str) -> Result<Facts, Error> {
        Ok(["openai", "anthropic"].iter().find_map(|maker| catalogue::facts(provider, maker, id)).unwrap_or_default())
    }
}

/// The endpoints of `azure_resource`. This is also what `azureresources.json` holds.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct AzureFile {
    #[serde(rename = "version")]
    _version: Value,
    pub(crate) resources: Vec<Resource>,
}

impl Setting for AzureFile {
    const KEY: &str = "azureresources";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

#[derive(Clone, Deserialize, JsonSchema)]
pub(crate) struct Resource {
    /// The deployment's name. The model is `azure_resource/ID`.
    id: String,
    #[serde(rename = "name")]
    _name: Option<String>,
    endpoint: String,
    api_key: Option<String>,
    /// The variable that holds the key.
    api_key_env: Option<String>,
    api_type: Option<ApiType>,
    context_window: Option<u64>,
    /// Of these, `vision` and `reasoning` matter.
    capabilities: Option<Vec<String>>,
    thinking: Option<Thinking>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ApiType {
    OpenAi,
    Responses,
    Anthropic,
}

pub(crate) struct AzureResources;

impl Resource {
    /// The last of that id, since the project's come after the user's.
    fn find<'a>(provider: &'a Provider, id: &str) -> Result<&'a Self, Error> {
        let found = provider.machine.azure_resources.iter().rfind(|resource| resource.id == id);
        found.ok_or_else(|| Error::fatal(format!("azureresources.json has no resource `{id}`")))
    }

    fn key<'a>(&'a self, provider: &'a Provider) -> Option<&'a str> {
        let own = || self.api_key_env.as_ref().map_or(provider.key.as_deref(), |name| provider.variable(name));
        self.api_key.as_deref().or_else(own)
    }

    fn facts(&self) -> Facts {
        let has = |ability: &str| self.capabilities.as_ref().map(|all| all.iter().any(|own| own == ability));
        let api = self.api_type.map(|kind| match kind {
            ApiType::OpenAi => Api::Chat,
            ApiType::Responses => Api::Responses,
            ApiType::Anthropic => Api::Messages,
        });
        let mut facts = Facts { api, images: has("vision"), thinking: self.thinking, ..Facts::default() };
        facts.limit.context = self.context_window;
        facts.levels = (has("reasoning") == Some(false) && self.thinking.is_none()).then(Vec::<Level>::new);
        facts
    }
}

#[async_trait]
impl Host for AzureResources {
    fn missing(&self, provider: &Provider) -> Option<String> {
        provider
            .machine
            .azure_resources
            .is_empty()
            .then(|| "list your endpoints in azureresources.json, beside your settings".to_owned())
    }

    fn secrets<'a>(&self, provider: &'a Provider) -> Vec<&'a str> {
        provider.machine.azure_resources.iter().filter_map(|resource| resource.key(provider)).collect()
    }

    fn serving(&self, provider: &Provider, id: &str) -> Result<Provider, Error> {
        let (resource, mut serving) = (Resource::find(provider, id)?, provider.clone());
        let variable = resource.api_key_env.as_deref().unwrap_or("AZURE_RESOURCE_API_KEY");
        let key = resource
            .key(provider)
            .ok_or_else(|| Error::fatal(format!("to use azure_resource/{id}, set {variable}")))?;
        (serving.address, serving.key) = (Some(resource.endpoint.clone()), Some(key.to_owned()));
        Ok(serving)
    }

    fn address(&self, provider: &Provider, api: Api) -> Result<String, Error> {
        Azure.address(provider, api)
    }

    fn api(&self, provider: &Provider, id: &str, facts: &Facts) -> Option<Api> {
        facts.api.or_else(|| Azure.api(provider, id, facts))
    }

    fn adjust(&self, model: &Model, body: &mut Value) {
        Azure.adjust(model, body);
    }

    async fn credentials(&self, provider: &Provider, api: Api, request: &Request) -> Result<Headers, Error> {
        Azure.credentials(provider, api, request).await
    }

    async fn list(&self, provider: &Provider) -> Result<Listing, Error> {
        Ok(provider.machine.azure_resources.iter().map(|resource| (resource.id.clone(), resource.facts())).collect())
    }

    async fn facts(&self, provider: &Provider, id: &str) -> Result<Facts, Error> {
        Ok(Resource::find(provider, id)?.facts().or(Azure.facts(provider, id).await?))
    }
}
