//! Subagents, the built-in agents, and the ways into and out of plan mode.

use rustix::process::Signal;

use crate::support::*;

fn in_background(task: &str) -> Reply {
    call("new_task", json!({ "task": task, "background": true }))
}

#[test]
fn a_subagent_starts_fresh_and_reports_all_that_was_changed_under_it_as_one_checkpoint() {
    let home = Home::new([]);
    let concludes = call("tool_call", json!({ "name": "task_complete", "arguments": { "summary": "Inner plum." } }));
    let script = [delegate("Outer."), delegate("Inner."), delegate("Too deep."), bash("echo x > inner"), concludes];
    let script = script.into_iter().chain([write("outer", "x"), say("Outer plum."), say("All done.")]);
    let finished = home.turn_with(&["--yes", "--effort", "serious", "A private detail."], script);

    let requests = home.model.requests();
    assert_lacks(&requests[1], "A private detail.");
    assert_has(said_by("tool", &requests[3])[0], "do the work yourself");
    assert_eq!(said_by("tool", &requests[5]), ["Inner plum.\n\nIt changed: inner."]);
    assert_eq!(home.model.results(), ["Outer plum.\n\nIt changed: inner, outer."]);
    assert_eq!(finished.stdout, "All done.\n");
    assert_has(finished.stderr, "\n    [1.1] · bash echo x > inner\n");
    assert_has(home.run(&["run", "--continue", "/tasks 1.1"]).stdout, "echo x > inner");
    assert_eq!(home.run(&["session", "list"]).stdout.lines().count(), 3);
    home.run(&["undo"]).exited(0);
    assert_eq!(home.tree(), tree([]));
}

#[test]
fn a_subagents_prompts_reach_the_user_and_its_steps_the_chat_file() {
    let home = Home::new([]);
    home.model.script([delegate("Make it."), bash("touch made"), say("Made.")]);
    let editor = Editor::start(&home);
    editor.ask("Go.");
    let chat = editor.wait_for_chat("subagent 1 (general) asks");
    assert_has(chat, "- Subagent 1, working, 1100 tokens: `general: Make it.`\n  - `bash touch made` …");
    editor.execute("pairls.allow", json!([]));
    editor.wait_for_chat("Subagent 1, done");
    assert!(home.has("made"));
}

#[test]
fn a_subagent_may_do_no_more_than_its_parent() {
    let fenced = json!({ "tools": ["new_task", "bash"], "permissions": [{ "permission": "bash", "pattern": "touch *", "action": "deny" }] });
    let home = Home::new([]).with_settings(json!({ "agent": { "fenced": fenced } }));
    let script =
        || [call("new_task", json!({ "task": "Try.", "agent": "general" })), bash("touch a").and(write("b", "x"))];
    for (agent, refusals) in [("plan", ["read-only", "read-only"]), ("fenced", ["forbids it", "no tool `write`"])] {
        home.turn_with(&["--yes", "--agent", agent, "Go."], script());
        let requests = home.model.requests();
        said_by("tool", &requests[requests.len() - 2])
            .iter()
            .zip(refusals)
            .for_each(|(said, part)| assert_has(said, part));
    }
    assert_eq!(home.tree(), tree([]));
}

#[test]
fn an_agent_has_its_prompt_and_its_own_model() {
    let home = Home::new([]).with_settings(json!({ "agent": { "explore": { "model": "generic_openai/quick" } } }));
    home.turn_with(
        &["--agent", "rust-coder", "Go."],
        [call("new_task", json!({ "task": "Find.", "agent": "explore" }))],
    );
    let requests = home.model.requests();
    assert_has(&requests[0], "cargo clippy");
    assert_has(&requests[1], "Your job is to find things");
    assert_eq!(requests.iter().map(|request| &request["model"]).collect::<Vec<_>>(), ["scripted", "quick", "scripted"]);
}

#[test]
fn a_turn_waits_for_its_background_subagents_and_their_edits_are_not_credited_twice() {
    let (home, has_begun) = (Home::new([("f", "one\n")]), Gate::default());
    let started = home.project.join("started");
    let edits = edit("f", "one", "two").after(move || wait("the parent's command", || started.exists()));
    home.model.cast([("Edit it.", vec![edits, write("../project/go", "x"), say("Edited, plum.").held_by(&has_begun)])]);
    let waits = bash("touch started; while [ ! -e go ]; do sleep 0.01; done; sleep 0.2");
    let gate = has_begun.clone();
    home.turn([
        in_background("Edit it."),
        waits,
        bare("list_tasks"),
        say("Early.").after(move || gate.open()),
        say("Late."),
    ]);
    assert_has(&home.model.results()[2], "1 (general) is working: Edit it.");
    assert_has(said_by("user", &home.model.last_request()).last().unwrap(), "Subagent 1 has finished.\nEdited, plum.");
    home.run(&["undo"]).exited(0);
    assert_eq!(home.tree(), tree([("f", "one\n")]));
}

#[test]
fn a_background_subagent_is_waited_for_cancelled_and_resumed() {
    let (home, gate) = (Home::new([]), Gate::default());
    let (asked, has_asked) = (gate.clone(), gate);
    let silent = Reply { breaks_off: true, then_pings: true, ..say("Hm") }.after(move || asked.open());
    home.model.cast([("Slow.", vec![silent, say("Second try.")])]);
    let wait_for = |arguments| call("wait_tasks", arguments);
    let results = home.turn([
        in_background("Slow."),
        wait_for(json!({ "timeout": 0 })).held_by(&has_asked),
        call("cancel_task", json!({ "id": 1 })),
        wait_for(json!({ "ids": ["1"] })),
        wait_for(json!({ "ids": ["7"] })),
    ]);
    let expected = ["is working", "is working", "was interrupted", "Second try.", "no subagent 7"];
    results.iter().zip(expected).for_each(|(result, part)| assert_has(result, part));
}

#[test]
fn an_interrupted_subagent_goes_on_when_resumed_and_is_reported_when_not() {
    for message in [None, Some("Something else.")] {
        let home = Home::new([]);
        home.model.script([
            delegate("Long.").and(write("after", "x")),
            write("first", "x"),
            bash("touch began; sleep 600"),
        ]);
        let running = home.start(&["run", "--yes", "Go."]);
        wait("the command", || home.has("began"));
        running.signal(Signal::INT);
        running.finish().exited(130);

        let arguments: Vec<_> = ["--yes", "--continue"].into_iter().chain(message).collect();
        home.turn_with(&arguments, [say("Plum.")]);
        let (last, results) = (home.model.last_request(), home.model.results());
        assert_eq!(home.has("after"), message.is_none());
        if message.is_none() {
            assert_eq!(results[0], "Plum.\n\nIt changed: began, first.");
        } else {
            assert!(results.iter().all(|result| result.contains("interrupted")), "{results:?}");
            assert_has(last, "Subagent 1 was interrupted.\\nIt changed: began, first.");
        }
    }
}

#[test]
fn only_the_user_ends_a_plan_mode_that_they_chose() {
    let home = Home::new([]);
    let exit = || call("plan_exit", json!({ "plan": "Write f." }));
    let results = home.turn([bare("plan_enter"), write("f", "1"), exit(), write("g", "1")]);
    assert_has(&results[1], "read-only");
    home.turn_with(&["--yes", "--agent", "plan", "Go."], [exit(), write("f", "1")]);
    assert_eq!(home.tree(), tree([("g", "1")]));

    home.model.script([exit(), write("f", "1"), exit(), write("f", "2")]);
    let editor = Editor::start(&home);
    let session = editor.new_session();
    editor.say(&session, "/agent plan");
    editor.say(&session, "Go.");
    assert_has(editor.reply(0, "Add a test."), "Write f.");
    editor.reply(1, "Go ahead, and apply edits for later review");
    editor.event("turn_finished", 0);
    assert_has(&home.model.results()[0], "The user says: Add a test.");
    assert_eq!(home.read("f"), "2");
}

#[test]
fn a_subagent_that_admits_failure_is_not_shown_as_done() {
    let home = Home::new([]);
    let script = [
        delegate("One."),
        say("**FAILED**: no such file."),
        delegate("Two."),
        say("FAILED_LOGINS is 3. Nothing FAILED."),
    ];
    let events = home.turn_with(&["--json", "Go."], script).events();
    let ends = events.iter().filter(|event| event["type"] == "subagent_finished");
    assert_eq!(ends.map(|event| &event["outcome"]).collect::<Vec<_>>(), ["failed", "completed"]);
    assert_has(&home.model.results()[0], "no such file");
    let tasks = home.run(&["run", "--continue", "/tasks"]).stdout;
    let listed: Vec<_> = tasks.lines().filter(|line| line.contains(" has ")).map(str::to_owned).collect();
    assert_each_has(&listed, &["has finished", "has failed"]);
    assert_has(home.turn_with(&["Go."], [delegate("One."), say("FAILED")]).stderr, "[1] failed");
}
