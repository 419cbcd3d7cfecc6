//! The command line. It joins the engine, its features and its front ends, and no other crate knows of it.

mod answer_schema;
mod asking;
mod auth;
mod following;
mod history;
mod index;
mod inspect;
mod interface;
mod launch;
mod login_shell;
mod patch;
mod piped;
mod readiness;
mod report;
mod run;
mod serve;
mod setup;
mod terminal;
mod upkeep;

use std::{path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};
use launch::Launcher;
use pairls_agent::{Options, describe};
use pairls_protocol::ErrorKind;

/// The work is mostly waiting, and tools have threads of their own.
const WORKER_THREADS: usize = 2;

/// An AI coding agent that is a language server. With no command, it opens a chat in this terminal
#[derive(Parser)]
#[command(name = "pairls", version, after_long_help = include_str!("../../../assets/help/command-line.txt"))]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// The chat's first message
    #[arg(value_parser = sentence)]
    prompt: Option<String>,
    #[command(flatten)]
    choices: run::Choices,
    /// Check that a chat could run, without asking the model or running a tool
    #[arg(long)]
    dry_run: bool,
    /// Print the report of --dry-run as JSON
    #[arg(long, requires = "dry_run")]
    json: bool,
    /// A settings file that overrides your own and the project's
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Run one turn, or one slash command, in the current folder
    Run(run::Arguments),
    /// Join the chat of the editor that is open on this project
    Attach,
    /// Run as a language server (LSP) on standard input and output
    Lsp {
        /// Changes nothing; some editors pass it
        #[arg(long)]
        stdio: bool,
    },
    /// Serve an editor that speaks the Agent Client Protocol, such as Zed
    Acp,
    /// Serve this project's chats as a web page and an HTTP API
    Serve(serve::Arguments),
    /// Add pairls to an editor's configuration
    Setup(setup::Arguments),
    /// Store, list or delete API keys, or sign in to a provider
    #[command(subcommand)]
    Auth(auth::Command),
    /// Gather sources on a topic and write about them: `create NAME TOPIC`, `continue`, `list` and the rest of /research
    Research {
        /// As in `create caching "How should we cache settings?" --depth deep`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        words: Vec<String>,
    },
    /// Build or query the code index
    Index(index::Arguments),
    #[command(flatten)]
    History(history::Command),
    #[command(flatten)]
    Inspect(inspect::Command),
    #[command(flatten)]
    Upkeep(upkeep::Command),
}

/// One word is more likely a misspelled command.
fn sentence(text: &str) -> Result<String, String> {
    if text.trim().contains(char::is_whitespace) || !text.is_ascii() {
        return Ok(text.to_owned());
    }
    let all = <Arguments as clap::CommandFactory>::command();
    let nearest = pairls_config::nearest(text, all.get_subcommands().map(clap::Command::get_name));
    Err(format!(
        "there is no such command{}",
        nearest.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
    ))
}

/// The process's exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Status {
    Done = 0,
    Failed = 1,
    Misused = 2,
    Limited = 3,
    Interrupted = 130,
}

pub fn main() -> ExitCode {
    let mut arguments = std::env::args_os();
    let (program, first) = (PathBuf::from(arguments.next().unwrap_or_default()), arguments.next().unwrap_or_default());
    // These must have one thread and start at once, so they come before anything is set up.
    #[cfg(unix)]
    if first == pairls_sandbox::KEEP {
        return pairls_sandbox::keep::<pairls_changes::Recorder>(&arguments.next().unwrap_or_default());
    }
    #[cfg(unix)]
    if first == pairls_os::process::SUPERVISE {
        return pairls_os::process::supervise(arguments);
    }
    if first == pairls_files::documents::READER {
        return pairls_files::documents::serve_reader(arguments.next().unwrap_or_default().as_ref());
    }
    if program.ends_with(pairls_shell::ASKPASS) {
        return pairls_shell::ask_password(&program, &first.to_string_lossy());
    }
    pairls_os::process::raise_file_limit();
    run_command()
}

fn run_command() -> ExitCode {
    pairls_agent::stopwatch::mark("Process started");
    let arguments = Arguments::parse();
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(WORKER_THREADS).enable_all().build();
    let result = runtime.map_err(anyhow::Error::from).and_then(|runtime| {
        let result = runtime.block_on(dispatch(arguments));
        // A read of the terminal may still be waiting.
        runtime.shutdown_background();
        result
    });
    let status = result.unwrap_or_else(|error| {
        let error = describe(&error);
        terminal::note(&format!("pairls: {error}"));
        if matches!(error.kind, ErrorKind::Invalid | ErrorKind::Config) { Status::Misused } else { Status::Failed }
    });
    ExitCode::from(status as u8)
}

async fn dispatch(Arguments { command, prompt, choices, dry_run, json, config }: Arguments) -> anyhow::Result<Status> {
    pairls_os::signals::survive_file_size_limit()?;
    let launcher = Launcher::new(config)?;
    let command = match command {
        Some(command) => command,
        None if dry_run => return choices.dry_run(&launcher, json).await,
        None => return interface::on_own_engine(prompt, choices, &launcher).await,
    };
    if dry_run || prompt.is_some() || choices != run::Choices::default() {
        return Err(ErrorKind::Invalid.because("put the flags after the command, as in `pairls run --yes`").into());
    }
    match command {
        Command::Attach => interface::attach(&launcher).await,
        Command::Run(arguments) => run::run(arguments, &launcher).await,
        Command::Lsp { .. } => {
            let launcher = launcher.with_login_environment();
            let launch = move |handshake| launcher.for_lsp(handshake);
            let was_shut_down = pairls_lsp::serve(std::io::stdin(), tokio::io::stdout(), launch).await;
            Ok(if was_shut_down { Status::Done } else { Status::Failed })
        }
        Command::Acp => {
            let launcher = launcher.with_login_environment();
            pairls_acp::serve(move |project| launcher.for_acp(project)).await.map(|()| Status::Done)
        }
        Command::Serve(arguments) => serve::run(arguments, &launcher).await,
        Command::Research { words } => run::run(run::Arguments::for_command("research", &words), &launcher).await,
        Command::Setup(arguments) => setup::run(arguments, &launcher.folders).await,
        Command::Auth(command) => auth::run(command, &launcher.on_disk(Options::default())?).await,
        Command::Index(arguments) => index::run(arguments, &launcher.on_disk(Options::default())?).await,
        Command::History(command) => history::run(command, &launcher.on_disk(Options::default())?).await,
        Command::Upkeep(command) => upkeep::run(command, &launcher).await,
        Command::Inspect(command) => inspect::run(command, &launcher.on_disk(Options::default())?).await,
    }
}
