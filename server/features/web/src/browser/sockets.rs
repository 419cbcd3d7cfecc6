//! A proxy for a browser's WebSockets alone, since the DevTools protocol cannot hold those for a verdict.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context as _, ensure};
use pairls_net::{connect_by_proxy, is_local, is_public, proxy_exceptions, proxy_for};
use pairls_sandbox::{Upstream, serve_proxy};
use tokio::{
    net::{TcpListener, TcpStream, lookup_host},
    sync::{mpsc, oneshot},
};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

const LOOPBACK: &str = "localhost,127.0.0.0/8,[::1]";

/// How far a page may reach at one host and port.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Leave {
    Refused,
    Public,
    Private,
}

/// Where a WebSocket wants to go, and who waits to hear.
pub(super) type Wish = (Url, oneshot::Sender<Leave>);

pub(super) struct Sockets {
    pub(super) wishes: mpsc::Receiver<Wish>,
    port: u16,
    _serving: AbortOnDropHandle<()>,
}

impl Sockets {
    pub(super) async fn start() -> anyhow::Result<Self> {
        let (listener, (judge, wishes)) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?, mpsc::channel(1));
        let port = listener.local_addr()?.port();
        let serving = tokio::spawn(serve_proxy(listener, move |origin| connect(origin, judge)));
        Ok(Self { wishes, port, _serving: AbortOnDropHandle::new(serving) })
    }

    /// Chromium gives WebSockets to the entry `socks`. Naming that makes it forget the user's proxies, so all are given.
    pub(super) fn flags(&self) -> [String; 2] {
        let [http, https] = ["http", "https"].map(|scheme| in_chromiums_form(proxy_for(scheme)));
        [
            format!("--proxy-server=http={http};https={https};socks=http://127.0.0.1:{}", self.port),
            format!("--proxy-bypass-list={}", bypass_list(&format!("{LOOPBACK},{}", proxy_exceptions()))),
        ]
    }
}

async fn connect(origin: Url, judge: mpsc::Sender<Wish>) -> anyhow::Result<Upstream> {
    let (answer, answered) = oneshot::channel();
    judge.send((origin.clone(), answer)).await.ok().context("the page has been closed")?;
    let leave = answered.await?;
    ensure!(leave != Leave::Refused, "it is not allowed");
    if !is_local(&origin)
        && let Some(proxied) = connect_by_proxy(&origin).await?
    {
        return Ok(Upstream { stream: proxied.stream, proxy_headers: proxied.headers });
    }
    let host = origin.host_str().unwrap_or_default().trim_matches(['[', ']']);
    // Browsers keep these names for this machine, whatever its resolver says.
    let host = if host.ends_with(".localhost") { "localhost" } else { host };
    let found: Vec<SocketAddr> =
        lookup_host((host, origin.port_or_known_default().unwrap_or_default())).await?.collect();
    ensure!(
        leave == Leave::Private || found.iter().all(|address| is_public(address.ip())),
        "its name now leads to a private address"
    );
    Ok(Upstream { stream: TcpStream::connect(&found[..]).await?, proxy_headers: None })
}

fn in_chromiums_form(proxy: Option<Url>) -> String {
    let Some(proxy) = proxy else { return "direct://".to_owned() };
    let scheme = match proxy.scheme() {
        "socks" | "socks5h" => "socks5",
        "socks4a" => "socks4",
        other => other,
    };
    format!("{scheme}://{}", &proxy[url::Position::BeforeHost..url::Position::AfterPort])
}

/// Each exception is made for HTTP alone, so that no WebSocket passes by it.
fn bypass_list(exceptions: &str) -> String {
    let patterns = exceptions.split([',', ';', ' ']).filter(|entry| !entry.is_empty()).flat_map(host_patterns);
    let rules = patterns.map(|pattern| format!(";http://{pattern};https://{pattern}"));
    format!("<-loopback>{}", rules.collect::<String>())
}

/// Chromium ignores the scheme of a rule for a network, so one is written with wildcards.
fn host_patterns(entry: &str) -> Vec<String> {
    let Some((address, bits)) = entry.split_once('/') else {
        let name = entry.trim_start_matches("*.").trim_start_matches('.');
        return vec![name.to_owned(), format!("*.{name}")];
    };
    let (Ok(address), Ok(bits @ 1..=32)) = (address.parse::<Ipv4Addr>(), bits.parse::<usize>()) else {
        return Vec::new();
    };
    let (octets, last) = (address.octets(), (bits - 1) / 8);
    let free = (0xFF_u16 >> (bits - 8 * last)) as u8;
    let start: String = octets[..last].iter().map(|octet| format!("{octet}.")).collect();
    let end = if last < 3 { ".*" } else { "" };
    (octets[last] & !free..=octets[last] | free).map(|octet| format!("{start}{octet}{end}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_proxy_and_its_exceptions_are_passed_on_for_http_alone() {
        assert_eq!(in_chromiums_form("socks5h://me:x@proxy.test:9".parse().ok()), "socks5://proxy.test:9");
        assert_eq!(bypass_list("10.0.0.0/8, fd00::/8"), "<-loopback>;http://10.*;https://10.*");
        assert_eq!(host_patterns(".a.test"), ["a.test", "*.a.test"]);
        assert_eq!(host_patterns("172.17.0.0/15"), ["172.16.*", "172.17.*"]);
        assert_eq!(host_patterns("10.1.2.3/32"), ["10.1.2.3"]);
    }
}
