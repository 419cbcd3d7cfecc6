//! Which addresses are private.

use std::net::SocketAddr;

use anyhow::{Context, ensure};
use pairls_net::is_public;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

/// With `https://` before it, if it has no scheme.
pub fn web_address(text: &str) -> anyhow::Result<Url> {
    let text = text.trim();
    let url = Url::parse(&if text.contains("://") { text.to_owned() } else { format!("https://{text}") });
    let url = url.ok().with_context(|| format!("`{text}` is no address"))?;
    ensure!(matches!(url.scheme(), "http" | "https") && url.has_host(), "only http and https addresses can be used");
    Ok(url)
}

/// A name that cannot be looked up here is not, since only a proxy could reach it.
pub(crate) async fn is_private(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => !is_public(address.into()),
        Some(Host::Ipv6(address)) => !is_public(address.into()),
        Some(Host::Domain(name)) if name.trim_end_matches('.').rsplit('.').next() == Some("localhost") => true,
        Some(Host::Domain(name)) => {
            tokio::net::lookup_host((name, 0)).await.into_iter().flatten().any(|found| !is_public(found.ip()))
        }
        None => true,
    }
}

/// Keeps a name that was public when it was checked from being private when it is used.
pub(crate) struct OnlyPublic;

impl Resolve for OnlyPublic {
    fn resolve(&self, name: Name) -> Resolving {
        let is_proxy = pairls_net::is_proxy_host(name.as_str());
        Box::pin(async move {
            let found: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if !is_proxy && !found.iter().all(|address| is_public(address.ip())) {
                return Err("its name now leads to a private address".into());
            }
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn no_spelling_makes_a_private_address_public() {
        let private = "127.1 0x7f000001 2130706433 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 [::1] [::] \
                       [::ffff:10.0.0.1] [fd00::1] [fe80::1] [64:ff9b::a00:1] [2002:7f00:1::] localhost a.localhost. x@127.0.0.1";
        for host in private.split(' ') {
            assert!(is_private(&web_address(host).unwrap()).await, "{host}");
        }
        for host in ["203.0.113.7", "172.32.0.1", "100.128.0.1", "[2001:db8::1]", "[64:ff9b::cb00:7107]"] {
            assert!(!is_private(&web_address(host).unwrap()).await, "{host}");
        }
        assert!(OnlyPublic.resolve("localhost".parse().unwrap()).await.is_err());
        assert!(["file:///etc/passwd", "ftp://a.test", "http://"].iter().all(|text| web_address(text).is_err()));
    }
}
