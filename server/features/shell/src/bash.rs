//! `bash`: each command gets a fresh shell, which hands its directory and exports on to the next.

mod askpass;
mod confinement;
mod jobs;
mod running;
mod save_first;
mod state;
mod typing;

use std::time::Duration;

use async_trait::async_trait;
use confinement::{Blocked, Confinement, Remedy};
use pairls_agent::{
    About, Call, Command, Context, Effect, Feature, Nothing, Offered, Output, Tool, Usage, UserContext,
};
use pairls_os::process::Streams;
use pairls_protocol::request::Sent;
use running::{Followed, Running};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

pub use askpass::{ASKPASS, ask_password};
pub(crate) use running::{Printed, ending};
pub use state::ShellState;

use crate::sandbox::Answers;

const DEFAULT_TIMEOUT_SECS: u64 = 120;
const MAX_TIMEOUT_SECS: u64 = 3600;

pub(crate) fn feature() -> Feature {
    Feature::default()
        .tool(Bash)
        .tool(Reset)
        .tool(jobs::Background)
        .command(RunForUser)
        .command(jobs::ListJobs)
        .command(jobs::SendToBackground)
        .interceptor(save_first::SaveFirst)
        .interceptor(crate::sandbox::LearnSecrets)
}

struct Bash;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    command: String,
    /// In seconds. Default: 120.
    timeout: Option<u64>,
    /// For a program to type into, such as a REPL.
    #[serde(default)]
    terminal: bool,
    /// The model learns of this from the sandbox's first refusal.
    #[schemars(skip)]
    #[serde(default)]
    outside_sandbox: bool,
    /// Some models send this to `run_code`.
    #[schemars(skip)]
    language: Option<String>,
}

#[async_trait]
impl Tool for Bash {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "bash",
        aliases: &["run_code"],
        description: "Run a shell command, such as a test. The directory and exports carry over to the next one. There \
                      is no input. Use the other tools to read, search and change files, and the tool \
                      `bg` for a server or a watcher.",
        offered: Offered::Always,
    };

    fn effects(&self, arguments: &Arguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        let is_shell = |language: &String| ["bash", "sh", "shell"].contains(&language.to_lowercase().as_str());
        anyhow::ensure!(arguments.language.iter().all(is_shell), "this runs only bash; start the interpreter from it");
        let mut effects = ShellState::of(context).effects(&arguments.command, context)?;
        if arguments.outside_sandbox {
            effects.extend(confinement::leaving(&effects));
        }
        Ok(effects)
    }

    fn subject(&self, arguments: &Arguments) -> String {
        arguments.command.clone()
    }

    async fn run(
        &self,
        Arguments { command, timeout, terminal, .. }: Arguments,
        call: &Call,
    ) -> anyhow::Result<Output> {
        if terminal {
            jobs::spawn(call, command, Streams::Terminal).await
        } else {
            run_confined(call, command, timeout).await
        }
    }
}

/// The call's effects must be those of this command.
pub async fn run_confined(call: &Call, command: String, timeout: Option<u64>) -> anyhow::Result<Output> {
    let seconds = timeout.filter(|&seconds| seconds > 0).unwrap_or(DEFAULT_TIMEOUT_SECS).min(MAX_TIMEOUT_SECS);
    let (state, timeout) = (ShellState::of(call), Duration::from_secs(seconds));
    let (output, blocked) =
        run(call, &command, &state, Confinement::of(call, &command, &state).await?, timeout).await?;
    let Some(remedy) = blocked.and_then(|blocked| blocked.remedy).filter(|_| !call.cancel().is_cancelled()) else {
        return Ok(output);
    };
    let widened = async {
        match remedy {
            Remedy::Leaving => call
                .authorize(&confinement::leaving(&call.effects), Some(&command))
                .await
                .map(|_| Confinement::outside(call)),
            Remedy::Granting(secrets) => {
                for secret in secrets {
                    Answers::of(call).ask_once(call, &secret, &command).await?;
                }
                Confinement::of(call, &command, &state).await
            }
        }
    };
    match widened.await {
        Ok(confinement) => Ok(run(call, &command, &state, confinement, timeout).await?.0),
        Err(refusal) => Ok(output.with_remark(&format!("[{refusal}]"))),
    }
}

async fn run(
    call: &Call,
    command: &str,
    state: &ShellState,
    confinement: Confinement,
    timeout: Duration,
) -> anyhow::Result<(Output, Option<Blocked>)> {
    let running = Running::start(call, command, state, confinement, Streams::Output).await?;
    let (mut output, next, blocked) = match running.follow(call, timeout).await? {
        Followed::Ended { output, state, blocked } => (output, state, blocked),
        Followed::SentBack(running) => return Ok((jobs::adopt(call, command, *running).await?, None)),
    };
    if let Some(lost) = &state.lost {
        output.remark(&format!("[{} is gone, so this ran in the project's root]", call.workspace().show(lost)));
    }
    next.unwrap_or_else(|| state.clone()).keep(call, command);
    Ok((output, blocked))
}

struct Reset;

#[async_trait]
impl Tool for Reset {
    type Arguments = Nothing;

    const ABOUT: About = About {
        name: "bash_reset",
        aliases: &[],
        description: "Reset the shell: back to the project's root, with the exports forgotten.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Nothing, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(vec![Effect::Internal])
    }

    fn subject(&self, _: &Nothing) -> String {
        String::new()
    }

    async fn run(&self, _: Nothing, call: &Call) -> anyhow::Result<Output> {
        ShellState::forget(call);
        Ok("The shell is as it was at the start.".to_owned().into())
    }
}

struct RunForUser;

#[async_trait]
impl Command for RunForUser {
    fn usage(&self) -> Usage {
        Usage {
            name: "shell",
            arguments: "COMMAND",
            description: "Run a command yourself, and show the model; also `!COMMAND`",
        }
    }

    // A message can also start with an image, or an exclamation.
    fn shorthand<'a>(&self, message: &'a str) -> Option<&'a str> {
        message.strip_prefix('!').filter(|command| !command.starts_with(['[', '!'])).map(str::trim)
    }

    async fn run(&self, context: &UserContext, command: &str) -> anyhow::Result<Sent> {
        let arguments = json!({ "command": command, "timeout": MAX_TIMEOUT_SECS });
        context.start_call(format!("!{command}"), Bash::ABOUT.name, arguments).await
    }
}
