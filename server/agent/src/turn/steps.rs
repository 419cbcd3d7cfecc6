//! The model's turn, step by step.

use std::sync::Arc;

use anyhow::bail;
use async_trait::async_trait;
use pairls_llm::{Block, Model, Reply, Route, Stop};
use pairls_protocol::{Channel, Driver, Event, Level, Usage};

use super::{
    guard::LoopGuard,
    lifecycle::{End, Gate, Work},
    room,
};
use crate::{
    engine::Context,
    log::{Autopilot, Log, Record, Routed},
    permission::Agent,
};

/// How many replies in a row may be empty or cut short.
const MAX_STUMBLES: u32 = 3;
/// How often in one turn an interceptor may send the model back to work.
const MAX_OBJECTIONS: u32 = 5;
/// How many plain replies in a row end a turn that is on autopilot.
const MAX_IDLE_REPLIES: u32 = 3;
const ON_AUTOPILOT: &str = "Autopilot is still on. Go on with the work or, if it is done, end it as you were told.";
const AFTER_EMPTY_REPLY: &str =
    "Your reply was empty. If it held a tool call, that was malformed: make it again. Otherwise answer.";
const AFTER_OUTPUT_LIMIT: &str = "Your reply reached the output limit. Go on from where it stopped, in smaller pieces.";
const MAX_CARRIED_REASONING_BYTES: usize = 24_000;

pub(super) struct Turn {
    pub(super) context: Context,
    pub(super) model: Arc<Model>,
    pub(super) guard: LoopGuard,
    stumbles: u32,
    objections: u32,
    /// How many replies in a row have called nothing. A conclusion counts for all that autopilot allows.
    idle_replies: u32,
    pub(super) pressure: room::Pressure,
    /// With the history's revision that it is of.
    pub(super) encoded: Option<(u64, pairls_llm::Encoded)>,
}

#[async_trait]
impl Work for Turn {
    fn hears_messages(&self) -> bool {
        true
    }

    async fn run(&mut self) -> anyhow::Result<End> {
        let context = self.context.clone();
        tokio::select! {
            end = self.take_steps() => end,
            never = context.cancel_when_time_is_up() => match never {},
        }
    }

    fn last_records(&mut self) -> Vec<Record> {
        vec![Record::Shown(Event::RunCostSummary(self.context.cost(&self.model)))]
    }
}

impl Turn {
    /// Logs `opening` and starts the turn in the background.
    pub(super) async fn start(context: Context, gate: &Gate, mut opening: Vec<Record>) -> anyhow::Result<()> {
        let (model, session) = (context.model().await?, context.session());
        let named_model = context.project().options.model.clone().filter(|_| context.parent().is_none());
        opening.extend(named_model.map(Record::ModelChosen));
        opening.extend(session.suggested.lock().records()?);
        if let Some(route) = model.route.as_ref().filter(|_| context.parent().is_none()) {
            opening.push(Record::choosing(&Routed { model: model.name(), tier: route.tier.clone() })?);
        }
        opening.push(Record::Shown(Event::TurnStarted { driver: Driver::Model(model.name()) }));
        if let Some(Err(error)) = session.chosen_agent().map(|name| Agent::named(context.config(), &name)) {
            let text = format!("This chat can only read until `/agent` gives it another agent: {error}");
            opening.push(Record::Shown(Event::AgentNotice { level: Level::Warning, text }));
        }
        if let Some(why) = context.policy().why_not_auto().filter(|_| context.parent().is_none()) {
            let text = format!("The mode `auto` is not available, so commands need your approval: {why}");
            opening.push(Record::Shown(Event::AgentNotice { level: Level::Warning, text }));
        }
        let (guard, pressure, encoded) = Default::default();
        let turn = Self {
            context: context.clone(),
            model,
            guard,
            stumbles: 0,
            objections: 0,
            idle_replies: 0,
            pressure,
            encoded,
        };
        gate.start(context, opening, turn).await
    }

    async fn take_steps(&mut self) -> anyhow::Result<End> {
        if self.context.parent().is_none() {
            self.prepare_chat().await?;
        }
        let is_resuming = self.log().history().inbox.is_empty();
        self.close_interrupted_calls(is_resuming).await?;
        self.take_up_subagents(is_resuming).await?;
        loop {
            if let Some(end) = self.run_open_calls().await? {
                return Ok(end);
            }
            self.hear_subagents().await?;
            for interceptor in self.context.interceptors() {
                interceptor.between_steps(&self.context).await?;
            }
            self.give_conclusion().await?;
            self.deliver_messages().await?;
            if !self.log().history().awaits_reply() {
                if self.wait_for_subagents().await {
                    continue;
                }
                if let Some(end) = self.check_before_ending().await? {
                    return Ok(end);
                }
            }
            if let Some(reason) = self.context.take_step(&self.model).await? {
                return Ok(End::Limited(reason));
            }
            let Some(reply) = self.request_reply().await? else { return Ok(End::Cancelled) };
            if let Some(end) = self.accept(reply).await? {
                return Ok(end);
            }
        }
    }

    /// What a chat's turn does once, for its subagents too.
    async fn prepare_chat(&self) -> anyhow::Result<()> {
        let (session, settings) = (self.context.session(), self.context.config().get());
        for warning in self.context.project().unreported(self.context.config()) {
            session.notify(Level::Warning, warning).await?;
        }
        session.changes().prepare(settings);
        session.changes().catch_up().await?;
        session.changes().clean_up(settings).await?;
        let message = {
            let history = self.log().history();
            if history.inbox.is_empty() { String::new() } else { history.request.join("\n") }
        };
        for interceptor in self.context.interceptors() {
            if let Err(error) = interceptor.at_start(&self.context, &message).await {
                self.context.project().warn(format!("{error:#}"));
            }
        }
        let Some(Route { tier, why }) = &self.model.route else { return Ok(()) };
        session.notify(Level::Info, format!("The router chose {} ({tier}: {why})", self.model.name())).await
    }

    /// Logs the answer that a call has given as the model's reply.
    async fn give_conclusion(&mut self) -> anyhow::Result<()> {
        let answer = {
            let history = self.log().history();
            history.conclusion.clone().filter(|_| !history.has_fresh_failure())
        };
        let Some(answer) = answer else { return Ok(()) };
        self.idle_replies = MAX_IDLE_REPLIES;
        self.log().stream(Channel::Answer, answer.clone()).await?;
        let reply = Reply {
            blocks: vec![Block::text(answer)],
            stop: Stop::Finished,
            usage: Usage::default(),
            endpoint: String::new(),
        };
        self.log().append([Record::Replied(reply)]).await.map(drop)
    }

    /// Adds to the history what has waited: the user's messages, and asides if the model is to be asked anyway.
    async fn deliver_messages(&self) -> anyhow::Result<()> {
        let briefing = super::briefing::briefing(&self.context);
        let records = {
            let history = self.log().history();
            let briefed = (history.briefing != briefing).then_some(Record::Briefed(briefing));
            let has_asides = briefed.is_some() || !history.asides.is_empty();
            if history.inbox.is_empty() && !(has_asides && history.awaits_reply()) {
                return Ok(());
            }
            briefed.into_iter().chain([Record::Heard])
        };
        self.log().append(records).await.map(drop)
    }

    /// `None` if autopilot or an interceptor has given the model more to do.
    async fn check_before_ending(&mut self) -> anyhow::Result<Option<End>> {
        if self.context.parent().is_some() {
            return Ok(Some(End::Completed));
        }
        // A small model's plain reply is a call already, with which it says that it is done.
        let is_on_autopilot = self.context.session().choice::<Autopilot>().0.is_some() && !self.model.is_small;
        if is_on_autopilot && self.idle_replies < MAX_IDLE_REPLIES {
            return self.log().append([Record::Reminder(ON_AUTOPILOT.to_owned())]).await.map(|_| None);
        }
        for interceptor in self.context.interceptors() {
            let objection = interceptor.at_end(&self.context).await?;
            if self.context.cancel().is_cancelled() {
                return Ok(Some(End::Cancelled));
            }
            let Some(objection) = objection else { continue };
            self.objections += 1;
            self.log().append([Record::Reminder(objection)]).await?;
            let reason = || format!("a check at the end of the turn failed {} times", self.objections);
            return Ok((self.objections > MAX_OBJECTIONS).then(|| End::Limited(reason())));
        }
        Ok(Some(End::Completed))
    }

    /// Logs a reply, with a reminder if it stopped without finishing.
    async fn accept(&mut self, mut reply: Reply) -> anyhow::Result<Option<End>> {
        self.context.count(&self.model, reply.usage);
        self.log().history().settle_ids(&mut reply);
        let stop = reply.stop;
        if stop == Stop::Refused {
            reply.blocks.retain(|block| !matches!(block, Block::Call(_)));
        }
        let has_calls = Block::calls_of(&reply.blocks).next().is_some();
        self.idle_replies = if has_calls { 0 } else { self.idle_replies + 1 };
        let reminder = match stop {
            _ if has_calls => None,
            Stop::OutputLimit => Some(after_output_limit(&reply)),
            Stop::Finished if Block::text_of(&reply.blocks).is_empty() => Some(AFTER_EMPTY_REPLY.to_owned()),
            Stop::Finished | Stop::Refused => None,
        };
        self.stumbles = if reminder.is_some() { self.stumbles + 1 } else { 0 };
        let reminder = reminder.map(Record::Reminder);
        // A subagent's cost is followed as it grows.
        let cost = self.context.parent().map(|_| Record::Shown(Event::RunCostSummary(self.context.cost(&self.model))));
        self.log().append([Record::Replied(reply)].into_iter().chain(reminder).chain(cost)).await?;
        self.ease_pressure();
        match stop {
            Stop::Refused => bail!(pairls_protocol::Outcome::REFUSAL),
            _ if self.stumbles <= MAX_STUMBLES => Ok(None),
            Stop::OutputLimit => Ok(Some(End::Limited("the model keeps reaching its output limit".to_owned()))),
            Stop::Finished => bail!("the model keeps sending empty replies; it may not be able to call tools"),
        }
    }

    pub(super) fn log(&self) -> &Log {
        &self.context.session().log
    }
}

/// No provider takes back a reply of reasoning alone, so its end goes back as a reminder.
fn after_output_limit(reply: &Reply) -> String {
    let reasoning = Block::reasoning_of(&reply.blocks);
    if reasoning.trim().is_empty() || !Block::text_of(&reply.blocks).is_empty() {
        return AFTER_OUTPUT_LIMIT.to_owned();
    }
    let end = &reasoning[reasoning.ceil_char_boundary(reasoning.len().saturating_sub(MAX_CARRIED_REASONING_BYTES))..];
    format!("You reached the output limit while reasoning. Do not start again, but act on what you have:\n\n{end}")
}
