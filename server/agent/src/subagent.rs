//! A subagent is a session with a parent, whose cancellation, budget and checkpoint it shares.
//!
//! Its parent logs it first, under the call that made it, and it has a log of its own. Whatever a crash leaves of the
//! two, running that call again goes on from there.

use std::sync::Arc;

use anyhow::{Context as _, bail, ensure};
use pairls_protocol::{CostSummary, Event, Outcome, SubagentId};
use serde::{Deserialize, Serialize};

use crate::{Agent, Call, Context, Output, Session, history::TurnState, record::Record, turn::Turn};

/// Of one chat, at all depths.
const MAX_IN_BACKGROUND: usize = 8;
const MAX_NAMED_FILES: usize = 50;
const TITLE_CHARS: usize = 100;
pub(crate) const STOPPED_BY_USER: &str = "The user stopped it. Do not resume or repeat its task unless they ask.";

#[derive(Debug, Clone, Default)]
pub struct Assignment {
    /// All that the subagent is told of the work. Its first line is shown to the user.
    pub task: String,
    /// By default, the parent's.
    pub agent: Option<String>,
    /// Whether the parent goes on meanwhile. It is told the result when there is one.
    pub is_background: bool,
    /// The feature that sets it to work beside others. If it can write, it then gets a copy of the project.
    pub crew: Option<&'static str>,
}

/// What a parent knows of its subagent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subagent {
    pub id: SubagentId,
    pub agent: String,
    pub task: String,
    pub is_background: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crew: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_copy: bool,
    /// The call that last set it to work. Empty if it was enlisted.
    pub(crate) call: String,
    /// Whether the parent has been told how that work ended.
    #[serde(skip)]
    pub is_reported: bool,
}

/// How far a subagent has got.
#[derive(Debug, Clone)]
pub struct Report {
    pub id: SubagentId,
    /// `None` while it works.
    pub outcome: Option<Outcome>,
    /// Its answer, or why it has none.
    pub text: String,
    pub changed: Vec<String>,
    /// Whether those changes are in a copy of the project.
    is_in_copy: bool,
    /// Of all its turns, with its own subagents'.
    pub cost: Option<CostSummary>,
}

impl Subagent {
    /// Whether one call set both to work.
    pub fn works_with(&self, other: &Self) -> bool {
        self.call == other.call
    }

    pub fn title(&self) -> String {
        self.task.trim().lines().next().unwrap_or_default().chars().take(TITLE_CHARS).collect()
    }
}

/// Whether an answer begins as subagents are told to begin one that tells of failure.
pub fn admits_failure(answer: &str) -> bool {
    let words = answer.split(|char: char| !char.is_alphanumeric() && char != '_');
    words.map(|word| word.trim_matches('_')).find(|word| !word.is_empty()) == Some("FAILED")
}

impl Report {
    pub fn is_success(&self) -> bool {
        self.outcome == Some(Outcome::Completed)
    }

    pub fn admits_failure(&self) -> bool {
        admits_failure(&self.text)
    }

    pub fn spent(&self) -> String {
        self.cost.as_ref().map(CostSummary::brief).unwrap_or_default()
    }

    pub fn state(&self) -> &'static str {
        match self.outcome {
            None => "is working",
            Some(Outcome::Completed) if self.admits_failure() => "has failed",
            Some(Outcome::Completed) => "has finished",
            Some(Outcome::Cancelled) => "was interrupted",
            Some(Outcome::Failed | Outcome::Limited) => "stopped short",
        }
    }

    /// As it is displayed, with its middle left out if it is longer than `bytes`.
    pub fn within(&self, bytes: usize) -> String {
        crate::window::clipped(&self.to_string(), bytes)
    }

    /// The text and the changes, without saying whose they are.
    pub fn findings(&self) -> String {
        let changes = match self.changed.split_at(self.changed.len().min(MAX_NAMED_FILES)) {
            ([], _) if self.is_in_copy => "It worked in its own copy.".to_owned(),
            (named, _) if self.is_in_copy => format!("In its own copy, it edited: {}.", named.join(", ")),
            ([], _) => "It changed no file.".to_owned(),
            (named, []) => format!("It changed: {}.", named.join(", ")),
            (named, more) => format!("It changed: {} and {} more.", named.join(", "), more.len()),
        };
        format!("{}\n\n{changes}", self.text.trim()).trim_start().to_owned()
    }
}

impl std::fmt::Display for Report {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Subagent {} {}.\n{}", self.id, self.state(), self.findings())
    }
}

impl Output {
    /// Logs, with this result, that the model has been given that report.
    pub fn reporting(mut self, report: &Report) -> Self {
        self.records.push(Record::Reported(report.id.clone()));
        self
    }
}

impl Call {
    /// Logs a new subagent, which [`Context::start`] sets going. Run again after a crash, it gives the same one.
    pub async fn delegate(&self, assignment: Assignment) -> anyhow::Result<Subagent> {
        if let Some(known) = self.own_subagent() {
            return Ok(known);
        }
        ensure!(
            !assignment.is_background || self.session().chat().working_in_background() < MAX_IN_BACKGROUND,
            "{MAX_IN_BACKGROUND} subagents are working in the background already; wait for one"
        );
        self.take_on(self.next_subagent(assignment, 0)?).await
    }

    /// Logs all of them or none.
    pub async fn delegate_all(&self, assignments: Vec<Assignment>) -> anyhow::Result<Vec<Subagent>> {
        let subagents =
            assignments.into_iter().enumerate().map(|(before, assignment)| self.next_subagent(assignment, before));
        self.take_on_all(subagents.collect::<anyhow::Result<_>>()?).await
    }

    /// The subagent that this call had set to work before it was interrupted.
    pub fn own_subagent(&self) -> Option<Subagent> {
        self.own_subagents().pop()
    }

    pub fn own_subagents(&self) -> Vec<Subagent> {
        self.session().journal.history().subagents.iter().filter(|subagent| subagent.call == self.id).cloned().collect()
    }

    /// Makes this call the one that a subagent works for.
    pub async fn take_on(&self, subagent: Subagent) -> anyhow::Result<Subagent> {
        Ok(self.take_on_all(vec![subagent]).await?.remove(0))
    }

    pub async fn take_on_all(&self, subagents: Vec<Subagent>) -> anyhow::Result<Vec<Subagent>> {
        let taken = |subagent| Subagent { call: self.id.clone(), is_reported: false, ..subagent };
        let subagents: Vec<_> = subagents.into_iter().map(taken).collect();
        self.session().journal.append(subagents.iter().cloned().map(Record::Delegated).collect::<Vec<_>>()).await?;
        Ok(subagents)
    }
}

impl Context {
    /// `before` others are about to be logged too.
    fn next_subagent(
        &self,
        Assignment { task, agent, is_background, crew }: Assignment,
        before: usize,
    ) -> anyhow::Result<Subagent> {
        self.ensure_may_delegate()?;
        ensure!(!task.trim().is_empty(), "the task is empty");
        let own = &self.policy().agent;
        let agent =
            Agent::named(self.config(), agent.as_ref().or(own.delegates_to.as_ref()).unwrap_or(&own.name))?.name;
        let number = self.session().journal.history().subagents.len() + before + 1;
        Ok(Subagent {
            id: SubagentId::under(self.session().subagent_id(), number),
            has_copy: crew.is_some() && self.would_write(&agent),
            crew: crew.map(str::to_owned),
            agent,
            task,
            is_background,
            call: String::new(),
            is_reported: false,
        })
    }

    /// Logs a subagent that belongs to no call. The turn waits for it, and leaves starting and hearing it to the caller.
    pub async fn enlist(&self, assignment: Assignment) -> anyhow::Result<Subagent> {
        let subagent = self.next_subagent(assignment, 0)?;
        self.session()
            .journal
            .append([Record::Delegated(subagent.clone()), Record::Reported(subagent.id.clone())])
            .await?;
        Ok(subagent)
    }
    pub fn may_delegate(&self) -> bool {
        self.session().depth() < self.session().effort().max_depth()
    }

    /// The error is worded for the model.
    pub fn ensure_may_delegate(&self) -> anyhow::Result<()> {
        let effort = self.session().effort().name();
        ensure!(self.may_delegate(), "subagents nest no deeper at the effort `{effort}`; do the work yourself");
        Ok(())
    }

    /// Has a subagent begin or go on, unless it has been started in this turn or has finished.
    pub async fn start(&self, subagent: &Subagent) -> anyhow::Result<Arc<Session>> {
        if let Some(started) = self.session().children.lock().get(&subagent.id) {
            return Ok(Arc::clone(started));
        }
        self.start_with(subagent, None).await
    }

    /// Gives a subagent that is not working another turn.
    pub async fn wake(&self, subagent: &Subagent, message: String) -> anyhow::Result<()> {
        ensure!(!self.session().is_working(&subagent.id), "subagent {} is working", subagent.id);
        self.start_with(subagent, Some(message)).await.map(drop)
    }

    async fn start_with(&self, subagent: &Subagent, message: Option<String>) -> anyhow::Result<Arc<Session>> {
        let child = self.session().child(&subagent.id).await?;
        let claim = child.journal.claim().await?;
        let last_turn = child.journal.history().last_turn;
        if last_turn != Some(TurnState::Ended(Outcome::Completed)) || message.is_some() {
            let Subagent { id, agent, task, is_background, has_copy, .. } = subagent.clone();
            if has_copy && !self.session().has_copy_for(&id) {
                self.refresh_copy(&id).await?;
            }
            let shown = Event::SubagentStarted {
                id,
                agent: agent.clone(),
                title: subagent.title(),
                task: task.clone(),
                is_background,
            };
            self.session().chat().show(shown).await?;
            child.suggest_agent(agent);
            let texts = last_turn.is_none().then_some(task).into_iter().chain(message);
            let opening = texts.map(|text| Record::Said { text, context: None, images: Vec::new() }).collect();
            Turn::start(self.for_subagent(&child), claim, opening).await?;
        }
        self.session().children.lock().insert(subagent.id.clone(), Arc::clone(&child));
        Ok(child)
    }

    /// Starts a subagent if need be, and waits for it. Fails if the turn is stopping, so that it can be resumed.
    pub async fn join(&self, subagent: &Subagent) -> anyhow::Result<Report> {
        let child = self.start(subagent).await?;
        child.until_idle().await;
        self.session().children.lock().remove(&subagent.id);
        let report = child.report();
        // It has been started in this turn, so a cancellation that is its alone is the user's.
        if report.outcome == Some(Outcome::Cancelled) && !self.is_stopping() {
            return Ok(Report { text: STOPPED_BY_USER.to_owned(), ..report });
        }
        if !report.is_success() && self.is_stopping() {
            bail!("{report}");
        }
        Ok(report)
    }

    /// Stops a subagent if it is working, and waits for that.
    pub async fn dismiss(&self, subagent: &Subagent) -> anyhow::Result<Report> {
        let child = self.session().descendant(&subagent.id).await?;
        child.cancel();
        child.until_idle().await;
        self.session().children.lock().remove(&subagent.id);
        Ok(child.report())
    }

    /// Looks at any subagent below this session, without starting it or waiting.
    pub async fn report_on(&self, id: &SubagentId) -> anyhow::Result<Report> {
        Ok(self.session().descendant(id).await?.report())
    }
}

impl Session {
    /// Its own, oldest first.
    pub fn subagents(&self) -> Vec<Subagent> {
        self.journal.history().subagents.clone()
    }

    pub fn subagent(&self, id: &SubagentId) -> anyhow::Result<Subagent> {
        let found = self.journal.history().subagents.iter().find(|subagent| subagent.id == *id).cloned();
        found.with_context(|| format!("there is no subagent {id}"))
    }

    /// The session of a subagent at any depth below this one: the live one, or else one that is read from its log.
    pub async fn descendant(self: &Arc<Self>, id: &SubagentId) -> anyhow::Result<Arc<Self>> {
        let mut session = Arc::clone(self);
        while session.subagent_id() != Some(id) {
            let next = session.subagents().into_iter().find(|subagent| subagent.id.includes(id));
            let next = next.with_context(|| format!("there is no subagent {id}"))?.id;
            let live = session.children.lock().get(&next).cloned();
            session = if let Some(live) = live { live } else { session.child(&next).await? };
        }
        Ok(session)
    }

    pub fn is_working(&self, id: &SubagentId) -> bool {
        self.children.lock().get(id).is_some_and(|child| child.is_running())
    }

    fn working_in_background(&self) -> usize {
        let children: Vec<_> = self.children.lock().clone().into_iter().collect();
        let count = |(id, child): &(SubagentId, Arc<Self>)| {
            let is_background =
                self.subagent(id).is_ok_and(|subagent| subagent.is_background && subagent.crew.is_none());
            usize::from(is_background && child.is_running()) + child.working_in_background()
        };
        children.iter().map(count).sum()
    }

    /// On this session's latest turn.
    pub fn report(&self) -> Report {
        let (is_running, history) = (self.is_running(), self.journal.history());
        let (outcome, text) = match history.last_turn {
            _ if is_running => (None, String::new()),
            Some(TurnState::Ended(Outcome::Completed)) => (Some(Outcome::Completed), history.last_answer()),
            Some(TurnState::Ended(outcome)) => (Some(outcome), history.last_reason.clone().unwrap_or_default()),
            Some(TurnState::Running) | None => (Some(Outcome::Cancelled), String::new()),
        };
        let changed = history.changed.iter().map(|path| self.workspace().show(path)).collect();
        let id = self.subagent_id().cloned().unwrap_or_default();
        Report { id, outcome, text, changed, is_in_copy: self.is_in_copy(), cost: history.cost() }
    }
}
