//! From a refusal and the request that it answers, to the changes that may mend it.
//!
//! A wrong guess costs one more refusal: only what a request has succeeded with is remembered.

use std::cmp::Reverse;

use serde_json::Value;

use super::{Path, Quirk, SCHEMAS, each_schema, remove_everywhere};
use crate::{Error, Remedy, body::Body, error::figures, pattern::pattern, settings::Api};

/// Without these a request would mean something else. `store` keeps the chat off the provider's servers.
const NEEDED_FIELDS: &str = "model store system systemInstruction instructions anthropic_version tools toolConfig \
                             toolSpec functionDeclarations function inputSchema type name description text parts \
                             options num_ctx generationConfig inferenceConfig";
const OPTIONAL_IN_MESSAGES: &str = "reasoning_content reasoning_details reasoning_text reasoning_opaque reasoning \
                                    extra_content cache_control cachePoint phase status detail annotations is_error";
const NEEDED_KEYWORDS: &str = "type properties items required description";
const OUTPUT_LIMITS: &str = "max_tokens max_completion_tokens max_output_tokens maxOutputTokens maxTokens";
/// A smaller figure in a refusal is not the most that a model can write.
const MIN_OUTPUT_LIMIT: u64 = 512;

/// The likeliest first.
pub(super) fn suspects(api: Api, refusal: &Error, request: &Body) -> Vec<Quirk> {
    // What follows these words is what the server does take.
    let reason = pattern!(r"(?i)expected one of|\b(allowed|supported|valid) (field|param\w*|key)s")
        .split(refusal.reason())
        .next();
    let reason = Reason(reason.filter(|words| !words.trim().is_empty()).unwrap_or(refusal.reason()));
    let mut paths = Vec::new();
    optional_paths(&request.fields, &mut Vec::new(), &mut paths);
    let limit = paths
        .iter()
        .filter(|path| is_among(last(path), OUTPUT_LIMITS))
        .find_map(|path| Some((path.clone(), path.iter().fold(&request.fields, |value, key| &value[key]).as_u64()?)));
    if refusal.remedy == Remedy::Shrink {
        return limit
            .filter(|_| api != Api::Messages)
            .and_then(|limit| reason.blames_room_for(limit))
            .into_iter()
            .collect();
    }
    // A chat template's complaint comes as a server's error.
    let is_about_the_request = match refusal.status {
        Some(400 | 422) | None => refusal.remedy == Remedy::None,
        status => status == Some(500) && reason.rejects(),
    };
    if !is_about_the_request || refusal.may_be_about_reasoning() {
        return Vec::new();
    }
    let mut whole: Value = serde_json::from_slice(&request.json).unwrap_or_default();
    let messages = whole.get_mut(api.codec().list_name()).map(Value::take).unwrap_or_default();
    let mut suspects = if api == Api::Chat { reason.demands_of_messages() } else { Vec::new() };
    // Such an error may pass, and the change would then be remembered for nothing.
    if refusal.status == Some(500) && !reason.rejects_some_field() {
        return suspects;
    }
    suspects.extend(limit.map(|limit| reason.output_limits(api, limit)).unwrap_or_default());
    suspects.extend(reason.named_keywords(&mut whole));
    suspects.extend(reason.named_fields(&paths, &messages));
    if suspects.is_empty() && reason.rejects_some_field() {
        let unneeded = paths.into_iter().filter(|path| path.len() == 1 && path[0] != "stream");
        suspects.extend(unneeded.map(Quirk::NoField));
    }
    suspects
}

/// A provider's words.
struct Reason<'a>(&'a str);

impl Reason<'_> {
    fn rejects(&self) -> bool {
        let words = pattern!(
            r"(?i)unknown|unrecogni|unsupported|unexpected|extra|additional|invalid|deprecated|mandatory|forbidden|",
            r"(not|n't|cannot) (be )?(support|allow|permit|accept|valid|disable|enable|available)|must alternate"
        );
        words.is_match(self.0)
    }

    fn rejects_some_field(&self) -> bool {
        let words = pattern!(
            r"(?i)(unknown|unrecogni.ed|unsupported|unexpected|extra|additional) (\w+ )?(field|param|input|propert|arg|key)"
        );
        words.is_match(self.0)
    }

    /// A field's name that is also a plain word counts only if it is quoted, or something is said to be refused.
    fn names(&self, field: &str) -> bool {
        let plain = |name: &str| name.replace('_', "").to_lowercase();
        let is_a_word = field.bytes().all(|byte| byte.is_ascii_lowercase());
        let mut words = pattern!(r"[$\w]+").find_iter(self.0).filter(|word| plain(word.as_str()) == plain(field));
        let is_spelt_out = !is_a_word && self.rejects() && self.0.to_lowercase().contains(&field.replace('_', " "));
        is_spelt_out
            || words.any(|word| !is_a_word || self.rejects() || self.0[..word.start()].ends_with(['`', '\'', '"', '.']))
    }

    fn demands_of_messages(&self) -> Vec<Quirk> {
        let demands = [
            (
                pattern!(
                    r"(?i)alternat|expected role|(message|role|turn)s? order|order of (message|role)s|in a row|(after|follow\w*) (\w+ ){0,2}.?(role|tool|user)|unexpected role|(successive|consecutive)"
                ),
                Quirk::AlternatingRoles,
            ),
            (
                pattern!(
                    r"(?i)(system|developer).? (role|message|prompt|instruction)s? (is |are )?(not|unsup)|(not|n't) support .?system|role.{0,40}system"
                ),
                Quirk::NoSystemRole,
            ),
            (pattern!(r"(?i)call.id.{0,80}(length of 9|\b9 char)"), Quirk::ShortCallIds),
            (
                pattern!(r"(?i)reasoning_content.{0,60}(missing|required|passed back)|missing.{0,4}reasoning_content"),
                Quirk::ReasoningOnEveryReply,
            ),
            (
                pattern!(r"(?i)content.{0,80}(null|none|string|required)|(null|string|required).{0,80}content"),
                Quirk::NoNullContent,
            ),
        ];
        demands.into_iter().filter(|(words, _)| words.is_match(self.0)).map(|(_, quirk)| quirk).collect()
    }

    fn output_limits(&self, api: Api, (field, asked): (Path, u64)) -> Vec<Quirk> {
        if !pattern!(r"(?i)max(imum)?[ _]?(new|output|completion)?[ _]?tokens|(output|completion) tokens")
            .is_match(self.0)
        {
            return Vec::new();
        }
        let stated = figures(self.0).into_iter().filter(|figure| (MIN_OUTPUT_LIMIT..asked).contains(figure)).max();
        let lowered = stated.map(|to| Quirk::Lowered { field: field.clone(), to });
        let to = if last(&field) == "max_tokens" { "max_completion_tokens" } else { "max_tokens" };
        let renamed = (api == Api::Chat && (self.names(to) || self.rejects()))
            .then(|| Quirk::Renamed { from: last(&field).to_owned(), to: to.to_owned() });
        lowered.into_iter().chain(renamed).chain((api != Api::Messages).then_some(Quirk::NoField(field))).collect()
    }

    /// Some servers count the longest reply against the window, or against the tokens of a minute.
    fn blames_room_for(&self, (field, asked): (Path, u64)) -> Option<Quirk> {
        let figures = figures(self.0);
        let is_counted = figures.contains(&asked) || pattern!(r"(?i)per minute|\btpm\b").is_match(self.0);
        is_counted.then_some(Quirk::NoRoomFor(field))
    }

    fn named_keywords(&self, request: &mut Value) -> Vec<Quirk> {
        let mut named = Vec::new();
        if pattern!(r"(?i)schema|parameters|function_?declarations").is_match(self.0) {
            each_schema(request, false, &mut |schema| {
                let optional = schema.keys().filter(|keyword| !is_among(keyword, NEEDED_KEYWORDS));
                named.extend(optional.filter(|keyword| self.names(keyword)).cloned().map(Quirk::NoSchemaKeyword));
            });
        }
        named
    }

    fn named_fields(&self, paths: &[Path], messages: &Value) -> Vec<Quirk> {
        let mut named: Vec<_> = paths.iter().filter(|path| self.names(last(path))).collect();
        named.sort_by_key(|path| Reverse((path.len(), last(path).len())));
        let is_in_messages = |key: &&str| {
            let mut without = messages.clone();
            remove_everywhere(&mut without, key);
            without != *messages
        };
        let in_messages = OPTIONAL_IN_MESSAGES.split_whitespace().filter(|key| self.names(key)).filter(is_in_messages);
        let in_messages: Vec<_> = in_messages.map(|key| Quirk::NoMessageField(key.to_owned())).collect();
        // Every server has its own name for the switch of thinking, and refuses it in general words.
        let thinking = pattern!(r"(?i)reasoning|think");
        let switches =
            paths.iter().filter(|path| self.rejects() && thinking.is_match(self.0) && thinking.is_match(last(path)));
        // A server that refuses a field within another often refuses that one too.
        let outer: Vec<_> = named
            .iter()
            .flat_map(|inner| paths.iter().filter(|path| path.len() < inner.len() && inner.starts_with(path)))
            .collect();
        named.extend(outer);
        let no_field = |path: &Path| Quirk::NoField(path.clone());
        let (named, switches) = (named.into_iter().map(no_field), switches.map(no_field));
        if self.names("messages") {
            in_messages.into_iter().chain(named).collect()
        } else {
            named.chain(in_messages).chain(switches).collect()
        }
    }
}

/// Collects the paths of the fields that a request can do without, each before those within it.
fn optional_paths(value: &Value, path: &mut Path, found: &mut Vec<Path>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| optional_paths(item, path, found)),
        Value::Object(fields) => {
            for (key, inner) in fields.iter().filter(|(key, _)| !SCHEMAS.contains(&key.as_str())) {
                path.push(key.clone());
                if !is_among(key, NEEDED_FIELDS) && !found.contains(path) {
                    found.push(path.clone());
                }
                // These hold the schema of a small model's reply.
                if !is_among(key, "format response_format") {
                    optional_paths(inner, path, found);
                }
                path.pop();
            }
        }
        _ => {}
    }
}

fn last(path: &Path) -> &str {
    path.last().map_or("", String::as_str)
}

fn is_among(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

#[cfg(test)]
mod tests {
    use reqwest::{StatusCode, header::HeaderMap};
    use serde_json::json;

    use super::*;

    /// `expected` is what the user would be told of the first change, or else empty.
    #[track_caller]
    fn check(status: u16, reason: &str, expected: &str) {
        let parameters = json!({ "type": "object", "additionalProperties": false, "properties": { "default": {} } });
        let fields = json!({
            "model": "m", "stream": true, "store": false, "stream_options": { "include_usage": true }, "max_tokens": 32768,
            "reasoning_effort": "none", "reasoning": { "effort": "low", "summary": "auto" },
            "tools": [{ "name": "read", "strict": false, "parameters": parameters }],
        });
        let mut whole = fields.clone();
        whole["messages"] = json!([{ "role": "assistant", "content": null, "reasoning_content": "Hm." }]);
        let refusal = Error::from_response("p", StatusCode::from_u16(status).unwrap(), &HeaderMap::new(), reason);
        let suspects = suspects(Api::Chat, &refusal, &Body { json: whole.to_string().into(), fields });
        assert_eq!(suspects.first().map(Quirk::to_string).unwrap_or_default(), expected, "{suspects:?}");
    }

    #[test]
    fn a_field_that_is_named_is_left_out() {
        check(422, "stream_options: unknown field", "leaves out `stream_options`");
        check(
            400,
            r#"{"error": {"message": "Verify your organization.", "param": "reasoning.summary"}}"#,
            "leaves out `reasoning.summary`",
        );
        check(400, r#"{"error": {"message": "Verify your organization.", "param": "stream"}}"#, "leaves out `stream`");
        check(400, "Unknown name \"reasoningEffort\": Cannot find field.", "leaves out `reasoning_effort`");
        check(400, "Reasoning is mandatory for this endpoint and cannot be disabled.", "leaves out `reasoning`");
        check(400, "This model does not support thinking", "leaves out `reasoning_effort`");
        check(
            422,
            r#"{"detail": [{"loc": ["body", "tools", 0, "strict"], "msg": "Extra inputs"}]}"#,
            "leaves out `tools.strict`",
        );
        check(
            400,
            "'messages.2': property 'reasoning_content' is unsupported",
            "leaves `reasoning_content` out of messages",
        );
        check(
            400,
            "Unknown name \"additional_properties\" at 'parameters'",
            "leaves `additionalProperties` out of the tools' schemas",
        );
        check(400, "Stream options are not supported", "leaves out `stream_options`");
        check(
            400,
            "Unknown field `stream_options`, expected one of `max_tokens`, `stream`",
            "leaves out `stream_options`",
        );
        check(400, "Extra inputs are not permitted", "leaves out `stream_options`");
    }

    #[test]
    fn a_limit_on_the_reply_is_lowered_swapped_or_left_out() {
        check(400, "max_tokens is too large: 32768. This model supports at most 4096.", "lowers `max_tokens` to 4096");
        check(
            400,
            "Use 'max_completion_tokens' instead of 'max_tokens'.",
            "sends `max_tokens` as `max_completion_tokens`",
        );
        check(413, "Too large on tokens per minute (TPM): Limit 8000, Requested 32979", "leaves out `max_tokens`");
        check(
            400,
            "The maximum context length is 33000 tokens: 3000 in the messages, 32768 in the completion",
            "leaves out `max_tokens`",
        );
        check(400, "prompt is too long: 213462 tokens > 200000 maximum", "");
    }

    #[test]
    fn demands_on_the_history_are_met() {
        check(400, "Unexpected role 'user' after role 'tool'", "makes the roles alternate");
        check(500, "Jinja Exception: Conversation roles must alternate user/assistant", "makes the roles alternate");
        check(400, "System role not supported", "sends its instructions as a user's message");
        check(
            400,
            "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9.",
            "shortens the ids of calls",
        );
        check(
            400,
            "reasoning_content is missing in assistant tool call message",
            "gives every reply a `reasoning_content`",
        );
        check(400, "messages.1.content: expected a string, got null", "gives every reply a `content`");
    }

    #[test]
    fn what_a_request_needs_is_never_left_out() {
        for reason in [
            "`store` must be true",
            "This deployment has `tools` switched off",
            "The stream of life",
            "Invalid `signature` in reasoning",
        ] {
            check(400, reason, "");
        }
        check(500, "Unexpected error while opening the stream", "");
        check(503, "stream_options: unknown field", "");
    }
}
