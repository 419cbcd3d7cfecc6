//! Messages that have arrived and are not yet in their chat's log.
//!
//! Finding the model and reading attachments can take seconds. Meanwhile a later message must not overtake, and a
//! cancel must not be lost.

use std::sync::{Arc, Weak};

use pairls_protocol::SessionId;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::engine::Context;

#[derive(Default)]
pub(super) struct Arrivals(Mutex<Vec<Weak<Arrival>>>);

struct Arrival {
    chat: SessionId,
    /// Fires when later messages need no longer wait for it.
    passed: CancellationToken,
    cancelled: CancellationToken,
}

pub(super) struct Ticket {
    own: Arc<Arrival>,
    earlier: Vec<CancellationToken>,
}

impl Arrivals {
    pub(super) fn join(&self, chat: &SessionId) -> Ticket {
        let mut all = self.0.lock();
        all.retain(|arrival| arrival.strong_count() > 0);
        let earlier = of_chat(&all, chat).map(|arrival| arrival.passed.clone()).collect();
        let own = Arc::new(Arrival { chat: chat.clone(), passed: Default::default(), cancelled: Default::default() });
        all.push(Arc::downgrade(&own));
        Ticket { own, earlier }
    }

    /// Each is still logged, in a turn that ends at once as cancelled.
    pub(super) fn cancel(&self, chat: &SessionId) {
        of_chat(&self.0.lock(), chat).for_each(|arrival| arrival.cancelled.cancel());
    }
}

fn of_chat(all: &[Weak<Arrival>], chat: &SessionId) -> impl Iterator<Item = Arc<Arrival>> {
    all.iter().filter_map(Weak::upgrade).filter(move |arrival| arrival.chat == *chat)
}

impl Ticket {
    pub(super) async fn in_turn<T>(self, context: &Context, work: impl Future<Output = T>) -> T {
        for earlier in &self.earlier {
            earlier.cancelled().await;
        }
        self.passing_on_cancel(context, work).await
    }

    /// A command neither waits nor is waited for, since it may itself wait for the user.
    pub(super) async fn out_of_turn<T>(self, context: &Context, work: impl Future<Output = T>) -> T {
        self.own.passed.cancel();
        self.passing_on_cancel(context, work).await
    }

    async fn passing_on_cancel<T>(&self, context: &Context, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        let done = tokio::select! {
            biased;
            () = self.own.cancelled.cancelled() => None,
            done = &mut work => Some(done),
        };
        if self.own.cancelled.is_cancelled() {
            context.cancel().cancel();
        }
        match done {
            Some(done) => done,
            None => work.await,
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.own.passed.cancel();
    }
}
