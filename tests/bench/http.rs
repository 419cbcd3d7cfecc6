//! 200 chats that stream at once from one `pairls serve`: `cargo bench --bench http`.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

#[path = "../e2e/support/mod.rs"]
#[expect(dead_code, unused_imports, unused_macros, reason = "it is the tests' module, and this needs only part of it")]
mod support;

use std::{
    sync::{Arc, Barrier},
    time::Instant,
};

use support::*;

const CHATS: usize = 200;
const WORDS: usize = 1_000;

fn answer(word: &str) -> String {
    (0..WORDS).map(|number| format!("{word}{number} ")).collect()
}

fn megabytes(api: &Api, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", api.process.as_ref().unwrap().0.id())).unwrap();
    status.split_once(field).unwrap().1.split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1024.0
}

/// Returns the text that came. Every other listener leaves midway, and comes back with its last id.
fn listen(api: &Api, number: usize) -> String {
    let chat = api.chat();
    let mut turn = api.say(&chat, &format!("w{number}x"));
    let mut events = vec![turn.until("assistant_chunk")];
    if number % 2 == 1 {
        turn = api.send(&format!("GET {chat}/events"), &[("last-event-id", &events[0]["number"].to_string())], "");
    }
    events.extend(turn.take_while(|event| event["type"] != "turn_finished"));
    assert!(events.is_sorted_by(|a, b| a["number"].as_u64() < b["number"].as_u64()));
    events
        .iter()
        .filter(|event| event["type"] == "assistant_chunk")
        .map(|event| event["text"].as_str().unwrap())
        .collect()
}

fn main() {
    let home = Home::new([("a.txt", "text\n")]);
    let api = Api::start(&home, &[]);
    api.say(&api.chat(), "Warm up.").count();
    let all_streaming = Arc::new(Barrier::new(CHATS));
    home.model.be_forgetful();
    home.model.improvise(move |request| {
        let all_streaming = Arc::clone(&all_streaming);
        Some(match said_by("user", request).last().filter(|_| !is_aside(request)) {
            Some(_) if said_by("tool", request).is_empty() => read("a.txt"),
            Some(word) => Reply { midway: Some(Box::new(move || _ = all_streaming.wait())), ..say(&answer(word)) },
            None => say("A title"),
        })
    });
    let (before, started) = (megabytes(&api, "VmRSS:"), Instant::now());
    let whole = std::thread::scope(|scope| {
        let listeners: Vec<_> = (0..CHATS)
            .map(|number| (number, &api))
            .map(|(number, api)| scope.spawn(move || listen(api, number) == answer(&format!("w{number}x"))))
            .collect();
        listeners.into_iter().map(|listener| usize::from(listener.join().unwrap())).sum::<usize>()
    });
    let peak = megabytes(&api, "VmHWM:");
    println!(
        "| Answers that arrived whole and in order | {whole} of {CHATS}, in {:.1} s |",
        started.elapsed().as_secs_f64()
    );
    println!("| Memory before, and at its peak | {before:.0} MB, {peak:.0} MB |");
    println!("| For each chat | {:.2} MB |", (peak - before) / CHATS as f64);
}
