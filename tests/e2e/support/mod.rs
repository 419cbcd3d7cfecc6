//! What the tests share.

mod editor;
mod filler;
mod home;
mod http;
mod model;
mod reference;
mod rules;
pub(crate) mod site;
mod story;
mod tmux;
mod wire;

use std::time::{Duration, Instant};

pub(crate) use editor::{Editor, Manner};
pub(crate) use filler::Filler;
pub(crate) use home::{Home, Running, Tree, allow_all, binary, tree};
pub(crate) use http::Api;
pub(crate) use model::{Gate, Model, Reply, call, say};
pub(crate) use serde_json::{Value, json};

pub(crate) use reference::{protocol_reference, settings_reference};
pub(crate) use story::{Story, stories};
pub(crate) use tmux::Tmux;
pub(crate) use wire::SIGNATURE;

/// Only a hang takes this long.
pub(crate) const DEADLINE: Duration = Duration::from_secs(60);

#[track_caller]
pub(crate) fn until<T>(what: &str, found: impl FnMut() -> Option<T>) -> T {
    until_within(DEADLINE, what, found)
}

#[track_caller]
pub(crate) fn until_within<T>(deadline: Duration, what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = found() {
            return value;
        }
        assert!(started.elapsed() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub(crate) fn wait(what: &str, mut holds: impl FnMut() -> bool) {
    until(what, || holds().then_some(()));
}

#[track_caller]
pub(crate) fn assert_has(text: impl std::fmt::Display, part: &str) {
    assert!(text.to_string().contains(part), "{part:?} is not in: {text}");
}

#[track_caller]
pub(crate) fn assert_lacks(text: impl std::fmt::Display, part: &str) {
    assert!(!text.to_string().contains(part), "{part:?} is in: {text}");
}

#[track_caller]
pub(crate) fn assert_each_has(results: &[String], parts: &[&str]) {
    assert_eq!(results.len(), parts.len(), "{results:#?}");
    results.iter().zip(parts).for_each(|(result, part)| assert_has(result, part));
}

/// The one that has the packages which `tests/run` fetches.
pub(crate) fn python() -> String {
    std::env::var("PAIRLS_PYTHON").unwrap_or("python3".into())
}

pub(crate) fn read(path: &str) -> Reply {
    call("read", json!({ "path": path }))
}

pub(crate) fn write(path: &str, content: &str) -> Reply {
    call("write", json!({ "path": path, "content": content }))
}

pub(crate) fn edit(path: &str, old: &str, new: &str) -> Reply {
    call("edit", json!({ "path": path, "old_string": old, "new_string": new }))
}

/// Each edit is a path, the old text and the new.
pub(crate) fn multiedit(edits: &[(&str, &str, &str)]) -> Reply {
    let edits = edits.iter().map(|(path, old, new)| json!({ "path": path, "old_string": old, "new_string": new }));
    call("multiedit", json!({ "edits": edits.collect::<Vec<_>>() }))
}

/// `line 0.` to `line 29.`
pub(crate) fn numbered_lines() -> String {
    (0..30).map(|number| format!("line {number}.\n")).collect()
}

pub(crate) fn delegate(task: &str) -> Reply {
    call("new_task", json!({ "task": task }))
}

/// A call with no arguments.
pub(crate) fn bare(name: &str) -> Reply {
    call(name, json!({}))
}

pub(crate) fn todos(tasks: &[&str]) -> Reply {
    call("todo_write", json!({ "todos": tasks.iter().map(|task| json!({ "content": task })).collect::<Value>() }))
}

/// Whether a request is for a summary or a title.
pub(crate) fn is_aside(request: &Value) -> bool {
    request.get("tools").is_none()
}

/// The texts of a request's messages in one role.
pub(crate) fn said_by<'a>(role: &str, request: &'a Value) -> Vec<&'a str> {
    let messages = request["messages"].as_array().unwrap().iter().filter(|message| message["role"] == role);
    messages.map(|message| message["content"].as_str().unwrap_or_default()).collect()
}

pub(crate) fn bash(command: &str) -> Reply {
    call("bash", json!({ "command": command }))
}
