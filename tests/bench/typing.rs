//! What `initialize` and a keystroke cost a language server's client: `cargo bench --bench typing`.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

#[path = "../e2e/support/mod.rs"]
#[expect(dead_code, unused_imports, unused_macros, reason = "it is the tests' module, and this needs only part of it")]
mod support;

use std::{
    io::{BufRead, BufReader, Read, Write},
    process::ChildStdout,
    time::{Duration, Instant},
};

use support::*;

const LAUNCHES: usize = 21;
const KEYSTROKES: usize = 1_000;
const LINE: &str = "let value = compute(\"téxt\", 7); // Why.\n";

struct Server {
    process: Running,
    output: BufReader<ChildStdout>,
}

impl Server {
    fn start(home: &Home) -> Self {
        let mut process = home.start(&["lsp"]);
        let mut server = Self { output: BufReader::new(process.0.stdout.take().unwrap()), process };
        let root = format!("file://{}", home.project.display());
        server.request("initialize", json!({ "rootUri": root, "capabilities": {} }));
        server
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        self.process.0.stdin.as_mut().unwrap().write_all(frame.as_bytes()).unwrap();
    }

    fn request(&mut self, method: &str, params: Value) {
        self.send(json!({ "id": "ours", "method": method, "params": params }));
        loop {
            let headers: Vec<_> =
                (&mut self.output).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let mut body = vec![0; headers[0].split_once(": ").unwrap().1.parse().unwrap()];
            self.output.read_exact(&mut body).unwrap();
            let message: Value = serde_json::from_slice(&body).unwrap();
            if message["id"] == "ours" {
                return assert!(message["error"].is_null(), "{message}");
            }
        }
    }
}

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

fn row(name: &str, mut times: Vec<Duration>) {
    times.sort();
    let [median, slow] = [50, 99].map(|percent| times[times.len() * percent / 100].as_secs_f64() * 1000.0);
    println!("| {name} | {median:.2} | {slow:.2} |");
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
