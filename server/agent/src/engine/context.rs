//! One piece of work in one session.

use std::{
    path::Path,
    sync::{Arc, atomic::Ordering},
};

use pairls_config::Config;
use pairls_protocol::SessionId;
use pairls_workspace::Workspace;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{budget::Budget, model_choice::ModelUse, settings::Settings};
use crate::{
    engine::{AnyInterceptor, Engine, Feature, Models, Project},
    log::Secrets,
    permission::{Circumstances, Effect, Policy},
    session::Session,
};

/// No tool result is longer.
const MAX_OUTPUT_BYTES: usize = 50_000;
/// About as much as a small model reads in a few minutes on a laptop's CPU.
const SMALL_OUTPUT_BYTES: usize = 8_000;

/// One piece of work in one session, such as a turn or a slash command, with the settings as they were at its start.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    session: Arc<Session>,
    /// For a subagent: the work that it is part of.
    parent: Option<Context>,
    models: Models,
    model_use: ModelUse,
    /// With the project's count of changes to the rules when it was made.
    policy: Mutex<(u64, Arc<Policy>)>,
    budget: Arc<Budget>,
    cancel: CancellationToken,
}

impl Engine {
    /// For a look at a session, under the cached settings.
    #[crate::boxed]
    pub async fn context(&self, session: &Arc<Session>) -> anyhow::Result<Context> {
        Context::under(self, session, self.cached_settings()).await
    }

    /// For work that belongs to no chat: the settings and rules that a new one would have.
    #[crate::boxed]
    pub async fn without_chat(&self) -> anyhow::Result<Context> {
        self.context(&Arc::new(self.blank_session(SessionId(super::fresh_id())))).await
    }
}

impl Context {
    /// Reads the settings afresh.
    pub(crate) async fn new(project: &Arc<Project>, session: &Arc<Session>) -> anyhow::Result<Self> {
        Self::under(project, session, project.fresh_settings()).await
    }

    async fn under(
        project: &Arc<Project>,
        session: &Arc<Session>,
        settings: impl Future<Output = anyhow::Result<Arc<Settings>>>,
    ) -> anyhow::Result<Self> {
        let (version, settings) = (project.rules_version.load(Ordering::SeqCst), settings.await?);
        Ok(Self(Arc::new(Shared {
            policy: Mutex::new((version, policy_of(project, session, &settings.config))),
            models: Models { project: Arc::clone(project), settings },
            model_use: ModelUse::default(),
            budget: Arc::default(),
            parent: None,
            session: Arc::clone(session),
            cancel: project.stopping().child_token(),
        })))
    }

    pub(crate) fn for_subagent(&self, session: &Arc<Session>) -> Self {
        let version = self.0.policy.lock().0;
        Self(Arc::new(Shared {
            session: Arc::clone(session),
            parent: Some(self.clone()),
            models: self.0.models.clone(),
            model_use: ModelUse::default(),
            // A count that is out of date has the rules read at their first use.
            policy: Mutex::new((version.wrapping_sub(1), self.policy())),
            budget: Arc::clone(&self.0.budget),
            cancel: self.cancel().child_token(),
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

    pub fn project(&self) -> &Arc<Project> {
        &self.0.models.project
    }

    pub fn session(&self) -> &Arc<Session> {
        &self.0.session
    }

    pub fn workspace(&self) -> &Workspace {
        self.0.session.workspace()
    }

    pub fn config(&self) -> &Config {
        self.0.models.config()
    }

    pub fn cancel(&self) -> &CancellationToken {
        &self.0.cancel
    }

    pub(crate) fn model_use(&self) -> &ModelUse {
        &self.0.model_use
    }

    /// Whether there is a user to answer this work's prompts.
    pub fn is_attended(&self) -> bool {
        self.project().is_attended() && !self.session().is_left_alone()
    }

    pub(super) fn features(&self) -> impl Iterator<Item = &Feature> {
        let is_in_copy = self.session().is_in_subagents_copy();
        self.project().features.iter().filter(move |feature| !(is_in_copy && feature.is_only_in_project))
    }

    pub(crate) fn interceptors(&self) -> Vec<&dyn AnyInterceptor> {
        self.features().flat_map(|feature| &feature.interceptors).map(Box::as_ref).collect()
    }

    pub fn secrets(&self) -> &Secrets {
        self.project().secrets()
    }

    /// The rules as they are now. Unlike other settings, a change that pairls makes to them applies within a turn.
    pub fn policy(&self) -> Arc<Policy> {
        let (mut current, version) = (self.0.policy.lock(), self.project().rules_version.load(Ordering::SeqCst));
        if current.0 != version {
            let config = self.project().config();
            *current = (version, policy_of(self.project(), self.session(), config.as_deref().unwrap_or(self.config())));
        }
        Arc::clone(&current.1)
    }

    pub(crate) fn models(&self) -> &Models {
        &self.0.models
    }

    /// Whether one of pairls's own variables holds a provider's key, in use or not.
    pub fn is_key_variable(&self, name: &str, value: &str) -> bool {
        self.models().providers().is_key_variable(name, value.trim())
    }

    /// Whether the rules let a file be shown to the model without asking.
    pub fn may_read(&self, path: &Path) -> bool {
        Effect::reading(self.workspace(), path).iter().all(|effect| self.policy().allows(effect))
    }

    pub fn has_small_model(&self) -> bool {
        self.model_use().current().is_some_and(|model| model.is_small)
    }

    /// How long a tool's result may be for the model at hand.
    pub fn output_budget(&self) -> usize {
        match self.model_use().current() {
            Some(model) if model.is_small => SMALL_OUTPUT_BYTES,
            // A window has three or four bytes to the token, so this is about a quarter of it.
            Some(model) => (model.window() as usize).clamp(SMALL_OUTPUT_BYTES, MAX_OUTPUT_BYTES),
            None => MAX_OUTPUT_BYTES,
        }
    }
}

fn policy_of(project: &Project, session: &Session, config: &Config) -> Arc<Policy> {
    Arc::new(Policy::new(&Circumstances {
        workspace: session.workspace(),
        environment: project.environment(),
        config,
        says_yes: project.options.says_yes,
        chat: session.choices_for_rules(),
    }))
}
