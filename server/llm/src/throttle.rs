//! Keeps many requests at once within a provider's rate limit, which is learnt from its refusals.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};

/// One more request may run at once after this many successes for each that already may.
const SUCCESSES_TO_GROW: usize = 4;

/// For the whole process, since the limit is the account's.
static THROTTLES: LazyLock<Mutex<HashMap<String, Arc<Throttle>>>> = LazyLock::new(Mutex::default);

#[derive(Default)]
pub(crate) struct Throttle {
    state: Mutex<State>,
    freed: Notify,
}

#[derive(Default)]
struct State {
    running: usize,
    /// `None` until the provider has refused.
    limit: Option<usize>,
    successes: usize,
    paused_until: Option<Instant>,
}

/// The right to make one request.
pub(crate) struct Slot<'a> {
    throttle: &'a Throttle,
    /// Whether nothing else could be running beside it.
    is_alone: bool,
}

impl Throttle {
    pub(crate) fn of(model: String) -> Arc<Self> {
        Arc::clone(THROTTLES.lock().entry(model).or_default())
    }

    pub(crate) async fn slot(&self) -> Slot<'_> {
        loop {
            let freed = self.freed.notified();
            let paused_until = {
                let mut state = self.state.lock();
                state.paused_until.take_if(|until| *until <= Instant::now());
                if state.paused_until.is_none() && state.limit.is_none_or(|limit| state.running < limit) {
                    state.running += 1;
                    return Slot { throttle: self, is_alone: state.running == 1 };
                }
                state.paused_until
            };
            match paused_until {
                Some(until) => tokio::time::sleep_until(until).await,
                None => freed.await,
            }
        }
    }
}

impl Slot<'_> {
    pub(crate) fn succeeded(self) {
        let mut state = self.throttle.state.lock();
        state.successes += 1;
        if let Some(limit) = state.limit.filter(|limit| state.successes >= limit * SUCCESSES_TO_GROW) {
            (state.limit, state.successes) = (Some(limit + 1), 0);
        }
    }

    /// Holds every request back for `delay`, and lets fewer run after it. Returns whether the others may be to blame.
    pub(crate) fn refused(self, delay: Duration) -> bool {
        let mut state = self.throttle.state.lock();
        let fewer = state.running.saturating_sub(1).max(1);
        state.limit = Some(state.limit.map_or(fewer, |limit| limit.min(fewer)));
        state.successes = 0;
        state.paused_until = state.paused_until.max(Some(Instant::now() + delay));
        !self.is_alone || state.running > 1
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.throttle.state.lock().running -= 1;
        self.throttle.freed.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn all_free(throttle: &Throttle) -> Vec<Slot<'_>> {
        std::iter::from_fn(|| throttle.slot().now_or_never()).take(10).collect()
    }

    #[tokio::test]
    async fn refusals_narrow_it_and_successes_widen_it() {
        let throttle = Throttle::default();
        let mut slots = all_free(&throttle);
        assert!(slots.drain(2..).all(|slot| slot.refused(Duration::ZERO)));
        drop(slots);
        for _ in 0..SUCCESSES_TO_GROW {
            assert_eq!(all_free(&throttle).into_iter().map(Slot::succeeded).count(), 2);
        }
        assert_eq!(all_free(&throttle).len(), 3);
        assert!(!throttle.slot().await.refused(Duration::from_secs(60)));
        assert!(all_free(&throttle).is_empty());
    }
}
