//! The requests that start, steer and stop a chat's turn.

use pairls_protocol::{
    ErrorKind,
    request::{AnswerPrompt, CancelTurn, ResumeTurn, SendMessage, Sent},
};

use super::{
    arrivals::{Arrivals, Ticket},
    repeats::Repeats,
};
use crate::{
    engine::{Engine, Feature, UserContext},
    turn::{UserMessage, resume},
};

const MAX_MESSAGE_BYTES: usize = 4 * 1024 * 1024;

// These take their place in line before they are spawned, since tasks start in any order.
pub(super) fn feature() -> Feature {
    Feature::default()
        .request(|engine, request: SendMessage| {
            let ticket = engine.state::<Arrivals>().join(&request.session);
            let repeats = engine.state::<Repeats>();
            async move { repeats.once(request.key.clone(), send_message(engine, request, ticket)).await }
        })
        .request(|engine, request: ResumeTurn| {
            let ticket = engine.state::<Arrivals>().join(&request.session);
            resume_turn(engine, request, ticket)
        })
        .request(|engine, CancelTurn { session }| {
            engine.state::<Arrivals>().cancel(&session);
            engine.open_session(&session).inspect(|session| session.cancel());
            async move { engine.session(&session).await.map(drop) }
        })
        .request(answer_prompt)
}

async fn send_message(
    engine: Engine,
    SendMessage { session, content, selection, screen, images, .. }: SendMessage,
    ticket: Ticket,
) -> anyhow::Result<Sent> {
    // Providers refuse a blank text.
    let content = if content.trim().is_empty() && !images.is_empty() { "See the image.".to_owned() } else { content };
    if content.trim().is_empty() {
        return Err(ErrorKind::Invalid.because("the message is empty").into());
    }
    if content.len() > MAX_MESSAGE_BYTES {
        return Err(ErrorKind::Invalid.because("a message is limited to 4 MiB").into());
    }
    let context = engine.user_context(&engine.session(&session).await?).await?;
    engine.turn_to(&session);
    let short = || engine.commands().find_map(|command| Some((command.usage().name, command.shorthand(&content)?)));
    let is_instruction = selection.as_ref().is_some_and(|selection| selection.rewrite);
    if let Some((name, arguments)) = slash_command(&content).or_else(short).filter(|_| !is_instruction) {
        return ticket.out_of_turn(&context, run_command(&context, name, arguments)).await;
    }
    let message =
        UserMessage { content, selection, screen: screen.unwrap_or_default(), images, ..UserMessage::default() };
    ticket.in_turn(&context, context.send(message)).await
}

async fn resume_turn(engine: Engine, ResumeTurn { session }: ResumeTurn, ticket: Ticket) -> anyhow::Result<Sent> {
    let context = engine.user_context(&engine.session(&session).await?).await?;
    ticket.in_turn(&context, resume(&context)).await
}

/// A message that starts with a path, such as `/etc/hosts`, is no command.
fn slash_command(content: &str) -> Option<(&str, &str)> {
    let line = content.trim().strip_prefix('/')?;
    let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let is_name =
        !name.is_empty() && name.chars().all(|char| char.is_alphanumeric() || matches!(char, '-' | '_' | ':'));
    is_name.then(|| (name, arguments.trim()))
}

async fn run_command(context: &UserContext, name: &str, arguments: &str) -> anyhow::Result<Sent> {
    let engine = context.engine();
    let Some(command) = engine.command(name) else {
        for source in engine.features.iter().flat_map(|feature| &feature.command_sources) {
            if let Some(sent) = source.run(context, name, arguments).await? {
                return Ok(sent);
            }
        }
        let others = engine.other_commands();
        let names =
            engine.commands().map(|command| command.usage().name).chain(others.iter().map(|other| &*other.name));
        let advice = pairls_config::nearest(name, names).map(|right| format!("; did you mean /{right}?"));
        return Err(ErrorKind::Invalid
            .because(format!("there is no command /{name}{}", advice.unwrap_or_default()))
            .into());
    };
    let sent = command.answer(context, arguments).await?;
    if let Sent::CommandAnswered { switch_to: Some(next), .. } = &sent {
        engine.turn_to(next);
    }
    Ok(sent)
}

async fn answer_prompt(engine: Engine, AnswerPrompt { id, answer }: AnswerPrompt) -> anyhow::Result<()> {
    Ok(engine.prompts.answer(&id, answer)?)
}
