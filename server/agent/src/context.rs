//! A feature's handle on the engine.

use std::{path::Path, sync::Arc};

use pairls_config::Config;
use pairls_llm::{Block, ChosenModel, Message, Model, Prompt, Providers};
use pairls_protocol::{ErrorKind, Usage};
use pairls_workspace::Workspace;
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::{
    Effect, Engine, Session,
    permission::{Policy, Verdict},
};

/// No tool result is longer.
const MAX_OUTPUT_BYTES: usize = 50_000;
/// About as much as a small model reads in a few minutes on a laptop's CPU.
const SMALL_OUTPUT_BYTES: usize = 8_000;

/// One piece of work in one session, such as a turn or a slash command, with the settings as they were at its start.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    engine: Engine,
    session: Arc<Session>,
    config: Config,
    policy: Policy,
    cancel: CancellationToken,
    model: OnceCell<Model>,
    usage: Mutex<Usage>,
}

impl Context {
    /// Reads the settings afresh, so that a corrected file needs no restart.
    pub fn new(engine: &Engine, session: &Arc<Session>) -> anyhow::Result<Self> {
        let config = engine.config()?;
        Ok(Self(Arc::new(Shared {
            policy: Policy::new(&config, engine.0.options.says_yes, session.state(), Arc::clone(session.workspace())),
            config,
            engine: engine.clone(),
            session: Arc::clone(session),
            cancel: engine.0.stopping.child_token(),
            model: OnceCell::new(),
            usage: Mutex::default(),
        })))
    }

    pub fn engine(&self) -> &Engine {
        &self.0.engine
    }

    pub fn session(&self) -> &Arc<Session> {
        &self.0.session
    }

    pub fn workspace(&self) -> &Workspace {
        self.0.session.workspace()
    }

    pub fn config(&self) -> &Config {
        &self.0.config
    }

    pub fn cancel(&self) -> &CancellationToken {
        &self.0.cancel
    }

    /// Whether there is a user to answer prompts.
    pub fn is_attended(&self) -> bool {
        self.engine().0.options.is_attended
    }

    pub fn providers(&self) -> Providers {
        Providers::new(self.config(), &self.engine().sources().environment)
    }

    /// The model that `--model` names, else this chat's choice, else the settings', else one that is found.
    pub async fn model(&self) -> anyhow::Result<&Model> {
        let resolve = async || {
            let (chosen, last_used) = {
                let history = self.session().journal.history();
                (history.chosen_model.clone(), history.prefix.model.clone())
            };
            let providers = self.providers();
            match self.engine().0.options.model.clone().or(chosen).or(self.config().get::<ChosenModel>().0) {
                Some(name) => providers.model(&name).await,
                None => match providers.model(&last_used).await {
                    Ok(model) => Ok(model),
                    Err(_) => providers.discover().await,
                },
            }
        };
        Ok(self.0.model.get_or_try_init(resolve).await.map_err(|error| ErrorKind::Config.because(error.message))?)
    }

    /// Asks the model something aside from the chat, with no tools. It counts toward the turn's cost.
    pub async fn query(&self, instructions: &str, text: &str) -> anyhow::Result<String> {
        let mut text = text.to_owned();
        self.engine().0.redactor.mask(&mut text);
        let prompt = Prompt { system: instructions, tools: &[], messages: &[Message::User(text)] };
        let reply = self.cancel().run_until_cancelled(self.model().await?.complete(prompt, &mut drop)).await;
        let reply = reply.ok_or_else(|| anyhow::anyhow!("cancelled"))??;
        *self.usage() += reply.usage;
        Ok(Block::text_of(&reply.blocks))
    }

    /// Whether the rules let a file be shown to the model without asking.
    pub fn may_read(&self, path: &Path) -> bool {
        Effect::reading(self.workspace(), path).iter().all(|effect| self.judge(effect) == Verdict::Allow)
    }

    pub fn has_small_model(&self) -> bool {
        self.0.model.get().is_some_and(|model| model.is_small)
    }

    /// How long a tool's result may be for the model at hand.
    pub fn output_budget(&self) -> usize {
        match self.0.model.get() {
            Some(model) if model.is_small => SMALL_OUTPUT_BYTES,
            // A window has three or four bytes to the token, so this is about a quarter of it.
            Some(model) => (model.window() as usize).clamp(SMALL_OUTPUT_BYTES, MAX_OUTPUT_BYTES),
            None => MAX_OUTPUT_BYTES,
        }
    }

    pub(crate) fn judge(&self, effect: &Effect) -> Verdict {
        self.0.policy.judge(effect)
    }

    pub(crate) fn usage(&self) -> parking_lot::MutexGuard<'_, Usage> {
        self.0.usage.lock()
    }
}
