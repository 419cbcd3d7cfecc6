//! The provider that is none: it sorts a message into one of four tiers, and hands the turn to that tier's model.

mod classifier;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Error, Model, Provider, Providers, discovery::Listing, facts::Facts, host::Host};

#[derive(Debug, Clone)]
pub struct Route {
    /// Such as `SIMPLE`.
    pub tier: String,
    pub why: String,
}

/// What a model is wanted for.
#[derive(Debug, Clone, Copy, Default)]
pub struct Task<'a> {
    /// `None` when a turn goes on, or none is about to begin.
    pub message: Option<&'a str>,
    pub has_images: bool,
    /// The name of the model that the chat last used, if any.
    pub last_used: &'a str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Tier {
    #[serde(alias = "simple")]
    Simple,
    #[serde(alias = "medium")]
    Medium,
    #[serde(alias = "complex")]
    Complex,
    #[serde(alias = "reasoning")]
    Reasoning,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub(crate) struct TierSettings {
    /// The first that can be used is, and the others take over if it is down.
    models: Vec<Member>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a model's name, or an object with its `provider` and `model`")]
enum Member {
    Name(String),
    Parts { provider: String, model: String },
}

impl TierSettings {
    fn names(&self) -> impl Iterator<Item = String> {
        self.models.iter().map(|member| match member {
            Member::Name(name) => name.clone(),
            Member::Parts { provider, model } => format!("{provider}/{model}"),
        })
    }
}

pub(crate) struct Router;

#[async_trait]
impl Host for Router {
    fn missing(&self, router: &Provider) -> Option<String> {
        let is_set_up = router.settings.tiers.values().any(|tier| !tier.models.is_empty());
        (!is_set_up).then(|| "list its models under provider.router.tiers".to_owned())
    }

    fn serving(&self, _: &Provider, _: &str) -> Result<Provider, Error> {
        Err(Error::fatal("the router cannot be a tier's model, or a fallback"))
    }

    async fn list(&self, _: &Provider) -> Result<Listing, Error> {
        Ok(vec![("auto".to_owned(), Facts::default())])
    }
}

impl Providers {
    pub(crate) async fn route(&self, router: &Provider, task: &Task<'_>) -> Result<Model, Error> {
        let tiers = &router.settings.tiers;
        // A model in several tiers counts for the one in which it comes soonest.
        let places = tiers
            .iter()
            .filter_map(|(tier, settings)| Some((settings.names().position(|name| name == task.last_used)?, *tier)));
        let last = places.min().map(|(_, tier)| tier);
        let message = task.message.filter(|message| last.is_none() || !classifier::only_goes_on(message));
        let (wanted, why) = match (message, last) {
            (Some(message), _) => classifier::classify(message, task.has_images),
            (None, Some(last)) => (last, "the work goes on".to_owned()),
            (None, None) => (Tier::Medium, "there is no message yet".to_owned()),
        };
        // A tier that has no model borrows from above, and only then from below.
        let nearest = tiers.range(wanted..).chain(tiers.range(..wanted).rev());
        let mut names: Vec<_> = nearest.flat_map(|(_, settings)| settings.names()).collect();
        names.sort_by_key(|name| message.is_some() || name != task.last_used);
        let mut seen = std::collections::HashSet::new();
        names.retain(|name| seen.insert(name.clone()));
        let mut model = self.first_of(&names).await?;
        while task.has_images && !model.sees_images {
            let Ok(next) = self.first_of(&model.fallbacks).await else { break };
            model = next;
        }
        Ok(Model { route: Some(Route { tier: format!("{wanted:?}").to_uppercase(), why }), ..model })
    }
}
