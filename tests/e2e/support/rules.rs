//! The rules by which providers refuse a history.

use std::collections::HashSet;

use serde_json::{Value, json};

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
    let after_system = |field, items: Vec<_>| body.get(field).map(|_| Item::System).into_iter().chain(items).collect();
    match api {
        Api::Messages | Api::BedrockMessages => after_system("system", messages.iter().flat_map(from_blocks).collect()),
        Api::Converse => after_system("system", messages.iter().flat_map(from_converse).collect()),
        Api::Responses => after_system("instructions", from_responses(list(&body["input"]))),
        Api::Gemini => after_system("systemInstruction", from_gemini(list(&body["contents"]))),
        Api::Chat | Api::Ollama => messages.iter().map(|message| from_message(api, message)).collect(),
    }
}

pub(super) fn fault(api: Api, body: &Value) -> Option<&'static str> {
    let items = items(api, body);
    if items.iter().rposition(|item| *item == Item::System) != Some(0) {
        return Some("there must be one system message, and first");
    }
    let must_alternate = !matches!(api, Api::Chat | Api::Ollama);
    if must_alternate && list(&body["messages"]).windows(2).any(|pair| pair[0]["role"] == pair[1]["role"]) {
        return Some("roles must alternate");
    }
    let is_response = |part: &Value| part.get("functionResponse").is_some();
    let is_mixed = |parts: &[Value]| parts.iter().any(is_response) && !parts.iter().all(is_response);
    if list(&body["contents"]).iter().any(|content| is_mixed(list(&content["parts"]))) {
        return Some("Requests ending with a model turn are not supported");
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
    blocks.iter().filter(|block| block["type"] != "image").map(item).collect()
}

fn from_converse(message: &Value) -> Vec<Item> {
    let as_in_messages = |block: &Value| {
        let (call, result, reasoning) =
            (&block["toolUse"], &block["toolResult"], &block["reasoningContent"]["reasoningText"]);
        Some(match block.as_object()?.keys().next()?.as_str() {
            "toolUse" => json!({ "type": "tool_use", "id": call["toolUseId"], "input": call["input"] }),
            "toolResult" => json!({ "tool_use_id": result["toolUseId"], "content": result["content"] }),
            "reasoningContent" => json!({ "type": "thinking", "signature": reasoning["signature"] }),
            "text" => json!({ "type": "text", "text": block["text"] }),
            _ => return None,
        })
    };
    from_blocks(
        &json!({ "role": message["role"], "content": list(&message["content"]).iter().filter_map(as_in_messages).collect::<Value>() }),
    )
}

fn from_responses(input: &[Value]) -> Vec<Item> {
    let is_reply = |item: &Value| item["role"] != "user" && item["type"] != "function_call_output";
    let item = |run: &[Value]| {
        let (first, of_type) = (&run[0], |kind: &'static str| run.iter().filter(move |item| item["type"] == kind));
        let has_reasoning = of_type("reasoning").next().is_some();
        match (is_reply(first), first.get("call_id")) {
            (false, None) => Item::User(text(&first["content"])),
            (false, Some(id)) => {
                Item::Result { id: text(id), text: text(first["output"][0].get("text").unwrap_or(&first["output"])) }
            }
            (true, _) => Item::Assistant {
                texts: of_type("message")
                    .map(|message| text(message["content"][0].get("text").unwrap_or(&message["content"])))
                    .collect(),
                calls: of_type("function_call")
                    .map(|call| {
                        (text(&call["call_id"]), serde_json::from_str(&text(&call["arguments"])).unwrap_or_default())
                    })
                    .collect(),
                // An item's id is known only through the reasoning that led to it.
                is_signed: of_type("reasoning").all(|item| item["encrypted_content"] == SIGNATURE)
                    && run.iter().all(|item| item.get("id").is_some() == has_reasoning),
            },
        }
    };
    input.chunk_by(|a, b| is_reply(a) && is_reply(b)).map(item).collect()
}

/// Calls and results have no ids, and go by their order.
fn from_gemini(contents: &[Value]) -> Vec<Item> {
    let (mut items, mut call_ids, mut result_ids) = (Vec::new(), 0.., 0..);
    for content in contents {
        let with = |field: &'static str| list(&content["parts"]).iter().filter(move |part| part.get(field).is_some());
        if content["role"] == "user" {
            let result =
                |part: &Value| text(part["functionResponse"]["response"].as_object().unwrap().values().next().unwrap());
            items.extend(
                with("functionResponse")
                    .zip(&mut result_ids)
                    .map(|(part, id)| Item::Result { id: id.to_string(), text: result(part) }),
            );
            items.extend(with("text").map(|part| Item::User(text(&part["text"]))));
            continue;
        }
        let signatures: Vec<_> = with("functionCall").map(|part| part["thoughtSignature"].as_str()).collect();
        items.push(Item::Assistant {
            texts: with("text")
                .filter(|part| part.get("thoughtSignature").is_none())
                .map(|part| text(&part["text"]))
                .collect(),
            calls: with("functionCall")
                .zip(&mut call_ids)
                .map(|(part, id)| (id.to_string(), part["functionCall"]["args"].clone()))
                .collect(),
            is_signed: matches!(signatures[..], [] | [Some(SIGNATURE | "skip_thought_signature_validator"), ..])
                && signatures.iter().skip(1).all(Option::is_none),
        });
    }
    items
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
