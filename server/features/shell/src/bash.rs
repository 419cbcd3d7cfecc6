//! `bash`: each command gets a fresh shell, which hands its directory, exports and functions on to the next.

mod askpass;
mod confinement;
mod functions;
mod jobs;
mod running;
mod save_first;
mod state;
mod typing;

use std::time::Duration;

use confinement::{Blocked, Confinement, Remedy};
use pairls_agent::{
    About, Call, Command, Context, Effect, Feature, Nothing, Offered, Output, Tool, Usage, UserContext,
};
use pairls_os::process::Streams;
use pairls_protocol::request::Sent;
use running::{Followed, Running};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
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
        .interceptor(functions::Prefetch)
        .interceptor(crate::sandbox::LearnSecrets)
}

struct Bash;

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("comments" = ["description"]))]
struct Arguments {
    #[schemars(with = "String")]
    #[serde(deserialize_with = "line_or_words")]
    command: String,
    /// In seconds. Default: 120.
    timeout: Option<u64>,
    /// For a server or a watcher.
    #[serde(default)]
    #[schemars(extend("aliases" = ["run_in_background", "is_background"]))]
    background: bool,
    /// For a program to type into, such as a REPL.
    #[serde(default)]
    #[schemars(extend("aliases" = ["tty"]))]
    terminal: bool,
    /// The model learns of this from the sandbox's first refusal.
    #[serde(default)]
    #[schemars(extend("unlisted" = true, "aliases" = ["with_escalated_permissions", "dangerously_disable_sandbox"]))]
    outside_sandbox: bool,
    /// Where this one command runs.
    #[schemars(extend("unlisted" = true, "aliases" = ["cwd", "working_directory", "working_dir", "directory", "dir", "dir_path"]))]
    workdir: Option<String>,
    #[schemars(extend("unlisted" = true))]
    timeout_ms: Option<u64>,
    /// Some models send this to `run_code`.
    #[schemars(extend("unlisted" = true, "aliases" = ["shell"]))]
    language: Option<String>,
}

/// Codex's models send a program's words, which are most often `bash -lc LINE`.
fn line_or_words<'de, Input: Deserializer<'de>>(input: Input) -> Result<String, Input::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a command line")]
    enum Sent {
        Line(String),
        Words(Vec<String>),
    }
    match Sent::deserialize(input)? {
        Sent::Line(line) => Ok(line),
        Sent::Words(words) => match &words[..] {
            [shell, flag, line] if is_shell(shell) && ["-c", "-lc"].contains(&flag.as_str()) => Ok(line.clone()),
            [line] => Ok(line.clone()),
            _ => shlex::try_join(words.iter().map(String::as_str)).map_err(serde::de::Error::custom),
        },
    }
}

fn is_shell(program: &str) -> bool {
    program.to_lowercase().rsplit('/').next().is_some_and(|name| ["bash", "sh", "shell"].contains(&name))
}

impl Arguments {
    fn state(&self, context: &Context) -> anyhow::Result<ShellState> {
        ShellState::of(context).visiting(self.workdir.as_deref(), context)
    }

    /// Other agents count `timeout` in milliseconds, and no model means hours by it.
    fn seconds(&self) -> Option<u64> {
        let milliseconds = self.timeout_ms.or(self.timeout.filter(|&timeout| timeout >= 10_000));
        milliseconds.map(|milliseconds| milliseconds.div_ceil(1000)).or(self.timeout)
    }
}

impl Tool for Bash {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "bash",
        aliases: &["run_code", "shell", "shell_command", "exec_command", "run_shell_command", "run_terminal_cmd"],
        description: "Run a shell command, such as a test. The directory, exports and functions carry over to the next \
                      one. There is no input. Use the other tools to read, search and change files.",
        offered: Offered::Always,
    };

    fn effects(&self, arguments: &Arguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        anyhow::ensure!(
            arguments.language.as_deref().is_none_or(is_shell),
            "this runs only bash; start the interpreter from it"
        );
        let mut effects = arguments.state(context)?.effects(&arguments.command, context)?;
        if arguments.outside_sandbox {
            effects.extend(confinement::leaving(&effects));
        }
        Ok(effects)
    }

    /// This is what the user approves, so it says where the command runs.
    fn subject(&self, Arguments { command, workdir, .. }: &Arguments) -> String {
        match workdir.as_deref().filter(|folder| !["", "."].contains(folder)) {
            Some(folder) => format!("cd {} && {command}", shlex::try_quote(folder).unwrap_or_default()),
            None => command.clone(),
        }
    }

    async fn run(&self, arguments: Arguments, call: &Call) -> anyhow::Result<Output> {
        let (state, seconds) = (arguments.state(call)?, arguments.seconds());
        match arguments {
            Arguments { terminal: true, command, .. } => jobs::spawn(call, command, state, Streams::Terminal).await,
            Arguments { background: true, command, .. } => jobs::spawn(call, command, state, Streams::Output).await,
            Arguments { command, .. } => run_in(call, command, state, seconds).await,
        }
    }
}

/// The call's effects must be those of this command.
#[crate::boxed]
pub async fn run_confined(call: &Call, command: String, timeout: Option<u64>) -> anyhow::Result<Output> {
    run_in(call, command, ShellState::of(call), timeout).await
}

async fn run_in(call: &Call, command: String, state: ShellState, timeout: Option<u64>) -> anyhow::Result<Output> {
    let seconds = timeout.filter(|&seconds| seconds > 0).unwrap_or(DEFAULT_TIMEOUT_SECS).min(MAX_TIMEOUT_SECS);
    let timeout = Duration::from_secs(seconds);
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
    let (output, next, blocked) = match running.follow(call, timeout).await? {
        Followed::Ended { output, state, blocked } => (output, state, blocked),
        Followed::SentBack(running) => return Ok((jobs::adopt(call, command, *running).await?, None)),
    };
    Ok((state.hand_on(next, call, command, output), blocked))
}

struct Reset;

impl Tool for Reset {
    type Arguments = Nothing;

    const ABOUT: About = About {
        name: "bash_reset",
        aliases: &[],
        description: "Reset the shell: back to the project's root, with the exports and functions forgotten.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Nothing, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(vec![Effect::Internal])
    }

    fn subject(&self, _: &Nothing) -> String {
        String::new()
    }

    async fn run(&self, _: Nothing, call: &Call) -> anyhow::Result<Output> {
        Ok(ShellState::forget(call, "The shell is as it was at the start.".to_owned().into()))
    }
}

struct RunForUser;

impl Command for RunForUser {
    fn usage(&self) -> Usage {
        Usage {
            name: "shell",
            arguments: "COMMAND",
            description: "Run a shell command and share its output with the model; also `!COMMAND`",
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
