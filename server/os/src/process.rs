//! Child processes that cannot outlive pairls, and a few facts about this one.

#[cfg_attr(unix, path = "process/unix.rs")]
#[cfg_attr(windows, path = "process/windows.rs")]
mod system;

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use serde::{Deserialize, Serialize};
pub use system::*;

use crate::files::{lossless, name_from_bytes};

const READ_BYTES: usize = 64 * 1024;
/// The most that is read from a pipe after the program's exit, since a background job may go on filling it.
const DRAINED_BYTES: usize = 1024 * 1024;
const MAX_REPORT_BYTES: usize = 4 * 1024 * 1024;
const LAST_WORDS_BYTES: usize = 1000;
/// How long to wait for a stopped program to be gone. One stuck in the kernel is left behind.
const STOP_TIMEOUT: Duration = Duration::from_secs(3);

pub type Variables = BTreeMap<OsString, OsString>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Program {
    #[serde(with = "lossless::list")]
    pub command_line: Vec<OsString>,
    #[serde(with = "lossless")]
    pub directory: PathBuf,
    /// The whole environment; nothing is inherited.
    #[serde(with = "lossless::map")]
    pub environment: Variables,
}

/// What a program's standard input and output are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Streams {
    /// No input, and a pipe for the output.
    Output,
    /// One stream for both. See [`Child::conversation`].
    Conversation,
    /// See [`Child::keyboard`].
    Terminal,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
    Cancelled,
}

impl Child {
    /// With an empty standard input.
    pub fn spawn(program: Program) -> anyhow::Result<Self> {
        Self::start(program, Streams::Output)
    }

    /// With one stream as both its standard input and output.
    pub fn converse(program: Program) -> anyhow::Result<(Self, Conversation)> {
        Self::start(program, Streams::Conversation)?.conversation()
    }
}

fn add_to_report(report: &mut Vec<u8>, bytes: &[u8]) {
    report.extend(bytes.iter().take(MAX_REPORT_BYTES.saturating_sub(report.len())));
}

/// How a program ended, and the end of what it said.
fn farewell(exit: anyhow::Result<Exit>, said: &[u8]) -> String {
    let how = match exit {
        Ok(Exit::Code(code)) => format!("exit status {code}"),
        Ok(_) => "a signal ended it".to_owned(),
        Err(error) => error.to_string(),
    };
    let said = String::from_utf8_lossy(&said[said.len().saturating_sub(LAST_WORDS_BYTES)..]);
    format!("{how}\n{said}").trim_end().to_owned()
}

/// On Linux this name still works after an upgrade has replaced the file.
pub fn own_binary() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// Looks in a list of folders such as `PATH`. Relative ones do not count, since a project could fill them.
pub fn find_program(name: &str, folders: &str) -> Option<PathBuf> {
    let absolute = std::env::join_paths(std::env::split_paths(folders).filter(|folder| folder.is_absolute()));
    which::which_in(name, absolute.ok(), "/").ok()
}

/// The name and the value in `NAME=VALUE`, as `env -0` prints it.
pub fn parse_variable(field: &[u8]) -> Option<(OsString, OsString)> {
    let (name, value) = field.split_at(field.iter().position(|&byte| byte == b'=')?);
    Some((name_from_bytes(name), name_from_bytes(&value[1..])))
}

/// The desktop's own way to open a file or an address.
pub fn opener(target: &OsStr) -> Option<Command> {
    open::commands(target).into_iter().next()
}

/// The user's text editor, on this file. It goes through a shell, as in git, since the variable may hold arguments.
pub fn editor(file: &Path) -> io::Result<Command> {
    let mut command = Command::new(find_sh()?);
    command.args(["-c", &format!(r#"${{VISUAL:-${{EDITOR:-{EDITOR}}}}} "$1""#), "sh", &crate::paths::slashed(file)]);
    Ok(command)
}

/// Starts a program that is the user's from then on: it may outlive pairls, and gets none of our input or signals.
pub fn spawn_detached(mut command: Command) -> io::Result<tokio::process::Child> {
    set_apart(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()));
    tokio::process::Command::from(command).spawn()
}
