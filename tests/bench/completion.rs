//! What pairls adds to a model's time for ghost text: `cargo bench --bench completion -- FOLDER`.
//!
//! It types in a Rust file of 10,000 lines, in a copy of that folder.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

mod lsp;
#[path = "../e2e/support/mod.rs"]
#[expect(dead_code, unused_imports, unused_macros, reason = "it is the tests' module, and this needs only part of it")]
mod support;

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    time::{Duration, Instant},
};

use lsp::{Server, row};
use support::*;

const LINES: usize = 10_000;
const SUGGESTIONS: usize = 1_000;
/// Now and then the user pauses, and pairls gathers definitions and recent edits.
const PAUSE_EVERY: usize = 50;
const SUGGEST: &str = "textDocument/inlineCompletion";
/// It shows what the pipes and the waking of threads cost on this machine.
const DO_NOTHING: &str = "pairls/session/current";
const REPLY: &str = "values.iter().sum::<usize>();";

/// Answers each request at once.
fn serve(connection: &TcpStream) -> Option<()> {
    let (mut input, body) =
        (BufReader::new(connection), json!({ "choices": [{ "text": REPLY, "finish_reason": "stop" }] }).to_string());
    connection.set_nodelay(true).unwrap();
    loop {
        let head: Vec<_> = (&mut input).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: "))?;
        input.read_exact(&mut vec![0; length.parse().unwrap()]).ok()?;
        input
            .get_mut()
            .write_all(format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes())
            .ok()?;
    }
}

fn main() {
    let folder =
        std::env::args().nth(1).filter(|folder| !folder.starts_with('-')).expect("name a large folder of Rust code");
    let model = TcpListener::bind("127.0.0.1:0").unwrap();
    let provider =
        json!({ "instant": { "options": { "baseURL": format!("http://{}", model.local_addr().unwrap()) } } });
    std::thread::spawn(move || {
        model.incoming().flatten().for_each(|connection| drop(std::thread::spawn(move || serve(&connection))))
    });
    let home = Home::new([(".gitignore", "")])
        .with_settings(json!({ "provider": provider, "completion": { "model": "instant/qwen" } }));
    assert!(std::process::Command::new("cp").args(["-r", &folder]).arg(&home.project).status().unwrap().success());
    let files = ignore::WalkBuilder::new(&home.project).sort_by_file_name(Ord::cmp).build().flatten();
    let sources = files
        .filter(|file| file.path().extension() == Some("rs".as_ref()))
        .filter_map(|file| std::fs::read_to_string(file.path()).ok());
    let mut lines: Vec<_> =
        sources.flat_map(|text| Vec::from_iter(text.lines().map(str::to_owned))).take(LINES).collect();
    home.write("long.rs", lines.join("\n"));

    let (mut server, uri) = (Server::start(&home), format!("file://{}/long.rs", home.project.display()));
    server.send(json!({ "method": "initialized", "params": {} }));
    let indexed = server.request("pairls/index/build", json!({}))["files"].take();
    let document = json!({ "uri": uri, "languageId": "rust", "version": 0, "text": lines.join("\n") });
    server.send(json!({ "method": "textDocument/didOpen", "params": { "textDocument": document } }));
    let (mut version, mut random) = (0, fastrand::Rng::with_seed(7));
    // Types at a line's end, and times the request that follows.
    let mut type_on = |[line, character]: [usize; 2], text: &str, cursor: [usize; 2], method: &str| {
        std::thread::sleep(Duration::from_millis(10));
        version += 1;
        let (at, started) = (json!({ "line": line, "character": character }), Instant::now());
        let changes = [json!({ "range": { "start": at, "end": at }, "text": text })];
        let params = json!({ "textDocument": { "uri": uri, "version": version }, "contentChanges": changes });
        server.send(json!({ "method": "textDocument/didChange", "params": params }));
        let place =
            json!({ "textDocument": { "uri": uri }, "position": { "line": cursor[0], "character": cursor[1] } });
        let is_offered =
            server.request(method, if method == SUGGEST { place } else { json!({}) })["items"][0].is_object();
        (started.elapsed(), is_offered)
    };
    let (mut fresh, mut cached, mut idle) = (Vec::new(), Vec::new(), Vec::new());
    for round in 0..=SUGGESTIONS {
        let is_statement = |at: &usize| {
            lines[*at].ends_with(';') && lines[*at].trim_start().starts_with("let ") && lines[*at].is_ascii()
        };
        let above = std::iter::repeat_with(|| random.usize(..lines.len())).find(is_statement).unwrap();
        let start = format!("{}let total_{round} = ", lines[above].split("let ").next().unwrap());
        let (time, is_offered) =
            type_on([above, lines[above].len()], &format!("\n{start}"), [above + 1, start.len()], SUGGEST);
        // The first one reads the settings, and connects.
        fresh.extend((round > 0).then_some(time));
        let (time, _) = type_on([above + 1, start.len()], &REPLY[..1], [above + 1, start.len() + 1], SUGGEST);
        cached.extend(is_offered.then_some(time));
        if round % PAUSE_EVERY == 0 {
            std::thread::sleep(Duration::from_millis(1_500));
        }
        idle.push(type_on([above + 1, start.len() + 1], &REPLY[1..], [0, 0], DO_NOTHING).0);
        lines.insert(above + 1, start + REPLY);
    }
    println!("{indexed} files are indexed, and {} of {SUGGESTIONS} replies were offered.\n", cached.len() - 1);
    println!("| From the keystroke, in ms | Median | 99th percentile |\n| --- | --- | --- |");
    row("A suggestion from a model that answers at once", fresh);
    row("A suggestion from the cache", cached);
    row("A request that does no work", idle);
}
