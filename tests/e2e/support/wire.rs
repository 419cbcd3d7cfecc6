//! A scripted reply in each wire format. `conformance` has the vendors' own SDKs read them.

use aws_smithy_types::event_stream::{Header, HeaderValue, Message};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::Reply;

/// In base64, as Gemini's are.
pub(crate) const SIGNATURE: &str = "c2lnbmVk";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Api {
    Chat,
    Messages,
    Responses,
    Gemini,
    Ollama,
    Converse,
    BedrockMessages,
}

/// A reply's events, and those that end it.
type Events = (Vec<Value>, Vec<Value>);

impl Api {
    /// `path` is in lower case.
    pub(super) fn at(path: &str) -> Option<Self> {
        let endings = [
            ("/chat/completions", Self::Chat),
            ("/v1/messages", Self::Messages),
            (":streamrawpredict", Self::Messages),
            ("/responses", Self::Responses),
            (":streamgeneratecontent?alt=sse", Self::Gemini),
            ("/api/chat", Self::Ollama),
            ("/converse-stream", Self::Converse),
            ("/invoke-with-response-stream", Self::BedrockMessages),
        ];
        endings.into_iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, api)| api)
    }

    pub(super) fn content_type(self) -> &'static str {
        match self {
            Self::Ollama => "application/x-ndjson",
            Self::Converse | Self::BedrockMessages => "application/vnd.amazon.eventstream",
            _ => "text/event-stream",
        }
    }

    /// Every reply reports 1,000 tokens in and 100 out, and numbers its calls from 0, as some providers do.
    pub(super) fn stream(self, reply: &Reply) -> Vec<Vec<u8>> {
        let (mut events, ending) = match self {
            Self::Chat => chat(reply),
            Self::Messages | Self::BedrockMessages => messages(reply),
            Self::Responses => responses(reply),
            Self::Gemini => gemini(reply),
            Self::Ollama => ollama(reply),
            Self::Converse => converse(reply),
        };
        events.extend(ending.into_iter().filter(|_| !reply.breaks_off));
        let frame = |(number, mut event): (usize, Value)| match self {
            Self::Chat | Self::Gemini => {
                format!("data: {}\n\n", event.as_str().map_or_else(|| event.to_string(), str::to_owned)).into()
            }
            Self::Messages | Self::Responses => {
                if self == Self::Responses {
                    event["sequence_number"] = number.into();
                }
                format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()).into()
            }
            Self::Ollama => format!("{event}\n").into(),
            Self::Converse => binary(event[0].as_str().unwrap(), &event[1]),
            Self::BedrockMessages => binary("chunk", &json!({ "bytes": BASE64_STANDARD.encode(event.to_string()) })),
        };
        events.into_iter().enumerate().map(frame).collect()
    }
}

fn binary(kind: &str, payload: &Value) -> Vec<u8> {
    let headers = [(":message-type", "event"), (":event-type", kind), (":content-type", "application/json")];
    let headers = headers.map(|(name, value)| Header::new(name, HeaderValue::String(value.to_owned().into())));
    let mut bytes = Vec::new();
    aws_smithy_eventstream::frame::write_message_to(
        &Message::new_from_parts(headers.into(), payload.to_string()),
        &mut bytes,
    )
    .unwrap();
    bytes
}

fn pieces(text: &str) -> impl Iterator<Item = String> + use<> {
    text.chars().collect::<Vec<_>>().chunks(17).map(String::from_iter).collect::<Vec<_>>().into_iter()
}

fn thought(reply: &Reply) -> impl Iterator<Item = String> {
    pieces(reply.thought.as_deref().unwrap_or_default())
}

/// For the formats that send arguments whole. They drop a call that they cannot parse, without a word.
fn parsed_calls(reply: &Reply) -> impl Iterator<Item = (&String, Value)> {
    reply.calls.iter().filter_map(|(name, arguments)| Some((name, serde_json::from_str(arguments).ok()?)))
}

fn stop_reason(reply: &Reply, [limit, calls, done]: [&'static str; 3]) -> &'static str {
    match (reply.hits_output_limit, reply.calls.is_empty()) {
        (true, _) => limit,
        (false, false) => calls,
        (false, true) => done,
    }
}

fn with(mut object: Value, more: &Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

fn chat(reply: &Reply) -> Events {
    let chunk =
        |fields| with(json!({ "id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m" }), &fields);
    let mut deltas = vec![json!({ "role": "assistant" })];
    deltas.extend(thought(reply).map(|text| json!({ "reasoning_content": text })));
    deltas.extend(pieces(&reply.text).map(|text| json!({ "content": text })));
    for (index, (name, arguments)) in reply.calls.iter().enumerate() {
        let start = json!({ "index": index, "id": format!("call_{index}"), "type": "function", "function": { "name": name, "arguments": "" } });
        let rest = pieces(arguments).map(|text| json!({ "index": index, "function": { "arguments": text } }));
        deltas.extend([start].into_iter().chain(rest).map(|call| json!({ "tool_calls": [call] })));
    }
    let ending = vec![
        chunk(
            json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": stop_reason(reply, ["length", "tool_calls", "stop"]) }] }),
        ),
        chunk(
            json!({ "choices": [], "usage": { "prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100 } }),
        ),
        json!("[DONE]"),
    ];
    (deltas.iter().map(|delta| chunk(json!({ "choices": [{ "index": 0, "delta": delta }] }))).collect(), ending)
}

fn messages(reply: &Reply) -> Events {
    let deltas = |kind: &str, field: &str, text: &str| {
        pieces(text).map(|text| json!({ "type": kind, field: text })).collect::<Vec<_>>()
    };
    let mut blocks = Vec::new();
    if let Some(thought) = &reply.thought {
        let signed =
            [deltas("thinking_delta", "thinking", thought), deltas("signature_delta", "signature", SIGNATURE)].concat();
        blocks.push((json!({ "type": "thinking", "thinking": "", "signature": "" }), signed));
    }
    blocks.push((json!({ "type": "text", "text": "" }), deltas("text_delta", "text", &reply.text)));
    for (index, (name, arguments)) in reply.calls.iter().enumerate() {
        let start = json!({ "type": "tool_use", "id": format!("call_{index}"), "name": name, "input": {} });
        blocks.push((start, deltas("input_json_delta", "partial_json", arguments)));
    }
    let usage = json!({ "input_tokens": 1000, "output_tokens": 1 });
    let message =
        json!({ "id": "m", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage });
    let mut events = vec![json!({ "type": "message_start", "message": message })];
    for (index, (start, deltas)) in blocks.iter().enumerate() {
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
        events.extend(
            deltas.iter().map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta })),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let reason = stop_reason(reply, ["max_tokens", "tool_use", "end_turn"]);
    let delta =
        json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": { "output_tokens": 100 } });
    (events, vec![delta, json!({ "type": "message_stop" })])
}

fn responses(reply: &Reply) -> Events {
    // Each as it starts, what streams of it, and what its end adds.
    let mut items = Vec::new();
    if let Some(text) = &reply.thought {
        let added = json!({ "type": "response.reasoning_summary_part.added", "summary_index": 0, "part": { "type": "summary_text", "text": "" } });
        let deltas = pieces(text)
            .map(|text| json!({ "type": "response.reasoning_summary_text.delta", "summary_index": 0, "delta": text }));
        let end = json!({ "summary": [{ "type": "summary_text", "text": text }], "encrypted_content": SIGNATURE });
        items.push((
            json!({ "type": "reasoning", "id": "rs_1", "summary": [] }),
            [added].into_iter().chain(deltas).collect::<Vec<_>>(),
            end,
        ));
    }
    if !reply.text.is_empty() {
        let part = |text: &str| json!({ "type": "output_text", "text": text, "annotations": [] });
        let added = json!({ "type": "response.content_part.added", "content_index": 0, "part": part("") });
        let deltas = pieces(&reply.text).map(
            |text| json!({ "type": "response.output_text.delta", "content_index": 0, "delta": text, "logprobs": [] }),
        );
        let start =
            json!({ "type": "message", "id": "msg_1", "role": "assistant", "status": "in_progress", "content": [] });
        items.push((
            start,
            [added].into_iter().chain(deltas).collect(),
            json!({ "status": "completed", "phase": "commentary", "content": [part(&reply.text)] }),
        ));
    }
    for (index, (name, arguments)) in reply.calls.iter().enumerate() {
        let start = json!({ "type": "function_call", "id": format!("fc_{index}"), "call_id": format!("call_{index}"), "name": name, "arguments": "" });
        let deltas =
            pieces(arguments).map(|text| json!({ "type": "response.function_call_arguments.delta", "delta": text }));
        items.push((start, deltas.collect(), json!({ "arguments": arguments, "status": "completed" })));
    }
    let response = json!({ "id": "r", "object": "response", "created_at": 1, "model": "m", "output": [], "parallel_tool_calls": true, "tool_choice": "auto", "tools": [] });
    let (mut events, mut output) = (vec![json!({ "type": "response.created", "response": response })], Vec::new());
    for (index, (start, deltas, end)) in items.into_iter().enumerate() {
        events.push(json!({ "type": "response.output_item.added", "output_index": index, "item": start }));
        events.extend(
            deltas.into_iter().map(|delta| with(delta, &json!({ "output_index": index, "item_id": start["id"] }))),
        );
        output.push(with(start, &end));
        events.push(json!({ "type": "response.output_item.done", "output_index": index, "item": output[index] }));
    }
    let usage = json!({
        "input_tokens": 1000,
        "output_tokens": 100,
        "total_tokens": 1100,
        "input_tokens_details": { "cached_tokens": 0, "cache_write_tokens": 0 },
        "output_tokens_details": { "reasoning_tokens": 0 },
    });
    let cut = reply.hits_output_limit.then(|| json!({ "reason": "max_output_tokens" }));
    let response = with(response, &json!({ "output": output, "usage": usage, "incomplete_details": cut }));
    (
        events,
        vec![
            json!({ "type": stop_reason(reply, ["response.incomplete", "response.completed", "response.completed"]), "response": response }),
        ],
    )
}

fn gemini(reply: &Reply) -> Events {
    let mut parts: Vec<_> = thought(reply).map(|text| json!({ "text": text, "thought": true })).collect();
    parts.extend(pieces(&reply.text).map(|text| json!({ "text": text })));
    let signed_at = parts.len();
    parts.extend(
        parsed_calls(reply).map(|(name, arguments)| json!({ "functionCall": { "name": name, "args": arguments } })),
    );
    // The first call is signed, or else an empty part at the end.
    parts.extend((parts.len() == signed_at).then(|| json!({ "text": "" })));
    parts[signed_at]["thoughtSignature"] = SIGNATURE.into();
    let usage = json!({ "promptTokenCount": 1000, "candidatesTokenCount": 60, "thoughtsTokenCount": 40 });
    let ending = json!({ "candidates": [{ "finishReason": stop_reason(reply, ["MAX_TOKENS", "STOP", "STOP"]) }], "usageMetadata": usage });
    (
        parts
            .iter()
            .map(|part| json!({ "candidates": [{ "content": { "role": "model", "parts": [part] } }] }))
            .collect(),
        vec![ending],
    )
}

fn ollama(reply: &Reply) -> Events {
    let mut messages: Vec<_> = thought(reply).map(|text| json!({ "thinking": text })).collect();
    messages.extend(pieces(&reply.text).map(|text| json!({ "content": text })));
    messages.extend(
        parsed_calls(reply).map(
            |(name, arguments)| json!({ "tool_calls": [{ "function": { "name": name, "arguments": arguments } }] }),
        ),
    );
    let line = |message: &Value| json!({ "message": with(json!({ "role": "assistant", "content": "" }), message), "done": false });
    let ending = json!({ "done": true, "done_reason": stop_reason(reply, ["length", "stop", "stop"]), "prompt_eval_count": 1000, "eval_count": 100 });
    (messages.iter().map(line).collect(), vec![with(line(&json!({})), &ending)])
}

/// Each event is its type and its payload.
fn converse(reply: &Reply) -> Events {
    let signature = reply.thought.as_ref().map(|_| json!({ "signature": SIGNATURE }));
    let reasoning = thought(reply)
        .map(|text| json!({ "text": text }))
        .chain(signature)
        .map(|content| json!({ "reasoningContent": content }));
    let mut blocks: Vec<(_, Vec<_>)> =
        vec![(None, reasoning.collect()), (None, pieces(&reply.text).map(|text| json!({ "text": text })).collect())];
    for (index, (name, arguments)) in reply.calls.iter().enumerate() {
        let start = json!({ "toolUse": { "toolUseId": format!("call_{index}"), "name": name } });
        blocks.push((Some(start), pieces(arguments).map(|text| json!({ "toolUse": { "input": text } })).collect()));
    }
    let mut events = vec![json!(["messageStart", { "role": "assistant" }])];
    for (index, (start, deltas)) in blocks.iter().filter(|(_, deltas)| !deltas.is_empty()).enumerate() {
        events.extend(
            start.iter().map(|start| json!(["contentBlockStart", { "contentBlockIndex": index, "start": start }])),
        );
        events.extend(
            deltas.iter().map(|delta| json!(["contentBlockDelta", { "contentBlockIndex": index, "delta": delta }])),
        );
        events.push(json!(["contentBlockStop", { "contentBlockIndex": index }]));
    }
    let usage = json!({ "inputTokens": 1000, "outputTokens": 100, "totalTokens": 1100 });
    let stop = json!(["messageStop", { "stopReason": stop_reason(reply, ["max_tokens", "tool_use", "end_turn"]) }]);
    (events, vec![stop, json!(["metadata", { "usage": usage, "metrics": { "latencyMs": 1 } }])])
}
