//! Opens the port.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use anyhow::{Context, anyhow};
use axum::{
    Router,
    body::{Body, HttpBody},
    extract::State,
    middleware,
    response::Response,
};
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use futures::StreamExt;
use pairls_agent::Engine;
use pairls_config::TOKEN_VARIABLE;
use pairls_protocol::ErrorKind;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::{
    HttpSettings,
    guard::{self, Guard},
    listener, routes,
};

pub const USUAL_HOST: &str = "127.0.0.1";
pub const USUAL_PORT: u16 = 9100;

pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    router: Router,
    /// Unless the user has set one, and so knows it.
    made_token: Option<String>,
}

impl Server {
    /// Port 0 is any that is free.
    pub async fn bind(engine: &Engine, host: &str, port: u16) -> anyhow::Result<Self> {
        let given = engine.sources().environment.get(TOKEN_VARIABLE).map(str::trim).filter(|token| !token.is_empty());
        if given.is_some_and(|token| !token.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(ErrorKind::Config.because(format!("{TOKEN_VARIABLE} must be ASCII, with no spaces")).into());
        }
        let token = given.map_or_else(fresh_token, |token| Ok(token.to_owned()))?;
        engine.secrets().learn(TOKEN_VARIABLE, &token);
        let mut settings: HttpSettings = engine.config()?.get();
        settings.allowed_hosts.push(host.to_owned());
        let guard = middleware::from_fn_with_state(Arc::new(Guard::new(&token, settings)), guard::admit);
        let listener = TcpListener::bind((host.trim_matches(['[', ']']), port)).await;
        let listener = listener.with_context(|| format!("cannot listen on port {port} of {host}"))?;
        Ok(Self {
            address: listener.local_addr()?,
            listener,
            router: routes::router(engine)?.layer(guard),
            made_token: given.is_none().then_some(token),
        })
    }

    /// Where the page is. A browser does not send what follows the `#`.
    pub fn url(&self) -> String {
        let ip = if self.address.ip().is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { self.address.ip() };
        let token = self.made_token.as_ref().map(|token| format!("#token={token}")).unwrap_or_default();
        format!("http://{}/{token}", SocketAddr::new(ip, self.address.port()))
    }

    pub fn is_on_loopback(&self) -> bool {
        self.address.ip().is_loopback()
    }

    /// Closes the port once `stop` is cancelled, and ends when the responses under way have.
    pub async fn run(self, stop: CancellationToken) {
        let router = self.router.layer(middleware::map_response_with_state(stop.clone(), cut_off));
        listener::serve(self.listener, router, stop).await;
    }
}

/// A stream of events would otherwise outlive the server.
async fn cut_off(State(stop): State<CancellationToken>, response: Response) -> Response {
    response.map(|body| match body.size_hint().exact() {
        Some(_) => body,
        None => Body::from_stream(body.into_data_stream().take_until(stop.cancelled_owned())),
    })
}

fn fresh_token() -> anyhow::Result<String> {
    let bytes = ring::rand::generate::<[u8; 24]>(&ring::rand::SystemRandom::new());
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes.map_err(|_| anyhow!("the system gives no random numbers"))?.expose()))
}
