//! Gives a subagent its task.

use anyhow::ensure;
use pairls_protocol::SubagentId;

use crate::{
    engine::{Call, Context},
    log::{Record, Subagent},
    permission::Agent,
    subagents::Report,
};

/// Of one chat, at all depths.
const MAX_IN_BACKGROUND: usize = 8;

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

impl Call {
    /// Logs a new subagent, which [`Subagents::start`] sets going. Run again after a crash, it gives the same one.
    #[crate::boxed]
    pub async fn delegate(&self, assignment: Assignment) -> anyhow::Result<Subagent> {
        if let Some(known) = self.own_subagent() {
            return Ok(known);
        }
        ensure!(
            !assignment.is_background || self.session().chat().working_in_background() < MAX_IN_BACKGROUND,
            "{MAX_IN_BACKGROUND} subagents are working in the background already; wait for one"
        );
        self.take_on(self.subagents().next_subagent(assignment, 0)?).await
    }

    /// Logs all of them or none.
    #[crate::boxed]
    pub async fn delegate_all(&self, assignments: Vec<Assignment>) -> anyhow::Result<Vec<Subagent>> {
        let subagents = assignments
            .into_iter()
            .enumerate()
            .map(|(before, assignment)| self.subagents().next_subagent(assignment, before));
        self.take_on_all(subagents.collect::<anyhow::Result<_>>()?).await
    }

    /// The subagent that this call had set to work before it was interrupted.
    pub fn own_subagent(&self) -> Option<Subagent> {
        self.own_subagents().pop()
    }

    pub fn own_subagents(&self) -> Vec<Subagent> {
        self.session().log.history().subagents.iter().filter(|subagent| subagent.call == self.id).cloned().collect()
    }

    /// Makes this call the one that a subagent works for.
    #[crate::boxed]
    pub async fn take_on(&self, subagent: Subagent) -> anyhow::Result<Subagent> {
        Ok(self.take_on_all(vec![subagent]).await?.remove(0))
    }

    #[crate::boxed]
    pub async fn take_on_all(&self, subagents: Vec<Subagent>) -> anyhow::Result<Vec<Subagent>> {
        let taken = |subagent| Subagent { call: self.id.clone(), is_reported: false, ..subagent };
        let subagents: Vec<_> = subagents.into_iter().map(taken).collect();
        self.session().log.append(subagents.iter().cloned().map(Record::Delegated).collect::<Vec<_>>()).await?;
        Ok(subagents)
    }
}

/// The subagents of one session. They may do nothing that it may not.
#[derive(Clone, Copy)]
pub struct Subagents<'a>(pub(crate) &'a Context);

impl Context {
    pub fn subagents(&self) -> Subagents<'_> {
        Subagents(self)
    }
}

impl Subagents<'_> {
    /// `before` others are about to be logged too.
    fn next_subagent(
        &self,
        Assignment { task, agent, is_background, crew }: Assignment,
        before: usize,
    ) -> anyhow::Result<Subagent> {
        self.ensure_may_delegate()?;
        ensure!(!task.trim().is_empty(), "the task is empty");
        let own = &self.0.policy().agent;
        let agent =
            Agent::named(self.0.config(), agent.as_ref().or(own.delegates_to.as_ref()).unwrap_or(&own.name))?.name;
        let number = self.0.session().log.history().subagents.len() + before + 1;
        Ok(Subagent {
            id: SubagentId::under(self.0.session().subagent_id(), number),
            has_copy: crew.is_some() && self.copies().would_write(&agent),
            crew: crew.map(str::to_owned),
            agent,
            task,
            is_background,
            call: String::new(),
            is_reported: false,
        })
    }

    /// Logs a subagent that belongs to no call. The turn waits for it, and leaves starting and hearing it to the caller.
    #[crate::boxed]
    pub async fn enlist(&self, assignment: Assignment) -> anyhow::Result<Subagent> {
        let subagent = self.next_subagent(assignment, 0)?;
        self.0
            .session()
            .log
            .append([Record::Delegated(subagent.clone()), Record::Reported(subagent.id.clone())])
            .await?;
        Ok(subagent)
    }

    pub fn may_delegate(&self) -> bool {
        self.0.session().depth() < self.0.session().effort().max_depth()
    }

    /// The error is worded for the model.
    pub fn ensure_may_delegate(&self) -> anyhow::Result<()> {
        let effort = self.0.session().effort().name();
        ensure!(self.may_delegate(), "subagents nest no deeper at the effort `{effort}`; do the work yourself");
        Ok(())
    }

    /// Stops a subagent if it is working, and waits for that.
    #[crate::boxed]
    pub async fn dismiss(&self, subagent: &Subagent) -> anyhow::Result<Report> {
        let child = self.0.session().descendant(&subagent.id).await?;
        child.cancel();
        child.until_idle().await;
        self.0.session().children.lock().remove(&subagent.id);
        Ok(child.report())
    }

    /// Looks at any subagent below this session, without starting it or waiting.
    #[crate::boxed]
    pub async fn report_on(&self, id: &SubagentId) -> anyhow::Result<Report> {
        Ok(self.0.session().descendant(id).await?.report())
    }
}
