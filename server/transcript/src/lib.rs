//! The one fold from a chat's events to the items that people see.
//!
//! It does no I/O, and knows no front end. Its matches are exhaustive, so a new event cannot be forgotten here.

mod calls;
mod fold;
mod subagents;
#[cfg(test)]
mod tests;
mod tracked;

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
};

use pairls_protocol::{
    Body, CostSummary, ItemId, SubagentId,
    transcript::{ChatState, Items, Page, Update},
};

use self::{calls::Calls, tracked::TrackedItems};

/// How many of a chat's own items make a page.
const PAGE_ITEMS: usize = 200;

#[derive(Default)]
pub struct Transcript {
    items: TrackedItems,
    state: ChatState,
    calls: Calls,
    /// The replies and thoughts of the answer that is arriving.
    streaming: Vec<ItemId>,
    /// The latest item of each.
    subagents: HashMap<SubagentId, subagents::Latest>,
    /// The message that will begin the next turn.
    next_turn: Option<ItemId>,
    /// The one that began the latest turn that asked a model.
    turn: Option<ItemId>,
    /// Whether the running turn is work of the user's own, such as a `!command`.
    is_users_turn: bool,
    turn_cost: Option<CostSummary>,
    /// What the latest turn has changed.
    turn_files: BTreeSet<PathBuf>,
    /// The last ending of each turn. One that was resumed has several.
    endings: HashMap<ItemId, ItemId>,
}

/// What the checkpoints say of a chat's turns. Each is known by the message that began it.
#[derive(Default)]
pub struct Checkpoints {
    pub next_to_undo: Option<ItemId>,
    pub undone: Vec<ItemId>,
}

impl Transcript {
    /// One that never shortens a call. The usual one does, so that memory levels off in a long chat.
    pub fn unabridged() -> Self {
        Self { calls: Calls::unabridged(), ..Self::default() }
    }

    pub fn items(&self) -> &Items {
        &self.items
    }

    pub fn state(&self) -> &ChatState {
        &self.state
    }

    /// What has changed since the last call. A parent comes before its steps.
    pub fn take_updates(&mut self) -> Vec<Update> {
        self.items.take_updates()
    }

    /// The last page, with all that is still at work. It takes the place of the updates so far.
    pub fn take_last_page(&mut self) -> Page {
        self.items.forget_updates();
        let first_at_work = self.items.under(None).find(|item| item.is_running()).map_or(ItemId::MAX, |item| item.id);
        self.page(self.page_start(ItemId::MAX).min(first_at_work), ItemId::MAX)
    }

    pub fn page_before(&self, end: ItemId, reaches_the_start: bool) -> Page {
        self.page(if reaches_the_start { 0 } else { self.page_start(end) }, end)
    }

    fn page_start(&self, end: ItemId) -> ItemId {
        self.items.under(None).rev().filter(|item| item.id < end).nth(PAGE_ITEMS - 1).map_or(0, |item| item.id)
    }

    fn page(&self, start: ItemId, end: ItemId) -> Page {
        let items = self.items.from(start).filter(|item| (start..end).contains(&self.items.root_of(item.id)));
        let has_earlier = self.items.from(0).next().is_some_and(|first| first.id < start);
        Page { items: items.cloned().collect(), earlier: has_earlier.then_some(start) }
    }

    pub fn mark_checkpoints(&mut self, checkpoints: &Checkpoints) {
        for id in self.endings.values() {
            let Some(Body::Ending(ending)) = self.items.get(*id).map(|item| &item.body) else { continue };
            let is_undone = ending.turn.is_some_and(|turn| checkpoints.undone.contains(&turn));
            let marks = (ending.turn == checkpoints.next_to_undo && !self.state.is_running, is_undone);
            if marks != (ending.can_undo, ending.is_undone) {
                self.items.mark_ending(*id, marks);
            }
        }
    }
}
