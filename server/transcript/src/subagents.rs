//! The items of subagents, and of their steps.

use pairls_protocol::{Body, CostSummary, Event, Item, ItemId, ItemState, Outcome, SubagentId, SubagentItem};

use crate::Transcript;

pub(crate) struct Latest {
    pub(crate) item: ItemId,
    /// Of its work before that item.
    earlier_cost: Option<CostSummary>,
}

impl Transcript {
    /// One that is resumed gets a new item, where the user is looking.
    pub(crate) fn start_subagent(&mut self, number: u64, mut started: SubagentItem) {
        let id = started.subagent.clone();
        self.stop_subagents(Some(&id));
        let earlier = self.subagents.get(&id).and_then(|latest| self.items.get(latest.item));
        if let Some(Item { body: Body::Subagent(earlier), .. }) = earlier {
            (started.is_resumed, started.cost, started.todos) = (true, earlier.cost.clone(), earlier.todos.clone());
        }
        let parent = id.0.rsplit_once('.').and_then(|(parent, _)| self.subagents.get(&SubagentId(parent.to_owned())));
        let (parent, earlier_cost) = (parent.map(|latest| latest.item), started.cost.clone());
        self.items.insert(Item::new(number, parent, ItemState::Running, Body::Subagent(started)));
        self.resume_calls(Some(&id));
        self.subagents.insert(id, Latest { item: number, earlier_cost });
        self.state.working_subagents += 1;
    }

    pub(crate) fn fold_step(&mut self, number: u64, id: &SubagentId, step: Event) {
        let Some(&Latest { item, ref earlier_cost }) = self.subagents.get(id) else { return };
        match step {
            Event::AssistantChunk { text, .. } => self.add(number, Some(item), Body::Reply { text }),
            Event::AgentNotice { level, text } => self.add(number, Some(item), Body::Notice { level, text }),
            Event::Compacted(compaction) => self.add(number, Some(item), Body::Compaction(compaction)),
            Event::TodosChanged(list) => self.change_subagent(item, |subagent| subagent.todos = Some(list)),
            // Each is the total of one stretch of work so far.
            Event::RunCostSummary(mut cost) => {
                earlier_cost.iter().for_each(|earlier| cost += earlier);
                self.change_subagent(item, |subagent| subagent.cost = Some(cost));
            }
            Event::TurnFinished { outcome, reason } => {
                self.stop_subagents(Some(id));
                self.change_subagent(item, |subagent| subagent.reason = reason);
                match (self.items.change(item), outcome) {
                    (Some(item), Outcome::Completed) => item.state = ItemState::Done,
                    (Some(item), Outcome::Failed) => item.state = ItemState::Failed,
                    _ => {}
                }
            }
            Event::ToolRequested { .. } => {
                self.change_subagent(item, |subagent| subagent.calls += 1);
                self.fold_call(number, Some((id, item)), step);
            }
            _ => self.fold_call(number, Some((id, item)), step),
        }
    }

    /// Stops `top` and those under it, or else all, as far as they still work.
    pub(crate) fn stop_subagents(&mut self, top: Option<&SubagentId>) {
        let working = self.subagents.iter().filter(|(id, latest)| {
            top.is_none_or(|top| top.includes(id)) && self.items.get(latest.item).is_some_and(Item::is_running)
        });
        for (id, item) in working.map(|(id, latest)| (id.clone(), latest.item)).collect::<Vec<_>>() {
            self.stop_calls(Some(&id));
            self.state.working_subagents -= 1;
            if let Some(item) = self.items.change(item) {
                item.state = ItemState::Stopped;
            }
        }
    }

    fn change_subagent(&mut self, item: ItemId, change: impl FnOnce(&mut SubagentItem)) {
        if let Some(Item { body: Body::Subagent(subagent), .. }) = self.items.change(item) {
            change(subagent);
        }
    }
}
