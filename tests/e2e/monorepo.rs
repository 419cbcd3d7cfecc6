//! Started in a repository's subfolder, pairls has what is set up at its top.

use crate::support::*;

/// Its project is `api`.
fn repository(settings: Value) -> Home {
    let mut home = Home::new([
        ("api/a", "a\n"),
        ("api/keys/k", "hunter2\n"),
        ("web/package.json", "{}"),
        ("web/src/b", "beside\n"),
        ("docs/c", "hunter2\n"),
    ]);
    home.write(".pairls/config.json", settings.to_string());
    home.git("init -q -b medlar && git add . && git commit -qm 'Plant the tree'");
    home.project.push("api");
    home
}

fn deny(permission: &str, pattern: &str) -> Value {
    json!({ "permission": permission, "pattern": pattern, "action": "deny" })
}

#[test]
fn the_tops_rules_hold_with_their_paths_and_all_else_is_read_unasked() {
    let home = repository(
        json!({ "permissions": [deny("bash", "touch *"), deny("read", "api/keys/**"), deny("*", "./docs")] }),
    );
    home.turn([
        bash("touch made"),
        read("keys/k"),
        read("../docs/c"),
        bash("cat keys/k ../docs/c"),
        write("../web/src/b", ""),
    ]);
    assert_each_has(&home.model.results(), &["denied", "denied", "denied", "denied", "`dirs.allow_write`"]);
    home.turn_with(
        &["Look."],
        [read("../web/src/b"), call("grep", json!({ "pattern": "beside|hunter", "path": ".." }))],
    );
    assert_each_has(&home.model.results(), &["beside", "web/src/b:1:beside"]);
    assert_lacks(home.model.last_request(), "hunter2");
}

#[test]
fn trust_at_the_top_holds_below_and_its_hooks_run_there() {
    let mut home =
        repository(json!({ "hooks": { "after_tool": [{ "tools": ["edit"], "command": "ls -d web \"$@\"" }] } }));
    home.project.pop();
    home.run(&["trust"]).exited(0);
    home.project.push("api");
    assert_has(&home.turn([edit("a", "a", "b")])[0], "/api/a\nweb");
}

#[test]
fn an_edit_to_a_sibling_offers_to_add_it_and_can_be_undone() {
    let home = repository(json!({})).with_settings(json!({ "mode": "apply" }));
    home.model.script([edit("../web/src/b", "beside", "within"), write("../web/new", "")]);
    let editor = Editor::start(&home);
    let session = editor.new_session();
    editor.say(&session, "Change the page.");
    let question = editor.event("question_requested", 0);
    assert_has(&question["text"], "/project/web from now on?");
    editor.reply(0, "Add it to this project");
    editor.event("turn_finished", 0);
    assert_eq!((home.read("../web/src/b").as_str(), home.has("../web/new")), ("within\n", true));
    editor.say(&session, "/undo");
    wait("the undo", || home.read("../web/src/b") == "beside\n" && !home.has("../web/new"));
}

#[test]
fn the_model_is_told_how_the_project_stands_once_and_after_the_cached_start() {
    let home = repository(json!({}));
    home.write("a", "changed\n");
    let told = || {
        home.turn_with(&["--continue", "Go on."], []);
        said_by("user", &home.model.last_request()).concat()
    };
    home.turn([]);
    let first = home.model.last_request();
    for part in ["Branch: medlar", " M a\n", "Plant the tree", "Top folders: keys"] {
        assert_has(said_by("user", &first).concat(), part);
        assert_lacks(&first["messages"][0], part.trim());
    }
    assert_eq!(told().matches("Branch: ").count(), 1);
    home.git("switch -qc quince");
    assert_has(told(), "Branch: quince");
}

#[test]
fn commit_takes_the_chats_new_files_and_names_the_others() {
    let home = repository(json!({}));
    home.write("../../.gitconfig", "[user]\nname = T\nemail = t@example.test\n");
    home.write("mine", "");
    home.write("i.py", "");
    home.turn([write("[id].py", "y = 2\n"), edit("a", "a", "b")]);
    home.model.script([say("Add the page")]);
    assert_has(
        home.run(&["run", "--yes", "--continue", "/commit"]).exited(0).stdout,
        "Left out until you stage it: i.py, mine.",
    );
    assert_has(home.model.last_request(), "y = 2");
    assert_eq!(home.run_program("git", &["status", "--short"]).stdout, "?? i.py\n?? mine\n");
}
