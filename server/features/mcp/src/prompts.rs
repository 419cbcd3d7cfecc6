//! A server's prompts are slash commands: `/server:prompt`.

use std::sync::Arc;

use async_trait::async_trait;
use pairls_agent::{CommandSource, Engine, UserContext};
use pairls_protocol::{
    ErrorKind,
    request::{Named, Sent},
};
use rmcp::model::{GetPromptRequestParams, Prompt};
use serde_json::{Map, Value, json};

use crate::{
    connection::Connection,
    content,
    oauth::SignIn,
    servers::{self, State},
    settings,
};

pub(crate) struct Prompts;

fn as_word(name: &str) -> String {
    name.replace(|char: char| !char.is_alphanumeric() && char != '_', "-")
}

pub(crate) fn command_of(server: &str, prompt: &Prompt) -> String {
    format!("{}:{}", as_word(server), as_word(&prompt.name))
}

pub(crate) fn usage(prompt: &Prompt) -> String {
    let each = prompt.arguments.iter().flatten().map(|argument| {
        if argument.required == Some(true) { format!(" {}", argument.name) } else { format!(" [{}]", argument.name) }
    });
    each.collect()
}

#[async_trait]
impl CommandSource for Prompts {
    fn list(&self, engine: &Engine) -> Vec<Named> {
        let mut all = Vec::new();
        for server in servers::running(engine) {
            let State::Ready(_, offers) = server.state() else { continue };
            all.extend(offers.prompts.iter().map(|prompt| Named {
                name: command_of(&server.settings.name, prompt),
                aliases: Vec::new(),
                description: prompt.description.clone().unwrap_or_default(),
            }));
        }
        all
    }

    async fn run(&self, context: &UserContext, name: &str, arguments: &str) -> anyhow::Result<Option<Sent>> {
        let is_its = |server: &settings::ServerSettings| {
            name.split_once(':').is_some_and(|(own, _)| own == as_word(&server.name))
        };
        let Some(settings) = settings::enabled(context.config()).into_iter().find(is_its) else { return Ok(None) };
        let server = servers::named(context, &settings.name)?;
        let offers = server.request(context, SignIn::Never, |_, offers| async { Ok(offers) }).await?;
        let Some(prompt) = offers.prompts.iter().find(|prompt| command_of(&settings.name, prompt) == name) else {
            return Ok(None);
        };
        let given = bound(prompt, arguments)
            .ok_or_else(|| ErrorKind::Invalid.because(format!("it takes: /{name}{}", usage(prompt))))?;
        let request = &GetPromptRequestParams::new(&prompt.name).with_arguments(given);
        let ask = |connection: Arc<Connection>, _| async move { connection.service.get_prompt(request.clone()).await };
        let result = json!(server.request(context, SignIn::Never, ask).await?);
        let text =
            content::output_of(result["messages"].as_array().into_iter().flatten().map(|message| &message["content"]))
                .text;
        context.say(format!("/{name} {arguments}").trim_end().to_owned(), text).await.map(Some)
    }
}

/// By `name=value`, or else in order, where the last takes the words that are left. `None` if they do not fit.
fn bound(prompt: &Prompt, line: &str) -> Option<Map<String, Value>> {
    let (wanted, mut given, mut loose) = (prompt.arguments.as_deref().unwrap_or_default(), Map::new(), Vec::new());
    for word in shlex::split(line).unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect()) {
        match word.split_once('=').filter(|(name, _)| wanted.iter().any(|argument| argument.name == *name)) {
            Some((name, value)) => drop(given.insert(name.to_owned(), value.into())),
            None => loose.push(word),
        }
    }
    let open: Vec<_> = wanted.iter().filter(|argument| !given.contains_key(&argument.name)).collect();
    if loose.len() > open.len() {
        let rest = loose.split_off(open.len().checked_sub(1)?);
        loose.push(rest.join(" "));
    }
    given.extend(open.iter().zip(loose).map(|(argument, value)| (argument.name.clone(), value.into())));
    wanted.iter().all(|argument| argument.required != Some(true) || given.contains_key(&argument.name)).then_some(given)
}
