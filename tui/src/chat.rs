//! One chat as this client shows it: the engine's items, and a few notes of its own.

mod call;
mod entry;
mod subagent;
mod viewport;

use std::time::SystemTime;

pub(crate) use entry::{Entry, Look, Note};
use pairls_protocol::{
    Body, Item, ItemId, View,
    transcript::{ChatState, Items, Page, TranscriptChanged},
};
pub(crate) use subagent::overview;
pub(crate) use viewport::Viewport;

use crate::prompt::Prompt;

#[derive(Default)]
pub(crate) struct Chat {
    pub(crate) content: Content,
    pub(crate) state: ChatState,
    pub(crate) viewport: Viewport,
    /// The oldest first.
    pub(crate) prompts: Vec<Prompt>,
    /// When the running turn began.
    pub(crate) running_since: Option<SystemTime>,
    /// When a prompt last closed.
    pub(crate) answered_at: Option<SystemTime>,
    pub(crate) is_loading_earlier: bool,
    last_number: u64,
}

/// What the viewport scrolls through.
#[derive(Default)]
pub(crate) struct Content {
    pub(crate) items: Items,
    /// One for each of the chat's own items, and each note.
    pub(crate) entries: Vec<Entry>,
    context_start: ItemId,
}

impl Chat {
    pub(crate) fn note(&mut self, note: Note) {
        self.content.entries.push(Entry::new(self.last_number, Some(note)));
    }

    /// A long answer opens at its start, unless that would hide a running turn, or the terminal does the scrolling.
    pub(crate) fn show_answer(&mut self, command: &str, views: impl IntoIterator<Item = View>) {
        if !self.state.is_running && !self.viewport.uses_scrollback {
            self.viewport.go_to(self.content.entries.len());
        }
        self.note(Note::Command(command.to_owned()));
        views.into_iter().for_each(|view| self.note(Note::Answer(view)));
    }

    pub(crate) fn last_item(&self) -> Option<&Item> {
        self.content.items.under(None).next_back()
    }

    pub(crate) fn last_reply(&self) -> Option<&str> {
        let mut items = self.content.items.under(None).rev();
        items.find_map(|item| if let Body::Reply { text } = &item.body { Some(text.as_str()) } else { None })
    }

    pub(crate) fn apply(
        &mut self,
        TranscriptChanged { number, page, updates, state, .. }: TranscriptChanged,
        now: SystemTime,
    ) {
        self.last_number = number;
        if let Some(page) = page {
            self.content.items = Items::default();
            self.content.entries.retain(Entry::is_note);
            self.content.add_page(page);
        }
        for update in updates {
            let id = update.id();
            self.content.items.apply(update);
            self.content.refresh(self.content.items.root_of(id));
        }
        if let Some(state) = state {
            self.take_state(state, now);
        }
    }

    pub(crate) fn add_earlier(&mut self, page: Page) {
        let count = self.content.entries.len();
        self.content.add_page(page);
        self.viewport.shift(self.content.entries.len() - count);
    }

    fn take_state(&mut self, state: ChatState, now: SystemTime) {
        self.running_since = state.is_running.then(|| self.running_since.unwrap_or(now));
        let count = self.prompts.len();
        self.prompts.retain(|shown| state.prompts.iter().any(|open| open.id == shown.id));
        if self.prompts.len() < count && state.is_running {
            self.answered_at = Some(now);
        }
        let known = self.prompts.len();
        self.prompts.extend(state.prompts.iter().skip(known).cloned().map(Prompt::new));
        self.content.context_start = state.context_start;
        self.state = state;
    }
}

impl Content {
    fn add_page(&mut self, page: Page) {
        let own = page.items.iter().filter(|item| item.parent.is_none());
        self.entries.extend(own.map(|item| Entry::new(item.id, None)));
        self.entries.sort_by_key(Entry::place);
        self.items.add_page(page);
    }

    /// Makes the entry of one of the chat's own items agree with it.
    fn refresh(&mut self, id: ItemId) {
        let at = self.entries.partition_point(|entry| entry.place() < (id, false));
        let has_entry = self.entries.get(at).is_some_and(|entry| entry.place() == (id, false));
        match (self.items.get(id), has_entry) {
            (Some(_), true) => self.entries[at].redraw(),
            (Some(_), false) => self.entries.insert(at, Entry::new(id, None)),
            (None, true) => drop(self.entries.remove(at)),
            (None, false) => {}
        }
    }
}
