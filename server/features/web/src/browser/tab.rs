//! One page, and the guard on what it may load.
//!
//! Messages are read only during an action. A request that the page makes between two waits for the next.

use std::{collections::HashMap, time::Duration};

use anyhow::{Context as _, bail};
use futures::{SinkExt, StreamExt, future::Either};
use pairls_agent::{Action, Call, Effect};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::{
    launch::{self, Line},
    sockets::Leave,
};
use crate::is_private;

const PATIENCE: Duration = Duration::from_secs(30);
/// A page that has asked for nothing for this long has done what an action made it do.
const QUIET: Duration = Duration::from_millis(250);
const SETTLING: Duration = Duration::from_secs(10);
const MAX_REMARKS: usize = 10;

pub(super) struct Tab {
    line: Line,
    /// Empty until the page has been made.
    session: String,
    target: String,
    last_id: u64,
    is_alive: bool,
    is_loading: bool,
    /// Whether the page has opened a tab, which may have come in front of it.
    is_covered: bool,
    /// What the user has been asked about for this page, and whether they allowed it.
    decided: HashMap<String, bool>,
    /// What the model should hear of: refusals, dialogs and errors.
    pub(super) remarks: Vec<String>,
}

impl Tab {
    pub(super) async fn new(call: &Call) -> anyhow::Result<Self> {
        let (line, [session, target]) = (launch::connect(call).await?, Default::default());
        let mut tab = Self {
            line,
            session,
            target,
            last_id: 0,
            is_alive: true,
            is_loading: false,
            is_covered: false,
            decided: HashMap::new(),
            remarks: Vec::new(),
        };
        // Our own browser is guarded as a whole, with its workers and popups. In the user's, only our tab is.
        let is_own = tab.line.process.is_some();
        if is_own {
            tab.ask(call, "Fetch.enable", json!({})).await.context("the browser did not start")?;
            tab.ask(call, "Browser.setDownloadBehavior", json!({ "behavior": "deny" })).await?;
        }
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        tab.target = text(&tab.ask(call, "Target.createTarget", json!({ "url": "about:blank" })).await?["targetId"]);
        if is_own {
            // A dialog in a popup holds up the page that opened it, so popups wait until we listen for theirs.
            let popups = json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": [{ "type": "page" }] });
            tab.ask(call, "Target.setAutoAttach", popups).await?;
        }
        tab.session = text(
            &tab.ask(call, "Target.attachToTarget", json!({ "targetId": tab.target, "flatten": true })).await?["sessionId"],
        );
        for method in
            ["Page.enable", "Runtime.enable", "Log.enable"].into_iter().chain((!is_own).then_some("Fetch.enable"))
        {
            tab.ask(call, method, json!({})).await?;
        }
        let screen = json!({ "width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": false });
        tab.ask(call, "Emulation.setDeviceMetricsOverride", screen).await?;
        Ok(tab)
    }

    pub(super) fn is_alive(&self) -> bool {
        self.is_alive
    }

    pub(super) async fn close(mut self) {
        if let Err(error) = self.send("", "Target.closeTarget", json!({ "targetId": self.target })).await {
            tracing::debug!("a tab was not closed: {error:#}");
        }
    }

    /// The call has been allowed these. What was refused before may be asked about again.
    pub(super) fn begin(&mut self, call: &Call) {
        self.decided.retain(|_, is_allowed| *is_allowed);
        self.decided.extend(call.effects.iter().map(|effect| (format!("{effect:?}"), true)));
    }

    /// A tab that is behind another is not drawn, so a screenshot or a click would wait for it in vain.
    pub(super) async fn come_forward(&mut self, call: &Call, action: super::Action) -> anyhow::Result<()> {
        if self.is_covered || action == super::Action::Screenshot {
            self.ask(call, "Page.bringToFront", json!({})).await?;
        }
        Ok(())
    }

    async fn send(&mut self, session: &str, method: &str, params: Value) -> anyhow::Result<u64> {
        self.last_id += 1;
        let mut message = json!({ "id": self.last_id, "method": method, "params": params });
        if !session.is_empty() {
            message["sessionId"] = session.into();
        }
        self.line
            .sink
            .send(message.to_string())
            .await
            .inspect_err(|_| self.is_alive = false)
            .context("the browser has gone")?;
        Ok(self.last_id)
    }

    pub(super) async fn ask(&mut self, call: &Call, method: &str, params: Value) -> anyhow::Result<Value> {
        let (id, mut deadline) = (self.send(&self.session.clone(), method, params).await?, Instant::now() + PATIENCE);
        loop {
            let Some(mut message) = self.next(call, &mut deadline).await? else {
                // A script that never ends would hold every later action up too.
                self.is_alive = false;
                bail!("the page did not answer within {} s, and has been closed", PATIENCE.as_secs());
            };
            match message["error"]["message"].as_str() {
                _ if message["id"] != id => {}
                Some(error) => bail!("the browser says: {error}"),
                None => return Ok(message["result"].take()),
            }
        }
    }

    /// Waits until the page has loaded and gone quiet, within a limit.
    pub(super) async fn settle(&mut self, call: &Call) -> anyhow::Result<()> {
        let mut end = Instant::now() + SETTLING;
        loop {
            let limit = if self.is_loading { end } else { end.min(Instant::now() + QUIET) };
            let mut deadline = limit;
            if Instant::now() >= end || self.next(call, &mut deadline).await?.is_none() {
                return Ok(());
            }
            end += deadline - limit;
        }
    }

    /// `None` at the deadline, which is put off by the time that the user takes to answer.
    async fn next(&mut self, call: &Call, deadline: &mut Instant) -> anyhow::Result<Option<Value>> {
        let Line { stream, sockets, .. } = &mut self.line;
        let news = async {
            tokio::select! {
                bytes = stream.next() => Either::Left(bytes),
                Some(wish) = async { sockets.as_mut()?.wishes.recv().await } => Either::Right(wish),
            }
        };
        let bytes = match call.cancel().run_until_cancelled(timeout_at(*deadline, news)).await.context("interrupted")? {
            Err(_) => return Ok(None),
            Ok(Either::Left(bytes)) => bytes,
            Ok(Either::Right((origin, answer))) => {
                let started = Instant::now();
                // The page may have given up meanwhile.
                let _ = answer.send(self.leave_for(call, &origin, false).await);
                *deadline += started.elapsed();
                return Ok(Some(Value::Null));
            }
        };
        let Some(bytes) = bytes else {
            self.is_alive = false;
            let Some((child, _profile)) = self.line.process.take() else { bail!("the browser has gone") };
            bail!("the browser has ended: {}", child.last_words(async {}).await);
        };
        let (message, started) = (serde_json::from_slice(&bytes).unwrap_or_default(), Instant::now());
        self.hear(call, &message).await?;
        *deadline += started.elapsed();
        Ok(Some(message))
    }

    async fn hear(&mut self, call: &Call, message: &Value) -> anyhow::Result<()> {
        let (params, session) = (&message["params"], message["sessionId"].as_str().unwrap_or_default());
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match message["method"].as_str().unwrap_or_default() {
            "Fetch.requestPaused" => {
                let is_page = params["resourceType"] == "Document" && params["frameId"] == *self.target;
                let (method, params) = match self.may_load(call, &text(&params["request"]["url"]), is_page).await {
                    true => ("Fetch.continueRequest", json!({ "requestId": params["requestId"] })),
                    false => (
                        "Fetch.failRequest",
                        json!({ "requestId": params["requestId"], "errorReason": "BlockedByClient" }),
                    ),
                };
                self.send(session, method, params).await?;
            }
            "Page.javascriptDialogOpening" => {
                self.remark(format!("A dialog said {}, and was accepted.", params["message"]));
                self.send(session, "Page.handleJavaScriptDialog", json!({ "accept": true })).await?;
            }
            "Target.attachedToTarget" if params["waitingForDebugger"] == true => {
                for method in ["Page.enable", "Runtime.runIfWaitingForDebugger"] {
                    self.send(&text(&params["sessionId"]), method, json!({})).await?;
                }
            }
            "Page.windowOpen" => {
                self.is_covered = true;
                self.remark(format!("The page opened {} in another tab; use `open` to go there.", params["url"]))
            }
            "Page.frameStartedLoading" if params["frameId"] == *self.target => self.is_loading = true,
            "Page.frameStoppedLoading" if params["frameId"] == *self.target => self.is_loading = false,
            "Runtime.exceptionThrown" => self.remark(format!(
                "Error on the page: {}",
                text(&params["exceptionDetails"]["exception"]["description"])
            )),
            "Runtime.consoleAPICalled" if params["type"] == "error" => {
                let said = params["args"].as_array().into_iter().flatten();
                let said = said.map(|one| text(one.get("value").unwrap_or(&one["description"])));
                self.remark(format!("console.error: {}", said.collect::<Vec<_>>().join(" ")));
            }
            "Log.entryAdded"
                if params["entry"]["level"] == "error" && !text(&params["entry"]["url"]).ends_with("/favicon.ico") =>
            {
                self.remark(format!("{}: {}", text(&params["entry"]["url"]), text(&params["entry"]["text"])));
            }
            "Page.downloadWillBegin" if self.line.process.is_some() => {
                self.remark(format!("A download of {} was refused; `webfetch` can read it.", params["url"]));
            }
            _ => {}
        }
        Ok(())
    }

    async fn may_load(&mut self, call: &Call, address: &str, is_page: bool) -> bool {
        let Some(url) = Url::parse(address).ok().filter(|url| url.scheme().starts_with("http")) else {
            return !address.starts_with("file:");
        };
        self.leave_for(call, &url, is_page).await != Leave::Refused
    }

    /// A page needs leave for its host. Its parts may come from any public one that no rule forbids.
    async fn leave_for(&mut self, call: &Call, url: &Url, is_page: bool) -> Leave {
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        let (connect, place) =
            (Effect::Connect(host.to_owned()), format!("{host}:{}", url.port_or_known_default().unwrap_or_default()));
        let needs_leave = is_page || call.policy().judge(&connect).action == Action::Deny;
        if needs_leave && !self.is_allowed(call, connect, url).await {
            Leave::Refused
        } else if !is_private(url).await {
            Leave::Public
        } else if self.is_allowed(call, Effect::Private(place), url).await {
            Leave::Private
        } else {
            Leave::Refused
        }
    }

    pub(super) async fn is_allowed(&mut self, call: &Call, effect: Effect, url: &Url) -> bool {
        let key = format!("{effect:?}");
        if !self.decided.contains_key(&key) {
            let refusal = call.authorize(&[effect], Some(url.as_str())).await.err();
            self.decided.insert(key.clone(), refusal.is_none());
            refusal.into_iter().for_each(|refusal| self.remark(refusal.to_string()));
        }
        self.decided[&key]
    }

    fn remark(&mut self, mut text: String) {
        text.truncate(text.floor_char_boundary(400));
        let text = if self.remarks.len() < MAX_REMARKS || self.remarks.contains(&text) {
            text
        } else {
            "There was more, which is left out.".to_owned()
        };
        if !self.remarks.contains(&text) {
            self.remarks.push(text);
        }
    }
}
