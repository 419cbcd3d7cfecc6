//! Makes any list of messages one that providers take. Only a damaged log should need it.

use std::collections::HashMap;

use pairls_llm::{Block, Message, ToolResult};

const LOST: &str = "The result of this call was lost. It may have taken effect: check before you repeat it.";
const LOST_START: &str = "[The start of this chat was lost.]";

/// The user speaks first, no text is blank, and each call is answered once, directly after its reply.
pub(crate) fn is_valid<'a>(messages: &'a [Message]) -> bool {
    let mut waiting: Vec<&str> = Vec::new();
    let is_in_place = |message: &'a Message| match message {
        Message::Tool(result) => {
            let call = waiting.iter().position(|id| *id == result.call_id);
            call.map(|index| waiting.swap_remove(index)).is_some() && !is_blank(&result.text)
        }
        _ if !waiting.is_empty() => false,
        Message::Assistant(blocks) => {
            waiting.extend(Block::calls_of(blocks).map(|call| call.id.as_str()));
            !blocks.is_empty()
        }
        Message::User(text) => !is_blank(text),
        Message::Images(images) => !images.is_empty(),
    };
    !matches!(messages.first(), Some(Message::Assistant(_))) && messages.iter().all(is_in_place) && waiting.is_empty()
}

/// Results are moved to their calls, missing ones are made up as errors, and those of no call are dropped.
pub(crate) fn repaired(messages: &[Message]) -> Vec<Message> {
    let mut results: HashMap<_, _> = messages
        .iter()
        .rev()
        .filter_map(|message| if let Message::Tool(result) = message { Some(result) } else { None })
        .filter(|result| !is_blank(&result.text))
        .map(|result| (&result.call_id, result))
        .collect();
    let mut repaired = Vec::new();
    for message in messages {
        match message {
            Message::Assistant(blocks) if !blocks.is_empty() => {
                if repaired.is_empty() {
                    repaired.push(Message::User(LOST_START.to_owned()));
                }
                repaired.push(message.clone());
                repaired.extend(Block::calls_of(blocks).map(|call| {
                    Message::Tool(results.remove(&call.id).cloned().unwrap_or_else(|| ToolResult {
                        call_id: call.id.clone(),
                        name: call.name.clone(),
                        text: LOST.to_owned(),
                        is_error: true,
                        images: Vec::new(),
                    }))
                }));
            }
            Message::User(text) if !is_blank(text) => repaired.push(message.clone()),
            Message::Images(images) if !images.is_empty() => repaired.push(message.clone()),
            _ => {}
        }
    }
    repaired
}

fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::log::samples::conversation;

    #[test]
    fn whatever_is_lost_doubled_or_moved_the_repair_is_valid_and_keeps_every_word_of_the_user() {
        let said = |messages: &[Message]| {
            messages.iter().filter(|message| matches!(message, Message::User(text) if text != LOST_START)).count()
        };
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut messages = conversation(&mut random, 12);
            assert!(is_valid(&messages) && repaired(&messages) == messages, "seed {seed}");
            for _ in 0..random.usize(1..4) {
                let [from, to] = [(); 2].map(|()| random.usize(..messages.len()));
                match random.u8(..3) {
                    0 => drop(messages.remove(from)),
                    1 => messages.insert(to, messages[from].clone()),
                    _ => messages.swap(from, to),
                }
            }
            let mended = repaired(&messages);
            assert!(is_valid(&mended) && said(&mended) == said(&messages), "seed {seed}: {mended:#?}");
        }
    }
}
