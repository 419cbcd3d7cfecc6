//! The one place where a turn starts and ends, whether the model drives it or the user does.

use std::panic::AssertUnwindSafe;

use anyhow::anyhow;
use async_trait::async_trait;
use futures::{FutureExt, future::BoxFuture};
use pairls_protocol::{Outcome, request::Sent};
use tokio::sync::OwnedMutexGuard;
use tokio_util::sync::CancellationToken;

use super::steps::Turn;
use crate::{
    engine::Context,
    log::{Claim, Record},
    session::Session,
};

/// Why a turn stops, short of an error.
pub(super) enum End {
    Completed,
    Cancelled,
    Limited(String),
    /// The user's own call has failed, and its result says why.
    Failed,
}

#[async_trait]
pub(super) trait Work: Send + 'static {
    /// If so, it is run again for a message that came at the last moment. If not, that gets a turn of its own.
    fn hears_messages(&self) -> bool;

    async fn run(&mut self) -> anyhow::Result<End>;

    /// They are logged with the turn's end.
    fn last_records(&mut self) -> Vec<Record>;
}

/// The right to start a turn in a session. While it is held, none starts or ends there, in any process.
pub(super) struct Gate {
    claim: Claim,
    _guard: OwnedMutexGuard<()>,
    /// Where the log ended when it was opened.
    after: u64,
}

impl Gate {
    /// Waits out a turn that has been cancelled, since that would not take another message.
    pub(super) async fn open(session: &Session) -> anyhow::Result<Self> {
        let is_open = |turn: &Option<CancellationToken>| turn.as_ref().is_none_or(|turn| !turn.is_cancelled());
        loop {
            let guard = session.gate.clone().lock_owned().await;
            if is_open(&session.running.borrow()) {
                let claim = session.log.claim().await?;
                return Ok(Self { claim, _guard: guard, after: session.log.last_number().await });
            }
            drop(guard);
            session.running.subscribe().wait_for(is_open).await?;
        }
    }

    pub(super) fn accepted(&self) -> Sent {
        Sent::Accepted { after: self.after }
    }

    /// Logs `opening`, and does the work in the background. No turn may be running.
    pub(super) async fn start(&self, context: Context, opening: Vec<Record>, work: impl Work) -> anyhow::Result<()> {
        let session = context.session();
        session.log.append(opening).await?;
        if session.agent_of_role().is_some() {
            context.project().reconsider_rules();
        }
        session.running.send_replace(Some(context.cancel().clone()));
        tokio::spawn(run_to_end(context, Box::new(work), self.claim.clone()));
        Ok(())
    }
}

/// Boxed, since a turn starts other turns.
fn run_to_end(context: Context, mut work: Box<dyn Work>, claim: Claim) -> BoxFuture<'static, ()> {
    Box::pin(async move {
        let session = context.session();
        let has_message = || !session.log.history().inbox.is_empty();
        let (end, _guard) = loop {
            let end = AssertUnwindSafe(work.run()).catch_unwind().await;
            let end = end.unwrap_or_else(|_| {
                Err(anyhow!("internal error; the chat is intact, so you can continue it. `/log` may show more"))
            });
            context.subagents().end_all().await;
            let guard = session.gate.clone().lock_owned().await;
            if !(matches!(end, Ok(End::Completed)) && work.hears_messages() && has_message()) {
                break (end, guard);
            }
        };
        context.show_warnings().await.unwrap_or_else(|error| tracing::debug!("warnings were not shown: {error:#}"));
        let (outcome, reason) = outcome(&context, end);
        session.log.close_turn(work.last_records(), outcome, reason).await;
        let needs_next = !work.hears_messages() && has_message() && !context.cancel().is_cancelled();
        // The claim goes first, so that whoever sees the session idle can take it.
        let claim = Some(claim).filter(|_| needs_next);
        session.running.send_replace(None);
        context.parent().iter().for_each(|parent| parent.session().nudge());

        let Some(claim) = claim else { return };
        let gate = Gate { claim, _guard, after: 0 };
        let next = async { Turn::start(Context::new(context.project(), session).await?, &gate, Vec::new()).await };
        if let Err(error) = next.await {
            session.log.close_turn([], Outcome::Failed, Some(format!("{error:#}"))).await;
        }
    })
}

fn outcome(context: &Context, end: anyhow::Result<End>) -> (Outcome, Option<String>) {
    match (end, context.reason_to_stop()) {
        (Ok(End::Completed), _) => (Outcome::Completed, None),
        (Ok(End::Failed), _) => (Outcome::Failed, None),
        (Ok(End::Limited(reason)), _) => (Outcome::Limited, Some(reason)),
        (Err(error), _) if !context.cancel().is_cancelled() => (Outcome::Failed, Some(format!("{error:#}"))),
        (_, Some(reason)) => (Outcome::Limited, Some(reason)),
        (_, None) => (Outcome::Cancelled, None),
    }
}
