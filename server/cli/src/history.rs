//! The commands that work on earlier chats.

use anyhow::Context;
use clap::Subcommand;
use pairls_agent::Engine;
use pairls_protocol::{
    ErrorKind, Request, SessionId, View,
    changes::{Redo, Undo},
    chats::{ExportFormat, ExportSession, ForkSession},
    request::{DeleteSession, ListSessions},
};
use pairls_socket::Remote;

use super::{Status, terminal};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Undo the file changes of the latest chat's last turn, and keep your own edits
    Undo {
        /// Also undo the files that changed while a program ran outside the sandbox
        #[arg(long, conflicts_with = "known")]
        all: bool,
        /// Undo the rest, and leave the files that changed while a program ran outside the sandbox
        #[arg(long)]
        known: bool,
    },
    /// Reapply what the last undo removed
    Redo,
    /// List, export, fork or delete this project's chats
    #[command(subcommand)]
    Session(SessionCommand),
}

#[derive(Subcommand)]
pub(super) enum SessionCommand {
    /// List the chats, the latest first
    List,
    /// Print a whole chat as Markdown, the latest by default
    Export {
        id: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Add what each turn cost, and the total
        #[arg(long)]
        include_cost: bool,
    },
    /// Copy a chat, the latest by default, and print the copy's id
    Fork { id: Option<String> },
    /// Delete a chat and its checkpoints
    Delete { id: String },
}

pub(super) async fn run(command: Command, engine: &Engine) -> anyhow::Result<Status> {
    let text = match command {
        Command::Undo { all, known } => {
            let unknown_too = (all || known).then_some(all);
            through_editor(engine, Undo { session: latest_session(engine).await?, turn: None, unknown_too })
                .await?
                .to_string()
        }
        Command::Redo => through_editor(engine, Redo { session: latest_session(engine).await? }).await?.to_string(),
        Command::Session(SessionCommand::List) => {
            let rows = engine.request(ListSessions {}).await?.into_iter().map(|chat| vec![chat.id.0, chat.title]);
            View::Table { columns: vec!["ID".into(), "Chat".into()], rows: rows.collect() }.to_markdown()
        }
        Command::Session(SessionCommand::Export { id, json, include_cost }) => {
            let format = if json { ExportFormat::Json } else { ExportFormat::Markdown };
            engine.request(ExportSession { session: named_or_latest(engine, id).await?, format, include_cost }).await?
        }
        Command::Session(SessionCommand::Fork { id }) => {
            engine.request(ForkSession { session: named_or_latest(engine, id).await?, turn: None }).await?.id.0
        }
        Command::Session(SessionCommand::Delete { id }) => {
            through_editor(engine, DeleteSession { session: SessionId(id.clone()) }).await?;
            format!("Deleted chat {id}.")
        }
    };
    terminal::print(&text);
    Ok(Status::Done)
}

async fn named_or_latest(engine: &Engine, id: Option<String>) -> anyhow::Result<SessionId> {
    if let Some(id) = id { Ok(SessionId(id)) } else { latest_session(engine).await }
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
