//! `pairls run` between other programs: piped input, and answers for a program to read.

use std::io::Write;

use crate::support::*;

#[test]
fn piped_input_goes_with_the_prompt_and_mentions_nothing() {
    let home = Home::new([("a", "apple\n")]);
    home.run_program("sh", &["-c", "echo 'disk full @a' | pairls run Explain."]).exited(0);
    let said = said_by("user", &home.model.last_request()).concat();
    assert_has(&said, "Explain.\n\nFrom standard input:\n```\ndisk full @a\n```");
    assert_lacks(said, "apple");
    home.run_program("sh", &["-c", "echo 'disk full' | pairls run /simplify"]).exited(0);
    assert_has(home.model.last_request(), "disk full");
}

#[test]
fn a_silent_pipe_is_given_up_unless_it_is_to_be_waited_for() {
    let home = Home::new([]);
    let (mut patient, mut hasty) = (home.start(&["run", "Wait.", "-"]), home.start(&["run", "Go."]));
    hasty.exit_code();
    assert_has(hasty.finish().exited(0).stderr, "silent for 3 s");
    patient.0.stdin.as_mut().unwrap().write_all(b"late").unwrap();
    patient.finish().exited(0);
    assert_has(home.model.last_request(), "late");
}

#[test]
fn json_ends_with_the_answer() {
    let home = Home::new([("a", "")]);
    let events = home.turn_with(&["--json", "Count."], [say("Let me see.").and(read("a")), say("Seven.")]).events();
    assert_eq!(events.last().unwrap()["answer"], "Seven.");
}

#[test]
fn a_schema_has_the_model_try_again_and_lets_nothing_else_out() {
    let home =
        Home::new([("s.json", r#"{"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}"#)]);
    let script = [say("Seven."), say(r#"{"n": "7"}"#), say("Here:\n```json\n{ \"n\": 7 }\n```")];
    assert_eq!(home.turn_with(&["--schema", "s.json", "Count."], script).stdout, "{\"n\":7}\n");
    assert_has(home.model.last_request(), "at `/n`");
    home.model.improvise(|_| Some(say("No.")));
    assert_eq!(home.run(&["run", "--schema", "s.json", "Count."]).exited(3).stdout, "");
    assert_has(home.run(&["run", "--schema", r#"{"type": 7}"#, "Count."]).exited(2).stderr, "--schema");
}

#[test]
fn a_script_is_told_of_denied_calls_a_misspelled_command_and_a_failed_check() {
    let home = Home::new([]);
    assert_has(home.turn_with(&["Go."], [bash("touch a")]).stderr, "this run cannot ask; `--mode auto`");
    assert_has(home.run(&["udno"]).exited(2).stderr, "did you mean `undo`?");
    assert_has(home.run(&["Explain this project."]).exited(2).stderr, "needs a terminal");
    assert_has(home.run(&["run", "--model", "absent/x", "/config check"]).exited(1).stderr, "absent");
}
