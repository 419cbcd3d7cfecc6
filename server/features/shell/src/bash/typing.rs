//! Typing into a job that has a terminal.

use std::time::Duration;

use anyhow::Context as _;
use pairls_agent::{Context, Effect, Layer, ShellCommand};
use pairls_os::process::Keyboard;
use parking_lot::Mutex;
use tokio::{io::AsyncWriteExt, time::timeout};

use super::{Printed, ShellState};

/// How long a program may take to print anything.
const FIRST_OUTPUT: Duration = Duration::from_secs(3);
/// After this much silence, it is taken to be waiting.
const QUIET: Duration = Duration::from_millis(400);
const MAX_WAIT: Duration = Duration::from_secs(10);

pub(super) struct Terminal {
    keyboard: tokio::sync::Mutex<Keyboard>,
    is_confined: bool,
    /// What the model has been shown of its output.
    shown: Mutex<String>,
}

impl Terminal {
    pub(super) fn new(keyboard: Keyboard, is_confined: bool) -> Self {
        Self { keyboard: keyboard.into(), is_confined, shown: Mutex::default() }
    }

    /// The program may be a shell, so what a rule denies cannot be typed either.
    pub(super) fn effects(&self, program: &str, text: &str, context: &Context) -> anyhow::Result<Vec<Effect>> {
        if matches!(control_key(text), Some(0x03 | 0x04)) {
            return Ok(vec![Effect::Internal]);
        }
        let family = format!("(type into {})", program.split_whitespace().next().unwrap_or_default());
        let mut typed = ShellCommand::verbatim(format!("{family} {text}"));
        for effect in ShellState::of(context).effects(text, context).unwrap_or_default() {
            if let Effect::Run(ShellCommand { text, disguised, doubts, .. }) = effect {
                typed.disguised.extend(disguised.into_iter().chain([text]));
                typed.doubts.extend(doubts.into_iter().filter(|doubt| doubt.layer == Layer::Destruction));
            }
        }
        let is_outside = !self.is_confined && context.policy().sandbox_shortfall().is_none();
        let outside = is_outside.then(|| Effect::Unsandboxed(typed.source.clone()));
        Ok([Effect::Run(ShellCommand { family: Some(family), ..typed })].into_iter().chain(outside).collect())
    }

    pub(super) async fn type_in(&self, text: &str) -> anyhow::Result<()> {
        let keys = control_key(text)
            .map_or_else(|| format!("{}\r", text.strip_suffix('\n').unwrap_or(text)).into(), |key| vec![key]);
        let typed = timeout(MAX_WAIT, async { self.keyboard.lock().await.write_all(&keys).await }).await;
        Ok(typed.context("the program takes no input")??)
    }

    pub(super) async fn until_quiet(printed: &Printed) {
        let settle = async {
            let mut pause = FIRST_OUTPUT;
            while timeout(pause, printed.grew.notified()).await.is_ok() {
                pause = QUIET;
            }
        };
        let _ = timeout(MAX_WAIT, settle).await;
    }

    /// From the start of the first line that differs from what was shown last.
    pub(super) fn news(&self, text: String) -> String {
        let shown = std::mem::replace(&mut *self.shown.lock(), text.clone());
        let same = text
            .split_inclusive('\n')
            .zip(shown.split_inclusive('\n'))
            .take_while(|(now, before)| now == before && now.ends_with('\n'));
        text[same.map(|(line, _)| line.len()).sum::<usize>()..].to_owned()
    }
}

/// `^C`, or the character itself.
fn control_key(text: &str) -> Option<u8> {
    match *text.as_bytes() {
        [b'^', letter @ b'@'..=b'_'] => Some(letter - b'@'),
        [key @ 0..0x20] if key != b'\n' => Some(key),
        _ => None,
    }
}
