//! Providers and their models.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Usage, View, code_span};

crate::request::requests! {
    "provider/list": ListProviders => Vec<ProviderInfo>,
    "provider/test": TestProvider => Trial,
    "model/list": ListModels => Vec<ModelInfo>,
}

/// Lists every provider, set up or not.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListProviders {
    /// Whether to contact those that are in use, for their health.
    #[serde(default)]
    pub check: bool,
}

/// Plays a short real conversation with a model, or says what that would cost.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct TestProvider {
    /// `provider/model`, or a provider's name. Without it, the model that a new chat would use.
    #[serde(default)]
    pub model: Option<String>,
    /// Without it, nothing is sent to the model, and the trial has only an estimate.
    #[serde(default)]
    pub run: bool,
}

/// Asks one provider for its models, or all that are in use.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListModels {
    #[serde(default)]
    pub provider: Option<String>,
    /// Whether to fetch the catalogue of windows and prices first.
    #[serde(default)]
    pub refresh: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ProviderInfo {
    pub name: String,
    pub description: String,
    /// What the user must do before it can be used.
    pub missing: Option<String>,
    /// Only if it was checked.
    pub health: Option<Health>,
    /// What the check found.
    pub detail: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Healthy,
    /// Slow, overloaded, or without models.
    Degraded,
    Unhealthy,
}

/// What is not known is null.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelInfo {
    /// `provider/model`.
    pub name: String,
    /// In tokens.
    pub window: Option<u64>,
    /// US dollars per million tokens.
    pub input_price: Option<f64>,
    pub output_price: Option<f64>,
    pub images: Option<bool>,
    pub thinks: Option<bool>,
    /// What choosing it would agree to, such as a download.
    pub note: Option<String>,
}

/// A report that can be shared: it holds no key, and nothing of a project.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trial {
    /// That of pairls.
    pub version: String,
    pub model: String,
    /// The wire format.
    pub format: String,
    pub usage: Usage,
    /// Null if the price is not known.
    pub cost_usd: Option<f64>,
    /// Empty for an estimate.
    pub checks: Vec<Check>,
    /// Retries, and changes that the provider demanded of the requests.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    pub name: String,
    pub verdict: Verdict,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    /// The provider took the request, but the answer was not the expected one.
    Doubtful,
    Failed,
    Skipped,
}

impl Trial {
    pub fn estimate(&self) -> String {
        let notes: String = self.notes.iter().map(|note| format!(" It needs this first: {note}.")).collect();
        format!("The test sends {} up to eight short requests: about {}.{notes}", self.model, self.amount())
    }

    pub fn has_failed(&self) -> bool {
        self.checks.iter().any(|check| check.verdict == Verdict::Failed)
    }

    pub fn to_markdown(&self) -> String {
        let row = |check: &Check| {
            vec![check.name.clone(), format!("{:?}", check.verdict).to_lowercase(), check.detail.clone()]
        };
        let table = View::Table {
            columns: ["Check", "Result", "Detail"].map(str::to_owned).into(),
            rows: self.checks.iter().map(row).collect(),
        };
        let heading =
            format!("pairls {} with {}, in the format `{}`", self.version, code_span(&self.model), self.format);
        let notes: String = self.notes.iter().map(|note| format!("\n- {}", code_span(note))).collect();
        format!("{heading}\n\n{}\n\nThe test used {}.{notes}", table.to_markdown().trim_end(), self.amount())
    }

    fn amount(&self) -> String {
        let cost = match self.cost_usd {
            None => "at a price that pairls does not know".to_owned(),
            Some(0.0) => "at no cost".to_owned(),
            Some(cost) => format!("for ${cost:.3}"),
        };
        format!("{} tokens in and {} out, {cost}", self.usage.prompt_tokens(), self.usage.output_tokens)
    }
}

impl ProviderInfo {
    pub fn state(&self) -> String {
        match (&self.missing, self.health.zip(self.detail.as_ref())) {
            (Some(missing), _) => format!("to use it, {missing}"),
            (None, Some((health, detail))) => format!("{}: {detail}", format!("{health:?}").to_lowercase()),
            (None, None) => String::new(),
        }
    }
}

impl ModelInfo {
    /// All but its name, in a line.
    pub fn summary(&self) -> String {
        let window = self.window.map(|tokens| format!("{}k window", tokens / 1000));
        let rounded = |price: f64| (price * 1000.0).round() / 1000.0;
        let price = self
            .input_price
            .zip(self.output_price)
            .map(|(input, output)| format!("${} in, ${} out", rounded(input), rounded(output)));
        let abilities = [(self.images, "images"), (self.thinks, "thinking")]
            .map(|(has, name)| (has == Some(true)).then(|| name.to_owned()));
        [self.note.clone(), window, price].into_iter().chain(abilities).flatten().collect::<Vec<_>>().join(" · ")
    }
}
