//! The commands that need no model.

use clap::Subcommand;
use pairls_agent::Engine;
use pairls_protocol::{
    View,
    chats::ListAgents,
    models::{ListModels, ListProviders, ProviderInfo, TestProvider},
    request::{ListCommands, ListTools, Named},
};
use serde::Serialize;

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
    /// List the agents
    Agents {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the providers, and what each needs
    Providers {
        /// Contact those that are in use, and show their health
        #[arg(long)]
        check: bool,
        /// Test a provider or model (by default the current one) with a few short requests, and report what works
        #[arg(long, value_name = "MODEL", num_args = 0..=1, conflicts_with = "check")]
        test: Option<Option<String>>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the models of one provider, or of all that are in use
    Models {
        provider: Option<String>,
        /// Fetch the catalogue of windows and prices from models.dev first
        #[arg(long)]
        refresh: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Trust this project, so that its language servers can run and its settings can loosen permissions and set endpoints
    Trust,
    /// Check or show the settings, or print their schema
    #[command(subcommand)]
    Config(ConfigCommand),
}

#[derive(Subcommand)]
pub(super) enum ConfigCommand {
    /// Check the settings, the model, skills and MCP servers, without asking the model or running a tool
    Check {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the merged settings, without keys
    Show,
    /// Print the JSON Schema of a settings file
    Schema,
}

pub(super) async fn run(command: Command, engine: &Engine) -> anyhow::Result<Status> {
    match command {
        Command::Tools { json } => list(&engine.request(ListTools {}).await?, json)?,
        Command::Agents { json } => list(&engine.request(ListAgents {}).await?, json)?,
        Command::Commands { json } => list(&engine.request(ListCommands {}).await?, json)?,
        Command::Providers { test: Some(model), json, .. } => return test_provider(engine, model, json).await,
        Command::Providers { check, json, .. } => {
            let row = |provider: &ProviderInfo| [provider.name.clone(), provider.description.clone(), provider.state()];
            table(&engine.request(ListProviders { check }).await?, json, ["Name", "What it is", "State"], row)?;
        }
        Command::Models { provider, refresh, json } => {
            let models = engine.request(ListModels { provider, refresh }).await?;
            table(&models, json, ["Name", "Prices are per million tokens"], |model| {
                [model.name.clone(), model.summary()]
            })?;
        }
        Command::Trust => return trust(engine).await,
        Command::Config(ConfigCommand::Schema) => terminal::print(&format!("{:#}", engine.setting_sections().schema())),
        Command::Config(ConfigCommand::Show) => {
            terminal::print(&pairls_operations::show_settings(engine.models().await?.config(), engine.secrets()));
        }
        Command::Config(ConfigCommand::Check { json }) => return super::readiness::report(engine, json).await,
    }
    Ok(Status::Done)
}

fn list(entries: &[Named], json: bool) -> anyhow::Result<()> {
    let gist =
        |entry: &Named| entry.description.split(". ").next().unwrap_or_default().trim_end_matches('.').to_owned();
    table(entries, json, ["Name", "What it does"], |entry| [entry.name.clone(), gist(entry)])
}

fn table<Entry: Serialize, const WIDTH: usize>(
    entries: &[Entry],
    json: bool,
    columns: [&str; WIDTH],
    row: impl Fn(&Entry) -> [String; WIDTH],
) -> anyhow::Result<()> {
    let table = View::Table {
        columns: columns.map(str::to_owned).into(),
        rows: entries.iter().map(|entry| row(entry).into()).collect(),
    };
    terminal::print(&if json { serde_json::to_string(entries)? } else { table.to_markdown() });
    Ok(())
}

async fn test_provider(engine: &Engine, model: Option<String>, json: bool) -> anyhow::Result<Status> {
    let plan = engine.request(TestProvider { model, run: false }).await?;
    terminal::note(&plan.estimate());
    let needs_consent = (plan.cost_usd != Some(0.0) || !plan.notes.is_empty()) && terminal::is_interactive();
    if needs_consent && !terminal::ask("Run it? [y/N] ").await.to_lowercase().starts_with('y') {
        return Ok(Status::Failed);
    }
    let trial = engine.request(TestProvider { model: Some(plan.model), run: true }).await?;
    terminal::print(&if json { serde_json::to_string(&trial)? } else { trial.to_markdown() });
    Ok(if trial.has_failed() { Status::Failed } else { Status::Done })
}

async fn trust(engine: &Engine) -> anyhow::Result<Status> {
    let offer = pairls_chat::TrustOffer::of(engine)?;
    terminal::print(&offer.describe());
    if terminal::is_interactive() && !terminal::ask("Trust this project? [y/N] ").await.to_lowercase().starts_with('y')
    {
        return Ok(Status::Failed);
    }
    terminal::print(offer.accept(engine)?);
    Ok(Status::Done)
}
