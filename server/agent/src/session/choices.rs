//! What has been chosen for a session: in its chat's log, or on the command line.

use pairls_protocol::request::Mode;

use crate::{
    log::{Autopilot, Choice, Effort, Planning, Record, Role, TurnState},
    permission::ChatChoices,
    session::Session,
};

/// What the command line has chosen. It is logged by the next turn, unless the user chooses otherwise first.
#[derive(Default)]
pub(crate) struct Suggested {
    pub(crate) agent: Option<String>,
    pub(crate) effort: Option<Effort>,
    pub(crate) mode: Option<Mode>,
}

impl Suggested {
    pub(crate) fn records(&self) -> anyhow::Result<Vec<Record>> {
        let effort = self.effort.as_ref().map(Record::choosing).transpose()?;
        Ok(self
            .agent
            .clone()
            .map(Record::AgentChosen)
            .into_iter()
            .chain(effort)
            .chain(self.mode.map(Record::ModeChosen))
            .collect())
    }
}

impl Session {
    pub fn choice<C: Choice>(&self) -> C {
        self.chat().own_choice()
    }

    /// This session's, even if it is a subagent's.
    pub fn own_choice<C: Choice>(&self) -> C {
        let history = self.log.history();
        history.choices.get(C::KEY).and_then(|value| C::deserialize(value).ok()).unwrap_or_default()
    }

    pub fn effort(&self) -> Effort {
        let suggested = self.chat().suggested.lock().effort;
        suggested.unwrap_or_else(|| self.choice())
    }

    pub(crate) fn chosen_agent(&self) -> Option<String> {
        let suggested = self.suggested.lock().agent.clone();
        suggested.or_else(|| self.log.history().chosen_agent.clone())
    }

    pub(crate) fn suggest_agent(&self, name: String) {
        self.suggested.lock().agent = Some(name);
    }

    /// That of the turn which this chat is running.
    pub(crate) fn agent_of_role(&self) -> Option<String> {
        let is_in_turn = self.depth() == 0 && self.log.history().last_turn == Some(TurnState::Running);
        is_in_turn.then(|| self.choice::<Role>().agent).flatten()
    }

    pub(crate) fn choices_for_rules(&self) -> ChatChoices {
        let mut agents: Vec<_> =
            std::iter::successors(Some(self), |own| own.parent()).map(Self::chosen_agent).collect();
        agents.reverse();
        let suggested = self.chat().suggested.lock().mode;
        let mode = suggested.or_else(|| self.chat().log.history().chosen_mode);
        ChatChoices {
            agents,
            agent_of_role: self.chat().agent_of_role(),
            mode,
            is_planning: self.choice::<Planning>().0,
            is_on_autopilot: self.choice::<Autopilot>().0.is_some(),
            has_own_copy: self.has_own_copy(),
            is_left_alone: self.is_left_alone(),
        }
    }
}
