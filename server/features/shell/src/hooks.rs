//! The user's own commands, run before and after a tool and at the end of a turn.

use std::{io::Write, time::Duration};

use anyhow::bail;
use async_trait::async_trait;
use pairls_agent::{Call, Consent, Context, Effect, Feature, Interceptor, Output, save_edits};
use pairls_config::{Setting, Untrusted};
use pairls_os::process::{Child, Exit, Program};
use pairls_protocol::Level;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::bash::{Printed, ShellState, ending};

const DEFAULT_TIMEOUT_SECS: u64 = 60;
/// Runs its second argument on the rest, with the file that the first names as its input.
const WRAPPER: &str = r#"exec <"$1" 2>&1; eval "shift 2; $2""#;

pub fn feature() -> Feature {
    Feature::default().setting::<Hooks>().interceptor(RunHooks)
}

/// Commands of your own. Each gets JSON on its input. What it prints is told to the model.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Hooks {
    /// One that fails stops the call.
    before_tool: Vec<Hook>,
    /// One that fails makes the call count as failed.
    after_tool: Vec<Hook>,
    /// One that fails sends the model back to work.
    turn_end: Vec<Hook>,
}

impl Setting for Hooks {
    const KEY: &str = "hooks";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "a hook: an object with a `command`")]
struct Hook {
    /// A bash command. It runs in the project's root, outside the sandbox.
    command: String,
    /// Names of tools. `edit` also stands for all that change files, and `bash` for all that run commands.
    #[serde(default)]
    tools: Vec<String>,
    /// 60 by default.
    timeout_secs: Option<u64>,
}

#[derive(Default)]
struct Reported(parking_lot::Mutex<std::collections::HashSet<String>>);

struct RunHooks;

#[async_trait]
impl Interceptor for RunHooks {
    async fn before(&self, call: &Call) -> anyhow::Result<()> {
        let hooks = call.config().get::<Hooks>();
        // A guard with a misspelled name would guard nothing.
        for name in hooks.before_tool.iter().chain(&hooks.after_tool).flat_map(|hook| &hook.tools) {
            let is_known = call.project().tools().any(|tool| tool.names()[0].eq_ignore_ascii_case(name))
                || name.starts_with("mcp__");
            if !is_known && call.session().state::<Reported>().0.lock().insert(name.clone()) {
                call.session()
                    .notify(Level::Warning, format!("a hook is for `{name}`, which `pairls tools` does not list"))
                    .await?;
            }
        }
        for hook in hooks.before_tool.iter().filter(|hook| hook.is_for(call)) {
            let said = hook.run(call, about_call("before_tool", call)).await?;
            if said.is_error {
                bail!("denied: a hook of the user's stopped this call: {}", said.text.trim());
            }
            pass_on(call, &said).await?;
        }
        Ok(())
    }

    async fn after(&self, call: &Call, output: &mut Output) {
        for hook in call.config().get::<Hooks>().after_tool.iter().filter(|hook| hook.is_for(call)) {
            let mut input = about_call("after_tool", call);
            let remains = |file: &Value| file.as_str().is_some_and(|file| call.workspace().resolve(file).is_file());
            if let Some(files) = input["files"].as_array_mut().filter(|files| !files.is_empty()) {
                files.retain(remains);
                // There is nothing for a formatter or a linter to look at.
                if files.is_empty() || output.is_error {
                    continue;
                }
            }
            (input["output"], input["is_error"]) = (output.text.as_str().into(), output.is_error.into());
            let said = hook.run_on_saved_files(call, input).await.unwrap_or_else(Output::from);
            output.is_error |= said.is_error;
            if !said.text.trim().is_empty() {
                output.remark(&format!("A hook of the user's then said:\n{}", said.text));
            }
        }
    }

    async fn at_end(&self, context: &Context) -> anyhow::Result<Option<String>> {
        if context.policy().mode() == pairls_protocol::request::Mode::Plan {
            return Ok(None);
        }
        for hook in &context.config().get::<Hooks>().turn_end {
            let said = hook.run_on_saved_files(context, json!({ "event": "turn_end" })).await?;
            if said.is_error {
                context
                    .session()
                    .notify(Level::Info, format!("the hook `{}` failed, so the turn goes on", hook.command))
                    .await?;
                return Ok(Some(format!(
                    "The work is not done, since the user's hook `{}` failed:\n{}",
                    hook.command, said.text
                )));
            }
            pass_on(context, &said).await?;
        }
        Ok(None)
    }
}

async fn pass_on(context: &Context, said: &Output) -> anyhow::Result<()> {
    match said.text.trim() {
        "" => Ok(()),
        text => context.session().tell_model(format!("A hook of the user's said:\n{text}")).await,
    }
}

fn about_call(event: &str, call: &Call) -> Value {
    let written =
        call.effects.iter().filter_map(|effect| if let Effect::Write(path) = effect { Some(path) } else { None });
    let files: Vec<_> = written.map(|path| call.workspace().show(path)).collect();
    json!({ "event": event, "tool": call.name, "arguments": call.arguments, "files": files })
}

impl Hook {
    fn is_for(&self, call: &Call) -> bool {
        let does = |name: &str, effect: &Effect| {
            matches!((name, effect), ("edit", Effect::Write(_)) | ("bash", Effect::Run(_)))
        };
        let names = |name: &String| {
            name.eq_ignore_ascii_case(&call.name)
                || call.effects.iter().any(|effect| does(&name.to_lowercase(), effect))
        };
        // The call that `tool_call` makes gets the hooks in its place.
        let is_for_all = self.tools.is_empty() && !call.only_forwards();
        call.consent != Consent::Manual && (is_for_all || self.tools.iter().any(names))
    }

    /// For a hook that may be a formatter or a test. What it changes is undone with the turn.
    async fn run_on_saved_files(&self, context: &Context, input: Value) -> anyhow::Result<Output> {
        save_edits(context, "your hook sees the edits").await?;
        context.with_checkpoint(self.run(context, input)).await
    }

    async fn run(&self, context: &Context, mut input: Value) -> anyhow::Result<Output> {
        input["session"] = context.session().id().0.as_str().into();
        let (mut file, mut text) = (tempfile::NamedTempFile::new()?, input.to_string());
        context.secrets().mask(&mut text);
        writeln!(file, "{text}")?;
        let files: Vec<_> = input["files"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        let ShellState { directory, mut environment, .. } = ShellState::initial(context);
        environment.insert("PAIRLS_TOOL".into(), input["tool"].as_str().unwrap_or_default().into());
        let command_line = [
            ShellState::bash(context),
            "-c".into(),
            WRAPPER.into(),
            "hook".into(),
            file.path().into(),
            (&self.command).into(),
        ];
        // No name may pass for a flag.
        let files =
            files.iter().map(|name| if name.starts_with('-') { format!("./{name}").into() } else { name.into() });
        let mut child = Child::spawn(Program {
            command_line: command_line.into_iter().chain(files).collect(),
            directory,
            environment: environment.into_iter().collect(),
        })?;
        let (printed, timeout) =
            (Printed::default(), Duration::from_secs(self.timeout_secs.unwrap_or(DEFAULT_TIMEOUT_SECS)));
        let exit = child
            .finish(|bytes| printed.write(bytes), &mut Vec::new(), tokio::time::sleep(timeout), context.cancel())
            .await?;
        let mut said = Output::from(printed.text(context.secrets()));
        (said.is_error, said.leaves_jobs) = (exit != Exit::Code(0), child.detach());
        if said.is_error {
            said.remark(&format!("[{}]", ending(exit, timeout)));
        }
        Ok(said)
    }
}
