//! The git tools, `/commit` and `/review`, on real git.

use crate::support::*;

/// With one commit on `main`, which a repository beside it has too.
pub(crate) fn repository() -> Home {
    let home = Home::new([("a.txt", "one\ntwo\n")]);
    home.write("../.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[maintenance]\nauto = false\n");
    home.git("init -qb main; git add .; git commit -qm First; git init -qb main --bare ../origin.git");
    home.git("remote add origin ../origin.git; git push -qu origin main");
    home
}

fn output(home: &Home, line: &str) -> String {
    home.run_program("sh", &["-c", line]).exited(0).stdout
}

#[test]
fn every_tool_does_what_git_does() {
    let (home, message) = (repository(), "It's `not` $(touch run) a command");
    let steps = [
        ("checkout", json!({ "create": true, "revision": "topic" }), "Switched to a new branch"),
        ("status", json!({}), " M a.txt"),
        ("diff", json!({}), "+three"),
        ("stash", json!({ "action": "push", "message": "aside" }), "aside"),
        ("stash", json!({ "action": "pop" }), "Dropped"),
        ("add", json!({ "paths": ["a.txt"] }), ""),
        ("commit", json!({ "message": message }), "1 file changed"),
        ("log", json!({ "limit": 1 }), message),
        ("show", json!({ "revision": "main:a.txt" }), "two"),
        ("blame", json!({ "path": "a.txt", "lines": "2,2" }), ") three"),
        ("tag", json!({ "name": "v1", "message": "One" }), ""),
        ("checkout", json!({ "revision": "main" }), "main"),
        ("merge", json!({ "revision": "topic" }), "Fast-forward"),
        ("branch", json!({ "delete": true, "name": "topic" }), "Deleted branch topic"),
        ("push", json!({}), "main -> main"),
        ("fetch", json!({}), ""),
        ("pull", json!({}), "up to date"),
        ("log", json!({ "revision": "--output=leak" }), "cannot start with -"),
        ("push", json!({ "remote": "origin", "branch": "+main" }), "cannot start with -, +"),
        ("push", json!({ "force": true }), "no argument `force`"),
    ];
    home.write("a.txt", "one\nthree\n");
    let results = home.turn(steps.iter().map(|(name, arguments, _)| call(&format!("git_{name}"), arguments.clone())));
    assert_each_has(&results, &steps.map(|(.., part)| part));
    assert_eq!(output(&home, "git -C ../origin.git log -1 --format=%s; git tag"), format!("{message}\nv1\n"));
    assert_eq!(home.names(), [".git", "a.txt"]);
}

#[test]
fn looking_needs_no_leave_and_a_rule_for_bash_holds() {
    let rule = json!({ "permission": "bash", "pattern": "git push*", "action": "deny" });
    let home = repository().with_settings(json!({ "permissions": [rule] }));
    home.turn_with(&["Look."], ["git_status", "git_log", "git_diff", "git_branch"].map(bare));
    assert_each_has(&home.model.results(), &["## main", "First", "", "* main"]);
    assert_has(&home.turn([bare("git_push")])[0], "forbids it");
}

#[test]
fn a_group_of_tools_can_be_switched_off() {
    let home = repository().with_settings(json!({ "tool_visibility": { "git": false } }));
    let results = home.turn([call("tool_search", json!({ "query": "git blame" })), bare("git_status")]);
    assert_lacks(&results[0], "git_blame");
    assert_lacks(&results[1], "## main");
}

#[test]
fn commit_redrafts_until_the_user_agrees() {
    let home = repository();
    home.write("a.txt", "one\nthree\n");
    home.write("untracked", "");
    home.model.script([say("Draft only"), say("Too long"), say("```\nCount to three\n```")]);
    assert_has(home.run(&["run", "/commit"]).exited(0).stdout, "This is only a draft");
    let editor = Editor::start(&home);
    editor.say(&editor.new_session(), "/commit");
    assert_has(editor.reply(0, "shorter"), "Too long");
    assert_has(editor.event("question_requested", 1), "a.txt");
    assert_eq!(output(&home, "git log --format=%s"), "First\n");
    editor.reply(1, "Commit");
    editor.event("turn_finished", 0);
    assert_has(home.model.last_request(), "wants this changed: shorter");
    assert_eq!(output(&home, "git log --format=%s; git status -s"), "Count to three\nFirst\n?? untracked\n");
}

#[test]
fn what_the_user_did_not_mean_is_not_done() {
    let home = repository();
    home.write("日本語.txt", "");
    let steps = [
        bare("git_status"),
        call("git_stash", json!({ "action": "clear" })),
        call("git_pull", json!({ "branch": "x" })),
    ];
    assert_each_has(&home.turn(steps), &["日本語.txt", "is one of push", "needs the `remote`"]);

    home.write("a.txt", "one\nseen\n");
    let file = home.project.join("a.txt");
    home.model.script([say("Draft").after(move || std::fs::write(&file, "one\nunseen\n").unwrap())]);
    let refused = home.run(&["run", "--yes", "/commit"]).exited(1);
    assert_has(refused.stdout + &refused.stderr, "changed after the message was drafted");
}

#[test]
fn a_reviews_findings_are_diagnostics_with_fixes_that_follow_the_text() {
    let home = repository();
    let findings = json!([
        { "path": "a.txt", "line": 9, "old_string": "two", "new_string": "2", "severity": "error", "message": "Use a digit." },
        { "path": "a.txt", "line": 1, "message": "Doubtful." },
        { "path": "a.txt", "line": 1, "old_string": "nowhere", "message": "Imagined." },
    ]);
    home.model.script([bare("git_diff"), call("review_report", json!({ "findings": findings }))]);
    let editor = Editor::start(&home);
    let session = editor.new_session();
    let marked = |lines: &[u64]| {
        wait(&format!("findings at {lines:?}"), || {
            let findings = editor.diagnostics("a.txt").into_iter().filter(|found| found["source"] == "pairls review");
            findings.map(|found| found["range"]["start"]["line"].as_u64().unwrap()).eq(lines.iter().copied())
        });
    };
    editor.open("a.txt");
    editor.say(&session, "/review");
    editor.event("turn_finished", 0);
    assert_has(&home.model.results()[1], "`old_string` is not in the file");
    marked(&[1, 0]);
    editor.type_before("a.txt", "one", "zero\n");
    marked(&[2, 1]);
    let fix = editor.actions("a.txt", 2).into_iter().find(|action| action["kind"] == "quickfix").unwrap();
    assert_has(&fix["edit"]["changes"][editor.uri("a.txt")][0]["newText"], "2");
    editor.say(&session, "/review fix 1");
    marked(&[1]);
    assert_eq!(editor.text("a.txt"), "zero\none\n2\n");
    editor.say(&session, "/review dismiss all");
    marked(&[]);
}

#[test]
fn a_commit_message_is_written_for_what_is_staged_and_no_secret_is_read() {
    let home = Home::new([("staged", "one\n"), ("other", "one\n"), (".env", "KEY=1\n")]);
    home.git("init -q && git add . && git commit -qm 'Begin well'");
    [("staged", "apple\n"), ("other", "banana\n"), (".env", "KEY=cherry\n")]
        .iter()
        .for_each(|(name, text)| home.write(name, text));
    home.git("add staged .env");
    home.model.script([say("```\nSay apple\n```")]);
    assert_eq!(Editor::start(&home).request("pairls/commit/message", json!({})), "Say apple");
    let asked = home.model.last_request().to_string();
    assert_eq!(
        ["Begin well", "+apple", "banana", "cherry"].map(|part| asked.contains(part)),
        [true, true, false, false]
    );
}
