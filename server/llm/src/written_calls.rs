//! Tool calls that a model wrote as text, because its server did not take them out.

use serde_json::{Map, Value};

use crate::{Block, Progress, Reply, Stop, ToolCall, ToolSpec, client::Listener};

const TAGS: [(&str, &str); 4] =
    [("<tool_call>", "</tool_call>"), ("<tools>", "</tools>"), ("```json", "```"), ("```", "```")];
const NOT_WORKING: &str = "the model wrote a tool call in its text, so it was not run. Tool calling may not be working on its \
                           server; `\"small\": true` in the model's settings forces well-formed calls";

/// A reply that is nothing but calls becomes those calls. Among prose, one may be an example, so it is never run.
pub(crate) fn recover(reply: Reply, tools: &[ToolSpec], listener: Listener) -> Reply {
    let text = Block::text_of(&reply.blocks);
    if reply.stop != Stop::Finished || Block::calls_of(&reply.blocks).next().is_some() {
        return reply;
    }
    let Some(calls) = all_calls(text.trim(), tools) else {
        let ending = text.rfind("\n<tool_call>").or(text.rfind("\n<function=")).map(|at| text[at..].trim());
        if ending.and_then(|ending| all_calls(ending, tools)).is_some() {
            listener(Progress::Warning(NOT_WORKING.to_owned()));
        }
        return reply;
    };
    listener(Progress::Discarded);
    let kept = reply.blocks.into_iter().filter(|block| !matches!(block, Block::Text { .. }));
    Reply { blocks: kept.chain(calls.into_iter().map(Block::Call)).collect(), ..reply }
}

fn all_calls(mut rest: &str, tools: &[ToolSpec]) -> Option<Vec<ToolCall>> {
    let mut calls = Vec::new();
    while !rest.is_empty() {
        let tagged = TAGS.iter().find_map(|(open, close)| rest.strip_prefix(open)?.split_once(close));
        let (inside, after) = tagged.unwrap_or((rest, ""));
        calls.push(
            from_json(inside)
                .or_else(|| from_tags(inside.trim()))
                .filter(|call| tools.iter().any(|tool| tool.name == call.name))?,
        );
        rest = after.trim_start();
    }
    Some(calls).filter(|calls| !calls.is_empty())
}

fn from_json(text: &str) -> Option<ToolCall> {
    let call: Value = serde_json::from_str(text).ok()?;
    let arguments = call.get("arguments").or(call.get("parameters"))?;
    let arguments = arguments.as_str().map_or(Some(arguments.clone()), |encoded| serde_json::from_str(encoded).ok());
    // A tool's definition has these fields too.
    call.get("description")
        .is_none()
        .then_some(ToolCall::new(call["name"].as_str()?, arguments.filter(Value::is_object)?))
}

/// `<function=read><parameter=path>a</parameter></function>`, as Qwen's coding models write.
fn from_tags(text: &str) -> Option<ToolCall> {
    let (name, body) = text.strip_prefix("<function=")?.strip_suffix("</function>")?.split_once('>')?;
    let argument = |part: &str| {
        let (name, value) = part.trim_end().strip_suffix("</parameter>")?.split_once('>')?;
        let value = value.strip_prefix('\n').unwrap_or(value);
        Some((name.to_owned(), value.strip_suffix('\n').unwrap_or(value).into()))
    };
    Some(ToolCall::new(name, body.split("<parameter=").skip(1).map(argument).collect::<Option<Map<_, _>>>()?.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, expected: usize) {
        let tools =
            [ToolSpec { name: "read".into(), description: String::new(), parameters: Value::Null, follows: None }];
        let calls = all_calls(&text.replace("CALL", r#"{"name": "read", "arguments": {"path": "a"}}"#), &tools)
            .unwrap_or_default();
        assert_eq!(calls.len(), expected);
        assert!(calls.iter().all(|call| call.arguments["path"] == "a"));
    }

    #[test]
    fn a_reply_of_nothing_but_calls_is_taken_as_calls() {
        check("CALL", 1);
        check("```json\nCALL\n```", 1);
        check("<tool_call>\nCALL\n</tool_call>\n<tool_call>CALL</tool_call>", 2);
        check("<tool_call>\n<function=read>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>", 1);
    }

    #[test]
    fn examples_and_other_json_are_not() {
        check("A call looks like this:\n<tool_call>CALL</tool_call>", 0);
        check("```json\nCALL\n```\nThat is the form.", 0);
        check(r#"{"name": "my-package", "arguments": {"path": "a"}}"#, 0);
    }
}
