//! The command line.

mod asking;
mod auth;
mod history;
mod inspect;
mod launch;
mod report;
mod run;
mod terminal;

use std::{path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};
use launch::Launcher;
use pairls_agent::{Options, describe};
use pairls_protocol::ErrorKind;
use tokio::signal::unix::{SignalKind, signal};

/// The work is mostly waiting, and tools have threads of their own.
const WORKER_THREADS: usize = 2;

/// An AI coding agent that is a language server
#[derive(Parser)]
#[command(name = "pairls", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Settings that override your own and the project's
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Run one turn, or one slash command, in the current folder
    Run(run::Arguments),
    /// Serve an editor on standard input and output
    Lsp {
        /// Changes nothing; some editors pass it
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Store, list or delete providers' keys
    #[command(subcommand)]
    Auth(auth::Command),
    #[command(flatten)]
    History(history::Command),
    #[command(flatten)]
    Inspect(inspect::Command),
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

pub(crate) fn main() -> ExitCode {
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

async fn dispatch(Arguments { command, config }: Arguments) -> anyhow::Result<Status> {
    // Left alone, this signal would kill us at a limit on file size. Caught, it makes the write fail.
    let _file_too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    let launcher = Launcher::new(config)?;
    match command {
        Command::Run(arguments) => run::run(arguments, &launcher).await,
        Command::Lsp { .. } => {
            let launch = move |handshake| launcher.for_editor(handshake);
            let was_shut_down = pairls_lsp::serve(std::io::stdin(), tokio::io::stdout(), launch).await;
            Ok(if was_shut_down { Status::Done } else { Status::Failed })
        }
        Command::Auth(command) => auth::run(command, &launcher.on_disk(Options::default())?).await,
        Command::History(command) => history::run(command, &launcher.on_disk(Options::default())?).await,
        Command::Inspect(command) => inspect::run(command, &launcher.on_disk(Options::default())?).await,
    }
}
