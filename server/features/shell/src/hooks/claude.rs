//! Hooks that were written for Claude Code: what they expect on their input, and what their answers mean.

use pairls_agent::{Context, Output};
use pairls_os::process::Exit;
use pairls_protocol::{Level, Question};
use pairls_text::FilePatch;
use regex::RegexBuilder;
use serde_json::{Value, json};

use super::{
    Hook,
    program::{Errors, Ran},
};
use crate::ShellState;

const TOOLS: [(&str, &str); 13] = [
    ("read", "Read"),
    ("write", "Write"),
    ("multiedit", "MultiEdit"),
    ("notebook_edit", "NotebookEdit"),
    ("grep", "Grep"),
    ("glob", "Glob"),
    ("list", "LS"),
    ("new_task", "Task"),
    ("webfetch", "WebFetch"),
    ("websearch", "WebSearch"),
    ("todo_write", "TodoWrite"),
    ("ask_user", "AskUserQuestion"),
    ("skill_manage", "Skill"),
];
const GO_ON: &str = "Run it";

fn list<'a>(input: &'a Value, field: &str) -> Vec<&'a str> {
    input[field].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

/// Whatever runs a command is `Bash`, and whatever else changes a file is `Edit`, so that no tool slips past a guard.
fn tool_name(input: &Value) -> String {
    let ours = input["tool"].as_str().unwrap_or_default();
    let theirs = match TOOLS.iter().find(|(name, _)| *name == ours) {
        Some((_, theirs)) => theirs,
        None if !list(input, "commands").is_empty() => "Bash",
        None if !list(input, "files").is_empty() => "Edit",
        None => ours,
    };
    theirs.to_owned()
}

/// It knows of one file at a time, so a call that changes several counts as several.
fn calls(context: &Context, ours: &Value) -> Vec<Value> {
    let files = list(ours, "files");
    files
        .iter()
        .copied()
        .map(Some)
        .chain(files.is_empty().then_some(None))
        .map(|file| about_call(context, ours, file))
        .collect()
}

/// A file that a patch adds is a `Write`, and still counts as an `Edit`.
fn is_matched(matcher: &str, ours: &Value, theirs: &Value) -> bool {
    matches(matcher, &tool_name(ours)) || matches(matcher, theirs["tool_name"].as_str().unwrap_or_default())
}

pub(super) fn is_for(matcher: &str, context: &Context, ours: &Value) -> bool {
    calls(context, ours).iter().any(|theirs| is_matched(matcher, ours, theirs))
}

/// A matcher of plain names must match one whole. One that is no regular expression matches everything.
fn matches(matcher: &str, name: &str) -> bool {
    if matcher.chars().all(|char| char.is_alphanumeric() || "_-|, ".contains(char)) {
        // Claude Code has since folded `MultiEdit` into `Edit`.
        let is_it = |named: &str| named.eq_ignore_ascii_case(name) || (named == "Edit" && name == "MultiEdit");
        return matcher.is_empty() || matcher.split(['|', ',']).map(str::trim).any(is_it);
    }
    RegexBuilder::new(matcher).case_insensitive(true).build().map_or(true, |pattern| pattern.is_match(name))
}

/// The result is an error if it blocks.
pub(super) async fn run(hook: &Hook, matcher: &str, context: &Context, ours: &Value) -> anyhow::Result<Output> {
    let mut said = Output::default();
    let source = if ours["is_new"] == true { "startup" } else { "resume" };
    if ours["event"] == "chat_start" && !matches(matcher, source) {
        return Ok(said);
    }
    for call in calls(context, ours) {
        let mut input = match ours["event"].as_str().unwrap_or_default() {
            "chat_start" => json!({ "hook_event_name": "SessionStart", "source": source }),
            "before_message" => json!({ "hook_event_name": "UserPromptSubmit", "prompt": ours["message"] }),
            "turn_end" => json!({ "hook_event_name": "Stop", "stop_hook_active": ours["was_sent_back"] }),
            "after_tool" if ours["is_error"] == true => return Ok(said),
            _ if is_matched(matcher, ours, &call) => call,
            _ => continue,
        };
        (input["session_id"], input["cwd"]) =
            (ours["session"].clone(), json!(ShellState::of(context).directory.to_string_lossy()));
        let ran = hook.start(context, &input, Errors::Apart).await?;
        said.leaves_jobs |= ran.leaves_jobs;
        match objection(hook, context, &input, &ran).await? {
            Some(reason) => {
                said.is_error = true;
                said.remark(&reason);
            }
            None => said.remark(&for_the_model(&input, &ran)),
        }
    }
    Ok(said)
}

fn about_call(context: &Context, ours: &Value, file: Option<&str>) -> Value {
    let (mut name, mut arguments) = (tool_name(ours), ours["arguments"].clone());
    let path = file.or(arguments["path"].as_str().filter(|_| name == "Read"));
    if let Some(path) = path.map(|path| context.workspace().resolve(path)) {
        arguments["file_path"] = path.to_string_lossy().into();
        let patch = ours["arguments"]["patch"].as_str().unwrap_or_default();
        let added = FilePatch::parse(patch).unwrap_or_default().into_iter().find_map(|file| match file {
            FilePatch::Add { path: added, text } if context.workspace().resolve(&added) == path => Some(text),
            _ => None,
        });
        let marked = |mark| patch.lines().filter_map(|line| line.strip_prefix(mark)).collect::<Vec<_>>().join("\n");
        if let Some(text) = added {
            (name, arguments["content"]) = ("Write".to_owned(), text.into());
        } else if !patch.is_empty() {
            (arguments["old_string"], arguments["new_string"]) = (marked('-').into(), marked('+').into());
        } else if name == "NotebookEdit" {
            (arguments["notebook_path"], arguments["new_source"]) =
                (arguments["file_path"].clone(), arguments["content"].clone());
        } else if name == "Edit" && arguments["content"].is_string() {
            arguments["new_string"] = arguments["content"].clone();
        }
    }
    if name == "Bash" && !arguments["command"].is_string() {
        arguments["command"] = list(ours, "commands").join("; ").into();
    }
    let mut input = json!({ "hook_event_name": "PreToolUse", "tool_name": name, "tool_input": arguments });
    if ours["event"] == "after_tool" {
        input["hook_event_name"] = "PostToolUse".into();
        input["tool_response"] =
            json!({ "success": true, "stdout": ours["output"], "filePath": arguments["file_path"] });
    }
    input
}

fn answer(ran: &Ran) -> Value {
    serde_json::from_str(&ran.printed).ok().filter(Value::is_object).unwrap_or_default()
}

/// The status 2 blocks, and so can a JSON answer. Any other failure is only reported.
async fn objection(hook: &Hook, context: &Context, input: &Value, ran: &Ran) -> anyhow::Result<Option<String>> {
    let (answer, chat) = (answer(ran), context.session().chat());
    let specific = &answer["hookSpecificOutput"];
    let reason = [&specific["permissionDecisionReason"], &answer["reason"], &answer["stopReason"]];
    let reason = reason.into_iter().find_map(Value::as_str).unwrap_or(ran.errors.trim()).to_owned();
    if let Some(message) = answer["systemMessage"].as_str() {
        chat.notify(Level::Info, message).await?;
    }
    if !matches!(ran.exit, Exit::Code(0 | 2) | Exit::Cancelled) {
        chat.notify(Level::Warning, format!("the hook `{}` failed ({}): {reason}", hook.command, ran.ending())).await?;
    }
    let is_stopping = answer["continue"] == false && input["hook_event_name"] != "Stop";
    if is_stopping {
        context.stop_turn(format!("a hook stopped the turn: {reason}"));
    }
    if is_stopping
        || ran.exit == Exit::Code(2)
        || answer["decision"] == "block"
        || specific["permissionDecision"] == "deny"
    {
        return Ok(Some(reason));
    }
    // The rules have judged the call as it was, so it cannot be changed now.
    let changed = specific["updatedInput"].as_object().into_iter().flatten();
    if changed.into_iter().any(|(name, value)| input["tool_input"][name] != *value) {
        return Ok(Some(format!("make the call with these arguments instead: {}", specific["updatedInput"])));
    }
    if specific["permissionDecision"] == "ask" {
        let text = format!(
            "A hook wants you to confirm this call: {reason}\n\n{} {}",
            input["tool_name"], input["tool_input"]
        );
        let chosen = context
            .ask(Question { text, options: vec![GO_ON.into(), "Stop it".into()], ..Question::default() })
            .await?;
        return Ok((chosen.as_deref() != Some(GO_ON)).then(|| format!("it needs the user's approval: {reason}")));
    }
    Ok(None)
}

/// Plain output is meant for the model only at the start of a chat or a turn.
fn for_the_model(input: &Value, ran: &Ran) -> String {
    let (answer, is_at_start) =
        (answer(ran), ["SessionStart", "UserPromptSubmit"].iter().any(|event| input["hook_event_name"] == *event));
    match answer["hookSpecificOutput"]["additionalContext"].as_str() {
        Some(text) => text.to_owned(),
        None if is_at_start && answer.is_null() && ran.exit == Exit::Code(0) => ran.printed.clone(),
        None => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_matcher_is_a_list_of_names_or_a_pattern() {
        assert!(["", "*", "Edit|Write", "Write, Bash", "Wr.*"].iter().all(|matcher| matches(matcher, "Write")));
        assert!(!matches("Write", "TodoWrite") && !matches("mcp__db__.*", "mcp__web__get"));
    }
}
