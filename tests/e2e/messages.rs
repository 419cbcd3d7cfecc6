//! What goes to the model with a message, and the commands that show what pairls works with.

use crate::support::*;

#[test]
fn mentions_attach_files_lines_and_definitions_but_no_secret() {
    let source = "import os\n\ndef total(items):\n    return sum(items)\n\ndef other():\n    pass\n";
    let home = Home::new([("a.py", source), ("my notes", "one\ntwo\nthree\n"), (".env", "def leak(): hunter2")]);
    home.turn_with(&["See @total, @\"my notes:2\", @.env and @leak; mail me@a.py."], []);
    let sent = home.model.last_request()["messages"][1].to_string();
    ["a.py:3", "return sum(items)", "two"].iter().for_each(|part| assert_has(&sent, part));
    ["def other", "three", "hunter2"].iter().for_each(|part| assert_lacks(&sent, part));
}

#[test]
fn a_plain_editor_offers_to_fix_another_servers_diagnostic() {
    let home = Home::new([("a.py", "x = y\n")]);
    let editor = Editor::start(&home);
    editor.open("a.py");
    let range = json!({ "start": { "line": 0, "character": 4 }, "end": { "line": 0, "character": 5 } });
    let context = json!({ "diagnostics": [{ "range": range, "message": "y is undefined" }] });
    let actions = editor.request(
        "textDocument/codeAction",
        json!({ "textDocument": { "uri": editor.uri("a.py") }, "range": range, "context": context }),
    );
    editor.request("workspace/executeCommand", actions[0]["command"].clone());
    editor.wait_for_chat("Done.");
    ["x = y", "y is undefined"].iter().for_each(|part| assert_has(home.model.last_request(), part));
}

#[cfg(unix)]
#[test]
fn a_chat_goes_on_behind_another_in_a_plain_editor() {
    let home = Home::new([]);
    home.model.script([bash("touch first"), say("Second chat.")]);
    let editor = Editor::start(&home);
    editor.ask("One.");
    editor.wait_for_chat("Allow this?");
    editor.ask("/new");
    editor.ask("Two.");
    assert_has(editor.wait_for_chat("Second chat."), "Another chat waits for you");
    editor.execute("pairls.allow", json!([]));
    wait("the first chat's command", || home.has("first"));
}

#[cfg(unix)]
#[test]
fn an_editor_from_the_desktop_gets_the_login_shells_variables() {
    let profile = "echo Welcome; until [ -e ~/started ]; do sleep 0.01; done; export FRUIT=plum GENERIC_OPENAI_API_KEY=from-the-profile";
    let mut home = Home::new([("../.bash_profile", profile)]);
    home.variables.push(("SHELL", "/bin/bash".into()));
    home.model.script([bash("echo $FRUIT")]);
    let editor = Editor::start(&home);
    home.write("../started", "");
    editor.ask("Go.");
    editor.wait_for_chat("Done.");
    assert_eq!(home.model.results(), ["plum\n"]);
    assert_has(home.model.last_head(), "from-the-profile");
}

#[test]
fn an_image_that_cannot_be_sent_is_replaced_by_a_note() {
    let home = Home::new([]);
    let editor = Editor::start(&home);
    let session = editor.new_session();
    editor.request("pairls/session/send", json!({ "session": session, "content": "Look.", "images": ["aGk="] }));
    assert_has(editor.event("agent_notice", 0), "Image 1 is left out: it is no PNG");
    home.model.wait_for_requests(1);
    assert_has(home.model.last_request(), "Image 1 is left out");
    assert_has(
        editor.error_of("pairls/session/send", json!({ "session": session, "content": "Look.", "images": ["?"] })),
        "not base64",
    );
}

#[test]
fn settings_are_shown_without_keys_and_can_be_saved_and_brought_back() {
    let home = Home::new([]).with_settings(json!({ "provider": { "openai": { "options": { "apiKey": "short" } } } }));
    let (run, before) = (|command: &str| home.run(&["run", command]).exited(0).stdout, home.read(home.settings_file()));
    assert_lacks(run("/config show") + &home.run(&["config", "show"]).stdout, "short");
    assert_has(run("/init config"), "left as it is");
    run("/config save");
    std::fs::remove_file(home.settings_file()).unwrap();
    run("/init config");
    assert_has(home.run(&["config", "check"]).stdout, "settings  no problems");
    let listed = run("/config list");
    run(listed[listed.find("/config restore").unwrap()..].trim_end_matches([' ', '|', '\n']));
    assert_eq!((home.read(home.settings_file()), run("/config list").matches("restore").count()), (before, 2));
}

#[cfg(unix)]
#[test]
fn a_hidden_tool_is_neither_offered_nor_run_and_the_todo_list_is_kept() {
    let home = Home::new([]);
    home.run(&["run", "/tools hide bash"]).exited(0);
    let results = home
        .turn([bash("ls"), call("todo_write", json!({ "todos": [{ "content": "Prune", "status": "in_progress" }] }))]);
    assert_has(&results[0], "there is no tool `bash`");
    let shown = |command| home.run(&["run", "--continue", command]).exited(0).stdout;
    assert_lacks(shown("/debug prompt").lines().last().unwrap(), "bash");
    for (command, part) in
        [("/todo", "1. Prune [in progress]"), ("/status", "generic_openai/scripted"), ("/perf", "Engine started")]
    {
        assert_has(shown(command), part);
    }
}

#[test]
fn setup_gives_neovim_a_plugin_that_loads() {
    let home = Home::new([]);
    home.run(&["setup", "neovim", "--yes"]).exited(0);
    assert!(home.has("../.local/share/nvim/site/pack/pairls/start/pairls/lua/pairls/init.lua"));
    assert_has(home.run(&["setup", "neovim"]).exited(0).stdout, "already");
}

#[test]
fn mentions_past_the_twentieth_are_left_out_with_a_warning() {
    let home = Home::new([]);
    (1..=21).for_each(|number| home.write(format!("f{number}.txt"), format!("text-{number}.")));
    let message: String = (1..=21).map(|number| format!("@f{number}.txt ")).collect();
    assert_has(home.turn_with(&[&message], []).stderr, "20");
    assert_has(home.model.last_request(), "text-20.");
    assert_lacks(home.model.last_request(), "text-21.");
}

#[test]
fn tools_are_hidden_and_shown_from_a_list() {
    let home = Home::new([]);
    let editor = Editor::start(&home);
    let session = editor.new_session();
    let commands = |line| editor.say(&session, line)["view"]["choices"].to_string();
    assert_has(commands("/tools hide"), "\"/tools hide calculator\"");
    editor.say(&session, "/tools hide calculator");
    assert_lacks(commands("/tools hide"), "calculator");
    assert_has(commands("/tools show"), "\"/tools show calculator\"");
}
