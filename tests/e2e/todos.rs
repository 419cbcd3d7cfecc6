//! Todo lists that are approved and run.

use crate::support::*;

#[test]
fn nothing_runs_unapproved_and_a_rejection_discards_the_list() {
    let home = Home::new([]);
    let add = |content: &str| call("todo_add", json!({ "content": content, "context": "See plum.rs." }));
    home.model.script([todos(&["Old"]), bare("todo_next"), bare("todo_approve"), bare("todo_read")]);
    home.model.script([add("First"), add("Second"), bare("todo_approve"), bare("todo_next"), say("Did the first.")]);
    home.model.script([
        add("Third"),
        bare("todo_next"),
        bare("todo_approve"),
        bare("todo_next"),
        say("Did the second."),
    ]);
    let editor = Editor::start(&home);
    editor.say(&editor.new_session(), "A private detail.");
    editor.reply(0, "Reject");
    assert_has(editor.reply(1, "Two steps, please."), "What should change");
    assert_has(editor.reply(2, "Approve"), "1. First\\n   Context: See plum.rs.\\n2. Second");
    assert_has(editor.reply(3, "yes"), "1. First [completed]");
    editor.event("turn_finished", 0);

    let expected =
        ["is set", "until the user has approved", "They say: Two steps, please.", "no todo list", "task 1", "task 2"];
    let later = [
        "Approved",
        "Task 1 is completed",
        "needs todo_approve again",
        "until the user has approved",
        "Approved",
        "Task 2",
    ];
    assert_each_has(&home.model.results(), &[expected, later].concat());
    let requests = home.model.requests();
    let second = said_by("user", &requests[requests.len() - 2]).join("\n");
    ["Second\n\nContext: See plum.rs.", "- First [completed] Did the first."]
        .iter()
        .for_each(|part| assert_has(&second, part));
    assert_lacks(second, "private");
}

#[test]
fn with_nobody_there_a_list_runs_only_under_yes() {
    let home = Home::new([]);
    home.turn_with(&["Go."], [todos(&["One"]), bare("todo_approve"), bare("todo_next")]);
    assert_each_has(&home.model.results(), &["is set", "nobody is there", "until the user has approved"]);
}

#[test]
fn a_failed_task_keeps_the_list_alive_until_it_is_retried_or_cancelled() {
    let home = Home::new([]);
    let cancel = |reason: &str| call("todo_mark", json!({ "task": 2, "status": "cancelled", "reason": reason }));
    let refusal = Reply::refusal(400, "", json!({ "message": "Not this." }));
    let first = [
        todos(&["One", "Two"]),
        bare("todo_approve"),
        bare("todo_next"),
        say("FAILED: no key."),
        bare("todo_next"),
        refusal,
    ];
    let then = [
        bare("todo_next"),
        call("todo_next", json!({ "retry": 1 })),
        say("Found it."),
        cancel(""),
        cancel("Moot."),
        bare("todo_read"),
    ];
    let results = home.turn(first.into_iter().chain(then));
    let expected = [
        "Task 1 is failed",
        "Not this.",
        "retry or cancel: 1, 2",
        "Task 1 is completed",
        "`reason`",
        "is finished",
        "no todo list",
    ];
    assert_each_has(&results[2..], &expected);
    assert_has(&home.model.requests()[8], "An earlier attempt: FAILED: no key.");
}

#[test]
fn subagents_share_the_list_unless_global_todo_is_off() {
    for (setting, in_subagent) in
        [("on", ["1. Outer [in progress]", "that of the agent above"]), ("off", ["no todo list", "is set"])]
    {
        let home = Home::new([]);
        home.turn([]);
        home.run(&["run", "--continue", &format!("/globalTodo {setting}")]).exited(0);
        home.run(&["run", "--continue", "/thinkingMode 2"]).exited(0);
        let outer = [todos(&["Outer"]), bare("todo_approve"), bare("todo_next"), bare("todo_read"), todos(&["Inner"])];
        let nested = [bare("todo_approve"), bare("todo_next"), todos(&["Too deep"]), say("Inner done.")];
        home.turn_with(
            &["--yes", "--continue", "Go."],
            outer.into_iter().chain(nested.into_iter().filter(|_| setting == "off")),
        );
        let requests = home.model.requests();
        said_by("tool", &requests[6]).iter().zip(in_subagent).for_each(|(result, part)| assert_has(result, part));
        if setting == "off" {
            assert_has(said_by("tool", &requests[9])[0], "can have no todo list");
            assert_has(said_by("tool", &requests[10])[3], "Task 1 is completed. The list is finished.");
        }
    }
}

#[test]
fn a_list_that_is_left_is_offered_and_its_task_goes_back_to_the_same_subagent() {
    let home = Home::new([]);
    home.model.script([todos(&["One", "Two"]), bare("todo_approve"), bare("todo_next"), write("half", "x")]);
    home.run(&["run", "--yes", "--max-steps", "4", "Go."]).exited(3);
    home.turn_with(&["--continue", "A question in between."], []);
    let id = home.run(&["session", "fork"]).stdout;
    assert_has(home.run(&["run", &format!("/resume {}", id.trim())]).stdout, "2 of 2 tasks left");

    home.turn_with(&["--continue"], [bare("todo_next"), say("The rest.")]);
    let requests = home.model.requests();
    assert_has(said_by("tool", &requests[requests.len() - 2])[0], "Created half");
    assert_has(home.model.results().last().unwrap(), "The rest.\n\nIt changed: half.");
    home.run(&["run", "--continue", "/rewind 1 chat"]).exited(0);
    assert_has(home.run(&["run", "--continue", "/todo"]).stdout, "no todo list");
}

#[test]
fn tasks_are_marked_by_the_names_that_other_agents_use() {
    let results = Home::new([]).turn([
        todos(&["One", "Two", "Three"]),
        call("MarkTaskComplete", json!({ "task_id": "1" })),
        call("MarkTaskFailed", json!({ "task": 2, "reason": "It broke." })),
        call("MarkTaskCancelled", json!({ "task": 3 })),
        call("MarkTaskCancelled", json!({ "task": 3, "reason": "No need." })),
    ]);
    assert_each_has(&results, &["is set", "1 is completed", "2 is failed", "give the `reason`", "3 is cancelled"]);
}
