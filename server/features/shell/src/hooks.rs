//! The user's own commands, run on a message, before and after a tool, and at the end of a turn.

mod claude;
mod program;

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicBool, Ordering},
};

use anyhow::bail;
use pairls_agent::{Call, Consent, Context, Effect, Feature, Interceptor, Output, Rule, save_edits};
use pairls_config::{Above, Setting, Untrusted};
use pairls_protocol::{Error, Level};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

pub fn feature() -> Feature {
    Feature::default().setting::<Hooks>().interceptor(RunHooks)
}

/// Commands of your own. Each gets JSON on its input. What it prints is told to the model.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Hooks {
    /// These run before the first message that a chat gets in a process.
    chat_start: Vec<Hook>,
    /// One that fails keeps the message from being sent.
    before_message: Vec<Hook>,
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
    const REBASE: fn(&mut Value, &Above) = |hooks, above| {
        hooks.as_object_mut().into_iter().flat_map(|all| all.values_mut()).for_each(|list| above.run_there(Some(list)));
    };
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "a hook: an object with a `command`")]
struct Hook {
    /// A bash command. It runs outside the sandbox.
    command: String,
    /// Where it runs. By default, the folder that it is set up for.
    cwd: Option<String>,
    /// Added to yours.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// Makes it a hook in Claude Code's form, for the tools whose names there match this regular expression.
    claude_matcher: Option<String>,
    /// Names of tools. `edit` also stands for all that change files, and `bash` for all that run commands.
    #[serde(default)]
    tools: Vec<String>,
    /// If there are any, it runs only for a call that one of these rules covers.
    #[serde(default)]
    only_for: Vec<Rule>,
    /// 60 by default.
    timeout_secs: Option<u64>,
}

#[derive(Default)]
struct Reported(parking_lot::Mutex<std::collections::HashSet<String>>);

#[derive(Default)]
struct Progress {
    has_started: AtomicBool,
    /// Whether a hook has sent the model back to work since the last message.
    was_sent_back: AtomicBool,
}

struct RunHooks;

impl Interceptor for RunHooks {
    async fn on_message(&self, context: &Context, message: &str) -> anyhow::Result<()> {
        let (hooks, progress) = (context.config().get::<Hooks>(), context.session().state::<Progress>());
        progress.was_sent_back.store(false, Ordering::Relaxed);
        let mut heard = Vec::new();
        for hook in &hooks.before_message {
            let said = hook.run(context, json!({ "event": "before_message", "message": message })).await?;
            if said.is_error {
                bail!(Error::invalid(format!(
                    "your hook `{}` stopped this message: {}",
                    hook.command,
                    said.text.trim()
                )));
            }
            heard.push(said);
        }
        let is_new = context.session().turns().is_empty();
        for hook in hooks.chat_start.iter().filter(|_| !progress.has_started.load(Ordering::Relaxed)) {
            heard.push(hook.run(context, json!({ "event": "chat_start", "is_new": is_new })).await?);
        }
        progress.has_started.store(true, Ordering::Relaxed);
        for said in heard {
            pass_on(context, &said).await?;
        }
        Ok(())
    }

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
        let was_sent_back = &context.session().state::<Progress>().was_sent_back;
        for hook in &context.config().get::<Hooks>().turn_end {
            let input = json!({ "event": "turn_end", "was_sent_back": was_sent_back.load(Ordering::Relaxed) });
            let said = hook.run_on_saved_files(context, input).await?;
            if said.is_error {
                was_sent_back.store(true, Ordering::Relaxed);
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
    let commands =
        call.effects.iter().filter_map(|effect| if let Effect::Run(run) = effect { Some(&*run.source) } else { None });
    let commands: Vec<_> = commands.collect();
    json!({ "event": event, "tool": call.name, "arguments": call.arguments, "files": files, "commands": commands })
}

impl Hook {
    fn is_for(&self, call: &Call) -> bool {
        let is_covered = |rule: &Rule| call.effects.iter().any(|effect| rule.matches(effect, call.workspace()));
        if !self.only_for.is_empty() && !self.only_for.iter().any(is_covered) {
            return false;
        }
        if let Some(matcher) = &self.claude_matcher {
            let is_own = call.consent != Consent::Manual && !call.only_forwards();
            return is_own && claude::is_for(matcher, call, &about_call("", call));
        }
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
        match &self.claude_matcher {
            Some(matcher) => claude::run(self, matcher, context, &input).await,
            None => Ok(self.start(context, &input, program::Errors::WithOutput).await?.into_output()),
        }
    }
}
