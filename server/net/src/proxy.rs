//! The proxies that the usual variables name.

use anyhow::bail;
use hyper::Uri;
use hyper_util::client::{
    legacy::connect::{
        HttpConnector,
        proxy::{SocksV5, Tunnel},
    },
    proxy::matcher::Matcher,
};
use reqwest::{NoProxy, Proxy, Url};
use tokio::net::TcpStream;
use tower_service::Service;

type MakeProxy = fn(String) -> reqwest::Result<Proxy>;

/// The first that covers a request is used.
const VARIABLES: [(&str, MakeProxy); 3] =
    [("https_proxy", Proxy::https), ("http_proxy", Proxy::http), ("all_proxy", Proxy::all)];

fn address_in(variable: &str) -> Option<String> {
    [variable.to_uppercase(), variable.to_owned()]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|address| !address.is_empty()))
}

/// Desktops write a SOCKS proxy as `socks://`, which reqwest would pass over to connect directly.
///
/// Naming one proxy stops it from looking for the others, so all are then given.
pub(crate) fn overlooked() -> Vec<Proxy> {
    let named: Vec<_> = VARIABLES.iter().filter_map(|(variable, make)| Some((address_in(variable)?, make))).collect();
    if !named.iter().any(|(address, _)| address.starts_with("socks://")) {
        return Vec::new();
    }
    let proxies =
        named.into_iter().filter_map(|(address, make)| make(address.replacen("socks://", "socks5h://", 1)).ok());
    proxies.map(|proxy| proxy.no_proxy(NoProxy::from_env())).collect()
}

pub fn is_proxy_host(host: &str) -> bool {
    VARIABLES.iter().filter_map(|(variable, _)| address_in(variable)).any(|address| {
        let authority = address.split_once("://").map_or(&*address, |(_, rest)| rest);
        Url::parse(&format!("http://{authority}")).is_ok_and(|proxy| proxy.host_str() == Some(host))
    })
}

/// The proxy that the variables, or else the system's settings, name for `http` or `https`.
pub fn proxy_for(scheme: &str) -> Option<Url> {
    let of_system = || {
        let anywhere = format!("{scheme}://anywhere.invalid").parse().ok()?;
        Some(Matcher::from_system().intercept(&anywhere)?.uri().to_string())
    };
    let address = address_in(&format!("{scheme}_proxy")).or_else(|| address_in("all_proxy")).or_else(of_system)?;
    Url::parse(&if address.contains("://") { address } else { format!("http://{address}") }).ok()
}

/// The hosts and networks that are reached without a proxy, with commas between them.
pub fn proxy_exceptions() -> String {
    address_in("no_proxy").unwrap_or_default()
}

pub struct Proxied {
    pub stream: TcpStream,
    /// If it leads to the proxy itself, as it does for plain HTTP: the headers that each request must add.
    pub headers: Option<String>,
}

/// A bare connection for reaching `origin`. `None` if the user has no proxy for it.
pub async fn connect_by_proxy(origin: &Url) -> anyhow::Result<Option<Proxied>> {
    let named = |variable| address_in(variable).unwrap_or_default().replacen("socks://", "socks5h://", 1);
    let matcher = Matcher::builder().all(named("all_proxy")).http(named("http_proxy")).https(named("https_proxy"));
    let (host, port) = (origin.host_str().unwrap_or_default(), origin.port_or_known_default().unwrap_or_default());
    let target: Uri = format!("{}://{host}:{port}", origin.scheme()).parse()?;
    let Some(proxy) = matcher.no(named("no_proxy")).build().intercept(&target) else { return Ok(None) };
    let (address, mut connector, mut headers) = (proxy.uri().clone(), HttpConnector::new(), None);
    connector.enforce_http(false);
    let stream = match address.scheme_str().unwrap_or_default() {
        "http" if origin.scheme() == "http" => {
            let password = proxy.basic_auth().map(|value| value.to_str()).transpose()?;
            headers = Some(password.map(|value| format!("Proxy-Authorization: {value}\r\n")).unwrap_or_default());
            connector.call(address).await?
        }
        "http" => {
            let tunnel = Tunnel::new(address, connector);
            proxy.basic_auth().into_iter().cloned().fold(tunnel, Tunnel::with_auth).call(target).await?
        }
        "socks5" | "socks5h" => {
            let with_password =
                |socks: SocksV5<_>, (user, password): (&str, &str)| socks.with_auth(user.into(), password.into());
            proxy.raw_auth().into_iter().fold(SocksV5::new(address, connector), with_password).call(target).await?
        }
        other => bail!("a proxy of the kind `{other}` cannot be used for this"),
    };
    Ok(Some(Proxied { stream: stream.into_inner(), headers }))
}
