//! `pairls serve`: the HTTP API and the web page.

use std::time::Duration;

use pairls_agent::Options;
use pairls_config::TOKEN_VARIABLE;
use pairls_http::{Server, USUAL_HOST, USUAL_PORT};
use pairls_os::signals::StopSignals;
use tokio_util::sync::CancellationToken;

use super::{Launcher, Status, terminal};

/// How long listeners have to get the ends of their turns, once the server is told to stop.
const LAST_EVENTS: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The address to listen on
    #[arg(long, default_value = USUAL_HOST)]
    host: String,
    /// The port to listen on; 0 picks a free one
    #[arg(long, default_value_t = USUAL_PORT)]
    port: u16,
    /// Approve permission prompts automatically; deny rules and the sandbox still apply
    #[arg(long, short)]
    yes: bool,
}

pub(super) async fn run(Arguments { host, port, yes }: Arguments, launcher: &Launcher) -> anyhow::Result<Status> {
    let mut signals = StopSignals::of_command_line()?;
    let engine = launcher.for_terminal(Options { says_yes: yes, is_attended: true, ..Options::default() })?;
    engine.unreported(&*engine.config()?).iter().for_each(|warning| terminal::note(&format!("warning: {warning}")));
    let server = Server::bind(&engine, &host, port).await?;
    terminal::print(&server.url());
    let token = if server.url().contains('#') { "in that address" } else { &format!("in {TOKEN_VARIABLE}") };
    terminal::note(&format!("Serving {}. Whoever has the token {token} can act as you.", engine.key()));
    if !server.is_on_loopback() {
        terminal::note(
            "warning: other machines can connect, and nothing is encrypted; use a tunnel or a proxy with TLS",
        );
    }
    let stop = CancellationToken::new();
    let serving = tokio::spawn(server.run(stop.clone()));
    signals.next().await;
    // A second signal waits for nothing.
    let closing = async {
        engine.shutdown().await;
        tokio::time::sleep(LAST_EVENTS).await;
        stop.cancel();
        let _ = tokio::time::timeout(LAST_EVENTS, serving).await;
    };
    tokio::select! { () = closing => {}, () = signals.next() => {} }
    Ok(Status::Done)
}
