//! `bash`: each command gets a fresh shell, which hands its directory and exports on to the next.

mod askpass;
mod confinement;
mod jobs;
mod running;
mod save_first;
mod state;

use std::time::Duration;

use async_trait::async_trait;
use confinement::Confinement;
use pairls_agent::{
    About, Call, Command, Context, Effect, Feature, Nothing, Offered, Output, Tool, Usage, UserContext,
};
use pairls_os::process::Sandbox;
use pairls_protocol::request::Sent;
use running::Running;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

pub use askpass::{ASKPASS, ask_password};
pub use confinement::sandbox_for_building;
pub(crate) use running::{Printed, ending};
pub use state::ShellState;

const DEFAULT_TIMEOUT_SECS: u64 = 120;
const MAX_TIMEOUT_SECS: u64 = 3600;

pub(crate) fn feature() -> Feature {
    Feature::default()
        .tool(Bash)
        .tool(Reset)
        .tool(jobs::Background)
        .command(RunForUser)
        .command(jobs::ListJobs)
        .setting::<confinement::UsesSandbox>()
        .interceptor(save_first::SaveFirst)
}

struct Bash;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    command: String,
    /// In seconds. Default: 120.
    timeout: Option<u64>,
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
                      is no terminal and no input. Use the other tools to read, search and change files, and the tool \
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

    async fn run(&self, Arguments { command, timeout, .. }: Arguments, call: &Call) -> anyhow::Result<Output> {
        run_confined(call, command, timeout).await
    }
}

/// The call's effects must be those of this command.
pub async fn run_confined(call: &Call, command: String, timeout: Option<u64>) -> anyhow::Result<Output> {
    let seconds = timeout.filter(|&seconds| seconds > 0).unwrap_or(DEFAULT_TIMEOUT_SECS).min(MAX_TIMEOUT_SECS);
    let (state, timeout) = (ShellState::of(call), Duration::from_secs(seconds));
    let confinement = Confinement::of(call, &command, &state).await?;
    let mut output = run(call, &command, &state, confinement.sandbox(), timeout).await?;
    if let Some(blocked) = confinement.blocked(&output, &state).filter(|_| !call.cancel().is_cancelled()) {
        output.remark(&format!("[{}]", blocked.explanation));
        if blocked.is_certain {
            match call.authorize(&confinement::leaving(&call.effects), Some(&command)).await {
                Ok(_) => output = run(call, &command, &state, None, timeout).await?,
                Err(refusal) => output.remark(&format!("[{refusal}]")),
            }
        }
    }
    Ok(output)
}

async fn run(
    call: &Call,
    command: &str,
    state: &ShellState,
    sandbox: Option<Sandbox>,
    timeout: Duration,
) -> anyhow::Result<Output> {
    let (mut output, next) = Running::start(call, command, state, sandbox)?.follow(call, timeout).await?;
    if let Some(lost) = &state.lost {
        output.remark(&format!("[{} is gone, so this ran in the project's root]", call.workspace().show(lost)));
    }
    next.unwrap_or_else(|| state.clone()).keep(call, command);
    Ok(output)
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
