//! How a service departs from its wire format: its address, its credentials, its list of models and its dialect.

mod aws;
mod azure;
mod bedrock;
mod copilot;
mod dialects;
mod self_hosted;

use async_trait::async_trait;
pub(crate) use azure::{Azure, AzureFile, AzureResources, Resource};
pub(crate) use bedrock::Bedrock;
pub(crate) use copilot::Copilot;
pub use copilot::DeviceSignIn;
pub(crate) use dialects::{DeepSeek, OpenAi, OpenRouter};
use reqwest::{Request, Url};
pub(crate) use self_hosted::{LlamaServer, Ollama};
use serde_json::Value;

use crate::{Error, Model, Prompt, Provider, catalogue, discovery::Listing, facts::Facts, settings::Api};

pub(crate) type Headers = Vec<(&'static str, String)>;

#[async_trait]
pub(crate) trait Host: Sync {
    /// What the user must set up, if it is more than an address and a key.
    fn missing(&self, _provider: &Provider) -> Option<String> {
        None
    }

    /// Whether something shows that the user wants it, though no setting names it.
    fn is_at_hand(&self, _provider: &Provider) -> bool {
        false
    }

    fn secrets<'a>(&self, _provider: &'a Provider) -> Vec<&'a str> {
        Vec::new()
    }

    /// The provider as it is for one model.
    fn serving(&self, provider: &Provider, _id: &str) -> Result<Provider, Error> {
        Ok(provider.clone())
    }

    fn address(&self, provider: &Provider, _api: Api) -> Result<String, Error> {
        Ok(provider.address.clone().unwrap_or_default())
    }

    /// A model's wire format, where that depends on the model.
    fn api(&self, _provider: &Provider, _id: &str, _facts: &Facts) -> Option<Api> {
        None
    }

    fn endpoint(&self, model: &Model) -> Result<Url, Error> {
        model.provider.url(model.api, &model.api.codec().path(&model.id))
    }

    /// Changes the codec's request, which has only the latest messages.
    fn adjust(&self, _model: &Model, _body: &mut Value) {}

    /// Changes each message, as the codec wrote it.
    fn adjust_entry(&self, _model: &Model, _entry: &mut Value) {}

    fn headers(&self, _prompt: Prompt) -> Headers {
        Vec::new()
    }

    /// The headers that prove who is asking.
    async fn credentials(&self, provider: &Provider, api: Api, _request: &Request) -> Result<Headers, Error> {
        Ok(api.codec().headers(provider.key.as_deref()))
    }

    /// What a refusal with this status may mean here.
    fn advice(&self, _status: u16) -> Option<&'static str> {
        None
    }

    async fn list(&self, provider: &Provider) -> Result<Listing, Error> {
        provider.standard_listing().await
    }

    /// The catalogue saves a request before the first prompt.
    async fn facts(&self, provider: &Provider, id: &str) -> Result<Facts, Error> {
        match catalogue::facts(provider, provider.preset.name, id) {
            Some(known) => Ok(known),
            None => Ok(provider.listed_facts(id).await.unwrap_or_default()),
        }
    }
}

/// A service that keeps to its format.
pub(crate) struct Plain;

impl Host for Plain {}

/// One of which nothing is known, so that it is asked nothing that it need not be.
pub(crate) struct Unknown;

#[async_trait]
impl Host for Unknown {
    async fn facts(&self, _: &Provider, _: &str) -> Result<Facts, Error> {
        Ok(Facts::default())
    }
}
