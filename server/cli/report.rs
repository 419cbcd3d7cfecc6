//! Shows a turn on the standard streams: the answer alone on stdout, and all else on stderr.

use std::{
    collections::HashMap,
    io::{IsTerminal, stderr, stdout},
};

use pairls_protocol::{Channel, Event, Level, Numbered, Outcome, SubagentId, gist};

use super::terminal::{note, note_part, print};

pub(super) struct Report {
    is_json: bool,
    /// On a terminal, text is shown as it comes. Elsewhere it must wait until it is known to be the answer.
    is_live: bool,
    /// The text since the last tool call, of which the first `whole_bytes` are from finished replies.
    text: String,
    whole_bytes: usize,
    is_mid_line: bool,
    /// Whether the turn is a `!command`, whose output is the answer.
    is_by_hand: bool,
    /// The last whole line of a running command that has been shown.
    last_printed: String,
    /// What each subagent has used so far.
    costs: HashMap<SubagentId, String>,
}

fn subagent_step(event: &Event) -> Option<String> {
    Some(match event {
        Event::ToolRequested { title, .. } => format!("· {title}"),
        Event::ToolExecuted { output, is_error: true, .. } => format!("  {}", gist(output)),
        Event::AgentNotice { text, .. } => text.clone(),
        Event::Compacted(compaction) => compaction.to_string(),
        Event::TurnFinished { outcome: Outcome::Completed, .. } => "done".to_owned(),
        Event::TurnFinished { outcome: Outcome::Failed, reason: None } => "failed".to_owned(),
        Event::TurnFinished { reason, .. } => format!("stopped: {}", reason.as_deref().unwrap_or("cancelled")),
        _ => return None,
    })
}

impl Report {
    pub(super) fn new(is_json: bool) -> Self {
        let is_live = stdout().is_terminal() && stderr().is_terminal();
        Self {
            is_json,
            is_live,
            text: String::new(),
            whole_bytes: 0,
            is_mid_line: false,
            is_by_hand: false,
            last_printed: String::new(),
            costs: HashMap::new(),
        }
    }

    pub(super) fn show(&mut self, numbered: &Numbered) {
        if self.is_json {
            return print(&serde_json::to_string(numbered).unwrap_or_default());
        }
        match &numbered.event {
            Event::AssistantChunk { channel: Channel::Answer, text } if self.is_live => {
                note_part(text);
                self.is_mid_line = !text.ends_with('\n');
            }
            Event::AssistantChunk { channel: Channel::Answer, text } => self.text.push_str(text),
            Event::ReplyFinished { .. } => self.whole_bytes = self.text.len(),
            Event::ReplyDiscarded => self.text.truncate(self.whole_bytes),
            Event::TurnStarted { model } => self.is_by_hand = model.is_empty(),
            Event::ToolOutput { text, .. } if self.is_live => self.show_latest_line(text),
            Event::ToolExecuted { output, .. } if self.is_by_hand => print(output.trim_end()),
            Event::ToolRequested { title, .. } => {
                self.take_text().iter().for_each(|remark| note(remark));
                self.progress(&format!("· {title}"));
            }
            Event::ToolExecuted { output, is_error: true, .. } => self.progress(&format!("  {}", gist(output))),
            Event::AgentNotice { level: Level::Warning, text } => self.progress(&format!("warning: {text}")),
            Event::AgentNotice { level: Level::Info, text } => self.progress(text),
            Event::Compacted(compaction) => self.progress(&compaction.to_string()),
            Event::SubagentStarted { id, agent, title, .. } => self.nested(id, &format!("{agent}: {title}")),
            Event::SubagentEvent { id, event } => self.show_step(id, event),
            Event::RunCostSummary(cost) => {
                self.text.truncate(self.whole_bytes);
                self.take_text().iter().for_each(|answer| print(answer));
                self.progress(&cost.to_string());
            }
            Event::TurnFinished { outcome: Outcome::Cancelled, .. } => {
                self.progress("pairls: interrupted; `pairls run --continue` goes on")
            }
            Event::TurnFinished { outcome: Outcome::Limited, reason: Some(reason) } => {
                self.progress(&format!("pairls: {reason}; `pairls run --continue` goes on"))
            }
            Event::TurnFinished { reason: Some(reason), .. } => self.progress(&format!("pairls: {reason}")),
            _ => {}
        }
    }

    fn show_step(&mut self, id: &SubagentId, event: &Event) {
        let cost = match event {
            Event::RunCostSummary(cost) => self.costs.insert(id.clone(), format!(" · {}", cost.brief())),
            Event::TurnFinished { .. } => self.costs.remove(id),
            _ => None,
        };
        subagent_step(event)
            .into_iter()
            .for_each(|step| self.nested(id, &(step + cost.as_deref().unwrap_or_default())));
    }

    fn nested(&mut self, id: &SubagentId, line: &str) {
        self.progress(&format!("{}[{id}] {line}", "  ".repeat(id.depth())));
    }

    fn show_latest_line(&mut self, output: &str) {
        let finished = output.rsplit_once('\n').unwrap_or_default().0;
        if let Some(line) =
            finished.lines().rfind(|line| !line.trim().is_empty()).filter(|line| *line != self.last_printed)
        {
            self.last_printed = line.to_owned();
            self.progress(&format!("  │ {line}"));
        }
    }

    fn take_text(&mut self) -> Option<String> {
        self.whole_bytes = 0;
        Some(std::mem::take(&mut self.text).trim_start_matches('\n').trim_end().to_owned())
            .filter(|text| !text.is_empty())
    }

    fn progress(&mut self, line: &str) {
        note(&format!("{}{line}", if std::mem::take(&mut self.is_mid_line) { "\n" } else { "" }));
    }
}
