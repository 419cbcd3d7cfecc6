//! `/mcp`.

use std::{sync::Arc, time::Duration};

use anyhow::Context as _;
use futures::future::join_all;
use pairls_agent::{Command, Context, Usage, UserContext};
use pairls_protocol::{Choice, ErrorKind, View, code_span, request::Sent};
use rmcp::transport::auth::CredentialStore;
use serde_json::{Value, json};

use crate::{
    discovery,
    oauth::{self, SignIn, Tokens},
    prompts,
    servers::{self, Server, State},
    settings,
};

const KEY: [&str; 2] = ["mcp", "servers"];
/// For servers that are starting, before they are listed as that.
const PATIENCE: Duration = Duration::from_secs(5);
const HELP: &str = include_str!("../../../../assets/help/mcp.md");

pub(crate) struct McpCommand;

impl Command for McpCommand {
    fn usage(&self) -> Usage {
        Usage {
            name: "mcp",
            arguments: "[discover|add|list|call|login|help|…]",
            description: "See, add and try MCP servers",
        }
    }

    async fn run(&self, context: &UserContext, line: &str) -> anyhow::Result<Sent> {
        let ((verb, rest), typed) = (split(line), format!("/mcp {line}"));
        let view = match (verb, split(rest)) {
            ("" | "list", ("", _)) => overview(context).await,
            ("list", (name, "")) => offers(context, &servers::named(context, name)?).await?,
            ("discover", ("", _)) => discover(context),
            ("add", (name, what)) if !name.is_empty() => add(context, name, what).await?,
            ("remove", (name, "")) => remove(context, name)?,
            ("restart", (name, "")) => {
                servers::named(context, name)?.start(context.project());
                overview(context).await
            }
            ("call", (server, rest)) if !rest.is_empty() => {
                let (tool, arguments) = split(rest);
                let arguments = serde_json::from_str::<Value>(if arguments.is_empty() { "{}" } else { arguments });
                let arguments = arguments
                    .map_err(|error| ErrorKind::Invalid.because(format!("the arguments are not JSON: {error}")))?;
                return context
                    .start_call(typed, "mcp_tool", json!({ "server": server, "tool": tool, "arguments": arguments }))
                    .await;
            }
            ("read", (server, uri)) if !server.is_empty() => {
                return context
                    .start_call(
                        typed,
                        "mcp_resource",
                        json!({ "server": server, "uri": (!uri.is_empty()).then_some(uri) }),
                    )
                    .await;
            }
            ("login", (name, "")) => {
                let server = servers::named(context, name)?;
                return context.start_work(typed, |context, _| log_in(context, server)).await;
            }
            ("logout", (name, "")) => {
                let server = servers::named(context, name)?;
                Tokens::of(context.project(), &server.settings)?.clear().await?;
                server.start(context.project());
                View::markdown(format!("The tokens for {} are deleted.", code_span(name)))
            }
            ("help", _) => View::markdown(HELP),
            _ => return Err(ErrorKind::Invalid.because("`/mcp help` lists what it takes").into()),
        };
        Ok(view.into())
    }
}

fn split(line: &str) -> (&str, &str) {
    line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim()))
}

async fn overview(context: &Context) -> View {
    let config = context.project().config().unwrap_or_else(|_| context.config().clone().into());
    let all = servers::follow(context.project(), &config);
    let _ = tokio::time::timeout(PATIENCE, join_all(all.iter().map(|server| server.settled()))).await;
    let row = |server: &Arc<Server>| {
        let name = &server.settings.name;
        let state = match server.state() {
            State::Starting => "starting".to_owned(),
            State::Ready(_, offers) => {
                format!("ready; tools: {}, prompts: {}", offers.tools.len(), offers.prompts.len())
            }
            State::Failed(cause) => format!("failed: {cause}"),
            State::SignedOut(_) => format!("signed out: /mcp login {name}"),
        };
        let source = config
            .items(&KEY)
            .into_iter()
            .rfind(|(_, item)| item["name"] == **name)
            .map(|(source, _)| context.workspace().show(source.as_ref()));
        vec![name.clone(), state, source.unwrap_or_default()]
    };
    let list = if all.is_empty() {
        View::markdown("No MCP server is in use. `/mcp discover` looks for some, and `/mcp help` says how to add one.")
    } else {
        View::Table {
            columns: ["Server", "State", "From"].map(String::from).into(),
            rows: all.iter().map(row).collect(),
        }
    };
    list.with_problems(config.warnings.iter().map(ToString::to_string).filter(|problem| problem.contains("mcp")))
}

async fn offers(context: &Context, server: &Arc<Server>) -> anyhow::Result<View> {
    let offers = server.request(context, SignIn::Never, |_, offers| async { Ok(offers) }).await?;
    let row = |name: String, description: Option<&str>| {
        vec![
            name,
            description.unwrap_or_default().trim().lines().next().unwrap_or_default().chars().take(200).collect(),
        ]
    };
    let tools = offers.tools.iter().map(|tool| row(tool.name.to_string(), tool.description.as_deref()));
    let prompts = offers.prompts.iter().map(|prompt| {
        row(
            format!("/{}{}", prompts::command_of(&server.settings.name, prompt), prompts::usage(prompt)),
            prompt.description.as_deref(),
        )
    });
    Ok(View::Table {
        columns: vec!["Tool or prompt".into(), "What it does".into()],
        rows: tools.chain(prompts).collect(),
    })
}

fn discover(context: &UserContext) -> View {
    let known = settings::enabled(context.config());
    let choice = |(server, source): (Value, std::path::PathBuf)| {
        let name = server["name"]
            .as_str()
            .filter(|name| !name.contains(' ') && known.iter().all(|known| known.name != *name))?;
        let variables = server["env"].as_object().into_iter().flatten().map(|(name, _)| format!("{name}=…"));
        let words =
            [&server["command"], &server["url"]].into_iter().chain(server["args"].as_array().into_iter().flatten());
        let mut detail =
            variables.chain(words.filter_map(Value::as_str).map(str::to_owned)).collect::<Vec<_>>().join(" ");
        context.secrets().mask(&mut detail);
        Some(Choice {
            label: name.to_owned(),
            detail: format!("{detail} (from {})", context.workspace().show(&source)),
            command: format!("/mcp add {name}"),
        })
    };
    match discovery::candidates(context.engine().sources()).into_iter().filter_map(choice).collect::<Vec<_>>() {
        choices if choices.is_empty() => {
            View::markdown("No other server is on your path, or in another tool's settings.")
        }
        choices => View::Picker { title: "Add to this project".into(), choices },
    }
}

async fn add(context: &UserContext, name: &str, what: &str) -> anyhow::Result<View> {
    let sources = context.engine().sources();
    let words = shlex::split(what.strip_prefix("-- ").unwrap_or(what));
    let words = words.ok_or_else(|| ErrorKind::Invalid.because("a quote is not closed"))?;
    if name.starts_with('-') || words.first().is_some_and(|program| program.starts_with('-')) {
        return Err(ErrorKind::Invalid
            .because("/mcp add takes no flags: give a name, then a command or an address")
            .into());
    }
    let server = match &words[..] {
        [] => {
            let found = discovery::candidates(sources)
                .into_iter()
                .map(|(server, _)| server)
                .find(|server| server["name"] == name);
            found.ok_or_else(|| ErrorKind::Invalid.because("give its command or its address too"))?
        }
        [url] if url.contains("://") => json!({ "name": name, "url": url }),
        [command, arguments @ ..] => json!({ "name": name, "command": command, "args": arguments }),
    };
    sources.add_personal(&KEY, &server)?;
    Ok(overview(context).await)
}

fn remove(context: &UserContext, name: &str) -> anyhow::Result<View> {
    let items = context.config().items(&KEY);
    let (source, _) = items
        .iter()
        .rfind(|(_, item)| item["name"] == name)
        .with_context(|| format!("there is no MCP server `{name}`"))?;
    // As it is written, with its variables unread.
    let written = pairls_config::read_json::<Value>(source.as_ref())?.unwrap_or_default();
    let written = written[KEY[0]][KEY[1]].as_array().and_then(|all| all.iter().rfind(|item| item["name"] == name));
    context.engine().sources().remove(source, &KEY, written.unwrap_or(&Value::Null))?;
    servers::follow(context.project(), &*context.project().config()?);
    Ok(View::markdown(format!("{} is removed.", code_span(name))))
}

async fn log_in(context: UserContext, server: Arc<Server>) -> anyhow::Result<String> {
    let challenge = match server.settled().await {
        State::SignedOut(challenge) => challenge,
        _ => String::new(),
    };
    oauth::sign_in(&context, &server.settings, &challenge).await?;
    server.start(context.project());
    server.request(&context, SignIn::Never, |_, _| async { Ok(()) }).await?;
    Ok(format!("You are signed in to {}.", server.settings.name))
}
