//! Work that the user has asked for, such as a slash command. It may choose what only the user may.

use std::{ops::Deref, sync::Arc};

use pairls_llm::Providers;
use pairls_protocol::request::Mode;

use crate::{
    engine::{Context, Engine},
    log::{Choice, Effort, Harmless, Record, Role},
    permission::Agent,
    session::Session,
};

#[derive(Clone)]
pub struct UserContext {
    context: Context,
    engine: Engine,
}

impl Deref for UserContext {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl Engine {
    /// Reads the settings afresh.
    #[crate::boxed]
    pub async fn user_context(&self, session: &Arc<Session>) -> anyhow::Result<UserContext> {
        Ok(UserContext { context: Context::new(self, session).await?, engine: self.clone() })
    }
}

impl UserContext {
    /// For the engine's own tools, once the user has answered them.
    pub(crate) fn granted_to(context: &Context) -> Self {
        Self { context: context.clone(), engine: Engine(Arc::clone(context.project())) }
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub fn providers(&self) -> &Providers {
        self.models().providers()
    }

    /// The same chat, under the settings as they are now.
    #[crate::boxed]
    pub async fn reloaded(&self) -> anyhow::Result<Self> {
        self.engine.user_context(self.session()).await
    }

    /// While `work` runs, nobody is asked anything, and only rules allow: neither `--yes`, `yolo` nor a mode does.
    pub async fn unattended<T>(&self, work: impl Future<Output = T>) -> T {
        let work = async {
            self.project().reconsider_rules();
            work.await
        };
        self.session().unattended(work).await
    }

    pub async fn choose<C: Choice>(&self, choice: C) -> anyhow::Result<()> {
        self.log_choice(Record::choosing(&choice)?).await
    }

    pub async fn choose_mode(&self, mode: Mode) -> anyhow::Result<()> {
        self.session().chat().suggested.lock().mode = None;
        self.log_choice(Record::ModeChosen(mode)).await
    }

    /// Takes effect at the next turn.
    pub async fn choose_model(&self, name: &str) -> anyhow::Result<()> {
        let role: Role = self.session().choice();
        let without = role.model.is_some().then(|| Record::choosing(&Role { model: None, ..role })).transpose()?;
        self.session().log.append([Record::ModelChosen(name.to_owned())].into_iter().chain(without)).await.map(drop)
    }

    /// It takes the place of the turn's role's agent too.
    pub async fn choose_agent(&self, name: &str) -> anyhow::Result<()> {
        self.choose_own_agent(name).await?;
        self.drop_agent_of_role().await
    }

    async fn choose_own_agent(&self, name: &str) -> anyhow::Result<()> {
        let chosen = Record::AgentChosen(Agent::named(self.config(), name)?.name);
        self.session().chat().suggested.lock().agent = None;
        self.log_choice(chosen).await
    }

    pub async fn choose_effort(&self, effort: Effort) -> anyhow::Result<()> {
        self.session().chat().suggested.lock().effort = None;
        self.choose(effort).await
    }

    /// Gives up the role's agent, the chat's, or both: whichever can only read.
    pub(crate) async fn leave_read_only_agents(&self) -> anyhow::Result<()> {
        let policy = self.policy();
        if policy.agent.read_only {
            self.drop_agent_of_role().await?;
        }
        if policy.without_role().agent.read_only {
            self.choose_own_agent(Agent::USUAL).await?;
        }
        Ok(())
    }

    async fn drop_agent_of_role(&self) -> anyhow::Result<()> {
        let role: Role = self.session().choice();
        if role.agent.is_none() { Ok(()) } else { self.choose(Role { agent: None, ..role }).await }
    }
}

impl Context {
    pub async fn choose_harmless<C: Harmless>(&self, choice: C) -> anyhow::Result<()> {
        self.log_choice(Record::choosing(&choice)?).await
    }

    pub(crate) async fn log_choice(&self, record: Record) -> anyhow::Result<()> {
        self.session().chat().log.append([record]).await?;
        self.project().reconsider_rules();
        Ok(())
    }
}
