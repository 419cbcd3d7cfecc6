//! HTTP clients, which are made once and shared.

use std::{error::Error as _, net::IpAddr, sync::OnceLock, time::Duration};

use reqwest::{Client, ClientBuilder, Url, redirect::Policy};

use crate::proxy;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Debug, Clone, thiserror::Error)]
#[error("cannot set up HTTPS: {0}")]
pub struct TlsError(String);

impl From<reqwest::Error> for TlsError {
    fn from(error: reqwest::Error) -> Self {
        Self(cause(error))
    }
}

pub fn client_builder() -> ClientBuilder {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but the alternative is a much larger C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder =
        Client::builder().user_agent(concat!("pairls/", env!("CARGO_PKG_VERSION"))).connect_timeout(CONNECT_TIMEOUT);
    proxy::overlooked().into_iter().fold(builder, ClientBuilder::proxy)
}

/// A server on this machine needs no proxy, nor the system's certificates, which take a while to load.
pub fn client_for(url: &Url, follows_redirects: bool) -> Result<Client, TlsError> {
    static CLIENTS: [[OnceLock<Result<Client, TlsError>>; 2]; 2] = [const { [OnceLock::new(), OnceLock::new()] }; 2];
    let is_direct = url.scheme() == "http" && is_local(url);
    let build = || {
        let builder = client_builder().redirect(if follows_redirects { Policy::default() } else { Policy::none() });
        Ok(if is_direct { builder.no_proxy().tls_certs_only([]) } else { builder }.build()?)
    };
    CLIENTS[usize::from(is_direct)][usize::from(follows_redirects)].get_or_init(build).clone()
}

pub fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback() || address.is_unspecified())
}

/// The innermost reason, with no address, since that can hold a secret.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    std::iter::successors(error.source(), |&cause| cause.source()).last().unwrap_or(&error).to_string()
}
