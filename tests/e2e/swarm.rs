//! Swarms, and the working copies that their writers get.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use rustix::process::Signal;

use crate::support::*;

/// How long a model takes whose requests are to overlap.
const THINKING: std::time::Duration = std::time::Duration::from_millis(100);

fn swarm(tasks: &[&str]) -> Reply {
    call("swarm", json!({ "tasks": tasks.iter().map(|task| json!({ "prompt": task })).collect::<Value>() }))
}

fn set_aside(text: &str) -> &str {
    text.split_whitespace().find_map(|word| word.strip_suffix('.').filter(|word| word.ends_with(".patch"))).unwrap()
}

#[test]
fn writers_do_not_see_each_other_and_their_work_is_one_change() {
    let home = Home::new([("shared", &numbered_lines()), ("gone", "x"), (".env", "plum")]);
    home.git("init -q && git add shared gone && git commit -qm first");
    let (before, has_edited) = (home.tree(), Gate::default());
    let opens = has_edited.clone();
    home.model.cast([
        (
            "Top.",
            vec![
                edit("shared", "line 1.", "top."),
                bash("rm gone; git status --short"),
                say("Did top.").after(move || opens.open()),
            ],
        ),
        (
            "End.",
            vec![
                bash("cat shared; ls -a; git log --format=%s").held_by(&has_edited),
                edit("shared", "line 28.", "end.").and(write("new/file", "x")),
            ],
        ),
    ]);
    let finished = home.turn_with(&["--yes", "Go."], [swarm(&["Top.", "End."]), say("All done.")]);

    assert_has(&home.model.results()[0], "Brought into the project: gone, new/file, shared.");
    assert_eq!(home.read("shared"), numbered_lines().replace("line 1.", "top.").replace("line 28.", "end."));
    assert_has(home.model.results_of("Top.").concat(), " D gone\n M shared");
    let seen = home.model.results_of("End.").remove(0);
    assert!(seen.contains("line 1.") && seen.contains("first") && !seen.contains(".env"), "{seen}");
    assert_has(finished.stderr, "[2] done · ");
    assert_has(home.run(&["run", "--continue", "/swarm status"]).stdout, "has finished");
    assert_eq!(home.root.join(".local/share/pairls/copies").read_dir().unwrap().count(), 0);
    home.run(&["undo"]).exited(0);
    assert_eq!(home.tree(), before);
}

#[test]
fn a_conflict_waits_for_the_user_even_where_edits_are_applied() {
    let home = Home::new([("a", &numbered_lines())]).with_settings(json!({ "mode": "apply" }));
    let editor = Editor::start(&home);
    editor.open("a");
    editor.type_before("a", "line 9.", "typed ");
    home.model.cast([
        ("One.", vec![edit("a", "typed line 9.", "one.")]),
        ("Two.", vec![edit("a", "line 9.", "two.").and(edit("a", "line 20.", "twenty."))]),
    ]);
    home.model.script([swarm(&["One.", "Two."])]);
    editor.say(&editor.new_session(), "Go.");

    let hunks = editor.event("review_requested", 0)["hunks"].take();
    assert_eq!(
        (hunks.as_array().unwrap().len(), &hunks[0]["old_text"], &hunks[0]["new_text"]),
        (1, &json!("one.\n"), &json!("typed two.\n"))
    );
    assert_has(editor.event("agent_notice", 0), "Conflict in a: subagent 2");
    editor.request("pairls/review/resolve", json!({ "scope": "all", "action": "accept" }));
    editor.event("turn_finished", 0);
    assert_eq!(editor.text("a"), numbered_lines().replace("line 9.", "typed two.").replace("line 20.", "twenty."));
}

#[test]
fn a_merge_that_is_stopped_at_a_conflict_goes_on_from_there() {
    let home = Home::new([("list", "x\n"), (".gitignore", "dist\n")]).with_settings(json!({ "mode": "apply" }));
    let append = |text: &str| call("append_to_file", json!({ "path": "list", "content": text }));
    home.model.cast([("One.", vec![append("one\n").and(write("dist/report", "x"))]), ("Two.", vec![append("two\n")])]);
    home.model.script([swarm(&["One.", "Two."])]);
    let editor = Editor::start(&home);
    let session = editor.new_session();
    editor.say(&session, "Go.");
    editor.event("review_requested", 0);
    editor.say(&session, "/swarm kill");
    editor.event("turn_finished", 0);
    editor.request("pairls/session/resume", json!({ "session": session }));
    editor.event("review_requested", 1);
    editor.request("pairls/review/resolve", json!({ "scope": "all", "action": "accept" }));
    editor.event("turn_finished", 1);
    assert_eq!([home.read("list"), home.read("dist/report")], ["x\none\ntwo\n", "x"]);
}

#[test]
fn in_a_folder_of_a_repository_a_copy_has_its_history_and_its_tracked_files() {
    let mut home = Home::new([(".gitignore", "*.lock\n"), ("app/a.lock", "old\n"), ("other", "x")]);
    home.git("init -q && git add -f . && git commit -qm first");
    home.project.push("app");
    home.model.cast([("Lock.", vec![bash("echo new > a.lock; git status --short; git log --format=%s")])]);
    home.turn([swarm(&["Lock."])]);
    assert_eq!([home.model.results_of("Lock.")[0].trim_end(), &home.read("a.lock")], [" M a.lock\nfirst", "new\n"]);
}

#[test]
fn with_nobody_there_what_conflicts_fails_or_is_forbidden_is_set_aside() {
    let rules = json!({ "permissions": [{ "permission": "edit", "pattern": "locked", "action": "deny" }] });
    let home = Home::new([("a", "base\n"), ("locked", "x")]).with_settings(rules);
    home.model.cast([
        ("One.", vec![edit("a", "base", "one")]),
        ("Two.", vec![edit("a", "base", "two")]),
        ("Three.", vec![write("half", "done\n"), say("FAILED: no time.")]),
        ("Four.", vec![bash("sh -c 'echo y > locked'"), read(&home.database_file().display().to_string())]),
    ]);
    let finished = home.turn_with(&["--yes", "Go."], [swarm(&["One.", "Two.", "Three.", "Four."])]);
    assert_eq!(home.tree(), tree([("a", "one\n"), ("locked", "x")]));
    let warnings: Vec<_> =
        finished.stderr.lines().filter(|line| line.starts_with("warning")).map(str::to_owned).collect();
    assert_each_has(&warnings, &["Subagent 3's change to half", "The rules do not allow", "Conflict in a"]);
    warnings.iter().for_each(|warning| home.git(&format!("apply {}", set_aside(warning))));
    assert_eq!(home.tree(), tree([("a", "two\n"), ("half", "done\n"), ("locked", "y\n")]));
}

#[test]
fn a_swarm_goes_on_after_a_crash_with_the_work_in_its_copies() {
    let (home, gate) = (Home::new([]), Gate::default());
    let append = |name: &str| call("append_to_file", json!({ "path": name, "content": "x" }));
    home.model.cast([
        ("One.", vec![append("one")]),
        ("Two.", vec![append("two"), say("Lost.").held_by(&gate), append("two")]),
    ]);
    home.model.script([swarm(&["One.", "Two."])]);
    let running = home.start(&["run", "--yes", "Go."]);
    home.model.wait_for_requests(5);
    running.signal(Signal::KILL);
    running.finish();
    gate.open();
    assert_eq!(home.tree(), tree([]));
    home.turn_with(&["--yes", "--continue"], []);
    assert_eq!(home.tree(), tree([("one", "x"), ("two", "xx")]));
}

#[test]
fn a_swarm_narrows_to_what_the_provider_takes_without_using_up_its_retries() {
    let home = Home::new([]).with_settings(json!({ "stream": { "retries": 1 } }));
    let (running, refusals) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let counted = Arc::clone(&refusals);
    home.model.improvise(move |request| {
        said_by("user", request).iter().any(|said| said.ends_with("Part.")).then(|| {
            if running.load(Ordering::SeqCst) == 2 {
                counted.fetch_add(1, Ordering::SeqCst);
                return Reply::refusal(429, "retry-after-ms: 20\r\n", json!({ "message": "too many at once" }));
            }
            running.fetch_add(1, Ordering::SeqCst);
            let (running, refusals) = (Arc::clone(&running), Arc::clone(&counted));
            say("Did it.").after(move || {
                wait("a third to be refused", || refusals.load(Ordering::SeqCst) > 0);
                std::thread::sleep(THINKING);
                running.fetch_sub(1, Ordering::SeqCst);
            })
        })
    });
    let tasks = vec![json!({ "prompt": "Part.", "agent": "explore" }); 20];
    let results = home.turn([call("swarm", json!({ "tasks": tasks }))]);
    assert_eq!(results[0].matches("Did it.").count(), 20, "{results:?}");
}
