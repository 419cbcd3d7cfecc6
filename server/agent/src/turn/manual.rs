//! Work that the user starts without the model, such as a `!command`. Clients see it as a turn.

use async_trait::async_trait;
use futures::{FutureExt, future::BoxFuture};
use pairls_llm::ToolCall;
use pairls_protocol::{CallKind, Driver, ErrorKind, Event, code_block, request::Sent};
use serde_json::{Value, json};

use super::lifecycle::{End, Gate, Work};
use crate::{
    engine::{Context, Output, UserContext},
    log::Record,
    tool::Pending,
};

/// The last records of the work, and whether it succeeded.
type Done = anyhow::Result<(Vec<Record>, bool)>;

struct Manual {
    context: Context,
    work: BoxFuture<'static, Done>,
    records: Vec<Record>,
}

#[async_trait]
impl Work for Manual {
    fn hears_messages(&self) -> bool {
        false
    }

    async fn run(&mut self) -> anyhow::Result<End> {
        let has_succeeded;
        (self.records, has_succeeded) = (&mut self.work).await?;
        Ok(match has_succeeded {
            _ if self.context.cancel().is_cancelled() => End::Cancelled,
            true => End::Completed,
            false => End::Failed,
        })
    }

    fn last_records(&mut self) -> Vec<Record> {
        std::mem::take(&mut self.records)
    }
}

/// Shows how far work that the user started has got.
#[derive(Clone)]
pub struct Progress {
    context: Context,
    id: String,
}

impl Progress {
    /// In place of what was shown before.
    pub async fn show(&self, text: String) -> anyhow::Result<()> {
        self.context.session().show(Event::ToolOutput { id: self.id.clone(), text }).await
    }
}

impl UserContext {
    /// Starts slow work of a command's, which can then be watched and cancelled, and returns at once.
    pub async fn start_work<Working>(
        &self,
        typed: String,
        work: impl FnOnce(Self, Progress) -> Working,
    ) -> anyhow::Result<Sent>
    where
        Working: Future<Output = anyhow::Result<String>> + Send + 'static,
    {
        let (id, title) = (ToolCall::fresh_id(), typed.trim_start_matches('/').to_owned());
        let name = title.split(' ').next().unwrap_or_default().to_owned();
        let requested = Event::ToolRequested {
            id: id.clone(),
            name: name.clone(),
            arguments: json!({}),
            title,
            kind: CallKind::Other,
            paths: Vec::new(),
        };
        let (work, cancel) =
            (work(self.clone(), Progress { context: Context::clone(self), id: id.clone() }), self.cancel().clone());
        let work = async move {
            let done = cancel.run_until_cancelled(work).await.unwrap_or_else(|| Err(anyhow::anyhow!("cancelled")));
            let Output { text, is_error, diffs, summary, .. } = done.map_or_else(Output::from, Output::from);
            Ok((
                vec![Record::Shown(Event::ToolExecuted { id, name, output: text, summary, is_error, diffs })],
                !is_error,
            ))
        };
        self.start_manual(typed, Some(requested), work).await
    }

    /// Starts the call, which needs no permission, and returns at once. The model hears of it when it is next asked.
    ///
    /// `typed` is what the user wrote.
    #[crate::boxed]
    pub async fn start_call(&self, typed: String, tool: &str, arguments: Value) -> anyhow::Result<Sent> {
        let call = ToolCall::new(tool, arguments);
        let pending = Pending::new(self, &call).map_err(|error| ErrorKind::Invalid.because(error.to_string()))?;
        let requested = pending.requested(call.clone());
        let (ToolCall { id, name, .. }, context, line) = (call, self.clone(), typed.clone());
        let work = async move {
            let Output { text, is_error, diffs, summary, .. } = pending.manual().run(&context).await;
            let told = format!("The user ran this themselves:\n{}", code_block("", &format!("{line}\n{text}")));
            let executed = Event::ToolExecuted { id, name, output: text, summary, is_error, diffs };
            Ok((vec![Record::Aside(told), Record::Shown(executed)], !is_error))
        };
        self.start_manual(typed, Some(requested), work).await
    }

    pub(super) async fn start_manual(
        &self,
        typed: String,
        first: Option<Event>,
        work: impl Future<Output = Done> + Send + 'static,
    ) -> anyhow::Result<Sent> {
        let gate = Gate::open(self.session()).await?;
        if self.session().is_running() {
            return Err(ErrorKind::InUse.because("a turn is running in this chat; wait for it, or cancel it").into());
        }
        let opening = [
            Event::UserMessage { text: typed.clone(), images: 0, attached: Vec::new() },
            Event::TurnStarted { driver: Driver::User },
        ];
        let work = Manual { context: Context::clone(self), work: work.boxed(), records: Vec::new() };
        gate.start(Context::clone(self), opening.into_iter().chain(first).map(Record::Shown).collect(), work).await?;
        self.engine().note_use(self.session(), &typed).await?;
        Ok(gate.accepted())
    }
}
