//! Google's `generateContent`.

use std::{collections::HashSet, ops::ControlFlow};

use pairls_protocol::Channel;
use serde_json::{Value, json};

use super::{Codec, turns, usage_including_cache};
use crate::{
    Block, Error, Image, Level, Message, Model, Prompt, Stop, ToolSpec,
    draft::{Draft, Kind},
    host::Headers,
    provider::escaped,
};

const SIGNATURE: &str = "thoughtSignature";
/// What Google says to put on a call that another model made.
const FOREIGN_CALL: &str = "skip_thought_signature_validator";

pub(super) struct Gemini;

impl Codec for Gemini {
    fn path(&self, model: &str) -> String {
        format!("models/{}:streamGenerateContent?alt=sse", escaped(model.trim_start_matches("models/")))
    }

    fn headers(&self, key: Option<&str>) -> Headers {
        key.map(|key| ("x-goog-api-key", key.to_owned())).into_iter().collect()
    }

    fn list_name(&self) -> &'static str {
        "contents"
    }

    fn entries(&self, _: &Model, messages: &[Message]) -> Vec<Value> {
        contents(messages)
    }

    fn body(&self, model: &Model, prompt: Prompt, latest: Vec<Value>, _: Option<&Value>) -> Value {
        let mut body = json!({ "systemInstruction": { "parts": [{ "text": prompt.system }] }, "generationConfig": {} });
        if let Some(tokens) = model.limit.output {
            body["generationConfig"]["maxOutputTokens"] = tokens.into();
        }
        if model.thinks() || model.level() != Level::Auto {
            body["generationConfig"]["thinkingConfig"] = match model.level() {
                Level::Auto => json!({ "includeThoughts": true }),
                Level::Off => json!({ "thinkingBudget": 0 }),
                _ if model.is_budgeted => json!({ "includeThoughts": true, "thinkingBudget": model.budget() }),
                level => json!({ "includeThoughts": true, "thinkingLevel": level.name().to_uppercase() }),
            };
        }
        if !prompt.tools.is_empty() {
            body["tools"] = json!([{ "functionDeclarations": prompt.tools.iter().map(tool).collect::<Value>() }]);
        }
        body["contents"] = latest.into();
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
        let (candidate, usage) = (&event["candidates"][0], &event["usageMetadata"]);
        candidate["content"]["parts"].as_array().into_iter().flatten().for_each(|part| add_part(part, draft));
        if usage["promptTokenCount"].is_u64() {
            draft.usage = usage_including_cache([
                &usage["promptTokenCount"],
                &usage["candidatesTokenCount"],
                &usage["cachedContentTokenCount"],
                &Value::Null,
            ]);
            draft.usage.output_tokens =
                draft.usage.output_tokens.saturating_add(usage["thoughtsTokenCount"].as_u64().unwrap_or(0));
        }
        draft.stop = match candidate["finishReason"].as_str() {
            None if event["promptFeedback"]["blockReason"].is_string() => Some(Stop::Refused),
            None | Some("FINISH_REASON_UNSPECIFIED") => draft.stop,
            Some("MAX_TOKENS" | "CONTINUATION") => Some(Stop::OutputLimit),
            Some("SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII" | "LANGUAGE") => {
                Some(Stop::Refused)
            }
            Some(reason @ "MISSING_THOUGHT_SIGNATURE") => {
                return Err(Error::fatal(format!("the reply failed: {reason}")));
            }
            // After a malformed call the reply is empty, and the model is asked to make it again.
            Some(_) => Some(Stop::Finished),
        };
        Ok(ControlFlow::Continue(()))
    }
}

fn tool(tool: &ToolSpec) -> Value {
    json!({ "name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters })
}

fn image(image: &Image) -> Value {
    json!({ "inlineData": { "mimeType": image.media_type, "data": image.base64 } })
}

fn contents(messages: &[Message]) -> Vec<Value> {
    // An id goes back only if one came.
    let mut own_ids = HashSet::new();
    let content = |(is_reply, turn): (bool, &[Message])| {
        let (mut responses, mut pictures, mut parts) = (Vec::new(), Vec::new(), Vec::new());
        for message in turn {
            match message {
                Message::User(text) => parts.push(json!({ "text": text })),
                Message::Images(attached) => parts.extend(attached.iter().map(image)),
                Message::Assistant(blocks) => {
                    own_ids.extend(
                        Block::calls_of(blocks).filter(|call| call.opaque["hasId"] == true).map(|call| call.id.clone()),
                    );
                    parts.extend(reply_parts(blocks));
                }
                Message::Tool(result) => {
                    let mut response = json!({ "name": result.name, "response": { if result.is_error { "error" } else { "output" }: result.text } });
                    if own_ids.contains(&result.call_id) {
                        response["id"] = result.call_id.as_str().into();
                    }
                    responses.push(json!({ "functionResponse": response }));
                    // Older models take none inside a response.
                    pictures.extend(result.images.iter().map(image));
                }
            }
        }
        // Gemini takes responses beside anything else for a turn of its own, and refuses the request.
        let groups = [responses, [pictures, parts].concat()].into_iter().filter(|parts| !parts.is_empty());
        groups.map(move |parts| json!({ "role": if is_reply { "model" } else { "user" }, "parts": parts }))
    };
    turns(messages).flat_map(content).collect()
}

fn reply_parts(blocks: &[Block]) -> Vec<Value> {
    // Of several calls, only the first is signed.
    let mut stand_in = Some(FOREIGN_CALL);
    let part = |block: &Block| {
        let (mut part, signature) = match block {
            Block::Text { text, opaque } => (json!({ "text": text }), opaque[SIGNATURE].as_str()),
            Block::Reasoning { text, opaque } if opaque["thought"] == false => {
                (json!({ "text": text }), Some(opaque[SIGNATURE].as_str()?))
            }
            Block::Reasoning { text, opaque } => {
                (json!({ "text": text, "thought": true }), Some(opaque[SIGNATURE].as_str()?))
            }
            Block::Call(call) => {
                let mut wire = json!({ "name": call.name, "args": call.arguments });
                if call.opaque["hasId"] == true {
                    wire["id"] = call.id.as_str().into();
                }
                (json!({ "functionCall": wire }), call.opaque[SIGNATURE].as_str().or(stand_in.take()))
            }
        };
        signature.into_iter().for_each(|signature| part[SIGNATURE] = signature.into());
        Some(part)
    };
    blocks.iter().filter_map(part).collect()
}

/// A signature must go back on the very part that it came on, so a signed part is joined to no other.
fn add_part(part: &Value, draft: &mut Draft) {
    let (call, text, signature) = (&part["functionCall"], part["text"].as_str().unwrap_or_default(), &part[SIGNATURE]);
    if call.is_object() {
        let [id, name] = ["id", "name"].map(|field| call[field].as_str().unwrap_or_default().to_owned());
        let (opaque, at) =
            (json!({ "hasId": !id.is_empty(), SIGNATURE: signature }), draft.begin(None, Kind::Call { id, name }));
        (draft.parts[at].text, draft.parts[at].opaque) = (call["args"].to_string(), opaque);
    } else if !text.is_empty() || signature.is_string() {
        let is_thought = part["thought"] == true;
        // A signed part with no words is kept as reasoning, so that no other model gets it.
        let kind = Kind::Prose(if is_thought || (signature.is_string() && text.trim().is_empty()) {
            Channel::Thinking
        } else {
            Channel::Answer
        });
        let is_continued =
            signature.is_null() && draft.parts.last().is_some_and(|last| last.kind == kind && last.opaque.is_null());
        let at = if is_continued { draft.parts.len() - 1 } else { draft.begin(None, kind) };
        draft.extend(at, text);
        if signature.is_string() {
            draft.parts[at].opaque = json!({ "thought": is_thought, SIGNATURE: signature });
        }
    }
}
