//! OpenAI's models on a ChatGPT plan, by the route that OpenAI offers to open-source tools.

mod sign_in;
mod tokens;

use async_trait::async_trait;
use reqwest::Request;
use serde_json::{Value, json};

pub(crate) use self::sign_in::CALLBACK_PATH;
use self::tokens::Tokens;
use super::{Headers, Host};
use crate::{
    Error, Limit, Model, Provider, Remedy, account::Account, catalogue, discovery::Listing, facts::Facts, settings::Api,
};

/// The route takes function tools only within a namespace.
const NAMESPACE: &str = "pairls";

pub(crate) struct ChatGpt;

#[async_trait]
impl Host for ChatGpt {
    fn missing(&self, provider: &Provider) -> Option<String> {
        provider.needs_key().then(|| format!("sign in with `pairls auth login {}`", provider.name))
    }

    fn secrets<'a>(&self, provider: &'a Provider) -> Vec<&'a str> {
        provider.key.as_deref().map(Tokens::secrets_in).unwrap_or_default()
    }

    fn account(&self) -> Option<&dyn Account> {
        Some(self)
    }

    fn adjust(&self, _: &Model, body: &mut Value) {
        body.as_object_mut().map(|fields| fields.shift_remove("max_output_tokens"));
        if let Some(tools) = body.get_mut("tools") {
            let description = "Tools that work on the user's project";
            *tools =
                json!([{ "type": "namespace", "name": NAMESPACE, "description": description, "tools": tools.take() }]);
        }
    }

    fn adjust_entry(&self, _: &Model, entry: &mut Value) {
        if entry["type"] == "function_call" {
            entry["namespace"] = NAMESPACE.into();
        }
    }

    async fn credentials(&self, provider: &Provider, api: Api, _: &Request) -> Result<Headers, Error> {
        Ok(api.codec().headers(Some(&Tokens::valid(provider, "").await?.access)))
    }

    async fn renew(&self, provider: &Provider, refused: &str) -> Result<bool, Error> {
        Tokens::valid(provider, refused.trim_start_matches("Bearer ")).await.map(|_| true)
    }

    fn advice(&self, refusal: &Error) -> Option<&'static str> {
        match (refusal.remedy, refusal.status) {
            (Remedy::Elsewhere, _) => {
                Some("See your plan's usage, and pairls's share of it, at https://chatgpt.com/settings/usage")
            }
            (_, Some(401)) => Some("Sign in again with `pairls auth login chatgpt`"),
            (_, Some(403)) => {
                Some("Not every plan can be used by other apps. The provider `openai` takes an API key instead")
            }
            _ => None,
        }
    }

    async fn list(&self, provider: &Provider) -> Result<Listing, Error> {
        let models = provider.pages("models", "models", |_| None).await?;
        let listed = |model: &Value| {
            let id = model["slug"].as_str().filter(|_| model["visibility"] == "list")?;
            let own =
                Facts { limit: Limit { context: model["context_window"].as_u64(), output: None }, ..Facts::default() };
            Some((id.to_owned(), own.or(known(provider, id))))
        };
        Ok(models.iter().filter_map(listed).collect())
    }

    async fn facts(&self, provider: &Provider, id: &str) -> Result<Facts, Error> {
        Ok(provider.listed_facts(id).await.unwrap_or_else(|| known(provider, id)))
    }
}

/// A plan has no price by the token.
fn known(provider: &Provider, id: &str) -> Facts {
    Facts { cost: None, ..catalogue::facts(provider, "openai", id).unwrap_or_default() }
}
