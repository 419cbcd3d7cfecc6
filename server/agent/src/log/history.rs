//! The state of a conversation, folded from its log one record at a time.

pub(crate) mod repair;
#[cfg(test)]
pub(crate) mod samples;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
};

use pairls_llm::{Block, Message, Reply, ToolCall};
use pairls_protocol::{CostSummary, Driver, Event, Outcome, TodoList, request::Mode};
use serde_json::Value;

use crate::log::{Autopilot, Choice, Planning, Prefix, Record, Role, Subagent};

pub(crate) const SUMMARY_HEAD: &str = "[This chat outgrew your window. Its earlier part is replaced by these notes.]";
const BRIEFING_ENDS: &str = "The role or mode that you were given before no longer applies, nor do its limits.";
/// Of a past turn's message, which is kept only to name it.
const LABEL_BYTES: usize = 500;

#[derive(Default)]
pub(crate) struct History {
    pub(crate) prefix: Arc<Prefix>,
    /// Shared with the request in flight, which has ended by the time that anything is added.
    pub(crate) messages: Arc<Vec<Message>>,
    /// The provider's count of the tokens in that many messages, with the prefix.
    pub(crate) measured: Option<(usize, u64)>,
    /// The number of the last record that replaced the messages.
    pub(crate) last_rewrite: u64,
    /// Changes whenever messages do, other than by growing.
    pub(crate) revision: u64,
    /// What the user has said since the latest turn began.
    pub(crate) request: Vec<String>,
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
    pub(crate) choices: HashMap<String, Value>,
    /// What the model was last told of its role and mode.
    pub(crate) briefing: String,
    /// Whether the latest turn is a call that the user made.
    is_manual: bool,
    /// Each with the id of the call that left it.
    pub(crate) notes: HashMap<String, (String, Value)>,
    pub(crate) last_turn: Option<TurnState>,
    /// Why that did not complete.
    pub(crate) last_reason: Option<String>,
    /// The answer that a call has given for the model.
    pub(crate) conclusion: Option<String>,
    pub(crate) subagents: Vec<Subagent>,
    pub(crate) todos: TodoList,
    /// By this session or its subagents.
    pub(crate) changed: BTreeSet<PathBuf>,
    /// Of the turns before the latest, and of that one so far.
    costs: [Option<CostSummary>; 2],
    call_ids: HashSet<String>,
}

/// A turn that the chat can be rewound to.
#[derive(Debug, Clone)]
pub struct PastTurn {
    /// Of the message that began it.
    pub number: u64,
    /// Its start.
    pub message: String,
    /// The number of the record at which the model got it.
    pub(crate) heard_at: u64,
    messages_before: usize,
    briefing_before: String,
}

#[derive(Clone)]
pub(crate) struct OpenCall {
    pub(crate) call: ToolCall,
    pub(crate) was_requested: bool,
    pub(crate) may_have_acted: bool,
    /// Unlike other acts, that does not keep it from being run again.
    pub(crate) has_delegated: bool,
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
            Record::Shown(event) => self.fold_event(event),
            Record::ModelChosen(model) => self.chosen_model = Some(model),
            Record::AgentChosen(agent) => self.chosen_agent = Some(agent),
            Record::ModeChosen(mode) => {
                self.chosen_mode = Some(mode);
                self.choices.remove(Planning::KEY);
            }
            Record::Chose { key, value } => drop(self.choices.insert(key, value)),
            Record::Briefed(briefing) => {
                let ending = if self.briefing.is_empty() { "" } else { BRIEFING_ENDS };
                self.asides.push(format!("{ending}\n\n{briefing}").trim().to_owned());
                self.briefing = briefing;
            }
            Record::Prefix(prefix) => {
                (self.prefix, self.measured) = (Arc::new(prefix), None);
                self.drop_reasoning();
            }
            Record::Said { text, context, images, .. } => {
                if (self.last_turn != Some(TurnState::Running) || self.is_manual) && self.next_turn.is_none() {
                    self.request.clear();
                    self.choices.remove(Role::KEY);
                    self.next_turn = Some(PastTurn {
                        number,
                        message: text[..text.floor_char_boundary(LABEL_BYTES)].to_owned(),
                        heard_at: 0,
                        messages_before: 0,
                        briefing_before: self.briefing.clone(),
                    });
                }
                self.request.push(text.clone());
                self.inbox.extend((!images.is_empty()).then_some(Message::Images(images)));
                self.inbox.push(Message::User(context.map(|context| context + "\n\n").unwrap_or_default() + &text));
            }
            Record::Heard => {
                let messages_before = self.messages.len();
                self.turns.extend(self.next_turn.take().map(|turn| PastTurn {
                    heard_at: number,
                    messages_before,
                    ..turn
                }));
                self.conclusion = None;
                Arc::make_mut(&mut self.messages)
                    .extend(self.asides.drain(..).map(Message::User).chain(self.inbox.drain(..)));
            }
            Record::Aside(text) => self.asides.push(text),
            Record::ImagesDropped => self.drop_images(),
            Record::Reminder(text) => {
                self.conclusion = None;
                self.push(Message::User(text));
            }
            Record::Replied(reply) => {
                (self.last_reply, self.conclusion) = (number, None);
                self.add_reply(reply.blocks);
                if reply.usage.prompt_tokens() > 0 {
                    let tokens = reply.usage.prompt_tokens().saturating_add(reply.usage.output_tokens);
                    self.measured = Some((self.messages.len(), tokens));
                }
            }
            Record::CallWaiting(id) => self.update_call(&id, |open| open.may_have_acted = false),
            Record::CallStarted(id) => self.update_call(&id, |open| open.may_have_acted = true),
            Record::CallFinished { result, notes, .. } => {
                self.open_calls.retain(|open| open.call.id != result.call_id);
                self.notes.extend(notes.into_iter().map(|(key, note)| (key, (result.call_id.clone(), note))));
                self.push(Message::Tool(result));
            }
            Record::Concluded(answer) => self.conclusion = Some(answer),
            Record::Delegated(subagent) => {
                self.update_call(&subagent.call, |open| open.has_delegated = true);
                match self.subagents.iter_mut().rfind(|known| known.id == subagent.id) {
                    Some(known) => *known = subagent,
                    None => self.subagents.push(subagent),
                }
            }
            Record::Reported(id) => {
                self.subagents.iter_mut().filter(|known| known.id == id).for_each(|known| known.is_reported = true)
            }
            Record::Rewritten(messages) => self.rewrite(number, messages),
        }
    }

    fn fold_event(&mut self, event: Event) {
        match event {
            Event::RunCostSummary(cost) => self.costs[1] = Some(cost),
            Event::TurnStarted { driver } => {
                self.costs = [self.cost(), None];
                (self.last_turn, self.is_manual) = (Some(TurnState::Running), driver == Driver::User);
                if let Driver::Model(model) = driver {
                    self.last_model = model;
                }
            }
            Event::TurnFinished { outcome, reason } => {
                (self.last_turn, self.last_reason) = (Some(TurnState::Ended(outcome)), reason);
                if !self.is_manual {
                    self.choices.remove(Autopilot::KEY);
                    if outcome == Outcome::Completed {
                        self.choices.remove(Role::KEY);
                    }
                }
            }
            Event::ToolRequested { id, .. } => self.update_call(&id, |open| open.was_requested = true),
            Event::ToolOutput { id, text } => self.update_call(&id, |open| open.printed = text),
            Event::FilesChanged { paths } => self.changed.extend(paths),
            Event::TodosChanged(todos) => self.todos = todos,
            Event::ChatRewound { turn } => self.rewind(turn),
            _ => {}
        }
    }

    pub(crate) fn cost(&self) -> Option<CostSummary> {
        self.costs.iter().flatten().cloned().reduce(|mut total, cost| {
            total += &cost;
            total
        })
    }

    /// A note lasts only as long as the model has the result that it came with.
    fn rewrite(&mut self, number: u64, messages: Vec<Message>) {
        let (before, after) = (results(&self.messages), results(&messages));
        self.notes.retain(|_, (call, _)| {
            after.get(call.as_str()).is_some_and(|text| before.get(call.as_str()) == Some(text))
        });
        (self.messages, self.measured, self.last_rewrite) = (Arc::new(messages), None, number);
        self.drop_reasoning();
    }

    fn rewind(&mut self, turn: u64) {
        let Some(index) = self.turns.iter().position(|past| past.number == turn) else { return };
        Arc::make_mut(&mut self.messages).truncate(self.turns[index].messages_before);
        self.briefing = std::mem::take(&mut self.turns[index].briefing_before);
        self.turns.truncate(index);
        self.revision += 1;
        self.subagents.iter_mut().for_each(|subagent| subagent.is_reported = true);
        (self.measured, self.request, self.conclusion) = Default::default();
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
        self.revision += 1;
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
        // Any that are left have lost their results to damage.
        self.open_calls.clear();
        for call in Block::calls_of(&blocks) {
            self.call_ids.insert(call.id.clone());
            let (call, printed) = (call.clone(), String::new());
            self.open_calls.push(OpenCall {
                call,
                was_requested: false,
                may_have_acted: false,
                has_delegated: false,
                printed,
            });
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

    /// Whether a turn could go on from here without a new message.
    pub(crate) fn has_work(&self) -> bool {
        let is_unreported = |subagent: &Subagent| !subagent.is_reported;
        self.awaits_reply()
            || !self.open_calls.is_empty()
            || !self.inbox.is_empty()
            || self.subagents.iter().any(is_unreported)
    }

    /// Whether the model's latest turn ended before it was done.
    pub(crate) fn was_cut_short(&self) -> bool {
        self.has_work()
            || !(self.is_manual || matches!(self.last_turn, None | Some(TurnState::Ended(Outcome::Completed))))
    }

    /// Whether a call of the latest reply has failed.
    pub(crate) fn has_fresh_failure(&self) -> bool {
        let results = self
            .messages
            .iter()
            .rev()
            .map_while(|message| if let Message::Tool(result) = message { Some(result) } else { None });
        results.into_iter().any(|result| result.is_error)
    }

    pub(crate) fn last_answer(&self) -> String {
        if let Some(Message::Assistant(blocks)) = self.messages.last() { Block::text_of(blocks) } else { String::new() }
    }
}

/// Each call's id, with the text of its result.
fn results(messages: &[Message]) -> HashMap<&str, &str> {
    let results =
        messages.iter().filter_map(|message| if let Message::Tool(result) = message { Some(result) } else { None });
    results.map(|result| (&*result.call_id, &*result.text)).collect()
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
        history.fold(0, Record::Said { text: "wait".into(), context: None, images: Vec::new(), attached: Vec::new() });
        assert!(!repair::is_valid(&history.messages));
        history.fold(
            0,
            Record::CallFinished {
                result: result.clone(),
                notes: Default::default(),
                diffs: Vec::new(),
                summary: String::new(),
            },
        );
        history.fold(0, Record::Heard);
        assert_eq!(history.messages[1..], [Message::Tool(result), Message::User("wait".into())]);
        assert!(history.awaits_reply());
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
