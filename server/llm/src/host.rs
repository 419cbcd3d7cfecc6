//! How a service departs from its wire format: its address, its credentials, its list of models and its dialect.

mod anthropic;
mod aws;
mod azure;
mod bedrock;
mod chatgpt;
mod copilot;
mod dialects;
mod google;
mod program;
mod self_hosted;
mod vertex;

pub(crate) use anthropic::Anthropic;
use async_trait::async_trait;
pub(crate) use azure::{Azure, AzureFile, AzureResources, Resource};
pub(crate) use bedrock::Bedrock;
pub(crate) use chatgpt::{CALLBACK_PATH, ChatGpt};
pub(crate) use copilot::Copilot;
pub(crate) use dialects::{DeepSeek, Gemini, Groq, OpenAi, OpenRouter};
use reqwest::{Request, Url};
pub(crate) use self_hosted::{LlamaServer, Ollama};
use serde_json::Value;
pub(crate) use vertex::Vertex;

use crate::{
    Error, Model, Prompt, Provider, account::Account, catalogue, discovery::Listing, facts::Facts, settings::Api,
};

pub(crate) type Headers = Vec<(&'static str, String)>;

#[async_trait]
pub(crate) trait Host: Sync {
    /// What the user must set up, if it is more than an address and a key.
    fn missing(&self, _provider: &Provider) -> Option<String> {
        None
    }

    /// Whether it is tried though no setting names it.
    fn is_sought(&self, provider: &Provider) -> bool {
        provider.preset.is_sought
    }

    /// Those beside its key.
    fn secrets<'a>(&self, _provider: &'a Provider) -> Vec<&'a str> {
        Vec::new()
    }

    /// How the user signs in, where that takes the place of a key.
    fn account(&self) -> Option<&dyn Account> {
        None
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

    fn headers(&self, _model: &Model, _prompt: Prompt) -> Headers {
        Vec::new()
    }

    /// The headers that prove who is asking.
    async fn credentials(&self, provider: &Provider, api: Api, _request: &Request) -> Result<Headers, Error> {
        Ok(api.codec().headers(provider.key.as_deref()))
    }

    /// After a 401. Returns whether the next request will have other credentials.
    async fn renew(&self, _provider: &Provider, _refused: &str) -> Result<bool, Error> {
        Ok(false)
    }

    /// What a refusal may mean here.
    fn advice(&self, _refusal: &Error) -> Option<&'static str> {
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
