//! Items, and which of them a client has yet to be told of.

use std::{collections::BTreeMap, ops::Deref};

use pairls_protocol::{
    Body, Item, ItemId,
    transcript::{Items, Update},
};

#[derive(Default)]
pub(crate) struct TrackedItems {
    items: Items,
    untold: BTreeMap<ItemId, Change>,
}

enum Change {
    Whole,
    /// Only its text has grown, from this many bytes.
    Grown(usize),
}

impl Deref for TrackedItems {
    type Target = Items;

    fn deref(&self) -> &Items {
        &self.items
    }
}

impl TrackedItems {
    pub(crate) fn insert(&mut self, item: Item) {
        self.untold.insert(item.id, Change::Whole);
        self.items.insert(item);
    }

    pub(crate) fn change(&mut self, id: ItemId) -> Option<&mut Item> {
        let item = self.items.get_mut(id)?;
        self.untold.insert(id, Change::Whole);
        Some(item)
    }

    pub(crate) fn append(&mut self, id: ItemId, more: &str) {
        if let Some(Item { body: Body::Reply { text } | Body::Thought { text }, .. }) = self.items.get_mut(id) {
            self.untold.entry(id).or_insert(Change::Grown(text.len()));
            text.push_str(more);
        }
    }

    pub(crate) fn remove(&mut self, id: ItemId) {
        self.untold.insert(id, Change::Whole);
        self.items.remove(id);
    }

    pub(crate) fn mark_ending(&mut self, id: ItemId, marks: (bool, bool)) {
        if let Some(Item { body: Body::Ending(ending), .. }) = self.change(id) {
            (ending.can_undo, ending.is_undone) = marks;
        }
    }

    pub(crate) fn forget_updates(&mut self) {
        self.untold.clear();
    }

    pub(crate) fn take_updates(&mut self) -> Vec<Update> {
        let update = |(id, change)| match (self.items.get(id), change) {
            (None, _) => Update::Remove { id },
            (Some(Item { body: Body::Reply { text } | Body::Thought { text }, .. }), Change::Grown(told)) => {
                Update::Append { id, text: text[told..].to_owned() }
            }
            (Some(item), _) => Update::Upsert { item: Box::new(item.clone()) },
        };
        std::mem::take(&mut self.untold).into_iter().map(update).collect()
    }
}
