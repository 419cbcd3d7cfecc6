//! Ollama's own API. Unlike its OpenAI-style one, it lets us set the window and forbid silent truncation.

use std::ops::ControlFlow;

use pairls_protocol::Channel;
use serde_json::{Value, json};

use super::{CONSTRAINED_TEMPERATURE, Codec, functions};
use crate::{
    Block, Error, Image, Level, Message, Model, Prompt, Remedy, Reply, Stop,
    draft::{Draft, Kind},
};

const SMALLEST_WINDOW: u64 = 16_384;
const ROOM_FOR_REPLY: u64 = 4_096;
const IMAGE_TOKENS: u64 = 4_096;
/// A forced reply can get stuck inside a string, and would then run until the window is full.
const CONSTRAINED_OUTPUT_TOKENS: u64 = 2_048;

pub(super) struct Ollama;

impl Codec for Ollama {
    fn path(&self, _: &str) -> String {
        "api/chat".to_owned()
    }

    fn entries(&self, _: &Model, messages: &[Message]) -> Vec<Value> {
        messages.iter().map(message).collect()
    }

    fn body(&self, model: &Model, prompt: Prompt, latest: Vec<Value>, schema: Option<&Value>) -> Value {
        let system = json!({ "role": "system", "content": prompt.system });
        let mut body = json!({ "model": model.id, "stream": true, "truncate": false, "shift": false });
        if !prompt.tools.is_empty() {
            body["tools"] = functions(prompt.tools);
        }
        body["messages"] = [system].into_iter().chain(latest).collect();
        if model.provider.preset.name != "ollama_cloud" {
            body["options"] = json!({ "num_ctx": window_for(prompt, model) });
        }
        match model.level() {
            Level::Auto => {}
            // Only this family takes a level.
            level if model.id.contains("gpt-oss") => body["think"] = level.max(Level::Low).name().into(),
            level => body["think"] = (level != Level::Off).into(),
        }
        if let Some(schema) = schema {
            body["format"] = schema.clone();
            // A thinking model ignores the schema unless thinking is off.
            body["think"] = false.into();
            body["options"]["temperature"] = CONSTRAINED_TEMPERATURE.into();
            body["options"]["repeat_penalty"] = 1.into();
        }
        if let Some(tokens) = model.limit.output.or(schema.map(|_| CONSTRAINED_OUTPUT_TOKENS)) {
            body["options"]["num_predict"] = tokens.into();
        }
        body
    }

    fn holds_calls_back(&self) -> bool {
        true
    }

    fn decode(&self, event: &str, draft: &mut Draft) -> Result<ControlFlow<()>, Error> {
        let event: Value = serde_json::from_str(event)?;
        if !event["error"].is_null() {
            return Err(Error::from_event(&event["error"]));
        }
        for (field, channel) in [("thinking", Channel::Thinking), ("content", Channel::Answer)] {
            if let Some(text) = event["message"][field].as_str().filter(|text| !text.is_empty()) {
                draft.say(channel, text);
            }
        }
        for call in event["message"]["tool_calls"].as_array().into_iter().flatten() {
            let [id, name] =
                [&call["id"], &call["function"]["name"]].map(|text| text.as_str().unwrap_or_default().to_owned());
            let part = draft.begin(None, Kind::Call { id, name });
            draft.extend(part, &call["function"]["arguments"].to_string());
        }
        if event["done"] != true {
            return Ok(ControlFlow::Continue(()));
        }
        draft.stop = Some(if event["done_reason"] == "length" { Stop::OutputLimit } else { Stop::Finished });
        draft.usage.input_tokens = event["prompt_eval_count"].as_u64().unwrap_or(0);
        draft.usage.output_tokens = event["eval_count"].as_u64().unwrap_or(0);
        Ok(ControlFlow::Break(()))
    }

    /// Older servers cut the prompt to the window although we forbid it.
    fn check(&self, request: &Value, reply: &Reply) -> Result<(), Error> {
        match request["options"]["num_ctx"].as_u64() {
            Some(window) if reply.usage.input_tokens >= window => Err(Error {
                remedy: Remedy::Shrink,
                status: None,
                message: format!("Ollama cut the prompt to its window of {window} tokens"),
            }),
            _ => Ok(()),
        }
    }
}

/// A whole window can take more memory than the model, and each change reloads it, so it grows by doubling.
fn window_for(prompt: Prompt, model: &Model) -> u64 {
    // Two bytes to a token allows for dense text.
    let tokens = |bytes: usize, images: &[Image]| bytes as u64 / 2 + images.len() as u64 * IMAGE_TOKENS;
    let of_message = |message: &Message| match message {
        Message::User(text) => tokens(text.len(), &[]),
        Message::Images(images) => tokens(0, images),
        Message::Assistant(blocks) => tokens(json!(blocks).to_string().len(), &[]),
        Message::Tool(result) => tokens(result.text.len(), &result.images),
    };
    let prefix = tokens(prompt.system.len() + functions(prompt.tools).to_string().len(), &[]);
    let needed = prefix + prompt.messages.iter().map(of_message).sum::<u64>() + ROOM_FOR_REPLY;
    needed.next_power_of_two().max(SMALLEST_WINDOW).min(model.window())
}

fn message(message: &Message) -> Value {
    match message {
        Message::User(text) => json!({ "role": "user", "content": text }),
        Message::Images(attached) => {
            let images: Value = attached.iter().map(|image| image.base64.as_str()).collect();
            json!({ "role": "user", "content": "", "images": images })
        }
        Message::Tool(result) => {
            let mut wire = json!({ "role": "tool", "content": result.text, "tool_name": result.name });
            wire["tool_call_id"] = result.call_id.as_str().into();
            if !result.images.is_empty() {
                wire["images"] = result.images.iter().map(|image| image.base64.as_str()).collect();
            }
            wire
        }
        Message::Assistant(blocks) => {
            let mut wire = json!({ "role": "assistant", "content": Block::text_of(blocks) });
            if let Some(Block::Reasoning { text, .. }) = blocks.first() {
                wire["thinking"] = text.as_str().into();
            }
            let calls = Block::calls_of(blocks)
                .map(|call| json!({ "id": call.id, "function": { "name": call.name, "arguments": call.arguments } }));
            let calls: Vec<_> = calls.collect();
            if !calls.is_empty() {
                wire["tool_calls"] = calls.into();
            }
            wire
        }
    }
}
