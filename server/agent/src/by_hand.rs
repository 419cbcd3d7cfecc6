//! Work that the user starts without the model, such as a `!command`. Clients see it as a turn.

use pairls_llm::ToolCall;
use pairls_protocol::{CallKind, ErrorKind, Event, Outcome, code_block, request::Sent};
use serde_json::{Value, json};

use crate::{Context, Output, dispatch::Pending, journal::Claim, record::Record, turn::Turn};

/// The last records of the work, and whether it succeeded.
type Ending = anyhow::Result<(Vec<Record>, bool)>;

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

impl Context {
    /// Starts slow work of a command's, which can then be watched and cancelled, and returns at once.
    pub async fn work_by_hand<Work>(
        &self,
        typed: String,
        work: impl FnOnce(Context, Progress) -> Work,
    ) -> anyhow::Result<Sent>
    where
        Work: Future<Output = anyhow::Result<String>> + Send + 'static,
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
            (work(self.clone(), Progress { context: self.clone(), id: id.clone() }), self.cancel().clone());
        let work = async move {
            let done = cancel.run_until_cancelled(work).await.unwrap_or_else(|| Err(anyhow::anyhow!("cancelled")));
            let Output { text, is_error, .. } = done.map_or_else(Output::from, Output::from);
            Ok((
                vec![Record::Shown(Event::ToolExecuted { id, name, output: text, is_error, diffs: Vec::new() })],
                !is_error,
            ))
        };
        self.run_aside(typed, Some(requested), work).await
    }

    /// Starts the call, which needs no permission, and returns at once. The model hears of it when it is next asked.
    ///
    /// `typed` is what the user wrote.
    pub async fn run_by_hand(&self, typed: String, tool: &str, arguments: Value) -> anyhow::Result<Sent> {
        let call = ToolCall::new(tool, arguments);
        let pending = Pending::new(self, &call).map_err(|error| ErrorKind::Invalid.because(error.to_string()))?;
        let requested = pending.requested(call.clone());
        let (ToolCall { id, name, .. }, context, line) = (call, self.clone(), typed.clone());
        let work = async move {
            let Output { text, is_error, diffs, .. } = pending.by_hand().run(&context).await;
            let told = format!("The user ran this themselves:\n{}", code_block("", &format!("{line}\n{text}")));
            let executed = Event::ToolExecuted { id, name, output: text, is_error, diffs };
            Ok((vec![Record::Aside(told), Record::Shown(executed)], !is_error))
        };
        self.run_aside(typed, Some(requested), work).await
    }

    pub(crate) async fn run_aside(
        &self,
        typed: String,
        first: Option<Event>,
        work: impl Future<Output = Ending> + Send + 'static,
    ) -> anyhow::Result<Sent> {
        let session = self.session();
        let _gate = session.open_gate().await;
        if session.is_running() {
            return Err(ErrorKind::InUse.because("a turn is running in this chat; wait for it, or cancel it").into());
        }
        let (claim, after) = (session.journal.claim().await?, session.journal.last_number().await);
        let opening =
            [Event::UserMessage { text: typed.clone(), images: 0 }, Event::TurnStarted { model: String::new() }];
        session.journal.append(opening.into_iter().chain(first).map(Record::Shown)).await?;
        session.running.send_replace(Some(self.cancel().clone()));
        tokio::spawn(self.clone().finish_aside(work, claim));
        self.engine().note_use(session, &typed).await?;
        Ok(Sent::Accepted { after })
    }

    async fn finish_aside(self, work: impl Future<Output = Ending>, claim: Claim) {
        let (records, outcome, reason) = match work.await {
            Ok((records, _)) if self.cancel().is_cancelled() => (records, Outcome::Cancelled, None),
            Err(_) if self.cancel().is_cancelled() => (Vec::new(), Outcome::Cancelled, None),
            Ok((records, true)) => (records, Outcome::Completed, None),
            Ok((records, false)) => (records, Outcome::Failed, None),
            Err(error) => (Vec::new(), Outcome::Failed, Some(format!("{error:#}"))),
        };
        let session = self.session();
        let _gate = session.gate.lock().await;
        session.journal.close_turn(records, outcome, reason).await;
        session.running.send_replace(None);
        // A message that came meanwhile starts a turn of its own.
        if !session.journal.history().inbox.is_empty() && !self.cancel().is_cancelled() {
            let started = async { Turn::start(Self::new(self.engine(), session)?, claim, Vec::new()).await };
            if let Err(error) = started.await {
                session.journal.close_turn([], Outcome::Failed, Some(format!("{error:#}"))).await;
            }
        }
    }
}
