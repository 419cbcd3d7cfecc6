//! Anthropic's Messages.

use std::ops::ControlFlow;

use pairls_protocol::{Channel, Usage};
use serde_json::{Value, json};

use super::{Codec, turns};
use crate::{
    Block, Error, Level, Message, Model, Prompt, Stop, ToolResult, ToolSpec,
    draft::{Draft, Kind},
};

/// The API demands a limit. These are for models of which nothing is known.
const DEFAULT_OUTPUT_TOKENS: u64 = 8_192;
const DEFAULT_CLAUDE_OUTPUT_TOKENS: u64 = 32_000;
/// Enough for a file of several thousand lines, and it leaves most of a window for input.
const MAX_OUTPUT_TOKENS: u64 = 64_000;
const MIN_BUDGET: u64 = 1_024;

pub(super) struct Messages;

impl Codec for Messages {
    fn path(&self, _: &str) -> String {
        "messages".to_owned()
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        // The older pair, which gateways know too.
        let key = key.map(|key| ("x-api-key", key.to_owned()));
        [("anthropic-version", "2023-06-01".to_owned())].into_iter().chain(key).collect()
    }

    fn entries(&self, _: &Model, messages: &[Message]) -> Vec<Value> {
        entries(messages)
    }

    fn body(&self, model: &Model, prompt: Prompt, latest: Vec<Value>, _: Option<&Value>) -> Value {
        let cached = json!({ "type": "ephemeral" });
        let mut body = thinking_fields(model);
        (body["model"], body["stream"], body["max_tokens"]) =
            (model.id.as_str().into(), true.into(), output_tokens(model).into());
        // This mark serves the project's next chat, and the one at the end this chat's next step.
        body["system"] = json!([{ "type": "text", "text": prompt.system, "cache_control": cached }]);
        if !prompt.tools.is_empty() {
            body["tools"] = prompt.tools.iter().map(tool).collect();
        }
        body["messages"] = latest.into();
        // Only Anthropic's own service is sure to place that mark by itself.
        let last_block =
            body["messages"].as_array_mut().and_then(|all| all.last_mut()?["content"].as_array_mut()?.last_mut());
        match last_block.filter(|_| model.provider.preset.name != "anthropic") {
            Some(block) => block["cache_control"] = cached,
            None => body["cache_control"] = cached,
        }
        body
    }

    fn decode(&self, event: &str, draft: &mut Draft) -> Result<ControlFlow<()>, Error> {
        let event: Value = serde_json::from_str(event)?;
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => count(&event["message"]["usage"], &mut draft.usage),
            "content_block_start" => start_block(event["index"].as_u64(), &event["content_block"], draft),
            "content_block_delta" => extend_block(event["index"].as_u64(), &event["delta"], draft),
            "message_delta" => {
                count(&event["usage"], &mut draft.usage);
                draft.stop = stop(&event["delta"])?.or(draft.stop);
            }
            // From a server that does not stream.
            "message" => {
                event["content"].as_array().into_iter().flatten().for_each(|block| start_block(None, block, draft));
                count(&event["usage"], &mut draft.usage);
                draft.stop = stop(&event)?;
            }
            "message_stop" => return Ok(ControlFlow::Break(())),
            "error" => return Err(Error::from_event(&event["error"])),
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }
}

fn stop(end: &Value) -> Result<Option<Stop>, Error> {
    Ok(match end["stop_reason"].as_str() {
        None => None,
        Some("max_tokens" | "model_context_window_exceeded" | "pause_turn") => Some(Stop::OutputLimit),
        Some("refusal") => Some(Stop::Refused),
        Some(reason @ "schema_enforcement_failed") => return Err(Error::from_event(&reason.into())),
        Some(_) => Some(Stop::Finished),
    })
}

/// Reasoning counts toward it.
pub(super) fn output_tokens(model: &Model) -> u64 {
    let for_reasoning = match model.level() {
        // It then decides for itself how long to think.
        Level::Auto if model.thinks() && !model.is_budgeted => MAX_OUTPUT_TOKENS / 2,
        Level::Auto | Level::Off => 0,
        _ => model.budget(),
    };
    let usual = if model.is_claude { DEFAULT_CLAUDE_OUTPUT_TOKENS } else { DEFAULT_OUTPUT_TOKENS };
    let limit = model.limit.output.unwrap_or(usual.saturating_add(for_reasoning));
    limit.min(MAX_OUTPUT_TOKENS.saturating_add(for_reasoning))
}

pub(super) fn thinking_fields(model: &Model) -> Value {
    let adaptive = json!({ "type": "adaptive", "display": "summarized" });
    match model.level() {
        Level::Auto if model.thinks() && !model.is_budgeted => json!({ "thinking": adaptive }),
        Level::Auto => json!({}),
        Level::Off => json!({ "thinking": { "type": "disabled" } }),
        _ if model.is_budgeted => {
            let budget = model.budget().min(output_tokens(model).saturating_sub(MIN_BUDGET)).max(MIN_BUDGET);
            json!({ "thinking": { "type": "enabled", "budget_tokens": budget } })
        }
        level => json!({ "thinking": adaptive, "output_config": { "effort": level.name() } }),
    }
}

fn tool(tool: &ToolSpec) -> Value {
    json!({ "name": tool.name, "description": tool.description, "input_schema": tool.parameters })
}

fn entries(messages: &[Message]) -> Vec<Value> {
    let turns = turns(messages).map(|(is_reply, turn)| {
        let content = turn.iter().flat_map(|message| match message {
            Message::User(text) => vec![json!({ "type": "text", "text": text })],
            Message::Images(attached) => attached.iter().map(image).collect(),
            Message::Assistant(blocks) => blocks.iter().filter_map(block).collect(),
            Message::Tool(result) => vec![tool_result(result)],
        });
        let role = if is_reply { "assistant" } else { "user" };
        json!({ "role": role, "content": content.collect::<Value>() })
    });
    turns.collect()
}

fn block(block: &Block) -> Option<Value> {
    Some(match block {
        Block::Text { text, .. } => json!({ "type": "text", "text": text }),
        Block::Call(call) => json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments }),
        Block::Reasoning { opaque, .. } if opaque["type"] == "redacted_thinking" => opaque.clone(),
        Block::Reasoning { text, opaque } => {
            let signature = opaque["signature"].as_str().filter(|signature| !signature.is_empty())?;
            json!({ "type": "thinking", "thinking": text, "signature": signature })
        }
    })
}

fn image(image: &crate::Image) -> Value {
    json!({ "type": "image", "source": { "type": "base64", "media_type": image.media_type, "data": image.base64 } })
}

fn tool_result(result: &ToolResult) -> Value {
    // An error can hold only text.
    let images = result.images.iter().filter(|_| !result.is_error).map(image);
    let content: Value = [json!({ "type": "text", "text": result.text })].into_iter().chain(images).collect();
    json!({ "type": "tool_result", "tool_use_id": result.call_id, "content": content, "is_error": result.is_error })
}

fn start_block(index: Option<u64>, block: &Value, draft: &mut Draft) {
    let text = |field: &str| block[field].as_str().unwrap_or_default().to_owned();
    let (kind, start, opaque) = match block["type"].as_str().unwrap_or_default() {
        "text" => (Kind::Prose(Channel::Answer), text("text"), Value::Null),
        "thinking" => (Kind::Prose(Channel::Thinking), text("thinking"), json!({ "signature": text("signature") })),
        "redacted_thinking" => (Kind::Prose(Channel::Thinking), String::new(), block.clone()),
        "tool_use" => {
            let whole = block.get("input").filter(|input| input.as_object().is_some_and(|input| !input.is_empty()));
            (
                Kind::Call { id: text("id"), name: text("name") },
                whole.map(Value::to_string).unwrap_or_default(),
                Value::Null,
            )
        }
        _ => return,
    };
    let part = draft.begin(index, kind);
    draft.parts[part].opaque = opaque;
    draft.extend(part, &start);
}

fn extend_block(index: Option<u64>, delta: &Value, draft: &mut Draft) {
    let Some(part) = draft.parts.iter().rposition(|part| part.index == index) else { return };
    if let Some(text) = ["text", "thinking", "partial_json"].iter().find_map(|field| delta[field].as_str()) {
        draft.extend(part, text);
    } else if let (Some(more), Some(Value::String(signature))) =
        (delta["signature"].as_str(), draft.parts[part].opaque.get_mut("signature"))
    {
        signature.push_str(more);
    }
}

/// The counts are totals so far, and any may be missing.
fn count(wire: &Value, usage: &mut Usage) {
    let fields = [
        ("input_tokens", &mut usage.input_tokens),
        ("output_tokens", &mut usage.output_tokens),
        ("cache_read_input_tokens", &mut usage.cache_read_tokens),
        ("cache_creation_input_tokens", &mut usage.cache_write_tokens),
    ];
    for (field, total) in fields {
        *total = wire[field].as_u64().unwrap_or(*total);
    }
}
