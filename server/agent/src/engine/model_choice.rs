//! Which model a piece of work uses, and what it has spent.

use std::{
    sync::{Arc, OnceLock},
    time::Instant,
};

use anyhow::Context as _;
use pairls_llm::{Model, Task};
use pairls_protocol::{CostSummary, ErrorKind, Event, Usage};
use parking_lot::Mutex;

use crate::{
    engine::{Context, SideAnswer},
    permission::Agent,
};

pub(crate) struct ModelUse {
    /// Found at first use. A fallback may take its place.
    current: Mutex<Option<Arc<Model>>>,
    /// The name of one to find ahead of the chat's.
    preferred: OnceLock<String>,
    /// By this work and its subagents, with the cost in US dollars if every price is known.
    spent: Mutex<(Usage, Option<f64>)>,
    started: Instant,
}

impl Default for ModelUse {
    fn default() -> Self {
        Self {
            current: Mutex::default(),
            preferred: OnceLock::new(),
            spent: Mutex::new((Usage::default(), Some(0.0))),
            started: Instant::now(),
        }
    }
}

impl ModelUse {
    pub(crate) fn current(&self) -> Option<Arc<Model>> {
        self.current.lock().clone()
    }

    pub(crate) fn prefer(&self, name: String) {
        let _ = self.preferred.set(name);
    }

    pub(crate) fn adopt(&self, model: Model) -> Arc<Model> {
        Arc::clone(self.current.lock().insert(Arc::new(model)))
    }

    /// The cost is known only if every price is, that of the `present` model too.
    pub(crate) fn spent(&self, present: &Model) -> (Usage, Option<f64>) {
        let (usage, cost) = *self.spent.lock();
        (usage, present.price.and(cost))
    }
}

impl Context {
    pub(crate) fn count(&self, model: &Model, usage: Usage) {
        for context in self.lineage() {
            let (total, cost) = &mut *context.model_use().spent.lock();
            *total += usage;
            *cost = cost.zip(model.price).map(|(so_far, price)| so_far + price.of(usage));
        }
    }

    pub(crate) fn cost(&self, model: &Model) -> CostSummary {
        let (usage, cost_usd) = self.model_use().spent(model);
        CostSummary {
            model: model.name(),
            usage,
            cost_usd,
            duration_ms: self.model_use().started.elapsed().as_millis() as u64,
        }
    }

    /// The first there is of: `--model`, the turn's role's, the chat's choice, its agent's, the settings', one that is found.
    ///
    /// A subagent has its parent's, unless it is another agent with a model of its own.
    #[crate::boxed]
    pub async fn model(&self) -> anyhow::Result<Arc<Model>> {
        self.model_for(None, false).await
    }

    /// The router goes by the message that begins a turn.
    pub(crate) async fn model_for(&self, message: Option<&str>, has_images: bool) -> anyhow::Result<Arc<Model>> {
        if let Some(model) = self.model_use().current() {
            return Ok(model);
        }
        let policy = self.policy();
        let agent = &policy.without_role().agent;
        let parent = self.parent().filter(|parent| agent.model.is_none() || parent.policy().agent.name == agent.name);
        if let Some(model) = parent.and_then(|parent| parent.model_use().current()) {
            return Ok(self.model_use().adopt(Model::clone(&model)));
        }
        let (chosen, last_used) = {
            let history = self.session().log.history();
            let named = self.project().options.model.clone().filter(|_| self.parent().is_none());
            (named.or(history.chosen_model.clone()), history.last_model.clone())
        };
        let task = Task { message, has_images, last_used: &last_used };
        let preferred = self.model_use().preferred.get();
        let found = match preferred.or(chosen.as_ref()) {
            Some(name) => self.models().providers().model(name, &task).await,
            None => self.models().usual_for(agent, &task).await,
        };
        let whose = preferred.map(|name| format!("the command's model is {name}: ")).unwrap_or_default();
        let mut model = found.map_err(|error| ErrorKind::Config.because(whose + &error.message))?;
        // A project's settings can name a model too, and that is not the user's word.
        model.may_download = chosen.is_some() && preferred.is_none() && model.route.is_none();
        crate::stopwatch::mark("Model chosen");
        Ok(self.model_use().adopt(model))
    }

    /// A helper's own model, else `small_model`. `None` leaves it to the chat's.
    #[crate::boxed]
    pub async fn side_model(&self, helper: &Agent) -> anyhow::Result<Option<Arc<Model>>> {
        self.models().for_helper(helper).await
    }

    /// Asks `small_model`, or else the chat's, something aside from the chat. It counts toward the turn's cost.
    #[crate::boxed]
    pub async fn query(&self, instructions: &str, text: &str) -> anyhow::Result<String> {
        let model = match self.side_model(&Agent::default()).await? {
            Some(model) => model,
            None => self.model().await?,
        };
        self.query_model(model, instructions, text).await
    }

    #[crate::boxed]
    pub async fn query_model(&self, model: Arc<Model>, instructions: &str, text: &str) -> anyhow::Result<String> {
        let asking = self.cancel().run_until_cancelled(self.models().ask(model, instructions, text));
        let SideAnswer { text, model, endpoint, usage, .. } = asking.await.context("cancelled")??;
        self.count(&model, usage);
        self.session().show(Event::SideRequestFinished { model: model.name(), endpoint, usage }).await?;
        Ok(text)
    }
}
