//! Sends a request to a provider.

use std::{error::Error as _, net::IpAddr, sync::OnceLock, time::Duration};

use reqwest::{
    Client, Response, Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use serde_json::Value;

use crate::{Error, Provider, Remedy};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_ERROR_BYTES: usize = 64 * 1024;

impl Provider {
    /// A POST if there is a body, else a GET. Any status but success is an error.
    pub(crate) async fn send(&self, path: &str, body: Option<&Value>) -> Result<Response, Error> {
        let url = self.url(path)?;
        let client = client_for(&url)?;
        let request = match body {
            Some(body) => client.post(url).json(body),
            None => client.get(url),
        };
        let mut response = request.headers(self.all_headers()?).send().await.map_err(|error| self.failure(error))?;
        if response.status().is_success() {
            return Ok(response);
        }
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
        Err(Error::from_response(&self.name, response.status(), response.headers(), &body))
    }

    fn all_headers(&self) -> Result<HeaderMap, Error> {
        let own = self.api.codec().headers(self.key.as_deref());
        let configured = self.headers.iter().map(|(name, value)| (name.as_str(), value.clone()));
        let mut headers = HeaderMap::new();
        for (name, value) in own.into_iter().chain(configured) {
            let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
                return Err(Error::fatal(format!(
                    "the `{name}` header for {} has a character that HTTP forbids",
                    self.name
                )));
            };
            headers.insert(name, value);
        }
        Ok(headers)
    }

    pub(crate) fn failure(&self, error: reqwest::Error) -> Error {
        let origin = self.url("").map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        let remedy =
            if error.is_connect() && self.is_on_this_machine() { Remedy::Reconnect } else { Remedy::Retry(None) };
        let error = error.without_url();
        let cause = std::iter::successors(error.source(), |&cause| cause.source()).last().unwrap_or(&error);
        Error { remedy, message: format!("cannot reach {} at {origin}: {cause}", self.name) }
    }

    pub(crate) fn is_on_this_machine(&self) -> bool {
        self.url("").is_ok_and(|url| is_local(&url))
    }
}

fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback() || address.is_unspecified())
}

/// A server on this machine needs no proxy, nor the system's certificates, which take a while to load.
fn client_for(url: &Url) -> Result<Client, Error> {
    static CLIENTS: [OnceLock<Result<Client, Error>>; 2] = [OnceLock::new(), OnceLock::new()];
    let is_direct = url.scheme() == "http" && is_local(url);
    let build = || {
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but the alternative is a much larger C build"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = Client::builder()
            .user_agent(concat!("pairls/", env!("CARGO_PKG_VERSION")))
            // A redirect would carry the key to another host.
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT);
        let builder = if is_direct { builder.no_proxy().tls_certs_only([]) } else { builder };
        builder.build().map_err(|error| Error::fatal(format!("cannot set up HTTPS: {error:?}")))
    };
    CLIENTS[usize::from(is_direct)].get_or_init(build).clone()
}
