//! The rules by which providers refuse a history.

use std::collections::HashSet;

use serde_json::Value;

use super::wire::{Api, SIGNATURE};

/// A history, whatever its wire format.
#[derive(Debug, PartialEq)]
pub(super) enum Item {
    System,
    User(String),
    /// Each call's id and arguments.
    Assistant {
        texts: Vec<String>,
        calls: Vec<(String, Value)>,
        is_signed: bool,
    },
    Result {
        id: String,
        text: String,
    },
}

pub(super) fn items(api: Api, body: &Value) -> Vec<Item> {
    let messages = list(&body["messages"]);
    match api {
        Api::Messages => {
            body.get("system").map(|_| Item::System).into_iter().chain(messages.iter().flat_map(from_blocks)).collect()
        }
        Api::Chat | Api::Ollama => messages.iter().map(|message| from_message(api, message)).collect(),
    }
}

pub(super) fn fault(api: Api, body: &Value) -> Option<&'static str> {
    let items = items(api, body);
    if items.iter().rposition(|item| *item == Item::System) != Some(0) {
        return Some("there must be one system message, and first");
    }
    if api == Api::Messages && list(&body["messages"]).windows(2).any(|pair| pair[0]["role"] == pair[1]["role"]) {
        return Some("roles must alternate");
    }
    let (mut waiting, mut used) = (Vec::new(), HashSet::new());
    for item in &items {
        match item {
            Item::Result { id, .. } if !waiting.contains(&id) => return Some("a result answers no open call"),
            Item::Result { text, .. } | Item::User(text) if text.trim().is_empty() => return Some("a text is blank"),
            Item::Result { id, .. } => waiting.retain(|open| *open != id),
            _ if !waiting.is_empty() => return Some("a call has no result"),
            Item::Assistant { is_signed: false, .. } => return Some("a thinking block has the wrong signature"),
            Item::Assistant { texts, calls, .. } => {
                if (texts.is_empty() && calls.is_empty()) || texts.iter().any(|text| text.trim().is_empty()) {
                    return Some("a reply is blank");
                }
                if calls.iter().any(|(id, arguments)| id.is_empty() || !used.insert(id) || !arguments.is_object()) {
                    return Some("a call has a repeated id, or arguments that are no object");
                }
                waiting.extend(calls.iter().map(|(id, _)| id));
            }
            Item::System | Item::User(_) => {}
        }
    }
    let ends_well = waiting.is_empty() && matches!(items.last(), Some(Item::User(_) | Item::Result { .. }));
    (!ends_well).then_some("the history must end with a message or the last result")
}

fn from_message(api: Api, message: &Value) -> Item {
    let content = text(&message["content"]);
    match message["role"].as_str().unwrap() {
        "system" => Item::System,
        "user" => Item::User(content),
        "tool" => Item::Result { id: text(&message["tool_call_id"]), text: content },
        _ => {
            let calls = list(&message["tool_calls"]).iter().map(|call| {
                let arguments = &call["function"]["arguments"];
                let parsed = || serde_json::from_str(arguments.as_str().unwrap_or_default()).unwrap_or_default();
                (text(&call["id"]), if api == Api::Chat { parsed() } else { arguments.clone() })
            });
            Item::Assistant {
                texts: (!content.is_empty()).then_some(content).into_iter().collect(),
                calls: calls.collect(),
                is_signed: true,
            }
        }
    }
}

fn from_blocks(message: &Value) -> Vec<Item> {
    let blocks = list(&message["content"]);
    let of_type = |kind: &'static str| blocks.iter().filter(move |block| block["type"] == kind);
    if message["role"] == "assistant" {
        return vec![Item::Assistant {
            texts: of_type("text").map(|block| text(&block["text"])).collect(),
            calls: of_type("tool_use").map(|block| (text(&block["id"]), block["input"].clone())).collect(),
            is_signed: of_type("thinking").all(|block| block["signature"] == SIGNATURE),
        }];
    }
    let item = |block: &Value| match block.get("tool_use_id") {
        Some(id) => Item::Result { id: text(id), text: text(&block["content"][0]["text"]) },
        None => Item::User(text(&block["text"])),
    };
    blocks.iter().map(item).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        parts => parts.to_string(),
    }
}

#[test]
fn the_scripted_model_refuses_what_providers_refuse() {
    use serde_json::json;

    let (system, user) = (json!({ "role": "system", "content": "s" }), json!({ "role": "user", "content": "u" }));
    let call = |arguments| json!({ "role": "assistant", "tool_calls": [{ "id": "a", "function": { "arguments": arguments } }] });
    let result = json!({ "role": "tool", "tool_call_id": "a", "content": "r" });
    let judge = |messages: &[&Value]| fault(Api::Chat, &json!({ "messages": messages })).unwrap_or("fine");

    assert_eq!(judge(&[&system, &user, &call("{}"), &result]), "fine");
    assert!(judge(&[&system, &user, &system, &user]).contains("system"));
    assert!(judge(&[&system, &user, &call("{}"), &user]).contains("no result"));
    assert!(judge(&[&system, &user, &call("{}"), &result, &result]).contains("no open call"));
    assert!(judge(&[&system, &user, &call("{"), &result]).contains("no object"));
    assert!(judge(&[&system, &user, &call("{}"), &result, &call("{}"), &result]).contains("repeated id"));
    assert!(judge(&[&system, &user, &json!({ "role": "assistant", "content": " " }), &user]).contains("blank"));
}
