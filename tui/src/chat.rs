//! One chat as this client knows it, folded from its events.

mod entry;
mod subagent;
mod viewport;

use std::time::SystemTime;

pub(crate) use entry::{Call, Entry, Item, Style as Look};
use pairls_protocol::{Channel, Event, Level, Method, Numbered, Outcome, Spent, SubagentId, Todo};
use subagent::Subagent;
pub(crate) use viewport::Viewport;

use crate::prompt::Prompt;

/// How many of the latest entries keep their whole output.
const WHOLE_ENTRIES: usize = 200;

#[derive(Default)]
pub(crate) struct Chat {
    pub(crate) entries: Vec<Entry>,
    pub(crate) viewport: Viewport,
    /// The oldest first.
    pub(crate) prompts: Vec<Prompt>,
    pub(crate) todos: Vec<Todo>,
    /// The endpoint of each request to a model, after how many entries there were then.
    pub(crate) requests: Vec<(usize, String)>,
    /// When the running turn began.
    pub(crate) running_since: Option<SystemTime>,
    /// By the running turn, if it has limits.
    pub(crate) spent: Option<Spent>,
    pub(crate) is_compacting: bool,
    pub(crate) used_tokens: u64,
    pub(crate) cost_usd: f64,
    /// Events up to this number are the past, and call for no attention. It is not known at first.
    pub(crate) past: Option<u64>,
    /// When a prompt last closed.
    pub(crate) answered_at: Option<SystemTime>,
    last_number: u64,
    /// Where the entries of the reply in progress begin.
    reply_start: usize,
    /// Where those of the latest turn do.
    turn_start: usize,
    is_by_hand: bool,
}

impl Chat {
    /// Adds something that only this client shows.
    pub(crate) fn note(&mut self, item: Item) {
        self.entries.push(Entry::new(self.last_number, item));
        if let Some(old) = self.entries.len().checked_sub(WHOLE_ENTRIES + 1) {
            self.entries[old].item_mut().shed();
        }
    }

    /// The latest showing of each of the chat's own subagents, the newest first.
    pub(crate) fn subagents(&self) -> impl Iterator<Item = &Subagent> {
        let mut seen = std::collections::HashSet::new();
        self.entries.iter().rev().filter_map(move |entry| match entry.item() {
            Item::Subagent(subagent) if seen.insert(&subagent.id) => Some(subagent),
            _ => None,
        })
    }

    pub(crate) fn last_reply(&self) -> Option<&str> {
        self.entries
            .iter()
            .rev()
            .find_map(|entry| if let Item::Reply(text) = entry.item() { Some(text.as_str()) } else { None })
    }

    pub(crate) fn fold(&mut self, Numbered { number, event, .. }: Numbered, now: SystemTime) {
        self.last_number = number;
        match event {
            Event::UserMessage { text, images } => self.note(Item::Said { text, images }),
            Event::TurnStarted { model } => {
                (self.running_since, self.is_by_hand, self.reply_start) =
                    (Some(now), model.is_empty(), self.entries.len());
                self.turn_start = self.entries.len();
            }
            Event::AssistantChunk { channel, text } => self.add_chunk(channel, text),
            Event::ReplyDiscarded => {
                let partial = |entry: &mut Entry| matches!(entry.item(), Item::Reply(_) | Item::Thought { .. });
                self.entries.extract_if(self.reply_start.min(self.entries.len()).., partial).for_each(drop);
            }
            Event::SideRequestFinished { endpoint, .. } => self.requests.push((self.entries.len(), endpoint)),
            Event::ReplyFinished { usage, endpoint } => {
                self.requests.extend((!endpoint.is_empty()).then_some((self.entries.len(), endpoint)));
                self.end_thought();
                self.reply_start = self.entries.len();
                self.used_tokens = Some(usage.prompt_tokens() + usage.output_tokens)
                    .filter(|&used| used > 0)
                    .unwrap_or(self.used_tokens);
            }
            Event::ToolRequested { id, name, arguments, title } => {
                self.note(Item::Call(Call {
                    id,
                    name,
                    arguments,
                    title,
                    is_by_hand: self.is_by_hand,
                    ..Call::default()
                }));
            }
            Event::ToolOutput { id, text } => self.update_call(&id, |call| call.output = text),
            Event::ToolExecuted { id, output, is_error, .. } => {
                self.update_call(&id, |call| (call.output, call.has_failed) = (output, Some(is_error)))
            }
            Event::PermissionRequested { .. } | Event::QuestionRequested { .. } | Event::ReviewRequested { .. } => {
                if let (Event::ReviewRequested { .. }, Some(Item::Call(call))) =
                    (&event, self.entries.last_mut().map(Entry::item_mut))
                {
                    call.was_reviewed = true;
                }
                self.prompts.extend(Prompt::new(event))
            }
            Event::PermissionReplied { id, .. } | Event::QuestionAnswered { id } | Event::ReviewFinished { id } => {
                self.answered_at = Some(now);
                self.prompts.retain(|prompt| prompt.id != id)
            }
            Event::ChatRewound { turn } => {
                self.entries.retain(|entry| entry.number < turn || matches!(entry.item(), Item::Answer(_)));
            }
            Event::TodosChanged(list) => self.todos = list.todos,
            Event::SubagentStarted { id, agent, title, .. } => {
                let item = Item::Subagent(Subagent::new(id.clone(), agent, title));
                match id.depth() {
                    1 => self.note(item),
                    _ => self.visit_subagent(&id, false, |parent| parent.steps.push(item)),
                }
            }
            Event::SubagentEvent { id, event } => self.visit_subagent(&id, true, |subagent| subagent.fold(*event)),
            Event::CompressionStarted => self.is_compacting = true,
            Event::Compacted(compaction) => {
                self.is_compacting = false;
                if compaction.method == Method::Handover {
                    self.entries.iter_mut().rev().all(Entry::hand_over);
                }
                self.used_tokens = compaction.after_tokens;
                self.note(Item::Compacted(compaction));
            }
            Event::BudgetUsed(spent) => self.spent = Some(spent),
            Event::AgentNotice { level: Level::Info, text } => self.note(Item::Remark(text)),
            Event::AgentNotice { level: Level::Warning, text } => self.note(Item::Warning(text)),
            Event::RunCostSummary(cost) => {
                self.end_thought();
                self.cost_usd += cost.cost_usd.unwrap_or_default();
                self.note(Item::Remark(cost.to_string()));
            }
            Event::TurnFinished { outcome, reason } => self.finish(outcome, reason),
            _ => {}
        }
    }

    fn add_chunk(&mut self, channel: Channel, more: String) {
        let is_current = self.entries.len() > self.reply_start;
        match (self.entries.last_mut().filter(|_| is_current).map(Entry::item_mut), channel) {
            (Some(Item::Reply(text)), Channel::Answer) | (Some(Item::Thought { text, .. }), Channel::Thinking) => {
                text.push_str(&more)
            }
            (_, Channel::Thinking) => self.note(Item::Thought { text: more, is_over: false }),
            (_, Channel::Answer) => {
                self.end_thought();
                self.note(Item::Reply(more));
            }
        }
    }

    fn end_thought(&mut self) {
        for entry in
            self.entries.iter_mut().skip(self.reply_start).filter(|entry| matches!(entry.item(), Item::Thought { .. }))
        {
            if let Item::Thought { is_over, .. } = entry.item_mut() {
                *is_over = true;
            }
        }
    }

    fn update_call(&mut self, id: &str, update: impl FnOnce(&mut Call)) {
        let entry = self.entries.iter_mut().rfind(|entry| matches!(entry.item(), Item::Call(call) if call.id == id));
        if let Some(Item::Call(call)) = entry.map(Entry::item_mut) {
            update(call);
        }
    }

    fn visit_subagent(&mut self, id: &SubagentId, may_be_itself: bool, visit: impl FnOnce(&mut Subagent)) {
        let entry =
            self.entries.iter_mut().rfind(|entry| matches!(entry.item(), Item::Subagent(top) if top.id.includes(id)));
        if let Some(Item::Subagent(top)) = entry.map(Entry::item_mut) {
            top.visit(id, may_be_itself, visit);
        }
    }

    fn finish(&mut self, outcome: Outcome, reason: Option<String>) {
        (self.running_since, self.spent, self.is_compacting) = (None, None, false);
        let is_working = |entry: &&mut Entry| matches!(entry.item(), Item::Subagent(subagent) if subagent.is_working());
        for entry in self.entries.iter_mut().skip(self.turn_start).filter(is_working) {
            if let Item::Subagent(subagent) = entry.item_mut() {
                subagent.end(Outcome::Cancelled);
            }
        }
        self.prompts.clear();
        match (outcome, reason) {
            (_, Some(reason)) => self.note(Item::Failure(reason)),
            (Outcome::Cancelled, _) => self.note(Item::Warning("Stopped.".to_owned())),
            _ => {}
        }
    }
}
