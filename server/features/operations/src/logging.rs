//! The operator's log: what ran, and what went wrong. It holds no message, argument or output.

mod file;
mod subscriber;

use std::{path::PathBuf, sync::Arc};

use async_trait::async_trait;
use pairls_agent::{Command, Context, Feature, Interceptor, Observer, Project, Usage, UserContext};
use pairls_config::{Setting, Untrusted};
use pairls_protocol::{Error, ErrorKind, Event, Level, Outcome, SessionId, View, code_block, code_span, request::Sent};
use schemars::JsonSchema;
use serde::Deserialize;
use tracing::{error, info, level_filters::LevelFilter, warn};

const SHOWN_LINES: usize = 40;

pub(crate) fn feature() -> Feature {
    Feature::default()
        .setting::<LogLevel>()
        .observer(Log)
        .interceptor(Log)
        .command(Log)
        .task(async |engine| start(&engine))
}

/// How much goes into the log that `/log` shows.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum LogLevel {
    Off,
    Error,
    Warn,
    #[default]
    Info,
    /// Adds the failures that pairls works around.
    Debug,
}

impl Setting for LogLevel {
    const KEY: &str = "log_level";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

impl From<LogLevel> for LevelFilter {
    fn from(level: LogLevel) -> Self {
        match level {
            LogLevel::Off => Self::OFF,
            LogLevel::Error => Self::ERROR,
            LogLevel::Warn => Self::WARN,
            LogLevel::Info => Self::INFO,
            LogLevel::Debug => Self::DEBUG,
        }
    }
}

fn path(project: &Project) -> PathBuf {
    project.folders().state.join("logs/pairls.log")
}

/// Whichever comes first does it: the background task, or an event.
fn start(project: &Project) {
    #[derive(Default)]
    struct Started(std::sync::OnceLock<()>);

    project.state::<Started>().0.get_or_init(|| {
        subscriber::set_level(project.config().unwrap_or_default().get::<LogLevel>().into());
        subscriber::install(path(project), Arc::clone(project.secrets()));
    });
}

struct Log;

#[async_trait]
impl Observer for Log {
    fn event(&self, project: &Arc<Project>, session: &SessionId, event: &Event) {
        start(project);
        match event {
            Event::TurnStarted { driver } => info!("{session} turn started {}", String::from(driver.clone())),
            Event::ReplyFinished { usage, endpoint } | Event::SideRequestFinished { usage, endpoint, .. } => {
                info!(
                    "{session} reply from {endpoint}: {} tokens in, {} out",
                    usage.prompt_tokens(),
                    usage.output_tokens
                );
            }
            Event::ToolExecuted { name, output, is_error, .. } => {
                info!("{session} tool {name} {}: {} bytes", if *is_error { "failed" } else { "ran" }, output.len());
            }
            Event::PermissionReplied { decision, .. } => info!("{session} permission: {decision:?}"),
            Event::Compacted(compaction) => info!("{session} {compaction}"),
            Event::AgentNotice { level: Level::Warning, text } => warn!("{session} {text}"),
            Event::TurnFinished { outcome, reason } => {
                let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
                match outcome {
                    Outcome::Failed => error!("{session} turn failed{reason}"),
                    Outcome::Limited => warn!("{session} turn limited{reason}"),
                    Outcome::Completed => info!("{session} turn completed"),
                    Outcome::Cancelled => info!("{session} turn cancelled"),
                }
            }
            _ => {}
        }
    }

    /// The other kinds are the caller's mistakes, and may quote what it sent.
    fn failed_request(&self, project: &Arc<Project>, method: &str, error: &Error) {
        start(project);
        if matches!(error.kind, ErrorKind::Internal | ErrorKind::Failed) {
            error!("{method} {}", error.message);
        }
    }
}

impl Interceptor for Log {
    async fn at_start(&self, context: &Context, _: &str) -> anyhow::Result<()> {
        subscriber::set_level(context.config().get::<LogLevel>().into());
        Ok(())
    }
}

impl Command for Log {
    fn usage(&self) -> Usage {
        Usage { name: "log", arguments: "", description: "Show the latest lines of the log file" }
    }

    async fn run(&self, context: &UserContext, _: &str) -> anyhow::Result<Sent> {
        let path = path(context.project());
        let (name, end) = (code_span(&path.display().to_string()), file::last_lines(&path, SHOWN_LINES)?);
        let text =
            if end.is_empty() { format!("{name} is empty.") } else { format!("{name}:\n\n{}", code_block("", &end)) };
        Ok(View::markdown(text).into())
    }
}
