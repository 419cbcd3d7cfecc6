//! What a turn may spend, with all its subagents.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A turn stops when it reaches any of these, and can be resumed. Its subagents count toward them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Limits {
    /// Requests for a reply.
    pub steps: Option<u64>,
    /// Tokens in and out, cached ones too.
    pub tokens: Option<u64>,
    pub seconds: Option<u64>,
    /// US dollars, at list prices.
    pub usd: Option<f64>,
}

impl Limits {
    /// An amount above 0, as a user writes it.
    pub fn dollars(text: &str) -> Option<f64> {
        text.trim_start_matches('$').parse().ok().filter(|usd: &f64| usd.is_finite() && *usd > 0.0)
    }
    /// These, with `others` for any that is not set.
    pub fn or(self, others: Self) -> Self {
        Self {
            steps: self.steps.or(others.steps),
            tokens: self.tokens.or(others.tokens),
            seconds: self.seconds.or(others.seconds),
            usd: self.usd.or(others.usd),
        }
    }
}

impl std::fmt::Display for Limits {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let counts = [(self.steps, "steps"), (self.tokens, "tokens"), (self.seconds, "s")];
        let counts = counts.into_iter().filter_map(|(limit, unit)| Some(format!("{} {unit}", limit?)));
        let parts: Vec<_> = counts.chain(self.usd.map(|usd| format!("${usd}"))).collect();
        formatter.write_str(&if parts.is_empty() { "none".to_owned() } else { parts.join(", ") })
    }
}

/// What the running turn has spent so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spent {
    pub steps: u64,
    pub tokens: u64,
    /// Null when a model's price is not known.
    pub usd: Option<f64>,
    pub limits: Limits,
}

impl std::fmt::Display for Spent {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let of = |limit: Option<u64>| limit.map(|limit| format!("/{limit}")).unwrap_or_default();
        let Self { steps, tokens, usd, limits } = self;
        write!(formatter, "step {steps}{} · {tokens}{} tokens", of(limits.steps), of(limits.tokens))?;
        usd.zip(limits.usd).map_or(Ok(()), |(usd, limit)| write!(formatter, " · ${usd:.2}/{limit}"))
    }
}
