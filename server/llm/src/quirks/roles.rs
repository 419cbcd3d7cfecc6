//! Histories for chat templates that demand a user's message and a reply in turn.

use serde_json::{Value, json};

/// Neighbours of one role are joined, and a user's message after a tool's result gets a reply before it.
pub(super) fn alternating(entries: Vec<Value>) -> Vec<Value> {
    let mut joined: Vec<Value> = Vec::new();
    for mut entry in entries {
        match joined.last_mut() {
            Some(last) if last["role"] == entry["role"] && entry["role"] != "tool" => {
                // Of two replies only the second can have calls, since results would stand between them.
                entry["content"] = concatenated(last["content"].take(), entry["content"].take());
                *last = entry;
            }
            Some(last) if last["role"] == "tool" && entry["role"] == "user" => {
                joined.extend([acknowledgement(), entry])
            }
            _ => joined.push(entry),
        }
    }
    joined
}

pub(super) fn without_system(entries: Vec<Value>) -> Vec<Value> {
    let as_users = |mut entry: Value| {
        let is_system = entry["role"] == "system";
        if is_system {
            entry["role"] = "user".into();
        }
        [entry].into_iter().chain(is_system.then(acknowledgement))
    };
    entries.into_iter().flat_map(as_users).collect()
}

fn acknowledgement() -> Value {
    json!({ "role": "assistant", "content": "Understood." })
}

fn concatenated(first: Value, second: Value) -> Value {
    let parts = |content| match content {
        Value::Array(parts) => parts,
        text => vec![json!({ "type": "text", "text": text })],
    };
    match (first, second) {
        (Value::Null, content) | (content, Value::Null) => content,
        (Value::String(first), Value::String(second)) => format!("{first}\n\n{second}").into(),
        (first, second) => [parts(first), parts(second)].concat().into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::{
        Block, Encoded, Image, Message, Prompt, ToolCall, ToolResult,
        quirks::{Quirk, Quirks},
    };

    fn history(random: &mut fastrand::Rng) -> Vec<Message> {
        let image = || vec![Image { media_type: "image/png".into(), base64: "AA==".into() }];
        let mut messages = vec![Message::User("note 0".into())];
        for number in 1..20 {
            let (text, call) = (format!("note {number}"), ToolCall::new("read", json!({})));
            let images = if random.bool() { image() } else { Vec::new() };
            let result = ToolResult {
                call_id: call.id.clone(),
                name: call.name.clone(),
                text: text.clone(),
                is_error: false,
                images,
            };
            messages.extend(match random.u8(..4) {
                0 => vec![Message::User(text)],
                1 => vec![Message::Images(image()), Message::User(text)],
                2 => vec![Message::Assistant(vec![Block::text(text)])],
                _ => vec![Message::Assistant(vec![Block::Call(call)]), Message::Tool(result)],
            });
        }
        messages
    }

    #[test]
    fn roles_alternate_after_any_history_and_nothing_is_lost() {
        let model = crate::providers::tests::model("generic_openai", "m");
        let quirks = Quirks { all: vec![Quirk::AlternatingRoles, Quirk::NoSystemRole], remembered: 0 };
        for seed in 0..50 {
            let (messages, mut encoded) = (history(&mut fastrand::Rng::with_seed(seed)), Encoded::default());
            let mut sent = String::new();
            for count in 1..=messages.len() {
                let prompt = Prompt { system: "Be brief.", tools: &[], messages: &messages[..count] };
                sent = String::from_utf8(encoded.body(&model, &quirks, prompt, None).json.into()).unwrap();
                let request: serde_json::Value = serde_json::from_str(&sent).unwrap();
                let roles =
                    request["messages"].as_array().unwrap().iter().map(|entry| &entry["role"].as_str().unwrap()[..1]);
                let roles: String = roles.collect();
                assert!(["uu", "aa", "tu", "s"].iter().all(|wrong| !roles.contains(wrong)), "{roles}");
            }
            assert!((0..20).all(|number| sent.contains(&format!("note {number}"))));
        }
    }
}
