//! `pairls auth`: keys that are stored encrypted, and so need be in no variable or settings file.

use std::io::{IsTerminal, Read};

use anyhow::Context as _;
use clap::Subcommand;
use pairls_agent::Engine;
use pairls_config::KeyPlace;
use pairls_llm::SignIn;
use pairls_protocol::ErrorKind;

use super::{Status, terminal};

const MAX_INPUT_BYTES: u64 = 64 * 1024;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Store a key for a provider, `github` or `gitlab`, typed at a prompt or piped in; or sign in to ChatGPT or Copilot
    Login {
        provider: String,
        /// Keep the encryption key in a file, even if a system keyring is running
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
            let models = engine.models().await?;
            let known = (!pairls_chat::FORGES.contains(&&*provider)).then(|| models.providers().get(&provider));
            let known = known.transpose().map_err(|error| ErrorKind::Invalid.because(error.message))?;
            let wish = if no_keyring { KeyPlace::File } else { KeyPlace::Keyring };
            let sign_in = match known {
                Some(known) => known.sign_in().await?,
                None => None,
            };
            if let Some(sign_in) = sign_in {
                pairls_chat::store_secret(engine, &provider, &wait_for(sign_in).await?, wish)?
            } else {
                let Some(key) = read_key(&provider).await? else { return Ok(Status::Interrupted) };
                pairls_chat::store_key(engine, &provider, &key, wish)?
            }
        }
        Command::Logout { provider } if credentials.all()?.contains_key(&provider) => {
            let models = engine.models().await?;
            if let Ok(known) = models.providers().get(&provider)
                && let Err(error) = known.sign_out().await
            {
                terminal::note(&format!(
                    "The service could not be told, so remove pairls in your account's settings: {error}"
                ));
            }
            credentials.remove(&provider)?;
            format!("Deleted the key of {provider}.")
        }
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

async fn wait_for(sign_in: SignIn) -> anyhow::Result<String> {
    terminal::note(&format!("{}. Waiting for that…", sign_in.instructions));
    let take_addresses = async {
        while terminal::is_interactive()
            && let Some(address) = Some(terminal::ask("").await).filter(|line| !line.is_empty())
        {
            if !pairls_llm::deliver_redirect(&address).await.unwrap_or_default() {
                terminal::note("That is not the address at which this sign-in ends.");
            }
        }
        std::future::pending().await
    };
    tokio::select! { secret = sign_in.outcome => Ok(secret?), never = take_addresses => never }
}

async fn read_key(provider: &str) -> anyhow::Result<Option<String>> {
    if std::io::stdin().is_terminal() {
        return Ok(terminal::ask_secret(&format!("The key for {provider} (not shown): ")).await);
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut bytes).context("cannot read standard input")?;
    Ok(Some(pairls_text::Decoded::new(&bytes).map(|decoded| decoded.text).unwrap_or_default()))
}
