//! What `initialize` and a keystroke cost a language server's client: `cargo bench --bench typing`.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

#[path = "../e2e/support/mod.rs"]
#[expect(dead_code, unused_imports, unused_macros, reason = "it is the tests' module, and this needs only part of it")]
mod support;

mod lsp;

use std::time::{Duration, Instant};

use lsp::{Server, row};
use support::*;

const LAUNCHES: usize = 21;
const KEYSTROKES: usize = 1_000;
const LINE: &str = "let value = compute(\"téxt\", 7); // Why.\n";

/// Each is followed by a request, which is answered only once the change has been taken in.
fn keystrokes(home: &Home, bytes: usize, marked_files: usize) -> Vec<Duration> {
    let (lines, mut random) = (bytes / LINE.len(), fastrand::Rng::with_seed(7));
    let (text, uri) = (LINE.repeat(lines), format!("file://{}/a.rs", home.project.display()));
    home.write("a.rs", &text);
    let others: Vec<_> =
        (0..marked_files).map(|number| if number == 0 { "a.rs".to_owned() } else { format!("{number}.rs") }).collect();
    let edits: Vec<_> = others
        .iter()
        .flat_map(|name| (0..10).map(move |hunk| (name, format!("old_{hunk}"), format!("new_{hunk}"))))
        .collect();
    let with_places = (0..10).map(|hunk| format!("{}old_{hunk}\n", LINE.repeat(lines / 10))).collect::<String>();
    others.iter().for_each(|name| home.write(name, &with_places));
    if marked_files > 0 {
        home.turn([multiedit(&Vec::from_iter(
            edits.iter().map(|(name, old, new)| (name.as_str(), old.as_str(), new.as_str())),
        ))]);
    }
    let (mut server, text) = (Server::start(home), home.read("a.rs"));
    server.send(json!({ "method": "initialized", "params": {} }));
    for name in others.iter().skip(1) {
        let uri = format!("file://{}/{name}", home.project.display());
        let document = json!({ "uri": uri, "languageId": "rust", "version": 0, "text": home.read(name) });
        server.send(json!({ "method": "textDocument/didOpen", "params": { "textDocument": document } }));
    }
    let document = json!({ "uri": uri, "languageId": "rust", "version": 0, "text": text });
    server.send(json!({ "method": "textDocument/didOpen", "params": { "textDocument": document } }));
    server.request("pairls/finding/list", json!({}));
    let keystroke = |version| {
        // As a person types, so that the server is asleep at each key.
        std::thread::sleep(Duration::from_millis(10));
        let (at, started) = (json!({ "line": random.usize(..lines), "character": 4 }), Instant::now());
        let changes = [json!({ "range": { "start": at, "end": at }, "text": "x" })];
        let params = json!({ "textDocument": { "uri": uri, "version": version }, "contentChanges": changes });
        server.send(json!({ "method": "textDocument/didChange", "params": params }));
        server.request("pairls/finding/list", json!({}));
        started.elapsed()
    };
    (1..=KEYSTROKES).map(keystroke).collect()
}

fn main() {
    let home = Home::new([]);
    let launch = |_| {
        let started = Instant::now();
        let _server = Server::start(&home);
        started.elapsed()
    };
    println!("| In ms | Median | 99th percentile |\n| --- | --- | --- |");
    row("Launch to the answer to `initialize`", (0..LAUNCHES).map(launch).collect());
    row("A keystroke in a file of 1 kB", keystrokes(&home, 1_000, 0));
    row("A keystroke in a file of 1 MB", keystrokes(&home, 1_000_000, 0));
    row("A keystroke with 200 hunks marked in 20 open files of 20 kB", keystrokes(&home, 20_000, 20));
}
