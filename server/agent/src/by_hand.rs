//! A tool that the user runs themselves. Clients see it as a turn, and the model hears of it when it is next asked.

use pairls_llm::ToolCall;
use pairls_protocol::{ErrorKind, Event, Outcome, code_block, request::Sent};
use serde_json::Value;

use crate::{Context, Output, dispatch::Pending, journal::Claim, record::Record, turn::Turn};

impl Context {
    /// Starts the call, which needs no permission, and returns at once. `typed` is what the user wrote.
    pub async fn run_by_hand(&self, typed: String, tool: &str, arguments: Value) -> anyhow::Result<Sent> {
        let (session, call) = (self.session(), ToolCall::new(tool, arguments));
        let pending = Pending::new(self, &call).map_err(|error| ErrorKind::Invalid.because(error.to_string()))?;
        let _gate = session.open_gate().await;
        if session.is_running() {
            return Err(ErrorKind::InUse.because("a turn is running in this chat; wait for it, or cancel it").into());
        }
        let (claim, after) = (session.journal.claim().await?, session.journal.last_number().await);
        let ToolCall { id, name, arguments, .. } = call.clone();
        let opening = [
            Event::UserMessage { text: typed.clone(), images: 0 },
            Event::TurnStarted { model: String::new() },
            Event::ToolRequested { id, name, arguments, title: pending.title() },
        ];
        session.journal.append(opening.map(Record::Shown)).await?;
        session.running.send_replace(Some(self.cancel().clone()));
        tokio::spawn(self.clone().finish_by_hand(typed.clone(), call, pending.by_hand(), claim));
        self.engine().note_use(session, &typed).await?;
        Ok(Sent::Accepted { after })
    }

    async fn finish_by_hand(self, typed: String, call: ToolCall, pending: Pending, claim: Claim) {
        let (session, Output { text, is_error, .. }) = (self.session(), pending.run(&self).await);
        let told =
            Record::Aside(format!("The user ran this themselves:\n{}", code_block("", &format!("{typed}\n{text}"))));
        let outcome = match is_error {
            _ if self.cancel().is_cancelled() => Outcome::Cancelled,
            true => Outcome::Failed,
            false => Outcome::Completed,
        };
        let executed = Event::ToolExecuted { id: call.id, name: call.name, output: text, is_error };
        let _gate = session.gate.lock().await;
        session.journal.close_turn([told, Record::Shown(executed)], outcome, None).await;
        session.running.send_replace(None);
        // A message that came meanwhile starts a turn of its own.
        if !session.journal.history().inbox.is_empty() && !self.cancel().is_cancelled() {
            let started = async { Turn::start(Self::new(self.engine(), session)?, claim, None).await };
            if let Err(error) = started.await {
                session.journal.close_turn([], Outcome::Failed, Some(format!("{error:#}"))).await;
            }
        }
    }
}
