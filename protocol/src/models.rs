//! Providers and their models.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

crate::request::requests! {
    "provider/list": ListProviders => Vec<ProviderInfo>,
    "model/list": ListModels => Vec<ModelInfo>,
}

/// Lists every provider, set up or not.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListProviders {
    /// Whether to contact those that are in use, for their health.
    #[serde(default)]
    pub check: bool,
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
