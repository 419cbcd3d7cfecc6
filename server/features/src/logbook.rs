//! The operator's log: what ran, and what went wrong. It holds no message, argument or output.

mod file;

use std::{path::PathBuf, sync::Once};

use async_trait::async_trait;
use pairls_agent::{Command, Context, Engine, Feature, Interceptor, Observer, Usage};
use pairls_config::{Setting, Untrusted};
use pairls_protocol::{Error, ErrorKind, Event, Level, Outcome, SessionId, View, code_block, code_span, request::Sent};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

const SHOWN_LINES: usize = 40;

pub(crate) fn feature() -> Feature {
    Feature::default()
        .setting::<LogLevel>()
        .observer(Logbook)
        .interceptor(Logbook)
        .command(Logbook)
        .task(async |engine| log_panics(engine))
}

/// How much goes into the log that `/log` shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum LogLevel {
    Off,
    Error,
    Warn,
    #[default]
    Info,
}

impl Setting for LogLevel {
    const KEY: &str = "log_level";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

/// The setting as it was at the start of the latest turn, since reading it for each line would cost more than the line.
#[derive(Default)]
struct Wanted(Mutex<Option<LogLevel>>);

fn path(engine: &Engine) -> PathBuf {
    engine.sources().folders.state.join("logs/pairls.log")
}

fn write(engine: &Engine, level: LogLevel, subject: &str, text: &str) {
    let wanted = *engine.state::<Wanted>().0.lock().get_or_insert_with(|| engine.config().unwrap_or_default().get());
    if level <= wanted {
        let mut line = format!("{:5} {subject} {text}", format!("{level:?}").to_uppercase());
        engine.secrets().mask(&mut line);
        // A log that cannot be written is no reason to stop work.
        let _ = file::append(&path(engine), &line);
    }
}

/// Only where it happened, since a panic's message can quote any text.
fn log_panics(engine: Engine) {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let (earlier, path) = (std::panic::take_hook(), path(&engine));
        std::panic::set_hook(Box::new(move |panic| {
            let place = panic.location().map(ToString::to_string).unwrap_or_default();
            let _ = file::append(&path, &format!("ERROR pairls {} panicked at {place}", env!("CARGO_PKG_VERSION")));
            earlier(panic);
        }));
    });
}

fn entry(event: &Event) -> Option<(LogLevel, String)> {
    Some(match event {
        Event::TurnStarted { model } => (LogLevel::Info, format!("turn started {model}")),
        Event::ReplyFinished { usage, endpoint } | Event::SideRequestFinished { usage, endpoint, .. } => (
            LogLevel::Info,
            format!("reply from {endpoint}: {} tokens in, {} out", usage.prompt_tokens(), usage.output_tokens),
        ),
        Event::ToolExecuted { name, output, is_error, .. } => {
            let ending = if *is_error { "failed" } else { "ran" };
            (LogLevel::Info, format!("tool {name} {ending}: {} bytes", output.len()))
        }
        Event::PermissionReplied { decision, .. } => (LogLevel::Info, format!("permission: {decision:?}")),
        Event::Compacted(compaction) => (LogLevel::Info, compaction.to_string()),
        Event::AgentNotice { level: Level::Warning, text } => (LogLevel::Warn, text.clone()),
        Event::TurnFinished { outcome, reason } => {
            let level = match outcome {
                Outcome::Failed => LogLevel::Error,
                Outcome::Limited => LogLevel::Warn,
                Outcome::Completed | Outcome::Cancelled => LogLevel::Info,
            };
            let ending = format!("turn {outcome:?}").to_lowercase();
            (level, reason.iter().fold(ending, |ending, reason| format!("{ending}: {reason}")))
        }
        _ => return None,
    })
}

struct Logbook;

#[async_trait]
impl Observer for Logbook {
    fn event(&self, engine: &Engine, session: &SessionId, event: &Event) {
        if let Some((level, text)) = entry(event) {
            write(engine, level, &session.0, &text);
        }
    }

    /// The other kinds are the caller's mistakes, and may quote what it sent.
    fn failed_request(&self, engine: &Engine, method: &str, error: &Error) {
        if matches!(error.kind, ErrorKind::Internal | ErrorKind::Failed) {
            write(engine, LogLevel::Error, method, &error.message);
        }
    }
}

#[async_trait]
impl Interceptor for Logbook {
    async fn at_start(&self, context: &Context, _: &str) -> anyhow::Result<()> {
        *context.engine().state::<Wanted>().0.lock() = Some(context.config().get());
        Ok(())
    }
}

#[async_trait]
impl Command for Logbook {
    fn usage(&self) -> Usage {
        Usage { name: "log", arguments: "", description: "Show the end of the log of turns and failures" }
    }

    async fn run(&self, context: &Context, _: &str) -> anyhow::Result<Sent> {
        let path = path(context.engine());
        let (name, end) = (code_span(&path.display().to_string()), file::last_lines(&path, SHOWN_LINES)?);
        let text =
            if end.is_empty() { format!("{name} is empty.") } else { format!("{name}:\n\n{}", code_block("", &end)) };
        Ok(View::markdown(text).into())
    }
}
