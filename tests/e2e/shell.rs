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
