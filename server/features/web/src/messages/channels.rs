//! Telegram and Discord.

use anyhow::{Context as _, ensure};
use pairls_agent::{Call, Context, Effect, Effects, Output};
use pairls_config::{Setting, Untrusted};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Fetcher, Request, secret};

/// Where `send_channel_message` sends. A value may be `env:NAME`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Settings {
    /// `false` turns them all off.
    enabled: Option<bool>,
    telegram: Telegram,
    discord: Discord,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Telegram {
    /// By default, `TELEGRAM_BOT_TOKEN`.
    bot_token: Option<String>,
    /// Text or a number.
    chat_id: Value,
    /// For a Bot API server of your own.
    api_base: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Discord {
    /// By default, `DISCORD_WEBHOOK_URL`.
    webhook_url: Option<String>,
}

impl Setting for Settings {
    const KEY: &str = "channels";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    #[default]
    Send,
    Status,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Channel {
    Telegram,
    Discord,
    #[default]
    All,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    #[serde(default)]
    action: Action,
    #[serde(default)]
    #[schemars(extend("aliases" = ["target"]))]
    channel: Channel,
    /// Plain text.
    #[serde(default)]
    #[schemars(extend("aliases" = ["text", "content"]))]
    message: String,
}

/// Each chosen channel's name, and the request that sends there or what is missing for it.
fn requests(
    context: &Context,
    Arguments { channel, message, .. }: &Arguments,
) -> Vec<(&'static str, anyhow::Result<Request>)> {
    let Settings { enabled, telegram, discord } = context.config().get();
    let fits = |most: usize| {
        ensure!(enabled != Some(false), "the user has turned `channels.enabled` off");
        ensure!(message.encode_utf16().count() <= most, "a message there has at most {most} characters");
        Ok(())
    };
    let to_telegram = || {
        fits(4096)?;
        let chat = if telegram.chat_id.is_number() {
            Some(telegram.chat_id.to_string())
        } else {
            secret(context, telegram.chat_id.as_str(), "")
        };
        let token = secret(context, telegram.bot_token.as_deref(), "TELEGRAM_BOT_TOKEN");
        let (token, chat) = token.zip(chat).context("the user must set `channels.telegram.bot_token` and `chat_id`")?;
        let base = telegram.api_base.as_deref().unwrap_or("https://api.telegram.org").trim_end_matches('/');
        Ok(Request::to_service(&format!("{base}/bot{token}/sendMessage"))?
            .posting(&json!({ "chat_id": chat, "text": message })))
    };
    let to_discord = || {
        fits(2000)?;
        let address = secret(context, discord.webhook_url.as_deref(), "DISCORD_WEBHOOK_URL")
            .context("the user must set `channels.discord.webhook_url`")?;
        // Or `@everyone` in the text would ring them all.
        Ok(Request::to_service(&address)?.posting(&json!({ "content": message, "allowed_mentions": { "parse": [] } })))
    };
    let all = [(Channel::Telegram, "telegram", to_telegram()), (Channel::Discord, "discord", to_discord())];
    all.into_iter()
        .filter(|(own, ..)| [*own, Channel::All].contains(channel))
        .map(|(_, name, request)| (name, request))
        .collect()
}

pub(super) fn effects(arguments: &Arguments, context: &Context) -> Effects {
    ensure!(arguments.action == Action::Status || !arguments.message.trim().is_empty(), "the message is empty");
    let ready = requests(context, arguments)
        .into_iter()
        .filter(|(_, request)| request.is_ok() && arguments.action == Action::Send);
    Ok(ready.map(|(name, _)| Effect::Send(name.to_owned())).collect())
}

pub(super) async fn act(arguments: Arguments, call: &Call) -> anyhow::Result<Output> {
    let mut output = Output::default();
    output.is_error = arguments.action == Action::Send;
    for (name, request) in requests(call, &arguments) {
        let outcome = match request {
            Ok(request) if arguments.action == Action::Send => Fetcher::of(call)
                .also(request.host())
                .send(request)
                .await
                .and_then(|response| response.successful())
                .map(|_| "sent"),
            ready => ready.map(|_| "ready"),
        };
        output.is_error &= outcome.is_err();
        output
            .remark(&format!("{name}: {}", outcome.map_or_else(|error| format!("not sent: {error:#}"), str::to_owned)));
    }
    Ok(output)
}
