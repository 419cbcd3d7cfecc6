//! A scripted reply in each wire format.

use serde_json::{Value, json};

use super::Reply;

pub(super) const SIGNATURE: &str = "signed";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Api {
    Chat,
    Messages,
    Ollama,
}

impl Api {
    pub(super) fn at(path: &str) -> Option<Self> {
        let paths =
            [("/v1/chat/completions", Self::Chat), ("/v1/messages", Self::Messages), ("/api/chat", Self::Ollama)];
        paths.into_iter().find(|(known, _)| *known == path).map(|(_, api)| api)
    }

    /// Every reply reports 1,000 tokens in and 100 out, and numbers its calls from 0, as some providers do.
    pub(super) fn stream(self, reply: &Reply) -> Vec<String> {
        let (mut events, ending) = match self {
            Self::Chat => chat(reply),
            Self::Messages => messages(reply),
            Self::Ollama => ollama(reply),
        };
        events.extend(ending.into_iter().filter(|_| !reply.breaks_off));
        let frame = |event: &Value| match self {
            Self::Chat => format!("data: {}\n\n", event.as_str().map_or_else(|| event.to_string(), str::to_owned)),
            Self::Messages => format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()),
            Self::Ollama => format!("{event}\n"),
        };
        events.iter().map(frame).collect()
    }
}

fn pieces(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(17).map(String::from_iter).collect()
}

fn stop_reason(reply: &Reply, [limit, calls, done]: [&'static str; 3]) -> &'static str {
    match (reply.hits_output_limit, reply.calls.is_empty()) {
        (true, _) => limit,
        (false, false) => calls,
        (false, true) => done,
    }
}

fn chat(reply: &Reply) -> (Vec<Value>, Vec<Value>) {
    let mut deltas: Vec<_> = reply.thought.iter().map(|text| json!({ "reasoning_content": text })).collect();
    deltas.extend(pieces(&reply.text).iter().map(|text| json!({ "content": text })));
    for (index, (name, arguments)) in reply.calls.iter().enumerate() {
        deltas.push(
            json!({ "tool_calls": [{ "index": index, "id": format!("call_{index}"), "function": { "name": name } }] }),
        );
        deltas.extend(
            pieces(arguments)
                .iter()
                .map(|text| json!({ "tool_calls": [{ "index": index, "function": { "arguments": text } }] })),
        );
    }
    let ending = vec![
        json!({ "choices": [{ "delta": {}, "finish_reason": stop_reason(reply, ["length", "tool_calls", "stop"]) }] }),
        json!({ "choices": [], "usage": { "prompt_tokens": 1000, "completion_tokens": 100 } }),
        json!("[DONE]"),
    ];
    (deltas.iter().map(|delta| json!({ "choices": [{ "delta": delta }] })).collect(), ending)
}

fn messages(reply: &Reply) -> (Vec<Value>, Vec<Value>) {
    let deltas = |kind: &str, field: &str, text: &str| {
        pieces(text).iter().map(|text| json!({ "type": kind, field: text })).collect::<Vec<_>>()
    };
    let mut blocks = Vec::new();
    if let Some(thought) = &reply.thought {
        let signed =
            [deltas("thinking_delta", "thinking", thought), deltas("signature_delta", "signature", SIGNATURE)].concat();
        blocks.push((json!({ "type": "thinking", "thinking": "" }), signed));
    }
    blocks.push((json!({ "type": "text", "text": "" }), deltas("text_delta", "text", &reply.text)));
    for (index, (name, arguments)) in reply.calls.iter().enumerate() {
        let start = json!({ "type": "tool_use", "id": format!("call_{index}"), "name": name, "input": {} });
        blocks.push((start, deltas("input_json_delta", "partial_json", arguments)));
    }
    let mut events =
        vec![json!({ "type": "message_start", "message": { "usage": { "input_tokens": 1000, "output_tokens": 1 } } })];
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

fn ollama(reply: &Reply) -> (Vec<Value>, Vec<Value>) {
    let mut messages: Vec<_> = reply.thought.iter().map(|text| json!({ "content": "", "thinking": text })).collect();
    messages.extend(pieces(&reply.text).iter().map(|text| json!({ "content": text })));
    // Ollama drops a call that it cannot parse, without a word.
    let calls =
        reply.calls.iter().filter_map(|(name, arguments)| Some((name, serde_json::from_str::<Value>(arguments).ok()?)));
    messages.extend(
        calls.map(
            |(name, arguments)| json!({ "tool_calls": [{ "function": { "name": name, "arguments": arguments } }] }),
        ),
    );
    let reason = stop_reason(reply, ["length", "stop", "stop"]);
    let ending = json!({ "done": true, "done_reason": reason, "prompt_eval_count": 1000, "eval_count": 100 });
    (messages.iter().map(|message| json!({ "message": message, "done": false })).collect(), vec![ending])
}
