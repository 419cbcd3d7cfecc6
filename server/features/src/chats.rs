//! `/new`, `/resume` and `/cancel`.

use async_trait::async_trait;
use jiff::{Timestamp, tz::TimeZone};
use pairls_agent::{Command, Context, Feature, Usage};
use pairls_protocol::{
    Choice, SessionId, View,
    request::{CancelTurn, CreateSession, ListSessions, Sent, SessionInfo},
};

const MAX_LISTED: usize = 50;

pub(crate) fn feature() -> Feature {
    Feature::default().command(New).command(Resume).command(Cancel)
}

struct Cancel;

#[async_trait]
impl Command for Cancel {
    fn usage(&self) -> Usage {
        Usage { name: "cancel", arguments: "", description: "Stop the running turn" }
    }

    async fn run(&self, context: &Context, _: &str) -> anyhow::Result<Sent> {
        let was_running = context.session().is_running();
        context.engine().request(CancelTurn { session: context.session().id().clone() }).await?;
        Ok(View::markdown(if was_running { "Stopping." } else { "No turn is running." }).into())
    }
}

struct New;

#[async_trait]
impl Command for New {
    fn usage(&self) -> Usage {
        Usage { name: "new", arguments: "", description: "Start a new chat" }
    }

    async fn run(&self, context: &Context, _: &str) -> anyhow::Result<Sent> {
        let created = context.engine().request(CreateSession {}).await?;
        Ok(Sent::CommandAnswered { view: View::markdown("This is a new chat."), switch_to: Some(created.id) })
    }
}

struct Resume;

#[async_trait]
impl Command for Resume {
    fn usage(&self) -> Usage {
        Usage { name: "resume", arguments: "[ID]", description: "Go back to an earlier chat of this project" }
    }

    async fn run(&self, context: &Context, id: &str) -> anyhow::Result<Sent> {
        if !id.is_empty() {
            let id = context.engine().session(&SessionId(id.to_owned())).await?.id().clone();
            return Ok(Sent::CommandAnswered {
                view: View::markdown(format!("Back in chat {id}.")),
                switch_to: Some(id),
            });
        }
        let chats = context.engine().request(ListSessions {}).await?;
        if chats.is_empty() {
            return Ok(View::markdown("This project has no chats yet.").into());
        }
        Ok(View::Picker { title: "Chat".into(), choices: chats.into_iter().take(MAX_LISTED).map(choice).collect() }
            .into())
    }
}

fn choice(SessionInfo { id, title, updated_at }: SessionInfo) -> Choice {
    let time = Timestamp::from_second(updated_at).unwrap_or_default().to_zoned_datetime(TimeZone::system());
    Choice { label: title, detail: time.strftime("%Y-%m-%d %H:%M").to_string(), command: format!("/resume {id}") }
}
