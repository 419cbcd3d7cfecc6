//! The turn and the chat: whatever happens, the history stays valid and the chat goes on.

use rustix::process::Signal;

use crate::support::*;

#[test]
fn requests_are_small_and_only_grow_at_the_end_across_restarts() {
    let home = Home::new([("a", "one\n"), ("AGENTS.md", "\u{FEFF}Use tabs.\r\n")]);
    home.turn([read("a"), edit("a", "one", "two"), bash("true")]);
    home.write("AGENTS.md", "Use spaces.\n");
    home.turn_with(&["--continue", "And now?"], []);

    let requests = home.model.requests();
    assert!(requests[0].to_string().len() < 12_000);
    assert_has(&requests[0]["messages"][0], "Use tabs.");
    for pair in requests.windows(2) {
        assert_eq!(pair[0]["tools"].to_string(), pair[1]["tools"].to_string());
        assert!(pair[1]["messages"].to_string().starts_with(pair[0]["messages"].to_string().trim_end_matches(']')));
    }
    home.turn([]);
    assert_lacks(home.model.last_request(), "And now?");
}

#[test]
fn bad_calls_go_back_to_the_model() {
    let garbled = Reply { calls: vec![("read".into(), "{\"path\": oops".into())], ..Reply::default() };
    let results =
        Home::new([("main.rs", "")]).turn([garbled, call("raed", json!({})), call("read", json!({})), read("main.r")]);
    for (result, expected) in
        results.iter().zip(["not valid JSON", "did you mean `read`?", "`path`", "did you mean main.rs?"])
    {
        assert_has(result, expected);
    }
}

#[test]
fn a_write_cut_by_the_output_limit_touches_nothing() {
    for hits_output_limit in [true, false] {
        let home = Home::new([]);
        let calls = vec![("write".into(), r#"{"path": "a", "content": "half"#.into())];
        assert_has(&home.turn([Reply { calls, hits_output_limit, ..Reply::default() }])[0], "output limit");
        assert!(!home.has("a"));
    }
}

#[test]
fn an_answer_cut_by_the_output_limit_is_continued() {
    let script = [Reply { hits_output_limit: true, ..say("First ha") }, say("lf, second half.")];
    assert_eq!(Home::new([]).turn_with(&["Go."], script).stdout, "First half, second half.\n");
}

#[test]
fn an_empty_reply_is_not_the_end_and_is_never_sent_back() {
    let home = Home::new([]);
    let thinks_only = Reply { thought: Some("Hm.".into()), ..say(" \n") };
    assert_eq!(home.turn_with(&["--yes", "Go."], [say(""), thinks_only, bash("true"), say("Here.")]).stdout, "Here.\n");

    home.model.script((0..4).map(|_| say("")));
    assert_has(home.run(&["run", "Go."]).exited(1).stderr, "empty replies");
}

#[test]
fn a_model_that_repeats_a_failing_call_is_warned_and_then_stopped() {
    let home = Home::new([]);
    home.model.script((0..50).map(|_| read("absent").and(bash("true"))));
    assert_has(home.run(&["run", "--yes", "Go."]).exited(3).stderr, "the same `read` call failed 5 times");
    assert_has(home.model.last_request(), "Do something else");
}

#[test]
fn a_message_during_a_turn_is_taken_at_the_next_step() {
    let (home, gates) = (Home::new([("a", "")]), [Gate::default(), Gate::default()]);
    home.model.script([read("a").held_by(&gates[0]), say("Finished.").held_by(&gates[1])]);
    let editor = Editor::start(&home);
    let session = editor.new_session();
    editor.say(&session, "Start.");
    for (step, message) in ["During a call.", "During the answer."].into_iter().enumerate() {
        home.model.wait_for_requests(step + 1);
        editor.say(&session, message);
        gates[step].open();
        home.model.wait_for_requests(step + 2);
        assert_eq!(home.model.last_request()["messages"].as_array().unwrap().last().unwrap()["content"], message);
    }
    assert_eq!(editor.event("turn_finished", 0)["outcome"], "completed");
    assert_eq!(editor.event("run_cost_summary", 0)["input_tokens"], 3000);
}

#[test]
fn a_cancel_stops_a_silent_model_and_the_next_message_starts_a_turn() {
    let (home, gate) = (Home::new([]), Gate::default());
    home.model.script([say("Too late.").held_by(&gate)]);
    let editor = Editor::start(&home);
    let session = editor.new_session();
    editor.say(&session, "One.");
    home.model.wait_for_requests(1);
    editor.request("pairls/session/cancel", json!({ "session": session }));
    editor.say(&session, "Two.");
    assert_eq!([0, 1].map(|turn| editor.event("turn_finished", turn)["outcome"].take()), ["cancelled", "completed"]);
    gate.open();
}

fn three_calls() -> Reply {
    bash("echo first").and(bash("echo ran >> log; echo partial; sleep 600")).and(write("third", "3"))
}

#[test]
fn after_an_interrupt_each_call_has_one_result() {
    let home = Home::new([]);
    home.model.script([three_calls()]);
    let running = home.start(&["run", "--yes", "Go."]);
    wait("the second call", || home.has("log"));
    running.signal(Signal::INT);
    running.finish().exited(130);

    home.turn_with(&["--continue", "Go on."], []);
    let results = home.model.results();
    assert!(results[0] == "first\n" && results[1..].iter().all(|result| result.contains("interrupted")), "{results:?}");
    assert!(!home.has("third"));
}

#[test]
fn after_a_kill_only_the_call_that_never_started_is_run() {
    let home = Home::new([]);
    home.model.script([three_calls()]);
    let running = home.start(&["run", "--yes", "Go."]);
    wait("the second call", || home.has("log") && !home.read("log").is_empty());
    assert_has(home.run(&["run", "--continue", "Me too."]).exited(1).stderr, "in use");
    running.signal(Signal::KILL);
    running.finish();

    home.turn_with(&["--yes", "--continue"], []);
    assert_has(&home.model.results()[1], "may have taken effect");
    assert_eq!([home.read("log"), home.read("third")], ["ran\n", "3"]);
}

#[test]
fn several_processes_can_start_on_a_new_database_at_once() {
    let home = Home::new([]);
    let running: Vec<_> = (0..6).map(|number| home.start(&["run", &format!("Chat {number}")])).collect();
    for process in running {
        process.finish().exited(0);
    }
    assert_eq!(home.run(&["run", "/resume"]).stdout.matches("/resume ").count(), 6);
}
