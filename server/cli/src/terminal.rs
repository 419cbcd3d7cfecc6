//! The standard streams. A closed pipe is no error, and no text from elsewhere can steer the terminal.

use std::{
    io::{self, IsTerminal, Write},
    sync::atomic::{AtomicBool, Ordering},
};

use pairls_os::terminal::{HiddenInput, discard_typed, next_line};
use pairls_protocol::harmless;

/// Whether there is someone to ask.
pub(super) fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Writes a line to standard output. A pipe gets it unchanged.
pub(super) fn print(text: &str) {
    let text = if io::stdout().is_terminal() { &harmless(text) } else { text };
    let _ = writeln!(io::stdout(), "{text}");
}

/// Whether a question is waiting on the current line.
static IS_ASKING: AtomicBool = AtomicBool::new(false);

/// Writes a line to standard error.
pub(super) fn note(text: &str) {
    note_part(&format!("{}{text}\n", if IS_ASKING.swap(false, Ordering::Relaxed) { "\n" } else { "" }));
}

pub(super) fn note_part(text: &str) {
    let _ = io::stderr().write_all(harmless(text).as_bytes());
}

/// Writes lines that start with `-` or `+` to standard error, in colour unless `NO_COLOR` is set.
pub(super) fn note_diff(diff: &str) {
    let is_coloured = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    for line in harmless(diff).lines() {
        let colour = if line.starts_with('-') { "\x1b[31m" } else { "\x1b[32m" };
        let (start, end) = if is_coloured { (colour, "\x1b[0m") } else { ("", "") };
        let _ = writeln!(io::stderr(), "  {start}{line}{end}");
    }
}

/// The line that the user types, or nothing at the end of input.
pub(super) async fn ask(question: &str) -> String {
    read_line(question).await.trim().to_owned()
}

/// Like [`ask`], but what is typed is not shown. `None` at Ctrl-C.
pub(super) async fn ask_secret(question: &str) -> Option<String> {
    /// The line break that the user types is not shown either.
    struct EndLine;

    impl Drop for EndLine {
        fn drop(&mut self) {
            IS_ASKING.store(false, Ordering::Relaxed);
            note("");
        }
    }

    let (_hidden, _end) = (HiddenInput::new().ok()?, EndLine);
    // Left alone, Ctrl-C would end the process with the terminal still blind.
    tokio::select! { line = read_line(question) => Some(line), _ = tokio::signal::ctrl_c() => None }
}

async fn read_line(question: &str) -> String {
    // What was typed before the question appeared was not meant for it.
    let _ = discard_typed();
    note_part(question);
    IS_ASKING.store(true, Ordering::Relaxed);
    let line = next_line().await;
    IS_ASKING.store(false, Ordering::Relaxed);
    line.unwrap_or_default()
}
