//! All providers, and from a model's name to the model.

use std::{collections::BTreeMap, sync::Arc};

use futures::future::join_all;
use pairls_config::{Config, Sources, nearest};
use pairls_protocol::models::ModelInfo;

use crate::{
    Error, Model, Provider, Task, catalogue,
    host::AzureFile,
    presets::{CUSTOM, LOCAL, PRESETS, ROUTER},
    provider::Machine,
    settings::{FallbackModels, ProviderSettings, ProviderTable, StreamSettings},
};

/// The error when no model is named and none can be found.
pub const NO_MODEL: &str = "no model is set up. pairls needs an AI model to read and write code. Use any one of these:
  - An API key: set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY.
  - A ChatGPT Plus or Pro plan: run `pairls auth login chatgpt`.
  - A local server: start Ollama or llama-server with a model, or set GENERIC_OPENAI_BASE_URL to any OpenAI-compatible URL.
  - The built-in model: pass `--model local`. It needs no account, downloads 6.2 GB, and suits only small tasks.
In a chat, /provider guides you through these and more. To open a chat from a shell, run `pairls`.";

/// The built-in providers as configured, then the user's own, then `local`.
#[derive(Debug, Clone)]
pub struct Providers {
    all: Vec<Provider>,
    stream: StreamSettings,
    fallbacks: Vec<String>,
}

impl Providers {
    pub fn new(config: &Config, sources: &Sources, stored_keys: BTreeMap<String, String>) -> Self {
        let machine = Arc::new(Machine {
            environment: sources.environment.clone(),
            credentials: sources.credentials.clone(),
            cache: sources.folders.cache.clone(),
            state: sources.folders.state.clone(),
            project: sources.project.clone(),
            azure_resources: config.get::<AzureFile>().resources,
            stored_keys,
        });
        let ProviderTable(mut settings) = config.get();
        let mut all: Vec<_> = PRESETS
            .iter()
            .map(|preset| Provider::new(preset.name, *preset, settings.remove(preset.name), &machine))
            .collect();
        let own = |(name, settings): (String, ProviderSettings)| {
            let fallback = settings.fallback.as_ref().filter(|_| settings.options.base_url.is_none());
            let like = settings.preset.as_deref().or(fallback.and_then(|theirs| theirs.preset.as_deref()));
            let preset = PRESETS.iter().find(|preset| Some(preset.name) == like).unwrap_or(&CUSTOM);
            Provider::new(&name, *preset, Some(settings), &machine)
        };
        all.extend(settings.into_iter().map(own));
        all.sort_by_key(|provider| provider.name == LOCAL);
        Self { all, stream: config.get(), fallbacks: config.get::<FallbackModels>().0 }
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Provider> {
        self.all.iter()
    }

    /// Each key that would be sent, with its provider's name.
    pub fn secrets(&self) -> impl Iterator<Item = (&str, &str)> {
        self.iter().flat_map(|provider| provider.secrets().map(|secret| (provider.name.as_str(), secret)))
    }

    pub fn is_key_variable(&self, name: &str, value: &str) -> bool {
        /// A local server's key may be a word that other variables hold too.
        const MIN_BYTES: usize = 12;
        let is_named = |provider: &Provider| {
            provider.preset.key_variables.contains(&name) || provider.settings.env.iter().any(|own| own == name)
        };
        self.iter().any(is_named)
            || self.secrets().any(|(_, secret)| secret.len() >= MIN_BYTES && value.contains(secret))
    }

    pub fn get(&self, name: &str) -> Result<&Provider, Error> {
        self.iter().find(|provider| provider.name == name).ok_or_else(|| {
            let advice = match nearest(name, self.iter().map(|provider| provider.name.as_str())) {
                Some(right) => format!("did you mean `{right}`?"),
                None => "`pairls providers` lists them".to_owned(),
            };
            Error::fatal(format!("there is no provider `{name}`; {advice}"))
        })
    }

    /// The model called `provider/model`, or a provider's usual one. `task` matters only to the router.
    #[crate::boxed]
    pub async fn model(&self, name: &str, task: &Task<'_>) -> Result<Model, Error> {
        let mut model = match self.locate(name).await? {
            (router, _) if router.name == ROUTER => self.route(router, task).await?,
            _ => self.named(name).await?,
        };
        let own_name = model.name();
        model.fallbacks.extend(self.fallbacks.iter().cloned());
        model.fallbacks.retain(|fallback| *fallback != own_name);
        Ok(model)
    }

    /// The first of `names` that can be used, with the others as its fallbacks. The error is the first one's.
    #[crate::boxed]
    pub async fn first_of(&self, names: &[String]) -> Result<Model, Error> {
        let mut first_error = None;
        for (at, name) in names.iter().enumerate() {
            match self.named(name).await {
                Ok(model) => return Ok(Model { fallbacks: names[at + 1..].to_vec(), ..model }),
                Err(error) => drop(first_error.get_or_insert(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| Error::fatal("no model is named")))
    }

    /// A model for a user who has chosen none: the router's, else from a key, else from a server that is running.
    #[crate::boxed]
    pub async fn discover(&self, task: &Task<'_>) -> Result<Model, Error> {
        // A chat keeps its model while that lasts, unless the router is to choose.
        if !self.get(ROUTER)?.is_in_use()
            && let Ok(model) = self.model(task.last_used, task).await
        {
            return Ok(model);
        }
        let mut in_use: Vec<_> = self.iter().filter(|provider| provider.is_in_use()).collect();
        in_use.sort_by_key(|provider| {
            let among_imported = provider.is_imported.then_some(provider.imported_model.is_none());
            (provider.name != ROUTER, provider.name == LOCAL, among_imported)
        });
        let mut first_error = None;
        for provider in in_use {
            match self.any_model_of(provider, task).await {
                Ok(model) => return Ok(model),
                Err(_) if provider.is_a_guess() => {}
                Err(error) => drop(first_error.get_or_insert(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| Error::fatal(NO_MODEL)))
    }

    async fn any_model_of(&self, provider: &Provider, task: &Task<'_>) -> Result<Model, Error> {
        let candidates = match provider.usual_model() {
            Some(id) => vec![id.to_owned()],
            None => provider.models().await?.into_iter().map(|(id, _)| id).collect(),
        };
        let mut failure = Error::fatal(format!("{} has no models", provider.name));
        for id in candidates {
            match self.model(&format!("{}/{id}", provider.name), task).await {
                Ok(model) => return Ok(model),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    /// Those of the providers that are in use and answer. `local` is offered if there is nothing better.
    #[crate::boxed]
    pub async fn describe_models(&self) -> Result<Vec<ModelInfo>, Error> {
        let listings =
            join_all(self.iter().filter(|provider| provider.is_in_use()).map(Provider::describe_models)).await;
        let wrong_key = listings
            .iter()
            .filter_map(|listing| listing.as_ref().err())
            .find(|error| error.is_about_the_key())
            .cloned();
        let models: Vec<_> = listings.into_iter().flatten().flatten().collect();
        match (models.is_empty(), wrong_key) {
            (true, Some(error)) => Err(error),
            (true, None) => self.get(LOCAL)?.describe_models().await,
            (false, _) => Ok(models),
        }
    }

    /// The provider, and its model's name. A provider's name alone stands for its usual model, or else its first.
    async fn locate(&self, name: &str) -> Result<(&Provider, String), Error> {
        let malformed = || {
            Error::fatal(format!(
                "`{name}` is not a model name; write it as provider/model. `pairls models` lists them"
            ))
        };
        let (provider, alias) = match name.split_once('/').filter(|(_, alias)| !alias.is_empty()) {
            Some((provider, alias)) => (self.get(provider)?, Some(alias)),
            None => self.get(name).map(|provider| (provider, provider.usual_model())).map_err(|_| malformed())?,
        };
        if let Some(missing) = provider.missing() {
            return Err(Error::fatal(format!("to use {name}, {missing}")));
        }
        match alias {
            Some(alias) => Ok((provider, alias.to_owned())),
            None => Ok((provider, provider.models().await?.into_iter().next().ok_or_else(malformed)?.0)),
        }
    }

    async fn named(&self, name: &str) -> Result<Model, Error> {
        let (provider, alias) = self.locate(name).await?;
        if !provider.allows(&alias) {
            return Err(Error::fatal(format!("your settings or an opencode.json do not allow the model {name}")));
        }
        let configured = provider.settings.models.get(&alias).cloned().unwrap_or_default();
        let id = configured.id.as_deref().unwrap_or(&alias);
        let provider = provider.host().serving(provider, id)?;
        let like = configured.like.as_ref().map(|like| {
            let known = like.split_once('/').and_then(|(maker, id)| catalogue::facts(&provider, maker, id));
            known.ok_or_else(|| {
                Error::fatal(format!("{name} is said to be like `{like}`, which the catalogue does not have"))
            })
        });
        let mut known = like.transpose()?.unwrap_or_default().or(provider.host().facts(&provider, id).await?);
        // Some servers take the longest reply out of the window beforehand.
        known.limit.output =
            known.limit.output.map(|tokens| known.limit.context.map_or(tokens, |window| tokens.min(window / 4)));
        let facts = configured.clone().or(known);
        let api = configured.api.or(provider.settings.api).or(provider.host().api(&provider, id, &facts)).or(facts.api);
        let cost = facts.cost.or(provider.preset.is_self_hosted.then(Default::default));
        Ok(Model::new(provider, &alias, crate::facts::Facts { api, cost, ..facts }, self.stream))
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use pairls_config::Folders;

    use super::*;
    use crate::settings::Api;

    pub(crate) fn providers(variables: &[(&str, &str)]) -> Providers {
        let sources = Sources::new(
            Folders::under("/nonexistent".as_ref()),
            variables.iter().copied().collect(),
            "/nonexistent".into(),
        );
        Providers::new(&Config::default(), &sources, BTreeMap::new())
    }

    pub(crate) fn model(provider: &str, id: &str) -> Model {
        Model::new(providers(&[]).get(provider).unwrap().clone(), id, Default::default(), Default::default())
    }

    #[test]
    fn addresses_are_read_as_people_write_them() {
        let url = |name, variable, address, api| {
            providers(&[(variable, address)]).get(name).unwrap().url(api, "x?a=1").map(String::from)
        };
        let ollama = |address| url("ollama", "OLLAMA_HOST", address, Api::Ollama);
        assert_eq!(ollama("box").unwrap(), "http://box:11434/x?a=1");
        assert_eq!(ollama("https://box/ollama/?b=2").unwrap(), "https://box/ollama/x?b=2&a=1");
        assert_eq!(ollama("http://box:1/v1/").unwrap(), "http://box:1/x?a=1");
        assert!(ollama("ftp://box").is_err());
        for address in ["https://r.example", "https://r.example/openai/v1/", "https://r.example/api/projects/p"] {
            let azure = |api| url("azure_foundry", "AZURE_AI_FOUNDRY_BASE", address, api).unwrap();
            assert_eq!(
                [azure(Api::Chat), azure(Api::Messages)],
                ["https://r.example/openai/v1/x?a=1", "https://r.example/anthropic/v1/x?a=1"]
            );
        }
        assert_eq!(
            url("bedrock", "AWS_REGION", "eu-west-1", Api::Converse).unwrap(),
            "https://bedrock-runtime.eu-west-1.amazonaws.com/x?a=1"
        );
        assert!(url("bedrock", "AWS_REGION", "evil.example/", Api::Converse).is_err());
    }

    #[tokio::test]
    async fn a_makers_key_in_the_environment_gives_a_priced_model() {
        for name in ["anthropic", "openai", "gemini", "xai", "deepseek", "groq"] {
            let variable = format!("{}_API_KEY", name.to_uppercase());
            let model = providers(&[(&variable, "made-up")]).discover(&Task::default()).await.unwrap();
            assert_eq!(model.provider.name, name);
            assert!(model.price.is_some() && model.thinks(), "{name}");
        }
    }

    #[test]
    fn credentials_that_serve_other_ends_are_not_taken_up_unasked() {
        let providers = providers(&[
            ("HF_TOKEN", "made-up"),
            ("GOOGLE_API_KEY", "made-up"),
            ("AWS_ACCESS_KEY_ID", "made-up"),
            ("AWS_SECRET_ACCESS_KEY", "made-up"),
        ]);
        let in_use: Vec<_> =
            providers.iter().filter(|provider| provider.is_in_use()).map(|provider| &provider.name).collect();
        assert_eq!(in_use, ["ollama", "llama_server"]);
    }

    #[tokio::test]
    async fn a_wrong_name_says_what_to_do() {
        let message = async |name| providers(&[]).model(name, &Task::default()).await.unwrap_err().message;
        assert!(message("antropic/x").await.contains("did you mean `anthropic`?"));
        assert!(message("anthropic/x").await.contains("set ANTHROPIC_API_KEY"));
        assert!(message("gpt").await.contains("provider/model"));
    }
}
