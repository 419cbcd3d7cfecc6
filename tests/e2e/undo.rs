//! Checkpoints: undo, redo and rewind.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;

#[cfg(unix)]
use rustix::process::Signal;

use crate::support::*;

fn next_turn(home: &Home, prompt: &str, script: impl IntoIterator<Item = Reply>) {
    home.turn_with(&["--yes", "--continue", prompt], script);
}

#[track_caller]
fn undo(home: &Home) -> String {
    home.run(&["undo"]).exited(0).stdout
}

#[cfg(unix)]
#[test]
fn the_users_work_during_and_after_a_turn_stays() {
    let home = Home::new([("f", &numbered_lines())]);
    let path = home.project.join("f");
    let user_edits = move || fs::write(&path, fs::read_to_string(&path).unwrap().replace("line 3.", "DURING")).unwrap();
    home.turn([
        edit("f", "line 2.", "AGENT"),
        bash("sed -i s/line.20./SED/ f; mkdir made; echo x > made/x").after(user_edits),
    ]);
    home.write("f", home.read("f").replace("line 21.", "AFTER"));
    home.write("made/notes", "mine");
    fs::set_permissions(home.project.join("f"), fs::Permissions::from_mode(0o700)).unwrap();

    assert_eq!(undo(&home), "Restored f. Deleted made/x.\n");
    let expected = numbered_lines().replace("line 3.", "DURING").replace("line 21.", "AFTER");
    assert_eq!(home.tree(), tree([("f", &expected), ("made/notes", "mine")]));
    assert_eq!(home.project.join("f").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_conflict_names_its_files_and_changes_nothing() {
    let home = Home::new([("a", "one\n"), ("b", "one\n")]);
    home.turn([edit("a", "one", "two"), edit("b", "one", "two"), write("made", "new\n")]);
    home.write("a", "two, improved\n");
    home.write("made", "new\nmine\n");
    let before = home.tree();
    assert_has(home.run(&["undo"]).exited(1).stderr, "in a, made");
    assert_eq!(home.tree(), before);
}

#[test]
fn each_chat_undoes_only_its_own_work() {
    let home = Home::new([("a", "one\n"), ("b", "one\n")]);
    let first =
        home.turn_with(&["--yes", "--json", "A."], [edit("a", "one", "two")]).events().remove(0)["session"].take();
    home.turn([edit("b", "one", "two")]);
    home.turn([]);
    assert_has(home.run(&["undo"]).exited(1).stderr, "nothing to undo");
    home.run(&["run", "--session", first.as_str().unwrap(), "/undo"]).exited(0);
    assert_eq!(home.tree(), tree([("a", "one\n"), ("b", "two\n")]));
}

#[cfg(unix)]
#[test]
fn a_command_is_not_credited_with_saves_and_other_chats_edits_while_it_runs() {
    let home = Home::new([("saved", "one\n"), ("other", "one\n")]).with_settings(json!({ "yolo": true }));
    home.model.script([bash("touch ../started; until [ -e ../go ]; do sleep 0.01; done; echo x > made")]);
    let editor = Editor::start(&home);
    let session = editor.new_session();
    editor.open("saved");
    editor.say(&session, "Go.");
    wait("the command to start", || home.has("../started"));
    editor.type_before("saved", "one", "mine ");
    editor.save("saved");
    home.turn([edit("other", "one", "two"), write("sub/theirs", "x")]);
    home.write("../go", "");
    editor.event("turn_finished", 0);

    assert_eq!(
        editor.request("pairls/checkpoint/undo", json!({ "session": session })),
        json!({ "files": [], "deleted": ["made"], "not_restored": [] })
    );
    assert_eq!(home.tree(), tree([("other", "two\n"), ("saved", "mine one\n"), ("sub/theirs", "x")]));
}

#[cfg(unix)]
#[test]
fn what_cannot_be_restored_is_named_and_no_last_copy_is_deleted() {
    let cases = [
        ("echo more >> big", "big (too large", "big"),
        ("gzip -1 big", "big.gz (left in place", "big.gz"),
        ("gzip ignored", "Restored ignored.", "ignored"),
        ("mv ../elsewhere .", "elsewhere (moved in", "elsewhere"),
        ("mv big other; mv sub renamed", "Restored big, sub.", "sub/a"),
        ("echo plain >> .gitignore; echo x >> plain", "Restored .gitignore, plain.", "plain"),
        ("rm -r out; touch made", "out (deleted, and not kept", "plain"),
        ("mv out results", "Restored out.", "out/a"),
        ("rm -r sub", "sub/.git (a repository's history)", "sub/a"),
    ];
    for (command, said, kept) in cases {
        let home = Home::new([(".gitignore", "ignored\nout/\n"), ("big", "")]);
        home.run_program("truncate", &["--size=33M", "big"]).exited(0);
        for name in ["ignored", "plain", "out/a", "sub/a", "sub/.git/HEAD", "../elsewhere"] {
            home.write(name, name);
        }
        // Long enough for the files to be older than the command by the file system's clock.
        home.turn([bash("sleep 0.1"), bash(command)]);
        assert_has(undo(&home), said);
        assert!(home.has(kept), "{command}");
    }
}

#[cfg(unix)]
#[test]
fn a_read_only_file_is_not_edited_but_a_commands_change_to_it_is_undone() {
    let home = Home::new([("f", "one\n"), ("../.gitignore", "*\n")]);
    home.git("init -q && chmod 444 f");
    assert_has(&home.turn([edit("f", "one", "two"), bash("sed -i s/one/three/ f")])[0], "read-only");
    assert_eq!([undo(&home), home.read("f")], ["Restored f.\n", "one\n"]);
}

#[cfg(unix)]
#[test]
fn a_command_that_was_running_at_a_kill_is_undone() {
    let home = Home::new([("f", "one\n")]);
    home.model.script([edit("f", "one", "two"), bash("touch made; sleep 600")]);
    let running = home.start(&["run", "--yes", "Go."]);
    wait("the command", || home.has("made"));
    assert_has(home.run(&["undo"]).exited(1).stderr, "in use");
    running.signal(Signal::KILL);
    running.finish();
    assert_eq!(undo(&home), "Restored f. Deleted made.\n");
}

#[cfg(unix)]
#[test]
fn the_users_repositories_are_never_written_to() {
    let home = Home::new([("f", "one\n"), ("staged", "one\n"), ("nested/g", "one\n")]);
    home.git("-C nested init -q && git -C nested add . && git -C nested commit -qm first && git init -q && git add f staged && git commit -qm first");
    home.git(
        "config commit.gpgsign true && echo two > staged && git stash -q && echo three > staged && git add staged",
    );
    let before = home.tree();
    home.turn([edit("f", "one", "two"), bash("echo two > nested/g")]);
    home.run(&["run", "/changes"]).exited(0);
    undo(&home);
    assert_eq!(home.tree(), before);

    for steps in 1..6 {
        let started = home.model.requests().len();
        home.model.script((0..steps + 1).map(|step| write(&format!("made/{steps}-{step}"), "x")));
        let running = home.start(&["run", "--yes", "--continue", "Go."]);
        home.model.wait_for_requests(started + steps);
        running.signal(Signal::KILL);
        running.finish();
    }
    assert_eq!(home.tree().into_iter().filter(|(path, _)| !path.starts_with("made/")).collect::<Tree>(), before);
}

#[cfg(unix)]
#[test]
fn a_move_of_head_makes_no_hunks_and_undo_does_not_cross_the_users() {
    let home = Home::new([("f", "one\n")]);
    home.git("init -q -b main && git add . && git commit -qm first && git checkout -qb other && echo two > f && git commit -qam second && git pack-refs --all");
    home.turn([bash("git checkout -q main")]);
    assert_has(home.run(&["run", "/changes"]).stdout, "nothing to review");
    next_turn(&home, "Edit.", [edit("f", "one", "1")]);
    home.git("commit -qam mine");
    assert_has(home.run(&["undo"]).exited(1).stderr, "HEAD has moved");
    assert_eq!(home.read("f"), "1\n");
}

fn stored_bytes(home: &Home) -> u64 {
    home.run_program("du", &["-sk", "../.local", "../.cache"])
        .stdout
        .split_whitespace()
        .filter_map(|word| word.parse::<u64>().ok())
        .sum::<u64>()
        * 1024
}

fn noise(bytes: usize) -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(bytes).collect()
}

#[cfg(unix)]
#[test]
fn storage_stays_small_beside_a_huge_file_and_goes_with_its_chat() {
    let home = Home::new([("f", "0\n")]);
    fs::File::create(home.project.join("data.bin")).unwrap().set_len(2 << 30).unwrap();
    home.turn([]);
    for turn in 0..50 {
        next_turn(&home, "Count.", [if turn % 2 == 0 { edit("f", "\n", "+\n") } else { bash("sed -i s/0/0-/ f") }]);
    }
    assert!(stored_bytes(&home) < 10_000_000);

    home.write("large", noise(2_000_000));
    next_turn(&home, "Delete it.", [call("rm", json!({ "path": "large" }))]);
    home.run(&["run", "/keep all"]).exited(0);
    let (before, listed) = (stored_bytes(&home), home.run(&["session", "list"]).stdout);
    home.run(&["session", "delete", listed.lines().last().unwrap().split(' ').nth(1).unwrap()]).exited(0);
    assert!(stored_bytes(&home) + 1_900_000 < before);
}

#[cfg(unix)]
#[test]
fn checkpoints_past_the_cap_or_switched_off_are_named() {
    for (settings, expected) in [
        (json!({ "max_megabytes": 1 }), "cleaned up"),
        (json!({ "keep_days": 0 }), "cleaned up"),
        (json!({ "enabled": false }), "were off"),
    ] {
        let home = Home::new([("large", &noise(1_500_000))]).with_settings(json!({ "checkpoints": settings }));
        home.turn([bash("rm large"), write("made", "x")]);
        next_turn(&home, "Nothing.", []);
        assert_has(undo(&home), expected);
        assert_eq!(home.names(), ["made"]);
    }
}

#[test]
fn undo_starts_no_turn_tells_the_model_and_a_new_change_ends_redo() {
    let home = Home::new([("f", "one\n")]);
    home.turn([edit("f", "one", "two")]);
    undo(&home);
    assert_eq!(home.model.requests().len(), 2);
    next_turn(&home, "Do the task.", [edit("f", "one", "three")]);
    assert_has(home.model.last_request(), "The user undid your changes to f.");
    assert_has(home.run(&["redo"]).exited(1).stderr, "nothing to redo");
    assert_eq!(home.read("f"), "three\n");
}

#[cfg(unix)]
#[test]
fn rewind_takes_back_the_code_the_chat_or_both() {
    for (what, text, remembers) in [("code", "1\n", true), ("chat", "3\n", false), ("both", "1\n", false)] {
        let home = Home::new([("f", "0\n")]);
        home.turn([edit("f", "0", "1")]);
        next_turn(&home, "Second.", [edit("f", "1", "2")]);
        next_turn(&home, "Third.", [bash("echo 3 > f")]);
        assert_has(home.run(&["run", "--continue", "/rewind"]).stdout, "| turn 2 | /rewind 2");
        home.run(&["run", "--continue", &format!("/rewind 2 {what}")]).exited(0);

        next_turn(&home, "Fourth.", []);
        let request = home.model.last_request().to_string();
        assert_eq!(
            (home.read("f").as_str(), request.contains("Second."), request.contains("Do the task.")),
            (text, remembers, true)
        );
    }
}

#[test]
fn undo_from_a_terminal_goes_through_the_open_editor() {
    let home = Home::new([("f", "one\ntwo\n")]).with_settings(allow_all());
    home.model.script([edit("f", "one", "1")]);
    let editor = Editor::start(&home);
    editor.open("f");
    editor.ask("Go.");
    editor.wait_for_chat("tokens in");
    editor.save("f");
    editor.type_before("f", "two", "typed ");

    undo(&home);
    assert_eq!([editor.text("f"), home.read("f")], ["one\ntyped two\n", "1\ntwo\n"]);
    home.run(&["redo"]).exited(0);
    assert_eq!(editor.text("f"), "1\ntyped two\n");
}

#[cfg(unix)]
#[test]
fn undo_then_redo_is_the_identity() {
    let contents: [&[u8]; 5] = [b"a\r\nb\r\n", b"caf\xE9 a\nb", b"\xFF\xFEa\0\n\0", b"\0binary a", b""];
    for seed in 0..16 {
        let (home, mut random) = (Home::new([]), fastrand::Rng::with_seed(seed));
        let names = ["p", "q", "d", "d/p", "d/e/q", "r"];
        for name in ["p", "q", "d/p", "d/e/q"] {
            home.write(name, random.choice(contents).unwrap());
        }
        let state = || {
            home.run_program(
                "sh",
                &["-c", "find . -printf '%p %y %m %l\n' | sort; find . -type f | sort | xargs -r cksum"],
            )
            .stdout
        };
        let mut states = vec![state()];
        home.turn([]);
        for turn in 0..2 {
            let mut step = |number| {
                let [a, b] = [(); 2].map(|()| random.choice(names).unwrap());
                let commands = [
                    format!("rm -r {a}"),
                    format!("mv {a} {b}"),
                    format!("echo {number} >> {a}"),
                    format!("chmod 700 {a}"),
                    format!("ln -s {a} {b}"),
                    format!("mkdir -p {a}/m"),
                ];
                let tools = [
                    edit(a, "a", "à\na"),
                    call("rm", json!({ "path": a })),
                    call("move", json!({ "source": a, "destination": b })),
                    call("copy", json!({ "source": a, "destination": b })),
                ];
                random.choice(commands.iter().map(|command| bash(command)).chain(tools).collect::<Vec<_>>()).unwrap()
            };
            next_turn(
                &home,
                "Go.",
                (0..8).map(&mut step).chain([write(&format!("turn-{turn}"), "x")]).collect::<Vec<_>>(),
            );
            states.push(state());
        }
        for (command, expected) in [("undo", 1), ("undo", 0), ("redo", 1), ("redo", 2), ("undo", 1)] {
            let finished = home.run(&[command]);
            assert_eq!(
                state(),
                states[expected],
                "seed {seed}, {command} to {expected}: {finished:?} after {:#?}",
                home.model.results()
            );
        }
    }
}

#[test]
fn an_undo_for_a_turn_that_is_undone_already_takes_back_no_other() {
    let home = Home::new([("f", "one\n")]).with_settings(allow_all());
    let editor = Editor::start(&home);
    let session = editor.new_session();
    for (index, (old, new)) in [("one", "two"), ("two", "three")].into_iter().enumerate() {
        home.model.script([edit("f", old, new)]);
        editor.say(&session, "Go.");
        editor.event("turn_finished", index);
    }
    let last_ending = || {
        let page = editor.request("pairls/transcript/page", json!({ "session": session, "before": u32::MAX }));
        page["items"].as_array().unwrap().last().unwrap().clone()
    };
    let undo = json!({ "session": session, "turn": last_ending()["turn"] });
    editor.request("pairls/checkpoint/undo", undo.clone());
    assert_eq!(last_ending()["is_undone"], true);
    assert_has(editor.error_of("pairls/checkpoint/undo", undo), "nothing was changed");
    assert_eq!(home.read("f"), "two\n");
}
