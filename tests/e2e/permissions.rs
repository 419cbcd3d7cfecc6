//! Rules and prompts.

use crate::support::*;

fn rules(rules: &[(&str, &str, &str)]) -> Value {
    let rule = |(action, permission, pattern): &(_, _, _)| json!({ "permission": permission, "pattern": pattern, "action": action });
    json!({ "permissions": rules.iter().map(rule).collect::<Vec<_>>() })
}

#[test]
fn with_nobody_to_ask_only_reading_goes_through() {
    let home = Home::new([("f", "one\n")]);
    home.write("../outside", "private");
    home.turn_with(&["Go."], [read("f"), edit("f", "one", "two"), bash("touch made"), read("../outside")]);
    let results = home.model.results();
    assert!(
        results[0] == "1|one\n" && results[1..].iter().all(|result| result.contains("nobody is there")),
        "{results:?}"
    );
    assert_eq!((home.names(), home.read("f")), (vec!["f".to_owned()], "one\n".to_owned()));
}

#[test]
fn each_part_of_a_command_needs_its_own_rule() {
    let home = Home::new([]).with_settings(rules(&[("allow", "bash", "echo *"), ("allow", "bash", "grep *")]));
    let commands = ["echo 'a|b' 2>&1 | grep 'a|b'", "echo && touch x", "echo\ntouch x", "echo $(touch x)", "echo > x"];
    home.turn_with(&["Go."], commands.map(bash));
    let results = home.model.results();
    for (result, expected) in
        results.iter().zip(["a|b", "run `touch x`,", "run `touch x`,", "run `touch x`,", "run `> x`,"])
    {
        assert_has(result, expected);
    }
    assert!(!home.has("x"));
}

#[test]
fn denials_and_path_guards_hold_under_yes() {
    let home = Home::new([("f", "")]).with_settings(rules(&[
        ("deny", "edit", "**"),
        ("allow", "edit", "src/**"),
        ("deny", "bash", "rm *"),
    ]));
    std::fs::create_dir(home.project.join("src")).unwrap();
    std::os::unix::fs::symlink(&home.root, home.project.join("src/out")).unwrap();
    let writes = ["src/a", "b", "src/../c", "src/out/d"].map(|path| write(path, "x"));
    home.turn(writes.into_iter().chain(["true && /bin/rm f", "sh -c 'rm f'"].map(bash)));
    assert!(home.has("src/a") && !home.has("../d"));
    assert_eq!(home.names(), ["f", "src"]);
}

#[test]
fn a_secret_file_reaches_the_model_by_no_file_tool() {
    let home = Home::new([(".env", "KEY=hunter2\n"), (".env.example", "KEY=example\n")]);
    for link in ["innocent", "AGENTS.md"] {
        std::os::unix::fs::symlink(".env", home.project.join(link)).unwrap();
    }
    let search = call("grep", json!({ "pattern": "KEY" }));
    let results =
        home.turn([read(".env"), read("innocent"), edit(".env", "KEY=hunter", "x"), write(".env", ""), search]);
    assert_eq!(results[4], ".env.example:1:KEY=example\n");

    let editor = Editor::start(&home);
    editor.open(".env");
    editor.execute("pairls.ask", json!([".env", 1, 1, "What is this?"]));
    editor.wait_for_chat("AGENTS.md is left out");
    editor.wait_for_chat("Done.");
    assert_lacks(Value::from(home.model.requests()), "hunter2");
}

#[test]
fn what_aiignore_lists_is_unread() {
    let home =
        Home::new([(".aiignore", "\u{FEFF}private/\r\n"), ("private/deep/a", "hunter2\n"), ("public", "hunter\n")]);
    let results = home.turn([read("private/deep/a"), call("grep", json!({ "pattern": "hunter" }))]);
    assert!(results[0].contains("denied") && results[1] == "public:1:hunter\n", "{results:?}");
}

#[test]
fn a_secret_variable_reaches_neither_the_model_nor_the_log_and_its_mask_no_file() {
    let (mut home, secret) = (Home::new([]), "made-up-s3cr3t");
    home.variables.push(("DEPLOY_TOKEN", secret.into()));
    let script =
        [bash("printf made-up-; sleep 0.1; printf s3cr; echo 3t; env"), write("f", "token = [redacted DEPLOY_TOKEN]")];
    home.turn_with(&["--yes", &format!("Use {secret}.")], script);
    let results = home.model.results();
    assert!(
        results[0].starts_with("[redacted DEPLOY_TOKEN]\n")
            && results[1].contains("is a placeholder for a hidden secret")
            && !home.has("f")
    );
    assert_lacks(Value::from(home.model.requests()), secret);
    home.run_program("grep", &["-r", secret, ".."]).exited(1);
}

#[test]
fn the_first_answer_counts_and_a_reason_reaches_the_model() {
    let home = Home::new([]);
    home.model.script([bash("touch no"), bash("echo x >> yes"), bash("echo x >> yes")]);
    let editor = Editor::start(&home);
    editor.say(&editor.new_session(), "Go.");

    let asked = editor.event("permission_requested", 0);
    assert_eq!([&asked["permission"], &asked["command"]], ["bash", "touch no"]);
    assert_eq!(
        editor.error_of("pairls/prompt/answer", json!({ "id": asked["id"], "text": "y" }))["data"]["kind"],
        "invalid"
    );
    editor.request("pairls/prompt/answer", json!({ "id": asked["id"], "decision": "deny", "reason": "Not here." }));
    assert_eq!(
        editor.error_of("pairls/prompt/answer", json!({ "id": asked["id"], "decision": "allow" }))["data"]["kind"],
        "not_found"
    );
    editor.request(
        "pairls/prompt/answer",
        json!({ "id": editor.event("permission_requested", 1)["id"], "decision": "always" }),
    );

    editor.event("turn_finished", 0);
    assert_has(&home.model.results()[0], "Not here.");
    assert_eq!((home.has("no"), home.read("yes").as_str()), (false, "x\nx\n"));
}

#[test]
fn a_plain_editor_answers_by_command_or_code_action() {
    let home = Home::new([("f", "")]);
    home.model.script([bash("touch no"), bash("cat; touch yes"), bash("touch never")]);
    let editor = Editor::start(&home);
    editor.ask("Go.");
    let asks_about =
        |command| wait(command, || Value::from(editor.diagnostics(&editor.chat())).to_string().contains(command));

    asks_about("touch no");
    assert_has(&editor.actions("f", 0)[0]["title"], "Deny");
    editor.execute("pairls.deny", json!([]));
    asks_about("cat; touch yes");
    editor.choose("f", 0, "Allow");
    asks_about("touch never");
    editor.execute("pairls.cancel", json!([]));

    editor.wait_for_chat("Cancelled");
    assert!(editor.diagnostics(&editor.chat()).is_empty());
    assert_eq!(home.names(), ["f", "yes"]);
}

#[test]
fn always_shows_a_rule_that_outlasts_a_restart_until_it_is_removed() {
    let home = Home::new([]);
    home.model.script([bash("cargo test foo --help")]);
    let editor = Editor::start(&home);
    editor.say(&editor.new_session(), "Go.");
    assert_eq!(editor.answer(0, "always")["always"], json!(["allow bash cargo test *"]));
    editor.event("turn_finished", 0);

    let why = |command: &str| home.run(&["run", &format!("/permissions why {command}")]).stdout;
    assert_has(why("cargo test bar"), "the user has approved `allow bash cargo test *`");
    assert_has(why("cargo publish"), "| ask ");
    assert_has(home.run(&["run", "/permissions"]).stdout, "| 1   | allow bash cargo test * |");
    home.run(&["run", "/permissions remove 1"]).exited(0);
    assert_has(why("cargo test bar"), "| ask ");
    assert!(home.names().is_empty());
}

#[test]
fn an_expired_permission_stops_the_turn_which_can_be_resumed() {
    let home = Home::new([]).with_settings(json!({ "permission_timeout_secs": 1 }));
    home.model.script([bash("touch again")]);
    let editor = Editor::start(&home);
    let session = editor.new_session();
    editor.say(&session, "Go.");
    assert_eq!(editor.event("turn_finished", 0)["outcome"], "limited");
    assert_eq!(
        (editor.event("permission_replied", 0)["decision"].as_str(), home.model.requests().len()),
        (Some("deny"), 1)
    );

    let home = home.with_settings(json!({ "permission_timeout_secs": 0 }));
    editor.event("permission_requested", 1);
    editor.request("pairls/session/resume", json!({ "session": session }));
    assert_eq!(editor.answer(2, "allow").get("timeout_secs"), None);
    editor.event("turn_finished", 1);
    assert_eq!(home.names(), ["again"]);
}

#[test]
fn one_answer_covers_the_rest_of_a_refactor() {
    let home = Home::new([]);
    home.model.script((0..20).map(|number| write(&format!("f{number}"), "x\n")));
    let editor = Editor::start(&home);
    let session = editor.new_session();
    editor.say(&session, "Go.");
    editor.request(
        "pairls/prompt/answer",
        json!({ "id": editor.event("review_requested", 0)["id"], "decision": "always" }),
    );
    editor.event("turn_finished", 0);
    assert_eq!(editor.request("pairls/session/status", json!({ "session": session }))["mode"], "apply");
    assert_eq!(
        (home.names().len(), editor.request("pairls/review/list", json!({})).as_array().unwrap().len()),
        (20, 19)
    );
}

#[test]
fn plan_mode_changes_nothing_even_under_yes_and_still_searches() {
    let home = Home::new([("f", "apple\n")]);
    let script = [
        edit("f", "apple", "x"),
        bash("sed -i s/apple/x/ f"),
        bash("cat > f"),
        call("bg", json!({ "action": "spawn", "command": "rm f" })),
        bash("grep -r apple ."),
    ];
    home.turn_with(&["--yes", "--agent", "plan", "Go."], script);
    let results = home.model.results();
    assert!(
        results[..4].iter().all(|result| result.contains("read-only")) && results[4] == "./f:apple\n",
        "{results:?}"
    );
    assert_has(home.model.last_request(), "You are read-only for now");
    assert_eq!(home.tree(), tree([("f", "apple\n")]));

    home.run(&["run", "--continue", "/agent general"]).exited(0);
    home.turn_with(&["--yes", "--continue", "Now do it."], [edit("f", "apple", "x")]);
    assert_has(home.model.last_request(), "no longer applies, nor do its limits");
    assert_eq!(home.read("f"), "x\n");
}

#[test]
fn an_agents_rules_follow_the_general_ones() {
    let mut settings = rules(&[("deny", "edit", "*")]);
    settings["agent"] = json!({ "writer": rules(&[("allow", "edit", "*.md")]) });
    let home = Home::new([]).with_settings(settings);
    home.turn([write("general.md", "")]);
    home.turn_with(&["--agent", "writer", "Go."], [write("a.md", ""), write("a.rs", "")]);
    assert_eq!(home.names(), ["a.md"]);
    assert_has(home.run(&["run", "--agent", "writter", "Go."]).exited(2).stderr, "code-review, writer");
}

#[test]
fn yolo_mode_and_dirs_are_remembered_for_the_project_alone() {
    let mut home = Home::new([("../other/f", "")]);
    for command in ["/mode apply", "/dirs add ~/extra", "/yolo"] {
        home.run(&["run", command]).exited(0);
    }
    home.turn_with(&["Go."], [bash("touch yolo")]);
    home.run(&["run", "/yolo"]).exited(0);
    home.turn_with(&["Go."], [bash("touch asked"), write("applied", ""), write("../extra/f", "")]);
    assert!(home.names() == ["applied", "yolo"] && home.has("../extra/f"));

    home.project = home.root.join("other");
    home.turn_with(&["Go."], [write("applied", "")]);
    assert_eq!(home.names(), ["f"]);
}
