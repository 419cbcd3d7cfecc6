//! Which model a piece of work uses, and what it has spent.

use std::sync::Arc;

use pairls_llm::{Block, ChosenModel, Message, Model, Prompt, SmallModel, Task};
use pairls_protocol::{ErrorKind, Event, Usage};
use parking_lot::Mutex;

use crate::Context;

#[derive(Default)]
pub(crate) struct Models {
    /// Found at first use. A fallback may take its place.
    current: Mutex<Option<Arc<Model>>>,
    /// For each request, with its cost in US dollars if the price is known.
    spent: Mutex<Vec<(Usage, Option<f64>)>>,
}

impl Models {
    pub(crate) fn current(&self) -> Option<Arc<Model>> {
        self.current.lock().clone()
    }

    pub(crate) fn adopt(&self, model: Model) -> Arc<Model> {
        Arc::clone(self.current.lock().insert(Arc::new(model)))
    }

    pub(crate) fn count(&self, model: &Model, usage: Usage) {
        self.spent.lock().push((usage, model.price.map(|price| price.of(usage))));
    }

    /// The cost is known only if every price is, that of the `present` model too.
    pub(crate) fn spent(&self, present: &Model) -> (Usage, Option<f64>) {
        let (mut total, mut cost) = (Usage::default(), present.price.map(|_| 0.0));
        for (usage, its_cost) in self.spent.lock().iter() {
            total += *usage;
            cost = cost.zip(*its_cost).map(|(so_far, more)| so_far + more);
        }
        (total, cost)
    }
}

impl Context {
    /// The model that `--model` names, else this chat's choice, else the settings', else one that is found.
    pub async fn model(&self) -> anyhow::Result<Arc<Model>> {
        self.model_for(None, false).await
    }

    /// The router goes by the message that begins a turn.
    pub(crate) async fn model_for(&self, message: Option<&str>, has_images: bool) -> anyhow::Result<Arc<Model>> {
        if let Some(model) = self.models().current() {
            return Ok(model);
        }
        let (chosen, last_used) = {
            let history = self.session().journal.history();
            (self.engine().0.options.model.clone().or(history.chosen_model.clone()), history.last_model.clone())
        };
        let (providers, task) = (self.providers(), Task { message, has_images, last_used: &last_used });
        let found = match chosen.clone().or(self.config().get::<ChosenModel>().0) {
            Some(name) => providers.model(&name, &task).await,
            None => providers.discover(&task).await,
        };
        let mut model = found.map_err(|error| ErrorKind::Config.because(error.message))?;
        // A project's settings can name a model too, and that is not the user's word.
        model.may_download = chosen.is_some() && model.route.is_none();
        crate::stopwatch::mark("Model chosen");
        Ok(self.models().adopt(model))
    }

    /// Asks `small_model`, or else the chat's, something aside from the chat. It counts toward the turn's cost.
    pub async fn query(&self, instructions: &str, text: &str) -> anyhow::Result<String> {
        let mut text = text.to_owned();
        self.secrets().mask(&mut text);
        let prompt = Prompt { system: instructions, tools: &[], messages: &[Message::User(text)] };
        let asking = async {
            let mut model = match self.config().get::<SmallModel>().0 {
                Some(name) => Arc::new(self.providers().model(&name, &Task::default()).await?),
                None => self.model().await?,
            };
            loop {
                match model.complete(prompt, &mut drop).await {
                    Err(error) if error.is_outage() => {
                        model = Arc::new(self.providers().first_of(&model.fallbacks).await.or(Err(error))?)
                    }
                    reply => return anyhow::Ok((reply?, model)),
                }
            }
        };
        let (reply, model) =
            self.cancel().run_until_cancelled(asking).await.ok_or_else(|| anyhow::anyhow!("cancelled"))??;
        self.models().count(&model, reply.usage);
        self.session()
            .show(Event::SideRequestFinished { model: model.name(), endpoint: reply.endpoint, usage: reply.usage })
            .await?;
        Ok(Block::text_of(&reply.blocks))
    }
}
