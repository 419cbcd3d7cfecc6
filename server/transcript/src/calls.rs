//! The items of tool calls, whether the chat's own or a subagent's.

use std::collections::VecDeque;

use pairls_protocol::{Body, CallItem, Event, Item, ItemId, ItemState, SubagentId};
use serde_json::Value;

use crate::Transcript;

/// How many of the latest calls keep their whole texts, and how much of a text the others keep.
const WHOLE_CALLS: usize = 200;
const KEPT_BYTES: usize = 500;
const GIST_BYTES: usize = 200;
/// What a model is told of a call that printed nothing.
const NO_OUTPUT: &str = "(no output)";

#[derive(Default)]
pub(crate) struct Calls {
    /// Those with no result yet. It may come in a later turn.
    open: Vec<OpenCall>,
    /// The finished ones that have not been shortened.
    whole: VecDeque<ItemId>,
    is_unabridged: bool,
}

struct OpenCall {
    caller: Option<SubagentId>,
    call: String,
    item: ItemId,
    was_reviewed: bool,
}

impl Calls {
    pub(crate) fn unabridged() -> Self {
        Self { is_unabridged: true, ..Self::default() }
    }

    /// A call that proposes changes runs alone.
    pub(crate) fn note_review(&mut self) {
        if let Some(open) = self.open.last_mut() {
            open.was_reviewed = true;
        }
    }

    pub(crate) fn forget_open(&mut self) {
        self.open.clear();
    }

    fn position(&self, caller: Option<&SubagentId>, call: &str) -> Option<usize> {
        self.open.iter().rposition(|open| open.caller.as_ref() == caller && open.call == call)
    }
}

impl Transcript {
    /// `caller` is the subagent whose event it is, with its item.
    pub(crate) fn fold_call(&mut self, number: u64, caller: Option<(&SubagentId, ItemId)>, event: Event) {
        let (caller, parent) = caller.unzip();
        let is_users = self.is_users_turn && caller.is_none();
        match event {
            Event::ToolRequested { id, name, arguments, title, kind, paths } => {
                // A title starts with the tool's own name, whichever way the model reached it.
                let (tool, subject) = title.split_once(' ').unwrap_or((&title, ""));
                let (tool, subject) = (if tool.is_empty() { name } else { tool.to_owned() }, subject.trim().to_owned());
                self.calls.open.push(OpenCall {
                    caller: caller.cloned(),
                    call: id.clone(),
                    item: number,
                    was_reviewed: false,
                });
                let call = CallItem {
                    call: id,
                    tool,
                    action: kind,
                    subject,
                    arguments,
                    paths,
                    is_users,
                    ..CallItem::default()
                };
                self.items.insert(Item::new(number, parent, ItemState::Running, Body::Call(call)));
            }
            Event::ToolOutput { id, text } => {
                let item = self.calls.position(caller, &id).and_then(|at| self.items.change(self.calls.open[at].item));
                if let Some(Item { body: Body::Call(call), .. }) = item {
                    call.output = text;
                }
            }
            Event::ToolExecuted { id, name, output, summary, is_error, diffs } => {
                let open = self.calls.position(caller, &id).map(|at| self.calls.open.remove(at));
                // A transcript that starts at a resumed turn has not seen the request.
                if open.is_none() {
                    self.add(
                        number,
                        parent,
                        Body::Call(CallItem { call: id, tool: name, is_users, ..CallItem::default() }),
                    );
                }
                let (item, was_reviewed) = open.map_or((number, false), |open| (open.item, open.was_reviewed));
                let Some(Item { body: Body::Call(call), state, .. }) = self.items.change(item) else { return };
                *state = if is_error { ItemState::Failed } else { ItemState::Done };
                if was_reviewed && diffs.is_empty() {
                    call.gist.clone_from(&output);
                } else if is_error {
                    call.gist = gist(&output);
                }
                call.summary = summary;
                (call.output, call.diffs) = (if output == NO_OUTPUT { String::new() } else { output }, diffs);
                self.shorten_an_old_call(item);
            }
            _ => {}
        }
    }

    pub(crate) fn stop_calls(&mut self, caller: Option<&SubagentId>) {
        // The user's own are never resumed.
        let is_for_good = self.is_users_turn && caller.is_none();
        self.calls.open.retain(|open| {
            let is_running = self.items.get(open.item).is_some_and(Item::is_running) && open.caller.as_ref() == caller;
            if let Some(item) = is_running.then(|| self.items.change(open.item)).flatten() {
                item.state = ItemState::Stopped;
            }
            !(is_running && is_for_good)
        });
    }

    /// A turn runs or closes the calls that the last one left, and does not announce them again.
    pub(crate) fn resume_calls(&mut self, caller: Option<&SubagentId>) {
        for open in self.calls.open.iter().filter(|open| open.caller.as_ref() == caller) {
            if let Some(item) = self.items.change(open.item) {
                item.state = ItemState::Running;
            }
        }
    }

    fn shorten_an_old_call(&mut self, newest: ItemId) {
        self.calls.whole.push_back(newest);
        if self.calls.is_unabridged || self.calls.whole.len() <= WHOLE_CALLS {
            return;
        }
        let Some(Item { id, parent, state, body: Body::Call(call), .. }) =
            self.calls.whole.pop_front().and_then(|id| self.items.get(id))
        else {
            return;
        };
        let mut short = call.clone();
        [&mut short.output, &mut short.gist]
            .into_iter()
            .chain(short.diffs.iter_mut().map(|diff| &mut diff.patch))
            .for_each(shorten);
        shorten_texts(&mut short.arguments);
        if short != *call {
            self.items.insert(Item::new(*id, *parent, *state, Body::Call(short)));
        }
    }
}

/// The line of a failed call's output that says the most. For a command, how it ended follows that.
fn gist(output: &str) -> String {
    let cut = |line: &str| line[..line.floor_char_boundary(GIST_BYTES)].to_owned();
    let mut lines = output.lines().map(str::trim).filter(|line| !line.is_empty());
    let ending = lines.clone().next_back().filter(|last| last.starts_with('[') && !output.starts_with("Error: "));
    let Some(ending) = ending else {
        return cut(lines.next().unwrap_or_default().trim_start_matches("Error: ").trim_end_matches(':'));
    };
    let mut printed = lines.filter(|line| !(line.starts_with('[') && line.ends_with(']')));
    let complaint = printed.clone().find(|line| line.to_lowercase().contains("error"));
    complaint.or(printed.next_back()).map_or_else(|| cut(ending), |line| format!("{} {}", cut(line), cut(ending)))
}

fn shorten(text: &mut String) {
    if text.len() > 2 * KEPT_BYTES {
        *text = format!("{}\n[The rest is in /export.]", &text[..text.floor_char_boundary(KEPT_BYTES)]);
    }
}

fn shorten_texts(value: &mut Value) {
    match value {
        Value::String(text) => shorten(text),
        Value::Array(items) => items.iter_mut().for_each(shorten_texts),
        Value::Object(fields) => fields.values_mut().for_each(shorten_texts),
        _ => {}
    }
}
