//! The HTTP proxy through which a command reaches other machines. It passes bytes on, and opens no encryption.

use std::{ffi::OsString, time::Duration};

use anyhow::{Context, ensure};
use pairls_os::process::Variables;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use url::{Position, Url};

use crate::Upstream;

const MAX_HEAD_BYTES: usize = 64 * 1024;
const MAX_HEADERS: usize = 200;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

/// The last ones win over what a program's own settings say.
const ADDRESS_VARIABLES: &str = "\
    HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy npm_config_proxy npm_config_https_proxy \
    YARN_HTTP_PROXY YARN_HTTPS_PROXY CARGO_HTTP_PROXY PIP_PROXY";
const LOOPBACK: &str = "localhost,127.0.0.1,::1,0.0.0.0";
const FIXED_VARIABLES: [(&str, &str); 3] =
    [("NO_PROXY", LOOPBACK), ("no_proxy", LOOPBACK), ("NODE_USE_ENV_PROXY", "1")];
/// Java reads none of the usual ones.
const JAVA_VARIABLES: [&str; 2] = ["GRADLE_OPTS", "MAVEN_OPTS"];
const JAVA_OPTIONS: &str =
    " -Daether.connector.http.useSystemProperties=true -Dhttp.proxyHost=127.0.0.1 -Dhttps.proxyHost=127.0.0.1";

/// Points programs at the proxy.
pub(crate) fn announce(port: u16, variables: &mut Variables) {
    let address = format!("http://127.0.0.1:{port}");
    let named = ADDRESS_VARIABLES.split(' ').map(|name| (name, address.as_str())).chain(FIXED_VARIABLES);
    variables.extend(named.map(|(name, value)| (name.into(), value.into())));
    for name in JAVA_VARIABLES {
        let options = format!("{JAVA_OPTIONS} -Dhttp.proxyPort={port} -Dhttps.proxyPort={port}");
        variables.entry(name.into()).or_default().push(options);
    }
}

/// Takes the proxy out of the variables that a command left, since it ends with that command.
pub fn forget_proxy(left: &mut Variables, before: &Variables) {
    let has_ours = |name: &&str| {
        left.get(&OsString::from(name)).is_some_and(|value| value.to_string_lossy().contains(JAVA_OPTIONS))
    };
    let java: Vec<_> = JAVA_VARIABLES.into_iter().filter(has_ours).collect();
    for name in ADDRESS_VARIABLES.split(' ').chain(FIXED_VARIABLES.map(|(name, _)| name)).chain(java) {
        let name = OsString::from(name);
        left.remove(&name);
        left.extend(before.get(&name).map(|value| (name, value.clone())));
    }
}

/// `connect` makes each connection that is asked for, or says why not.
pub async fn serve_proxy<Connecting>(
    listener: TcpListener,
    connect: impl FnOnce(Url) -> Connecting + Clone + Send + 'static,
) where
    Connecting: Future<Output = anyhow::Result<Upstream>> + Send + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        match listener.accept().await {
            Ok((client, _)) => drop(connections.spawn(relay(client, connect.clone()))),
            // Running out of file descriptors passes.
            Err(_) => tokio::time::sleep(PAUSE_AFTER_FAILURE).await,
        }
    }
}

async fn relay<Connecting>(mut client: TcpStream, connect: impl FnOnce(Url) -> Connecting) -> anyhow::Result<()>
where
    Connecting: Future<Output = anyhow::Result<Upstream>>,
{
    client.set_nodelay(true)?;
    match open(&mut client, connect).await {
        Ok(mut upstream) => drop(copy_bidirectional(&mut client, &mut upstream).await?),
        Err(error) => {
            let body = format!("pairls: {error:#}\n");
            let head = format!("HTTP/1.1 403 Forbidden\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
            client.write_all((head + &body).as_bytes()).await?;
        }
    }
    Ok(())
}

async fn open<Connecting>(client: &mut TcpStream, connect: impl FnOnce(Url) -> Connecting) -> anyhow::Result<TcpStream>
where
    Connecting: Future<Output = anyhow::Result<Upstream>>,
{
    let mut bytes = Vec::new();
    let (request, length) = loop {
        ensure!(client.read_buf(&mut bytes).await? > 0 && bytes.len() <= MAX_HEAD_BYTES, "the request has no end");
        if let Some(parsed) = Request::parse(&bytes)? {
            break parsed;
        }
    };
    let Upstream { mut stream, proxy_headers } = connect(request.url.clone()).await?;
    stream.set_nodelay(true)?;
    match request.method.as_str() {
        "CONNECT" => client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?,
        _ => stream.write_all(&request.passed_on(proxy_headers.as_deref())).await?,
    }
    stream.write_all(&bytes[length..]).await?;
    Ok(stream)
}

struct Request {
    method: String,
    /// A tunnel's has the scheme `https`.
    url: Url,
    headers: Vec<u8>,
}

impl Request {
    /// With the length of its head. `None` until that is whole.
    fn parse(bytes: &[u8]) -> anyhow::Result<Option<(Self, usize)>> {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(length) = parsed.parse(bytes)? else { return Ok(None) };
        let (method, target) = (parsed.method.unwrap_or_default(), parsed.path.unwrap_or_default());
        let url = match method {
            "CONNECT" => Url::parse(&format!("https://{target}")).ok(),
            _ => Url::parse(target).ok().filter(|url| url.scheme() == "http"),
        };
        let url = url.with_context(|| format!("`{target}` is no address for a proxy"))?;
        let is_for_us = |name: &str| name == "connection" || name == "host" || name.starts_with("proxy-");
        let kept = parsed.headers.iter().filter(|header| !is_for_us(&header.name.to_lowercase()));
        let headers = kept.flat_map(|header| [header.name.as_bytes(), b": ", header.value, b"\r\n"].concat()).collect();
        Ok(Some((Self { method: method.to_owned(), url, headers }, length)))
    }

    /// It closes the connection, since a next request on it could be for another host.
    fn passed_on(&self, proxy_headers: Option<&str>) -> Vec<u8> {
        let Self { method, url, headers } = self;
        let start = if proxy_headers.is_some() { Position::BeforeScheme } else { Position::BeforePath };
        let (target, host) = (&url[start..Position::AfterQuery], &url[Position::BeforeHost..Position::AfterPort]);
        let extra = proxy_headers.unwrap_or_default();
        let head = format!("{method} {target} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n{extra}");
        [head.as_bytes(), headers, b"\r\n"].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_request_goes_to_the_host_that_was_judged_and_to_no_other() {
        let sent = b"GET http://a.test:81/x?y HTTP/1.1\r\nHost: b.test\r\nProxy-Connection: keep-alive\r\nAccept: */*\r\n\r\n!";
        assert!(Request::parse(&sent[..40]).unwrap().is_none());
        let (request, length) = Request::parse(sent).unwrap().unwrap();
        assert_eq!(&sent[length..], b"!");
        let expected = "GET /x?y HTTP/1.1\r\nHost: a.test:81\r\nConnection: close\r\nAccept: */*\r\n\r\n";
        assert_eq!(request.passed_on(None), expected.as_bytes());
        assert!(request.passed_on(Some("")).starts_with(b"GET http://a.test:81/x?y "));
        assert!(Request::parse(b"GET /x HTTP/1.1\r\n\r\n").is_err());
    }

    #[test]
    fn the_users_own_proxy_comes_back_after_a_command() {
        let before = Variables::from([("https_proxy".into(), "theirs".into()), ("MAVEN_OPTS".into(), "-Xmx1g".into())]);
        let mut left = before.clone();
        announce(1234, &mut left);
        assert_eq!(left[&OsString::from("https_proxy")], "http://127.0.0.1:1234");
        forget_proxy(&mut left, &before);
        assert_eq!(left, before);
    }
}
