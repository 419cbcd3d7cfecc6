//! Gets sudo's password from the user. It goes from their front end to sudo, and into no log or request.
//!
//! sudo runs a link to the pairls binary, which asks over a socket beside that link.

use std::{
    ffi::OsString,
    io::{self, Write},
    path::Path,
    process::ExitCode,
};

use pairls_agent::Call;
use pairls_os::{
    files,
    socket::{self, Listener},
};
use pairls_protocol::Question;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::sync::CancellationToken;

use super::Printed;
use crate::sandbox::Patience;

/// The name under which the binary is this helper.
pub const ASKPASS: &str = "pairls-askpass";
pub(super) const VARIABLE: &str = "SUDO_ASKPASS";
/// Without this flag sudo looks for a terminal. One that another program starts takes any `DISPLAY` for the flag.
pub(super) const PRELUDE: &str = r#"sudo() { command sudo -A "$@"; }; export DISPLAY=$DISPLAY; "#;
const SOCKET: &str = "socket";
const MAX_PROMPT_BYTES: u64 = 200;

/// The helper's whole work: it prints the user's answer to `prompt`.
pub fn ask_password(link: &Path, prompt: &str) -> ExitCode {
    let ask = async {
        let (mut stream, mut password) = (socket::connect(&link.with_file_name(SOCKET)).await?, Vec::new());
        stream.write_all(prompt.as_bytes()).await?;
        stream.shutdown().await?;
        stream.read_to_end(&mut password).await?;
        io::stdout().write_all(&password).map(|()| password.len())
    };
    let asked =
        tokio::runtime::Builder::new_current_thread().enable_io().build().and_then(|runtime| runtime.block_on(ask));
    if matches!(asked, Ok(1..)) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

pub(super) struct Askpass {
    folder: TempDir,
    listener: Listener,
}

impl Askpass {
    pub(super) fn listen() -> anyhow::Result<Self> {
        let folder = tempfile::tempdir()?;
        files::set_mode(folder.path(), 0o700)?;
        files::symlink(std::env::current_exe()?, folder.path().join(ASKPASS))?;
        Ok(Self { listener: Listener::bind(&folder.path().join(SOCKET))?, folder })
    }

    pub(super) fn variable(&self) -> (OsString, OsString) {
        (VARIABLE.into(), self.folder.path().join(ASKPASS).into())
    }

    /// Puts each of the helper's requests to the user, until the command has `ended`.
    pub(super) async fn serve(
        &self,
        call: &Call,
        printed: &Printed,
        patience: &Patience,
        ended: &CancellationToken,
    ) -> anyhow::Result<()> {
        while let Some(Ok(mut stream)) = ended.run_until_cancelled(self.listener.accept()).await {
            let mut prompt = String::new();
            ended.run_until_cancelled((&mut stream).take(MAX_PROMPT_BYTES).read_to_string(&mut prompt)).await;
            let text = format!("{} (the model does not see it)", prompt.trim().trim_end_matches(':'));
            let question = Question { text, is_secret: true, ..Question::default() };
            let typed = patience.during(call.ask_until(question, ended.cancelled())).await;
            if let Some(password) = typed?.filter(|typed| !typed.is_empty()) {
                printed.passwords.lock().push(password.clone());
                let _ = stream.write_all(format!("{password}\n").as_bytes()).await;
            }
        }
        Ok(())
    }
}
