//! The commands about the program itself.

use std::path::PathBuf;

use anyhow::Context;
use clap::Subcommand;

use pairls_operations::update;

use super::{Launcher, Status, terminal};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Replace this binary with the latest release
    Update {
        /// Only say whether there is a newer one
        #[arg(long)]
        check: bool,
    },
    /// Print a shell completion script
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages into a folder
    Manual { folder: PathBuf },
}

pub(super) async fn run(command: Command, launcher: &Launcher) -> anyhow::Result<Status> {
    let definition = <super::Arguments as clap::CommandFactory>::command;
    match command {
        Command::Update { check } => {
            let config = launcher.without_project()?.config()?;
            let work = async {
                if check { update::check(&config, "pairls update").await } else { update::install(&config).await }
            };
            // Dropping the work removes what it has unpacked.
            tokio::select! {
                said = work => terminal::print(&said?),
                _ = tokio::signal::ctrl_c() => return Ok(Status::Interrupted),
            }
        }
        Command::Completions { shell } => {
            // The generator would panic at a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut definition(), "pairls", &mut script);
            terminal::print(String::from_utf8_lossy(&script).trim_end());
        }
        Command::Manual { folder } => {
            let written =
                std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(definition(), &folder));
            written.with_context(|| format!("cannot write in {}", folder.display()))?;
        }
    }
    Ok(Status::Done)
}
