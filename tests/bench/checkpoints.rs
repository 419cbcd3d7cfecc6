//! What checkpoints cost on a tree of 50,000 files: `cargo bench --bench checkpoints`.
//!
//! The scripted model answers at once, so every figure is pairls's own. Runs with checkpoints on and off take turns.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

#[path = "../e2e/support/mod.rs"]
#[expect(dead_code, unused_imports, unused_macros, reason = "it is the tests' module, and this needs only part of it")]
mod support;

use std::{
    sync::mpsc,
    time::{Duration, Instant},
};

use support::*;

const FOLDERS: usize = 2_500;
const FILES_IN_EACH: usize = 20;
const RUNS: usize = 5;
const STEPS: usize = 30;
const FIGURES: [&str; 5] = [
    "Launch to first request",
    "First reply read and acted on",
    "First command",
    "A later command that writes a file",
    "An edit",
];

fn main() {
    let mut home = Home::new([]);
    for number in 0..FOLDERS * FILES_IN_EACH {
        let text: String = (0..100).map(|line| format!("let value_{number}_{line} = compute({line});\n")).collect();
        home.write(format!("p{}/m{}/f{number}.rs", number % 50, number % FOLDERS), text);
    }
    let mut samples = [(); 2].map(|()| Vec::new());
    for _ in 0..RUNS {
        for (samples, enabled) in samples.iter_mut().zip([true, false]) {
            home = home.with_settings(json!({ "checkpoints": { "enabled": enabled } }));
            samples.push(measure(&home));
        }
    }
    println!("| Median of {RUNS} runs, in ms | Checkpoints on | Checkpoints off |\n| --- | --- | --- |");
    for (index, figure) in FIGURES.iter().enumerate() {
        let cells = samples
            .each_ref()
            .map(|runs| format!("{:.1}", median(runs.iter().map(|run| run[index])).as_secs_f64() * 1000.0));
        println!("| {figure} | {} |", cells.join(" | "));
    }
}

/// The times between requests, in the order of `FIGURES`.
fn measure(home: &Home) -> [Duration; 5] {
    home.write("p0/m0/counter", "0\n");
    let commands = (0..=STEPS).map(|step| bash(&format!("echo {step} >> p1/m1/f1.rs")));
    let edits = (0..STEPS).map(|step| edit("p0/m0/counter", &format!("{step}\n"), &format!("{}\n", step + 1)));
    let (sender, arrivals) = mpsc::channel();
    let script = [read("p2/m2/f2.rs")].into_iter().chain(commands).chain(edits).chain([say("Done.")]);
    let timed = script.map(|reply| {
        let sender = sender.clone();
        reply.after(move || sender.send(Instant::now()).unwrap())
    });
    let (timed, launched): (Vec<_>, _) = (timed.collect(), Instant::now());
    home.turn(timed);
    let times: Vec<_> = [launched].into_iter().chain(arrivals.try_iter()).collect();
    let gaps: Vec<_> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    [gaps[0], gaps[1], gaps[2], median(gaps[3..3 + STEPS].iter().copied()), median(gaps[3 + STEPS..].iter().copied())]
}

fn median(times: impl Iterator<Item = Duration>) -> Duration {
    let mut times: Vec<_> = times.collect();
    times.sort();
    times[times.len() / 2]
}
