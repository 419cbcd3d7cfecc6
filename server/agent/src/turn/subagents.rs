//! Runs subagents' turns, and hears those that no call is waiting for. None outlives its parent's turn.

use std::sync::Arc;

use anyhow::{bail, ensure};
use futures::{StreamExt, stream::FuturesUnordered};
use pairls_protocol::{Event, Outcome};

use super::{lifecycle::Gate, steps::Turn};
use crate::{
    log::{Record, Subagent, TurnState},
    session::Session,
    subagents::{Report, Subagents},
};

const STOPPED_BY_USER: &str = "The user stopped it. Do not resume or repeat its task unless they ask.";

impl Subagents<'_> {
    /// Has a subagent begin or go on, unless it has been started in this turn or has finished.
    #[crate::boxed]
    pub async fn start(&self, subagent: &Subagent) -> anyhow::Result<Arc<Session>> {
        if let Some(started) = self.0.session().children.lock().get(&subagent.id) {
            return Ok(Arc::clone(started));
        }
        self.start_with(subagent, None).await
    }

    /// Gives a subagent that is not working another turn.
    #[crate::boxed]
    pub async fn wake(&self, subagent: &Subagent, message: String) -> anyhow::Result<()> {
        ensure!(!self.0.session().is_working(&subagent.id), "subagent {} is working", subagent.id);
        self.start_with(subagent, Some(message)).await.map(drop)
    }

    async fn start_with(&self, subagent: &Subagent, message: Option<String>) -> anyhow::Result<Arc<Session>> {
        let child = self.0.session().child(&subagent.id).await?;
        let gate = Gate::open(&child).await?;
        let last_turn = child.log.history().last_turn;
        if last_turn != Some(TurnState::Ended(Outcome::Completed)) || message.is_some() {
            let Subagent { id, agent, task, is_background, has_copy, .. } = subagent.clone();
            if has_copy && !self.0.session().has_copy_for(&id) {
                self.copies().refresh(&id).await?;
            }
            let shown = Event::SubagentStarted {
                id,
                agent: agent.clone(),
                title: subagent.title(),
                task: task.clone(),
                is_background,
            };
            self.0.session().chat().show(shown).await?;
            child.suggest_agent(agent);
            let texts = last_turn.is_none().then_some(task).into_iter().chain(message);
            let opening = texts
                .map(|text| Record::Said { text, context: None, images: Vec::new(), attached: Vec::new() })
                .collect();
            Turn::start(self.0.for_subagent(&child), &gate, opening).await?;
        }
        self.0.session().children.lock().insert(subagent.id.clone(), Arc::clone(&child));
        Ok(child)
    }

    /// Starts a subagent if need be, and waits for it. Fails if the turn is stopping, so that it can be resumed.
    #[crate::boxed]
    pub async fn join(&self, subagent: &Subagent) -> anyhow::Result<Report> {
        let child = self.start(subagent).await?;
        child.until_idle().await;
        self.0.session().children.lock().remove(&subagent.id);
        let report = child.report();
        // It has been started in this turn, so a cancellation that is its alone is the user's.
        if report.outcome == Some(Outcome::Cancelled) && !self.0.is_stopping() {
            return Ok(Report { text: STOPPED_BY_USER.to_owned(), ..report });
        }
        if !report.is_success() && self.0.is_stopping() {
            bail!("{report}");
        }
        Ok(report)
    }

    /// Those that are still working are cancelled, unless a limit is stopping them in good order.
    pub(super) async fn end_all(&self) {
        let children: Vec<_> = self.0.session().children.lock().values().cloned().collect();
        children.iter().filter(|_| !self.0.is_stopping()).for_each(|child| child.cancel());
        futures::future::join_all(children.iter().map(|child| child.until_idle())).await;
        self.0.session().children.lock().clear();
    }
}

impl Turn {
    /// A resumed turn sets its background subagents going again. A new one only hears how far they all had got.
    pub(super) async fn take_up_subagents(&self, is_resuming: bool) -> anyhow::Result<()> {
        for subagent in self.unreported() {
            if !is_resuming {
                let report = self.context.subagents().report_on(&subagent.id).await?;
                self.log()
                    .append([Record::Reported(subagent.id), Record::Aside(report.within(self.context.output_budget()))])
                    .await?;
            } else if subagent.is_background {
                self.context.subagents().start(&subagent).await?;
            }
        }
        Ok(())
    }

    /// Tells the model of those that have ended.
    pub(super) async fn hear_subagents(&self) -> anyhow::Result<()> {
        let children = self.context.session().children.lock().clone();
        for (id, _) in children.into_iter().filter(|(_, child)| !child.is_running() && !self.context.is_stopping()) {
            let subagent = self.context.session().subagent(&id)?;
            // The feature that enlisted it hears it.
            if subagent.is_reported {
                self.context.session().children.lock().remove(&id);
                continue;
            }
            let report = self.context.subagents().join(&subagent).await?;
            self.log()
                .append([Record::Reported(id), Record::Reminder(report.within(self.context.output_budget()))])
                .await?;
        }
        Ok(())
    }

    /// Waits until one ends, the session is nudged, or the user says something. Returns false at once if none is left.
    pub(super) async fn wait_for_subagents(&self) -> bool {
        let children: Vec<_> = self.context.session().children.lock().values().cloned().collect();
        let mut endings: FuturesUnordered<_> = children.iter().map(|child| child.until_idle()).collect();
        tokio::select! {
            biased;
            ended = endings.next() => ended.is_some(),
            _ = self.context.session().until_nudged() => true,
        }
    }

    fn unreported(&self) -> Vec<Subagent> {
        self.log().history().subagents.iter().filter(|subagent| !subagent.is_reported).cloned().collect()
    }
}
