//! The proxies that the usual variables name.

use reqwest::{NoProxy, Proxy, Url};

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
