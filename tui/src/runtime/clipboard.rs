//! Text goes to the clipboard through the terminal, which works over ssh too. Images come through the desktop's tools.

use std::{
    io::{self, Write},
    path::PathBuf,
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};

/// More than the engine takes, so that it is the one to name the limit.
const MAX_IMAGE_BYTES: u64 = 16 * 1024 * 1024;
const PATIENCE: Duration = Duration::from_secs(2);
const PASTERS: [&[&str]; 3] = [
    &["wl-paste", "--type", "image/png"],
    &["xclip", "-selection", "clipboard", "-t", "image/png", "-o"],
    &["pngpaste", "-"],
];

pub(super) fn copy(text: &str) -> io::Result<()> {
    write!(io::stdout(), "\x1b]52;c;{}\x1b\\", BASE64_STANDARD.encode(text))?;
    io::stdout().flush()
}

/// That file, or else the clipboard's image, in base64.
pub(super) async fn image(path: Option<PathBuf>) -> anyhow::Result<String> {
    if let Some(path) = path {
        let unreadable = || format!("cannot read {}", path.display());
        let found = path.metadata().with_context(unreadable)?;
        ensure!(found.is_file() && found.len() <= MAX_IMAGE_BYTES, "{} is no file, or is too large", path.display());
        return Ok(BASE64_STANDARD.encode(std::fs::read(&path).with_context(unreadable)?));
    }
    for paster in PASTERS {
        let mut command = tokio::process::Command::new(paster[0]);
        let pasted =
            tokio::time::timeout(PATIENCE, command.args(&paster[1..]).stdin(Stdio::null()).kill_on_drop(true).output())
                .await;
        if let Ok(Ok(pasted)) = pasted
            && pasted.stdout.starts_with(b"\x89PNG")
        {
            return Ok(BASE64_STANDARD.encode(pasted.stdout));
        }
    }
    bail!("No image is on the clipboard, or wl-paste, xclip or pngpaste is missing. `/image FILE` attaches one.")
}
