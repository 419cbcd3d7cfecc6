//! What a turn has spent with its subagents, and when it must stop.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, Instant},
};

use anyhow::ensure;
use pairls_config::{Setting, Untrusted};
use pairls_llm::Model;
use pairls_protocol::{Event, Limits, Spent};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{engine::Context, log::Autopilot};

const AUTOPILOT_STEPS: u64 = 50;

/// What each turn may spend. There is no limit by default, except 50 steps on autopilot.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct TurnLimits(Limits);

impl Setting for TurnLimits {
    const KEY: &str = "limits";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

/// One for a turn and all its subagents.
pub(crate) struct Budget {
    started: Instant,
    steps: AtomicU64,
    reason_to_stop: Mutex<Option<String>>,
}

impl Default for Budget {
    fn default() -> Self {
        Self { started: Instant::now(), steps: AtomicU64::new(0), reason_to_stop: Mutex::default() }
    }
}

impl Context {
    /// Autopilot's come first, then the command line's, then the settings'.
    pub fn limits(&self) -> Limits {
        let usual = self.project().options.limits.or(self.config().get::<TurnLimits>().0);
        match self.session().choice::<Autopilot>().0 {
            Some(own) => own.or(usual).or(Limits { steps: Some(AUTOPILOT_STEPS), ..Limits::default() }),
            None => usual,
        }
    }

    /// Ends the turn and its subagents, as limited, once the running calls have their results. The user can resume it.
    pub fn stop_turn(&self, reason: String) {
        self.budget().reason_to_stop.lock().get_or_insert(reason);
    }

    pub(crate) fn reason_to_stop(&self) -> Option<String> {
        self.budget().reason_to_stop.lock().clone()
    }

    /// Whether this work is being cut short, by the user or by a limit.
    pub fn is_stopping(&self) -> bool {
        self.cancel().is_cancelled() || self.reason_to_stop().is_some()
    }

    /// Counts a request that is about to be made. Returns why it may not be, if a limit has been reached.
    pub(crate) async fn take_step(&self, model: &Model) -> anyhow::Result<Option<String>> {
        let (limits, budget) = (self.limits(), self.budget());
        let (usage, usd) = self.root().model_use().spent(model);
        ensure!(
            usd.is_some() || limits.usd.is_none(),
            "there is a limit on cost, but a model's price is not known; set `provider.{}.models.{}.cost`",
            model.provider.name,
            model.alias
        );
        let steps = budget.steps.fetch_add(1, Ordering::SeqCst) + 1;
        let spent = Spent { steps, tokens: usage.prompt_tokens().saturating_add(usage.output_tokens), usd, limits };
        if let Some(limit) = reached(spent, budget.started.elapsed()) {
            self.stop_turn(format!("the turn has reached its limit of {limit}"));
        } else if limits != Limits::default() {
            self.session().chat().show(Event::BudgetUsed(spent)).await?;
        }
        Ok(self.reason_to_stop())
    }

    /// Time is the one limit that cannot wait for the next step.
    pub(crate) async fn cancel_when_time_is_up(&self) -> std::convert::Infallible {
        if let Some(seconds) = self.limits().seconds.filter(|_| self.parent().is_none()) {
            tokio::time::sleep(Duration::from_secs(seconds).saturating_sub(self.budget().started.elapsed())).await;
            self.stop_turn(format!("the turn has reached its limit of {seconds} s"));
            self.cancel().cancel();
        }
        std::future::pending().await
    }
}

/// Those of the limits that have been reached. `steps` includes the one that is about to be taken.
fn reached(Spent { steps, tokens, usd, limits }: Spent, elapsed: Duration) -> Option<Limits> {
    let reached = Limits {
        steps: limits.steps.filter(|limit| steps > *limit),
        tokens: limits.tokens.filter(|limit| tokens >= *limit),
        seconds: limits.seconds.filter(|limit| elapsed.as_secs() >= *limit),
        usd: limits.usd.filter(|limit| usd.is_some_and(|usd| usd > 0.0 && usd >= *limit)),
    };
    (reached != Limits::default()).then_some(reached)
}
