//! What the sandbox and its journal add to a real command, and how undo grows with the files that it takes back.
//!
//! `cargo bench --bench commands -- FOLDER COMMAND...` runs each command in a copy of that folder.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

#[path = "../e2e/support/mod.rs"]
#[expect(dead_code, unused_imports, unused_macros, reason = "it is the tests' module, and this needs only part of it")]
mod support;

use std::time::Instant;

use support::*;

const RUNS: usize = 5;

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let Some((folder, commands)) = arguments.split_first() {
        let home = Home::new([]).with_settings(json!({ "mode": "auto", "codeindex": { "enabled": false } }));
        home.run_program("cp", &["-R", &format!("{folder}/."), "."]).exited(0);
        println!("| Median of {RUNS} runs, in s | In bash | In pairls | Added |\n| --- | --- | --- | --- |");
        commands.iter().for_each(|command| compare(&home, command));
    }
    println!("\n| Median of {RUNS} runs, in ms | `/changes` | Undo |\n| --- | --- | --- |");
    [500, 5_000].into_iter().for_each(take_back);
}

/// The two take turns. pairls's time is that of a whole `pairls run`.
fn compare(home: &Home, command: &str) {
    let run = |_| {
        let step = call("bash", json!({ "command": format!("({command}) && echo succeeded"), "timeout": 600 }));
        let times = [
            seconds(|| home.run_program("bash", &["-c", command]).exited(0)),
            seconds(|| home.turn_with(&["Go."], [step])),
        ];
        assert_has(&home.model.results()[0], "succeeded");
        times
    };
    let [plain, confined] = medians((0..RUNS).map(run).collect());
    println!("| `{command}` | {plain:.2} | {confined:.2} | {:.0}% |", (confined / plain - 1.0) * 100.0);
}

fn take_back(files: usize) {
    let run = |_| {
        let home = Home::new([]);
        (0..files).for_each(|number| home.write(format!("{}/{number}", number % 50), format!("old {number}\n")));
        home.turn([bash("sed -i s/old/new/ */*")]);
        [seconds(|| home.run(&["run", "/changes"]).exited(0)), seconds(|| home.run(&["undo"]).exited(0))]
    };
    let [listing, undo] = medians((0..RUNS).map(run).collect()).map(|seconds| seconds * 1000.0);
    println!("| {files} files | {listing:.0} | {undo:.0} |");
}

fn seconds<T>(run: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    run();
    started.elapsed().as_secs_f64()
}

fn medians(runs: Vec<[f64; 2]>) -> [f64; 2] {
    [0, 1].map(|column| {
        let mut times: Vec<_> = runs.iter().map(|run| run[column]).collect();
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    })
}
