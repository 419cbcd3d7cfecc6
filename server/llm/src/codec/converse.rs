//! Bedrock's Converse.

use std::ops::ControlFlow;

use pairls_protocol::{Channel, Usage};
use serde_json::{Value, json};

use super::{Codec, messages, turns};
use crate::{
    Block, Error, Image, Level, Message, Model, Prompt, Stop, ToolSpec,
    draft::{Draft, Kind},
    message::short_id,
    provider::escaped,
};

pub(super) struct Converse;

impl Codec for Converse {
    fn path(&self, model: &str) -> String {
        format!("model/{}/converse-stream", escaped(model))
    }

    fn entries(&self, model: &Model, messages: &[Message]) -> Vec<Value> {
        let entry = |(is_reply, turn): (bool, &[Message])| {
            let content: Value = turn.iter().flat_map(|message| content(message, model)).collect();
            json!({ "role": if is_reply { "assistant" } else { "user" }, "content": content })
        };
        turns(messages).map(entry).collect()
    }

    fn body(&self, model: &Model, prompt: Prompt, mut latest: Vec<Value>, _: Option<&Value>) -> Value {
        let is_claude = model.is_claude || model.is_budgeted;
        // Other models refuse the mark.
        let cache_point =
            (is_claude || model.id.contains("amazon.nova")).then(|| json!({ "cachePoint": { "type": "default" } }));
        let mut body = json!({ "system": ([json!({ "text": prompt.system })].into_iter().chain(cache_point.clone()).collect::<Value>()) });
        // Nova refuses a limit at its highest effort.
        if is_claude
            || (model.limit.output.is_some() && !(model.id.contains("amazon.nova") && model.level() == Level::High))
        {
            body["inferenceConfig"] = json!({ "maxTokens": messages::output_tokens(model) });
        }
        let extra = match model.level() {
            _ if is_claude => messages::thinking_fields(model),
            Level::Auto | Level::Off => json!({}),
            level if model.id.contains("amazon.nova") => {
                json!({ "reasoningConfig": { "type": "enabled", "maxReasoningEffort": level.name() } })
            }
            level if model.id.contains("openai.") && !model.id.contains("gpt-oss") => {
                json!({ "reasoning": { "effort": level.name() } })
            }
            level => json!({ "reasoning_effort": level.name() }),
        };
        if extra != json!({}) {
            body["additionalModelRequestFields"] = extra;
        }
        if !prompt.tools.is_empty() {
            body["toolConfig"] = json!({ "tools": prompt.tools.iter().map(tool).collect::<Value>() });
        }
        // Nova refuses the mark after a tool's result.
        if let Some(content) = latest.last_mut().filter(|_| is_claude).and_then(|last| last["content"].as_array_mut()) {
            content.extend(cache_point);
        }
        body["messages"] = latest.into();
        body
    }

    fn decode(&self, event: &str, draft: &mut Draft) -> Result<ControlFlow<()>, Error> {
        let event: Value = serde_json::from_str(event)?;
        let Some((kind, event)) = event.as_object().and_then(|event| event.iter().next()) else {
            return Ok(ControlFlow::Continue(()));
        };
        let index = event["contentBlockIndex"].as_u64();
        match kind.as_str() {
            "contentBlockStart" if event["start"]["toolUse"].is_object() => {
                let [id, name] = ["toolUseId", "name"]
                    .map(|field| event["start"]["toolUse"][field].as_str().unwrap_or_default().to_owned());
                draft.begin(index, Kind::Call { id, name });
            }
            "contentBlockDelta" => extend(index, &event["delta"], draft),
            "messageStop" => {
                draft.stop = Some(match event["stopReason"].as_str().unwrap_or_default() {
                    "max_tokens" | "model_context_window_exceeded" => Stop::OutputLimit,
                    "guardrail_intervened" | "content_filtered" | "refusal" => Stop::Refused,
                    reason @ ("malformed_model_output" | "malformed_tool_use") => {
                        return Err(Error::from_event(&reason.into()));
                    }
                    _ => Stop::Finished,
                });
            }
            "metadata" => {
                let counts = ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"];
                let [input_tokens, output_tokens, cache_read_tokens, cache_write_tokens] =
                    counts.map(|count| event["usage"][count].as_u64().unwrap_or(0));
                draft.usage = Usage { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens };
            }
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }
}

fn tool(tool: &ToolSpec) -> Value {
    json!({ "toolSpec": { "name": tool.name, "description": tool.description, "inputSchema": { "json": tool.parameters } } })
}

fn image(image: &Image) -> Value {
    json!({ "image": { "format": image.media_type.trim_start_matches("image/"), "source": { "bytes": image.base64 } } })
}

fn call_id(id: &str, model: &Model) -> String {
    if model.id.contains("mistral") { short_id(id) } else { id.to_owned() }
}

fn content(message: &Message, model: &Model) -> Vec<Value> {
    let block = |block: &Block| {
        Some(match block {
            Block::Text { text, .. } => json!({ "text": text }),
            Block::Call(call) => {
                json!({ "toolUse": { "toolUseId": call_id(&call.id, model), "name": call.name, "input": call.arguments } })
            }
            Block::Reasoning { opaque, .. } if opaque["redactedContent"].is_string() => {
                json!({ "reasoningContent": opaque })
            }
            Block::Reasoning { text, opaque } => {
                json!({ "reasoningContent": { "reasoningText": { "text": text, "signature": opaque["signature"].as_str()? } } })
            }
        })
    };
    match message {
        Message::User(text) => vec![json!({ "text": text })],
        Message::Images(attached) => attached.iter().map(image).collect(),
        Message::Assistant(blocks) => blocks.iter().filter_map(block).collect(),
        Message::Tool(result) => {
            let content: Value =
                [json!({ "text": result.text })].into_iter().chain(result.images.iter().map(image)).collect();
            let status = if result.is_error { "error" } else { "success" };
            vec![
                json!({ "toolResult": { "toolUseId": call_id(&result.call_id, model), "content": content, "status": status } }),
            ]
        }
    }
}

/// Only a call has an event for its start.
fn extend(index: Option<u64>, delta: &Value, draft: &mut Draft) {
    let reasoning = &delta["reasoningContent"];
    let channel = if reasoning.is_object() { Channel::Thinking } else { Channel::Answer };
    let part = draft
        .parts
        .iter()
        .rposition(|part| part.index == index)
        .unwrap_or_else(|| draft.begin(index, Kind::Prose(channel)));
    draft.extend(
        part,
        [&delta["text"], &delta["toolUse"]["input"], &reasoning["text"]]
            .into_iter()
            .find_map(Value::as_str)
            .unwrap_or_default(),
    );
    for (field, more) in
        ["signature", "redactedContent"].into_iter().filter_map(|field| Some((field, reasoning[field].as_str()?)))
    {
        let so_far = &mut draft.parts[part].opaque[field];
        *so_far = format!("{}{more}", so_far.as_str().unwrap_or_default()).into();
    }
}
