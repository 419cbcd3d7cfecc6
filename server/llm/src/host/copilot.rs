//! GitHub Copilot. pairls signs in as an app of the user's choosing, under its own name.

use std::time::Duration;

use async_trait::async_trait;
use reqwest::Request;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Headers, Host};
use crate::{
    Error, Level, Limit, Message, Model, Prompt, Provider, Remedy, SignIn, account::Account, discovery::Listing,
    facts::Facts, settings::Api,
};

const CLIENT_ID_VARIABLE: &str = "PAIRLS_COPILOT_CLIENT_ID";
const SLOW_DOWN: Duration = Duration::from_secs(5);
/// The richest first.
const ENDPOINTS: [(&str, Api); 3] =
    [("/v1/messages", Api::Messages), ("/responses", Api::Responses), ("/chat/completions", Api::Chat)];

pub(crate) struct Copilot;

#[async_trait]
impl Host for Copilot {
    fn missing(&self, provider: &Provider) -> Option<String> {
        provider.needs_key().then(|| format!("sign in with `pairls auth login {}`", provider.name))
    }

    fn account(&self) -> Option<&dyn Account> {
        Some(self)
    }

    fn headers(&self, _: &Model, prompt: Prompt) -> Headers {
        // Only what the user starts counts against their allowance. A request with no tools is pairls's own.
        let is_users = matches!(prompt.messages.last(), Some(Message::User(_))) && !prompt.tools.is_empty();
        let usual = [("x-initiator", if is_users { "user" } else { "agent" }), ("openai-intent", "conversation-edits")];
        let vision = prompt.messages.iter().any(Message::has_images).then_some(("copilot-vision-request", "true"));
        usual.into_iter().chain(vision).map(|(name, value)| (name, value.to_owned())).collect()
    }

    async fn credentials(&self, provider: &Provider, api: Api, _: &Request) -> Result<Headers, Error> {
        Ok([api.codec().headers(None), Api::Chat.codec().headers(provider.key.as_deref())].concat())
    }

    fn advice(&self, refusal: &Error) -> Option<&'static str> {
        let advice =
            "GitHub decides which apps and accounts may use each Copilot model, and may not allow this client id";
        matches!(refusal.status, Some(403 | 404)).then_some(advice)
    }

    async fn list(&self, provider: &Provider) -> Result<Listing, Error> {
        let models = provider.pages("models", "data", |_| None).await?;
        let is_usable = |model: &&Value| {
            model["policy"]["state"] != "disabled"
                && model["capabilities"]["supports"]["tool_calls"] != false
                && model["capabilities"]["type"] != "embeddings"
        };
        Ok(models
            .iter()
            .filter(is_usable)
            .filter_map(|model| Some((model["id"].as_str()?.to_owned(), facts(model))))
            .collect())
    }
}

fn facts(model: &Value) -> Facts {
    let (limits, supports) = (&model["capabilities"]["limits"], &model["capabilities"]["supports"]);
    let endpoints = model["supported_endpoints"].as_array();
    let takes = |efforts: &Vec<Value>| {
        Level::ALL.into_iter().filter(|level| efforts.contains(&level.effort().into())).collect()
    };
    Facts {
        limit: Limit { context: limits["max_prompt_tokens"].as_u64(), output: limits["max_output_tokens"].as_u64() },
        api: ENDPOINTS
            .iter()
            .find(|(path, _)| endpoints.is_some_and(|all| all.contains(&(*path).into())))
            .map(|(_, api)| *api),
        images: supports["vision"].as_bool(),
        levels: supports["reasoning_effort"].as_array().map(takes),
        ..Facts::default()
    }
}

/// A sign-in by the device flow, which waits for the user to enter a code in their browser.
#[derive(Deserialize)]
struct DeviceCode {
    user_code: String,
    verification_uri: String,
    device_code: String,
    expires_in: u32,
    interval: Option<u32>,
}

#[async_trait]
impl Account for Copilot {
    async fn sign_in(&self, provider: &Provider) -> Result<SignIn, Error> {
        let answer = provider.ask_github("login/device/code", json!({ "scope": "read:user" })).await?;
        let (code, provider) = (DeviceCode::deserialize(&answer).map_err(|_| refusal(&answer))?, provider.clone());
        Ok(SignIn {
            instructions: format!("Open {} and enter the code {}", code.verification_uri, code.user_code),
            outcome: Box::pin(async move { provider.wait_for_token(&code).await }),
        })
    }
}

impl Provider {
    async fn wait_for_token(&self, sign_in: &DeviceCode) -> Result<String, Error> {
        let deadline = Instant::now() + Duration::from_secs(sign_in.expires_in.into());
        let mut interval = Duration::from_secs(sign_in.interval.unwrap_or(5).max(1).into());
        let grant =
            json!({ "device_code": sign_in.device_code, "grant_type": "urn:ietf:params:oauth:grant-type:device_code" });
        while Instant::now() < deadline {
            tokio::time::sleep(interval).await;
            let answer = match self.ask_github("login/oauth/access_token", grant.clone()).await {
                Err(error) if matches!(error.remedy, Remedy::Retry(_)) => continue,
                answer => answer?,
            };
            match (answer["access_token"].as_str(), answer["error"].as_str()) {
                (Some(token), _) => return Ok(token.to_owned()),
                (_, Some("authorization_pending")) => {}
                (_, Some("slow_down")) => {
                    interval = answer["interval"]
                        .as_u64()
                        .map_or(interval + SLOW_DOWN, |seconds| Duration::from_secs(seconds.clamp(1, 600)))
                }
                _ => return Err(refusal(&answer)),
            }
        }
        Err(Error::fatal("the code has expired; sign in again"))
    }

    async fn ask_github(&self, path: &str, mut body: Value) -> Result<Value, Error> {
        let options = &self.settings.options;
        let client_id = options.client_id.as_deref().or(self.variable(CLIENT_ID_VARIABLE)).ok_or_else(|| {
            Error::fatal(format!(
                "signing in needs the client id of a GitHub OAuth app with the device flow enabled. \
                 Set provider.{}.options.clientId or {CLIENT_ID_VARIABLE}",
                self.name
            ))
        })?;
        body["client_id"] = client_id.into();
        let mut github = self.clone();
        (github.key, github.api) = (None, Api::Chat);
        github.address = Some(options.auth_url.clone().unwrap_or_else(|| "https://github.com".to_owned()));
        github.probe(path, Some(&body)).await
    }
}

fn refusal(answer: &Value) -> Error {
    let why = answer["error_description"].as_str().or(answer["error"].as_str()).unwrap_or("its answer makes no sense");
    Error::fatal(format!("GitHub refused the sign-in: {why}"))
}
