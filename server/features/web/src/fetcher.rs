//! One request, with its redirects, each of which needs the same permission as the first.

use std::{sync::OnceLock, time::Duration};

use anyhow::{Context as _, anyhow, bail};
use pairls_agent::{Action, Call, Context, Effect};
use reqwest::{
    Client, Method, StatusCode,
    header::{CONTENT_TYPE, HeaderMap, LOCATION},
    redirect::Policy,
};
use serde_json::Value;
use url::Url;

use crate::{addresses::OnlyPublic, is_private, web_address};

const MAX_REDIRECTS: usize = 10;
const MAX_BYTES: usize = 20 << 20;
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Fetcher {
    pub context: Context,
    /// What need not be asked about again. It is held while the user is asked, so that they are asked once.
    granted: tokio::sync::Mutex<Vec<Effect>>,
    /// Whether the user has asked for work that must reach hosts which nobody can name beforehand.
    roams: bool,
}

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    /// They go only to the origin of `url`.
    pub headers: Vec<(String, String)>,
    pub body: Option<String>,
    /// Whether `url` is from the user's own settings, and so may be private.
    pub is_configured: bool,
}

pub struct Response {
    /// After any redirects.
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
}

impl Request {
    pub fn get(url: Url) -> Self {
        Self { method: Method::GET, url, headers: Vec::new(), body: None, is_configured: false }
    }

    /// To a service's own address, or to the one that the settings give in its place.
    pub fn to_service(address: &str) -> anyhow::Result<Self> {
        Ok(Self {
            is_configured: true,
            ..Self::get(web_address(address).map_err(|_| anyhow!("its address in the settings is wrong"))?)
        })
    }

    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_owned(), value.into()));
        self
    }

    pub fn query(mut self, name: &str, value: &str) -> Self {
        self.url.query_pairs_mut().append_pair(name, value);
        self
    }

    pub fn posting(self, body: &Value) -> Self {
        Self { method: Method::POST, body: Some(body.to_string()), ..self }.header("content-type", "application/json")
    }

    pub fn host(&self) -> String {
        self.url.host_str().unwrap_or_default().to_owned()
    }
}

impl Response {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// Such as `text/html`.
    pub fn kind(&self) -> String {
        self.header(CONTENT_TYPE.as_str()).split(';').next().unwrap_or_default().trim().to_lowercase()
    }

    /// Null if it is no JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap_or_default()
    }

    pub fn successful(self) -> anyhow::Result<Self> {
        if self.status.is_success() {
            return Ok(self);
        }
        let (json, host) = (self.json(), self.url.host_str().unwrap_or_default());
        let said = [
            &json["error"]["message"],
            &json["error_description"],
            &json["description"],
            &json["message"],
            &json["error"],
            &json["errors"],
        ];
        let said = said.iter().filter(|part| !part.is_null() && part.get("message").is_none());
        let said: String =
            said.map(|part| format!(": {}", part.as_str().map_or_else(|| part.to_string(), str::to_owned))).collect();
        bail!("{host} answered {}{}", self.status, &said[..said.floor_char_boundary(600)])
    }
}

impl Fetcher {
    /// It has the permissions that the call has, and asks for any other.
    pub fn of(call: &Call) -> Self {
        let connection = |effect: &Effect| {
            if let Effect::Send(host) = effect { Effect::Connect(host.clone()) } else { effect.clone() }
        };
        Self {
            context: Context::clone(call),
            granted: call.effects.iter().map(connection).collect::<Vec<_>>().into(),
            roams: false,
        }
    }

    /// For a command of the user's. It reaches any public host that no rule forbids.
    pub fn roaming(context: &Context) -> Self {
        Self { context: context.clone(), granted: Vec::new().into(), roams: true }
    }

    /// For the host of a service that the call has leave to use under another name.
    pub fn also(mut self, host: String) -> Self {
        self.granted.get_mut().push(Effect::Connect(host));
        self
    }

    /// Returns whether the address is private. `is_configured` says that it may be.
    pub async fn admit(&self, url: &Url, is_configured: bool) -> anyhow::Result<bool> {
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        // Even looking a name up tells its owner something.
        self.need(Effect::Connect(host.to_owned()), url).await?;
        let is_private = is_private(url).await;
        if is_private && !is_configured {
            self.need(Effect::Private(format!("{host}:{}", url.port_or_known_default().unwrap_or_default())), url)
                .await?;
        }
        Ok(is_private)
    }

    async fn need(&self, effect: Effect, url: &Url) -> anyhow::Result<()> {
        let mut granted = self.granted.lock().await;
        let is_free = self.roams
            && matches!(effect, Effect::Connect(_))
            && self.context.policy().judge(&effect).action != Action::Deny;
        if !is_free && !granted.contains(&effect) {
            self.context.authorize(std::slice::from_ref(&effect), Some(url.as_str())).await?;
            granted.push(effect);
        }
        Ok(())
    }

    /// Any status is a response.
    pub async fn send(&self, mut request: Request) -> anyhow::Result<Response> {
        for _ in 0..=MAX_REDIRECTS {
            let (response, next) = self.step(request).await?;
            let Some(next) = next else { return Ok(response) };
            request = next;
        }
        bail!("it redirects more than {MAX_REDIRECTS} times")
    }

    /// With the request that a redirect asks for.
    pub async fn step(&self, mut request: Request) -> anyhow::Result<(Response, Option<Request>)> {
        let client = if self.admit(&request.url, request.is_configured).await? {
            pairls_net::client_for(&request.url, false)?
        } else {
            public_client()?
        };
        let exchange =
            self.context.cancel().run_until_cancelled(tokio::time::timeout(PATIENCE, exchange(&client, &request)));
        let silent = || format!("{} did not finish answering within {} s", request.host(), PATIENCE.as_secs());
        let response = exchange.await.context("interrupted")?.ok().with_context(silent)??;
        let location = response.header(LOCATION.as_str());
        if !response.status.is_redirection() || location.is_empty() {
            return Ok((response, None));
        }
        let next = web_address(response.url.join(location)?.as_str()).context("it redirects elsewhere")?;
        if !matches!(response.status, StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT)
            && request.method != Method::HEAD
        {
            (request.method, request.body) = (Method::GET, None);
        }
        if next.origin() != request.url.origin() {
            anyhow::ensure!(
                request.body.is_none(),
                "it redirects to {next}, and the request is not sent there again automatically"
            );
            request = Request::get(next.clone());
        }
        Ok((response, Some(Request { url: next, ..request })))
    }
}

fn public_client() -> anyhow::Result<Client> {
    static CLIENT: OnceLock<Result<Client, pairls_net::TlsError>> = OnceLock::new();
    let build = || Ok(pairls_net::client_builder().redirect(Policy::none()).dns_resolver(OnlyPublic).build()?);
    Ok(CLIENT.get_or_init(build).clone()?)
}

async fn exchange(client: &Client, request: &Request) -> anyhow::Result<Response> {
    let failed = |error| anyhow!("cannot reach {}: {}", request.host(), pairls_net::cause(error));
    let builder = client.request(request.method.clone(), request.url.clone());
    let builder = request.headers.iter().fold(builder, |builder, (name, value)| builder.header(name, value));
    let builder = request.body.iter().fold(builder, |builder, body| builder.body(body.clone()));
    let (mut response, mut bytes) = (builder.send().await.map_err(failed)?, Vec::new());
    let too_large = || anyhow!("the answer is larger than {} MiB", MAX_BYTES >> 20);
    if response.content_length().is_some_and(|length| length > MAX_BYTES as u64) {
        return Err(too_large());
    }
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        bytes.extend(chunk);
        if bytes.len() > MAX_BYTES {
            return Err(too_large());
        }
    }
    Ok(Response {
        url: request.url.clone(),
        status: response.status(),
        headers: std::mem::take(response.headers_mut()),
        bytes,
    })
}
