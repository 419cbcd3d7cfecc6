//! Turns events into totals. An attribute is a model, a built-in tool or a fixed word, and never a user's text.

use std::{
    collections::{BTreeMap, HashMap},
    time::{Instant, SystemTime},
};

use pairls_protocol::{Event, SessionId, Usage, operations::Counter};

/// The upper ends of the buckets that durations fall in, in seconds.
pub(super) const BOUNDS: [f64; 9] = [0.01, 0.1, 0.5, 1.0, 5.0, 15.0, 60.0, 300.0, 1800.0];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Metric {
    pub(super) name: &'static str,
    pub(super) unit: &'static str,
}

pub(super) const SECONDS: &str = "s";
const TURNS: Metric = Metric { name: "turns", unit: "{turn}" };
const TURN_TIME: Metric = Metric { name: "turn.duration", unit: SECONDS };
const REQUESTS: Metric = Metric { name: "model.requests", unit: "{request}" };
const TOKENS: Metric = Metric { name: "tokens", unit: "{token}" };
const COST: Metric = Metric { name: "cost", unit: "{USD}" };
const CALLS: Metric = Metric { name: "tool.calls", unit: "{call}" };
const CALL_TIME: Metric = Metric { name: "tool.duration", unit: SECONDS };
const PERMISSIONS: Metric = Metric { name: "permissions", unit: "{prompt}" };
const FILES: Metric = Metric { name: "files.changed", unit: "{file}" };
const SUBAGENTS: Metric = Metric { name: "subagents", unit: "{subagent}" };
const COMPACTIONS: Metric = Metric { name: "compactions", unit: "{compaction}" };

pub(super) type Attributes = Vec<(&'static str, String)>;

#[derive(Default)]
pub(super) struct Total {
    pub(super) sum: f64,
    pub(super) buckets: [u64; BOUNDS.len() + 1],
}

pub(super) struct Meter {
    pub(super) since: SystemTime,
    /// Tells this process's totals from another's.
    pub(super) instance: u64,
    pub(super) totals: BTreeMap<Metric, BTreeMap<Attributes, Total>>,
    running: HashMap<SessionId, Turn>,
}

#[derive(Default)]
struct Turn {
    model: String,
    /// When each open call was asked for.
    calls: HashMap<String, Instant>,
}

impl Default for Meter {
    fn default() -> Self {
        Self { since: SystemTime::now(), instance: fastrand::u64(..), totals: BTreeMap::new(), running: HashMap::new() }
    }
}

impl Meter {
    pub(super) fn count(&mut self, session: &SessionId, event: &Event, is_built_in: impl Fn(&str) -> bool) {
        // A chat's turn and cost include its subagents'.
        let is_chat = !session.0.contains('.');
        match event {
            Event::TurnStarted { driver } => {
                self.running.insert(session.clone(), Turn { model: driver.clone().into(), calls: HashMap::new() });
            }
            Event::ReplyFinished { usage, .. } => {
                self.count_request(
                    &self.running.get(session).map(|turn| turn.model.clone()).unwrap_or_default(),
                    usage,
                );
            }
            Event::SideRequestFinished { model, usage, .. } => self.count_request(model, usage),
            Event::ToolRequested { id, .. } => {
                self.running.get_mut(session).map(|turn| turn.calls.insert(id.clone(), Instant::now()));
            }
            Event::ToolExecuted { id, name, is_error, .. } => {
                // A model can make a name up.
                let tool = ("tool", if is_built_in(name) { name } else { "other" });
                self.add(CALLS, &[tool, ("result", if *is_error { "failed" } else { "ok" })], 1.0);
                if let Some(asked) = self.running.get_mut(session).and_then(|turn| turn.calls.remove(id)) {
                    self.add(CALL_TIME, &[tool], asked.elapsed().as_secs_f64());
                }
            }
            Event::PermissionReplied { decision, .. } => self.add(PERMISSIONS, &[("decision", &word(decision))], 1.0),
            Event::FilesChanged { paths } => self.add(FILES, &[], paths.len() as f64),
            Event::SubagentStarted { .. } => self.add(SUBAGENTS, &[], 1.0),
            Event::Compacted(compaction) => self.add(COMPACTIONS, &[("method", &word(compaction.method))], 1.0),
            Event::RunCostSummary(summary) if is_chat => {
                self.add(TURN_TIME, &[], summary.duration_ms as f64 / 1000.0);
                summary.cost_usd.into_iter().for_each(|cost| self.add(COST, &[("model", &summary.model)], cost));
            }
            Event::TurnFinished { outcome, .. } => {
                self.running.remove(session);
                self.add(TURNS, &[("outcome", &word(outcome))], f64::from(u8::from(is_chat)));
            }
            _ => {}
        }
    }

    fn count_request(&mut self, model: &str, usage: &Usage) {
        self.add(REQUESTS, &[("model", model)], 1.0);
        for (kind, tokens) in [
            ("input", usage.input_tokens),
            ("output", usage.output_tokens),
            ("cache_read", usage.cache_read_tokens),
            ("cache_write", usage.cache_write_tokens),
        ] {
            self.add(TOKENS, &[("model", model), ("type", kind)], tokens as f64);
        }
    }

    fn add(&mut self, metric: Metric, attributes: &[(&'static str, &str)], amount: f64) {
        if amount > 0.0 || metric.unit == SECONDS {
            let attributes = attributes.iter().map(|(name, value)| (*name, (*value).to_owned())).collect();
            let total = self.totals.entry(metric).or_default().entry(attributes).or_default();
            total.sum += amount;
            total.buckets[BOUNDS.partition_point(|bound| *bound < amount)] += 1;
        }
    }

    pub(super) fn counters(&self) -> Vec<Counter> {
        let of_metric = |(metric, totals): (&Metric, &BTreeMap<Attributes, Total>)| -> Vec<_> {
            let counter = |(attributes, total): (&Attributes, &Total)| Counter {
                name: metric.name.to_owned(),
                attributes: attributes.iter().map(|(_, value)| value.clone()).collect(),
                value: total.sum,
            };
            totals.iter().map(counter).collect()
        };
        self.totals.iter().flat_map(of_metric).collect()
    }
}

/// A variant's name, as the protocol spells it.
fn word(variant: impl serde::Serialize) -> String {
    serde_json::to_value(variant).unwrap_or_default().as_str().unwrap_or_default().to_owned()
}
