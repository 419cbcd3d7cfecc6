//! A model that is ready to be asked.

use crate::{
    Level, Limit, Price, Provider, Thinking,
    facts::Facts,
    settings::{Api, StreamSettings},
};

/// The window that is assumed when nothing tells it.
const DEFAULT_WINDOW: u64 = 128_000;

#[derive(Debug, Clone)]
pub struct Model {
    pub provider: Provider,
    /// The provider's name for it.
    pub id: String,
    /// Its name in the settings, which is its id unless they give it another.
    pub alias: String,
    pub limit: Limit,
    pub price: Option<Price>,
    /// A small model gets a compact prompt, and each of its replies is forced to be one valid call.
    pub is_small: bool,
    pub sees_images: bool,
    pub thinking: Thinking,
    /// The levels of thinking that it takes, if that is known.
    pub levels: Option<Vec<Level>>,
    /// If the router chose it.
    pub route: Option<crate::Route>,
    /// The names of the models that take over if it is down, the first first.
    pub fallbacks: Vec<String>,
    /// Whether the user has agreed to what [`Self::download`] describes.
    pub may_download: bool,
    pub(crate) api: Api,
    pub(crate) is_claude: bool,
    pub(crate) is_budgeted: bool,
    pub(crate) stream: StreamSettings,
}

/// Few lists say which models take a budget, and no new ones do.
fn is_of_budget_era(id: &str) -> bool {
    let id = id.replace('.', "-") + "-";
    let is_old_claude =
        ["claude-3", "-4-5-", "-4-1-", "-4-0-", "-4-20"].iter().any(|mark| id.contains(mark)) || id.ends_with("-4-");
    (id.contains("claude") && is_old_claude) || id.contains("gemini-2-")
}

impl Model {
    pub(crate) fn new(provider: Provider, alias: &str, facts: Facts, stream: StreamSettings) -> Self {
        let id = facts.id.as_deref().unwrap_or(alias);
        let api = facts.api.unwrap_or(provider.api);
        Self {
            id: id.to_owned(),
            alias: alias.to_owned(),
            is_claude: id.contains("claude") || facts.like.is_some_and(|like| like.contains("claude")),
            limit: facts.limit,
            price: facts.cost,
            // The other formats cannot force a reply to fit a schema of this kind.
            is_small: facts.small == Some(true) && matches!(api, Api::Chat | Api::Ollama),
            sees_images: facts.images != Some(false),
            thinking: facts.thinking.or(provider.settings.thinking).unwrap_or_default(),
            levels: facts.levels,
            route: None,
            fallbacks: Vec::new(),
            may_download: false,
            is_budgeted: facts.budgeted.unwrap_or_else(|| is_of_budget_era(id)),
            api,
            stream,
            provider,
        }
    }

    /// `provider/model`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.provider.name, self.alias)
    }

    pub fn window(&self) -> u64 {
        self.limit.context.unwrap_or(DEFAULT_WINDOW)
    }

    /// The level that is asked for: the user's, or the nearest that the model takes.
    pub fn level(&self) -> Level {
        let wish = match self.thinking {
            Thinking { enabled: Some(false), .. } => Level::Off,
            // Such a model does not think unless it is given a budget.
            Thinking { level: Level::Auto, enabled, budget_tokens }
                if self.is_budgeted && (enabled.is_some() || budget_tokens.is_some()) =>
            {
                Level::Medium
            }
            Thinking { level, .. } => level,
        };
        let Some(levels) = self.levels.as_ref().filter(|_| wish != Level::Auto) else { return wish };
        levels.iter().filter(|level| **level >= wish).min().or(levels.iter().max()).copied().unwrap_or_default()
    }

    /// Whether it is known to, so that asking to see its reasoning is safe.
    pub(crate) fn thinks(&self) -> bool {
        self.levels.as_ref().is_some_and(|levels| !levels.is_empty())
    }

    pub(crate) fn budget(&self) -> u64 {
        self.thinking.budget_tokens.unwrap_or(match self.level() {
            Level::Low | Level::Off => 2_048,
            Level::Medium | Level::Auto => 8_192,
            Level::High => 24_576,
        })
    }
}
