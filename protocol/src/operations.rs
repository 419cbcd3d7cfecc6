//! Whether pairls is ready for work, and what it has done.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

crate::request::requests! {
    "config/check": CheckReadiness => Readiness,
    "telemetry/read": ReadTelemetry => Telemetry,
}

/// Checks what a turn would need. MCP servers are started, but no model is asked and no tool is run.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CheckReadiness {}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Readiness {
    /// Whether no check has failed.
    pub is_ready: bool,
    pub checks: Vec<Check>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    /// Such as `settings`, `model` or `mcp`. Several checks may have the same.
    pub area: String,
    pub state: CheckState,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckState {
    Ok,
    Warning,
    Failed,
}

/// Reads what this process has counted since it started.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReadTelemetry {}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Telemetry {
    /// Whether the counts are sent anywhere, and how that last went.
    pub export: String,
    pub counters: Vec<Counter>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Counter {
    /// The metric's name, less `pairls.`.
    pub name: String,
    /// The values of its attributes, such as a tool's name.
    pub attributes: Vec<String>,
    /// For a duration, the sum in seconds.
    pub value: f64,
}

impl CheckState {
    pub fn of(self, area: &str, detail: impl ToString) -> Check {
        Check { area: area.to_owned(), state: self, detail: detail.to_string() }
    }
}

impl FromIterator<Check> for Readiness {
    fn from_iter<Checks: IntoIterator<Item = Check>>(checks: Checks) -> Self {
        let checks = Vec::from_iter(checks);
        Self { is_ready: checks.iter().all(|check| check.state != CheckState::Failed), checks }
    }
}

impl std::fmt::Display for Readiness {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        for Check { area, state, detail } in &self.checks {
            let mark = match state {
                CheckState::Ok => "ok",
                CheckState::Warning => "warning",
                CheckState::Failed => "FAILED",
            };
            writeln!(formatter, "{mark:9}{area:10}{}", detail.replace('\n', &format!("\n{:19}", "")))?;
        }
        formatter.write_str(if self.is_ready { "Ready." } else { "Not ready." })
    }
}

impl Counter {
    /// The value, with no more digits than a reader needs.
    pub fn amount(&self) -> String {
        match self.value {
            seconds if self.name.ends_with(".duration") => format!("{seconds:.3} s"),
            count if count.fract() == 0.0 => count.to_string(),
            dollars => format!("${dollars:.4}"),
        }
    }
}
