//! Shows a turn on the standard streams: the answer alone on stdout, and all else on stderr.

use std::{
    collections::HashMap,
    io::{IsTerminal, stderr, stdout},
};

use pairls_protocol::{
    Body, CallItem, Ending, Item, ItemId, ItemState, Level, Numbered, Outcome, Prompt, SubagentId, SubagentItem,
    transcript::{Items, Update},
};
use pairls_transcript::Transcript;

use serde_json::{Value, json};

use super::{
    answer_schema::AnswerSchema,
    terminal::{note, note_part, print},
};

pub(super) struct Report {
    transcript: Transcript,
    /// `None` for JSON.
    printer: Option<Printer>,
    schema: Option<AnswerSchema>,
}

#[derive(Default)]
struct Printer {
    /// On a terminal, text is shown as it comes. Elsewhere it must wait until it is known to be the answer.
    is_live: bool,
    /// The replies since the last tool call.
    waiting: Vec<(ItemId, String)>,
    is_mid_line: bool,
    /// The last whole line of a running command that has been shown.
    last_printed: String,
    states: HashMap<ItemId, ItemState>,
}

impl Report {
    pub(super) fn new(is_json: bool, schema: Option<AnswerSchema>) -> Self {
        let is_live = stdout().is_terminal() && stderr().is_terminal();
        Self {
            transcript: Transcript::default(),
            schema,
            printer: (!is_json).then(|| Printer { is_live, ..Printer::default() }),
        }
    }

    pub(super) fn prompts(&self) -> &[Prompt] {
        &self.transcript.state().prompts
    }

    /// Returns how the turn has ended, once it has.
    pub(super) fn show(&mut self, numbered: Numbered) -> Option<Outcome> {
        let line = self.printer.is_none().then(|| json!(numbered));
        self.transcript.fold(numbered.number, numbered.event);
        let (updates, items) = (self.transcript.take_updates(), self.transcript.items());
        let outcome = match items.get(numbered.number).map(|item| &item.body) {
            Some(Body::Ending(ending)) => Some(ending.outcome),
            _ => None,
        };
        let answer = outcome.map(|_| answer(items, self.schema.as_ref()));
        match (&mut self.printer, line, answer) {
            (Some(printer), _, answer) => {
                updates.iter().for_each(|update| printer.show(update, items, answer.as_deref()))
            }
            (None, line, Some(answer)) => print(&with_answer(&line, &answer).to_string()),
            (None, line, None) => print(&line.unwrap_or_default().to_string()),
        }
        outcome
    }
}

/// The replies since the last tool call. Under a schema it is the JSON that fits, or else empty.
fn answer(items: &Items, schema: Option<&AnswerSchema>) -> String {
    let since_call = items.under(None).rev().take_while(|item| !matches!(item.body, Body::Call(_)));
    let replies = since_call.filter_map(|item| match &item.body {
        Body::Reply { text } if item.state == ItemState::Done => Some(text.as_str()),
        _ => None,
    });
    let mut replies: Vec<_> = replies.collect();
    if let Some(schema) = schema {
        return replies
            .first()
            .and_then(|last| schema.value_of(last).ok())
            .map(|value| value.to_string())
            .unwrap_or_default();
    }
    replies.reverse();
    replies.concat().trim_start_matches('\n').trim_end().to_owned()
}

pub(super) fn with_answer(end: &impl serde::Serialize, answer: &str) -> Value {
    let mut line = json!(end);
    line["answer"] = answer.into();
    line
}

impl Printer {
    fn show(&mut self, update: &Update, items: &Items, answer: Option<&str>) {
        let Some(item) = items.get(update.id()) else {
            return self.waiting.retain(|(id, _)| *id != update.id());
        };
        let before = self.states.insert(item.id, item.state);
        let caller = match item.parent.and_then(|parent| items.get(parent)) {
            Some(Item { body: Body::Subagent(caller), .. }) => Some(&caller.subagent),
            _ => None,
        };
        match (&item.body, update) {
            (Body::Reply { .. }, Update::Append { text, .. }) => self.add_text(item.id, text),
            (Body::Call(call), _) => self.show_call(call, before, item.state, caller),
            (Body::Subagent(subagent), _) if before != Some(item.state) => self.show_subagent(subagent, item.state),
            _ if before.is_some() => {}
            (Body::Reply { text }, _) if caller.is_none() => self.add_text(item.id, text),
            (Body::Notice { level: Level::Warning, text }, _) if caller.is_none() => {
                self.progress(None, &format!("warning: {text}"))
            }
            (Body::Notice { text, .. }, _) => self.progress(caller, text),
            (Body::Compaction(compaction), _) => self.progress(caller, &compaction.to_string()),
            (Body::Ending(ending), _) => self.show_ending(ending, answer),
            _ => item.fallback.iter().for_each(|view| self.progress(caller, &view.to_markdown())),
        }
    }

    fn add_text(&mut self, id: ItemId, text: &str) {
        if self.is_live {
            note_part(text);
            self.is_mid_line = !text.ends_with('\n');
        } else {
            self.waiting.push((id, text.to_owned()));
        }
    }

    fn show_call(&mut self, call: &CallItem, before: Option<ItemState>, state: ItemState, caller: Option<&SubagentId>) {
        if before.is_none() {
            if caller.is_none() {
                self.take_text().iter().for_each(|remark| note(remark));
            }
            self.progress(caller, &format!("· {}", call.title()));
        }
        match state {
            ItemState::Running if self.is_live && caller.is_none() => self.show_latest_line(&call.output),
            _ if before == Some(state) => {}
            ItemState::Done | ItemState::Failed if call.is_users => print(call.output.trim_end()),
            ItemState::Failed => self.progress(caller, &format!("  {}", call.gist.lines().next().unwrap_or_default())),
            _ => {}
        }
    }

    fn show_subagent(
        &mut self,
        SubagentItem { subagent, agent, title, cost, reason, .. }: &SubagentItem,
        state: ItemState,
    ) {
        let cost = cost.as_ref().map(|cost| format!(" · {}", cost.brief())).unwrap_or_default();
        let line = match (state, reason.as_deref()) {
            (ItemState::Running, _) => format!("{agent}: {title}"),
            (ItemState::Stopped, None) => format!("stopped: cancelled{cost}"),
            (_, Some(reason)) => format!("stopped: {reason}{cost}"),
            (_, None) => format!("{}{cost}", state.word()),
        };
        self.progress(Some(subagent), &line);
    }

    fn show_ending(&mut self, Ending { outcome, reason, cost, .. }: &Ending, answer: Option<&str>) {
        answer.filter(|answer| !self.is_live && !answer.is_empty()).into_iter().for_each(print);
        cost.iter().for_each(|cost| self.progress(None, &cost.to_string()));
        match (outcome, reason) {
            (Outcome::Cancelled, _) => {
                self.progress(None, "pairls: interrupted; to resume, run `pairls run --continue`")
            }
            (Outcome::Limited, Some(reason)) => {
                self.progress(None, &format!("pairls: {reason}; to resume, run `pairls run --continue`"))
            }
            (_, Some(reason)) => self.progress(None, &format!("pairls: {reason}")),
            (_, None) => {}
        }
    }

    fn show_latest_line(&mut self, output: &str) {
        let finished = output.rsplit_once('\n').unwrap_or_default().0;
        if let Some(line) =
            finished.lines().rfind(|line| !line.trim().is_empty()).filter(|line| *line != self.last_printed)
        {
            self.last_printed = line.to_owned();
            self.progress(None, &format!("  │ {line}"));
        }
    }

    fn take_text(&mut self) -> Option<String> {
        let text: String = self.waiting.drain(..).map(|(_, text)| text).collect();
        Some(text.trim_start_matches('\n').trim_end().to_owned()).filter(|text| !text.is_empty())
    }

    fn progress(&mut self, subagent: Option<&SubagentId>, line: &str) {
        let nesting = subagent.map(|id| format!("{}[{id}] ", "  ".repeat(id.depth()))).unwrap_or_default();
        note(&format!("{}{nesting}{line}", if std::mem::take(&mut self.is_mid_line) { "\n" } else { "" }));
    }
}
