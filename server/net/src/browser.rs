//! Sends the user's browser to a page, and hears it come back.

use std::io;

use pairls_config::Environment;
use pairls_os::process::{opener, spawn_detached};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

const MAX_REQUEST_BYTES: u64 = 16 * 1024;
const FAREWELL: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\nconnection: close\r\n\r\n\
                        You can close this page, and go back to pairls.";

/// The user is given the address too, so a failure is no loss.
pub fn open_browser(environment: &Environment, address: &str) {
    let chosen = environment.get("BROWSER").and_then(shlex::split).and_then(|words| {
        let mut command = std::process::Command::new(words.first()?);
        command.args(&words[1..]).arg(address);
        Some(command)
    });
    let is_web = address.starts_with("https://") || address.starts_with("http://");
    let Some(mut command) = chosen.or_else(|| opener(address.as_ref())).filter(|_| is_web) else { return };
    command.envs(environment.exactly());
    if let Err(error) = spawn_detached(command) {
        tracing::debug!("the browser could not be started: {error}");
    }
}

/// The address on loopback to which a sign-in page sends the browser when it is done.
pub struct RedirectListener {
    listener: TcpListener,
    address: String,
    path: &'static str,
}

impl RedirectListener {
    /// Port 0 is any that is free.
    pub async fn bind(port: u16, path: &'static str) -> io::Result<Self> {
        let listener = TcpListener::bind(("127.0.0.1", port)).await?;
        Ok(Self { address: format!("http://{}{path}", listener.local_addr()?), listener, path })
    }

    pub fn address(&self) -> &str {
        &self.address
    }

    /// Waits for the browser, and returns the address that it asked for, with its query.
    pub async fn next_visit(&self) -> io::Result<String> {
        // Browsers open connections that they do not use, and ask for icons.
        let mut visits = JoinSet::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => drop(visits.spawn(query_of(accepted?.0, self.path))),
                Some(visit) = visits.join_next() => if let Ok(Ok(Some(query))) = visit {
                    return Ok(format!("{}?{query}", self.address));
                },
            }
        }
    }
}

async fn query_of(mut stream: TcpStream, path: &str) -> io::Result<Option<String>> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let target = lines.next_line().await?.unwrap_or_default().split(' ').nth(1).unwrap_or_default().to_owned();
    while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}
    let Some((_, query)) = target.split_once('?').filter(|(asked, _)| *asked == path) else { return Ok(None) };
    stream.write_all(FAREWELL.as_bytes()).await?;
    Ok(Some(query.to_owned()))
}
