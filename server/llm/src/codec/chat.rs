//! OpenAI's chat completions, as the many servers that copy it speak it.

use std::ops::ControlFlow;

use pairls_protocol::Channel;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{CONSTRAINED_TEMPERATURE, Codec, functions, usage_including_cache};
use crate::{
    Block, Error, Image, Level, Message, Model, Prompt, Stop,
    draft::{Draft, Kind},
};

pub(super) struct Chat;

impl Codec for Chat {
    fn path(&self, _: &str) -> String {
        "chat/completions".to_owned()
    }

    fn entries(&self, _: &Model, messages: &[Message]) -> Vec<Value> {
        entries(messages)
    }

    fn body(&self, model: &Model, prompt: Prompt, latest: Vec<Value>, schema: Option<&Value>) -> Value {
        let mut body = json!({ "model": model.id, "stream": true, "stream_options": { "include_usage": true } });
        if let Some(tokens) = model.limit.output {
            body["max_tokens"] = tokens.into();
        }
        if model.level() != Level::Auto {
            body["reasoning_effort"] = model.level().effort().into();
        }
        if let Some(schema) = schema {
            body["response_format"] =
                json!({ "type": "json_schema", "json_schema": { "name": "call", "schema": schema } });
            body["temperature"] = CONSTRAINED_TEMPERATURE.into();
        }
        if !prompt.tools.is_empty() {
            body["tools"] = functions(prompt.tools);
        }
        body["messages"] = [json!({ "role": "system", "content": prompt.system })].into_iter().chain(latest).collect();
        body
    }

    fn decode(&self, event: &str, draft: &mut Draft) -> Result<ControlFlow<()>, Error> {
        let chunk: Chunk = serde_json::from_str(event)?;
        if is_error(&chunk.error) {
            return Err(Error::from_event(&chunk.error));
        }
        if let Some(error) =
            (chunk.choices.is_none() && chunk.usage.is_null()).then(|| Error::stated_in(event)).flatten()
        {
            return Err(error);
        }
        if let (usage, true) = (&chunk.usage, chunk.usage["prompt_tokens"].is_u64()) {
            let details = &usage["prompt_tokens_details"];
            let cached = usage.get("prompt_cache_hit_tokens").unwrap_or(&details["cached_tokens"]);
            draft.usage = usage_including_cache([
                &usage["prompt_tokens"],
                &usage["completion_tokens"],
                cached,
                &details["cache_write_tokens"],
            ]);
        }
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return Ok(ControlFlow::Continue(())) };
        if is_error(&choice.error) {
            return Err(Error::from_event(&choice.error));
        }
        // Some servers repeat the whole message at the end.
        choice.delta.or(choice.message.filter(|_| draft.parts.is_empty())).unwrap_or_default().add_to(draft);
        draft.stop = match choice.finish_reason.map(|reason| reason.to_lowercase()).as_deref() {
            None | Some("") => draft.stop,
            Some("length" | "max_tokens" | "model_length" | "model_context_window_exceeded") => Some(Stop::OutputLimit),
            Some("content_filter") => Some(Stop::Refused),
            Some(reason @ ("error" | "abort" | "aborted" | "network_error" | "insufficient_system_resource")) => {
                return Err(Error::from_event(&reason.into()));
            }
            Some(_) => draft.stop.or(Some(Stop::Finished)),
        };
        Ok(ControlFlow::Continue(()))
    }
}

/// Some servers send the field empty with every chunk.
fn is_error(field: &Value) -> bool {
    !field.is_null() && ![false.into(), "".into(), json!({}), json!([])].contains(field)
}

fn entries(messages: &[Message]) -> Vec<Value> {
    let (mut wire, mut images) = (Vec::new(), Vec::new());
    for (index, message) in messages.iter().enumerate() {
        wire.push(match message {
            Message::User(text) => json!({ "role": "user", "content": text }),
            Message::Images(attached) => {
                json!({ "role": "user", "content": attached.iter().map(image).collect::<Value>() })
            }
            Message::Assistant(blocks) => assistant(blocks),
            Message::Tool(result) => {
                images.extend(result.images.iter().map(image));
                json!({ "role": "tool", "tool_call_id": result.call_id, "content": result.text })
            }
        });
        // A result can hold only text, and nothing may come between results.
        if !images.is_empty() && !matches!(messages.get(index + 1), Some(Message::Tool(_))) {
            wire.push(json!({ "role": "user", "content": std::mem::take(&mut images) }));
        }
    }
    wire
}

fn image(image: &Image) -> Value {
    json!({ "type": "image_url", "image_url": { "url": image.url() } })
}

fn assistant(blocks: &[Block]) -> Value {
    let text = Block::text_of(blocks);
    let mut message = json!({ "role": "assistant", "content": (!text.is_empty()).then_some(text) });
    let mut calls = Vec::new();
    for block in blocks {
        match block {
            Block::Reasoning { text, opaque: Value::String(field) } => message[field] = text.as_str().into(),
            Block::Reasoning { opaque: Value::Object(fields), .. } => {
                fields.iter().for_each(|(field, value)| message[field] = value.clone())
            }
            Block::Call(call) => {
                let function = json!({ "name": call.name, "arguments": call.arguments.to_string() });
                let mut wire = json!({ "id": call.id, "type": "function", "function": function });
                if !call.opaque.is_null() {
                    wire["extra_content"] = call.opaque.clone();
                }
                calls.push(wire);
            }
            Block::Text { .. } | Block::Reasoning { .. } => {}
        }
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Value,
    error: Value,
}

/// The deltas are boxed, since parsing moves a choice many times.
#[derive(Deserialize)]
struct Choice {
    delta: Option<Box<Delta>>,
    /// What a server that does not stream sends instead.
    message: Option<Box<Delta>>,
    finish_reason: Option<String>,
    #[serde(default)]
    error: Value,
}

#[derive(Default, Deserialize)]
struct Delta {
    /// Text, or a list of parts.
    content: Option<Value>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    /// Copilot's text, and what it wants back.
    reasoning_text: Option<String>,
    reasoning_opaque: Option<String>,
    /// What OpenRouter wants back.
    reasoning_details: Option<Vec<Value>>,
    tool_calls: Option<Vec<Value>>,
}

impl Delta {
    fn add_to(self, draft: &mut Draft) {
        // Some servers send the same text under both names, and all want it back under the one they used.
        let thoughts = [
            ("reasoning_content", self.reasoning_content),
            ("reasoning", self.reasoning),
            ("reasoning_text", self.reasoning_text),
        ];
        if let Some((field, text)) =
            thoughts.into_iter().find_map(|(field, text)| Some((field, text.filter(|text| !text.is_empty())?)))
        {
            let part = draft.say(Channel::Thinking, &text);
            draft.parts[part].opaque = field.into();
        }
        if let Some(sealed) = self.reasoning_opaque {
            *echoed(draft, "reasoning_opaque") = sealed.into();
        }
        self.reasoning_details
            .into_iter()
            .flatten()
            .for_each(|detail| add_detail(detail, echoed(draft, "reasoning_details")));
        let content = self.content.unwrap_or_default();
        let parts = content.as_array().into_iter().flatten();
        // Mistral's reasoning.
        let thoughts = parts.clone().filter_map(|part| part["thinking"].as_array()).flatten();
        for text in thoughts.filter_map(|thought| thought["text"].as_str()) {
            draft.say(Channel::Thinking, text);
        }
        let parts = parts.map(|part| part["text"].as_str());
        for text in parts.chain([content.as_str(), self.refusal.as_deref()]).flatten().filter(|text| !text.is_empty()) {
            draft.say(Channel::Answer, text);
        }
        self.tool_calls.iter().flatten().for_each(|fragment| add_fragment(fragment, draft));
    }
}

/// A field that goes back with the reply as it is. It has a part of its own, after the reasoning's text.
fn echoed<'a>(draft: &'a mut Draft, field: &str) -> &'a mut Value {
    draft.say(Channel::Thinking, "");
    let known =
        draft.parts.iter().position(|part| part.kind == Kind::Prose(Channel::Thinking) && part.opaque.is_object());
    let part = known.unwrap_or_else(|| draft.begin(None, Kind::Prose(Channel::Thinking)));
    &mut draft.parts[part].opaque[field]
}

/// Fragments of one text are joined. Encrypted entries stay apart.
fn add_detail(detail: Value, details: &mut Value) {
    let mut all = details.as_array_mut().map(std::mem::take).unwrap_or_default();
    let is_same = |last: &&mut Value| {
        ["type", "index"].iter().all(|key| last[key] == detail[key]) && last.is_object() && last["data"].is_null()
    };
    match (all.last_mut().filter(is_same), detail.as_object()) {
        (Some(last), Some(fields)) => {
            for (key, value) in fields.iter().filter(|(_, value)| !value.is_null() && *value != "") {
                match (&mut last[key], value) {
                    (Value::String(text), Value::String(more)) if key == "text" || key == "summary" => {
                        text.push_str(more)
                    }
                    (old, _) => *old = value.clone(),
                }
            }
        }
        _ => all.push(detail),
    }
    *details = all.into();
}

/// Servers leave out the index, the id or both, so a fragment continues the latest call that it does not contradict.
fn add_fragment(fragment: &Value, draft: &mut Draft) {
    let index = fragment["index"].as_u64();
    let [id, name] = [&fragment["id"], &fragment["function"]["name"]].map(|text| text.as_str().unwrap_or_default());
    let opens_a_call =
        !name.is_empty() && fragment["function"]["arguments"].as_str().is_some_and(|text| text.starts_with('{'));
    let continued = draft.parts.iter().rposition(|part| match &part.kind {
        Kind::Call { .. } if index.is_some() && part.index != index => false,
        Kind::Call { .. } if opens_a_call && serde_json::from_str::<IgnoredAny>(&part.text).is_ok() => false,
        Kind::Call { id: known, .. } if !id.is_empty() => known == id || (name.is_empty() && index.is_some()),
        Kind::Call { .. } => index.is_some() || name.is_empty(),
        Kind::Prose(_) => false,
    });
    let part = continued.unwrap_or_else(|| draft.begin(index, Kind::Call { id: id.to_owned(), name: String::new() }));
    if let (Kind::Call { name: known, .. }, false) = (&mut draft.parts[part].kind, name.is_empty()) {
        name.clone_into(known);
    }
    match &fragment["function"]["arguments"] {
        Value::Null => {}
        Value::String(text) => draft.extend(part, text),
        whole => draft.extend(part, &whole.to_string()),
    }
    if !fragment["extra_content"].is_null() {
        draft.parts[part].opaque = fragment["extra_content"].clone();
    }
}
