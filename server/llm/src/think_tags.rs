//! Reasoning that a server leaves in the answer, between tags.
//!
//! Only tags that open a reply count. Further on, the model may be writing about them.

use pairls_protocol::Channel;
use serde_json::Value;

use crate::{Block, Progress, Reply, client::Listener};

const TAGS: [(&str, &str); 11] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|>"),
    // What follows that one, and closes at once.
    ("<|start|>assistant<|channel|>final<|message|>", ""),
];

/// Sorts an answer's text, piece by piece, into reasoning and the answer proper.
#[derive(Default)]
pub(crate) struct Splitter {
    state: State,
    /// What may be the start of a tag.
    held: String,
}

#[derive(Default, Clone, Copy)]
enum State {
    #[default]
    AtStart,
    AfterThought,
    Thinking {
        until: &'static str,
    },
    Answering,
}

impl Splitter {
    /// Passes a request's progress on to `listener`, with tagged text as reasoning.
    pub(crate) fn relay(&mut self, progress: Progress, listener: Listener) {
        match progress {
            Progress::Chunk(Channel::Answer, text) => {
                self.push(text, &mut |channel, text| listener(Progress::Chunk(channel, text)));
            }
            Progress::Discarded => {
                *self = Self::default();
                listener(progress);
            }
            other => listener(other),
        }
    }

    /// The same for the whole reply, once all its progress has been relayed.
    pub(crate) fn finish(self, mut reply: Reply, listener: Listener) -> Reply {
        self.release(&mut |channel, text| listener(Progress::Chunk(channel, text)));
        let has_reasoning = reply.blocks.iter().any(|block| matches!(block, Block::Reasoning { .. }));
        let Some(at) = reply.blocks.iter().position(|block| matches!(block, Block::Text { .. })) else { return reply };
        let Block::Text { text, .. } = &mut reply.blocks[at] else { return reply };
        let (thought, answer) = match split_at_lone_closing_tag(text).filter(|_| !has_reasoning) {
            Some((thought, answer)) => {
                listener(Progress::Discarded);
                listener(Progress::Chunk(Channel::Thinking, thought.to_owned()));
                listener(Progress::Chunk(Channel::Answer, answer.to_owned()));
                (thought.to_owned(), answer.to_owned())
            }
            None => split(std::mem::take(text)),
        };
        *text = answer;
        if text.trim().is_empty() {
            reply.blocks.remove(at);
        }
        if !thought.trim().is_empty() {
            reply.blocks.insert(at, Block::Reasoning { text: thought.trim().to_owned(), opaque: Value::Null });
        }
        reply
    }

    fn push(&mut self, text: String, emit: &mut dyn FnMut(Channel, String)) {
        if matches!(self.state, State::Answering) {
            return emit(Channel::Answer, text);
        }
        self.held.push_str(&text);
        while self.advance(emit) {}
    }

    /// Returns whether there may be more to do with the text that is held.
    fn advance(&mut self, emit: &mut dyn FnMut(Channel, String)) -> bool {
        if let State::Thinking { until } = self.state {
            let is_quoted = |at: &usize| self.held[..*at].ends_with('`') && !self.held[..*at].ends_with("```");
            let end = self.held.match_indices(until).map(|(at, _)| at).find(|at| !is_quoted(at));
            let sure =
                end.unwrap_or_else(|| self.held.floor_char_boundary(self.held.len().saturating_sub(until.len())));
            // A quote stays with what follows it.
            let sure = if end.is_some() { sure } else { self.held[..sure].trim_end_matches('`').len() };
            if sure > 0 {
                emit(Channel::Thinking, self.held.drain(..sure).collect());
            }
            if end.is_some() {
                self.held.drain(..until.len());
                self.state = State::AfterThought;
            }
            return end.is_some();
        }
        let start = self.held.trim_start();
        if let Some((rest, until)) = TAGS.iter().find_map(|(open, close)| Some((start.strip_prefix(open)?, *close))) {
            (self.held, self.state) = (rest.to_owned(), State::Thinking { until });
            return true;
        }
        if !TAGS.iter().any(|(open, _)| open.starts_with(start)) {
            std::mem::replace(self, Self { state: State::Answering, held: String::new() }).release(emit);
        }
        false
    }

    fn release(self, emit: &mut dyn FnMut(Channel, String)) {
        let (channel, text) = match self.state {
            State::Thinking { .. } => (Channel::Thinking, self.held.as_str()),
            State::AfterThought => (Channel::Answer, self.held.trim_start()),
            State::AtStart | State::Answering => (Channel::Answer, self.held.as_str()),
        };
        if !text.is_empty() {
            emit(channel, text.to_owned());
        }
    }
}

/// The reasoning, and the answer.
fn split(text: String) -> (String, String) {
    let (mut splitter, mut thought, mut answer) = (Splitter::default(), String::new(), String::new());
    let mut gather =
        |channel, text: String| if channel == Channel::Thinking { &mut thought } else { &mut answer }.push_str(&text);
    splitter.push(text, &mut gather);
    splitter.release(&mut gather);
    (thought, answer)
}

/// Some templates put the opening tag in the prompt, so that the reply has only the closing one.
fn split_at_lone_closing_tag(text: &str) -> Option<(&str, &str)> {
    let (thought, answer) = text.split_once("</think>").or_else(|| text.split_once("</thinking>"))?;
    let is_in_code = thought.matches('`').count() % 2 == 1;
    let ends_a_sentence = thought.trim_end_matches(' ').ends_with(['.', '!', '?', '。', '\n']) || thought.is_empty();
    let is_in_a_sentence =
        answer.starts_with(['/', '.', ',', ')', '"', '\'']) || !(ends_a_sentence || answer.starts_with('\n'));
    (!thought.contains("<think") && !is_in_code && !is_in_a_sentence).then(|| (thought, answer.trim_start()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Stop;

    /// The reply and what was shown must agree, however the text was cut.
    #[track_caller]
    fn check(text: &str, thought: &str, answer: &str) {
        for size in [1, 3, usize::MAX] {
            let (mut splitter, mut shown) = (Splitter::default(), String::new());
            let mut listener = |progress| match progress {
                Progress::Chunk(Channel::Answer, text) => shown.push_str(&text),
                Progress::Discarded => shown.clear(),
                _ => {}
            };
            for piece in text.chars().collect::<Vec<_>>().chunks(size) {
                splitter.relay(Progress::Chunk(Channel::Answer, piece.iter().collect()), &mut listener);
            }
            let blocks = vec![Block::text(text)];
            let reply = Reply { blocks, stop: Stop::Finished, usage: Default::default(), endpoint: String::new() };
            let blocks = splitter.finish(reply, &mut listener).blocks;
            assert_eq!([Block::reasoning_of(&blocks), Block::text_of(&blocks), shown], [thought, answer, answer]);
        }
    }

    #[test]
    fn reasoning_in_tags_is_reasoning() {
        check("\n<think>\nHm.\n</think>\n\nSeven.", "Hm.", "Seven.");
        check("◁think▷Hm.◁/think▷Seven.", "Hm.", "Seven.");
        check("<think></think><thinking>Hm.</thinking> <b>", "Hm.", "<b>");
        check("<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>7", "Hm.", "7");
        check("Hm.\n</think>\n\nSeven.", "Hm.", "Seven.");
        check("Hm. </thinking> Seven.", "Hm.", "Seven.");
        check("<think>It is `</think>`.</think>Seven.", "It is `</think>`.", "Seven.");
        check("<think>Cut sh", "Cut sh", "");
    }

    #[test]
    fn an_answer_about_tags_is_left_alone() {
        for text in [
            "Strip <think>a</think> first.",
            "It ends at `</think>`.",
            "It ends at </think>.",
            "  <thin",
            "The regex is /.*?</think>/ here.",
            "```\n</think>\n```",
        ] {
            check(text, "", text);
        }
    }
}
