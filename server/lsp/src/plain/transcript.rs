//! A chat as Markdown, with the newest turn on top: editors do not scroll to follow a server's edits.

use pairls_protocol::{
    Channel, Event, Level, Outcome, Spent, SubagentId, Todo, TodoList, TodoStatus, View, code_block, code_span,
};

/// Older turns stay in the log, and would slow every update of the file.
const SHOWN_TURNS: usize = 50;
const SHOWN_LINES: usize = 200;
const LIVE_LINES: usize = 8;
/// Of a subagent. `/tasks` has them all.
const SHOWN_STEPS: usize = 30;

#[derive(Default)]
pub(super) struct Transcript {
    /// Each with the number of its first event.
    turns: Vec<(u64, Vec<Piece>)>,
    is_running: bool,
    todos: TodoList,
    spent: Option<Spent>,
}

enum Piece {
    Paragraph(String),
    Reply {
        text: String,
        is_whole: bool,
    },
    Call {
        id: String,
        title: String,
        result: Option<String>,
        /// The end of its output, while it runs. That of a `!command` stays.
        printed: String,
    },
    /// Its steps are calls, and subagents of its own.
    Subagent {
        id: SubagentId,
        title: String,
        state: &'static str,
        /// With a comma before it.
        cost: String,
        steps: Vec<Piece>,
    },
    /// Shown while it is open.
    Prompt {
        id: String,
        text: String,
    },
}

impl Transcript {
    pub(super) fn add(&mut self, number: u64, event: &Event) {
        match event {
            Event::ChatRewound { turn } => return self.turns.retain(|(first, _)| first < turn),
            Event::StatusChanged => return,
            Event::TodosChanged(list) => return self.todos.clone_from(list),
            Event::BudgetUsed(spent) => return self.spent = Some(*spent),
            Event::TurnFinished { .. } => self.spent = None,
            _ => {}
        }
        let starts_turn = matches!(event, Event::UserMessage { .. } | Event::TurnStarted { .. }) && !self.is_running;
        if starts_turn || self.turns.is_empty() {
            self.turns.drain(..self.turns.len().saturating_sub(SHOWN_TURNS - 1));
            self.turns.push((number, Vec::new()));
        }
        self.is_running = starts_turn || (self.is_running && !matches!(event, Event::TurnFinished { .. }));
        if let Some((_, turn)) = self.turns.last_mut() {
            add_to(turn, event);
        }
    }

    pub(super) fn is_running(&self) -> bool {
        self.is_running
    }

    pub(super) fn render(&self, answer: Option<&(String, View)>) -> String {
        let answer = answer.map(|(command, view)| format!("{}\n\n{}", from_user(command), view.to_markdown()));
        let turns = self.turns.iter().rev().enumerate().map(|(age, (_, turn))| {
            let mut text = String::new();
            for (index, piece) in turn.iter().enumerate() {
                let continues_list =
                    matches!(&turn[..=index], [.., before, this] if before.is_item() && this.is_item());
                text.extend([if continues_list { "\n" } else { "\n\n" }, &piece.render()]);
            }
            let spent = self.spent.map(|spent| format!(" {spent}")).unwrap_or_default();
            let state = (age == 0 && self.is_running).then(|| format!("\n\n*Working…{spent}*"));
            text.trim_start().to_owned() + &state.unwrap_or_default()
        });
        let todos = self
            .todos
            .is_active()
            .then(|| format!("## Todo\n{}", self.todos.todos.iter().map(task).collect::<String>()));
        answer.into_iter().chain(todos).chain(turns).collect::<Vec<_>>().join("\n\n")
    }
}

fn task(Todo { content, status, .. }: &Todo) -> String {
    let remark = if matches!(status, TodoStatus::Pending | TodoStatus::Completed) {
        String::new()
    } else {
        format!(" ({})", status.name())
    };
    format!("\n- [{}] {}{remark}", if status.is_settled() { 'x' } else { ' ' }, content.replace(['\r', '\n'], " "))
}

fn add_to(pieces: &mut Vec<Piece>, event: &Event) {
    let (subagent, is_new) = match event {
        Event::SubagentStarted { id, .. } => (id, true),
        Event::SubagentEvent { id, .. } => (id, false),
        _ => {
            update(pieces, event);
            return pieces.extend(new_piece(event));
        }
    };
    let leads_there = |piece: &&mut Piece| matches!(piece, Piece::Subagent { id, .. } if id.includes(subagent) && !(is_new && id == subagent));
    let Some(Piece::Subagent { id, state, cost, steps, .. }) = pieces.iter_mut().rfind(leads_there) else {
        return pieces.extend(new_piece(event));
    };
    match event {
        Event::SubagentEvent { event: step, .. } if id == subagent => match &**step {
            Event::TurnFinished { outcome: Outcome::Completed, .. } => *state = "done",
            Event::TurnFinished { outcome: Outcome::Failed, .. } => *state = "failed",
            Event::TurnFinished { .. } => *state = "stopped",
            Event::RunCostSummary(so_far) => *cost = format!(", {}", so_far.brief()),
            Event::ToolRequested { .. } | Event::ToolExecuted { .. } => add_to(steps, step),
            _ => {}
        },
        _ => add_to(steps, event),
    }
}

fn update(turn: &mut Vec<Piece>, event: &Event) {
    let is_partial = |piece: &Piece| matches!(piece, Piece::Reply { is_whole: false, .. });
    match event {
        Event::AssistantChunk { channel: Channel::Answer, text: more } => {
            match turn.iter_mut().rfind(|piece| is_partial(piece)) {
                Some(Piece::Reply { text, .. }) => text.push_str(more),
                _ => turn.push(Piece::Reply { text: more.clone(), is_whole: false }),
            }
        }
        Event::ReplyDiscarded => turn.retain(|piece| !is_partial(piece)),
        Event::PermissionReplied { id: closed, .. }
        | Event::QuestionAnswered { id: closed }
        | Event::ReviewFinished { id: closed } => {
            turn.retain(|piece| !matches!(piece, Piece::Prompt { id, .. } if *id == closed.0));
        }
        Event::TurnFinished { .. } => turn.retain(|piece| !matches!(piece, Piece::Prompt { .. })),
        _ => {}
    }
    let is_by_hand = matches!(turn.first(), Some(Piece::Paragraph(said)) if said.starts_with(&from_user("!")));
    for piece in turn {
        match (piece, event) {
            (Piece::Reply { is_whole, .. }, Event::ReplyFinished { .. }) => *is_whole = true,
            (Piece::Subagent { state: state @ "working", steps, .. }, Event::TurnFinished { .. }) => {
                *state = "stopped";
                update(steps, event);
            }
            (Piece::Call { id, printed, .. }, Event::ToolOutput { id: running, text }) if id == running => {
                *printed =
                    text.lines().skip(text.lines().count().saturating_sub(LIVE_LINES)).collect::<Vec<_>>().join("\n");
            }
            (Piece::Call { id, result, printed, .. }, Event::ToolExecuted { id: done, output, is_error, .. })
                if id == done =>
            {
                let failure = is_error.then(|| format!(" failed: {}", code_span(pairls_protocol::gist(output))));
                *result = Some(failure.unwrap_or_default());
                *printed = if is_by_hand { output.clone() } else { String::new() };
            }
            _ => {}
        }
    }
}

fn new_piece(event: &Event) -> Option<Piece> {
    Some(match event {
        Event::UserMessage { text, .. } => Piece::Paragraph(from_user(text)),
        Event::ToolRequested { id, title, .. } => {
            Piece::Call { id: id.clone(), title: title.clone(), result: None, printed: String::new() }
        }
        Event::PermissionRequested { id, permission } => {
            let subject = permission
                .command
                .as_ref()
                .map_or_else(|| code_span(&permission.action), |command| code_block("sh", command));
            Piece::Prompt {
                id: id.0.clone(),
                text: format!(
                    "**Allow this?** Answer with a code action.\n\n{subject}\n\nAsked because {}.",
                    permission.reason
                ),
            }
        }
        Event::QuestionRequested { id, question } => {
            Piece::Prompt { id: id.0.clone(), text: format!("**Waiting for you:** {}", question.text) }
        }
        Event::ReviewRequested { id, hunks } => {
            let diffs = hunks.iter().map(|hunk| {
                format!(
                    "\n\n{} {}\n\n{}",
                    code_span(&hunk.id),
                    code_span(&hunk.title),
                    code_block("diff", &hunk.diff(SHOWN_LINES))
                )
            });
            Piece::Prompt {
                id: id.0.clone(),
                text: format!(
                    "**Review these changes** with code actions, here or at each one.{}",
                    diffs.collect::<String>()
                ),
            }
        }
        Event::AgentNotice { level, text } => {
            Piece::Paragraph(format!("**{}:** {text}", if *level == Level::Warning { "Warning" } else { "Note" }))
        }
        Event::SubagentStarted { id, agent, title, .. } => {
            let title = code_span(&format!("{agent}: {title}"));
            Piece::Subagent { id: id.clone(), title, state: "working", cost: String::new(), steps: Vec::new() }
        }
        Event::Compacted(compaction) => Piece::Paragraph(format!("*{compaction}*")),
        Event::RunCostSummary(cost) => Piece::Paragraph(format!("*{cost}*")),
        Event::TurnFinished { outcome: Outcome::Cancelled, .. } => Piece::Paragraph("**Cancelled.**".to_owned()),
        Event::TurnFinished { reason: Some(reason), .. } => Piece::Paragraph(format!("**Stopped:** {reason}")),
        _ => return None,
    })
}

fn from_user(text: &str) -> String {
    format!("## You\n\n> {}", text.trim().replace('\n', "\n> "))
}

impl Piece {
    fn is_item(&self) -> bool {
        matches!(self, Self::Call { .. } | Self::Subagent { .. })
    }
    fn render(&self) -> String {
        match self {
            Self::Paragraph(text) | Self::Prompt { text, .. } | Self::Reply { text, .. } => text.trim().to_owned(),
            Self::Subagent { id, title, state, cost, steps } => {
                let (earlier, shown) = steps.split_at(steps.len().saturating_sub(SHOWN_STEPS));
                let earlier =
                    (!earlier.is_empty()).then(|| format!("- {} earlier steps: `/tasks {id}`", earlier.len()));
                let lines = [format!("- Subagent {id}, {state}{cost}: {title}")].into_iter().chain(earlier);
                lines.chain(shown.iter().map(Self::render)).collect::<Vec<_>>().join("\n").replace('\n', "\n  ")
            }
            Self::Call { title, result, printed, .. } => {
                let output =
                    if printed.is_empty() { String::new() } else { format!("\n\n{}", code_block("", printed)) };
                format!("- {}{}{output}", code_span(title), result.as_deref().unwrap_or(" …"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_newest_turn_is_on_top_and_a_discarded_reply_is_gone() {
        let chunk = |text| json!({ "type": "assistant_chunk", "channel": "answer", "text": text });
        let events = [
            json!({ "type": "user_message", "text": "One" }),
            json!({ "type": "tool_requested", "id": "a", "name": "read", "arguments": {}, "title": "read a" }),
            json!({ "type": "tool_requested", "id": "b", "name": "read", "arguments": {}, "title": "read b" }),
            json!({ "type": "tool_executed", "id": "a", "name": "read", "output": "", "is_error": false }),
            json!({ "type": "tool_executed", "id": "b", "name": "read", "output": "Error: no b", "is_error": true }),
            json!({ "type": "turn_finished", "outcome": "cancelled" }),
            json!({ "type": "user_message", "text": "Two\nlines" }),
            chunk("Bro"),
            json!({ "type": "reply_discarded" }),
            chunk("Hel"),
            chunk("lo"),
        ];
        let mut transcript = Transcript::default();
        events.into_iter().for_each(|event| transcript.add(0, &serde_json::from_value(event).unwrap()));
        let expected = "## You\n\n> Two\n> lines\n\nHello\n\n*Working…*\n\n\
                        ## You\n\n> One\n\n- `read a`\n- `read b` failed: `no b`\n\n**Cancelled.**";
        assert_eq!(transcript.render(None), expected);
    }
}
