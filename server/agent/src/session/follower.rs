//! Keeps one client's transcript of a chat up to date.

use std::sync::Arc;

use pairls_changes::{Changes, Direction};
use pairls_protocol::{
    Event, Numbered,
    transcript::{ChatState, TranscriptChanged},
};
use pairls_transcript::{Checkpoints, Transcript};

use crate::{log::Subscription, session::Session};

pub struct Follower {
    events: Subscription,
    changes: Arc<Changes>,
    transcript: Transcript,
    needs_page: bool,
    told_state: Option<ChatState>,
}

impl Session {
    /// `after` is the last number that the client has seen.
    pub async fn follow(&self, after: u64) -> anyhow::Result<Follower> {
        let (mut transcript, mut events) = (Transcript::default(), self.subscribe(0));
        events.fold_into(&mut transcript, self.last_number().await).await?;
        let needs_page = after == 0 || after != events.after;
        if !needs_page {
            transcript.take_last_page();
        }
        Ok(Follower { events, changes: Arc::clone(self.changes()), transcript, needs_page, told_state: None })
    }

    /// Folds all that has happened so far.
    pub async fn fold(&self, mut transcript: Transcript) -> anyhow::Result<Transcript> {
        self.subscribe(0).fold_into(&mut transcript, self.last_number().await).await?;
        transcript.mark_checkpoints(&checkpoints(self.changes(), self.id()).await?);
        Ok(transcript)
    }
}

impl Subscription {
    async fn fold_into(&mut self, transcript: &mut Transcript, last: u64) -> anyhow::Result<()> {
        while let Some(events) = self.next_up_to(last).await? {
            events.into_iter().for_each(|Numbered { number, event, .. }| transcript.fold(number, event));
        }
        Ok(())
    }
}

impl Follower {
    /// The first comes at once, and the others when something has changed.
    pub async fn next(&mut self) -> anyhow::Result<TranscriptChanged> {
        let mut may_have_undone = self.told_state.is_none() && self.events.after > 0;
        loop {
            if std::mem::take(&mut may_have_undone) {
                self.transcript.mark_checkpoints(&checkpoints(&self.changes, self.events.session()).await?);
            }
            let page = std::mem::take(&mut self.needs_page).then(|| self.transcript.take_last_page());
            let state = Some(self.transcript.state()).filter(|state| self.told_state.as_ref() != Some(state)).cloned();
            let updates = self.transcript.take_updates();
            if page.is_some() || state.is_some() || !updates.is_empty() {
                self.told_state = state.clone().or(self.told_state.take());
                let (session, number) = (self.events.session().clone(), self.events.after);
                return Ok(TranscriptChanged { session, number, page, updates, state });
            }
            for Numbered { number, event, .. } in self.events.next().await? {
                self.needs_page |= matches!(event, Event::ChatRewound { .. });
                may_have_undone |= matches!(
                    event,
                    Event::TurnStarted { .. }
                        | Event::TurnFinished { .. }
                        | Event::StatusChanged
                        | Event::ChatRewound { .. }
                );
                self.transcript.fold(number, event);
            }
        }
    }
}

async fn checkpoints(changes: &Changes, session: &pairls_protocol::SessionId) -> anyhow::Result<Checkpoints> {
    let next_to_undo = changes.turns(session, Direction::Undo).await?.first().copied();
    Ok(Checkpoints { next_to_undo, undone: changes.turns(session, Direction::Redo).await? })
}
