//! Takes one tool call from its name to its output: arguments, permissions, interceptors, and the tool itself.

use std::path::Path;

use anyhow::{anyhow, bail};
use pairls_llm::ToolCall;
use pairls_protocol::{CallKind, Event};
use parking_lot::Mutex;
use serde_json::Value;

use super::arguments::{Fitted, fit, quoted};
use crate::{
    engine::{Call, Consent, Context, Output, Prepared, UserContext},
    permission::Effect,
    tool::Landing,
};

const MAX_TITLE_BYTES: usize = 200;
const MAX_SHOWN_PATHS: usize = 20;

impl Call {
    /// Calls another tool as part of this call, permissions included, unless the user made this call.
    #[crate::boxed]
    pub async fn call_tool(&self, name: &str, arguments: &Value) -> anyhow::Result<Output> {
        let inner = ToolCall { id: self.id.clone(), ..ToolCall::new(name, arguments.clone()) };
        if self.consent == Consent::Manual {
            return Ok(Pending::new(self, &inner)?.manual().run(self).await);
        }
        self.context.call(&inner).await
    }
}

/// A call that names a tool and fits its arguments.
pub(crate) struct Pending {
    id: String,
    name: String,
    kind: CallKind,
    prepared: Prepared,
    /// Tells the model which of its arguments had no effect.
    ignored: Option<String>,
    consent: Consent,
    /// The call that it only forwards, which is what the user wants to see.
    forwarded: Option<Box<Self>>,
}

impl Pending {
    pub(crate) fn new(context: &Context, ToolCall { id, name, arguments, .. }: &ToolCall) -> anyhow::Result<Self> {
        let Some(tool) = context.tool(name) else {
            let tools: Vec<_> = context.tools().collect();
            let advice = pairls_config::nearest(name, tools.iter().flat_map(|tool| tool.names()));
            bail!(
                "there is no tool `{name}`{}",
                advice.map(|right| format!("; did you mean `{right}`?")).unwrap_or_default()
            );
        };
        let (name, Fitted { arguments, unknown }) = (tool.names()[0].to_owned(), fit(arguments, &tool.accepted()));
        let prepared = tool.clone().prepare(&arguments, context);
        let ignored = (!unknown.is_empty()).then(|| format!("{name} has no argument {}", quoted(&unknown)));
        let prepared = match (prepared, &ignored) {
            (Err(error), Some(ignored)) => return Err(error.context(ignored.clone())),
            (Ok(prepared), Some(ignored)) if !prepared.effects.iter().all(Effect::only_looks) => {
                bail!("{ignored}, so nothing was done. It takes {}", tool.spec().parameters)
            }
            (prepared, _) => prepared?,
        };
        let kind = tool.kind().unwrap_or_else(|| kind_of(&prepared.effects));
        let forwarded = super::search::ToolCall::forwarded(&name, &prepared.arguments);
        let forwarded = forwarded.and_then(|inner| Self::new(context, &inner).ok()).map(Box::new);
        Ok(Self { id: id.clone(), name, kind, prepared, ignored, consent: Consent::Waived, forwarded })
    }

    /// Such calls can run side by side, and again after a crash.
    pub(crate) fn only_reads(&self) -> bool {
        self.prepared.effects.iter().all(|effect| matches!(effect, Effect::Read(_) | Effect::Skill(_)))
    }

    pub(crate) fn is_resumable(&self) -> bool {
        self.prepared.effects == [Effect::Resumable]
    }

    /// What clients are told of it.
    pub(crate) fn requested(&self, ToolCall { id, name, arguments, .. }: ToolCall) -> Event {
        let shown = self.forwarded.as_deref().unwrap_or(self);
        // A command's paths are only those that its words seem to name.
        let paths = shown.prepared.effects.iter().filter_map(Effect::path).filter(|_| shown.kind != CallKind::Execute);
        let mut paths: Vec<_> =
            paths.filter(|path| path.to_str().is_some()).take(MAX_SHOWN_PATHS).map(Path::to_owned).collect();
        paths.dedup();
        Event::ToolRequested { id, name, arguments, title: shown.title(), kind: shown.kind, paths }
    }

    fn title(&self) -> String {
        let subject = self.prepared.subject.trim();
        let line = subject.lines().next().unwrap_or_default();
        let line = &line[..line.floor_char_boundary(MAX_TITLE_BYTES)];
        format!("{} {line}{}", self.name, if line.len() < subject.len() { " …" } else { "" }).trim_end().to_owned()
    }

    /// Asks the user where the rules say so. The error is worded for the model.
    pub(crate) async fn authorized(self, context: &Context) -> anyhow::Result<Self> {
        let Prepared { effects, subject, arguments, .. } = &self.prepared;
        let shown = effects.iter().find_map(|effect| match effect {
            Effect::Run(_) | Effect::Mcp { .. } | Effect::Remember(_) => Some(subject.clone()),
            Effect::Connect(_) | Effect::Send(_) | Effect::Schedule(_) => Some(spelled_out(&self.name, arguments)),
            _ => None,
        });
        context.offer_siblings(effects).await?;
        let consent = context.authorize(effects, shown.as_deref()).await?;
        Ok(Self { consent, ..self })
    }

    pub(crate) fn manual(self) -> Self {
        Self { consent: Consent::Manual, ..self }
    }

    /// The call must have been authorized.
    pub(crate) async fn run(self, context: &Context) -> Output {
        let Self { id, name, prepared: Prepared { arguments, effects, run, .. }, ignored, consent, .. } = self;
        let call = Call { context: context.clone(), id, name, arguments, effects, consent, diffs: Mutex::default() };
        let work = async move {
            let (mut passed, mut refusal) = (Vec::new(), None);
            for interceptor in call.interceptors() {
                refusal = interceptor.before(&call).await.err();
                if refusal.is_some() {
                    break;
                }
                passed.push(interceptor);
            }
            let result = match refusal {
                Some(refusal) => Err(refusal),
                None if !call.effects.iter().any(Effect::runs_a_writer) => run(&call).await,
                // Whoever runs a command follows it, since only they know whether it is in the sandbox.
                None if consent == Consent::Manual
                    || call.effects.iter().any(|effect| matches!(effect, Effect::Run(_))) =>
                {
                    Landing(&call).with_reloading(run(&call)).await
                }
                None => call.with_checkpoint(run(&call)).await,
            };
            let mut output = result.unwrap_or_else(Output::from);
            ignored.iter().for_each(|ignored| output.remark(&format!("[{ignored}, so that was ignored]")));
            output.diffs.append(&mut call.diffs.lock());
            for interceptor in passed.into_iter().rev() {
                interceptor.after(&call, &mut output).await;
            }
            output
        };
        let runtime = tokio::runtime::Handle::current();
        let finished = tokio::task::spawn_blocking(move || runtime.block_on(work)).await;
        finished.unwrap_or_else(|panic| anyhow!("internal error in the tool: {panic}").into())
    }
}

/// The weightiest effect decides.
fn kind_of(effects: &[Effect]) -> CallKind {
    let ranked = effects.iter().map(|effect| match effect {
        Effect::Run(_) | Effect::Unsandboxed(_) => (4, CallKind::Execute),
        Effect::Write(_) => (3, CallKind::Edit),
        Effect::Connect(_) | Effect::Private(_) => (2, CallKind::Fetch),
        Effect::Read(_) => (1, CallKind::Read),
        _ => (0, CallKind::Other),
    });
    ranked.max_by_key(|(rank, _)| *rank).unwrap_or_default().1
}

/// All that would be sent, for the user to judge.
fn spelled_out(tool: &str, arguments: &Value) -> String {
    let line = |(name, value): (&String, &Value)| {
        format!("\n{name}: {}", value.as_str().map_or_else(|| value.to_string(), |text| text.replace('\n', "\n    ")))
    };
    tool.to_owned() + &arguments.as_object().into_iter().flatten().map(line).collect::<String>()
}

impl Context {
    /// Calls a tool as the model would, permissions included.
    #[crate::boxed]
    pub async fn call_tool(&self, name: &str, arguments: &Value) -> anyhow::Result<Output> {
        self.call(&ToolCall::new(name, arguments.clone())).await
    }

    /// What a call would do, without making it.
    pub fn effects_of(&self, name: &str, arguments: Value) -> anyhow::Result<Vec<Effect>> {
        Ok(Pending::new(self, &ToolCall::new(name, arguments))?.prepared.effects)
    }

    async fn call(&self, call: &ToolCall) -> anyhow::Result<Output> {
        self.wait_for_tool(&call.name).await;
        Ok(Pending::new(self, call)?.authorized(self).await?.run(self).await)
    }
}

impl UserContext {
    /// Makes a call that the user has just seen and agreed to.
    #[crate::boxed]
    pub async fn call_approved(&self, name: &str, arguments: Value) -> anyhow::Result<Output> {
        Ok(Pending::new(self, &ToolCall::new(name, arguments))?.manual().run(self).await)
    }
}
