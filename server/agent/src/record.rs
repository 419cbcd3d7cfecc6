//! What a session's log holds. This is a stored format: a released variant or field must stay readable.

use std::collections::BTreeMap;

use anyhow::Context;
use pairls_llm::{Image, Reply, ToolResult, ToolSpec};
use pairls_protocol::{Event, request::Mode};
use pairls_store::Entry;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record {
    /// For clients only.
    Shown(Event),
    ModelChosen(String),
    AgentChosen(String),
    ModeChosen(Mode),
    /// The model is to be told of another role or mode. It is empty for the usual ones.
    Briefed(String),
    Prefix(Prefix),
    /// A user's message, which waits until it is `Heard`.
    Said {
        text: String,
        /// What came with it, such as the selection.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        context: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    /// The waiting messages join the history.
    Heard,
    /// The engine's own words to the model.
    Reminder(String),
    /// News for the model that can wait until it is next asked something.
    Aside(String),
    /// The model's provider refused the images in the history, so they are left out from here on.
    ImagesDropped,
    Replied(Reply),
    /// A call that may have effects is about to run.
    CallStarted(String),
    CallFinished {
        result: ToolResult,
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        notes: BTreeMap<String, Value>,
    },
}

/// The start of every request, fixed until the next such record so that providers' caches keep hitting.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Prefix {
    pub(crate) model: String,
    pub(crate) is_compact: bool,
    pub(crate) system: String,
    pub(crate) tools: Vec<ToolSpec>,
}

impl Record {
    pub(crate) fn parse(entry: &Entry) -> anyhow::Result<Self> {
        let unreadable =
            || format!("record {} of this chat is damaged, or was written by a newer pairls", entry.number);
        serde_json::from_str(&entry.record).with_context(unreadable)
    }

    /// What clients see of it.
    pub(crate) fn event(&self) -> Option<Event> {
        match self {
            Self::Shown(event) => Some(event.clone()),
            Self::Said { text, images, .. } => Some(Event::UserMessage { text: text.clone(), images: images.len() }),
            Self::ModelChosen(_) | Self::AgentChosen(_) | Self::ModeChosen(_) => Some(Event::StatusChanged),
            Self::Replied(reply) => Some(Event::ReplyFinished { usage: reply.usage, endpoint: reply.endpoint.clone() }),
            Self::CallFinished { result, .. } => Some(Event::ToolExecuted {
                id: result.call_id.clone(),
                name: result.name.clone(),
                output: result.text.clone(),
                is_error: result.is_error,
            }),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::History;

    #[test]
    fn a_chat_in_the_first_format_still_reads() {
        let mut history = History::default();
        for (record, number) in include_str!("record/first-format.jsonl").lines().zip(1..) {
            history.fold(number, Record::parse(&Entry { number, record: record.to_owned() }).unwrap());
        }
        assert_eq!((history.turns.len(), history.messages.len(), history.open_calls.len()), (1, 8, 0));
    }
}
