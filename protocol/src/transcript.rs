//! How a client that draws a chat keeps up with it.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Body, Item, ItemId, Prompt, SessionId, Spent, TodoList};

crate::request::requests! {
    "transcript/subscribe": SubscribeToTranscript => (),
    "transcript/page": GetEarlierItems => Page,
}

/// Asks for a chat's last page, and then for each change to it. `session/unsubscribe` ends that.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SubscribeToTranscript {
    pub session: SessionId,
    /// The last `number` that the client has seen. If nothing has happened since, the page is not sent again.
    #[serde(default)]
    pub after: u64,
}

/// Gives the page before one that the client has.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct GetEarlierItems {
    pub session: SessionId,
    /// That page's `earlier`.
    pub before: ItemId,
    /// Whether to go back to the chat's start at once.
    #[serde(default)]
    pub all: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Page {
    pub items: Vec<Item>,
    /// Where it starts, if that is not the chat's start. Ignore the updates of items before that.
    pub earlier: Option<ItemId>,
}

/// What has changed in a chat. Changes that waited for a slow client arrive as one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TranscriptChanged {
    pub session: SessionId,
    /// That of the last event which this accounts for.
    pub number: u64,
    /// Takes the place of all that the client has: at first, and after a rewind. Nothing in it is news.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<Page>,
    pub updates: Vec<Update>,
    /// Only if it has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<ChatState>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Update {
    /// Adds an item, or replaces the one with its id.
    Upsert {
        item: Box<Item>,
    },
    /// Adds to the text of a reply or a thought.
    Append {
        id: ItemId,
        text: String,
    },
    Remove {
        id: ItemId,
    },
}

/// What holds of a chat as a whole, whichever of its items a client has.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChatState {
    pub is_running: bool,
    pub is_compacting: bool,
    /// Those that are open, the oldest first.
    pub prompts: Vec<Prompt>,
    /// A list that is over stays until the next turn.
    pub todos: Option<TodoList>,
    /// By the running turn, if it has limits.
    pub spent: Option<Spent>,
    pub working_subagents: usize,
    /// How much of the model's window is used.
    pub used_tokens: u64,
    /// Of the turns whose price is known.
    pub cost_usd: f64,
    /// The items before this one were left behind in a handover.
    pub context_start: ItemId,
    /// The latest requests to a model.
    pub requests: Vec<ModelRequest>,
    /// Changes whenever `session/status` or `review/list` may answer otherwise.
    pub revision: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ModelRequest {
    /// Its place among the items.
    pub at: ItemId,
    pub endpoint: String,
}

/// A chat's items, or those of its later part.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Items {
    by_id: BTreeMap<ItemId, Item>,
    by_parent: BTreeSet<(Option<ItemId>, ItemId)>,
    pub earlier: Option<ItemId>,
}

impl Items {
    pub fn get(&self, id: ItemId) -> Option<&Item> {
        self.by_id.get(&id)
    }

    /// Its parent must not be changed.
    pub fn get_mut(&mut self, id: ItemId) -> Option<&mut Item> {
        self.by_id.get_mut(&id)
    }

    /// At all depths, from `first` on.
    pub fn from(&self, first: ItemId) -> impl DoubleEndedIterator<Item = &Item> {
        self.by_id.range(first..).map(|(_, item)| item)
    }

    /// The steps of a subagent or, for `None`, the chat's own items.
    pub fn under(&self, parent: Option<ItemId>) -> impl DoubleEndedIterator<Item = &Item> {
        self.by_parent.range((parent, 0)..=(parent, ItemId::MAX)).filter_map(|(_, id)| self.by_id.get(id))
    }

    /// The chat's own item that this one is, or is a step of.
    pub fn root_of(&self, id: ItemId) -> ItemId {
        std::iter::successors(Some(id), |id| self.get(*id)?.parent).last().unwrap_or(id)
    }

    pub fn insert(&mut self, item: Item) {
        self.by_parent.insert((item.parent, item.id));
        self.by_id.insert(item.id, item);
    }

    pub fn remove(&mut self, id: ItemId) {
        if let Some(item) = self.by_id.remove(&id) {
            self.by_parent.remove(&(item.parent, id));
        }
    }

    pub fn add_page(&mut self, Page { items, earlier }: Page) {
        self.earlier = earlier;
        items.into_iter().for_each(|item| self.insert(item));
    }

    pub fn apply(&mut self, update: Update) {
        match update {
            Update::Upsert { item } if self.earlier.is_some_and(|start| item.id < start) => {}
            Update::Upsert { item } => self.insert(*item),
            Update::Append { id, text: more } => {
                if let Some(Item { body: Body::Reply { text } | Body::Thought { text }, .. }) = self.get_mut(id) {
                    text.push_str(&more);
                }
            }
            Update::Remove { id } => self.remove(id),
        }
    }
}

impl Update {
    pub fn id(&self) -> ItemId {
        match self {
            Self::Upsert { item } => item.id,
            Self::Append { id, .. } | Self::Remove { id } => *id,
        }
    }
}
