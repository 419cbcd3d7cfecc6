//! `pairls` and `pairls attach`: the terminal interface, on an engine of its own or on an editor's.

use std::io::{IsTerminal, stdin, stdout};

use anyhow::Context;
use pairls_agent::{Client, Options, stopwatch};
use pairls_os::{
    process::editor,
    signals::{StopSignals, suspend},
};
use pairls_protocol::{
    Connection, ErrorKind, SessionId,
    request::{CreateSession, GetCurrentSession, SendMessage},
};
use pairls_socket::Remote;
use pairls_tui::Start;

use super::{Launcher, Status, run::Choices, terminal};

pub(super) async fn on_own_engine(
    prompt: Option<String>,
    choices: Choices,
    launcher: &Launcher,
) -> anyhow::Result<Status> {
    need_terminal()?;
    let engine = launcher.for_terminal(Options { is_attended: true, ..choices.options() })?;
    let session = choices.session(&engine).await?;
    if let Some(prompt) = prompt {
        engine.request(SendMessage::new(&session, prompt)).await?;
    }
    let left = show(&Client::new(engine.clone()), session, launcher).await;
    engine.shutdown().await;
    let left = engine.session(&left?).await?;
    if !left.turns().is_empty() {
        terminal::note(&format!("To resume this chat: pairls --session {}", left.id()));
    }
    Ok(Status::Done)
}

pub(super) async fn attach(launcher: &Launcher) -> anyhow::Result<Status> {
    need_terminal()?;
    let here = pairls_workspace::resolve(&std::env::current_dir().context("cannot tell the current folder")?);
    for project in here.ancestors() {
        let Some(remote) = Remote::find(&launcher.folders, project).await else { continue };
        let remote: &dyn Connection = &remote;
        let session = match remote.request(GetCurrentSession {}).await? {
            Some(session) => session,
            None => remote.request(CreateSession::default()).await?.id,
        };
        std::env::set_current_dir(project)?;
        return show(remote, session, launcher).await.map(|_| Status::Done);
    }
    Err(ErrorKind::NotFound
        .because("no editor is running pairls on this project; `pairls` alone starts a chat here")
        .into())
}

fn need_terminal() -> anyhow::Result<()> {
    let refusal =
        ErrorKind::Invalid.because("the chat needs a terminal; in a script or a pipe, use `pairls run PROMPT`");
    if stdin().is_terminal() && stdout().is_terminal() { Ok(()) } else { Err(refusal.into()) }
}

async fn show(connection: &dyn Connection, session: SessionId, launcher: &Launcher) -> anyhow::Result<SessionId> {
    let (project, state) = (std::env::current_dir()?, &launcher.folders.state);
    pairls_os::files::create_private_folder(state).with_context(|| format!("cannot make {}", state.display()))?;
    let after_first_frame = &|| stopwatch::mark("First frame drawn");
    let (memory, mut signals) = (state.join("terminal.json"), StopSignals::of_full_screen()?);
    let stop = Box::pin(signals.next());
    pairls_tui::run(connection, Start { project, session, memory, after_first_frame, stop, suspend, editor }).await
}
