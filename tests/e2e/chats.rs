//! Naming, copying, exporting and deleting chats.

use crate::support::*;

fn latest(home: &Home, command: &str) -> String {
    home.run(&["run", "--continue", command]).exited(0).stdout
}

#[test]
fn a_small_model_names_a_chat_once_and_the_user_has_the_last_word() {
    let home = Home::new([]).with_settings(json!({ "small_model": "generic_openai/tiny" }));
    home.model.improvise(|request| (request["model"] == "tiny").then(|| say("\"Plum repairs.\"\nAs you asked.")));
    home.turn([]);
    assert_has(home.run(&["session", "list"]).stdout, "| Plum repairs |");
    latest(&home, "/title  My   own");
    latest(&home, "More.");
    assert_has(home.run(&["session", "list"]).stdout, "| My own |");
    assert_eq!(home.model.requests().len(), 3);
}

#[test]
fn a_fork_goes_its_own_way_and_outlives_its_original() {
    let home = Home::new([]);
    home.turn_with(&["First."], [delegate("Look."), say("A plum.")]);
    latest(&home, "Second.");
    let original = home.run(&["session", "export", "--json"]).stdout.parse::<Value>().unwrap()["id"].take();
    let original = original.as_str().unwrap();
    latest(&home, "/fork 2");
    latest(&home, "Other.");
    assert_eq!(said_by("user", &home.model.last_request()), ["First.", "Other."]);
    assert_lacks(home.run(&["session", "export", original]).stdout, "Other.");

    assert_has(latest(&home, &format!("/delete {original}?")), "Keep it");
    latest(&home, &format!("/delete {original}"));
    assert_has(latest(&home, "/tasks 1"), "A plum.");
    let sessions: u32 = home.database().query_row("SELECT count(*) FROM sessions", [], |row| row.get(0)).unwrap();
    assert_eq!(sessions, 2);
}

#[test]
fn an_export_has_everything_and_its_cost_on_request() {
    let priced = json!({ "provider": { "generic_openai": { "models": { "scripted": { "cost": { "input": 100, "output": 100 } } } } } });
    let home = Home::new([("f", "```\nfenced\n")]).with_settings(priced);
    let broken = Reply { breaks_off: true, ..say("Never mind") };
    home.turn([delegate("Look."), read("f"), say("A plum."), broken, say("The end.")]);
    let markdown = home.run(&["session", "export"]).exited(0).stdout;
    ["> Do the task.", "The end.", "# Subagent 1", "````\n1|```"].iter().for_each(|part| assert_has(&markdown, part));
    ["Never mind", "$"].iter().for_each(|part| assert_lacks(&markdown, part));

    let whole: Value = home.run(&["session", "export", "--json", "--include-cost"]).stdout.parse().unwrap();
    let of_subagent = whole["subagents"]["1"].as_array().unwrap().iter().find_map(|event| event["cost_usd"].as_f64());
    assert!((whole["cost"]["cost_usd"].as_f64().unwrap() / of_subagent.unwrap() - 2.0).abs() < 1e-9, "{whole}");

    latest(&home, "/export chat.md");
    assert_has(home.read("chat.md"), "Cost: generic_openai/scripted");
    assert_has(home.run(&["run", "--continue", "/export f"]).exited(1).stderr, "exists");
    assert_eq!(home.read("f"), "```\nfenced\n");
}

#[test]
fn a_message_that_is_sent_again_with_its_key_runs_once() {
    let home = Home::new([]);
    let editor = Editor::start(&home);
    let message = json!({ "session": editor.new_session(), "content": "Hello.", "key": "k" });
    let first = editor.request("pairls/session/send", message.clone());
    editor.event("turn_finished", 0);
    assert_eq!((editor.request("pairls/session/send", message), home.model.requests().len()), (first, 1));
}

#[cfg(unix)]
#[test]
fn a_row_names_the_tool_that_ran_and_what_came_of_it() {
    let home = Home::new([("f", "one\ntwo\nthree\n")]).with_settings(allow_all());
    let search = call("tool_call", json!({ "name": "grep", "arguments": { "pattern": "t" } }));
    home.model.script([
        search,
        call("read", json!({ "path": "f", "start_line": 2 })),
        bash("ls absent"),
        edit("f", "one", "1"),
    ]);
    let editor = Editor::start(&home);
    editor.ask("Go.");
    let chat = editor.wait_for_chat("Changed `f`.");
    ["`grep t`: 2 results", "`read f`: lines 2-3 of 3", "No such file or directory [exit code 2]"]
        .iter()
        .for_each(|row| assert_has(&chat, row));
}
