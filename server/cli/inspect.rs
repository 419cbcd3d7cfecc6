//! The commands that need no model.

use anyhow::Context;
use clap::Subcommand;
use pairls_agent::Engine;
use pairls_protocol::{
    ErrorKind, View,
    request::{ListCommands, ListTools, Named},
};

use super::{Status, terminal};

#[derive(Subcommand)]
pub(super) enum Command {
    /// List the tools that the model can call
    Tools {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the slash commands
    Commands {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Let this project run its language servers, and its settings loosen rules and choose endpoints
    Trust,
    /// Check or show the settings, or print their schema
    #[command(subcommand)]
    Config(ConfigCommand),
}

#[derive(Subcommand)]
pub(super) enum ConfigCommand {
    /// Report each error and warning in the settings
    Check,
    /// Print the merged settings, without keys
    Show,
    /// Print the JSON Schema of a settings file
    Schema,
}

pub(super) async fn run(command: Command, engine: &Engine) -> anyhow::Result<Status> {
    match command {
        Command::Tools { json } => list(&engine.request(ListTools {}).await?, json)?,
        Command::Commands { json } => list(&engine.request(ListCommands {}).await?, json)?,
        Command::Trust => return trust(engine).await,
        Command::Config(ConfigCommand::Schema) => terminal::print(&format!("{:#}", engine.setting_sections().schema())),
        Command::Config(ConfigCommand::Show) => {
            let context = pairls_agent::Context::new(engine, &engine.create_session(engine.changes().clone()))?;
            terminal::print(&pairls_features::show_settings(&context));
        }
        Command::Config(ConfigCommand::Check) => {
            let warnings = engine.unreported(&engine.config()?);
            warnings.iter().for_each(|warning| terminal::note(&format!("warning: {warning}")));
            if warnings.is_empty() {
                terminal::print("The settings are in order.");
            }
        }
    }
    Ok(Status::Done)
}

fn list(entries: &[Named], json: bool) -> anyhow::Result<()> {
    let row = |entry: &Named| {
        vec![
            entry.name.clone(),
            entry.description.split(". ").next().unwrap_or_default().trim_end_matches('.').to_owned(),
        ]
    };
    let table =
        View::Table { columns: vec!["Name".into(), "What it does".into()], rows: entries.iter().map(row).collect() };
    terminal::print(&if json { serde_json::to_string(entries)? } else { table.to_markdown() });
    Ok(())
}

async fn trust(engine: &Engine) -> anyhow::Result<Status> {
    let settings = engine.sources().needing_trust(engine.setting_sections());
    let settings = settings.map_err(|problem| ErrorKind::Config.because(problem.to_string()))?;
    terminal::print("Trust lets pairls start this project's language servers, which run its code.");
    if !settings.is_empty() {
        terminal::print(&format!("It also applies these settings:\n{}", serde_json::to_string_pretty(&settings)?));
    }
    if terminal::is_interactive() && !terminal::ask("Trust this project? [y/N] ").await.to_lowercase().starts_with('y')
    {
        return Ok(Status::Failed);
    }
    engine.sources().trust(&settings).context("cannot record the trust")?;
    terminal::print("The project is trusted, until its settings ask for something else.");
    Ok(Status::Done)
}
