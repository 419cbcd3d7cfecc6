//! What the engine and its clients say to each other: requests in, and items or events out.
//!
//! These types know no transport. `schema.json`, beside this crate's manifest, is generated from them.

mod budget;
pub mod changes;
pub mod chats;
pub mod completion;
mod connection;
pub mod copies;
pub mod editor;
mod error;
mod event;
pub mod findings;
pub mod index;
mod item;
pub mod models;
pub mod operations;
mod prompt;
pub mod request;
pub mod research;
mod schema;
mod todo;
pub mod transcript;
mod view;

pub use budget::{Limits, Spent};
pub use connection::{Connection, Notification};
pub use error::{Error, ErrorKind};
pub use event::{Channel, Compaction, CostSummary, Driver, Event, Level, Method, Numbered, Outcome, Usage};
pub use item::{Body, CallItem, CallKind, Diff, Ending, Item, ItemId, ItemState, SubagentItem};
pub use prompt::{Answer, Decision, Permission, Prompt, PromptSubject, Question};
pub use request::Request;
pub use schema::schema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use todo::{Todo, TodoList, TodoStatus};
pub use view::{Choice, Field, View, code_block, code_span, harmless, mention};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        pub struct $name(pub String);

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str(&self.0)
            }
        }
    };
}

id! {
    /// Names a chat. The server makes it.
    SessionId
}

id! {
    /// Names something that the user is asked. The server makes it, and never uses one twice.
    PromptId
}

id! {
    /// Names a subagent within its chat: `2` is the chat's second, and `2.1` is the first of that one's own.
    SubagentId
}

impl SubagentId {
    pub fn under(parent: Option<&Self>, number: usize) -> Self {
        Self(parent.map_or_else(|| number.to_string(), |parent| format!("{parent}.{number}")))
    }

    /// 1 for the chat's own subagents.
    pub fn depth(&self) -> usize {
        self.0.split('.').count()
    }

    /// Whether `other` is this one, or works under it at any depth.
    pub fn includes(&self, other: &Self) -> bool {
        other.0.strip_prefix(&self.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}
