//! How much of a model's window a conversation takes. Only the provider can count, so most of this is an estimate.

use std::{cmp::Reverse, collections::BTreeMap};

use pairls_llm::{Block, Message};
use serde_json::Value;

use crate::log::{History, Prefix, SUMMARY_HEAD};

/// For its role and punctuation.
const TOKENS_PER_MESSAGE: u64 = 8;
const TOKENS_PER_IMAGE: u64 = 1_500;

/// Code and JSON have about three and a half bytes to the token.
pub(crate) fn tokens_in(bytes: usize) -> u64 {
    bytes as u64 * 2 / 7
}

pub(crate) fn bytes_for(tokens: u64) -> usize {
    usize::try_from(tokens.saturating_mul(7) / 2).unwrap_or(usize::MAX)
}

pub(crate) fn tokens_of(messages: &[Message]) -> u64 {
    let of_block = |block: &Block| match block {
        Block::Text { text, .. } | Block::Reasoning { text, .. } => tokens_in(text.len()),
        Block::Call(call) => TOKENS_PER_MESSAGE + tokens_in(call.name.len() + json_bytes(&call.arguments)),
    };
    let of_message = |message: &Message| match message {
        Message::User(text) => tokens_in(text.len()),
        Message::Images(images) => images.len() as u64 * TOKENS_PER_IMAGE,
        Message::Assistant(blocks) => blocks.iter().map(of_block).sum(),
        Message::Tool(result) => tokens_in(result.text.len()) + result.images.len() as u64 * TOKENS_PER_IMAGE,
    };
    messages.iter().map(|message| TOKENS_PER_MESSAGE + of_message(message)).sum()
}

fn json_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 3,
        Value::Array(items) => items.iter().map(json_bytes).sum::<usize>() + 2,
        Value::Object(fields) => fields.iter().map(|(key, value)| key.len() + 3 + json_bytes(value)).sum::<usize>() + 2,
        _ => 5,
    }
}

/// Keeps both ends, since errors and totals come last.
pub(crate) fn clipped(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let (start, end) = (text.floor_char_boundary(bytes / 2), text.ceil_char_boundary(text.len() - bytes / 2));
    format!("{}\n[{} bytes left out]\n{}", &text[..start], end - start, &text[end..])
}

impl Prefix {
    pub(crate) fn tokens(&self) -> u64 {
        tokens_in(self.system.len()) + self.tool_tokens()
    }

    fn tool_tokens(&self) -> u64 {
        tokens_in(
            self.tools.iter().map(|tool| tool.name.len() + tool.description.len() + json_bytes(&tool.parameters)).sum(),
        )
    }
}

impl History {
    /// The size of the next request: the provider's last count, and an estimate for what has been added since.
    pub(crate) fn used_tokens(&self) -> u64 {
        let estimate = self.prefix.tokens() + tokens_of(&self.messages);
        let Some((count, tokens)) = self.measured else { return estimate };
        let counted = tokens.saturating_add(tokens_of(self.messages.get(count..).unwrap_or_default()));
        // Some local servers do not count what they had cached.
        if counted < estimate / 2 { estimate } else { counted }
    }

    /// The largest first. They add up to about [`Self::used_tokens`].
    pub(crate) fn parts(&self) -> Vec<(String, u64)> {
        let mut parts: BTreeMap<_, _> =
            self.prefix.sections.iter().map(|(title, bytes)| (title.clone(), tokens_in(*bytes))).collect();
        let in_sections: usize = self.prefix.sections.iter().map(|(_, bytes)| bytes).sum();
        parts.insert("System prompt".to_owned(), tokens_in(self.prefix.system.len().saturating_sub(in_sections)));
        parts.insert(format!("Definitions of {} tools", self.prefix.tools.len()), self.prefix.tool_tokens());
        for message in self.messages.iter() {
            let name = match message {
                Message::User(text) if text.starts_with(SUMMARY_HEAD) => "Summary of earlier work".to_owned(),
                Message::User(_) => "Your messages, with what they mention".to_owned(),
                Message::Images(_) => "Your images".to_owned(),
                Message::Assistant(_) => "Replies and calls".to_owned(),
                Message::Tool(result) => format!("Output of {}", result.name),
            };
            *parts.entry(name).or_default() += tokens_of(std::slice::from_ref(message));
        }
        let scale = self.used_tokens() as f64 / parts.values().sum::<u64>().max(1) as f64;
        let scaled = parts.into_iter().map(|(name, tokens)| (name, (tokens as f64 * scale) as u64));
        let mut parts: Vec<_> = scaled.filter(|(_, tokens)| *tokens > 0).collect();
        parts.sort_by_key(|(_, tokens)| Reverse(*tokens));
        parts
    }
}
