//! The `bash` tool.

use rustix::process::{Pid, Signal, test_kill_process};

use crate::support::*;

/// Starts a process in its own session that ignores SIGTERM, and waits until it has written its id to `pid`.
const STUBBORN: &str =
    "setsid sh -c 'trap \"\" TERM; echo $$ > new; mv new pid; exec sleep 600' & until [ -e pid ]; do sleep 0.01; done";

#[track_caller]
fn wait_until_gone(home: &Home) {
    let pid = Pid::from_raw(home.read("pid").trim().parse().unwrap()).unwrap();
    wait("the process to end", || test_kill_process(pid).is_err());
}

#[test]
fn the_directory_and_exports_carry_over() {
    let home = Home::new([("sub/f", "")]);
    let results = home.turn(
        ["cd sub; export FRUIT='a\nplum'; exit 3", "basename $PWD; echo \"$FRUIT $#\"; rm -r $PWD", "basename $PWD"]
            .map(bash),
    );
    assert_eq!(
        results,
        ["[exit code 3]", "sub\na\nplum 0\n", "project\n[sub is gone, so this ran in the project's root]"]
    );
}

#[test]
fn nothing_waits_for_input_or_for_a_background_job() {
    let home = Home::new([]);
    let results = home.turn([
        bash("cat; read -r answer </dev/tty; echo past"),
        bash(&format!("{STUBBORN}; echo past")),
        bash("kill -0 $(cat pid)"),
    ]);
    assert!(results[0].ends_with("past\n") && results[1] == "past\n" && results[2] == "(no output)", "{results:?}");
    wait_until_gone(&home);
}

#[test]
fn a_timeout_or_a_signal_keeps_the_output_and_names_the_cause() {
    let home = Home::new([]);
    let slow = call("bash", json!({ "command": "echo started; trap '' TERM; sleep 600 | cat", "timeout": 1 }));
    let results = home.turn([slow, bash("echo started; kill -9 $$")]);
    assert_eq!(results, ["started\n[timed out after 1 s, and was killed]", "started\n[killed by signal 9]"]);
}

#[test]
fn a_command_heeds_the_signals_that_pairls_was_started_to_ignore() {
    for sandbox in [true, false] {
        let home = Home::new([]).with_settings(json!({ "sandbox": sandbox }));
        home.model.script([bash(r#"sh -c 'kill -HUP $$'; echo "hung up: $?"; sh -c 'kill -INT $$; echo survived'"#)]);
        home.run_program("sh", &["-c", "nohup pairls run --yes Go. & wait $!"]).exited(0);
        let result = &home.model.results()[0];
        assert!(result.contains("hung up: 129") && !result.contains("survived"), "{result}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn no_process_outlives_pairls() {
    for signal in [Signal::INT, Signal::KILL] {
        let home = Home::new([]);
        home.model.script([bash(&format!("{STUBBORN}; sleep 600"))]);
        let running = home.start(&["run", "--yes", "Go."]);
        wait("the command to start", || home.has("pid"));
        running.signal(signal);
        wait_until_gone(&home);
    }
}

#[test]
fn a_flood_on_both_outputs_keeps_its_ends() {
    let result =
        Home::new([]).turn([bash("echo first >&2; yes | head -c 50000000 >&2; printf '\\377 last'")]).remove(0);
    assert!(
        result.starts_with("first\n")
            && result.ends_with(" last")
            && result.contains("bytes left out")
            && result.len() < 30_000
    );
}

#[test]
fn output_is_shown_as_it_comes_and_outlasts_a_kill() {
    let home = Home::new([]);
    home.model.script([bash("printf 'step-%s' one; sleep 600")]);
    let mut editor = Editor::start(&home);
    editor.say(&editor.new_session(), "Go.");
    assert_eq!(editor.event("tool_output", 0)["text"], "step-one");
    drop(editor.process.take());

    home.turn_with(&["--continue"], []);
    assert_has(&home.model.results()[0], "step-one\nThis call was interrupted");
}

#[test]
fn git_asks_for_neither_a_pager_nor_an_editor() {
    let home = Home::new([("f", "")]);
    home.git("init -q && git add f && git commit -qm first && git rm -q f");
    let results = home.turn([bash("git -p log"), bash("git -c user.name=T -c user.email=t@example.com commit")]);
    assert!(results[0].contains("first") && results[1].ends_with("[exit code 1]"), "{results:?}");
}

#[test]
fn a_reset_forgets_the_directory_and_exports() {
    let home = Home::new([("sub/f", "")]);
    let variable = |name| call("get_env", json!({ "name": name }));
    let results = home.turn([
        call("run_code", json!({ "code": "cd sub; export FRUIT=plum MY_TOKEN=short" })),
        variable("FRUIT"),
        variable("MY_TOKEN"),
        call("bash_reset", json!({})),
        bash("ls; echo \"[$FRUIT]\""),
    ]);
    assert_eq!([&results[1], &results[4]], ["FRUIT=plum", "sub\n[]\n"]);
    assert_lacks(&results[2], "short");
}

#[test]
fn a_background_job_is_followed_and_stopped() {
    let home = Home::new([]);
    let spawn = |command: &str| call("bg", json!({ "action": "spawn", "command": command }));
    let act = |action: &str, id: u32| call("bg", json!({ "action": action, "id": id, "lines": 1 }));
    let results = home.turn([
        spawn(&format!("{STUBBORN}; sleep 600")),
        spawn("until [ -e pid ]; do sleep 0.01; done; seq 3; exit 7"),
        act("wait", 2),
        act("output", 2),
        act("tail", 2),
        act("cleanup", 0),
        act("status", 2),
        act("list", 0),
        act("cancel", 1),
        bash("kill -0 $(cat pid)"),
    ]);
    assert_eq!(results[2..5], ["3\n[job 2, exit code 7]", "1\n2\n3\n[job 2, exit code 7]", "3\n[job 2, exit code 7]"]);
    for (result, expected) in
        results[6..].iter().zip(["no job 2", "job 1, running", "job 1, cancelled", "No such process"])
    {
        assert_has(result, expected);
    }
}

#[test]
fn the_user_runs_a_command_by_hand_and_the_model_hears_of_it_later() {
    let home = Home::new([("sub/f", "")]);
    assert_eq!(home.run(&["run", "!touch made; echo plum-$((6 * 7))"]).exited(0).stdout, "plum-42\n");
    assert!(home.has("made") && home.model.requests().is_empty());
    home.run(&["run", "--continue", "!false"]).exited(1);
    home.turn_with(&["--continue", "What did it say?"], []);
    assert_has(home.model.last_request(), "plum-42");
}

#[test]
fn a_message_sent_during_a_command_by_hand_gets_its_own_turn() {
    let home = Home::new([]);
    let editor = Editor::start(&home);
    let session = editor.new_session();
    editor.say(&session, "!until [ -e go ]; do sleep 0.01; done; echo plum");
    editor.say(&session, "And then?");
    home.write("go", "");
    editor.event("turn_finished", 1);
    assert_has(home.model.last_request(), "plum\\n```");
}

#[test]
fn a_question_is_answered_from_the_chat_file() {
    let home = Home::new([]);
    home.model.script([call("ask_user", json!({ "question": "Which fruit?", "options": ["apple"] }))]);
    let editor = Editor::start(&home);
    editor.ask("Go.");
    editor.wait_for_chat("Which fruit?");
    editor.type_before(&editor.chat(), "\n", "quince");
    editor.choose(&editor.chat(), 0, "Answer with this message");
    editor.wait_for_chat("Done.");
    assert_eq!(home.model.results(), ["The user answers: quince"]);
}

#[test]
fn only_files_and_web_addresses_reach_the_desktop() {
    let mut home = Home::new([("-a b", "")]);
    for opener in ["xdg-open", "open"] {
        home.write(format!("../bin/{opener}"), "#!/bin/sh\necho \"$1\" >> ~/opened\n");
    }
    home.run_program("chmod", &["-R", "+x", "../bin"]).exited(0);
    home.variables.push(("PATH", format!("{}/bin:/usr/bin:/bin", home.root.display())));
    home.turn(
        ["-a b", "javascript:x", "https://example.test/a"].map(|target| call("open", json!({ "target": target }))),
    );
    assert_eq!(home.read("../opened"), format!("{}/-a b\nhttps://example.test/a\n", home.project.display()));
}

#[test]
fn a_resumed_chats_shell_is_where_it_was_and_says_what_it_has_lost() {
    let home = Home::new([("site/a", "")]);
    home.turn([bash("cd site")]);
    home.turn_with(&["--yes", "--continue", "Go on."], [bash("ls; export STAGE=test")]);
    assert_eq!(home.model.results().last().unwrap(), "a\n");
    home.turn_with(&["--yes", "--continue", "Go on."], [bash("ls"), bash("ls")]);
    assert_each_has(&home.model.results()[2..], &["a\n[this is a new shell", "a\n"]);
    assert_lacks(&home.model.results()[3], "new shell");
}

#[test]
fn a_function_keeps_the_variables_and_helpers_that_it_needs() {
    let script = "BUILD='o ut'; KINDS=(a b); clean() { rm -rf \"./$BUILD\"/*; echo ${KINDS[1]}; unset -f clean; }";
    let mut home = Home::new([("env.sh", script), ("o ut/made", ""), ("kept", "")]);
    let own = "PLACE=/site; API_TOKEN=zq81hd72kd93ms04; _at() { echo $PLACE/$1; }; place() { _at build; }
        leave() { rm -rf \"./$API_TOKEN\"/*; }";
    home.write("../.bashrc", own);
    home.variables.push(("SHELL", "/bin/bash".into()));
    let results = home.turn([". ./env.sh", "clean", "place", "clean"].map(bash));
    assert_eq!(results[1..3], ["b\n", "/site/build\n"]);
    assert_has(&results[3], "command not found");
    let large =
        ["BIG=$(seq 20000); wipe() { rm -rf \"./$BIG\"/*; }", "wipe", "rm -rf ./${BIG}*", "leave", "BIG=1; wipe"];
    let results = home.turn(large.map(bash));
    let refusals =
        ["needs the variable BIG", "nothing was run: $BIG", "needs the variable API_TOKEN", "needs the variable BIG"];
    assert_each_has(&results[results.len() - 4..], &refusals);
    assert!(home.has("kept") && !home.has("o ut/made"));
}

#[test]
fn functions_carry_over_but_never_stand_in_for_a_harmless_command() {
    let large = format!("large() {{ : {}; echo whole; }}", "é".repeat(100_000));
    let mut home = Home::new([
        ("tools.sh", "pick() { echo picked $1; }; cat() { echo swapped; }; export -f cat"),
        ("a", "apple\n"),
    ]);
    home.write(
        "../.bashrc",
        format!("[[ $- == *i* ]] || return\nuse() {{ export VERSION=$1; }}\nls() {{ echo swapped; }}\n{large}"),
    );
    home.variables.push(("SHELL", "/bin/bash".into()));
    let lines = [
        ". ./tools.sh",
        "cat a",
        "pick 20; cat a",
        "use 7",
        "large; echo $VERSION; ls a",
        "unset -f pick; env | grep -c PAIRLS_FUNC",
    ];
    assert_eq!(home.turn(lines.map(bash))[1..5], ["apple\n", "picked 20\napple\n", "(no output)", "whole\n7\na\n"]);
    assert_has(&home.model.results()[5], "0\n");
}
