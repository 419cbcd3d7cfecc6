//! What is piped to `pairls run`.

use std::{
    io::{self, BufRead, IsTerminal, Read},
    time::Duration,
};

use anyhow::Context;
use pairls_protocol::ErrorKind;
use tokio::{sync::oneshot, time::timeout};

use super::terminal;

const MAX_BYTES: u64 = 4 * 1024 * 1024;
/// Many programs that start others leave them a pipe that they never write to.
const PATIENCE: Duration = Duration::from_secs(3);

/// All of standard input, however long it takes.
pub(super) fn read() -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_BYTES + 1).read_to_end(&mut bytes).context("cannot read standard input")?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(ErrorKind::Invalid.because("standard input is limited to 4 MiB; name a file instead").into());
    }
    Ok(pairls_text::Decoded::new(&bytes).ok_or_else(|| ErrorKind::Invalid.because("standard input is not text"))?.text)
}

/// The same, unless it is a terminal or stays silent. Then it is empty.
pub(super) async fn read_if_any() -> anyhow::Result<String> {
    if io::stdin().is_terminal() {
        return Ok(String::new());
    }
    let (begun, beginning) = oneshot::channel();
    let mut reading = tokio::task::spawn_blocking(move || {
        let has_any = io::stdin().lock().fill_buf().is_ok_and(|start| !start.is_empty());
        if begun.send(()).is_ok() && has_any { read() } else { Ok(String::new()) }
    });
    if timeout(PATIENCE, beginning).await.is_err() {
        terminal::note(
            "warning: standard input was silent for 3 s, and is not sent. Put `-` after the prompt to wait for it, or add </dev/null",
        );
        return Ok(String::new());
    }
    if let Ok(text) = timeout(PATIENCE, &mut reading).await {
        return text?;
    }
    terminal::note("waiting for the end of standard input");
    reading.await?
}
