//! What is known of a model, from the settings, its provider or the catalogue.

use pairls_protocol::Usage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::settings::Api;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Facts {
    /// The name that the provider is sent, if it is not the one that the model has here.
    pub(crate) id: Option<String>,
    pub(crate) limit: Limit,
    pub(crate) cost: Option<Price>,
    /// Whether to use the compact prompt and force each reply to be one valid call.
    pub(crate) small: Option<bool>,
    /// Whether it can see images.
    pub(crate) images: Option<bool>,
    /// The wire format, if it is not the provider's.
    pub(crate) api: Option<Api>,
    pub(crate) thinking: Option<Thinking>,
    /// The levels of thinking that it takes. None means that it does not think.
    pub(crate) levels: Option<Vec<Level>>,
    /// Whether it takes a budget of tokens for thinking, rather than a level.
    pub(crate) budgeted: Option<bool>,
    /// The model of the catalogue that it is, such as `openai/gpt-5.5` for a deployment of that.
    pub(crate) like: Option<String>,
}

impl Facts {
    /// These, with `other` filling what they leave open.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            id: self.id.or(other.id),
            limit: Limit {
                context: self.limit.context.or(other.limit.context),
                output: self.limit.output.or(other.limit.output),
            },
            cost: self.cost.or(other.cost),
            small: self.small.or(other.small),
            images: self.images.or(other.images),
            api: self.api.or(other.api),
            thinking: self.thinking.or(other.thinking),
            levels: self.levels.or(other.levels),
            budgeted: self.budgeted.or(other.budgeted),
            like: self.like.or(other.like),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Limit {
    /// The window, in tokens.
    pub context: Option<u64>,
    /// The longest reply, in tokens.
    pub output: Option<u64>,
}

/// US dollars per million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// The input price if absent.
    pub cache_read: Option<f64>,
    /// The input price if absent.
    pub cache_write: Option<f64>,
}

impl Price {
    pub fn of(&self, usage: Usage) -> f64 {
        let parts = [
            (usage.input_tokens, self.input),
            (usage.output_tokens, self.output),
            (usage.cache_read_tokens, self.cache_read.unwrap_or(self.input)),
            (usage.cache_write_tokens, self.cache_write.unwrap_or(self.input)),
        ];
        parts.iter().map(|&(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6
    }
}

/// How much the model reasons before it answers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Thinking {
    /// `false` is the same as the level `off`.
    pub enabled: Option<bool>,
    pub level: Level,
    /// For a model that takes a budget. By default it follows from the level.
    pub budget_tokens: Option<u64>,
}

/// `auto` leaves it to the model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    #[default]
    Auto,
    Off,
    Low,
    Medium,
    High,
}

impl Level {
    pub const ALL: [Self; 5] = [Self::Auto, Self::Off, Self::Low, Self::Medium, Self::High];

    pub fn name(self) -> &'static str {
        ["auto", "off", "low", "medium", "high"][self as usize]
    }

    /// OpenAI's name, which most hosts have taken over.
    pub(crate) fn effort(self) -> &'static str {
        if self == Self::Off { "none" } else { self.name() }
    }

    /// The levels of a model of which only this much is known.
    pub(crate) fn all_if(thinks: bool, can_stop: bool) -> Vec<Self> {
        Self::ALL.into_iter().filter(|level| thinks && *level >= if can_stop { Self::Off } else { Self::Low }).collect()
    }
}
