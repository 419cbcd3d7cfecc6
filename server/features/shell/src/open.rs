//! `open`: hands a file or an address to the desktop.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context as _, ensure};
use pairls_agent::{About, Call, Context, Effect, Offered, Output, ShellCommand, Tool};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::bash::ShellState;

/// An opener that fails does so at once. One that works may run until its window is closed.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Open;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    /// A path, or an http or https address.
    #[schemars(extend("aliases" = ["path", "url"]))]
    target: String,
    /// Whether to show the folder that holds the file instead.
    #[serde(default)]
    reveal: bool,
}

enum Target {
    Address(Url),
    File(PathBuf),
}

impl Arguments {
    fn target(&self, context: &Context) -> anyhow::Result<Target> {
        if self.target.starts_with("http://") || self.target.starts_with("https://") {
            return Ok(Target::Address(Url::parse(&self.target).context("that is not an address")?));
        }
        let path = context.workspace().resolve(&self.target);
        ensure!(path.exists(), "there is no {}; only files and http or https addresses can be opened", self.target);
        Ok(Target::File(path.parent().filter(|_| self.reveal).map(PathBuf::from).unwrap_or(path)))
    }
}

impl Tool for Open {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "open",
        aliases: &[],
        description: "Show the user a file, a folder or a URL, in their desktop's own program or browser.",
        offered: Offered::OnSearch,
    };

    // Opening a file can run it, so that is judged as a command.
    fn effects(&self, arguments: &Arguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(vec![match arguments.target(context)? {
            Target::Address(url) => Effect::Connect(url.host_str().unwrap_or_default().to_owned()),
            Target::File(path) => {
                Effect::Run(ShellCommand::verbatim(format!("open {}", context.workspace().show(&path))))
            }
        }])
    }

    fn subject(&self, arguments: &Arguments) -> String {
        arguments.target.clone()
    }

    async fn run(&self, arguments: Arguments, call: &Call) -> anyhow::Result<Output> {
        let target = match arguments.target(call)? {
            Target::Address(url) => url.as_str().into(),
            Target::File(path) => path.into_os_string(),
        };
        let mut opener = pairls_os::process::opener(&target).context("this system has no way to open it")?;
        // On Windows the target is in a variable.
        let own: Vec<_> =
            opener.get_envs().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))).collect();
        opener.env_clear().envs(ShellState::initial(call).environment).envs(own);
        let name = opener.get_program().display().to_string();
        let mut opener = pairls_os::process::spawn_detached(opener).with_context(|| format!("cannot start {name}"))?;
        let status = tokio::time::timeout(PATIENCE, opener.wait()).await.ok().transpose()?;
        ensure!(status.is_none_or(|status| status.success()), "{name} failed; there may be no desktop");
        Ok(format!("Opened {}.", arguments.target).into())
    }
}
