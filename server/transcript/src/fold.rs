//! What each event of a chat means for its transcript.

use pairls_protocol::{
    Body, Channel, Ending, Event, Item, ItemId, ItemState, Method, Outcome, Prompt, PromptSubject,
    transcript::ModelRequest,
};

use crate::Transcript;

const KEPT_REQUESTS: usize = 16;
const LISTED_FILES: usize = 100;

impl Transcript {
    pub fn fold(&mut self, number: u64, event: Event) {
        if may_change_status(&event) {
            self.state.revision = number;
        }
        match event {
            Event::UserMessage { text, images, attached } => {
                if !self.state.is_running || self.is_users_turn {
                    self.next_turn.get_or_insert(number);
                }
                self.add(number, None, Body::Message { text, images, attached });
            }
            Event::TurnStarted { driver } => self.start_turn(driver == pairls_protocol::Driver::User),
            Event::TurnFinished { outcome, reason } => self.finish_turn(number, outcome, reason),
            Event::AssistantChunk { channel, text } => self.add_chunk(number, channel, text),
            Event::ReplyDiscarded => self.streaming.drain(..).for_each(|id| self.items.remove(id)),
            Event::ReplyFinished { usage, endpoint } => {
                self.end_reply(ItemState::Done);
                self.note_request(number, endpoint);
                // A reply that no request was made for has no count.
                if let used @ 1.. = usage.prompt_tokens().saturating_add(usage.output_tokens) {
                    self.state.used_tokens = used;
                }
            }
            Event::SideRequestFinished { endpoint, .. } => self.note_request(number, endpoint),
            Event::ToolRequested { .. } | Event::ToolOutput { .. } | Event::ToolExecuted { .. } => {
                self.fold_call(number, None, event);
            }
            Event::PermissionRequested { id, permission } => {
                self.state.prompts.push(Prompt { id, subject: PromptSubject::Permission(permission) });
            }
            Event::QuestionRequested { id, question } => {
                self.state.prompts.push(Prompt { id, subject: PromptSubject::Question(question) });
            }
            Event::ReviewRequested { id, hunks, offers_auto } => {
                self.calls.note_review();
                self.state.prompts.push(Prompt { id, subject: PromptSubject::Review { hunks, offers_auto } });
            }
            Event::PermissionReplied { id, .. } | Event::QuestionAnswered { id } | Event::ReviewFinished { id } => {
                self.state.prompts.retain(|prompt| prompt.id != id);
            }
            Event::ChatRewound { turn } => self.rewind(turn),
            Event::TodosChanged(list) => self.state.todos = Some(list).filter(|list| !list.todos.is_empty()),
            Event::SubagentStarted { id, agent, title, task, is_background } => {
                let started = pairls_protocol::SubagentItem {
                    subagent: id,
                    agent,
                    title,
                    task,
                    is_background,
                    ..Default::default()
                };
                self.start_subagent(number, started);
            }
            Event::SubagentEvent { id, event } => self.fold_step(number, &id, *event),
            Event::CompressionStarted => self.state.is_compacting = true,
            Event::Compacted(compaction) => {
                (self.state.is_compacting, self.state.used_tokens) = (false, compaction.after_tokens);
                if compaction.method == Method::Handover {
                    self.state.context_start = number;
                }
                self.add(number, None, Body::Compaction(compaction));
            }
            Event::BudgetUsed(spent) => self.state.spent = Some(spent),
            Event::AgentNotice { level, text } => self.add(number, None, Body::Notice { level, text }),
            Event::RunCostSummary(cost) => self.turn_cost = Some(cost),
            // The subagent's own item shows these.
            Event::SubagentFinished { .. }
            | Event::TeammateSpawned { .. }
            | Event::TeammateIdle { .. }
            | Event::TeammateResumed { .. } => {}
            Event::TeammateLeft { name, reason } => self.add(number, None, Body::TeammateLeft { name, reason }),
            Event::FilesChanged { paths } => {
                self.turn_files.extend(paths.into_iter().take(LISTED_FILES.saturating_sub(self.turn_files.len())));
            }
            Event::StatusChanged | Event::Unknown => {}
        }
    }

    pub(crate) fn add(&mut self, id: ItemId, parent: Option<ItemId>, body: Body) {
        self.items.insert(Item::new(id, parent, ItemState::Done, body));
    }

    fn start_turn(&mut self, is_users: bool) {
        (self.state.is_running, self.is_users_turn) = (true, is_users);
        let message = self.next_turn.take();
        // A turn that is resumed goes on with its list.
        if message.is_some() {
            self.turn_files.clear();
        }
        if !is_users {
            self.turn = message.or(self.turn);
            self.state.todos.take_if(|list| !list.is_active());
            self.resume_calls(None);
        }
    }

    /// Nothing outlives the turn that began it.
    fn finish_turn(&mut self, number: u64, outcome: Outcome, reason: Option<String>) {
        self.end_reply(ItemState::Stopped);
        self.stop_calls(None);
        self.stop_subagents(None);
        let (cost, turn) = (self.turn_cost.take(), self.turn.filter(|_| !self.is_users_turn));
        self.state.cost_usd += cost.as_ref().and_then(|cost| cost.cost_usd).unwrap_or_default();
        self.state.prompts.clear();
        (self.state.is_running, self.state.is_compacting, self.state.spent) = (false, false, None);
        if let Some(earlier) = turn.and_then(|turn| self.endings.insert(turn, number)) {
            self.items.mark_ending(earlier, (false, false));
        }
        let files = self.turn_files.iter().cloned().collect();
        let ending = Ending { outcome, reason, cost, turn, files, can_undo: false, is_undone: false };
        self.add(number, None, Body::Ending(ending));
    }

    /// A message that the user sends meanwhile does not split the reply.
    fn add_chunk(&mut self, number: u64, channel: Channel, text: String) {
        let last = self.streaming.last().and_then(|id| self.items.get(*id));
        match last.map(|item| (item.id, &item.body, channel)) {
            Some((id, Body::Reply { .. }, Channel::Answer) | (id, Body::Thought { .. }, Channel::Thinking)) => {
                self.items.append(id, &text);
            }
            _ if text.is_empty() => {}
            _ => {
                self.end_last_part(ItemState::Done);
                // A chunk has a number for each byte. The first is the same however chunks were merged.
                let id = (number + 1).saturating_sub(text.len() as u64);
                let body = if channel == Channel::Answer { Body::Reply { text } } else { Body::Thought { text } };
                self.items.insert(Item::new(id, None, ItemState::Running, body));
                self.streaming.push(id);
            }
        }
    }

    fn end_last_part(&mut self, state: ItemState) {
        if let Some(item) = self.streaming.last().and_then(|id| self.items.change(*id)) {
            item.state = state;
        }
    }

    fn end_reply(&mut self, state: ItemState) {
        self.end_last_part(state);
        self.streaming.clear();
    }

    fn note_request(&mut self, at: ItemId, endpoint: String) {
        let requests = &mut self.state.requests;
        requests.extend((!endpoint.is_empty()).then_some(ModelRequest { at, endpoint }));
        requests.drain(..requests.len().saturating_sub(KEPT_REQUESTS));
    }

    fn rewind(&mut self, turn: ItemId) {
        let later: Vec<_> = self.items.from(turn).map(|item| item.id).collect();
        later.into_iter().for_each(|id| self.items.remove(id));
        self.calls.forget_open();
        self.subagents.retain(|_, latest| latest.item < turn);
        self.endings.retain(|start, _| *start < turn);
        (self.next_turn, self.turn) = (None, self.endings.keys().max().copied());
        let is_handover = |item: &&Item| {
            item.parent.is_none() && matches!(&item.body, Body::Compaction(done) if done.method == Method::Handover)
        };
        self.state.context_start = self.items.from(0).rfind(is_handover).map_or(0, |item| item.id);
    }
}

fn may_change_status(event: &Event) -> bool {
    matches!(
        event,
        Event::StatusChanged
            | Event::TurnStarted { .. }
            | Event::TurnFinished { .. }
            | Event::ChatRewound { .. }
            | Event::TodosChanged(_)
            | Event::FilesChanged { .. }
            | Event::ReviewRequested { .. }
            | Event::ReviewFinished { .. }
    )
}
