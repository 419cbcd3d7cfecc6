//! `/auth`: stores a provider's key.

use pairls_agent::{Command, Engine, Feature, Usage, UserContext};
use pairls_config::KeyPlace;
use pairls_llm::SignIn;
use pairls_protocol::{ErrorKind, Field, Level, View, request::Sent};

const MAX_KEY_BYTES: usize = 8 * 1024;

/// Their tokens are stored as providers' keys are.
pub const FORGES: [&str; 2] = ["github", "gitlab"];

pub(crate) fn feature() -> Feature {
    Feature::default().command(Auth)
}

/// Returns what to tell the user. No error repeats the key.
pub fn store_key(engine: &Engine, provider: &str, key: &str, wish: KeyPlace) -> anyhow::Result<String> {
    let key = key.trim();
    if key.is_empty() || key.len() > MAX_KEY_BYTES || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(ErrorKind::Invalid
            .because("that is not a valid key: it must be printable ASCII with no spaces, and at most 8 KiB")
            .into());
    }
    store_secret(engine, provider, key, wish)
}

/// A key, or what a sign-in has given.
pub fn store_secret(engine: &Engine, provider: &str, key: &str, wish: KeyPlace) -> anyhow::Result<String> {
    let credentials = &engine.sources().credentials;
    let place = match credentials.set(provider, key, wish)? {
        KeyPlace::Keyring => "your system's keyring".to_owned(),
        KeyPlace::File => credentials.key_file().display().to_string(),
    };
    Ok(format!("The key for {provider} is stored, encrypted. The encryption key is in {place}."))
}

/// A form, or else what to do in the browser. The chat is told when that sign-in ends.
///
/// `refusal` is what the provider has said of the present key, if anything.
pub(crate) async fn ask_for_key(context: &UserContext, name: &str, refusal: &str) -> anyhow::Result<View> {
    let provider = context.providers().get(name)?.clone();
    let Some(SignIn { instructions, outcome }) = provider.sign_in().await? else { return Ok(key_form(name, refusal)) };
    let (instructions, context) = (
        View::markdown(format!("{refusal}{instructions}. This chat will say when you are signed in.")),
        context.clone(),
    );
    tokio::spawn(context.cancel().clone().run_until_cancelled_owned(async move {
        let stored = async { store_secret(context.engine(), &provider.name, &outcome.await?, KeyPlace::Keyring) };
        match stored.await {
            Ok(_) => {
                context
                    .session()
                    .notify(Level::Info, format!("You are signed in. `/provider {}` lists its models.", provider.name))
                    .await
            }
            Err(error) => context.session().notify(Level::Warning, format!("{error:#}")).await,
        }
    }));
    Ok(instructions)
}

fn key_form(provider: &str, refusal: &str) -> View {
    View::Form {
        title: format!(
            "{refusal}{provider} needs an API key, which pairls stores encrypted. You can also run `pairls auth login {provider}` in a terminal"
        ),
        command: format!("/auth {provider}"),
        fields: vec![Field { label: "key".into(), value: String::new(), is_secret: true }],
    }
}

struct Auth;

impl Command for Auth {
    fn usage(&self) -> Usage {
        Usage { name: "auth", arguments: "PROVIDER", description: "Store a provider's key, encrypted, or sign in" }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let (provider, key) = arguments.split_once(char::is_whitespace).unwrap_or((arguments, ""));
        if FORGES.contains(&provider) {
            let stored = || store_key(context.engine(), provider, key, KeyPlace::Keyring).map(View::markdown);
            return Ok(if key.is_empty() { key_form(provider, "") } else { stored()? }.into());
        }
        // The first word may be a key too, so it is not repeated.
        if context.providers().get(provider).is_err() {
            return Err(ErrorKind::Invalid
                .because("/auth takes `github`, `gitlab`, or the name of a provider that `/provider` lists")
                .into());
        }
        if key.is_empty() {
            return Ok(ask_for_key(context, provider, "").await?.into());
        }
        if pairls_llm::deliver_redirect(key).await? {
            return Ok(View::markdown("The address was accepted. Finishing the sign-in…").into());
        }
        store_key(context.engine(), provider, key, KeyPlace::Keyring)?;
        Ok(crate::models::set_up(&context.reloaded().await?, provider).await?.into())
    }
}
