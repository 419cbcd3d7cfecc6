//! Moving between chats, and stopping or continuing a turn.

use jiff::{Timestamp, tz::TimeZone};
use pairls_agent::{Command, Feature, Usage, UserContext};
use pairls_protocol::{
    Choice, SessionId, View,
    chats::ForkSession,
    code_span,
    request::{Activity, CancelTurn, CreateSession, DeleteSession, ListSessions, ResumeTurn, Sent, SessionInfo},
};

const MAX_LISTED: usize = 200;

pub(crate) fn feature() -> Feature {
    Feature::default().command(New).command(Resume).command(Fork).command(Delete).command(Cancel).command(Continue)
}

struct Continue;

impl Command for Continue {
    fn usage(&self) -> Usage {
        Usage { name: "continue", arguments: "", description: "Resume an interrupted turn or an unfinished todo list" }
    }

    async fn run(&self, context: &UserContext, _: &str) -> anyhow::Result<Sent> {
        Ok(context.engine().request(ResumeTurn { session: context.session().id().clone() }).await?)
    }
}

struct Fork;

impl Command for Fork {
    fn usage(&self) -> Usage {
        Usage {
            name: "fork",
            arguments: "[TURN]",
            description: "Continue in a copy of this chat, from now or from an earlier turn",
        }
    }

    async fn run(&self, context: &UserContext, position: &str) -> anyhow::Result<Sent> {
        let turn = (!position.is_empty()).then(|| crate::undo::turn_at(context, position)).transpose()?;
        let original = context.session().id();
        let copy = context.engine().request(ForkSession { session: original.clone(), turn }).await?.id;
        let text = format!(
            "You are now in chat {copy}, a fork that works on the same files. To undo changes from before the fork, go back with `/resume {original}`."
        );
        Ok(Sent::CommandAnswered { view: View::markdown(text), switch_to: Some(copy) })
    }
}

struct Delete;

impl Command for Delete {
    fn usage(&self) -> Usage {
        Usage { name: "delete", arguments: "[ID]", description: "Permanently delete a chat and its checkpoints" }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let engine = context.engine();
        // A picker has its first choice ready, so picking a chat only leads to a second question.
        let (id, is_picked) = arguments.strip_suffix('?').map_or((arguments, false), |id| (id, true));
        if id.is_empty() {
            return pick(context, "Delete", |id| format!("/delete {id}?")).await;
        }
        let session = SessionId(id.to_owned());
        let title = engine.title_of(&*engine.session(&session).await?).await?;
        if is_picked {
            let choice = |label: &str, command| Choice { label: label.to_owned(), detail: String::new(), command };
            let choices =
                vec![choice("Keep it", "/delete".to_owned()), choice("Delete it for good", format!("/delete {id}"))];
            return Ok(View::Picker { title, choices }.into());
        }
        engine.request(DeleteSession { session: session.clone() }).await?;
        let switch_to = if session == *context.session().id() {
            Some(engine.request(CreateSession::default()).await?.id)
        } else {
            None
        };
        Ok(Sent::CommandAnswered { view: View::markdown(format!("Deleted {}.", code_span(&title))), switch_to })
    }
}

struct Cancel;

impl Command for Cancel {
    fn usage(&self) -> Usage {
        Usage { name: "cancel", arguments: "", description: "Stop the running turn" }
    }

    async fn run(&self, context: &UserContext, _: &str) -> anyhow::Result<Sent> {
        let was_running = context.session().is_running();
        context.engine().request(CancelTurn { session: context.session().id().clone() }).await?;
        Ok(View::markdown(if was_running { "Stopping." } else { "No turn is running." }).into())
    }
}

struct New;

impl Command for New {
    fn usage(&self) -> Usage {
        Usage { name: "new", arguments: "", description: "Start a new chat" }
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["clear"]
    }

    async fn run(&self, context: &UserContext, _: &str) -> anyhow::Result<Sent> {
        let created = context.engine().request(CreateSession::default()).await?;
        Ok(Sent::CommandAnswered { view: View::markdown("This is a new chat."), switch_to: Some(created.id) })
    }
}

struct Resume;

impl Command for Resume {
    fn usage(&self) -> Usage {
        Usage { name: "resume", arguments: "[ID]", description: "Go back to an earlier chat of this project" }
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["chats", "sessions"]
    }

    async fn run(&self, context: &UserContext, id: &str) -> anyhow::Result<Sent> {
        if id.is_empty() {
            return pick(context, "Chat", |id| format!("/resume {id}")).await;
        }
        let session = context.engine().session(&SessionId(id.to_owned())).await?;
        let offer =
            session.unfinished().map(|work| format!(" {work} Send `/continue` to resume it.")).unwrap_or_default();
        let view = View::markdown(format!("Back in chat {id}.{offer}"));
        Ok(Sent::CommandAnswered { view, switch_to: Some(session.id().clone()) })
    }
}

async fn pick(context: &UserContext, title: &str, command: fn(&SessionId) -> String) -> anyhow::Result<Sent> {
    let chats = context.engine().request(ListSessions {}).await?;
    if chats.is_empty() {
        return Ok(View::markdown("This project has no chats yet.").into());
    }
    let choice = |SessionInfo { id, title, updated_at, activity, has_copy }| {
        let time = Timestamp::from_second(updated_at).unwrap_or_default().to_zoned_datetime(TimeZone::system());
        let state = match activity {
            Activity::Idle => "",
            Activity::Working => " · working",
            Activity::Waiting => " · waits for you",
        };
        let place = if has_copy { " · in a copy" } else { "" };
        Choice {
            label: title,
            detail: format!("{}{place}{state}", time.strftime("%Y-%m-%d %H:%M")),
            command: command(&id),
        }
    };
    Ok(View::Picker { title: title.into(), choices: chats.into_iter().take(MAX_LISTED).map(choice).collect() }.into())
}
