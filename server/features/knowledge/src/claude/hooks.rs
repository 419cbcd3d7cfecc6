//! Claude Code's hooks.

use std::path::Path;

use pairls_config::{Imported, plugins::Plugin, without_blanks};
use serde_json::{Map, Value, json};

use super::permissions::{rules, without_plugins};
use crate::unused_fields;

const EVENTS: [(&str, &str); 5] = [
    ("SessionStart", "chat_start"),
    ("UserPromptSubmit", "before_message"),
    ("PreToolUse", "before_tool"),
    ("PostToolUse", "after_tool"),
    ("Stop", "turn_end"),
];

/// `theirs` has, for each event, a list of matchers with their hooks.
pub(super) fn translated(file: &Path, theirs: &Value, plugin: Option<&Plugin>) -> Imported {
    let (mut ours, mut unused) = (Map::new(), Vec::new());
    for (event, groups) in theirs.as_object().into_iter().flatten() {
        let Some((_, name)) = EVENTS.iter().find(|(known, _)| known == event) else {
            unused.push(format!("the hooks for `{event}`"));
            continue;
        };
        let mut hooks = Vec::new();
        for (group, hook) in items(groups)
            .iter()
            .flat_map(|group| items(group.get("hooks").unwrap_or(group)).iter().map(move |hook| (group, hook)))
        {
            let matcher: Vec<_> = items(&group["matcher"]).iter().filter_map(Value::as_str).collect();
            let condition = hook["if"].as_str().and_then(|written| rules(written, ".", "deny"));
            let used = format!("type command timeout matcher {}", if condition.is_some() { "if" } else { "" });
            match hook["command"].as_str().filter(|command| !command.trim().is_empty()) {
                Some(command) => {
                    unused.extend(unused_fields(hook, &used, &format!("hooks.{event}.")));
                    hooks.push(without_blanks(json!({
                        "command": plugin.map_or_else(|| command.to_owned(), |plugin| plugin.filled(command)),
                        "claude_matcher": without_plugins(&matcher.join("|")),
                        "only_for": condition,
                        "timeout_secs": hook["timeout"].as_f64().map(|seconds| seconds.ceil() as u64),
                        "env": plugin.map(|plugin| json!({ "CLAUDE_PLUGIN_ROOT": plugin.root })),
                    })));
                }
                None => unused.push(format!("a hook for `{event}` that is no command")),
            }
        }
        ours.insert((*name).to_owned(), hooks.into());
    }
    Imported { unused, ..Imported::new(file, without_blanks(json!({ "hooks": ours }))) }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice)
}
