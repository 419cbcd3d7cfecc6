//! `/config` and `/init config`: seeing the settings, and keeping copies of the user's file.

use std::{fs, path::PathBuf};

use anyhow::Context as _;
use async_trait::async_trait;
use pairls_agent::{Command, Context, Feature, Usage};
use pairls_protocol::{Choice, ErrorKind, View, code_block, code_span, request::Sent};

const STARTER: &str = include_str!("../../../assets/config.starter.jsonc");

pub(crate) fn feature() -> Feature {
    Feature::default().command(Config).command(Init)
}

/// The merged settings as JSON, with no key in it.
pub fn show_settings(context: &Context) -> String {
    fn hide_keys(values: &mut serde_json::Map<String, serde_json::Value>, is_secret: bool) {
        for (name, value) in values {
            match value.as_object_mut() {
                Some(inner) => hide_keys(inner, name == "headers"),
                None if is_secret || name == "apiKey" => *value = "[redacted]".into(),
                None => {}
            }
        }
    }
    let mut values = context.config().values().clone();
    hide_keys(&mut values, false);
    let mut text = format!("{:#}", serde_json::Value::Object(values));
    context.secrets().mask(&mut text);
    text
}

struct Config;

#[async_trait]
impl Command for Config {
    fn usage(&self) -> Usage {
        Usage {
            name: "config",
            arguments: "[show|save|list]",
            description: "Show the settings, save a copy of yours, or go back to one",
        }
    }

    async fn run(&self, context: &Context, arguments: &str) -> anyhow::Result<Sent> {
        let view = match arguments.split_once(' ').unwrap_or((arguments, "")) {
            ("" | "show", _) => View::markdown(code_block("json", &show_settings(context))),
            ("save", _) => {
                View::markdown(format!("Saved a copy as {}.", code_span(&save(context)?.display().to_string())))
            }
            ("list", _) if copies(context).is_empty() => {
                View::markdown("There are no copies. `/config save` makes one.")
            }
            ("list", _) => {
                let choice = |name: String| Choice {
                    command: format!("/config restore {name}"),
                    label: name,
                    detail: String::new(),
                };
                View::Picker {
                    title: "Go back to the settings of".into(),
                    choices: copies(context).into_iter().map(choice).collect(),
                }
            }
            ("restore", name) if copies(context).iter().any(|copy| copy == name) => {
                let (sources, copy) = (context.engine().sources(), fs::read(folder(context).join(name))?);
                let kept = sources.user_file().exists().then(|| save(context)).transpose()?;
                pairls_config::write_whole(&sources.user_file(), &copy)?;
                context.engine().reconsider_rules();
                let kept = kept.map(|kept| format!(" What you had is in {}.", code_span(&kept.display().to_string())));
                View::markdown(format!(
                    "Your settings are those of {} again.{}",
                    code_span(name),
                    kept.unwrap_or_default()
                ))
            }
            _ => {
                return Err(ErrorKind::Invalid
                    .because("/config takes `show`, `save`, `list`, or `restore` and a listed name")
                    .into());
            }
        };
        Ok(view.into())
    }
}

fn folder(context: &Context) -> PathBuf {
    context.engine().sources().folders.config.join("saves")
}

/// The latest first.
fn copies(context: &Context) -> Vec<String> {
    let entries = folder(context).read_dir().into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| name.ends_with(".json"))
        .collect();
    names.sort_by(|a, b| b.cmp(a));
    names
}

fn save(context: &Context) -> anyhow::Result<PathBuf> {
    let settings = fs::read(context.engine().sources().user_file())
        .context("you have no settings file; `/init config` makes one")?;
    let copy = folder(context).join(format!("{}.json", jiff::Timestamp::now().strftime("%Y-%m-%dT%H-%M-%S%.3fZ")));
    Ok(pairls_config::write_whole(&copy, &settings).map(|()| copy)?)
}

struct Init;

#[async_trait]
impl Command for Init {
    fn usage(&self) -> Usage {
        Usage { name: "init", arguments: "config", description: "Make a settings file to start from" }
    }

    async fn run(&self, context: &Context, what: &str) -> anyhow::Result<Sent> {
        if what != "config" {
            return Err(ErrorKind::Invalid.because("/init takes `config`").into());
        }
        let file = context.engine().sources().user_file();
        let name = code_span(&file.display().to_string());
        if file.symlink_metadata().is_ok() {
            return Ok(View::markdown(format!("{name} exists already, and is left as it is.")).into());
        }
        pairls_config::write_whole(&file, STARTER.as_bytes())?;
        Ok(View::markdown(format!("Made {name}.")).into())
    }
}
