//! The tokens of a ChatGPT sign-in. A refresh token works once, so one process at a time renews them.

use std::fs::{self, File};

use pairls_config::KeyPlace;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Error, Provider, http::ask_service, jwt};

pub(super) const RESOURCE: &str = "https://api.openai.com/v1";
const ISSUER: &str = "https://auth.openai.com";
const MARGIN_SECONDS: u64 = 120;

/// Stored as JSON, in the place of a key.
#[derive(Serialize, Deserialize)]
pub(super) struct Tokens<Text = String> {
    pub(super) access: Text,
    pub(super) refresh: Text,
    pub(super) client_id: Text,
    expires_at: u64,
}

impl Tokens {
    pub(super) fn granted(answer: &Value, client_id: String, old_refresh: Option<&str>) -> Result<Self, Error> {
        let pair = answer["access_token"].as_str().zip(answer["refresh_token"].as_str().or(old_refresh));
        let (access, refresh) = pair.ok_or_else(|| Error::fatal("OpenAI's answer has no tokens"))?;
        let expires_at = jwt::now().saturating_add(answer["expires_in"].as_u64().unwrap_or(3600));
        Ok(Self { access: access.to_owned(), refresh: refresh.to_owned(), client_id, expires_at })
    }

    pub(super) fn as_secret(&self) -> String {
        json!(self).to_string()
    }

    pub(super) fn secrets_in(stored: &str) -> Vec<&str> {
        serde_json::from_str(stored)
            .map(|Tokens::<&str> { access, refresh, .. }| vec![access, refresh])
            .unwrap_or_default()
    }

    /// As they are now, since another process may have renewed them.
    pub(super) fn stored(provider: &Provider) -> Result<Self, Error> {
        let all = provider.machine.credentials.all().map_err(|error| Error::fatal(format!("{error:#}")))?;
        let tokens = all.get(&provider.name).and_then(|secret| serde_json::from_str(secret).ok());
        tokens.ok_or_else(|| signed_out(provider, "you are not signed in"))
    }

    /// Renewed, if the access token is near its end or is the one that was `refused`.
    pub(super) async fn valid(provider: &Provider, refused: &str) -> Result<Self, Error> {
        let tokens = Self::stored(provider)?;
        if tokens.is_good(refused) {
            return Ok(tokens);
        }
        // A task of its own, since a cancel between the answer and its saving would sign the user out.
        let (provider, refused) = (provider.clone(), refused.to_owned());
        let renewal = tokio::spawn(async move { Self::renew(&provider, &refused).await });
        renewal.await.map_err(|panic| Error::fatal(panic.to_string()))?
    }

    fn is_good(&self, refused: &str) -> bool {
        self.access != refused && self.expires_at > jwt::now() + MARGIN_SECONDS
    }

    async fn renew(provider: &Provider, refused: &str) -> Result<Self, Error> {
        let folder = provider.machine.state.clone();
        let lock = tokio::task::spawn_blocking(move || {
            fs::create_dir_all(&folder)?;
            File::create(folder.join("chatgpt.lock")).and_then(|file| file.lock().map(|()| file))
        });
        let _lock = lock
            .await
            .map_err(Into::into)
            .flatten()
            .map_err(|error| Error::fatal(format!("cannot renew the sign-in: {error}")))?;
        let old = Self::stored(provider)?;
        if old.is_good(refused) {
            return Ok(old);
        }
        let grant = json!({ "grant_type": "refresh_token", "refresh_token": old.refresh });
        let answer = match request_tokens(provider, &old.client_id, grant).await {
            Err(error) if !error.is_outage() => {
                return Err(signed_out(provider, &format!("your sign-in has ended ({})", error.reason())));
            }
            answer => answer?,
        };
        let new = Self::granted(&answer, old.client_id, Some(&old.refresh))?;
        let saved = provider.machine.credentials.set(&provider.name, &new.as_secret(), KeyPlace::Keyring);
        saved.map(|_| new).map_err(|error| Error::fatal(format!("{error:#}")))
    }
}

pub(super) fn issuer(provider: &Provider) -> &str {
    provider.settings.options.auth_url.as_deref().unwrap_or(ISSUER).trim_end_matches('/')
}

pub(super) async fn request_tokens(provider: &Provider, client_id: &str, mut grant: Value) -> Result<Value, Error> {
    (grant["client_id"], grant["resource"]) = (client_id.into(), RESOURCE.into());
    ask_service(&format!("{}/api/accounts/oauth/token", issuer(provider)), |client, url| client.post(url).form(&grant))
        .await
}

fn signed_out(provider: &Provider, why: &str) -> Error {
    Error { status: Some(401), ..Error::fatal(format!("{why}. Run `pairls auth login {}`", provider.name)) }
}
