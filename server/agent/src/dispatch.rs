//! Takes one tool call from its name to its output: arguments, permissions, interceptors, and the tool itself.

use std::{ops::Deref, path::Path};

use anyhow::{anyhow, bail};
use pairls_protocol::{Answer, Decision, Permission};

use serde_json::Value;

use crate::{
    Context, Effect, Output,
    permission::{Granted, Kind, Verdict},
    tool::Prepared,
};

const MAX_TITLE_BYTES: usize = 200;

/// A call that has been allowed, as its tool and the interceptors see it.
pub struct Call {
    context: Context,
    /// The tool's own name, whichever alias was used.
    pub name: String,
    pub effects: Vec<Effect>,
}

impl Deref for Call {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl Call {
    /// Whether a file found under a folder that this call was allowed to read may be read too.
    pub fn may_read_within(&self, path: &Path) -> bool {
        match self.judge(&Effect::Read(path.to_owned())) {
            Verdict::Allow => true,
            Verdict::Ask => self.workspace().relative(path).is_none(),
            Verdict::Deny(_) => false,
        }
    }
}

/// A call that names a tool and fits its arguments.
pub(crate) struct Pending {
    name: String,
    prepared: Prepared,
}

impl Pending {
    pub(crate) fn new(context: &Context, name: &str, arguments: &Value) -> anyhow::Result<Self> {
        let tools = || context.engine().tools();
        let Some(tool) = tools().find(|tool| tool.names().iter().any(|known| known.eq_ignore_ascii_case(name))) else {
            let advice = pairls_config::nearest(name, tools().flat_map(|tool| tool.names()));
            bail!(
                "there is no tool `{name}`{}",
                advice.map(|right| format!("; did you mean `{right}`?")).unwrap_or_default()
            );
        };
        Ok(Self { name: tool.names()[0].to_owned(), prepared: tool.clone().prepare(arguments, context)? })
    }

    /// Such calls can run side by side, and again after a crash.
    pub(crate) fn only_reads(&self) -> bool {
        self.prepared.effects.iter().all(|effect| matches!(effect, Effect::Read(_)))
    }

    pub(crate) fn title(&self) -> String {
        let subject = self.prepared.subject.trim();
        let line = subject.lines().next().unwrap_or_default();
        let line = &line[..line.floor_char_boundary(MAX_TITLE_BYTES)];
        format!("{} {line}{}", self.name, if line.len() < subject.len() { " …" } else { "" })
    }

    /// Asks the user where the rules say so. The error is worded for the model.
    pub(crate) async fn authorize(&self, context: &Context) -> anyhow::Result<()> {
        let mut asked = Vec::new();
        for effect in &self.prepared.effects {
            match context.judge(effect) {
                Verdict::Deny(reason) => {
                    bail!("denied: cannot {}, since {reason}", effect.describe(context.workspace()))
                }
                // A change is asked about later, hunk by hunk, once it is known what it is.
                Verdict::Ask if matches!(effect, Effect::Write(_)) && context.is_attended() => {}
                Verdict::Ask if !asked.contains(&effect) => asked.push(effect),
                Verdict::Ask | Verdict::Allow => {}
            }
        }
        let Some(first) = asked.first() else { return Ok(()) };
        let action = asked.iter().map(|effect| effect.describe(context.workspace())).collect::<Vec<_>>().join(" and ");
        let permission = Permission {
            permission: first.kind().unwrap_or(Kind::Any).name().to_owned(),
            action: action.clone(),
            path: first.path().map(|path| context.workspace().show(path)),
            command: matches!(first, Effect::Run(_)).then(|| self.prepared.subject.clone()),
            created_at: jiff::Timestamp::now().as_second(),
        };
        match context.ask_permission(permission).await? {
            Some(Answer::Decision { decision: Decision::Allow, .. }) => {}
            Some(Answer::Decision { decision: Decision::Always, .. }) => {
                context.session().state::<Granted>().0.lock().extend(asked.into_iter().cloned());
            }
            Some(Answer::Decision { reason: Some(reason), .. }) => {
                bail!("denied: the user would not let you {action}: {reason}")
            }
            Some(_) => bail!("denied: the user would not let you {action}"),
            None if context.is_attended() => bail!("interrupted before it ran"),
            None => bail!("denied: you need the user's approval to {action}, and nobody is there to give it"),
        }
        Ok(())
    }

    /// The call must have been authorized.
    pub(crate) async fn run(self, context: &Context) -> Output {
        let Prepared { effects, run, .. } = self.prepared;
        let call = Call { context: context.clone(), name: self.name, effects };
        let work = async move {
            let (mut passed, mut refusal) = (Vec::new(), None);
            for interceptor in call.engine().0.features.iter().flat_map(|feature| &feature.interceptors) {
                refusal = interceptor.before(&call).await.err();
                if refusal.is_some() {
                    break;
                }
                passed.push(interceptor);
            }
            let result =
                if let Some(refusal) = refusal { Err(refusal) } else { call.with_checkpoint(run(&call)).await };
            let mut output = result.unwrap_or_else(Output::from);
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

impl From<anyhow::Error> for Output {
    fn from(error: anyhow::Error) -> Self {
        Self::error(format!("Error: {error:#}"))
    }
}

impl Context {
    /// Calls a tool as the model would, permissions included.
    pub async fn call_tool(&self, name: &str, arguments: &Value) -> anyhow::Result<Output> {
        let pending = Pending::new(self, name, arguments)?;
        pending.authorize(self).await?;
        Ok(pending.run(self).await)
    }
}
