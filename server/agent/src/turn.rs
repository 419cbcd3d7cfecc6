//! A turn: the model replies, its calls run, and so on until it has nothing more to call.

mod calls;
mod reply;

use std::{panic::AssertUnwindSafe, sync::Arc, time::Instant};

use anyhow::{anyhow, bail};
use futures::FutureExt;
use pairls_llm::{Block, Model, Reply, Stop};
use pairls_protocol::{CostSummary, Event, Level, Outcome};

use crate::{
    Context, Options,
    guard::LoopGuard,
    journal::{Claim, Journal},
    record::Record,
};

/// How many replies in a row may be empty or cut short.
const MAX_STUMBLES: u32 = 3;
/// How often in one turn an interceptor may send the model back to work.
const MAX_OBJECTIONS: u32 = 5;
const AFTER_EMPTY_REPLY: &str =
    "Your reply was empty. If it held a tool call, that was malformed: make it again. Otherwise answer.";
const AFTER_OUTPUT_LIMIT: &str = "Your reply reached the output limit. Go on from where it stopped, in smaller pieces.";

pub(crate) struct Turn {
    context: Context,
    model: Arc<Model>,
    guard: LoopGuard,
    stumbles: u32,
    objections: u32,
}

/// Why a turn stops, short of a failure.
enum End {
    Completed,
    Cancelled,
    Limited(String),
}

impl Turn {
    /// Logs `opening` and starts the turn in the background. The caller holds the session's gate.
    pub(crate) async fn start(context: Context, claim: Claim, opening: Option<Record>) -> anyhow::Result<()> {
        let model = context.model().await?;
        let Options { model: named_model, agent, .. } = context.engine().0.options.clone();
        let chosen = named_model.map(Record::ModelChosen).into_iter().chain(agent.map(Record::AgentChosen));
        let started = Record::Shown(Event::TurnStarted { model: model.name() });
        context.session().journal.append(opening.into_iter().chain(chosen).chain([started])).await?;
        context.session().running.send_replace(Some(context.cancel().clone()));
        tokio::spawn(Self { context, model, guard: LoopGuard::default(), stumbles: 0, objections: 0 }.run(claim));
        Ok(())
    }

    async fn run(mut self, claim: Claim) {
        let (started, session) = (Instant::now(), self.context.session().clone());
        let (end, _gate) = loop {
            let end = AssertUnwindSafe(self.work()).catch_unwind().await;
            let end = end.unwrap_or_else(|_| Err(anyhow!("internal error; the chat is intact and can go on")));
            let gate = session.gate.lock().await;
            // A message that came during the last reply still belongs to this turn.
            if !matches!(end, Ok(End::Completed)) || session.journal.history().inbox.is_empty() {
                break (end, gate);
            }
        };
        let (outcome, reason) = match end {
            Ok(End::Completed) => (Outcome::Completed, None),
            Ok(End::Cancelled) => (Outcome::Cancelled, None),
            Ok(End::Limited(reason)) => (Outcome::Limited, Some(reason)),
            Err(error) => (Outcome::Failed, Some(format!("{error:#}"))),
        };
        session.journal.close_turn([Record::Shown(Event::RunCostSummary(self.cost(started)))], outcome, reason).await;
        drop(claim);
        session.running.send_replace(None);
    }

    async fn work(&mut self) -> anyhow::Result<End> {
        for warning in self.context.engine().unreported(self.context.config()) {
            self.context.session().notify(Level::Warning, warning).await?;
        }
        let (changes, settings) = (Arc::clone(self.context.session().changes()), self.context.config().get());
        changes.prepare(settings);
        changes.clean_up(settings).await?;
        self.close_interrupted_calls().await?;
        if let Some(route) = &self.model.route {
            self.context
                .session()
                .notify(Level::Info, format!("The router chose {} ({route})", self.model.name()))
                .await?;
        }
        loop {
            if let Some(end) = self.run_open_calls().await? {
                return Ok(end);
            }
            self.pass_on_news().await?;
            if !self.journal().history().awaits_reply()
                && let Some(end) = self.hear_objections().await?
            {
                return Ok(end);
            }
            let Some(reply) = self.request_reply().await? else { return Ok(End::Cancelled) };
            if let Some(end) = self.accept(reply).await? {
                return Ok(end);
            }
        }
    }

    /// Adds to the history what has waited: the user's messages, and asides if the model is to be asked anyway.
    async fn pass_on_news(&self) -> anyhow::Result<()> {
        let briefing = self.context.policy().briefing();
        let records = {
            let history = self.journal().history();
            let briefed = (history.briefing != briefing).then_some(Record::Briefed(briefing));
            let has_asides = briefed.is_some() || !history.asides.is_empty();
            if history.inbox.is_empty() && !(has_asides && history.awaits_reply()) {
                return Ok(());
            }
            briefed.into_iter().chain([Record::Heard])
        };
        self.journal().append(records).await.map(drop)
    }

    /// `None` if an interceptor has given the model more to do.
    async fn hear_objections(&mut self) -> anyhow::Result<Option<End>> {
        let interceptors: Vec<_> = self.context.engine().interceptors().collect();
        for interceptor in interceptors {
            let objection = interceptor.at_end(&self.context).await?;
            if self.context.cancel().is_cancelled() {
                return Ok(Some(End::Cancelled));
            }
            let Some(objection) = objection else { continue };
            self.objections += 1;
            self.journal().append([Record::Reminder(objection)]).await?;
            let reason = || format!("a check at the end of the turn failed {} times", self.objections);
            return Ok((self.objections > MAX_OBJECTIONS).then(|| End::Limited(reason())));
        }
        Ok(Some(End::Completed))
    }

    /// Logs a reply, with a reminder if it stopped without finishing.
    async fn accept(&mut self, mut reply: Reply) -> anyhow::Result<Option<End>> {
        self.context.models().count(&self.model, reply.usage);
        self.journal().history().settle_ids(&mut reply);
        let stop = reply.stop;
        if stop == Stop::Refused {
            reply.blocks.retain(|block| !matches!(block, Block::Call(_)));
        }
        let reminder = match stop {
            _ if Block::calls_of(&reply.blocks).next().is_some() => None,
            Stop::OutputLimit => Some(AFTER_OUTPUT_LIMIT),
            Stop::Finished if Block::text_of(&reply.blocks).is_empty() => Some(AFTER_EMPTY_REPLY),
            Stop::Finished | Stop::Refused => None,
        };
        self.stumbles = if reminder.is_some() { self.stumbles + 1 } else { 0 };
        let reminder = reminder.map(|text| Record::Reminder(text.to_owned()));
        self.journal().append([Record::Replied(reply)].into_iter().chain(reminder)).await?;
        match stop {
            Stop::Refused => bail!("the model or its provider refused to answer"),
            _ if self.stumbles <= MAX_STUMBLES => Ok(None),
            Stop::OutputLimit => Ok(Some(End::Limited("the model keeps reaching its output limit".to_owned()))),
            Stop::Finished => bail!("the model keeps sending empty replies; it may not be able to call tools"),
        }
    }

    fn cost(&self, started: Instant) -> CostSummary {
        let ((usage, cost_usd), duration_ms) =
            (self.context.models().spent(&self.model), started.elapsed().as_millis() as u64);
        CostSummary { model: self.model.name(), usage, cost_usd, duration_ms }
    }

    fn journal(&self) -> &Journal {
        &self.context.session().journal
    }
}
