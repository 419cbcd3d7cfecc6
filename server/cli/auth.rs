//! `pairls auth`: keys that are stored encrypted, and so need be in no variable or settings file.

use std::io::{IsTerminal, Read};

use anyhow::Context as _;
use clap::Subcommand;
use pairls_agent::{Context, Engine};
use pairls_config::KeyPlace;
use pairls_protocol::ErrorKind;

use super::{Status, terminal};

const MAX_INPUT_BYTES: u64 = 64 * 1024;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Store the key of a provider, `github` or `gitlab`, which is asked for or read from standard input; or sign in to Copilot
    Login {
        provider: String,
        /// Keep the key to the stored keys in a file, even if a keyring is running
        #[arg(long)]
        no_keyring: bool,
    },
    /// Delete a provider's stored key
    Logout { provider: String },
    /// List the providers that have a stored key
    List,
}

pub(super) async fn run(command: Command, engine: &Engine) -> anyhow::Result<Status> {
    let credentials = &engine.sources().credentials;
    terminal::print(&match command {
        Command::Login { provider, no_keyring } => {
            let context = Context::new(engine, &engine.create_session(engine.changes().clone()))?;
            let known = (!pairls_features::FORGES.contains(&&*provider)).then(|| context.providers().get(&provider));
            let known = known.transpose().map_err(|error| ErrorKind::Invalid.because(error.message))?;
            let wish = if no_keyring { KeyPlace::File } else { KeyPlace::Keyring };
            let key = if let Some(known) = known.filter(|known| known.signs_in_by_device()) {
                let sign_in = known.start_sign_in().await?;
                terminal::note(&format!("{sign_in}. Waiting for that…"));
                Some(known.finish_sign_in(&sign_in).await?)
            } else {
                read_key(&provider).await?
            };
            let Some(key) = key else { return Ok(Status::Interrupted) };
            pairls_features::store_key(&context, &provider, &key, wish)?
        }
        Command::Logout { provider } if credentials.remove(&provider)? => format!("Deleted the key of {provider}."),
        Command::Logout { provider } => {
            return Err(ErrorKind::NotFound.because(format!("no key is stored for {provider}")).into());
        }
        Command::List => {
            let names = credentials.all()?.into_keys().reduce(|all, name| all + "\n" + &name);
            names.unwrap_or_else(|| "No keys are stored. `pairls auth login PROVIDER` stores one.".to_owned())
        }
    });
    Ok(Status::Done)
}

async fn read_key(provider: &str) -> anyhow::Result<Option<String>> {
    if std::io::stdin().is_terminal() {
        return Ok(terminal::ask_secret(&format!("The key for {provider} (not shown): ")).await);
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut bytes).context("cannot read standard input")?;
    Ok(Some(pairls_text::Decoded::new(&bytes).map(|decoded| decoded.text).unwrap_or_default()))
}
