//! Sends a request to a provider.

use pairls_net::{cause, client_for, is_local};
use reqwest::{
    Client, Request, RequestBuilder, Response, Url,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderName, HeaderValue},
};
use tokio_util::bytes::Bytes;

use crate::{Error, Provider, Remedy, host::Headers, settings::Api};

const SERVICE_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(30);
const MAX_ERROR_BYTES: usize = 64 * 1024;
const MAX_JSON_BYTES: usize = 64 * 1024 * 1024;

impl Provider {
    /// A POST if there is a body, else a GET. Any status but success is an error.
    pub(crate) async fn send(
        &self,
        api: Api,
        url: Url,
        body: Option<Bytes>,
        headers: Headers,
    ) -> Result<Response, Error> {
        let request = || self.request(api, url.clone(), body.clone(), &headers);
        let (client, first) = request().await?;
        let proof =
            first.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned();
        match self.execute(client, first).await {
            Err(error) if error.status == Some(401) && self.host().renew(self, &proof).await? => {
                let (client, second) = request().await?;
                self.execute(client, second).await
            }
            answer => answer,
        }
    }

    async fn request(
        &self,
        api: Api,
        url: Url,
        body: Option<Bytes>,
        headers: &Headers,
    ) -> Result<(Client, Request), Error> {
        // A redirect would carry the key to another host.
        let client = client_for(&url, false)?;
        let request = match body {
            Some(body) => client.post(url).header(CONTENT_TYPE, "application/json").body(body),
            None => client.get(url),
        };
        let mut request = request.build().map_err(|error| self.failure(error))?;
        let own = self.host().credentials(self, api, &request).await?.into_iter().chain(headers.clone());
        for (name, value) in
            own.chain(self.settings.options.headers.iter().map(|(name, value)| (name.as_str(), value.clone())))
        {
            let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
                return Err(Error::fatal(format!(
                    "the `{name}` header for {} has a character that HTTP forbids",
                    self.name
                )));
            };
            request.headers_mut().insert(name, value);
        }
        Ok((client, request))
    }

    async fn execute(&self, client: Client, request: Request) -> Result<Response, Error> {
        let sent = crate::io_thread::spawn(async move { client.execute(request).await }).await;
        let response = sent.map_err(|panic| Error::fatal(panic.to_string()))?.map_err(|error| self.failure(error))?;
        if response.status().is_success() { Ok(response) } else { Err(self.refusal(response).await) }
    }

    async fn refusal(&self, mut response: Response) -> Error {
        let mut body = Vec::new();
        while body.len() < MAX_ERROR_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend(chunk);
        }
        let body = String::from_utf8_lossy(&body);
        self.explained(Error::from_response(&self.name, response.status(), response.headers(), &body))
    }

    /// With the host's advice, and without the key, which some servers quote.
    pub(crate) fn explained(&self, mut error: Error) -> Error {
        for secret in self.secrets().filter(|secret| secret.len() >= 8) {
            error.message = error.message.replace(secret, "[your key]");
        }
        if let Some(advice) = self.host().advice(&error) {
            error.message = format!("{}. {advice}", error.message.trim_end_matches('.'));
        }
        error
    }

    pub(crate) fn failure(&self, error: reqwest::Error) -> Error {
        let url = error.url().cloned().or_else(|| self.url(self.api, "").ok());
        let origin = url.as_ref().map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        let remedy = if error.is_connect() && url.as_ref().is_some_and(is_local) {
            Remedy::Reconnect
        } else {
            Remedy::Retry(None)
        };
        Error { remedy, status: None, message: format!("cannot reach {} at {origin}: {}", self.name, cause(error)) }
    }
}

/// The error goes on from "it".
pub(crate) async fn json(mut response: Response) -> Result<serde_json::Value, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| format!("broke off: {}", cause(error)))? {
        body.extend(chunk);
        if body.len() > MAX_JSON_BYTES {
            return Err(format!("is larger than {} MiB", MAX_JSON_BYTES >> 20));
        }
    }
    serde_json::from_slice(if body.is_empty() { b"null" } else { &body }).map_err(|_| "is not JSON".to_owned())
}

/// An address as the log has it: with no password or query.
pub(crate) fn shown(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path()
}

/// The JSON that a sign-in service answers with. A refusal is an error that has the service's reason.
pub(crate) async fn ask_service(
    address: &str,
    prepare: impl FnOnce(&Client, Url) -> RequestBuilder,
) -> Result<serde_json::Value, Error> {
    let url = Url::parse(address).map_err(|_| Error::fatal(format!("`{address}` is no URL")))?;
    let host = url.host_str().unwrap_or_default().to_owned();
    let unreachable = |error| Error::transient(format!("cannot reach {host}: {}", cause(error)));
    let request = prepare(&client_for(&url, false)?, url).header("accept", "application/json").timeout(SERVICE_TIMEOUT);
    let response = request.send().await.map_err(unreachable)?;
    let (status, headers) = (response.status(), response.headers().clone());
    let answer = json(response).await;
    match answer {
        _ if !status.is_success() => {
            Err(Error::from_response(&host, status, &headers, &answer.unwrap_or_default().to_string()))
        }
        answer => answer.map_err(|why| Error::transient(format!("the answer of {host} {why}"))),
    }
}

/// A GET of something public.
pub(crate) fn fetch(address: &str) -> Result<RequestBuilder, Error> {
    let url = Url::parse(address).map_err(|_| Error::fatal(format!("`{address}` is no URL")))?;
    Ok(client_for(&url, true)?.get(url))
}
