//! A real Chromium, driven over the DevTools protocol. Each chat and each subagent has its own.

mod actions;
mod launch;
mod sockets;
mod tab;

use anyhow::ensure;
use pairls_agent::{Call, Context, Effect, Effects, Feature, Output};
use pairls_config::{Setting, Untrusted};
use schemars::JsonSchema;
use serde::Deserialize;
use tab::Tab;

use crate::web_address;

pub(crate) use launch::program;

pub(crate) fn feature() -> Feature {
    let about = (
        "browser",
        "Use a web page in a real browser: open it, read it, click, type, run a script, take a screenshot.",
    );
    Feature::default().group("browser").setting::<Settings>().on_search(about, act, effects)
}

/// The browser that the tool `browser` uses.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
struct Settings {
    /// The program. By default Chromium, Chrome, Edge or Brave is looked for.
    executable: Option<String>,
    /// `false` shows its window.
    headless: bool,
    /// Such as `http://127.0.0.1:9222`: a running browser to open a tab in, with your sign-ins, in place of a new one.
    cdp_endpoint: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { executable: None, headless: true, cdp_endpoint: None }
    }
}

impl Setting for Settings {
    const KEY: &str = "browser";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    #[default]
    Open,
    Snapshot,
    Click,
    Type,
    FillForm,
    Select,
    Wait,
    Eval,
    Scroll,
    Upload,
    Press,
    Screenshot,
    Status,
    Setup,
}

#[derive(Default, Deserialize, JsonSchema)]
struct Arguments {
    action: Action,
    /// To open.
    url: Option<String>,
    /// An element: its number in the last snapshot, such as `[3]`, or a CSS selector.
    #[schemars(extend("aliases" = ["selector", "ref"]))]
    target: Option<String>,
    /// What to type, the option to select, the key to press (`Enter`, `Control+a`), the script to eval, the text to
    /// wait for, or where to scroll: `up`, `down`, `top` or `bottom`.
    #[schemars(extend("aliases" = ["value", "key", "expression", "script", "direction"]))]
    text: Option<String>,
    /// For fill_form: each target's text or option, or true or false for a box.
    #[serde(default)]
    fields: serde_json::Map<String, serde_json::Value>,
    /// To upload.
    path: Option<String>,
    /// In a snapshot.
    #[serde(default)]
    offset: usize,
}

/// A session's tab, once it has one. Dropping it ends a browser that was started for it.
#[derive(Default)]
struct Open(tokio::sync::Mutex<Option<Tab>>);

fn effects(arguments: &Arguments, context: &Context) -> Effects {
    let mut effects = vec![Effect::Internal];
    if let Some(url) = arguments.url.as_ref().filter(|_| arguments.action == Action::Open) {
        effects.push(Effect::Connect(web_address(url)?.host_str().unwrap_or_default().to_owned()));
    }
    if let Some(path) = arguments.path.as_ref().filter(|_| arguments.action == Action::Upload) {
        effects.extend(Effect::reading(context.workspace(), path));
    }
    Ok(effects)
}

async fn act(arguments: Arguments, call: &Call) -> anyhow::Result<Output> {
    let state = call.session().state::<Open>();
    let mut open = state.0.lock().await;
    let mut tab = match (open.take(), arguments.action) {
        (Some(tab), _) => tab,
        (None, Action::Status) => {
            return Ok(format!("No page is open. The browser is {}.", program(call)?.display()).into());
        }
        (None, action) => {
            ensure!(matches!(action, Action::Open | Action::Setup), "no page is open; begin with the action `open`");
            Tab::new(call).await?
        }
    };
    let result = tab.perform(call, arguments).await;
    *open = tab.is_alive().then_some(tab);
    result
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Picture {
    pub(crate) url: String,
}

/// In a browser of its own, which leaves the chat's page as it is.
pub(crate) async fn picture_of(Picture { url }: Picture, call: &Call) -> anyhow::Result<Output> {
    let mut tab = Tab::new(call).await?;
    tab.perform(call, Arguments { url: Some(url), ..Arguments::default() }).await?;
    let picture = tab.perform(call, Arguments { action: Action::Screenshot, ..Arguments::default() }).await;
    tab.close().await;
    picture
}
