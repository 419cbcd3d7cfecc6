//! Chats that work in a copy of the project.

use crate::support::*;

const TEXT: &str = "one\ntwo\nthree\nfour\nfive\n";

/// Starts a chat in a copy, and waits for the end of its turn.
fn work_in_copy(home: &Home, editor: &Editor, script: impl IntoIterator<Item = Reply>) -> Value {
    home.model.script(script);
    let chat = editor.say(&editor.new_session(), "/workcopy Change things.")["switch_to"].take();
    editor.request("pairls/session/subscribe", json!({ "session": chat }));
    editor.event("turn_finished", 0);
    chat
}

fn answer(editor: &Editor, chat: &Value, command: &str) -> String {
    editor.say(chat, command)["view"]["text"].as_str().unwrap().to_owned()
}

fn has_copy(editor: &Editor, chat: &Value) -> bool {
    editor.request("pairls/session/status", json!({ "session": chat }))["copy"].is_object()
}

#[test]
fn it_has_the_index_the_sandbox_and_undo_and_never_touches_the_users_files() {
    let home = Home::new([("f", TEXT), ("a.py", "def greet(): pass\n")]);
    let (editor, own) = (Editor::start(&home), home.project.join("f").display().to_string());
    editor.open("f");
    editor.type_before("f", "one", "typed\n");
    let script = [
        edit("a.py", "greet", "welcome"),
        call("codeindex_symbols", json!({ "name": "welcome" })),
        bash("cat f; echo made > new"),
        bash(&format!("sh -c 'echo x > \"$0\"' '{own}' 2>&1 | wc -l")),
    ];
    let (before, chat) = (home.tree(), work_in_copy(&home, &editor, script));
    assert_each_has(&home.model.results(), &["Edited", "a.py:1", "typed\none", "1"]);
    assert_eq!((home.tree(), editor.request("pairls/review/list", json!({}))), (before.clone(), json!([])));
    assert_has(answer(&editor, &chat, "/diff"), "- `a.py` +1 −1\n- `new` +1 −0 created");
    answer(&editor, &chat, "/revert new");
    assert_lacks(answer(&editor, &chat, "/diff"), "`new`");
    answer(&editor, &chat, "/undo");
    assert_has(answer(&editor, &chat, "/diff"), "no changes to show");
    answer(&editor, &chat, "/redo");

    drop(editor);
    let editor = Editor::start(&home);
    assert!(has_copy(&editor, &chat));
    let patch = answer(&editor, &chat, "/discard").split('`').nth(1).unwrap().to_owned();
    assert!(!has_copy(&editor, &chat) && home.tree() == before && home.read(patch).contains("+def welcome"));
    assert_eq!(editor.request("pairls/session/status", json!({ "session": chat }))["mode"], "ask");
}

#[test]
fn a_merge_becomes_hunks_over_the_present_text_and_can_be_undone() {
    let home = Home::new([("f", TEXT), ("old", "old\n")]);
    let editor = Editor::start(&home);
    editor.open("f");
    let script = [multiedit(&[("f", "one", "ONE"), ("f", "five", "FIVE")]), bash("rm old; echo new > new")];
    let chat = work_in_copy(&home, &editor, script);
    editor.type_before("f", "three", "typed ");
    editor.type_before("f", "ive", "_");
    editor.say(&chat, "/merge");
    let conflict = editor.event("review_requested", 0);
    assert_eq!(
        (&conflict["hunks"][0]["new_text"], editor.text("f")),
        (&json!("FIVE\n"), "ONE\ntwo\ntyped three\nfour\nf_ive\n".into())
    );
    editor.request("pairls/prompt/answer", json!({ "id": conflict["id"], "decision": "deny" }));
    editor.event("turn_finished", 1);
    assert_has(json!(editor.received("pairls/event")), "Merged f, new, old. Not taken in full: f.");
    let hunks = editor.request("pairls/review/list", json!({}));
    assert_eq!([0, 1, 2].map(|at| hunks[at]["fate"].clone()), [Value::Null, json!("created"), json!("deleted")]);
    assert!(
        !has_copy(&editor, &chat) && home.root.join(".local/share/pairls/chat-copies").read_dir().unwrap().count() == 0
    );

    answer(&editor, &chat, "/undo");
    assert_eq!(
        (editor.text("f"), home.names()),
        ("one\ntwo\ntyped three\nfour\nf_ive\n".into(), vec!["f".into(), "old".into()])
    );
    editor.save("f");
    home.model.script([bash("pwd")]);
    editor.say(&chat, "Where are you?");
    editor.event("turn_finished", 2);
    assert_eq!(home.model.results().last().unwrap().trim(), home.project.to_str().unwrap());
}

#[test]
fn a_branch_has_the_work_and_leaves_the_checkout_alone() {
    let home = Home::new([("f", TEXT), ("g", "g\n"), ("old", "old\n")]);
    home.git("init -qb main && git config user.name T && git config user.email t@example.com && git add . && git commit -qm one");
    home.write("f", format!("uncommitted\n{TEXT}"));
    home.write("g", "also uncommitted\n");
    let editor = Editor::start(&home);
    let chat = work_in_copy(&home, &editor, [edit("f", "five", "5"), bash("rm old; echo : > run; chmod +x run")]);
    assert_eq!(editor.say(&chat, "/branch")["view"]["fields"][0]["value"], "change-things");
    assert_has(
        editor.error_of("pairls/session/send", json!({ "session": chat, "content": "/branch main" })),
        "already exists",
    );
    assert_has(answer(&editor, &chat, "/branch work"), "Its first commit has your uncommitted changes");
    let log = home.run_program("git", &["log", "--summary", "--numstat", "--format=%s", "main..work"]).stdout;
    let expected = "Change things.\n\n1\t1\tf\n0\t1\told\n1\t0\trun\n delete mode 100644 old\n create mode 100755 run\n\
                    Add the uncommitted changes that this work builds on\n\n1\t0\tf\n";
    assert_eq!((log.as_str(), home.read("f")), (expected, format!("uncommitted\n{TEXT}")));
    home.git("diff --staged --quiet && test $(git branch --show-current) = main");
}

#[test]
fn several_models_do_one_task_and_are_compared() {
    let home = Home::new([("f", TEXT)]);
    home.model.improvise(|request| {
        let model = request["model"].as_str().unwrap();
        Some(if said_by("tool", request).is_empty() {
            write(model, "text\n")
        } else {
            say(&format!("This is {model}."))
        })
    });
    let editor = Editor::start(&home);
    let wrong = json!({ "session": editor.new_session(), "content": "/compare generic_openai/a,nobody/b Go." });
    assert_has(editor.error_of("pairls/session/send", wrong), "there is no provider `nobody`");
    let chat = editor.say(&editor.new_session(), "/compare generic_openai/a,generic_openai/b Go.")["switch_to"].take();
    let rows = until("both to end", || {
        Some(editor.say(&chat, "/compare")["view"]["rows"].take())
            .filter(|rows| rows[0] == json!(["State", "done", "done"]))
    });
    assert_eq!(rows[2], json!(["Answer", "This is a.", "This is b."]));
    assert_eq!([&rows[4], &rows[5]], [&json!(["a", "+1 −0 created", ""]), &json!(["b", "", "+1 −0 created"])]);
    assert_eq!((home.names(), home.model.requests().len()), (vec!["f".to_owned()], 4));
}

#[test]
fn a_branch_never_has_ignored_or_secret_files() {
    let home = Home::new([("f", TEXT), (".gitignore", "local\nCLAUDE.local.md\n*.csv\n")]);
    home.git("init -qb main && git config user.name T && git config user.email t@example.com && git add . && git commit -qm one");
    home.write("CLAUDE.local.md", "Speak of herons.\n");
    home.write("helper", "not committed\n");
    let editor = Editor::start(&home);
    let script = [edit("f", "five", "5"), write("local", "x\n"), bash("echo 1 > results.csv")];
    let chat = work_in_copy(&home, &editor, script);
    assert_has(home.model.last_request(), "Speak of herons.");
    assert_has(editor.error_of("pairls/session/delete", json!({ "session": chat })), "has unmerged work");
    assert_has(editor.error_of("pairls/session/send", json!({ "session": chat, "content": "/commit" })), "`/branch`");
    let said = answer(&editor, &chat, "/branch work");
    ["changes to helper", "not committed: local", "Left out: results.csv"]
        .iter()
        .for_each(|part| assert_has(&said, part));
    assert_eq!(home.run_program("git", &["diff", "--name-only", "main", "work"]).stdout, "f\n");
}

#[test]
fn a_job_ends_with_its_copy() {
    let home = Home::new([("f", TEXT)]);
    let editor = Editor::start(&home);
    let name = format!("job-of-{}", std::process::id());
    let job = call("bash", json!({ "command": format!("sh -c 'sleep 600; :' {name}"), "background": true }));
    let chat = work_in_copy(&home, &editor, [job]);
    let is_running = || !home.run_program("pgrep", &["-f", &name]).stdout.is_empty();
    wait("the job", is_running);
    answer(&editor, &chat, "/discard");
    wait("the job's end", || !is_running());
}

#[test]
fn a_run_waits_for_the_work_in_a_copy_and_a_conflict_keeps_that() {
    let home = Home::new([("f", TEXT)]);
    home.model.script([edit("f", "one", "ONE"), say("Changed it.")]);
    assert_has(home.run(&["run", "--patch", "../work.patch", "/workcopy Change things."]).stdout, "Changed it.");
    assert_has(home.read("../work.patch"), "+ONE");
    home.write("f", TEXT.replace("one", "mine"));
    let merge = home.run(&["run", "--continue", "/merge"]);
    assert_has(&merge.stdout, "somebody must decide on f");
    assert_eq!(merge.code, Some(1));
    assert_has(home.run(&["run", "--continue", "/discard"]).stdout, "is kept for 30 days");

    home.run(&["run", "/workcopy"]);
    home.model.script([write("new", "text\n"), say("Made it.")]);
    assert_has(home.run(&["run", "--continue", "--yes", "Go."]).stdout, "Made it.");
    assert_eq!(home.names(), ["f"]);
}

#[test]
fn the_projects_own_secrets_are_hidden_from_a_command_in_a_copy() {
    let home = Home::new([("f", TEXT), (".env", "PASSWORD=hunter2hunter2\n"), ("private/notes", "denied words\n")])
        .with_settings(json!({ "permissions": [{ "permission": "read", "pattern": "private/**", "action": "deny" }] }));
    let reversed = |name| {
        let program = format!("print(open('{}/' + '{name}').read()[::-1])", home.project.display());
        bash(&format!("python3 -c \"{program}\""))
    };
    work_in_copy(&home, &Editor::start(&home), ["f", ".env", "private/notes"].map(reversed));
    let results = home.model.results().concat();
    assert_has(&results, "eerht");
    ["2retnuh", "sdrow"].iter().for_each(|secret| assert_lacks(&results, secret));
}

#[test]
fn a_run_in_a_copy_is_held_to_its_schema() {
    let home = Home::new([("schema.json", r#"{ "type": "object" }"#)]);
    home.model.script([say(r#"{"done":true}"#)]);
    let run = home.run(&["run", "--schema", "schema.json", "/workcopy Report."]);
    assert_eq!((run.code, run.stdout.trim()), (Some(0), r#"{"done":true}"#));
}
