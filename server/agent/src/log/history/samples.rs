//! Made-up conversations, for property tests.

use pairls_llm::{Block, Message, ToolCall, ToolResult};
use serde_json::json;

/// A valid one with that many replies. It ends on results.
pub(crate) fn conversation(random: &mut fastrand::Rng, replies: usize) -> Vec<Message> {
    let mut messages = vec![Message::User("Request 0.".to_owned())];
    for reply in 1..=replies {
        if reply < replies && random.u8(..4) == 0 {
            messages.push(Message::Assistant(vec![Block::text("Done.")]));
            messages.push(Message::User(format!("Request {reply}.")));
            continue;
        }
        let call = |index| ToolCall { id: format!("{reply}_{index}"), ..ToolCall::new("read", json!({ "path": "f" })) };
        let calls: Vec<_> = (0..random.usize(1..4)).map(call).collect();
        messages.push(Message::Assistant(calls.iter().cloned().map(Block::Call).collect()));
        messages.extend(calls.into_iter().map(|ToolCall { id, name, .. }| {
            let text = "é\n".repeat(1 << random.u8(..13));
            Message::Tool(ToolResult { call_id: id, name, text, is_error: false, images: Vec::new() })
        }));
    }
    messages
}
