//! `/config` and `/init`: seeing the settings, and keeping copies of the user's file.

use std::{fs, path::PathBuf};

use anyhow::Context as _;
use pairls_agent::{Command, Context, Feature, Secrets, Usage, UserContext};
use pairls_protocol::{Choice, ErrorKind, View, code_block, code_span, operations::CheckReadiness, request::Sent};
use serde_json::Value;

const STARTER: &str = include_str!("../../../../assets/config.starter.jsonc");

pub(crate) fn feature() -> Feature {
    Feature::default().command(Config).command(Init)
}

/// The merged settings as JSON, with no key in it.
pub fn show_settings(config: &pairls_config::Config, secrets: &Secrets) -> String {
    fn hide_keys(value: &mut Value, is_secret: bool) {
        match value {
            Value::Object(fields) => fields.iter_mut().for_each(|(name, value)| {
                hide_keys(
                    value,
                    is_secret
                        || ["headers", "apiKey", "client_secret"].contains(&name.as_str())
                        || (value.is_string() && Secrets::is_named_so(name)),
                );
            }),
            Value::Array(items) => items.iter_mut().for_each(|item| hide_keys(item, is_secret)),
            _ if is_secret => *value = "[redacted]".into(),
            Value::String(text)
                if let Some((scheme, rest)) = text.split_once("://").filter(|_| !text.contains(' ')) =>
            {
                let (place, query) = rest.split_once('?').map_or((rest, ""), |(place, _)| (place, "?[redacted]"));
                let user = place.split('/').next().and_then(|host| host.rfind('@'));
                *text =
                    format!("{scheme}://{}{}{query}", user.map_or("", |_| "[redacted]"), &place[user.unwrap_or(0)..]);
            }
            _ => {}
        }
    }
    let mut values = Value::Object(config.values().clone());
    hide_keys(&mut values, false);
    let mut text = format!("{values:#}");
    secrets.mask(&mut text);
    text
}

struct Config;

impl Command for Config {
    fn usage(&self) -> Usage {
        Usage {
            name: "config",
            arguments: "[show|check|save|list]",
            description: "Show, check, back up or restore your settings",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let view = match arguments.split_once(' ').unwrap_or((arguments, "")) {
            ("" | "show", _) => View::markdown(code_block("json", &show_settings(context.config(), context.secrets()))),
            ("check", _) => {
                let readiness = context.engine().request(CheckReadiness {}).await?;
                // A script has only the exit status to go by.
                anyhow::ensure!(readiness.is_ready || context.is_attended(), "{readiness}");
                View::markdown(code_block("", &readiness.to_string()))
            }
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
                    .because("/config takes `show`, `check`, `save`, `list`, or `restore` and a listed name")
                    .into());
            }
        };
        Ok(view.into())
    }
}

fn folder(context: &Context) -> PathBuf {
    context.project().folders().config.join("saves")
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
    let settings = fs::read(context.project().locations().user_file())
        .context("you have no settings file; `/init config` makes one")?;
    let copy = folder(context).join(format!("{}.json", jiff::Timestamp::now().strftime("%Y-%m-%dT%H-%M-%S%.3fZ")));
    Ok(pairls_config::write_whole(&copy, &settings).map(|()| copy)?)
}

struct Init;

impl Command for Init {
    fn usage(&self) -> Usage {
        Usage {
            name: "init",
            arguments: "[config]",
            description: "Have the agent write AGENTS.md, or make a settings file",
        }
    }

    async fn run(&self, context: &UserContext, what: &str) -> anyhow::Result<Sent> {
        if what != "config" {
            let task = include_str!("../../../../assets/prompts/init.md");
            return context.say(format!("/init {what}").trim_end().to_owned(), task.to_owned()).await;
        }
        let file = context.project().locations().user_file();
        let name = code_span(&file.display().to_string());
        if file.symlink_metadata().is_ok() {
            return Ok(View::markdown(format!("{name} exists already, and is left as it is.")).into());
        }
        pairls_config::write_whole(&file, STARTER.as_bytes())?;
        Ok(View::markdown(format!("Made {name}.")).into())
    }
}
