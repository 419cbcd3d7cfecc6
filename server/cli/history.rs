//! The commands that work on earlier chats.

use anyhow::Context;
use clap::Subcommand;
use pairls_agent::Engine;
use pairls_protocol::{
    ErrorKind, Request, SessionId, View,
    changes::{Redo, Undo},
    request::{DeleteSession, ListSessions},
};
use pairls_socket::Remote;

use super::{Status, terminal};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Take back the latest chat's last changes to files, and keep your own
    Undo,
    /// Take back the last undo
    Redo,
    /// List or delete this project's chats
    #[command(subcommand)]
    Session(SessionCommand),
}

#[derive(Subcommand)]
pub(super) enum SessionCommand {
    /// List the chats, the latest first
    List,
    /// Delete a chat and its checkpoints
    Delete { id: String },
}

pub(super) async fn run(command: Command, engine: &Engine) -> anyhow::Result<Status> {
    let text = match command {
        Command::Undo => through_editor(engine, Undo { session: latest_session(engine).await? }).await?.to_string(),
        Command::Redo => through_editor(engine, Redo { session: latest_session(engine).await? }).await?.to_string(),
        Command::Session(SessionCommand::List) => {
            let rows = engine.request(ListSessions {}).await?.into_iter().map(|chat| vec![chat.id.0, chat.title]);
            View::Table { columns: vec!["ID".into(), "Chat".into()], rows: rows.collect() }.to_markdown()
        }
        Command::Session(SessionCommand::Delete { id }) => {
            through_editor(engine, DeleteSession { session: SessionId(id.clone()) }).await?;
            format!("Deleted chat {id}.")
        }
    };
    terminal::print(&text);
    Ok(Status::Done)
}

pub(super) async fn latest_session(engine: &Engine) -> anyhow::Result<SessionId> {
    let latest = engine.request(ListSessions {}).await?.into_iter().next();
    Ok(latest.context(ErrorKind::NotFound.because("this project has no chats yet"))?.id)
}

/// An editor that is open on the project answers in our place, so that changes go to its buffers and not under them.
async fn through_editor<R: Request>(engine: &Engine, request: R) -> anyhow::Result<R::Response> {
    match Remote::find(&engine.sources().folders, engine.workspace().root()).await {
        Some(editor) => Ok((&editor as &dyn pairls_protocol::Connection).request(request).await?),
        None => Ok(engine.request(request).await?),
    }
}
