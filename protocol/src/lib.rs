//! What the engine and its clients say to each other: requests in, events out.
//!
//! These types know no transport. `schema.json`, beside this crate's manifest, is generated from them.

pub mod changes;
mod connection;
pub mod editor;
mod error;
mod event;
pub mod index;
pub mod models;
mod prompt;
pub mod request;
mod schema;
mod view;

pub use connection::Connection;
pub use error::{Error, ErrorKind};
pub use event::{Channel, CostSummary, Event, Level, Numbered, Outcome, Todo, TodoStatus, Usage, gist};
pub use prompt::{Answer, Decision, Permission, Question};
pub use request::Request;
pub use schema::schema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use view::{Choice, Field, View, code_block, code_span, harmless, mention};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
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
