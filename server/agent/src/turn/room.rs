//! Keeps a turn inside its model's window, and knows when that is hopeless.

use anyhow::anyhow;

use super::{
    compaction::{Cause, Compactor},
    steps::Turn,
};

/// How many compactions in a row may fail to make room.
const MAX_ATTEMPTS: u32 = 3;
const NAMED_PARTS: usize = 4;

#[derive(Default)]
pub(super) struct Pressure {
    /// The size of the smallest request that the provider has refused in this turn.
    refused_at: Option<u64>,
    attempts: u32,
}

impl Turn {
    /// Compacts if the next request would pass the threshold.
    pub(super) async fn make_room(&mut self) -> anyhow::Result<()> {
        let (room, used) = (Compactor(&self.context).room(&self.model, self.window()), self.used_tokens());
        if used < room.trigger || !Compactor(&self.context).settings().is_automatic() {
            return Ok(());
        }
        if self.pressure.attempts >= MAX_ATTEMPTS {
            return if used < room.window { Ok(()) } else { Err(self.too_full("")) };
        }
        if Compactor(&self.context).compact(&self.model, room, Cause::Threshold).await? {
            self.pressure.attempts += 1;
        }
        Ok(())
    }

    /// Compacts after the provider has refused a request as too long, whatever window was assumed.
    pub(super) async fn shrink(&mut self, refusal: &pairls_llm::Error) -> anyhow::Result<()> {
        self.pressure.refused_at = Some(self.window().min(self.used_tokens()));
        self.pressure.attempts += 1;
        let room = Compactor(&self.context).room(&self.model, self.window());
        if self.pressure.attempts > MAX_ATTEMPTS
            || !Compactor(&self.context).compact(&self.model, room, Cause::Overflow).await?
        {
            return Err(self.too_full(&format!(" ({refusal})")));
        }
        Ok(())
    }

    /// Called when a request has gone through.
    pub(super) fn ease_pressure(&mut self) {
        let used = self.used_tokens();
        // What was refused before was refused for some other reason.
        self.pressure.refused_at.take_if(|refused| *refused <= used);
        if !Compactor(&self.context).room(&self.model, self.window()).is_cramped_at(used) {
            self.pressure.attempts = 0;
        }
    }

    fn window(&self) -> u64 {
        self.model.window().min(self.pressure.refused_at.unwrap_or(u64::MAX))
    }

    fn used_tokens(&self) -> u64 {
        self.log().history().used_tokens()
    }

    fn too_full(&self, refusal: &str) -> anyhow::Error {
        let parts = self.log().history().parts().into_iter().take(NAMED_PARTS);
        let parts: Vec<_> = parts.map(|(name, tokens)| format!("{name}: {tokens}")).collect();
        anyhow!(
            "the chat does not fit the context window of {}, even compacted{refusal}. The largest parts, in tokens: {}. Shorten one, \
             pick a larger model with `/model`, or correct its window with `/windowSize`",
            self.model.name(),
            parts.join("; ")
        )
    }
}
