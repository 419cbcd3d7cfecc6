//! What a step and an opening cost in a chat of 5,000 messages: `cargo bench --bench long_chat`.
//!
//! The scripted model's own time is left out, so every figure is pairls's.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

#[path = "../e2e/support/mod.rs"]
#[expect(dead_code, unused_imports, unused_macros, reason = "it is the tests' module, and this needs only part of it")]
mod support;

use std::{
    sync::mpsc,
    time::{Duration, Instant},
};

use support::*;

/// Each is two messages: a call and its result.
const STEPS: usize = 2_500;
const OPENINGS: usize = 9;

fn main() {
    println!("| Each result has | 200 bytes | 2,000 bytes |\n| --- | --- | --- |");
    let [small, large] = [200, 2_000].map(measure);
    small.iter().zip(large).for_each(|((name, small), (_, large))| println!("| {name} | {small} | {large} |"));
}

fn measure(result_bytes: usize) -> Vec<(&'static str, String)> {
    let home = Home::new([]);
    for step in 0..STEPS {
        home.write(
            format!("f{step}"),
            format!("let value_{step:04} = compute(\"text\", 7);\n").repeat(result_bytes / 40),
        );
    }
    let (sender, requests) = mpsc::channel();
    let mut steps = 0..STEPS;
    home.model.be_forgetful();
    home.model.improvise(move |request| {
        sender.send((is_aside(request), request["messages"].as_array().unwrap().len())).unwrap();
        if is_aside(request) {
            Some(say(&"A summary. ".repeat(300)))
        } else {
            steps.next().map(|step| read(&format!("f{step}")))
        }
    });
    let mut turn = home.start(&["run", "Read them all."]);
    std::io::copy(turn.0.stderr.as_mut().unwrap(), &mut std::io::sink()).unwrap();
    assert_eq!(turn.exit_code(), Some(0));
    let steps: Vec<_> = requests.try_iter().zip(home.model.gaps()).filter(|((is_aside, _), _)| !is_aside).collect();
    let gaps = |range: std::ops::Range<usize>| steps[range].iter().map(|(_, gap)| *gap).collect::<Vec<_>>();
    let early = median(gaps(15..35));
    let beside_early = |time: Duration| format!("{} ({:.1})", ms(time), time.as_secs_f64() / early.as_secs_f64());
    let fullest = (STEPS / 2..STEPS).max_by_key(|step| steps[*step].0.1).unwrap();

    let engine = (0..OPENINGS).map(|_| timed(|| drop(home.run(&["run", "--continue", "/todo"]).exited(0))));
    let terminal = (0..OPENINGS).map(|_| {
        let terminal = Tmux::start(&home, (120, 40), "read _; pairls --continue");
        timed(|| {
            terminal.press("Enter");
            while !terminal.screen().contains("tokens in") {}
        })
    });
    vec![
        ("A step at message 50", ms(early)),
        ("At message 5,000 (times that)", beside_early(median(gaps(STEPS - 20..STEPS)))),
        ("Messages 2,500 to 5,000", beside_early(median(gaps(STEPS / 2..STEPS)))),
        ("With the window at its fullest", beside_early(median(gaps(fullest - 20..fullest)))),
        ("Messages in it then", steps[fullest].0.1.to_string()),
        ("Launch, open the chat, run a command and exit", ms(median(engine.collect()))),
        ("Launch to the chat's end on a terminal", ms(median(terminal.collect()))),
    ]
}

fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

fn ms(time: Duration) -> String {
    format!("{:.2} ms", time.as_secs_f64() * 1000.0)
}
