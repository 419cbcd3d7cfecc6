//! A session's subagents, and the copies of the project that they work in.

use std::sync::Arc;

use anyhow::Context as _;
use pairls_changes::WorkingCopy;
use pairls_protocol::SubagentId;

use crate::{log::Subagent, session::Session};

impl Session {
    /// Its own, oldest first.
    pub fn subagents(&self) -> Vec<Subagent> {
        self.log.history().subagents.clone()
    }

    pub fn subagent(&self, id: &SubagentId) -> anyhow::Result<Subagent> {
        let found = self.log.history().subagents.iter().find(|subagent| subagent.id == *id).cloned();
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

    pub(crate) fn working_in_background(&self) -> usize {
        let children: Vec<_> = self.children.lock().clone().into_iter().collect();
        let count = |(id, child): &(SubagentId, Arc<Self>)| {
            let is_background =
                self.subagent(id).is_ok_and(|subagent| subagent.is_background && subagent.crew.is_none());
            usize::from(is_background && child.is_running()) + child.working_in_background()
        };
        children.iter().map(count).sum()
    }

    pub(crate) fn copy_for(&self, id: &SubagentId) -> WorkingCopy {
        WorkingCopy::new(self.changes().workspace().root(), &self.chat().copies, &id.0)
    }

    /// Whether it is a subagent that works in a copy: its own, or that of a subagent above it.
    pub fn is_in_subagents_copy(&self) -> bool {
        self.subagents_writer.is_some()
    }

    /// Whether a subagent has a copy now, which may hold work.
    pub fn has_copy_for(&self, id: &SubagentId) -> bool {
        self.copy_for(id).exists()
    }
}
