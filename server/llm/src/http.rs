//! Sends a request to a provider.

use std::{error::Error as _, net::IpAddr, sync::OnceLock, time::Duration};

use reqwest::{
    Client, RequestBuilder, Response, Url,
    header::{CONTENT_TYPE, HeaderName, HeaderValue},
    redirect::Policy,
};
use tokio_util::bytes::Bytes;

use crate::{Error, Provider, Remedy, host::Headers, settings::Api};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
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
        // A redirect would carry the key to another host.
        let client = client_for(&url, false)?;
        let request = match body {
            Some(body) => client.post(url).header(CONTENT_TYPE, "application/json").body(body),
            None => client.get(url),
        };
        let mut request = request.build().map_err(|error| self.failure(error))?;
        let own = self.host().credentials(self, api, &request).await?.into_iter().chain(headers);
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
        let sent = crate::wire::spawn(async move { client.execute(request).await }).await;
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
        let mut body = String::from_utf8_lossy(&body).into_owned();
        // Some servers quote the key that they refuse.
        if let Some(key) = self.key.as_ref().filter(|key| key.len() >= 8) {
            body = body.replace(key, "[your key]");
        }
        let mut error = Error::from_response(&self.name, response.status(), response.headers(), &body);
        error.message.extend(self.host().advice(response.status().as_u16()).iter().flat_map(|advice| [". ", advice]));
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
    serde_json::from_slice(&body).map_err(|_| "is not JSON".to_owned())
}

/// The innermost reason, with no address, since that can hold a secret.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    std::iter::successors(error.source(), |&cause| cause.source()).last().unwrap_or(&error).to_string()
}

/// An address as the log has it: with no password or query.
pub(crate) fn shown(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path()
}

/// A GET of something public.
pub(crate) fn fetch(address: &str) -> Result<RequestBuilder, Error> {
    let url = Url::parse(address).map_err(|_| Error::fatal(format!("`{address}` is no URL")))?;
    Ok(client_for(&url, true)?.get(url))
}

pub fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback() || address.is_unspecified())
}

pub fn client_builder() -> reqwest::ClientBuilder {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but the alternative is a much larger C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().user_agent(concat!("pairls/", env!("CARGO_PKG_VERSION"))).connect_timeout(CONNECT_TIMEOUT)
}

/// A server on this machine needs no proxy, nor the system's certificates, which take a while to load.
pub fn client_for(url: &Url, follows_redirects: bool) -> Result<Client, Error> {
    static CLIENTS: [[OnceLock<Result<Client, Error>>; 2]; 2] = [const { [OnceLock::new(), OnceLock::new()] }; 2];
    let is_direct = url.scheme() == "http" && is_local(url);
    let build = || {
        let builder = client_builder().redirect(if follows_redirects { Policy::default() } else { Policy::none() });
        let builder = if is_direct { builder.no_proxy().tls_certs_only([]) } else { builder };
        builder.build().map_err(|error| Error::fatal(format!("cannot set up HTTPS: {error:?}")))
    };
    CLIENTS[usize::from(is_direct)][usize::from(follows_redirects)].get_or_init(build).clone()
}
