//! Asks servers which models they have, and what those can do.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    Error, Limit, Model, Price, Provider, Providers, Remedy, catalogue,
    settings::{Api, ModelSettings},
};

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
/// Below this size, models do better with forced calls than with their own.
const SMALL_PARAMETERS: u64 = 5_000_000_000;

const NO_MODEL: &str = "no model is set up. Any one of these gives pairls one:
  - set ANTHROPIC_API_KEY or OPENAI_API_KEY
  - start Ollama and pull a model, or start llama-server
  - set GENERIC_OPENAI_BASE_URL to a chat-completions server, /v1 included";

impl Providers {
    /// A model for a user who has chosen none: from a key in the environment, else from a server that is running.
    pub async fn discover(&self) -> Result<Model, Error> {
        for provider in self.iter().filter(|provider| provider.missing().is_none()) {
            let candidates = match provider.preset.default_model {
                Some(id) => vec![id.to_owned()],
                None => provider.models().await.unwrap_or_default(),
            };
            for id in candidates {
                if let Ok(model) = self.model(&format!("{}/{id}", provider.name)).await {
                    return Ok(model);
                }
            }
        }
        Err(Error::fatal(NO_MODEL))
    }
}

impl Provider {
    /// The ids of its models: those in the settings, then those in the catalogue or else on the server.
    pub async fn models(&self) -> Result<Vec<String>, Error> {
        let mut offered: Vec<_> = catalogue::models(&self.name).map(str::to_owned).collect();
        if offered.is_empty() {
            let (path, list, field) =
                if self.api == Api::Ollama { ("api/tags", "models", "name") } else { ("models", "data", "id") };
            let listing = match self.probe(path, None).await {
                Err(_) if !self.models.is_empty() => Value::Null,
                listing => listing?,
            };
            let entries = listing[list].as_array().into_iter().flatten();
            offered.extend(entries.filter_map(|entry| entry[field].as_str()).map(str::to_owned));
        }
        offered.retain(|id| !self.models.contains_key(id));
        Ok(self.models.keys().cloned().chain(offered).collect())
    }

    pub(crate) async fn facts(&self, id: &str) -> Result<ModelSettings, Error> {
        let facts = match self.api {
            Api::Ollama => self.ollama_facts(id).await?,
            Api::Chat if self.preset.is_self_hosted => self.llama_server_facts().await,
            Api::Chat | Api::Messages => ModelSettings::default(),
        };
        Ok(ModelSettings { cost: self.preset.is_self_hosted.then(Price::default), ..facts })
    }

    async fn ollama_facts(&self, id: &str) -> Result<ModelSettings, Error> {
        let shown = match self.probe("api/show", Some(json!({ "model": id }))).await {
            Err(error) if error.remedy == Remedy::None && error.message.contains(id) => {
                return Err(Error::fatal(format!("{error}; `ollama pull {id}` fetches it")));
            }
            // The request itself will tell the user what else is wrong.
            shown => shown.unwrap_or_default(),
        };
        let lacks = |ability: &str| shown["capabilities"].as_array().is_some_and(|all| !all.contains(&ability.into()));
        if lacks("completion") {
            return Err(Error::fatal(format!("{id} is not a chat model")));
        }
        let about = &shown["model_info"];
        let context =
            about[format!("{}.context_length", about["general.architecture"].as_str().unwrap_or_default())].as_u64();
        Ok(self_hosted(context, about["general.parameter_count"].as_u64(), lacks("tools")))
    }

    async fn llama_server_facts(&self) -> ModelSettings {
        let (listing, properties) = tokio::join!(self.probe("models", None), self.probe("../props", None));
        let (listing, properties) = (listing.unwrap_or_default(), properties.unwrap_or_default());
        let context = properties["default_generation_settings"]["n_ctx"].as_u64();
        let lacks_tools = properties["chat_template_caps"]["supports_tool_calls"] == false;
        self_hosted(context, listing["data"][0]["meta"]["n_params"].as_u64(), lacks_tools)
    }

    async fn probe(&self, path: &str, body: Option<Value>) -> Result<Value, Error> {
        let answer = async { self.send(path, body.as_ref()).await?.json().await.map_err(|error| self.failure(error)) };
        let late = || Error::transient(format!("{} did not answer", self.name));
        tokio::time::timeout(PROBE_TIMEOUT, answer).await.map_err(|_| late())?
    }
}

fn self_hosted(context: Option<u64>, parameters: Option<u64>, lacks_tools: bool) -> ModelSettings {
    let small = lacks_tools || parameters.is_some_and(|count| count < SMALL_PARAMETERS);
    ModelSettings { limit: Limit { context, output: None }, cost: None, small: Some(small) }
}
