//! OpenAI's Responses. Nothing is stored on the server, so its items go back with each request.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    ops::ControlFlow,
};

use pairls_protocol::Channel;
use serde_json::{Value, json};

use super::{Codec, usage_including_cache};
use crate::{
    Block, Error, Image, Level, Message, Model, Prompt, Stop, ToolSpec,
    draft::{Draft, Kind},
};

const MIN_OUTPUT_TOKENS: u64 = 16;

pub(super) struct Responses;

impl Codec for Responses {
    fn path(&self, _: &str) -> String {
        "responses".to_owned()
    }

    fn list_name(&self) -> &'static str {
        "input"
    }

    fn entries(&self, _: &Model, messages: &[Message]) -> Vec<Value> {
        messages.iter().flat_map(items).collect()
    }

    fn body(&self, model: &Model, prompt: Prompt, latest: Vec<Value>, _: Option<&Value>) -> Value {
        let mut chat = DefaultHasher::new();
        let first = prompt
            .messages
            .iter()
            .find_map(|message| if let Message::User(text) = message { Some(text) } else { None });
        (prompt.system, first).hash(&mut chat);
        let mut body = json!({ "model": model.id, "stream": true, "store": false, "prompt_cache_key": format!("{:x}", chat.finish()) });
        if let Some(tokens) = model.limit.output.filter(|tokens| *tokens < model.window()) {
            body["max_output_tokens"] = tokens.max(MIN_OUTPUT_TOKENS).into();
        }
        if model.thinks() || model.level() != Level::Auto {
            body["include"] = json!(["reasoning.encrypted_content"]);
            body["reasoning"] = match model.level() {
                Level::Auto => json!({ "summary": "auto" }),
                Level::Off => json!({ "effort": "none" }),
                level => json!({ "effort": level.name(), "summary": "auto" }),
            };
        }
        body["instructions"] = prompt.system.into();
        if !prompt.tools.is_empty() {
            body["tools"] = prompt.tools.iter().map(tool).collect();
        }
        body["input"] = latest.into();
        body
    }

    fn decode(&self, event: &str, draft: &mut Draft) -> Result<ControlFlow<()>, Error> {
        let event: Value = serde_json::from_str(event)?;
        let (index, delta) = (event["output_index"].as_u64(), event["delta"].as_str().unwrap_or_default());
        let mut extend = |kind, text| {
            let part = part_for(draft, index, kind);
            draft.extend(part, text);
        };
        match event["type"].as_str().unwrap_or_default().trim_start_matches("response.") {
            "output_text.delta" | "refusal.delta" => extend(Kind::Prose(Channel::Answer), delta),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => extend(Kind::Prose(Channel::Thinking), delta),
            "reasoning_summary_part.added" if event["summary_index"].as_u64() > Some(0) => {
                extend(Kind::Prose(Channel::Thinking), "\n\n")
            }
            "function_call_arguments.delta" => {
                let call = draft.parts.iter().rposition(|part| {
                    matches!(part.kind, Kind::Call { .. }) && (index.is_none() || part.index == index)
                });
                call.into_iter().for_each(|call| draft.extend(call, delta));
            }
            "output_item.added" => drop(kind_of(&event["item"]).map(|kind| draft.begin(index, kind))),
            "output_item.done" => finish_item(index, &event["item"], draft),
            "completed" | "incomplete" => {
                finish(&event["response"], draft);
                return Ok(ControlFlow::Break(()));
            }
            // From a server that does not stream.
            "" if event["object"] == "response" && event["error"].is_null() => {
                let items = event["output"].as_array().into_iter().flatten();
                items.zip(0..).for_each(|(item, index)| finish_item(Some(index), item, draft));
                finish(&event, draft);
            }
            "failed" => return Err(Error::from_event(&event["response"]["error"])),
            "error" => return Err(Error::from_event(event.get("error").unwrap_or(&event))),
            _ if event.get("error").is_some_and(|error| !error.is_null()) => {
                return Err(Error::from_event(&event["error"]));
            }
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }
}

fn tool(tool: &ToolSpec) -> Value {
    json!({ "type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false })
}

fn image(image: &Image) -> Value {
    json!({ "type": "input_image", "image_url": image.url(), "detail": "auto" })
}

fn items(message: &Message) -> Vec<Value> {
    match message {
        Message::User(text) => vec![json!({ "role": "user", "content": text })],
        Message::Images(attached) => {
            vec![json!({ "role": "user", "content": attached.iter().map(image).collect::<Value>() })]
        }
        Message::Tool(result) => {
            let parts = || {
                [json!({ "type": "input_text", "text": result.text })]
                    .into_iter()
                    .chain(result.images.iter().map(image))
                    .collect()
            };
            let output: Value = if result.images.is_empty() { result.text.as_str().into() } else { parts() };
            vec![json!({ "type": "function_call_output", "call_id": result.call_id, "output": output })]
        }
        Message::Assistant(blocks) => reply_items(blocks),
    }
}

/// Reasoning and the item after it are refused one without the other, and an item is known by its id.
fn reply_items(blocks: &[Block]) -> Vec<Value> {
    let end = blocks.iter().rposition(|block| !matches!(block, Block::Reasoning { .. })).map_or(0, |at| at + 1);
    let is_sealed = |block: &Block| matches!(block, Block::Reasoning { opaque, .. } if opaque["encrypted_content"].as_str().is_some_and(|sealed| !sealed.is_empty()));
    let has_reasoning = blocks[..end].iter().any(is_sealed);
    let item = |block: &Block| {
        let (mut item, opaque) = match block {
            Block::Reasoning { opaque, .. } => return is_sealed(block).then(|| opaque.clone()),
            Block::Text { text, opaque } => {
                let content = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
                let is_whole = has_reasoning && opaque["id"].is_string();
                (
                    json!({ "type": "message", "role": "assistant", "content": if is_whole { content } else { text.as_str().into() } }),
                    opaque,
                )
            }
            Block::Call(call) => (
                json!({ "type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments.to_string() }),
                &call.opaque,
            ),
        };
        let fields = if has_reasoning { &["phase", "id", "status"][..] } else { &["phase"] };
        fields
            .iter()
            .filter(|field| !opaque[**field].is_null())
            .for_each(|field| item[*field] = opaque[*field].clone());
        Some(item)
    };
    blocks[..end].iter().filter_map(item).collect()
}

fn kind_of(item: &Value) -> Option<Kind> {
    let text = |field: &str| item[field].as_str().unwrap_or_default().to_owned();
    match item["type"].as_str()? {
        "message" => Some(Kind::Prose(Channel::Answer)),
        "reasoning" => Some(Kind::Prose(Channel::Thinking)),
        "function_call" => Some(Kind::Call { id: text("call_id"), name: text("name") }),
        _ => None,
    }
}

/// Some servers send no index.
fn part_for(draft: &mut Draft, index: Option<u64>, kind: Kind) -> usize {
    let known =
        draft.parts.iter().rposition(|part| if index.is_some() { part.index == index } else { part.kind == kind });
    known.unwrap_or_else(|| draft.begin(index, kind))
}

fn finish_item(index: Option<u64>, item: &Value, draft: &mut Draft) {
    let Some(part) = kind_of(item).map(|kind| part_for(draft, index, kind)) else { return };
    if let Some(arguments) = item["arguments"].as_str() {
        arguments.clone_into(&mut draft.parts[part].text);
    } else if draft.parts[part].text.is_empty() {
        let parts = [&item["summary"], &item["content"]].into_iter().filter_map(Value::as_array).flatten();
        draft.extend(
            part,
            &parts.filter_map(|part| part["text"].as_str().or(part["refusal"].as_str())).collect::<String>(),
        );
    }
    let is_kept = |field: &str| match item["type"] == "reasoning" {
        true => ["type", "id", "summary", "encrypted_content"].contains(&field),
        false => ["id", "status", "phase"].contains(&field),
    };
    draft.parts[part].opaque = item
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(field, _)| is_kept(field))
        .map(|(field, value)| (field.clone(), value.clone()))
        .collect();
}

fn finish(response: &Value, draft: &mut Draft) {
    // Azure seals reasoning only here.
    for item in response["output"].as_array().into_iter().flatten().filter(|item| item["encrypted_content"].is_string())
    {
        let unsealed = draft
            .parts
            .iter_mut()
            .find(|part| part.opaque.get("id") == item.get("id") && part.opaque["encrypted_content"].is_null());
        unsealed.into_iter().for_each(|part| part.opaque["encrypted_content"] = item["encrypted_content"].clone());
    }
    let (usage, details) = (&response["usage"], &response["usage"]["input_tokens_details"]);
    draft.usage = usage_including_cache([
        &usage["input_tokens"],
        &usage["output_tokens"],
        &details["cached_tokens"],
        &details["cache_write_tokens"],
    ]);
    draft.stop = Some(match response["incomplete_details"]["reason"].as_str() {
        None => Stop::Finished,
        Some("content_filter") => Stop::Refused,
        Some(_) => Stop::OutputLimit,
    });
}
