//! Google's application default credentials. The metadata service is never asked.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::LazyLock,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;

use super::{Headers, program::output_of};
use crate::{Error, Provider, http::ask_service, jwt};

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const TOKEN_ADDRESS: &str = "https://oauth2.googleapis.com/token";
/// Google's tokens last an hour, and `gcloud` hands out none with less than a few minutes left.
const LIFETIME: Duration = Duration::from_secs(180);

#[derive(Deserialize, Clone, PartialEq, Eq, Hash)]
pub(super) struct Login {
    #[serde(flatten)]
    kind: Kind,
    token_uri: Option<String>,
    project_id: Option<String>,
    quota_project_id: Option<String>,
}

#[derive(Deserialize, Clone, PartialEq, Eq, Hash)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Kind {
    AuthorizedUser {
        client_id: String,
        client_secret: String,
        refresh_token: String,
    },
    ServiceAccount {
        client_email: String,
        private_key: String,
    },
    /// Federation and impersonation, which are left to `gcloud`.
    #[serde(other)]
    Other,
}

impl Login {
    pub(super) fn of(provider: &Provider) -> Result<Option<Self>, Error> {
        let in_home = || provider.variable("HOME").map(|home| Path::new(home).join(".config/gcloud"));
        let folder = provider.variable("CLOUDSDK_CONFIG").map(PathBuf::from).or_else(in_home);
        let usual =
            folder.map(|folder| folder.join("application_default_credentials.json")).filter(|file| file.exists());
        let Some(file) = provider.variable("GOOGLE_APPLICATION_CREDENTIALS").map(PathBuf::from).or(usual) else {
            return Ok(None);
        };
        let failed = |why: &dyn std::fmt::Display| Error::fatal(format!("cannot read {}: {why}", file.display()));
        let text = std::fs::read_to_string(&file).map_err(|error| failed(&error))?;
        serde_json::from_str(text.trim_start_matches('\u{FEFF}'))
            .map_err(|_| failed(&"it holds no credentials of Google's"))
    }

    pub(super) fn project(self) -> Option<String> {
        self.project_id.or(self.quota_project_id)
    }

    pub(super) async fn headers(&self, provider: &Provider) -> Result<Headers, Error> {
        static TOKENS: LazyLock<Mutex<HashMap<Login, (Instant, String)>>> = LazyLock::new(Mutex::default);
        let known = TOKENS.lock().get(self).filter(|(at, _)| at.elapsed() < LIFETIME).cloned();
        let (at, token) = match known {
            Some(known) => known,
            None => (Instant::now(), self.token(provider).await?),
        };
        let payer = self.quota_project_id.clone().map(|project| ("x-goog-user-project", project));
        let headers = [("authorization", format!("Bearer {token}"))].into_iter().chain(payer).collect();
        TOKENS.lock().insert(self.clone(), (at, token));
        Ok(headers)
    }

    async fn token(&self, provider: &Provider) -> Result<String, Error> {
        let address = self.token_uri.as_deref().unwrap_or(TOKEN_ADDRESS);
        let form = match &self.kind {
            Kind::AuthorizedUser { client_id, client_secret, refresh_token } => json!({
                "grant_type": "refresh_token", "client_id": client_id, "client_secret": client_secret,
                "refresh_token": refresh_token,
            }),
            Kind::ServiceAccount { client_email, private_key } => {
                let claims = json!({ "iss": client_email, "scope": SCOPE, "aud": address, "iat": jwt::now(), "exp": jwt::now() + 3600 });
                let assertion = jwt::sign(&claims, private_key)
                    .ok_or_else(|| Error::fatal(format!("the key of {client_email} is damaged")))?;
                json!({ "grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": assertion })
            }
            Kind::Other => {
                let printed = output_of(provider, "gcloud auth application-default print-access-token", "").await;
                return printed.map_err(|why| Error::fatal(format!("cannot get a token from gcloud: {why}")));
            }
        };
        let answer = ask_service(address, |client, url| client.post(url).form(&form)).await.map_err(|error| {
            let advice =
                if error.is_outage() { "" } else { ". Run `gcloud auth application-default login`, or get a new key" };
            Error { message: format!("{error}{advice}"), ..error }
        })?;
        answer["access_token"].as_str().map(str::to_owned).ok_or_else(|| Error::fatal("Google gave no token"))
    }
}
