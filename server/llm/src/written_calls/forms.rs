//! The forms in which families of models write calls.

use regex::Regex;
use serde_json::{Map, Value};

use crate::{ToolCall, ToolSpec, loose_json, pattern::pattern};

/// The calls that a text starts with, and the text after them.
type Found<'a> = Option<(Vec<ToolCall>, &'a str)>;

/// The tags and special tokens that stand around calls.
pub(super) fn marker() -> &'static Regex {
    pattern!(
        r"(?i)</?[^<>\s]{0,12}(tool.?(call|use)|function.?call)[^<>\s]{0,20}>|\[/?TOOL_(CALLS|REQUEST)\]|",
        r"\[END_TOOL_REQUEST\]|<\|(python_tag|call)\|>"
    )
}

/// `None` unless the text is whole calls and nothing else.
pub(super) fn all_calls(text: &str, tools: &[ToolSpec]) -> Option<Vec<ToolCall>> {
    let (mut calls, mut rest) = (Vec::new(), after_markers(text));
    // Without a marker, only a tool's name tells a call from other text of the same shape.
    let is_marked = rest.len() < text.len();
    while !rest.is_empty() {
        let (found, after) = as_json(rest)
            .or_else(|| as_elements(rest, tools))
            .or_else(|| as_keys_and_values(rest, tools))
            .or_else(|| as_python(rest))
            .or_else(|| as_name_and_json(rest).filter(|_| is_marked))?;
        calls.extend(found);
        rest = after_markers(after);
    }
    let is_offered = |call: &ToolCall| tools.iter().any(|tool| tool.name == call.name);
    (!calls.is_empty() && (is_marked || calls.iter().all(is_offered))).then_some(calls)
}

fn after_markers(mut text: &str) -> &str {
    let padding = pattern!(r"^(\s+|;|</?tools>|<\|eo[mt]_id\|>|<\|start\|>assistant|<\|channel\|>\w+ to=)");
    while let Some(found) = padding.find(text).or_else(|| marker().find(text).filter(|found| found.start() == 0)) {
        text = &text[found.end()..];
    }
    text
}

/// The JSON that a text starts with. After a marker it may be fenced.
fn json_at(text: &str) -> Option<(Value, &str)> {
    let Some(fence) = pattern!(r"^```\w*\s*").find(text) else { return loose_json::first(text).ok() };
    let (json, after) = loose_json::first(&text[fence.end()..]).ok()?;
    Some((json, after.trim_start().strip_prefix("```")?))
}

/// `{"name": "read", "arguments": {}}` or a list of such, as Hermes, Qwen, Llama and the older Mistral write.
fn as_json(text: &str) -> Found<'_> {
    let (json, rest) = json_at(text)?;
    let json = json.get("tool_calls").unwrap_or(&json);
    let call = |call: &Value| {
        let call = call.get("function").filter(|inner| inner.is_object()).unwrap_or(call);
        let name = ["name", "tool", "tool_name", "function"].iter().find_map(|key| call[key].as_str())?;
        let arguments = match ["arguments", "parameters", "args", "input"].iter().find_map(|key| call.get(key))? {
            Value::String(encoded) => loose_json::whole(encoded).ok()?,
            arguments => arguments.clone(),
        };
        // A tool's definition has these fields too.
        (arguments.is_object() && call.get("description").is_none()).then(|| ToolCall::new(name, arguments))
    };
    let calls = json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice);
    Some((calls.iter().map(call).collect::<Option<_>>()?, rest))
}

/// `<function=read><parameter=path>` as Qwen's coders write, or `<invoke name="read"><parameter name="path">`.
fn as_elements<'a>(text: &'a str, tools: &[ToolSpec]) -> Found<'a> {
    let opening = pattern!(r#"^<[^<>\s]{0,12}(?:function|invoke)(?:=| name=)"?([\w.-]+)"?>\s*"#).captures(text)?;
    let (name, mut rest, mut arguments) = (&opening[1], &text[opening[0].len()..], Map::new());
    if let Some((Value::Object(all), after)) = json_at(rest) {
        (arguments, rest) = (all, after.trim_start());
    }
    let parameter = pattern!(
        r#"(?s)^<[^<>\s]{0,12}parameter(?:=| name=)"?([\w.-]+)"?[^<>]*>\n?(.*?)\n?</[^<>\s]{0,12}parameter>\s*"#
    );
    while let Some(found) = parameter.captures(rest) {
        arguments.insert(found[1].to_owned(), typed(&found[2], &found[1], name, tools));
        rest = &rest[found[0].len()..];
    }
    let closing = pattern!(r"^</[^<>\s]{0,12}(function|invoke)>").find(rest)?;
    Some((vec![ToolCall::new(name, arguments.into())], &rest[closing.end()..]))
}

/// `read<arg_key>path</arg_key><arg_value>a</arg_value></tool_call>`, as GLM writes.
fn as_keys_and_values<'a>(text: &'a str, tools: &[ToolSpec]) -> Found<'a> {
    let opening = pattern!(r"^([\w.-]+)\s*").captures(text)?;
    let (name, mut rest, mut arguments) = (&opening[1], &text[opening[0].len()..], Map::new());
    let pair = pattern!(r"(?s)^<arg_key>\s*([\w.-]+)\s*</arg_key>\s*<arg_value>(.*?)</arg_value>\s*");
    while let Some(found) = pair.captures(rest) {
        arguments.insert(found[1].to_owned(), typed(&found[2], &found[1], name, tools));
        rest = &rest[found[0].len()..];
    }
    // Only the closing tag shows that no argument is missing.
    Some((vec![ToolCall::new(name, arguments.into())], rest.strip_prefix("</tool_call>")?))
}

/// `[read(path="a")]`, as Llama writes.
fn as_python(text: &str) -> Found<'_> {
    let (mut calls, mut rest) = (Vec::new(), text.strip_prefix('[')?);
    while let Some(opening) = pattern!(r"^[\s,]*([\w.]+)\(").captures(rest) {
        let (arguments, after) = loose_json::first(&rest[opening[0].len() - 1..]).ok()?;
        calls.push(ToolCall::new(&opening[1], arguments));
        rest = after;
    }
    Some((calls, rest.trim_start().strip_prefix(']')?))
}

/// A name, special tokens, and the arguments, as Mistral, DeepSeek, Kimi and gpt-oss write.
fn as_name_and_json(text: &str) -> Found<'_> {
    let opening = pattern!(
        r"^(?:function<｜tool▁sep｜>|functions\.)?([\w-]+)(?::\d+)?",
        r"(?:\s|json|\[CALL_ID\]\w+|\[ARGS\]|<[|｜][^<>\s]+[|｜]>)*"
    )
    .captures(text)?;
    let (arguments, rest) = json_at(&text[opening[0].len()..]).filter(|(arguments, _)| arguments.is_object())?;
    Some((vec![ToolCall::new(&opening[1], arguments)], rest))
}

/// Between tags, only the tool's schema tells the number 7 from the text "7".
fn typed(text: &str, argument: &str, tool: &str, tools: &[ToolSpec]) -> Value {
    let kind =
        tools.iter().find(|known| known.name == tool).map(|tool| &tool.parameters["properties"][argument]["type"]);
    let is_text = kind.is_none_or(|kind| kind.is_null() || kind.to_string().contains("string"));
    let parsed = || {
        loose_json::first(&format!("[{text}]")).ok().filter(|(_, rest)| rest.is_empty())?.0.get_mut(0).map(Value::take)
    };
    if is_text { text.into() } else { parsed().unwrap_or_else(|| text.into()) }
}
