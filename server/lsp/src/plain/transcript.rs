//! A chat as Markdown, with the newest turn on top: editors do not scroll to follow a server's edits.

use pairls_protocol::{Channel, Event, Level, Outcome, View, code_block, code_span};

/// Older turns stay in the log, and would slow every update of the file.
const SHOWN_TURNS: usize = 50;
const SHOWN_LINES: usize = 200;
const LIVE_LINES: usize = 8;

#[derive(Default)]
pub(super) struct Transcript {
    /// Each with the number of its first event.
    turns: Vec<(u64, Vec<Piece>)>,
    is_running: bool,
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
    /// Shown while it is open.
    Prompt {
        id: String,
        text: String,
    },
}

impl Transcript {
    pub(super) fn add(&mut self, number: u64, event: &Event) {
        if let Event::ChatRewound { turn } = event {
            return self.turns.retain(|(first, _)| first < turn);
        }
        if *event == Event::StatusChanged {
            return;
        }
        let starts_turn = matches!(event, Event::UserMessage { .. } | Event::TurnStarted { .. }) && !self.is_running;
        if starts_turn || self.turns.is_empty() {
            self.turns.drain(..self.turns.len().saturating_sub(SHOWN_TURNS - 1));
            self.turns.push((number, Vec::new()));
        }
        self.is_running = starts_turn || (self.is_running && !matches!(event, Event::TurnFinished { .. }));
        if let Some((_, turn)) = self.turns.last_mut() {
            update(turn, event);
            turn.extend(new_piece(event));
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
                let continues_list = matches!(turn[..=index], [.., Piece::Call { .. }, Piece::Call { .. }]);
                text.extend([if continues_list { "\n" } else { "\n\n" }, &piece.render()]);
            }
            text.trim_start().to_owned() + if age == 0 && self.is_running { "\n\n*Working…*" } else { "" }
        });
        answer.into_iter().chain(turns).collect::<Vec<_>>().join("\n\n")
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
    fn render(&self) -> String {
        match self {
            Self::Paragraph(text) | Self::Prompt { text, .. } | Self::Reply { text, .. } => text.trim().to_owned(),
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
