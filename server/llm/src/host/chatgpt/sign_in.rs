//! Sign in with ChatGPT: OpenID Connect in the user's browser, with a client that is registered on the way.

use std::{collections::HashMap, fs, io, time::Duration};

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use pairls_net::{RedirectListener, open_browser};
use reqwest::Url;
use ring::{digest, rand};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    ChatGpt,
    tokens::{RESOURCE, Tokens, issuer, request_tokens},
};
use crate::{Error, Provider, SignIn, account::Account, http::ask_service, jwt};

pub(crate) const CALLBACK_PATH: &str = "/auth/callback";
const USUAL_PORT: u16 = 1455;
/// Asks OpenAI to register a client for this user and machine.
const NEW_CLIENT: &str = "dynamic_agent_client";
const PLAN_SCOPE: &str = "chatgpt.tokens.use.direct";
const PATIENCE: Duration = Duration::from_secs(600);

/// How OpenAI knows this installation. It outlasts a sign-out, so that the user's list of apps gets no second entry.
#[derive(Serialize, Deserialize)]
struct Registration {
    host_id: String,
    client_id: Option<String>,
}

struct Attempt {
    provider: Provider,
    listener: RedirectListener,
    registration: Registration,
    state: String,
    nonce: String,
    verifier: String,
}

#[async_trait]
impl Account for ChatGpt {
    async fn sign_in(&self, provider: &Provider) -> Result<SignIn, Error> {
        let attempt =
            Attempt::new(provider).await.map_err(|error| Error::fatal(format!("cannot begin the sign-in: {error}")))?;
        let page = attempt.page()?;
        open_browser(&provider.machine.environment, page.as_str());
        let late = |_| Error::fatal("the sign-in was not finished within ten minutes; start it again");
        Ok(SignIn {
            instructions: format!(
                "Continue with ChatGPT at <{page}>. If your browser is on another machine, it ends at an address that \
                 does not load. Give that address to `/auth {0}`, or to `pairls auth login {0}` where it waits",
                provider.name
            ),
            outcome: Box::pin(async move { tokio::time::timeout(PATIENCE, attempt.finish()).await.map_err(late)? }),
        })
    }

    async fn sign_out(&self, provider: &Provider) -> Result<(), Error> {
        let tokens = Tokens::stored(provider)?;
        let form =
            json!({ "token": tokens.refresh, "token_type_hint": "refresh_token", "client_id": tokens.client_id });
        let address = published(provider, "revocation_endpoint").await?;
        ask_service(&address, |client, url| client.post(url).form(&form)).await.map(drop)
    }
}

impl Attempt {
    async fn new(provider: &Provider) -> io::Result<Self> {
        let listener = match RedirectListener::bind(USUAL_PORT, CALLBACK_PATH).await {
            Err(_) => RedirectListener::bind(0, CALLBACK_PATH).await,
            listener => listener,
        };
        let secret = || random::<32>().map(|bytes| BASE64_URL_SAFE_NO_PAD.encode(bytes));
        let (state, nonce, verifier) = (secret()?, secret()?, secret()?);
        let registration = Registration::of(provider)?;
        Ok(Self { provider: provider.clone(), listener: listener?, registration, state, nonce, verifier })
    }

    fn page(&self) -> Result<Url, Error> {
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(digest::digest(&digest::SHA256, self.verifier.as_bytes()));
        let known_client = self.registration.client_id.as_deref();
        let query = [
            ("client_id", known_client.unwrap_or(NEW_CLIENT)),
            ("ext_agent_host_id", &self.registration.host_id),
            ("response_type", "code"),
            ("redirect_uri", self.listener.address()),
            ("scope", &format!("openid profile email offline_access resource.invoke {PLAN_SCOPE}")),
            ("resource", RESOURCE),
            ("state", &self.state),
            ("nonce", &self.nonce),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ];
        let name = known_client.is_none().then_some(("agent_name_hint", "pairls"));
        let address = format!("{}/api/accounts/authorize", issuer(&self.provider));
        Url::parse_with_params(&address, query.into_iter().chain(name))
            .map_err(|_| Error::fatal(format!("`{address}` is no URL")))
    }

    async fn finish(mut self) -> Result<String, Error> {
        let refused = |why: &str| Error::fatal(format!("the sign-in failed: {why}"));
        let mut answer = self.browsers_answer().await.map_err(|error| refused(&error.to_string()))?;
        // The client may be another account's, or one that the user has removed. The next attempt registers anew.
        let known_client = self.registration.client_id.take();
        self.registration.save(&self.provider).map_err(|error| refused(&error.to_string()))?;
        let Some(code) = answer.remove("code") else {
            return Err(refused(
                answer.get("error_description").or(answer.get("error")).map_or("no code came", |why| why),
            ));
        };
        let client_id = match (known_client, answer.remove("client_id")) {
            (Some(known), Some(given)) if known != given => return Err(refused("the answer is for another app")),
            (known, given) => known.or(given).ok_or_else(|| refused("OpenAI registered no client"))?,
        };
        let grant = json!({
            "grant_type": "authorization_code", "code": code, "code_verifier": self.verifier,
            "redirect_uri": self.listener.address(),
        });
        let granted = request_tokens(&self.provider, &client_id, grant).await?;
        if !self.is_ours(&granted, &client_id).await? {
            return Err(refused("its identity token is not valid"));
        }
        self.registration.client_id = Some(client_id.clone());
        self.registration.save(&self.provider).map_err(|error| refused(&error.to_string()))?;
        if !granted["scope"].as_str().is_some_and(|scopes| scopes.split(' ').any(|scope| scope == PLAN_SCOPE)) {
            return Err(refused("pairls was not allowed to use your plan. Sign in again, and allow that"));
        }
        Tokens::granted(&granted, client_id, None).map(|tokens| tokens.as_secret())
    }

    /// Any program or page can visit the address, but only the right one knows the state.
    async fn browsers_answer(&self) -> io::Result<HashMap<String, String>> {
        loop {
            let visit = Url::parse(&self.listener.next_visit().await?);
            let query: HashMap<_, _> = visit.iter().flat_map(|url| url.query_pairs().into_owned()).collect();
            if query.get("state") == Some(&self.state) {
                return Ok(query);
            }
        }
    }

    async fn is_ours(&self, granted: &Value, client_id: &str) -> Result<bool, Error> {
        let keys = ask_service(&published(&self.provider, "jwks_uri").await?, |client, url| client.get(url)).await?;
        let claims =
            granted["id_token"].as_str().and_then(|token| jwt::verified_claims(token, &keys)).unwrap_or_default();
        let audience = claims["aud"].as_array().map_or(std::slice::from_ref(&claims["aud"]), Vec::as_slice);
        Ok(claims["iss"].as_str().map(|own| own.trim_end_matches('/')) == Some(issuer(&self.provider))
            && audience.contains(&client_id.into())
            && claims["nonce"] == *self.nonce
            && claims["exp"].as_u64() > Some(jwt::now()))
    }
}

impl Registration {
    fn of(provider: &Provider) -> io::Result<Self> {
        if let Some(known) = fs::read(Self::file(provider)).ok().and_then(|json| serde_json::from_slice(&json).ok()) {
            return Ok(known);
        }
        let new = Self {
            host_id: uuid::Builder::from_random_bytes(random()?).into_uuid().urn().to_string(),
            client_id: None,
        };
        new.save(provider).map(|()| new)
    }

    fn save(&self, provider: &Provider) -> io::Result<()> {
        crate::cache::save(&Self::file(provider), self)
    }

    fn file(provider: &Provider) -> std::path::PathBuf {
        provider.machine.state.join(format!("{}-registration.json", crate::provider::escaped(&provider.name)))
    }
}

/// An address that the issuer's OpenID configuration gives.
async fn published(provider: &Provider, name: &str) -> Result<String, Error> {
    let address = format!("{}/.well-known/openid-configuration", issuer(provider));
    let configuration = ask_service(&address, |client, url| client.get(url)).await?;
    configuration[name].as_str().map(str::to_owned).ok_or_else(|| Error::fatal(format!("{address} has no `{name}`")))
}

fn random<const BYTES: usize>() -> io::Result<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    rand::SecureRandom::fill(&rand::SystemRandom::new(), &mut bytes)
        .map_err(|_| io::Error::other("the system gives no random numbers"))?;
    Ok(bytes)
}
