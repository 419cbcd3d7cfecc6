//! Shows the turns that `pairls run` has started, answers their prompts, and waits for their end.

use std::collections::{HashSet, VecDeque};

use futures::future::OptionFuture;
use pairls_agent::{Engine, Rivals, Subscription};
use pairls_os::signals::StopSignals;
use pairls_protocol::{
    Outcome, SessionId,
    request::{CancelTurn, SendMessage, Sent},
};

use super::{Status, answer_schema::AnswerSchema, asking, report::Report, terminal};

pub(super) struct Turn {
    pub(super) chat: SessionId,
    after: u64,
}

/// A command may start turns in chats of its own, which would end with this process unless they were waited for.
pub(super) async fn turns_started(engine: &Engine, chat: SessionId, sent: &Sent) -> anyhow::Result<Vec<Turn>> {
    let other = match sent {
        Sent::Accepted { after } => return Ok(vec![Turn { chat, after: *after }]),
        Sent::CommandAnswered { switch_to: None, .. } => return Ok(Vec::new()),
        Sent::CommandAnswered { switch_to: Some(other), .. } => engine.session(other).await?,
    };
    let Rivals(rivals) = other.choice();
    let chats = rivals.into_iter().map(|rival| rival.session).filter(|chat| chat != other.id());
    let turns: Vec<_> = [other.id().clone()].into_iter().chain(chats).map(|chat| Turn { chat, after: 0 }).collect();
    for turn in &turns {
        if engine.session(&turn.chat).await?.is_running() {
            return Ok(turns);
        }
    }
    Ok(Vec::new())
}

/// Shows one turn after another. Several are rivals, whose results then come side by side.
pub(super) async fn follow_all(
    engine: &Engine,
    turns: &[Turn],
    is_json: bool,
    mut schema: Option<AnswerSchema>,
) -> anyhow::Result<Status> {
    let mut worst = Status::Done;
    for Turn { chat, after } in turns {
        let events = engine.session(chat).await?.subscribe(*after);
        match follow(engine, chat, events, Report::new(is_json, schema.take())).await? {
            Status::Done => {}
            Status::Interrupted => return Ok(Status::Interrupted),
            status => worst = status,
        }
    }
    if let [first, _, ..] = turns
        && let ref answered @ Sent::CommandAnswered { ref view, .. } =
            engine.request(SendMessage::new(&first.chat, "/compare")).await?
    {
        terminal::print(&if is_json { serde_json::to_string(answered)? } else { view.to_markdown() });
    }
    Ok(worst)
}

async fn follow(
    engine: &Engine,
    session: &SessionId,
    mut events: Subscription,
    mut report: Report,
) -> anyhow::Result<Status> {
    let mut signals = StopSignals::of_command_line()?;
    let turn = async {
        // A prompt is withdrawn by the event that closes it, which must not wait for the answer.
        // Subagents may ask at the same time, and are answered in turn.
        let (mut prompts, mut asked) = (VecDeque::new(), HashSet::new());
        loop {
            let batch = tokio::select! {
                batch = events.next() => batch?,
                Some(()) = OptionFuture::from(prompts.front_mut().map(|(_, asking)| asking)) => {
                    prompts.pop_front();
                    continue;
                }
            };
            for numbered in batch {
                let outcome = report.show(numbered);
                let open = report.prompts();
                prompts.retain(|(id, _)| open.iter().any(|prompt| prompt.id == *id));
                for prompt in open.iter().filter(|prompt| asked.insert(prompt.id.clone())) {
                    prompts.push_back((prompt.id.clone(), Box::pin(asking::answer(engine, prompt.clone()))));
                }
                if let Some(outcome) = outcome {
                    return Ok(status(outcome));
                }
            }
        }
    };
    let signals = async {
        signals.next().await;
        engine.request(CancelTurn { session: session.clone() }).await?;
        // A second signal does not wait for the turn to close.
        signals.next().await;
        Ok(Status::Interrupted)
    };
    tokio::select! { status = turn => status, status = signals => status }
}

fn status(outcome: Outcome) -> Status {
    match outcome {
        Outcome::Completed => Status::Done,
        Outcome::Failed => Status::Failed,
        Outcome::Limited => Status::Limited,
        Outcome::Cancelled => Status::Interrupted,
    }
}
