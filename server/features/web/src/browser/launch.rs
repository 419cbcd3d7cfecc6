//! Starts a browser, or reaches one, and gives a line to it.

use std::{path::PathBuf, pin::Pin};

use anyhow::{Context as _, anyhow};
use futures::{Sink, SinkExt, Stream, StreamExt, future::ready};
use pairls_agent::{Call, Context};
use pairls_os::process::{Child, Program};
use tempfile::TempDir;
use tokio_tungstenite::tungstenite::Message;
use tokio_util::codec::{AnyDelimiterCodec, Framed};

use super::{Settings, sockets::Sockets};
use crate::{Fetcher, Request};

const NAMES: [&str; 10] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "brave-browser",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
];
const FLAGS: &str = "--no-first-run --no-default-browser-check --disable-background-networking --disable-component-update \
                     --disable-sync --disable-dev-shm-usage --password-store=basic --use-mock-keychain --mute-audio about:blank";
const MAX_MESSAGE_BYTES: usize = 64 << 20;

pub(super) struct Line {
    pub(super) sink: Pin<Box<dyn Sink<String, Error = anyhow::Error> + Send>>,
    pub(super) stream: Pin<Box<dyn Stream<Item = Vec<u8>> + Send>>,
    /// With its profile, if it was started for us.
    pub(super) process: Option<(Child, TempDir)>,
    /// Only a browser that we start can be given a proxy.
    pub(super) sockets: Option<Sockets>,
}

pub(crate) fn program(context: &Context) -> anyhow::Result<PathBuf> {
    let chosen = context.config().get::<Settings>().executable;
    let path = context.project().environment().get("PATH").unwrap_or("/usr/bin");
    let names = chosen.as_deref().map_or(NAMES.to_vec(), |name| vec![name]);
    names
        .iter()
        .find_map(|name| pairls_os::process::find_program(name, path))
        .context("no browser was found; install Chromium or Chrome, or set `browser.executable`")
}

pub(super) async fn connect(call: &Call) -> anyhow::Result<Line> {
    let Settings { headless, cdp_endpoint, .. } = call.config().get();
    match cdp_endpoint {
        Some(endpoint) => attach(call, &endpoint).await.context("cannot reach the browser of `browser.cdp_endpoint`"),
        None => start(call, headless, Sockets::start().await?),
    }
}

fn start(context: &Context, is_headless: bool, sockets: Sockets) -> anyhow::Result<Line> {
    let profile = TempDir::with_prefix("pairls-browser-")?;
    let mut command_line = vec![program(context)?.into()];
    command_line.push(format!("--user-data-dir={}", profile.path().display()).into());
    command_line.extend(is_headless.then(|| "--headless".into()));
    // As root, it refuses to start with its sandbox.
    command_line.extend(pairls_os::process::is_root().then(|| "--no-sandbox".into()));
    command_line.extend(sockets.flags().map(Into::into));
    command_line.extend(FLAGS.split_whitespace().map(Into::into));
    let environment = context.project().environment().exactly().collect();
    let (child, pipe) =
        Child::converse_with_browser(Program { command_line, directory: profile.path().to_owned(), environment })?;
    let (sink, stream) = Framed::new(pipe, AnyDelimiterCodec::new_with_max_length(vec![0], vec![0], MAX_MESSAGE_BYTES))
        .split::<String>();
    let stream = stream.scan((), |(), message| ready(message.ok().map(Vec::from)));
    Ok(Line {
        sink: Box::pin(sink.sink_map_err(anyhow::Error::from)),
        stream: Box::pin(stream),
        process: Some((child, profile)),
        sockets: Some(sockets),
    })
}

async fn attach(call: &Call, endpoint: &str) -> anyhow::Result<Line> {
    let request = Request::to_service(&format!("{}/json/version", endpoint.trim_end_matches('/')))?;
    let version = Fetcher::of(call).also(request.host()).send(request).await?.successful()?.json();
    let address = version["webSocketDebuggerUrl"].as_str().ok_or_else(|| anyhow!("it is no DevTools endpoint"))?;
    let (sink, stream) = tokio_tungstenite::connect_async(address).await?.0.split();
    let stream = stream.scan((), |(), message| ready(message.ok().map(|message| Vec::from(message.into_data()))));
    Ok(Line {
        sink: Box::pin(sink.with(|text: String| ready(anyhow::Ok(Message::text(text))))),
        stream: Box::pin(stream),
        process: None,
        sockets: None,
    })
}
