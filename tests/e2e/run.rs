//! `pairls run` as a command: its streams and exit status.

use std::io::Write;

use crate::support::*;

#[cfg(unix)]
#[test]
fn a_bug_is_found_fixed_and_tested() {
    let home = Home::new([("add.sh", "add() { echo $(($1 - $2)); }\n")]);
    let test = || bash(". ./add.sh; [ $(add 2 2) = 4 ] && echo passed");
    let results = home.turn([
        test(),
        call("grep", json!({ "pattern": "add" })),
        read("add.sh"),
        edit("add.sh", "-", "+"),
        test(),
    ]);
    assert_eq!([&results[0], &results[4]], ["[exit code 1]", "passed\n"]);
    assert_has(&results[1], "add.sh:1:add()");
    assert_eq!(home.names(), ["add.sh"]);
}

#[test]
fn stdout_has_the_answer_alone() {
    let home = Home::new([("a", "")]);
    let finished = home.turn_with(&["Look."], [Reply { text: "Let me see.".into(), ..read("a") }, say("Ça va 😀.")]);
    assert_eq!(finished.stdout, "Ça va 😀.\n");
    assert_has(&finished.stderr, "Let me see.\n· read a\n");
}

#[test]
fn json_is_one_numbered_event_a_line_with_the_cost() {
    let price = json!({ "scripted": { "cost": { "input": 2, "output": 10 } } });
    let home = Home::new([("a", "")]).with_settings(json!({ "provider": { "generic_openai": { "models": price } } }));
    let events = home.turn_with(&["--json", "Look."], [read("a")]).events();
    let types: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    let expected = "user_message turn_started reply_finished tool_requested tool_executed assistant_chunk reply_finished \
                    run_cost_summary turn_finished";
    assert_eq!(types.join(" "), expected);
    assert!(events.windows(2).all(|pair| pair[0]["number"].as_u64() < pair[1]["number"].as_u64()));
    assert_eq!([&events[7]["input_tokens"], &events[7]["cost_usd"]], [&json!(2000), &json!(0.006)]);
}

#[test]
fn json_ends_with_turn_finished_even_if_no_turn_starts() {
    let home = Home::new([]);
    for (arguments, code, outcome) in [(["--model=absent/x", "Hi"], 2, "failed"), (["--yes", "/help"], 0, "completed")]
    {
        let last = home.run(&[&["run", "--json"], &arguments[..]].concat()).exited(code).events().pop().unwrap();
        assert_eq!([&last["type"], &last["outcome"]], ["turn_finished", outcome]);
    }
}

#[test]
fn the_prompt_can_come_from_standard_input() {
    let home = Home::new([]);
    let mut running = home.start(&["run", "-"]);
    running.0.stdin.as_mut().unwrap().write_all("\u{FEFF}From a pipe.".as_bytes()).unwrap();
    running.finish().exited(0);
    assert_eq!(home.model.last_request()["messages"][1]["content"], "From a pipe.");
}

#[test]
fn wrong_usage_is_named() {
    let home = Home::new([]);
    assert_has(home.run(&["run"]).exited(2).stderr, "<PROMPT>");
    assert_has(home.run(&["run", " "]).exited(2).stderr, "empty");
    assert_has(home.run(&["run", "--continue", "Hi"]).exited(1).stderr, "no chats yet");
    assert_has(home.run(&["run", "--session", "../x", "Hi"]).exited(1).stderr, "no chat ../x");
    home.turn([]);
    assert_has(home.run(&["run", "--continue"]).exited(2).stderr, "no unfinished turn");
}

#[cfg(unix)]
#[test]
fn a_models_control_characters_do_not_reach_the_terminal() {
    let finished = Home::new([]).turn_with(&["Go."], [Reply { text: "\x1b[2J".into(), ..bash("echo \x1b]0;x\x07") }]);
    assert_lacks(finished.stderr, "\x1b");
}
