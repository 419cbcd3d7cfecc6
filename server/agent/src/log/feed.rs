//! Clients' view of a log: numbered events that any reader can follow at its own pace.
//!
//! A chunk of text takes one number for each of its bytes, and any other record takes one. Numbers therefore mean the
//! same however chunks are merged, and a reader can go on from the middle of one.

use std::collections::VecDeque;

use pairls_protocol::{Event, Numbered, SessionId};
use pairls_store::Store;
use tokio::sync::watch;

use crate::log::Record;

/// How many events stay in memory. A reader that is further behind is served from the database.
const RECENT_EVENTS: usize = 32;
pub(crate) const PAGE_ENTRIES: u32 = 512;
/// How much of a log that has just been opened waits in memory for its first reader, until the next event.
const OPENING_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(crate) struct Feed {
    /// Every event with a number above `floor`.
    recent: VecDeque<(u64, Event)>,
    floor: u64,
    opening_bytes: usize,
}

impl Feed {
    pub(crate) fn starting_after(floor: u64) -> Self {
        Self { floor, ..Self::default() }
    }

    /// Keeps a record that was read from the database, so that showing a chat need not read it again.
    pub(crate) fn recall(&mut self, number: u64, record: &Record, bytes: usize) {
        if self.opening_bytes > OPENING_BYTES {
            (self.recent, self.floor) = (VecDeque::new(), number);
        } else if let Some(event) = record.event() {
            self.opening_bytes += bytes;
            self.recent.push_back((number, event));
        }
    }

    pub(crate) fn push(&mut self, number: u64, event: Event) {
        if let (
            Some((last_number, Event::AssistantChunk { channel, text })),
            Event::AssistantChunk { channel: next, text: more },
        ) = (self.recent.back_mut(), &event)
            && channel == next
            && *last_number + more.len() as u64 == number
        {
            text.push_str(more);
            *last_number = number;
            return;
        }
        self.recent.push_back((number, event));
        while self.recent.len() > RECENT_EVENTS {
            self.floor = self.recent.pop_front().map_or(self.floor, |(number, _)| number);
        }
    }
}

pub struct Subscription {
    pub(crate) session: SessionId,
    pub(crate) store: Store,
    pub(crate) feed: watch::Receiver<Feed>,
    pub(crate) after: u64,
}

impl Subscription {
    pub fn session(&self) -> &SessionId {
        &self.session
    }

    /// Waits for events, and returns all that are ready. Nothing is lost if the future is dropped.
    pub async fn next(&mut self) -> anyhow::Result<Vec<Numbered>> {
        Ok(self.next_up_to(u64::MAX).await?.unwrap_or_default())
    }

    /// Like [`Self::next`], but `None` rather than a wait once the record numbered `last` has been passed.
    pub async fn next_up_to(&mut self, last: u64) -> anyhow::Result<Option<Vec<Numbered>>> {
        while self.after < last {
            let (floor, mut events) = {
                self.feed.mark_unchanged();
                let feed = self.feed.borrow();
                let unseen = feed.recent.range(feed.recent.partition_point(|(number, _)| *number <= self.after)..);
                let unseen = unseen.take(if self.after >= feed.floor { PAGE_ENTRIES as usize } else { 0 });
                (feed.floor, unseen.map(|(number, event)| self.unseen_part(*number, event)).collect::<Vec<_>>())
            };
            if self.after < floor {
                let entries = self.store.entries(&self.session.0, self.after, PAGE_ENTRIES).await?;
                for entry in &entries {
                    events.extend(Record::parse(entry).event().map(|event| self.unseen_part(entry.number, &event)));
                }
                self.after = entries.last().map_or(floor, |entry| entry.number);
            } else if let Some(last) = events.last() {
                self.after = last.number;
            } else if last < u64::MAX {
                break;
            } else {
                self.feed.changed().await.map_err(|_| anyhow::anyhow!("the chat has been deleted"))?;
            }
            if !events.is_empty() {
                return Ok(Some(events));
            }
        }
        Ok(None)
    }

    fn unseen_part(&self, number: u64, event: &Event) -> Numbered {
        let event = match event {
            Event::AssistantChunk { channel, text } => {
                let seen = (text.len() as u64).saturating_sub(number - self.after) as usize;
                Event::AssistantChunk { channel: *channel, text: text[text.ceil_char_boundary(seen)..].to_owned() }
            }
            other => other.clone(),
        };
        Numbered { session: self.session.clone(), number, event }
    }
}
