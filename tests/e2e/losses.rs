//! Nothing of the user's is lost: not by a command, by undo, by a crash or by another writer.
#![cfg(target_os = "linux")]

use std::fs;

use rustix::process::Signal;

use crate::support::*;

/// Lasts until the test lets it go.
const WAIT: &str = "touch ../started; until [ -e ../go ]; do sleep 0.01; done; rm ../started ../go";

fn repository<const N: usize>(files: [(&str, &str); N]) -> Home {
    let home = Home::new(files);
    home.git("init -q -b main && git config user.name T && git config user.email t@example.com && git add . && git commit -qm one");
    home
}

/// Runs `line` in the latest chat, and has `meanwhile` happen before the command ends.
fn during(home: &Home, line: &str, meanwhile: impl FnOnce(&Running)) {
    home.model.script([bash(&format!("{line}; sleep 0.2; {WAIT}"))]);
    let running = home.start(&["run", "--yes", "--continue", "Go."]);
    wait("the command", || home.has("../started"));
    meanwhile(&running);
    home.write("../go", "");
    running.finish();
    ["started", "go"].iter().for_each(|name| drop(fs::remove_file(home.root.join(name))));
}

#[test]
fn what_another_program_saves_during_a_command_stays_even_in_a_file_that_the_command_wrote() {
    let home = repository([("both", "one\n\n\n\nend\n"), ("mine", "old\n")]);
    home.turn([]);
    during(&home, "sed -i s/one/two/ both", |_| {
        home.write("both", home.read("both") + "mine\n");
        home.write("mine", "new\n");
        home.write("notes", "mine\n");
    });
    home.run(&["undo"]).exited(0);
    assert_eq!(["both", "mine", "notes"].map(|name| home.read(name)), ["one\n\n\n\nend\nmine\n", "new\n", "mine\n"]);
}

#[test]
fn work_that_git_destroyed_comes_back_and_a_commit_in_the_turn_is_no_obstacle() {
    let home = repository([("a", "one\n"), ("b", "one\n"), (".gitignore", "*.csv\n")]);
    home.turn([edit("b", "one", "two"), bash("git commit -qam two"), edit("b", "two", "three")]);
    home.write("a", "uncommitted\n");
    home.write("results.csv", "1,2\n");
    home.turn_with(&["--yes", "--continue", "Tidy."], [bash("git reset -q --hard HEAD~1 && git clean -qfdx")]);
    assert_has(home.run(&["undo"]).exited(0).stdout, "HEAD");
    assert_eq!(["a", "b", "results.csv"].map(|name| home.read(name)), ["uncommitted\n", "three\n", "1,2\n"]);
    home.run(&["undo"]).exited(0);
    assert_eq!(home.read("b"), "one\n");
}

#[test]
fn a_save_is_not_the_work_of_a_command_that_only_has_the_file_open() {
    let home = repository([("log", "old\n"), ("other", "old\n")]);
    home.turn([]);
    during(&home, "echo new > other; exec 4>> log", |_| {
        home.write("draft", "mine\n");
        fs::rename(home.project.join("draft"), home.project.join("log")).unwrap();
    });
    assert_has(home.run(&["undo"]).exited(0).stdout, "another program may have changed it");
    assert_eq!([home.read("log"), home.read("other")], ["mine\n", "old\n"]);
}

#[test]
fn sources_come_back_though_they_looked_like_build_output() {
    for line in [
        "git reset -q --hard",
        "touch pyvenv.cfg src/CMakeCache.txt; echo lost | tee src/a src/new top build/run",
        "mv src out; rm -r out",
        "rm .env; sleep 0.2; echo lost > .env",
    ] {
        let names = ["src/a", "top", "build/run", "src/new", ".env"];
        let home = repository([("src/a", "old\n"), ("top", "old\n"), ("build/run", "old\n")]);
        home.write(".gitignore", "build/\nout/\n.env\n");
        names.iter().for_each(|name| home.write(name, "mine\n"));
        home.turn([bash(line)]);
        home.run(&["undo"]).exited(0);
        assert_eq!(names.map(|name| home.read(name)), ["mine\n"; 5], "{line}");
    }
}

#[test]
fn what_undo_had_to_leave_out_can_be_restored() {
    let home = repository([(".gitignore", "*.csv\n")]);
    home.write("results.csv", "1,2\n");
    home.turn([bash("rm results.csv")]);
    home.write("results.csv", "3,4\n");
    assert_has(home.run(&["undo"]).exited(0).stdout, "/restore");
    home.run(&["run", "--continue", "/restore results.csv"]).exited(0);
    assert_eq!(home.read("results.csv"), "1,2\n");
}

#[test]
fn an_undo_that_found_half_of_its_work_done_is_redone_whole() {
    let home = Home::new([("a", "one\n"), ("b", "one\n")]);
    home.turn([bash("sed -i s/one/two/ a b")]);
    home.write("b", "one\n");
    home.run(&["undo"]).exited(0);
    home.run(&["redo"]).exited(0);
    assert_eq!([home.read("a"), home.read("b")], ["two\n"; 2]);
}

#[test]
fn what_a_background_job_writes_later_is_undone_with_its_turn() {
    let home = Home::new([("f", "one\n")]).with_settings(json!({ "yolo": true }));
    home.model.script([call("bg", json!({ "action": "spawn", "command": format!("{WAIT}; echo two > f") }))]);
    let editor = Editor::start(&home);
    let chat = editor.new_session();
    editor.say(&chat, "Go.");
    editor.event("turn_finished", 0);
    home.write("../go", "");
    wait("the job's hunk", || editor.request("pairls/review/list", json!({})) != json!([]));
    editor.request("pairls/checkpoint/undo", json!({ "session": chat }));
    assert_eq!(home.read("f"), "one\n");
}

#[test]
fn a_revert_is_its_own_chats_and_can_be_taken_back() {
    let home = Home::new([("a", "one\n"), ("b", "one\n")]);
    home.turn([edit("a", "one", "two")]);
    home.turn([edit("b", "one", "two")]);
    home.run(&["run", "--continue", "/revert all"]).exited(0);
    assert_eq!([home.read("a"), home.read("b")], ["two\n", "one\n"]);
    home.run(&["redo"]).exited(0);
    assert_eq!(home.read("b"), "two\n");
}

#[test]
fn what_undo_deleted_can_be_restored_after_the_chance_to_redo_has_gone() {
    let home = Home::new([]);
    home.turn([write("made", "kept\n")]);
    home.run(&["undo"]).exited(0);
    home.turn_with(&["--yes", "--continue", "More."], [write("other", "")]);
    home.run(&["run", "--continue", "/restore made"]).exited(0);
    assert_eq!(home.read("made"), "kept\n");
}

#[test]
fn an_edit_that_was_killed_midway_is_undone_and_leaves_no_draft() {
    let (home, names) = (Home::new([]), Vec::from_iter((0..200).map(|number| format!("f{number:03}"))));
    names.iter().for_each(|name| home.write(name, "old\n"));
    home.model.script([multiedit(&Vec::from_iter(names.iter().map(|name| (name.as_str(), "old", "new"))))]);
    let running = home.start(&["run", "--yes", "Go."]);
    wait("the edit to begin", || home.read("f003") == "new\n");
    running.signal(Signal::KILL);
    running.finish();
    home.run(&["undo"]).exited(0);
    assert!(home.names() == names && names.iter().all(|name| home.read(name) == "old\n"));
}

#[test]
fn a_stale_hunk_stays_proposed_and_the_other_is_made() {
    let home = Home::new([("f", &numbered_lines())]);
    home.model.script([multiedit(&[("f", "line 1.", "ONE"), ("f", "line 9.", "NINE")])]);
    let editor = Editor::start(&home);
    editor.open("f");
    editor.say(&editor.new_session(), "Go.");
    let first = editor.event("review_requested", 0);
    editor.type_before("f", "ne 9.", "typed");
    editor.request("pairls/prompt/answer", json!({ "id": first["id"], "decision": "allow" }));
    assert_has(&editor.event("review_requested", 1)["hunks"][0]["new_text"], "NINE");
    assert_has(editor.text("f"), "ONE");
}

#[test]
fn a_commands_change_is_merged_into_unsaved_typing_and_marked() {
    let home = Home::new([("f", &numbered_lines())]).with_settings(json!({ "yolo": true }));
    home.model.script([bash("sed -i 's/line 9./NINE/' f")]);
    let editor = Editor::start(&home);
    let chat = editor.new_session();
    editor.open("f");
    editor.type_before("f", "line 1.", "mine ");
    editor.say(&chat, "Go.");
    editor.event("turn_finished", 0);
    assert_eq!(editor.text("f"), numbered_lines().replace("line 1.", "mine line 1.").replace("line 9.", "NINE"));
    assert_eq!(editor.request("pairls/review/list", json!({})).as_array().unwrap().len(), 1);
    editor.request("pairls/checkpoint/undo", json!({ "session": chat }));
    assert_eq!(editor.text("f"), numbered_lines().replace("line 1.", "mine line 1."));
}

#[test]
fn proposed_hunks_and_a_permission_are_asked_again_after_a_stop_or_a_kill() {
    let cases = [(edit("f", "one", "two"), "review_requested"), (bash("echo two > f"), "permission_requested")];
    let again = [(edit("f", "one", "two"), "review_requested"), (bash("echo two > f"), "permission_requested")];
    for ((step, prompt), is_killed) in cases.into_iter().chain(again).zip([true, true, false, false]) {
        let home = Home::new([("f", "one\n")]);
        home.model.script([step, say("Done.")]);
        let mut first = Editor::start(&home);
        let chat = first.new_session();
        first.say(&chat, "Go.");
        first.event(prompt, 0);
        let process = first.process.take().unwrap();
        if is_killed {
            process.signal(Signal::KILL)
        } else {
            first.close_input()
        }
        process.finish();

        home.run(&["run", "--yes", "--continue"]).exited(0);
        assert_eq!((&*home.read("f"), home.model.requests().len()), ("two\n", 2), "{prompt}, {is_killed}");
    }
}

#[test]
fn undo_asks_about_files_whose_author_cannot_be_known() {
    for (flag, expected) in [("--known", "two\n"), ("--all", "one\n")] {
        let home = Home::new([("edited", "one\n"), ("unknown", "one\n")]).with_settings(json!({ "sandbox": false }));
        home.turn([edit("edited", "one", "1"), bash("echo two | tee edited unknown")]);
        assert_has(home.run(&["undo"]).exited(1).stderr, "since unknown changed while");
        home.run(&["undo", flag]).exited(0);
        assert_eq!([home.read("edited"), home.read("unknown")], ["one\n", expected]);
    }
}

#[test]
fn a_hunk_that_was_reverted_with_typing_in_its_line_is_not_in_the_way_of_undo() {
    let home = Home::new([("f", &numbered_lines())]);
    home.turn([multiedit(&[("f", "line 1.", "first."), ("f", "line 9.", "ninth.")])]);
    home.write("f", home.read("f").replace("first.", "first. mine"));
    let listed = home.run(&["run", "/changes"]).stdout;
    home.run(&["run", &format!("/revert {}", listed.split('`').nth(1).unwrap())]).exited(0);
    home.run(&["undo"]).exited(0);
    assert_eq!(home.read("f"), numbered_lines().replace("line 1.", "line 1. mine"));
}

#[test]
fn the_marks_of_an_unsaved_buffer_return_with_it_and_follow_a_rename() {
    let home = Home::new([("f", "one\n")]).with_settings(json!({ "mode": "apply" }));
    home.model.script([edit("f", "one", "two")]);
    let first = Editor::start(&home);
    first.open("f");
    first.say(&first.new_session(), "Go.");
    first.event("turn_finished", 0);
    drop(first);

    let editor = Editor::start(&home);
    let titles = || {
        Vec::from_iter(
            editor
                .request("pairls/review/list", json!({}))
                .as_array()
                .unwrap()
                .iter()
                .map(|hunk| hunk["title"].clone()),
        )
    };
    assert!(titles().is_empty());
    let restored = json!({ "uri": editor.uri("f"), "languageId": "text", "version": 1, "text": "two\n" });
    editor.notify("textDocument/didOpen", json!({ "textDocument": restored }));
    assert_eq!(titles(), ["f:1"]);

    home.write("g", "two\n");
    fs::remove_file(home.project.join("f")).unwrap();
    editor.notify("textDocument/didClose", json!({ "textDocument": { "uri": editor.uri("f") } }));
    assert!(titles().is_empty());
    editor.notify(
        "workspace/didRenameFiles",
        json!({ "files": [{ "oldUri": editor.uri("f"), "newUri": editor.uri("g") }] }),
    );
    wait("the mark to follow", || titles() == ["g:1"]);
}

#[test]
fn chats_marks_and_undo_follow_a_project_that_is_renamed() {
    let mut home = Home::new([("a", "one\n")]);
    home.turn([edit("a", "one", "two")]);
    fs::rename(&home.project, home.root.join("renamed \"x\"")).unwrap();
    home.project = home.root.join("renamed \"x\"");
    assert_has(home.run(&["run", "--continue", "/changes"]).exited(0).stdout, "a:1");
    home.run(&["undo"]).exited(0);
    assert_eq!(home.read("a"), "one\n");
}

const FILES: [&str; 3] = ["a", "b", "ignored"];

/// Interleaves the agent's work, the user's, git, kills, undo and redo. The user only ever adds lines, each a new one.
#[test]
fn every_line_that_the_user_wrote_is_on_disk_or_one_command_away() {
    for seed in 0..4 {
        let (mut random, mut written) = (fastrand::Rng::with_seed(seed), Vec::new());
        let home = repository([("a", "top\n"), ("b", "top\n"), (".gitignore", "ignored\n"), ("untouched", "")]);
        home.turn([]);
        let mut save = |name: &str| {
            written.push(format!("mine {}.\n", written.len()));
            home.write(
                name,
                fs::read_to_string(home.project.join(name)).unwrap_or_default() + &written[written.len() - 1],
            );
            home.read(name)
        };
        let mut untouched = String::new();
        for step in 0..14 {
            let [file, other] = [(); 2].map(|()| FILES[random.usize(..FILES.len())]);
            let lines = [
                format!("echo {step} > {file}"),
                format!("rm -f {file}"),
                format!("mv {file} {other}"),
                "git reset -q --hard".into(),
                "git commit -qam step".into(),
            ];
            let line = &lines[random.usize(..lines.len())];
            match random.u8(..8) {
                0 | 1 => drop(save(file)),
                2 => {
                    drop(home.turn_with(
                        &["--yes", "--continue", "Go."],
                        [read(file), write(file, &format!("agent {step}\n"))],
                    ))
                }
                3 | 4 => during(&home, line, |_| untouched = save("untouched")),
                5 => during(&home, line, |running| running.signal(Signal::KILL)),
                direction => {
                    let before = home.read("untouched");
                    home.run(&[if direction == 6 { "undo" } else { "redo" }]);
                    let is_kept = before != untouched
                        || home.read("untouched").contains(before.lines().last().unwrap_or_default());
                    assert!(is_kept || direction == 7, "seed {seed}, step {step}: undo took back the user's save");
                }
            }
        }
        let on_disk = || {
            FILES
                .iter()
                .chain(&["untouched"])
                .flat_map(|name| fs::read_to_string(home.project.join(name)))
                .collect::<String>()
        };
        let mut found = on_disk();
        for command in home.run(&["run", "/restore"]).stdout.split("/restore ").skip(1) {
            let number: String = command.chars().take_while(char::is_ascii_digit).collect();
            home.run(&["run", &format!("/restore {number}")]).exited(0);
            found += &on_disk();
        }
        written.retain(|line| !found.contains(line));
        assert_eq!(written, [""; 0], "seed {seed}");
    }
}

#[test]
fn what_takes_the_place_of_something_ignored_is_undone_with_it() {
    let home = repository([(".gitignore", "data/\n*.log\n*.csv\n"), ("notes", "mine\n")]);
    home.write("data/a", "old\n");
    home.write("rows.csv", "old\n");
    let before = || home.tree().into_iter().filter(|(name, _)| !name.starts_with(".git/")).collect::<Tree>();
    let original = before();
    let lines =
        ["mv data data.old; mkdir data; echo new > data/a", "rm rows.csv", "echo new > rows.csv; mv notes notes.log"];
    home.turn(lines.map(bash));
    home.run(&["undo"]).exited(0);
    assert_eq!(before(), original);
}

#[test]
fn what_is_overwritten_through_a_new_hard_link_can_be_restored() {
    let home = repository([(".gitignore", "*.tmp\n"), ("notes", "mine\n")]);
    home.turn([bash("ln notes other.tmp; sleep 0.2; echo gone > other.tmp; rm other.tmp; touch made")]);
    let undone = home.run(&["undo"]).exited(0);
    assert_has(undone.stdout + &undone.stderr, "notes");
    assert_has(home.run(&["run", "--continue", "/restore"]).exited(0).stdout, "notes");
}
