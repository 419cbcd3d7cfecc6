//! Tool calls that a model wrote as text, because its server did not take them out.

mod forms;

use crate::{Block, Progress, Reply, Stop, ToolCall, ToolSpec, client::Listener, loose_json, pattern::pattern};

const NOT_RUN: &str = "the model wrote a tool call in its text, so it was not run. Tool calling may not be working on \
                       its server; `\"small\": true` in the model's settings forces well-formed calls";
const FENCED: &str = "a call in a code fence may be an example, so nothing was run. If you meant it, send it again \
                      with no fence. If it was an example, say so";

/// A reply that is nothing but calls becomes those calls. Any other call may be an example, so it is only reported.
pub(crate) fn recover(mut reply: Reply, tools: &[ToolSpec], listener: Listener) -> Reply {
    if tools.is_empty() || reply.stop != Stop::Finished || Block::calls_of(&reply.blocks).next().is_some() {
        return reply;
    }
    let text = Block::text_of(&reply.blocks);
    let (text, is_offered) = (text.trim(), |name: &str| tools.iter().any(|tool| tool.name.eq_ignore_ascii_case(name)));
    if !text.contains(['<', '{', '[', '`', '(']) {
        return reply;
    }
    if let Some(calls) = forms::all_calls(text, tools).filter(|_| !text.starts_with("```")) {
        listener(Progress::Discarded);
        reply.blocks.retain(|block| !matches!(block, Block::Text { .. }));
        reply.blocks.extend(calls.into_iter().map(Block::Call));
    } else if let Some(calls) = forms::all_calls(loose_json::unfenced(text), tools) {
        listener(Progress::Warning(NOT_RUN.to_owned()));
        reply.blocks.extend(calls.first().map(|call| Block::Call(ToolCall::faulty(&call.name, FENCED))));
    } else if seems_to_hold_a_call(text, is_offered) {
        listener(Progress::Warning(NOT_RUN.to_owned()));
    }
    reply
}

fn seems_to_hold_a_call(text: &str, is_offered: impl Fn(&str) -> bool) -> bool {
    // A few words of code within a sentence are about calls.
    let is_a_block = |code: &regex::Captures| code[0].starts_with("```");
    let text = pattern!(r"(?s)```.*?```|`[^`\n]+`")
        .replace_all(text, |code: &regex::Captures| if is_a_block(code) { code[0].to_owned() } else { String::new() });
    let named = pattern!(
        r#"["'](?:name|tool)["']\s*:\s*["']([\w-]+)["']\s*,\s*["'](?:arg|param|input|path|command|pattern)|<(?:function=|invoke name=")([\w-]+)|"#,
        r"(?m:^)\s*<([\w-]+)>\s*<[\w-]+>|(?:to=functions\.|call:|default_api\.)([\w-]+)|(?m:^)(?:\[|print\()?([\w-]+)\((?:\w+=|\{)|Action: *([\w-]+)\s+Action Input"
    );
    let mut names = named.captures_iter(&text).filter_map(|found| found.iter().skip(1).flatten().next());
    forms::marker().is_match(&text) || names.any(|name| is_offered(name.as_str()))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const CALL: &str = r#"{"name": "read", "arguments": {"path": "7", "line": 7}}"#;
    const ARGUMENTS: &str = r#"{"path": "7", "line": 7}"#;
    const FORMS: [&str; 17] = [
        "CALL",
        "<tool_call>\nCALL\n</tool_call>",
        "<tool_call>\n```json\nCALL\n```\n</tool_call>",
        r#"<tools>{'name': 'read', 'arguments': {'path': '7', 'line': 7,}}</tools>"#,
        r#"{"tool_calls": [{"type": "function", "function": {"name": "read", "arguments": "{\"path\": \"7\", \"line\": 7}"}}]}"#,
        r#"<|python_tag|>{"type": "function", "name": "read", "parameters": ARGUMENTS}<|eom_id|>"#,
        "<function=read>ARGUMENTS</function>",
        "<tool_call>\n<function=read>\n<parameter=path>\n7\n</parameter>\n<parameter=line>\n7\n</parameter>\n</function>\n</tool_call>",
        "<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>7</arg_value><arg_key>line</arg_key><arg_value>7</arg_value>\n</tool_call>",
        r#"<minimax:tool_call><invoke name="read"><parameter name="path">7</parameter><parameter name="line">7</parameter></invoke></minimax:tool_call>"#,
        r#"<｜DSML｜function_calls><｜DSML｜invoke name="read"><｜DSML｜parameter name="path" string="true">7</｜DSML｜parameter><｜DSML｜parameter name="line" string="false">7</｜DSML｜parameter></｜DSML｜invoke></｜DSML｜function_calls>"#,
        "[TOOL_CALLS][CALL]",
        "[TOOL_CALLS]read[ARGS]ARGUMENTS",
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read\n```json\nARGUMENTS\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>ARGUMENTS<|tool_call_end|><|tool_calls_section_end|>",
        "<|start|>assistant<|channel|>commentary to=functions.read <|constrain|>json<|message|>ARGUMENTS<|call|>",
        r#"[read(path="7", line=7)]"#,
    ];

    /// The arguments of the calls that would run, and whether the user is warned.
    fn outcome(text: &str) -> (Vec<Value>, bool) {
        let parameters = json!({ "properties": { "path": { "type": "string" }, "line": { "type": "integer" } } });
        let tools = [ToolSpec { name: "read".into(), description: String::new(), parameters, follows: None }];
        let blocks = vec![Block::text(spelt_out(text))];
        let reply = Reply { blocks, stop: Stop::Finished, usage: Default::default(), endpoint: String::new() };
        let mut is_warned = false;
        let reply = recover(reply, &tools, &mut |progress| is_warned |= matches!(progress, Progress::Warning(_)));
        let runs = Block::calls_of(&reply.blocks).filter(|call| call.fault.is_none() && call.name == "read");
        (runs.map(|call| call.arguments.clone()).collect(), is_warned)
    }

    fn spelt_out(text: &str) -> String {
        text.replace("CALLS", "\0").replace("CALL", CALL).replace("ARGUMENTS", ARGUMENTS).replace('\0', "CALLS")
    }

    #[test]
    fn a_reply_of_nothing_but_calls_is_run_in_any_common_form() {
        let arguments = json!({ "path": "7", "line": 7 });
        for form in FORMS {
            assert_eq!(outcome(form), (vec![arguments.clone()], false), "{form}");
            assert_eq!(outcome(&format!("{form}\n{form}")).0.len(), 2, "{form}");
        }
    }

    #[test]
    fn a_call_among_prose_or_in_a_fence_is_reported_and_not_run() {
        for form in FORMS {
            assert_eq!(outcome(&format!("Like this:\n{form}")), (Vec::new(), true), "{form}");
            assert_eq!(outcome(&format!("```\n{form}\n```")), (Vec::new(), true), "{form}");
        }
        for text in [
            "<read>\n<path>7</path>\n</read>",
            "read(path='7')",
            "Action: read\nAction Input: ARGUMENTS",
            r#"{"tool": "Read", "path": "7"}"#,
            "```json\nCALL\n```\nTell me when it has run.",
        ] {
            assert_eq!(outcome(text), (Vec::new(), true), "{text}");
        }
    }

    #[test]
    fn a_call_that_was_cut_is_never_run_in_part() {
        for form in FORMS.map(spelt_out) {
            for (cut, _) in form.char_indices() {
                let (runs, _) = outcome(&form[..cut]);
                assert!(runs.iter().all(|arguments| arguments["line"] == 7), "{}", &form[..cut]);
            }
        }
        assert!(outcome(r#"<tool_call>{"name": "read", "arguments": {"pa"#).1);
    }

    #[test]
    fn examples_and_other_json_are_passed_over() {
        for text in [
            "Qwen wraps calls in `<tool_call>` tags.",
            r#"{"name": "my-package", "arguments": {"path": "a"}}"#,
            r#"{"name": "read", "description": "Reads.", "parameters": {}}"#,
            "[1, 2]",
            "[]",
        ] {
            assert_eq!(outcome(text), (Vec::new(), false), "{text}");
        }
    }
}
