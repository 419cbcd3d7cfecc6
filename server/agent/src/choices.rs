//! What the user has chosen for one chat. Its subagents go by the same, and a rewind leaves it alone.

use pairls_protocol::request::Mode;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Agent, Context, Effort, Options, Session, record::Record};

/// A value that is kept in a chat's log. Its JSON is a stored format.
pub trait Choice: Serialize + DeserializeOwned + Default {
    const KEY: &'static str;
}

/// Whether the model has put itself in plan mode. The user's choice of any mode ends that.
#[derive(Default, Serialize, Deserialize)]
pub struct Planning(pub bool);

impl Choice for Planning {
    const KEY: &str = "planning";
}

/// What the command line has chosen. It is logged by the next turn, unless the user chooses otherwise first.
#[derive(Default)]
pub(crate) struct Suggested {
    agent: Option<String>,
    effort: Option<Effort>,
}

impl Suggested {
    pub(crate) fn by(options: &Options) -> Self {
        Self { agent: options.agent.clone(), effort: options.effort }
    }

    pub(crate) fn records(&self) -> anyhow::Result<Vec<Record>> {
        let effort = self.effort.as_ref().map(Record::choosing).transpose()?;
        Ok(self.agent.clone().map(Record::AgentChosen).into_iter().chain(effort).collect())
    }
}

impl Record {
    pub(crate) fn choosing<C: Choice>(choice: &C) -> anyhow::Result<Self> {
        Ok(Self::Chose { key: C::KEY.to_owned(), value: serde_json::to_value(choice)? })
    }
}

impl Session {
    pub fn choice<C: Choice>(&self) -> C {
        let history = self.chat().journal.history();
        history.choices.get(C::KEY).and_then(|value| C::deserialize(value).ok()).unwrap_or_default()
    }

    pub fn effort(&self) -> Effort {
        let suggested = self.chat().suggested.lock().effort;
        suggested.unwrap_or_else(|| self.choice())
    }

    pub(crate) fn chosen_agent(&self) -> Option<String> {
        let suggested = self.suggested.lock().agent.clone();
        suggested.or_else(|| self.journal.history().chosen_agent.clone())
    }

    pub(crate) fn suggest_agent(&self, name: String) {
        self.suggested.lock().agent = Some(name);
    }
}

impl Context {
    pub async fn choose<C: Choice>(&self, choice: C) -> anyhow::Result<()> {
        self.log_choice(Record::choosing(&choice)?).await
    }

    pub async fn choose_mode(&self, mode: Mode) -> anyhow::Result<()> {
        self.log_choice(Record::ModeChosen(mode)).await
    }

    /// It takes the place of the turn's role's agent too.
    pub async fn choose_agent(&self, name: &str) -> anyhow::Result<()> {
        self.choose_own_agent(name).await?;
        self.drop_agent_of_role().await
    }

    pub(crate) async fn choose_own_agent(&self, name: &str) -> anyhow::Result<()> {
        let chosen = Record::AgentChosen(Agent::named(self.config(), name)?.name);
        self.session().chat().suggested.lock().agent = None;
        self.log_choice(chosen).await
    }

    pub async fn choose_effort(&self, effort: Effort) -> anyhow::Result<()> {
        self.session().chat().suggested.lock().effort = None;
        self.choose(effort).await
    }

    async fn log_choice(&self, record: Record) -> anyhow::Result<()> {
        self.session().chat().journal.append([record]).await?;
        self.engine().reconsider_rules();
        Ok(())
    }
}
