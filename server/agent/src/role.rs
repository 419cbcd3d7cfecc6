//! An agent or a model that one turn has in place of its chat's, because the command that began it names one.

use pairls_protocol::{Error, ErrorKind, request::Sent};
use serde::{Deserialize, Serialize};

use crate::{Agent, Choice, Context, Session, history::TurnState, requests::Message};

/// It lasts until its turn completes or another begins, so a resumed turn has it too.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Role {
    /// Like a subagent, it may do nothing that the chat's own agent may not.
    pub agent: Option<String>,
    /// As `provider/model`. That agent's own is not used, since whoever names it may have no say in the model.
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
        self.take_up(&role).map_err(|error| ErrorKind::Invalid.because(format!("{typed}: {error}")))?;
        self.send(Message { content: typed, means: Some(means), role, ..Message::default() }).await
    }

    /// Fails if its agent is misspelt or has gone, since the turn must not go without that agent's limits.
    pub(crate) fn take_up(&self, role: &Role) -> Result<(), Error> {
        if let Some(name) = &role.agent {
            Agent::named(self.config(), name)?;
        }
        self.prefer_model_of(role);
        Ok(())
    }

    pub(crate) fn prefer_model_of(&self, role: &Role) {
        if let Some(name) = role.model.clone().filter(|_| self.engine().0.options.model.is_none()) {
            self.models().prefer(name);
        }
    }

    /// Gives up the role's agent, the chat's, or both: whichever can only read.
    pub async fn leave_read_only_agents(&self) -> anyhow::Result<()> {
        let policy = self.policy();
        if policy.agent.read_only {
            self.drop_agent_of_role().await?;
        }
        if policy.without_role().agent.read_only {
            self.choose_own_agent(Agent::USUAL).await?;
        }
        Ok(())
    }

    pub(crate) async fn drop_agent_of_role(&self) -> anyhow::Result<()> {
        let role: Role = self.session().choice();
        if role.agent.is_none() { Ok(()) } else { self.choose(Role { agent: None, ..role }).await }
    }
}

impl Session {
    /// That of the turn which this chat is running.
    pub(crate) fn agent_of_role(&self) -> Option<String> {
        let is_in_turn = self.depth() == 0 && self.journal.history().last_turn == Some(TurnState::Running);
        is_in_turn.then(|| self.choice::<Role>().agent).flatten()
    }
}
