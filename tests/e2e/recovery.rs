//! A chat goes on after a crash at any moment, and after damage to what is stored.

use std::{collections::BTreeSet, fs, sync::Arc};

use parking_lot::Mutex;
use rustix::process::Signal;

use crate::support::*;

/// What each agent calls, by the task that it is given. Every effect appends a line of its own to one file.
fn part(task: &str) -> Vec<Reply> {
    let effect = |name: &str| bash(&format!("echo {name} >> effects"));
    let through = |name: &str| call("tool_call", json!({ "name": name }));
    match task {
        "Lead." => vec![
            todos(&["Nest.", "Last."]),
            bare("todo_approve"),
            through("todo_next"),
            bare("todo_next").and(effect("lead")),
        ],
        "Nest." => vec![
            call("new_task", json!({ "task": "Aside.", "background": true })),
            delegate("Inner."),
            bare("wait_tasks"),
        ],
        "Aside." => vec![read("AGENTS.md")],
        "Inner." => vec![effect("inner").and(edit("f", "seed", "seed grown"))],
        _ => vec![effect("last"), call("task_complete", json!({ "summary": "Finished Last." }))],
    }
}

/// Replies by what a request holds, as a model does. Returns every result that it is shown, with whose it was.
fn act(home: &Home) -> Arc<Mutex<BTreeSet<(String, String, String)>>> {
    let shown = Arc::new(Mutex::new(BTreeSet::new()));
    let seen = Arc::clone(&shown);
    home.model.improvise(move |request| {
        let tasks = ["Lead.", "Nest.", "Aside.", "Inner.", "Last."];
        let is_given = |task: &&str| said_by("user", request).iter().any(|said| said.starts_with(task));
        let task = tasks.into_iter().find(is_given)?;
        let results = request["messages"].as_array()?.iter().filter(|message| message["role"] == "tool");
        seen.lock().extend(
            results.map(|result| (task.to_owned(), result["tool_call_id"].to_string(), result["content"].to_string())),
        );
        let step = said_by("assistant", request).len();
        Some(part(task).into_iter().nth(step).unwrap_or_else(|| say(&format!("Finished {task}"))))
    });
    shown
}

/// Runs the turn with the log closed from its record `stops[0]` on, resumes it up to the next stop, and so on.
///
/// To the log that is a crash, and since a fact is logged before it is acted on, it must be one to the world as well.
/// Returns whether the first stop was reached.
fn survives(stops: &[usize]) -> bool {
    let home = Home::new([("f", "seed\n"), ("AGENTS.md", ""), ("effects", "")]);
    home.run(&["session", "list"]).exited(0);
    let (shown, database) = (act(&home), home.database());
    let log = || -> Vec<String> {
        let mut rows = database.prepare("SELECT session || record FROM log ORDER BY rowid").unwrap();
        rows.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    let run = || home.run(&["run", "--yes", "--effort", "2", if log().is_empty() { "Lead." } else { "--continue" }]);
    let mut reached = 0;
    for stop in stops {
        // Each write to a log begins by making sure that its session exists.
        for table in ["sessions", "steps"] {
            let refusal = format!("WHEN (SELECT count(*) FROM log) >= {stop} BEGIN SELECT RAISE(ABORT, 'stop'); END");
            database.execute_batch(&format!("CREATE TRIGGER stop_{table} BEFORE INSERT ON {table} {refusal}")).unwrap();
        }
        let code = run().code;
        database.execute_batch("DROP TRIGGER stop_sessions; DROP TRIGGER stop_steps").unwrap();
        if code == Some(0) {
            break;
        }
        reached += 1;
    }
    let before = log();
    if reached == stops.len() {
        run().exited(0);
    }

    assert!(log().starts_with(&before), "{stops:?}");
    let shown = shown.lock();
    let told = |task: &str, part: &str| shown.iter().any(|(whose, _, text)| whose == task && text.contains(part));
    let calls: BTreeSet<_> = shown.iter().map(|(task, id, _)| (task, id)).collect();
    assert_eq!(calls.len(), shown.len(), "a call had two results at {stops:?}: {shown:#?}");
    for (task, effect) in [("Lead.", "lead\n"), ("Inner.", "inner\n"), ("Last.", "last\n")] {
        let count = home.read("effects").matches(effect).count();
        assert!(
            count == 1 || (count == 0 && told(task, "interrupted")),
            "{effect} happened {count} times at {stops:?}"
        );
    }
    assert!(
        home.read("f") == "seed grown\n" || (home.read("f") == "seed\n" && told("Inner.", "interrupted")),
        "{stops:?}"
    );
    let answers = [
        ("Nest.", "Finished Inner."),
        ("Lead.", "Finished Nest."),
        ("Lead.", "Finished Last."),
        ("Lead.", "list is finished"),
    ];
    assert!(answers.iter().all(|(task, answer)| told(task, answer)), "an answer was lost at {stops:?}: {shown:#?}");
    let count = |part: &str| log().iter().filter(|record| record.contains(part)).count();
    assert_eq!(
        (count(r#"{"said""#), count(r#"{"reported":"1.1"}"#)),
        (5, 1),
        "agents, and reports from the background, at {stops:?}"
    );
    reached > 0
}

#[test]
fn stopped_at_every_write_a_turn_with_nested_subagents_and_a_todo_list_loses_and_repeats_nothing() {
    const LANES: usize = 2;
    let lane = |first: usize| {
        let mut random = fastrand::Rng::with_seed(first as u64);
        // A third of the runs are stopped again while they recover.
        let mut stops = |stop: usize| {
            [stop].into_iter().chain((random.u8(..3) == 0).then(|| stop + random.usize(1..12))).collect::<Vec<_>>()
        };
        (first..).step_by(LANES).find(|stop| !survives(&stops(*stop))).unwrap()
    };
    let ends: Vec<_> = std::thread::scope(|scope| {
        let lanes: Vec<_> = (0..LANES).map(|first| scope.spawn(move || lane(first))).collect();
        lanes.into_iter().map(|lane| lane.join().unwrap()).collect()
    });
    assert!(ends.iter().all(|end| *end > 100), "the turn has only {ends:?} records");
}

#[test]
fn a_write_that_was_cut_in_half_costs_nothing_that_was_finished() {
    let home = Home::new([("f", "plum\n")]);
    home.model.script([read("f"), bash("echo began; sleep 600")]);
    let running = home.start(&["run", "--yes", "Find the fruit."]);
    let is_stored =
        || home.database().query_row("SELECT 1 FROM log WHERE record LIKE '%tool_output%'", [], |_| Ok(())).is_ok();
    wait("the command's output", || home.database_file().exists() && is_stored());
    running.signal(Signal::KILL);
    running.finish();
    let journal = fs::File::options().write(true).open(home.database_file().with_extension("db-wal")).unwrap();
    journal.set_len(journal.metadata().unwrap().len() - 2_000).unwrap();

    assert_has(home.run(&["session", "list"]).exited(0).stdout, "Find the fruit.");
    home.turn_with(&["--yes", "--continue"], [say("A plum.")]);
    assert!(home.model.results()[0] == "1|plum\n" && home.model.results()[1].contains("interrupted"));
}

#[test]
fn any_one_damaged_record_leaves_a_chat_that_goes_on() {
    let home = Home::new([("f", "plum\n")]);
    home.turn([read("f").and(bare("list")), say("A plum.")]);
    let (database, original) =
        (home.database(), home.run(&["session", "export", "--json"]).stdout.parse::<Value>().unwrap());
    let records: u32 = database.query_row("SELECT count(*) FROM log", [], |row| row.get(0)).unwrap();
    for offset in 0..records {
        let copy = home.run(&["session", "fork", original["id"].as_str().unwrap()]).exited(0).stdout;
        let one = "(SELECT rowid FROM log WHERE session = ?1 ORDER BY number LIMIT 1 OFFSET ?2)";
        let halve = format!("UPDATE log SET record = substr(record, 1, length(record) / 2) WHERE rowid = {one}");
        database.execute(&halve, (copy.trim(), offset)).unwrap();
        home.turn_with(&["--session", copy.trim(), "And now?"], [say("Still here.")]);
        assert!(["plum", "Do the task."].iter().any(|part| home.model.last_request().to_string().contains(part)));
    }
}

#[test]
fn a_locked_full_or_damaged_database_is_explained_and_never_replaced() {
    let home = Home::new([]);
    home.turn([]);
    let database = home.database();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_has(home.run(&["run", "--continue", "Go."]).exited(1).stderr, "Another program has kept it locked");
    drop(database);

    let limited = format!("ulimit -f 200; pairls run --continue '{}'", "word ".repeat(25_000));
    assert_has(home.run_program("sh", &["-c", &limited]).exited(1).stderr, "free some space");
    home.turn_with(&["--continue", "Go."], []);
    assert_eq!(said_by("user", &home.model.last_request()), ["Do the task.", "Go."]);

    home.database().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    let mut bytes = fs::read(home.database_file()).unwrap();
    bytes[4_096..].fill(0x55);
    fs::write(home.database_file(), &bytes).unwrap();
    assert_has(home.run(&["run", "Go."]).exited(1).stderr, "It is damaged, and pairls has left it as it is");
    assert!(fs::read(home.database_file()).unwrap() == bytes);
}
