//! A feature's handle on the engine.

use std::{
    path::Path,
    sync::{Arc, atomic::Ordering},
};

use pairls_config::{Config, Problem};
use pairls_llm::Providers;
use pairls_workspace::Workspace;
use parking_lot::Mutex;

use tokio_util::sync::CancellationToken;

use crate::{Agent, Effect, Engine, Policy, Secrets, Session, budget::Budget, models::Models};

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
    /// For a subagent: the work that it is part of.
    parent: Option<Context>,
    config: Arc<Config>,
    providers: Arc<Providers>,
    /// With the engine's count of changes to the rules when it was made.
    policy: Mutex<(u64, Arc<Policy>)>,
    budget: Arc<Budget>,
    cancel: CancellationToken,
    models: Models,
}

impl Context {
    /// Reads the settings afresh, so that a corrected file needs no restart.
    pub fn new(engine: &Engine, session: &Arc<Session>) -> anyhow::Result<Self> {
        let (version, mut config) = (engine.0.rules_version.load(Ordering::SeqCst), engine.config()?);
        engine.0.options.agent.iter().try_for_each(|name| Agent::named(&config, name).map(drop))?;
        let stored_keys = engine.sources().credentials.all().unwrap_or_else(|error| {
            config.warnings.push(Problem { source: "auth".to_owned(), position: None, message: format!("{error:#}") });
            Default::default()
        });
        let providers = Providers::new(&config, engine.sources(), stored_keys);
        providers.secrets().for_each(|(name, secret)| engine.secrets().learn(&format!("{name} key"), secret));
        crate::stopwatch::mark("Settings and keys read");
        Ok(Self(Arc::new(Shared {
            policy: Mutex::new((version, Arc::new(Policy::new(engine, session, &config)))),
            providers: Arc::new(providers),
            budget: Arc::default(),
            parent: None,
            config: Arc::new(config),
            engine: engine.clone(),
            session: Arc::clone(session),
            cancel: engine.0.stopping.child_token(),
            models: Models::default(),
        })))
    }

    pub(crate) fn for_subagent(&self, session: &Arc<Session>) -> Self {
        let version = self.0.policy.lock().0;
        Self(Arc::new(Shared {
            engine: self.engine().clone(),
            session: Arc::clone(session),
            parent: Some(self.clone()),
            config: Arc::clone(&self.0.config),
            providers: Arc::clone(&self.0.providers),
            // A count that is out of date has the rules read at their first use.
            policy: Mutex::new((version.wrapping_sub(1), self.policy())),
            budget: Arc::clone(&self.0.budget),
            cancel: self.cancel().child_token(),
            models: Models::default(),
        }))
    }

    pub(crate) fn parent(&self) -> Option<&Self> {
        self.0.parent.as_ref()
    }

    /// This one, its parent, and so on up to the chat's.
    pub(crate) fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |context| context.parent())
    }

    pub(crate) fn root(&self) -> &Self {
        self.lineage().last().unwrap_or(self)
    }

    pub(crate) fn budget(&self) -> &Budget {
        &self.0.budget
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

    pub fn providers(&self) -> &Providers {
        &self.0.providers
    }

    /// Whether there is a user to answer this work's prompts.
    pub fn is_attended(&self) -> bool {
        self.engine().is_attended() && !self.session().is_left_alone()
    }

    fn features(&self) -> impl Iterator<Item = &crate::Feature> {
        let is_in_copy = self.session().is_in_copy();
        self.engine().0.features.iter().filter(move |feature| !(is_in_copy && feature.is_only_in_project))
    }

    pub(crate) fn interceptors(&self) -> Vec<&dyn crate::Interceptor> {
        self.features().flat_map(|feature| &feature.interceptors).map(Box::as_ref).collect()
    }

    /// The tools that neither the settings nor the agent's own list keep from the model.
    pub fn tools(&self) -> impl Iterator<Item = Arc<dyn crate::AnyTool>> {
        let (visibility, policy) = (self.config().get::<crate::ToolVisibility>(), self.policy());
        let own =
            self.features().flat_map(|feature| feature.tools.iter().map(|tool| (Arc::clone(tool), feature.group)));
        let all = own.chain(self.engine().other_tools().into_iter().map(|tool| (tool, "")));
        all.filter_map(move |(tool, group)| {
            let names = tool.names();
            let is_allowed =
                visibility.shows(names[0], group) && policy.agents().all(|agent| agent.may_call(&names, group));
            is_allowed.then_some(tool)
        })
    }

    pub fn secrets(&self) -> &Secrets {
        self.engine().secrets()
    }

    /// The rules as they are now. Unlike other settings, a change that pairls makes to them applies within a turn.
    pub fn policy(&self) -> Arc<Policy> {
        let (mut current, version) = (self.0.policy.lock(), self.engine().0.rules_version.load(Ordering::SeqCst));
        if current.0 != version {
            let config = self.engine().config().unwrap_or_else(|_| self.config().clone());
            *current = (version, Arc::new(Policy::new(self.engine(), self.session(), &config)));
        }
        Arc::clone(&current.1)
    }

    pub(crate) fn models(&self) -> &Models {
        &self.0.models
    }

    /// Whether the rules let a file be shown to the model without asking.
    pub fn may_read(&self, path: &Path) -> bool {
        Effect::reading(self.workspace(), path).iter().all(|effect| self.policy().allows(effect))
    }

    pub fn has_small_model(&self) -> bool {
        self.models().current().is_some_and(|model| model.is_small)
    }

    /// How long a tool's result may be for the model at hand.
    pub fn output_budget(&self) -> usize {
        match self.models().current() {
            Some(model) if model.is_small => SMALL_OUTPUT_BYTES,
            // A window has three or four bytes to the token, so this is about a quarter of it.
            Some(model) => (model.window() as usize).clamp(SMALL_OUTPUT_BYTES, MAX_OUTPUT_BYTES),
            None => MAX_OUTPUT_BYTES,
        }
    }
}
