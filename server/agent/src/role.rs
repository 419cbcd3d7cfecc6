//! An agent or a model that one turn has in place of its chat's, because the command that began it names one.

use pairls_protocol::{ErrorKind, request::Sent};
use serde::{Deserialize, Serialize};

use crate::{Agent, Choice, Context, Session, history::TurnState, requests::Message};

/// It lasts until its turn completes or another begins, so a resumed turn has it too.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Role {
    /// Like a subagent, it may do nothing that the chat's own agent may not.
    pub agent: Option<String>,
    /// By default, that agent's.
    pub model: Option<String>,
}

impl Choice for Role {
    const KEY: &str = "role";
}

impl Role {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Context {
    /// As [`Self::say`], for a turn that has a role.
    pub async fn say_in_role(&self, role: Role, typed: String, means: String) -> anyhow::Result<Sent> {
        self.prefer_model_of(&role).map_err(|error| ErrorKind::Invalid.because(format!("{typed}: {error}")))?;
        self.send(Message { content: typed, means: Some(means), role, ..Message::default() }).await
    }

    /// Fails if the role's agent does not exist, since the turn would go without that agent's limits.
    pub(crate) fn prefer_model_of(&self, role: &Role) -> anyhow::Result<()> {
        let agent = role.agent.as_ref().map(|name| Agent::named(self.config(), name)).transpose()?;
        let model = role.model.clone().or(agent.and_then(|agent| agent.model));
        model
            .filter(|_| self.engine().0.options.model.is_none())
            .into_iter()
            .for_each(|name| self.models().prefer(name));
        Ok(())
    }
}

impl Session {
    /// That of the turn which this chat is running.
    pub(crate) fn agent_of_role(&self) -> Option<String> {
        let is_in_turn = self.depth() == 0 && self.journal.history().last_turn == Some(TurnState::Running);
        is_in_turn.then(|| self.choice::<Role>().agent).flatten()
    }
}
