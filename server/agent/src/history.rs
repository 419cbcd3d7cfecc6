//! The state of a conversation, folded from its log one record at a time.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use anyhow::ensure;
use pairls_llm::{Block, Message, Reply, ToolCall};
use pairls_protocol::{Event, Outcome, request::Mode};
use serde_json::Value;

use crate::record::{Prefix, Record};

const BACK_TO_USUAL: &str = "The role or mode that you were given no longer applies. You may change files again.";

#[derive(Default)]
pub(crate) struct History {
    pub(crate) prefix: Arc<Prefix>,
    /// Shared with the request in flight, which has ended by the time that anything is added.
    pub(crate) messages: Arc<Vec<Message>>,
    /// Messages that the model has yet to get.
    pub(crate) inbox: Vec<Message>,
    pub(crate) asides: Vec<String>,
    pub(crate) turns: Vec<PastTurn>,
    pub(crate) last_reply: u64,
    /// The turn that the waiting messages will begin.
    next_turn: Option<PastTurn>,
    pub(crate) open_calls: Vec<OpenCall>,
    pub(crate) chosen_model: Option<String>,
    /// The one that the latest turn began with, whatever fallback took over.
    pub(crate) last_model: String,
    pub(crate) chosen_agent: Option<String>,
    pub(crate) chosen_mode: Option<Mode>,
    /// What the model was last told of its role and mode.
    pub(crate) briefing: String,
    /// Whether the latest turn is a call that the user made.
    is_by_hand: bool,
    pub(crate) notes: HashMap<String, Value>,
    pub(crate) last_turn: Option<TurnState>,
    call_ids: HashSet<String>,
}

/// A turn that the chat can be rewound to.
#[derive(Debug, Clone)]
pub struct PastTurn {
    /// Of the message that began it.
    pub number: u64,
    pub message: String,
    messages_before: usize,
    briefing_before: String,
}

#[derive(Clone)]
pub(crate) struct OpenCall {
    pub(crate) call: ToolCall,
    pub(crate) was_requested: bool,
    pub(crate) may_have_acted: bool,
    /// The end of its output so far.
    pub(crate) printed: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum TurnState {
    Running,
    Ended(Outcome),
}

impl History {
    pub(crate) fn fold(&mut self, number: u64, record: Record) {
        match record {
            Record::Shown(Event::TurnStarted { model }) => {
                (self.last_turn, self.is_by_hand) = (Some(TurnState::Running), model.is_empty());
                if !self.is_by_hand {
                    self.last_model = model;
                }
            }
            Record::Shown(Event::ToolOutput { id, text }) => self.update_call(&id, |open| open.printed = text),
            Record::Shown(Event::TurnFinished { outcome, .. }) => self.last_turn = Some(TurnState::Ended(outcome)),
            Record::Shown(Event::ToolRequested { id, .. }) => self.update_call(&id, |open| open.was_requested = true),
            Record::Shown(Event::ChatRewound { turn }) => self.rewind(turn),
            Record::Shown(_) => {}
            Record::ModelChosen(model) => self.chosen_model = Some(model),
            Record::AgentChosen(agent) => self.chosen_agent = Some(agent),
            Record::ModeChosen(mode) => self.chosen_mode = Some(mode),
            Record::Briefed(briefing) => {
                self.asides.push(if briefing.is_empty() { BACK_TO_USUAL.to_owned() } else { briefing.clone() });
                self.briefing = briefing;
            }
            Record::Prefix(prefix) => {
                self.prefix = Arc::new(prefix);
                self.drop_reasoning();
            }
            Record::Said { text, context, images } => {
                if self.last_turn != Some(TurnState::Running) || self.is_by_hand {
                    self.next_turn.get_or_insert_with(|| PastTurn {
                        number,
                        message: text.clone(),
                        messages_before: 0,
                        briefing_before: self.briefing.clone(),
                    });
                }
                self.inbox.extend((!images.is_empty()).then_some(Message::Images(images)));
                self.inbox.push(Message::User(context.map(|context| context + "\n\n").unwrap_or_default() + &text));
            }
            Record::Heard => {
                self.turns.extend(
                    self.next_turn.take().map(|turn| PastTurn { messages_before: self.messages.len(), ..turn }),
                );
                Arc::make_mut(&mut self.messages)
                    .extend(self.asides.drain(..).map(Message::User).chain(self.inbox.drain(..)));
            }
            Record::Aside(text) => self.asides.push(text),
            Record::ImagesDropped => self.drop_images(),
            Record::Reminder(text) => self.push(Message::User(text)),
            Record::Replied(reply) => {
                self.last_reply = number;
                self.add_reply(reply.blocks);
            }
            Record::CallStarted(id) => self.update_call(&id, |open| open.may_have_acted = true),
            Record::CallFinished { result, notes } => {
                self.open_calls.retain(|open| open.call.id != result.call_id);
                self.notes.extend(notes);
                self.push(Message::Tool(result));
            }
        }
    }

    fn rewind(&mut self, turn: u64) {
        let Some(index) = self.turns.iter().position(|past| past.number == turn) else { return };
        Arc::make_mut(&mut self.messages).truncate(self.turns[index].messages_before);
        self.briefing = std::mem::take(&mut self.turns[index].briefing_before);
        self.turns.truncate(index);
        // The notes describe what the model has seen, some of which it has now forgotten.
        (self.notes, self.inbox, self.asides, self.open_calls, self.next_turn, self.last_turn) = Default::default();
    }

    pub(crate) fn has_images(&self) -> bool {
        self.messages.iter().any(Message::has_images)
    }

    fn drop_images(&mut self) {
        self.messages = Arc::new(self.messages.iter().cloned().map(Message::without_images).collect());
        self.drop_reasoning();
    }

    /// Providers tie reasoning to the exact prompt that led to it, so it cannot outlast a change to that.
    fn drop_reasoning(&mut self) {
        for message in Arc::make_mut(&mut self.messages) {
            if let Message::Assistant(blocks) = message {
                blocks.retain(|block| !matches!(block, Block::Reasoning { .. }));
                for block in blocks {
                    if let Block::Call(ToolCall { opaque, .. }) | Block::Text { opaque, .. } = block {
                        *opaque = Value::Null;
                    }
                }
            }
        }
    }

    fn add_reply(&mut self, blocks: Vec<Block>) {
        for call in Block::calls_of(&blocks) {
            self.call_ids.insert(call.id.clone());
            let (call, printed) = (call.clone(), String::new());
            self.open_calls.push(OpenCall { call, was_requested: false, may_have_acted: false, printed });
        }
        if blocks.iter().any(|block| !matches!(block, Block::Reasoning { .. })) {
            self.push(Message::Assistant(blocks));
        }
    }

    fn push(&mut self, message: Message) {
        Arc::make_mut(&mut self.messages).push(message);
    }

    fn update_call(&mut self, id: &str, update: impl FnOnce(&mut OpenCall)) {
        self.open_calls.iter_mut().find(|open| open.call.id == id).map(update);
    }

    /// Replaces each call id that is missing, was used before, or would be refused by another provider.
    pub(crate) fn settle_ids(&self, reply: &mut Reply) {
        let mut in_reply = HashSet::new();
        for block in &mut reply.blocks {
            let Block::Call(ToolCall { id, .. }) = block else { continue };
            let is_portable = (1..=40).contains(&id.len())
                && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
            if !is_portable || self.call_ids.contains(id) || !in_reply.insert(id.clone()) {
                *id = ToolCall::fresh_id();
            }
        }
    }

    /// Whether the model has something to respond to.
    pub(crate) fn awaits_reply(&self) -> bool {
        matches!(self.messages.last(), Some(Message::User(_) | Message::Tool(_)))
    }

    /// The rules that providers enforce. Breaking one is our fault, and is better caught here than by them.
    pub(crate) fn check(&self) -> anyhow::Result<()> {
        ensure!(self.open_calls.is_empty(), "internal error: a tool call has no result");
        ensure!(self.awaits_reply(), "internal error: there is nothing for the model to answer");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use pairls_llm::{Stop, ToolResult};
    use serde_json::json;

    use super::*;

    fn reply(blocks: Vec<Block>) -> Reply {
        Reply { blocks, stop: Stop::Finished, usage: pairls_protocol::Usage::default(), endpoint: String::new() }
    }

    fn call(id: &str) -> Block {
        Block::Call(ToolCall { id: id.to_owned(), ..ToolCall::new("read", json!({})) })
    }

    fn thought() -> Block {
        Block::Reasoning { text: "hm".into(), opaque: "signed".into() }
    }

    #[test]
    fn a_message_during_a_call_comes_after_its_result() {
        let result =
            ToolResult { call_id: "a".into(), name: "read".into(), text: "ok".into(), is_error: false, images: vec![] };
        let mut history = History::default();
        history.fold(0, Record::Replied(reply(vec![call("a")])));
        history.fold(0, Record::Said { text: "wait".into(), context: None, images: Vec::new() });
        assert!(history.check().is_err());
        history.fold(0, Record::CallFinished { result: result.clone(), notes: Default::default() });
        history.fold(0, Record::Heard);
        assert_eq!(history.messages[1..], [Message::Tool(result), Message::User("wait".into())]);
        history.check().unwrap();
    }

    #[test]
    fn reasoning_stays_with_its_prefix_and_never_stands_alone() {
        let mut history = History::default();
        history.fold(0, Record::Replied(reply(vec![thought()])));
        history.fold(0, Record::Replied(reply(vec![thought(), call("a")])));
        assert_eq!(*history.messages, [Message::Assistant(vec![thought(), call("a")])]);
        history.fold(0, Record::Prefix(Prefix::default()));
        assert_eq!(*history.messages, [Message::Assistant(vec![call("a")])]);
    }

    #[test]
    fn call_ids_end_up_unique_and_portable() {
        let mut history = History::default();
        history.fold(0, Record::Replied(reply(vec![call("used")])));
        let mut next = reply(["fine", "fine", "used", "", "a.b:0"].map(call).into());
        history.settle_ids(&mut next);
        let ids: Vec<_> = Block::calls_of(&next.blocks).map(|call| call.id.as_str()).collect();
        assert!(ids[0] == "fine" && ids[1..].iter().all(|id| id.len() == 9), "{ids:?}");
    }
}
