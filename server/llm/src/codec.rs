//! The wire formats.

mod chat;
mod converse;
mod gemini;
mod messages;
mod ollama;
mod responses;

use std::ops::ControlFlow;

use pairls_protocol::Usage;
use serde_json::{Value, json};

use crate::{Error, Message, Model, Prompt, Reply, ToolSpec, draft::Draft, host::Headers, settings::Api};

/// Low, since small models must copy code exactly; not zero, since they then repeat a failing call for ever.
pub(crate) const CONSTRAINED_TEMPERATURE: f64 = 0.3;

pub(crate) trait Codec: Sync {
    /// Under the provider's base address.
    fn path(&self, model: &str) -> String;

    fn headers(&self, key: Option<&str>) -> Headers {
        key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect()
    }

    /// The field that holds the entries.
    fn list_name(&self) -> &'static str {
        "messages"
    }

    /// Messages as the format has them. Those from one reply up to the next depend on no others.
    fn entries(&self, model: &Model, messages: &[Message]) -> Vec<Value>;

    /// The request, with only the `latest` entries. With a `schema`, the server is to force the reply's text to fit it.
    fn body(&self, model: &Model, prompt: Prompt, latest: Vec<Value>, schema: Option<&Value>) -> Value;

    /// Adds one JSON event to the draft, and breaks after the last. Unknown events and fields are ignored.
    fn decode(&self, event: &str, draft: &mut Draft) -> Result<ControlFlow<()>, Error>;

    /// Whether a call comes only once it is whole, with no sign beforehand.
    fn holds_calls_back(&self) -> bool {
        false
    }

    /// Looks for a failure that the server passed off as a success.
    fn check(&self, _request: &Value, _reply: &Reply) -> Result<(), Error> {
        Ok(())
    }
}

impl Api {
    pub(crate) fn codec(self) -> &'static dyn Codec {
        match self {
            Self::Chat => &chat::Chat,
            Self::Messages => &messages::Messages,
            Self::Responses => &responses::Responses,
            Self::Gemini => &gemini::Gemini,
            Self::Ollama => &ollama::Ollama,
            Self::Converse => &converse::Converse,
        }
    }
}

/// For formats whose roles must alternate: the runs of messages, each with whether it is the model's.
fn turns(messages: &[Message]) -> impl Iterator<Item = (bool, &[Message])> {
    messages.chunk_by(|a, b| a.is_reply() == b.is_reply()).map(|turn| (turn[0].is_reply(), turn))
}

/// From the counts of input, output, cache reads and cache writes, where the first includes the last two.
fn usage_including_cache(counts: [&Value; 4]) -> Usage {
    let [input, output_tokens, cache_read_tokens, cache_write_tokens] = counts.map(|count| count.as_u64().unwrap_or(0));
    // If they are more, this server has counted them apart after all.
    let input_tokens = input.checked_sub(cache_read_tokens.saturating_add(cache_write_tokens)).unwrap_or(input);
    Usage { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens }
}

/// Tools as chat completions and Ollama both declare them.
fn functions(tools: &[ToolSpec]) -> Value {
    let function =
        |tool: &ToolSpec| json!({ "name": tool.name, "description": tool.description, "parameters": tool.parameters });
    tools.iter().map(|tool| json!({ "type": "function", "function": function(tool) })).collect()
}

#[cfg(test)]
mod tests {
    use pairls_protocol::{Channel, Usage};
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::{
        Block, Progress, Remedy, Stop,
        framing::Framing,
        stream::{Patience, read_reply},
    };

    /// The reply, and the answer text that was shown while it came.
    fn decode_in_pieces(api: Api, stream: &[u8], piece_bytes: usize) -> (Result<Reply, Error>, String) {
        let pieces: Vec<_> = stream.chunks(piece_bytes).map(|piece| Ok(piece.to_vec().into())).collect();
        let mut shown = String::new();
        let mut listener = |progress| {
            if let Progress::Chunk(Channel::Answer, text) = progress {
                shown.push_str(&text);
            }
        };
        let reply = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
            let patience = Patience::with(&crate::providers::tests::model("anthropic", "m"), false);
            read_reply(
                api.codec(),
                Framing::new(stream.starts_with(&[0])),
                futures::stream::iter(pieces),
                &patience,
                &mut listener,
            )
            .await
        });
        (reply, shown)
    }

    fn decode(api: Api, stream: impl AsRef<[u8]>) -> Result<Reply, Error> {
        decode_in_pieces(api, stream.as_ref(), usize::MAX).0
    }

    fn events(events: &[Value]) -> String {
        events.iter().map(|event| format!(": ping\r\n\r\ndata:{event}\r\n\r\n")).collect()
    }

    fn chat(deltas: &[Value], finish: Option<&str>) -> String {
        let chunks = deltas.iter().map(|delta| json!({ "choices": [{ "delta": delta }] }));
        let end = finish.map(|reason| json!({ "choices": [{ "finish_reason": reason }] }));
        events(&chunks.chain(end).collect::<Vec<_>>())
    }

    fn calls(reply: &Reply) -> Vec<(&str, String)> {
        Block::calls_of(&reply.blocks).map(|call| (call.name.as_str(), call.arguments.to_string())).collect()
    }

    /// The same reply in each format: a thought, some text, and a call.
    fn sample(api: Api) -> Vec<u8> {
        let delta = |index, delta| json!({ "type": "content_block_delta", "index": index, "delta": delta });
        let start = |index, block| json!({ "type": "content_block_start", "index": index, "content_block": block });
        let stream = match api {
            Api::Converse => return converse_sample(),
            Api::Responses => events(&[
                json!({ "type": "response.output_item.added", "item": { "type": "reasoning" } }),
                json!({ "type": "response.reasoning_text.delta", "delta": "hm" }),
                json!({ "type": "response.output_text.delta", "delta": "日本😀" }),
                json!({ "type": "response.output_item.done", "item": { "type": "reasoning", "id": "r", "summary": [] } }),
                json!({ "type": "response.output_item.done", "item": { "type": "function_call", "call_id": "a", "name": "read", "arguments": "{\"path\":\"é\"}" } }),
                json!({ "type": "response.completed", "response": {
                    "output": [{ "id": "r", "encrypted_content": "late" }],
                    "usage": { "input_tokens": 30, "output_tokens": 5, "input_tokens_details": { "cached_tokens": 20 } },
                } }),
            ]),
            Api::Gemini => {
                let parts = |parts| json!({ "candidates": [{ "content": { "parts": parts } }] });
                let usage = json!({ "promptTokenCount": 30, "cachedContentTokenCount": 20, "candidatesTokenCount": 3, "thoughtsTokenCount": 2 });
                events(&[
                    parts(json!([{ "text": "hm", "thought": true }, { "text": "日" }])),
                    parts(json!([{ "text": "本😀" }, { "functionCall": { "name": "read", "args": { "path": "é" } }, "thoughtSignature": "signed" }])),
                    json!({ "candidates": [{ "finishReason": "STOP" }], "usageMetadata": usage }),
                ])
            }
            Api::Chat => {
                let deltas = [
                    json!({ "content": null, "reasoning_content": "hm", "reasoning": "hm" }),
                    json!({ "content": "日本😀" }),
                    json!({ "tool_calls": [{ "index": 0, "id": "a", "function": { "name": "read", "arguments": "{\"path\":" } }] }),
                    json!({ "tool_calls": [{ "index": 0, "function": { "arguments": "\"é\"}" } }] }),
                ];
                let usage = json!({ "prompt_tokens": 30, "completion_tokens": 5, "prompt_tokens_details": { "cached_tokens": 20 } });
                chat(&deltas, Some("tool_calls")) + &events(&[json!({ "choices": [], "usage": usage })]) + "data: [DONE]\n\n"
            }
            Api::Messages => events(&[
                json!({ "type": "message_start", "message": { "usage": { "input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 1 } } }),
                start(0, json!({ "type": "thinking", "thinking": "" })),
                delta(0, json!({ "type": "thinking_delta", "thinking": "hm" })),
                start(1, json!({ "type": "text", "text": "" })),
                delta(1, json!({ "type": "text_delta", "text": "日本😀" })),
                start(2, json!({ "type": "tool_use", "id": "a", "name": "read", "input": {} })),
                delta(2, json!({ "type": "input_json_delta", "partial_json": "{\"path\":\"é\"}" })),
                delta(0, json!({ "type": "signature_delta", "signature": "signed" })),
                json!({ "type": "not_invented_yet" }),
                json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" }, "usage": { "input_tokens": null, "output_tokens": 5 } }),
                json!({ "type": "message_stop" }),
            ]),
            Api::Ollama => [
                json!({ "message": { "content": "", "thinking": "hm" }, "done": false }),
                json!({ "message": { "content": "日本😀" }, "done": false }),
                json!({ "message": { "tool_calls": [{ "id": "a", "function": { "name": "read", "arguments": { "path": "é" } } }] } }),
                json!({ "done": true, "done_reason": "stop", "prompt_eval_count": 30, "eval_count": 5 }),
            ]
            .map(|line| line.to_string())
            .join("\n"),
        };
        stream.into_bytes()
    }

    fn converse_sample() -> Vec<u8> {
        let delta = |index, delta| ("contentBlockDelta", json!({ "contentBlockIndex": index, "delta": delta }));
        let events = [
            delta(0, json!({ "reasoningContent": { "text": "hm" } })),
            delta(1, json!({ "text": "日本😀" })),
            (
                "contentBlockStart",
                json!({ "contentBlockIndex": 2, "start": { "toolUse": { "toolUseId": "a", "name": "read" } } }),
            ),
            delta(2, json!({ "toolUse": { "input": "{\"path\":\"é\"}" } })),
            ("messageStop", json!({ "stopReason": "tool_use" })),
            ("metadata", json!({ "usage": { "inputTokens": 10, "outputTokens": 5, "cacheReadInputTokens": 20 } })),
        ];
        events.into_iter().flat_map(|(kind, payload)| frame(":event-type", kind, &payload)).collect()
    }

    fn frame(header: &'static str, value: &'static str, payload: &Value) -> Vec<u8> {
        use aws_smithy_types::event_stream::{Header, HeaderValue, Message};
        let (message, mut bytes) = (
            Message::new(payload.to_string()).add_header(Header::new(header, HeaderValue::String(value.into()))),
            Vec::new(),
        );
        aws_smithy_eventstream::frame::write_message_to(&message, &mut bytes).unwrap();
        bytes
    }

    const APIS: [Api; 6] = [Api::Chat, Api::Messages, Api::Responses, Api::Gemini, Api::Converse, Api::Ollama];

    #[test]
    fn bedrocks_exceptions_and_damaged_frames_are_sorted() {
        let remedy = |kind| {
            decode(Api::Converse, frame(":exception-type", kind, &json!({ "message": "No." }))).unwrap_err().remedy
        };
        assert_eq!([remedy("throttlingException"), remedy("validationException")], [Remedy::Retry(None), Remedy::None]);
        let mut damaged = converse_sample();
        damaged[60] ^= 1;
        assert_eq!(decode(Api::Converse, damaged).unwrap_err().remedy, Remedy::Retry(None));
    }

    #[test]
    fn reasoning_that_is_sealed_late_is_kept_with_its_seal() {
        let blocks = decode(Api::Responses, sample(Api::Responses)).unwrap().blocks;
        assert!(
            matches!(&blocks[0], Block::Reasoning { opaque, .. } if opaque["encrypted_content"] == "late"),
            "{blocks:?}"
        );
    }

    #[test]
    fn fragments_of_reasoning_details_are_joined_but_not_encrypted_ones() {
        let details = [
            json!({ "type": "reasoning.text", "index": 0, "text": "a", "signature": "" }),
            json!({ "type": "reasoning.text", "index": 0, "text": "b", "signature": "s" }),
            json!({ "type": "reasoning.encrypted", "index": 0, "data": "x" }),
            json!({ "type": "reasoning.encrypted", "index": 0, "data": "y" }),
        ];
        let reply = decode(
            Api::Chat,
            chat(&details.clone().map(|detail| json!({ "reasoning_details": [detail] })), Some("stop")),
        )
        .unwrap();
        let joined =
            json!([{ "type": "reasoning.text", "index": 0, "text": "ab", "signature": "s" }, details[2], details[3]]);
        assert_eq!(
            reply.blocks[1],
            Block::Reasoning { text: String::new(), opaque: json!({ "reasoning_details": joined }) }
        );
    }

    #[test]
    fn a_stream_reads_the_same_a_byte_at_a_time() {
        for api in APIS {
            let (reply, shown) = decode_in_pieces(api, &sample(api), 1);
            assert_eq!(reply, decode(api, sample(api)));
            let reply = reply.unwrap();
            assert!(matches!(&reply.blocks[0], Block::Reasoning { text, .. } if text == "hm"), "{reply:?}");
            assert_eq!([shown, Block::text_of(&reply.blocks)], ["日本😀", "日本😀"]);
            assert_eq!(calls(&reply), [("read", r#"{"path":"é"}"#.to_owned())]);
            assert_eq!((reply.usage.prompt_tokens(), reply.usage.output_tokens), (30, 5));
        }
    }

    #[test]
    fn cached_tokens_are_counted_apart() {
        let usage = Usage { input_tokens: 10, output_tokens: 5, cache_read_tokens: 20, cache_write_tokens: 0 };
        // Ollama does not tell.
        APIS[..5].iter().for_each(|&api| assert_eq!(decode(api, sample(api)).unwrap().usage, usage, "{api:?}"));
    }

    #[test]
    fn calls_stay_apart_without_an_index_or_with_the_same_one() {
        let piece = |mut fields: Value, name: Option<&str>, arguments: &str| {
            fields["function"] = json!({ "name": name, "arguments": arguments });
            json!({ "tool_calls": [fields] })
        };
        let heads = [
            [json!({ "id": "a" }), json!({ "id": "b" })],
            [json!({}), json!({})],
            [json!({ "id": "a" }), json!({ "id": "a" })],
            [json!({ "index": 0, "id": "a" }), json!({ "index": 0, "id": "b" })],
            [json!({ "index": 0, "id": "a" }), json!({ "index": 1, "id": "a" })],
        ];
        for [first, second] in heads {
            let tail = json!({ "index": second["index"] });
            let deltas =
                [piece(first, Some("read"), "{}"), piece(second, Some("read"), "{\"n\""), piece(tail, None, ":1}")];
            let reply = decode(Api::Chat, chat(&deltas, Some("stop"))).unwrap();
            assert_eq!(calls(&reply), [("read", "{}".to_owned()), ("read", "{\"n\":1}".to_owned())]);
        }
    }

    #[test]
    fn a_cut_call_is_faulty_whatever_reason_is_claimed() {
        for (arguments, reason) in [("{\"path\": \"a", "length"), ("{\"path\": \"a", "tool_calls"), ("", "length")] {
            let delta =
                json!({ "tool_calls": [{ "id": "a", "function": { "name": "write", "arguments": arguments } }] });
            let reply = decode(Api::Chat, chat(&[delta], Some(reason))).unwrap();
            let call = Block::calls_of(&reply.blocks).next().unwrap();
            assert!(call.fault.as_ref().unwrap().contains("output limit"));
            assert_eq!(call.arguments, json!({}));
        }
    }

    #[test]
    fn only_a_finish_reason_makes_a_reply() {
        let text = [json!({ "content": [{ "type": "text", "text": "Hi" }] })];
        assert_eq!(decode(Api::Chat, chat(&text, Some("stop"))).unwrap().stop, Stop::Finished);
        assert_eq!(decode(Api::Chat, chat(&text, None)).unwrap_err().remedy, Remedy::Retry(None));
        for api in APIS.into_iter().filter(|api| *api != Api::Converse) {
            let error =
                decode(api, events(&[json!({ "type": "error", "error": { "message": "Overloaded" } })])).unwrap_err();
            assert!(error.remedy == Remedy::Retry(None) && error.message.contains("Overloaded"), "{error:?}");
        }
    }

    #[test]
    fn a_reply_that_is_not_streamed_reads_the_same() {
        let call = json!({ "type": "function_call", "call_id": "a", "name": "read", "arguments": "{}" });
        let said = json!({ "type": "message", "content": [{ "text": "Hi" }] });
        let blocks = json!([{ "type": "text", "text": "Hi" }, { "type": "tool_use", "id": "a", "name": "read" }]);
        let wholes = [
            (Api::Messages, json!({ "type": "message", "content": blocks, "stop_reason": "tool_use" })),
            (Api::Responses, json!({ "object": "response", "status": "completed", "output": [said, call] })),
        ];
        for (api, whole) in wholes {
            let reply = decode(api, format!("{whole:#}")).unwrap();
            assert_eq!((Block::text_of(&reply.blocks), calls(&reply)), ("Hi".into(), vec![("read", "{}".into())]));
        }
    }

    #[test]
    fn a_part_of_thinking_within_the_content_is_reasoning() {
        let parts = json!([{ "type": "thinking", "thinking": [{ "text": "Hm." }] }, { "type": "text", "text": "Hi" }]);
        let blocks = decode(Api::Chat, chat(&[json!({ "content": parts })], Some("stop"))).unwrap().blocks;
        assert_eq!([Block::reasoning_of(&blocks), Block::text_of(&blocks)], ["Hm.", "Hi"]);
    }

    #[test]
    fn a_call_that_the_server_has_closed_is_still_cut() {
        let call = json!({ "tool_calls": [{ "id": "a", "function": { "name": "write", "arguments": "{}" } }] });
        let deltas = [call, json!({ "content": "\n" })];
        for stream in [chat(&deltas, Some("MAX_TOKENS")), chat(&deltas, Some("length")) + &chat(&[], Some("stop"))] {
            assert!(Block::calls_of(&decode(Api::Chat, stream).unwrap().blocks).all(|call| call.fault.is_some()));
        }
    }

    #[test]
    fn a_failure_is_known_in_any_form_and_at_any_point() {
        let text = chat(&[json!({ "content": "Hal" })], None);
        let forms = [
            r#"data: {"object":"error","message":"It died"}"#,
            r#"error: {"message":"It died"}"#,
            "event: error\ndata: It died",
        ];
        let streams = forms.map(|form| format!("{text}{form}\n\ndata: [DONE]\n\n"));
        for stream in streams.iter().map(String::as_str).chain(["It died", r#"[{"error":{"message":"It died"}}]"#]) {
            assert!(decode(Api::Chat, stream).unwrap_err().message.ends_with(": It died"), "{stream}");
        }
        let whole =
            json!({ "error": false, "choices": [{ "message": { "content": "Hal" }, "finish_reason": "stop" }] });
        assert_eq!(Block::text_of(&decode(Api::Chat, text + &events(&[whole])).unwrap().blocks), "Hal");
    }

    #[test]
    fn a_reply_that_never_ends_is_refused() {
        let endless = chat(&[json!({ "content": "a".repeat(1 << 20) })], None).repeat(17);
        assert!(decode(Api::Chat, endless).unwrap_err().message.contains("limited to 16 MiB"));
    }

    /// A sample with pieces of itself, and values of the wrong kind, in place of others.
    fn mangled(api: Api, changes: &[(prop::sample::Index, prop::sample::Index, usize)]) -> Vec<u8> {
        const VALUES: [&str; 10] =
            ["null", "-1", "18446744073709551615", "1e999", "[]", "{}", "[null]", "\"\"", "\"\\ud800\"", "\"é\""];
        let sample = sample(api);
        let mut pieces: Vec<&[u8]> =
            sample.chunk_by(|a, b| !b":,{}[]\n".contains(a) && !b":,{}[]\n".contains(b)).collect();
        for &(at, other, kind) in changes {
            let (at, other) = (at.index(pieces.len()), other.index(pieces.len()));
            match VALUES.get(kind) {
                Some(value) => pieces[at] = value.as_bytes(),
                None if kind % 2 == 0 => pieces[at] = pieces[other],
                None => drop(pieces.splice(at..at, pieces[at.min(other)..at].to_vec())),
            }
        }
        pieces.concat()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn fuzzed_streams_read_the_same_however_they_are_cut(
            api in prop::sample::select(&APIS),
            changes in prop::collection::vec((any::<prop::sample::Index>(), any::<prop::sample::Index>(), 0..16_usize), 1..6),
            piece in 1..200_usize,
        ) {
            let stream = mangled(api, &changes);
            let [whole, cut] = [usize::MAX, piece].map(|piece| decode_in_pieces(api, &stream, piece));
            prop_assert_eq!((whole.0.is_ok(), whole.1), (cut.0.is_ok(), cut.1));
        }

        #[test]
        fn a_stream_cut_anywhere_gives_a_retry_or_the_whole_reply(api in prop::sample::select(&APIS), cut: prop::sample::Index, piece in 1..40_usize) {
            let stream = sample(api);
            match decode_in_pieces(api, &stream[..cut.index(stream.len() + 1)], piece).0 {
                Ok(reply) => prop_assert_eq!(reply.blocks, decode(api, &stream).unwrap().blocks),
                Err(error) => prop_assert_eq!(error.remedy, Remedy::Retry(None)),
            }
        }
    }
}
