//! Finds a model and asks it something, with no chat.

use std::sync::Arc;

use pairls_config::Config;
use pairls_llm::{Block, ChosenModel, Message, Model, Progress, Prompt, Providers, SmallModel, Stop, Task};
use pairls_protocol::{Channel, ErrorKind};

use super::settings::Settings;
use crate::{
    engine::{Engine, Project},
    permission::Agent,
};

#[derive(Clone)]
pub struct Models {
    pub(super) project: Arc<Project>,
    pub(super) settings: Arc<Settings>,
}

pub struct SideAnswer {
    pub text: String,
    /// Whether the model's output limit ended it.
    pub is_cut: bool,
    /// The one that answered, which may be a fallback.
    pub model: Arc<Model>,
    pub endpoint: String,
    pub usage: pairls_protocol::Usage,
}

impl Engine {
    /// Under the cached settings, so it is cheap enough to call at each keystroke.
    pub async fn models(&self) -> anyhow::Result<Models> {
        Ok(Models { project: Arc::clone(self), settings: self.cached_settings().await? })
    }
}

impl Models {
    pub fn config(&self) -> &Config {
        &self.settings.config
    }

    pub fn providers(&self) -> &Providers {
        &self.settings.providers
    }

    /// The model of this name, or else the one that a new chat would get.
    #[crate::boxed]
    pub async fn find(&self, name: Option<&str>) -> anyhow::Result<Model> {
        let found = match name.or(self.project.options.model.as_deref()) {
            Some(name) => self.providers().model(name, &Task::default()).await,
            None => {
                let agent = Agent::chosen(self.config(), self.project.options.agent.clone());
                self.usual_for(&agent, &Task::default()).await
            }
        };
        Ok(found.map_err(|error| ErrorKind::Config.because(error.message))?)
    }

    /// The agent's, else the settings', else one that is found.
    pub(super) async fn usual_for(&self, agent: &Agent, task: &Task<'_>) -> Result<Model, pairls_llm::Error> {
        match self.in_settings(agent, ("model", self.config().get::<ChosenModel>().0), task).await? {
            Some(model) => Ok(model),
            None => self.providers().discover(task).await,
        }
    }

    /// A helper's own model, else `small_model`.
    #[crate::boxed]
    pub async fn for_helper(&self, helper: &Agent) -> anyhow::Result<Option<Arc<Model>>> {
        let small = ("small_model", self.config().get::<SmallModel>().0);
        Ok(self.in_settings(helper, small, &Task::default()).await?.map(Arc::new))
    }

    /// Another tool's settings are passed over if we cannot use their model.
    async fn in_settings(
        &self,
        agent: &Agent,
        (general_key, general): (&str, Option<String>),
        task: &Task<'_>,
    ) -> Result<Option<Model>, pairls_llm::Error> {
        for (key, name) in [(&["agent", &agent.name, "model"][..], agent.model.clone()), (&[general_key], general)] {
            let Some(name) = name else { continue };
            match (self.providers().model(&name, task).await, self.config().foreign_source_of(key)) {
                (Err(error), Some(file)) => self.project.warn(format!("{file}: its model {name} is not used: {error}")),
                (found, _) => return found.map(Some),
            }
        }
        Ok(None)
    }

    /// One request with no tools, and with secrets masked both ways. Dropping the future ends the request.
    #[crate::boxed]
    pub async fn ask(&self, model: Arc<Model>, instructions: &str, text: &str) -> anyhow::Result<SideAnswer> {
        self.ask_watching(model, instructions, text, |_| {}).await
    }

    /// The same, where `watch` is given the answer so far whenever that changes.
    pub async fn ask_watching(
        &self,
        mut model: Arc<Model>,
        instructions: &str,
        text: &str,
        mut watch: impl FnMut(&str) + Send,
    ) -> anyhow::Result<SideAnswer> {
        let (mut text, mut so_far) = (text.to_owned(), String::new());
        let mut listener = |progress| {
            match progress {
                Progress::Chunk(Channel::Answer, more) => so_far.push_str(&more),
                Progress::Discarded => so_far.clear(),
                _ => return,
            }
            watch(&so_far);
        };
        self.project.secrets().mask(&mut text);
        let prompt = Prompt { system: instructions, tools: &[], messages: &[Message::User(text)] };
        let reply = loop {
            match model.complete(prompt, &mut Default::default(), &mut listener).await {
                Err(error) if error.is_outage() => {
                    model = Arc::new(self.providers().first_of(&model.fallbacks).await.or(Err(error))?);
                }
                reply => break reply?,
            }
        };
        let mut text = Block::text_of(&reply.blocks);
        self.project.secrets().mask(&mut text);
        Ok(SideAnswer {
            text,
            is_cut: reply.stop == Stop::OutputLimit,
            model,
            endpoint: reply.endpoint,
            usage: reply.usage,
        })
    }
}
