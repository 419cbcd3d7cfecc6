//! Runs a hook's command.

use std::{io::Write, time::Duration};

use pairls_agent::{Context, Output};
use pairls_os::process::{Child, Exit, Program};
use serde_json::Value;

use super::Hook;
use crate::bash::{Printed, ShellState, ending};

const DEFAULT_TIMEOUT_SECS: u64 = 60;

/// Where its standard error goes.
#[derive(Clone, Copy)]
pub(super) enum Errors {
    WithOutput,
    Apart,
}

pub(super) struct Ran {
    pub(super) exit: Exit,
    pub(super) printed: String,
    pub(super) errors: String,
    pub(super) leaves_jobs: bool,
    timeout: Duration,
}

impl Hook {
    pub(super) fn directory(&self, context: &Context) -> std::path::PathBuf {
        context.workspace().resolve(self.cwd.as_deref().unwrap_or_default())
    }

    pub(super) async fn start(&self, context: &Context, input: &Value, errors: Errors) -> anyhow::Result<Ran> {
        let (mut file, mut text) = (tempfile::NamedTempFile::new()?, input.to_string());
        context.secrets().mask(&mut text);
        writeln!(file, "{text}")?;
        let (directory, mut environment) = (self.directory(context), ShellState::initial(context).environment);
        environment.insert("PAIRLS_TOOL".into(), input["tool"].as_str().unwrap_or_default().into());
        if self.claude_matcher.is_some() {
            environment.insert("CLAUDE_PROJECT_DIR".into(), directory.clone().into());
        }
        environment.extend(self.env.iter().map(|(name, value)| (name.into(), value.into())));
        // It runs its second argument on the rest, with the file that the first names as its input.
        let wrapper = match errors {
            Errors::WithOutput => r#"exec <"$1" 2>&1; eval "shift 2; $2""#,
            Errors::Apart => r#"exec <"$1"; eval "shift 2; $2""#,
        };
        let start = [
            ShellState::bash(context)?,
            "-c".into(),
            wrapper.into(),
            "hook".into(),
            file.path().into(),
            (&self.command).into(),
        ];
        let files = input["files"].as_array().into_iter().flatten().filter_map(Value::as_str).map(|name| match name {
            _ if directory != context.workspace().root() => context.workspace().root().join(name).into(),
            // No name may pass for a flag.
            _ if name.starts_with('-') => format!("./{name}").into(),
            _ => name.into(),
        });
        let command_line = start.into_iter().chain(files).collect();
        let mut child = Child::spawn(Program { command_line, directory, environment })?;
        let (printed, mut reported) = (Printed::default(), Vec::new());
        let timeout = Duration::from_secs(self.timeout_secs.unwrap_or(DEFAULT_TIMEOUT_SECS));
        let exit = child
            .finish(|bytes| printed.write(bytes), &mut reported, tokio::time::sleep(timeout), context.cancel())
            .await?;
        let (printed, errors) =
            (printed.text(context.secrets()), pairls_text::as_shown(&String::from_utf8_lossy(&reported)));
        Ok(Ran { exit, printed, errors, leaves_jobs: child.detach(), timeout })
    }
}

impl Ran {
    pub(super) fn ending(&self) -> String {
        ending(self.exit, self.timeout)
    }

    pub(super) fn into_output(self) -> Output {
        let mut said = Output::from(self.printed.clone());
        (said.is_error, said.leaves_jobs) = (self.exit != Exit::Code(0), self.leaves_jobs);
        if said.is_error { said.with_remark(&format!("[{}]", self.ending())) } else { said }
    }
}
