//! `bash`: each command gets a fresh shell, which hands its directory and exports on to the next.

mod syntax;

use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::PathBuf,
    time::Duration,
};

use anyhow::ensure;
use async_trait::async_trait;
use pairls_agent::{About, Call, Context, Effect, Feature, Offered, Output, Tool};
use pairls_process::{Child, Exit, Program, Screen};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

const DEFAULT_TIMEOUT_SECS: u64 = 120;
const MAX_TIMEOUT_SECS: u64 = 3600;
/// Linux takes no longer argument.
const MAX_COMMAND_BYTES: usize = 128 * 1024 - 1;

/// Runs its first argument with both outputs merged, and leaves the shell's last state on the original standard error.
// It is one line, so that bash's messages count the command's own lines.
const WRAPPER: &str = concat!(
    "exec 97>&2 2>&1; ",
    r#"trap '{ set +x; } 2>/dev/null; { printf "%s\0" "$PWD"; command -p env -0; } >&97' EXIT; "#,
    r#"eval "set --; $1""#,
);

/// Nobody is there to page, edit or type a password.
const UNATTENDED: [(&str, &str); 5] =
    [("PAGER", "cat"), ("GIT_PAGER", "cat"), ("GIT_EDITOR", "false"), ("GIT_TERMINAL_PROMPT", "0"), ("TERM", "dumb")];

pub(crate) fn feature() -> Feature {
    Feature::default().tool(Bash).interceptor(crate::saving::SaveFirst)
}

struct Bash;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    command: String,
    /// In seconds. Default: 120.
    timeout: Option<u64>,
}

/// What one command leaves for the next. It is never stored, since exports can be secrets.
#[derive(Default)]
struct LastShell(Mutex<Option<ShellState>>);

#[derive(Clone)]
struct ShellState {
    directory: PathBuf,
    environment: Vec<(OsString, OsString)>,
}

#[async_trait]
impl Tool for Bash {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "bash",
        aliases: &["run_code"],
        description: "Run a shell command, such as a test. The directory and exports carry over to the next one. There \
                      is no terminal and no input. Use the other tools to read, search and change files.",
        offered: Offered::Always,
    };

    fn effects(&self, Arguments { command, .. }: &Arguments, _: &Context) -> anyhow::Result<Vec<Effect>> {
        ensure!(!command.trim().is_empty(), "the command is empty");
        ensure!(!command.contains('\0'), "the command has a NUL character");
        ensure!(command.len() <= MAX_COMMAND_BYTES, "a command is limited to 128 KiB; write it to a file first");
        Ok(syntax::simple_commands(command).into_iter().map(Effect::Run).collect())
    }

    fn subject(&self, arguments: &Arguments) -> String {
        arguments.command.clone()
    }

    async fn run(&self, arguments: Arguments, call: &Call) -> anyhow::Result<Output> {
        let last = call.session().state::<LastShell>();
        let mut state = last.0.lock().clone().unwrap_or_else(|| ShellState::initial(call));
        let lost = (!state.directory.is_dir())
            .then(|| std::mem::replace(&mut state.directory, call.workspace().root().into()));
        let seconds =
            arguments.timeout.filter(|&seconds| seconds > 0).unwrap_or(DEFAULT_TIMEOUT_SECS).min(MAX_TIMEOUT_SECS);

        let command_line = ["bash", "-c", WRAPPER, "bash", &arguments.command].map(OsString::from).into();
        let mut child = Child::spawn(Program {
            command_line,
            directory: state.directory.clone(),
            environment: state.environment.clone(),
        })?;
        let (mut screen, mut report) = (Screen::default(), Vec::new());
        let exit = child.finish(&mut screen, &mut report, Duration::from_secs(seconds), call.cancel()).await?;
        let leaves_jobs = child.detach();
        let reported = ShellState::parse(&report).filter(|_| matches!(exit, Exit::Code(_)));
        *last.0.lock() = Some(reported.unwrap_or(state));

        let mut output = Output::from(screen.into_text());
        if let Some(lost) = lost {
            output.remark(&format!("[{} is gone, so this ran in the project's root]", call.workspace().show(&lost)));
        }
        (output.is_error, output.leaves_jobs) = (exit != Exit::Code(0), leaves_jobs);
        match exit {
            Exit::Code(0) => {}
            Exit::Code(code) => output.remark(&format!("[exit code {code}]")),
            Exit::Signal(signal) => output.remark(&format!("[killed by signal {signal}]")),
            Exit::TimedOut => output.remark(&format!("[timed out after {seconds} s, and was killed]")),
            Exit::Cancelled => output.remark("[interrupted by the user]"),
        }
        Ok(output)
    }
}

impl ShellState {
    fn initial(context: &Context) -> Self {
        let unattended = UNATTENDED.iter().map(|(name, value)| (name.into(), value.into()));
        Self {
            directory: context.workspace().root().into(),
            environment: std::env::vars_os().chain(unattended).collect(),
        }
    }

    /// `None` if the shell left no report, as after `exec`.
    fn parse(report: &[u8]) -> Option<Self> {
        let mut fields = report.strip_suffix(b"\0")?.split(|&byte| byte == 0);
        let directory = PathBuf::from(OsStr::from_bytes(fields.next()?));
        let variables = fields.filter_map(|field| {
            let (name, value) = field.split_at(field.iter().position(|&byte| byte == b'=')?);
            (name != b"SHLVL").then(|| (OsStr::from_bytes(name).to_owned(), OsStr::from_bytes(&value[1..]).to_owned()))
        });
        Some(Self { directory, environment: variables.collect() }).filter(|state| !state.environment.is_empty())
    }
}
