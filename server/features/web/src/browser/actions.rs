//! What each action does. Clicks and keys are real input, so pages cannot tell them from a user's.

use std::time::{Duration, Instant};

use anyhow::{Context as _, anyhow, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use pairls_agent::{Call, Effect, Output, page};
use serde_json::{Value, json};

use super::{Action, Arguments, Tab};
use crate::web_address;

/// An object of the functions that run in the page.
const HELPERS: &str = include_str!("../../../../../assets/browser/page.js");
const WAIT: Duration = Duration::from_secs(20);
const MODIFIERS: [(&str, u8); 5] = [("alt", 1), ("control", 2), ("ctrl", 2), ("meta", 4), ("shift", 8)];
const KEYS: [(&str, u32); 14] = [
    ("Backspace", 8),
    ("Tab", 9),
    ("Enter", 13),
    ("Escape", 27),
    ("Space", 32),
    ("PageUp", 33),
    ("PageDown", 34),
    ("End", 35),
    ("Home", 36),
    ("ArrowLeft", 37),
    ("ArrowUp", 38),
    ("ArrowRight", 39),
    ("ArrowDown", 40),
    ("Delete", 46),
];

impl Tab {
    pub(super) async fn perform(&mut self, call: &Call, arguments: Arguments) -> anyhow::Result<Output> {
        self.begin(call);
        let result = self.act(call, arguments).await;
        let remarks =
            std::mem::take(&mut self.remarks).iter().map(|remark| format!("\n[{remark}]")).collect::<String>();
        let mut output = result.map_err(|error| anyhow!("{error:#}{remarks}"))?;
        output.text += &remarks;
        Ok(output)
    }

    async fn act(
        &mut self,
        call: &Call,
        Arguments { action, url, target, text, fields, path, offset }: Arguments,
    ) -> anyhow::Result<Output> {
        let (element, words) =
            (|| target.as_deref().context("give the `target`"), || text.as_deref().context("give the `text`"));
        self.come_forward(call, action).await?;
        match action {
            Action::Setup => return Ok("The browser is ready.".to_owned().into()),
            Action::Status => return self.help(call, "place", json!([])).await.map(|place| shown(&place).into()),
            Action::Screenshot => return self.screenshot(call).await,
            Action::Eval => {
                let value = self.evaluate(call, words()?, true).await?;
                return Ok(page(call, &shown(&value["value"]), offset)?.into());
            }
            Action::Snapshot => {}
            Action::Open => {
                let url = web_address(&url.context("give the `url`")?)?;
                if let Some(error) =
                    self.ask(call, "Page.navigate", json!({ "url": url.as_str() })).await?["errorText"].as_str()
                {
                    bail!("cannot open it: {error}");
                }
            }
            Action::Click => self.click(call, element()?).await?,
            Action::Type | Action::Select => self.fill(call, element()?, &words()?.into()).await?,
            Action::FillForm => {
                ensure!(!fields.is_empty(), "give the `fields`");
                for (target, value) in &fields {
                    self.fill(call, target, value).await?;
                }
            }
            Action::Press => {
                if let Some(target) = &target {
                    self.help(call, "focus", json!([target])).await?;
                }
                self.press(call, words()?).await?;
            }
            Action::Scroll => {
                drop(self.help(call, "scroll", json!([target, text.as_deref().unwrap_or("down")])).await?)
            }
            Action::Wait => self.wait_for(call, target.as_deref(), text.as_deref()).await?,
            Action::Upload => self.upload(call, element()?, &path.context("give the `path`")?).await?,
        }
        self.settle(call).await?;
        let snapshot = shown(&self.help(call, "snapshot", json!([])).await?);
        Ok(page(call, &snapshot, offset)?.into())
    }

    /// Gives the protocol's object for the result.
    async fn evaluate(&mut self, call: &Call, script: &str, by_value: bool) -> anyhow::Result<Value> {
        let params =
            json!({ "expression": script, "awaitPromise": true, "returnByValue": by_value, "userGesture": true });
        let mut answer = self.ask(call, "Runtime.evaluate", params).await?;
        match &answer["exceptionDetails"]["exception"] {
            Value::Null => Ok(answer["result"].take()),
            thrown => bail!(
                "{}",
                shown(thrown.get("description").unwrap_or(&thrown["value"])).lines().next().unwrap_or_default()
            ),
        }
    }

    /// The arguments go as JSON, so no text can be taken for code.
    async fn help(&mut self, call: &Call, function: &str, arguments: Value) -> anyhow::Result<Value> {
        Ok(self
            .evaluate(call, &format!("{}.{function}(...{arguments})", HELPERS.trim_end().trim_end_matches(';')), true)
            .await?["value"]
            .take())
    }

    async fn click(&mut self, call: &Call, target: &str) -> anyhow::Result<()> {
        let at = self.help(call, "centre", json!([target])).await?;
        for kind in ["mouseMoved", "mousePressed", "mouseReleased"] {
            let button = if kind == "mouseMoved" { "none" } else { "left" };
            self.ask(
                call,
                "Input.dispatchMouseEvent",
                json!({ "type": kind, "x": at[0], "y": at[1], "button": button, "clickCount": 1 }),
            )
            .await?;
        }
        Ok(())
    }

    /// Typing takes the place of what the field holds.
    async fn fill(&mut self, call: &Call, target: &str, value: &Value) -> anyhow::Result<()> {
        match (self.help(call, "prepare", json!([target, shown(value)])).await?.as_str(), shown(value)) {
            (Some("type"), text) if text.is_empty() => self.press(call, "Delete").await,
            (Some("type"), text) => self.ask(call, "Input.insertText", json!({ "text": text })).await.map(drop),
            (Some("click"), _) => self.click(call, target).await,
            _ => Ok(()),
        }
    }

    async fn press(&mut self, call: &Call, chord: &str) -> anyhow::Result<()> {
        let (held, name) = chord.rsplit_once('+').filter(|(_, name)| !name.is_empty()).unwrap_or(("", chord));
        let bit = |held: &str| MODIFIERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(held)).map(|(_, bit)| *bit);
        let modifiers: u8 = held
            .split_terminator('+')
            .map(bit)
            .try_fold(0, |all, bit| Some(all | bit?))
            .context("the modifiers are Control, Alt, Shift and Meta")?;
        let (key, code, text) = match (
            KEYS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)),
            &name.chars().collect::<Vec<_>>()[..],
        ) {
            (Some((_, 13)), _) => ("Enter", 13, "\r"),
            (Some((_, 32)), _) => (" ", 32, " "),
            (Some((known, code)), _) => (*known, *code, ""),
            (None, [char]) => {
                (name, if char.is_ascii_alphanumeric() { char.to_ascii_uppercase().into() } else { 0 }, name)
            }
            _ => bail!("a key is one character, or one of {}", KEYS.map(|(name, _)| name).join(", ")),
        };
        for (kind, text) in [("keyDown", if modifiers & !8 == 0 { text } else { "" }), ("keyUp", "")] {
            let event = json!({ "type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code, "modifiers": modifiers });
            self.ask(call, "Input.dispatchKeyEvent", event).await?;
        }
        Ok(())
    }

    async fn wait_for(&mut self, call: &Call, target: Option<&str>, text: Option<&str>) -> anyhow::Result<()> {
        let started = Instant::now();
        // A page that is just being replaced fails to answer.
        while !self.help(call, "shows", json!([target, text])).await.is_ok_and(|is_there| is_there == true) {
            ensure!(started.elapsed() < WAIT && self.is_alive(), "it did not appear within {} s", WAIT.as_secs());
            self.settle(call).await?;
        }
        Ok(())
    }

    async fn upload(&mut self, call: &Call, target: &str, name: &str) -> anyhow::Result<()> {
        let path = call.workspace().resolve(name);
        ensure!(path.is_file(), "there is no file {name}");
        let page = web_address(&shown(&self.evaluate(call, "location.href", true).await?["value"]))?;
        call.authorize(
            &[Effect::Send(page.host_str().unwrap_or_default().to_owned())],
            Some(&format!("upload {name} to {page}")),
        )
        .await?;
        let field = self
            .evaluate(call, &format!("{}.find({})", HELPERS.trim_end().trim_end_matches(';'), json!(target)), false)
            .await?;
        self.ask(call, "DOM.setFileInputFiles", json!({ "files": [path], "objectId": field["objectId"] }))
            .await
            .map(drop)
    }

    async fn screenshot(&mut self, call: &Call) -> anyhow::Result<Output> {
        ensure!(!call.has_small_model(), "you cannot see pictures; use `snapshot`");
        let taken = self.ask(call, "Page.captureScreenshot", json!({ "format": "png" })).await?;
        let image = pairls_llm::Image::new(&BASE64_STANDARD.decode(taken["data"].as_str().unwrap_or_default())?);
        let mut output = Output::from(shown(&self.help(call, "place", json!([])).await?));
        output.images.push(image.context("the browser gave no picture")?.map_err(|why| anyhow!("{why}"))?);
        Ok(output)
    }
}

fn shown(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
