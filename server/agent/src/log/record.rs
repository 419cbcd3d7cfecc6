//! What a session's log holds. This is a stored format: a released variant or field must stay readable.

mod stored_event;

use std::collections::BTreeMap;

use pairls_llm::{Block, Image, Message, Reply, ToolResult, ToolSpec};
use pairls_protocol::{Channel, Diff, Event, Level, SubagentId, request::Mode};
use pairls_store::Entry;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::stored_event::StoredEvent;

use crate::log::{Subagent, clipped};

/// How much of a subagent's output is repeated in its chat's log.
const RELAYED_BYTES: usize = 2_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record {
    /// For clients only.
    Shown(#[serde(with = "StoredEvent")] Event),
    ModelChosen(String),
    AgentChosen(String),
    ModeChosen(Mode),
    /// See [`crate::Choice`].
    Chose {
        key: String,
        value: Value,
    },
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
        /// What the user is told of the context.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attached: Vec<String>,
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
    /// It has done nothing but propose hunks, and so can run again until it is next said to have started.
    CallWaiting(String),
    CallFinished {
        result: ToolResult,
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        notes: BTreeMap<String, Value>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        diffs: Vec<Diff>,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        summary: String,
    },
    /// A call has given the turn's answer, so the model need not be asked again.
    Concluded(String),
    /// A subagent is set to work, for the first time or again.
    Delegated(Subagent),
    /// The model has been told how that work ended.
    Reported(SubagentId),
    /// These take the place of all the messages so far, after a compaction, a repair or a rewind across either.
    Rewritten(Vec<Message>),
}

/// The start of every request, fixed until the next such record so that providers' caches keep hitting.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Prefix {
    pub(crate) model: String,
    pub(crate) is_compact: bool,
    pub(crate) system: String,
    pub(crate) tools: Vec<ToolSpec>,
    /// The first line and the length of each part that a feature added to `system`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) sections: Vec<(String, usize)>,
    /// The agents' lists that `tools` was limited to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) limited_to: Vec<Vec<String>>,
}

impl Record {
    /// One that cannot be read becomes a warning, and the history is repaired around it.
    pub(crate) fn parse(Entry { number, record }: &Entry) -> Self {
        serde_json::from_str(record).unwrap_or_else(|_| {
            let is_whole = serde_json::from_str::<serde::de::IgnoredAny>(record).is_ok();
            let fault = if is_whole { "was written by a newer pairls" } else { "is damaged" };
            let text = format!("record {number} of this chat {fault}, and is left out");
            Self::Shown(Event::AgentNotice { level: Level::Warning, text })
        })
    }

    /// What the chat's clients see of it, if it is a subagent's.
    pub(crate) fn relayed(&self) -> Option<Event> {
        if let Self::Replied(reply) = self {
            let text = Block::text_of(&reply.blocks);
            return (!text.is_empty()).then_some(Event::AssistantChunk { channel: Channel::Answer, text });
        }
        match self.event()? {
            Event::ToolExecuted { id, name, output, summary, is_error, mut diffs } => {
                diffs.iter_mut().for_each(|diff| diff.patch = clipped(&diff.patch, RELAYED_BYTES));
                Some(Event::ToolExecuted {
                    id,
                    name,
                    output: clipped(&output, RELAYED_BYTES),
                    summary,
                    is_error,
                    diffs,
                })
            }
            event @ (Event::ToolRequested { .. }
            | Event::ToolOutput { .. }
            | Event::AgentNotice { .. }
            | Event::Compacted(_)
            | Event::TodosChanged(_)
            | Event::RunCostSummary(_)
            | Event::TurnFinished { .. }) => Some(event),
            _ => None,
        }
    }

    /// What clients see of it.
    pub(crate) fn event(&self) -> Option<Event> {
        match self {
            Self::Shown(event) => Some(event.clone()),
            Self::Said { text, images, attached, .. } => {
                Some(Event::UserMessage { text: text.clone(), images: images.len(), attached: attached.clone() })
            }
            Self::ModelChosen(_) | Self::AgentChosen(_) | Self::ModeChosen(_) | Self::Chose { .. } => {
                Some(Event::StatusChanged)
            }
            Self::Replied(reply) => Some(Event::ReplyFinished { usage: reply.usage, endpoint: reply.endpoint.clone() }),
            Self::CallFinished { result, diffs, summary, .. } => Some(Event::ToolExecuted {
                id: result.call_id.clone(),
                name: result.name.clone(),
                output: result.text.clone(),
                summary: summary.clone(),
                is_error: result.is_error,
                diffs: diffs.clone(),
            }),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::log::History;

    #[test]
    fn a_chat_in_the_first_format_still_reads() {
        let mut history = History::default();
        for (record, number) in include_str!("record/first-format.jsonl").lines().zip(1..) {
            history.fold(number, Record::parse(&Entry { number, record: record.to_owned() }));
        }
        assert_eq!((history.turns.len(), history.messages.len(), history.open_calls.len()), (1, 8, 0));
    }
}
