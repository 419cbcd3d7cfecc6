//! When and how a chat is compacted.

use pairls_config::{Setting, Untrusted};
use schemars::JsonSchema;
use serde::Deserialize;

/// What happens when a chat fills the model's window.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct CompactionSettings {
    /// `false` waits until the provider refuses a request.
    auto: Option<bool>,
    pub(super) strategy: Strategy,
    /// The part of the window at which a summary is made: 0.7 by default, and never less. Null leaves it to `buffer`.
    pub(super) threshold: Option<Fraction>,
    /// The part of the window to leave free when `threshold` is null, if that is more than the longest reply.
    pub(super) buffer: Fraction,
    pub(super) keep: Keep,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Strategy {
    /// A summary takes the place of the older messages.
    Summary,
    /// The work starts afresh from a handover document, when half the window or 90,000 tokens are left.
    Handover,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Keep {
    /// The part of the window that the latest messages may keep after a summary: 0.2 by default.
    pub(super) tokens: Fraction,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline)]
pub(super) struct Fraction(f64);

impl Fraction {
    pub(super) fn of(self, tokens: u64) -> u64 {
        (tokens as f64 * self.0) as u64
    }
}

impl TryFrom<f64> for Fraction {
    type Error = &'static str;

    fn try_from(value: f64) -> Result<Self, Self::Error> {
        (0.0..=1.0).contains(&value).then_some(Self(value)).ok_or("expected a part of the window, from 0 to 1")
    }
}

impl Default for CompactionSettings {
    fn default() -> Self {
        Self {
            auto: None,
            strategy: Strategy::Summary,
            threshold: Some(Fraction(0.7)),
            buffer: Fraction(0.1),
            keep: Keep::default(),
        }
    }
}

impl Default for Keep {
    fn default() -> Self {
        Self { tokens: Fraction(0.2) }
    }
}

impl Setting for CompactionSettings {
    const KEY: &str = "compaction";
    const UNTRUSTED: Untrusted = Untrusted::Anything;
}

impl CompactionSettings {
    pub(crate) fn is_automatic(&self) -> bool {
        self.auto != Some(false)
    }
}

/// An older name for `compaction`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct CompressionAlias {
    /// Stands for `compaction.auto`, unless that is set.
    enabled: Option<bool>,
    /// Stands for `compaction.threshold`, unless that is set.
    auto_threshold: Option<Fraction>,
    /// There is only `default`. `compaction.strategy` has the choices.
    mode: Option<String>,
}

impl Setting for CompressionAlias {
    const KEY: &str = "compression";
    const UNTRUSTED: Untrusted = Untrusted::Anything;
}

impl super::Compactor<'_> {
    pub(crate) fn settings(&self) -> CompactionSettings {
        let config = self.0.config();
        let (settings, CompressionAlias { enabled, auto_threshold, mode }): (CompactionSettings, _) =
            (config.get(), config.get());
        if let Some(mode) = mode.filter(|mode| mode != "default") {
            self.0
                .project()
                .warn(format!("`compression.mode` has no `{mode}`, and is ignored; see `compaction.strategy`"));
        }
        let has_threshold =
            config.values().get(CompactionSettings::KEY).is_some_and(|own| own.get("threshold").is_some());
        let threshold = auto_threshold.filter(|_| !has_threshold).or(settings.threshold);
        CompactionSettings { auto: settings.auto.or(enabled), threshold, ..settings }
    }
}
