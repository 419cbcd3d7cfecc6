//! No secret reaches a command that should not have it, or the model. Every one here is a decoy.
#![cfg(target_os = "linux")]

use crate::support::*;

const DOTENV: &str = "STRIPE_SECRET=plum-DECOY-0123\nMODE=development\n";

fn assert_nothing_sent(home: &Home) {
    assert_lacks(json!(home.model.requests()), "DECOY");
}

#[test]
fn the_users_keys_are_hidden_even_under_yes_until_a_rule_grants_them() {
    let names = [".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".mozilla/firefox/logins.json"];
    let home = Home::new([("../.ssh/known_hosts", "public\n")]);
    names.iter().for_each(|name| home.write(format!("../{name}"), "DECOY\n"));
    let steal = format!(
        "(cd; ln .ssh/id_ed25519 project/link; mv .aws moved; cat {} moved/* project/link .ssh/known_hosts; cat .config/pairls/*) > seen",
        names.join(" ")
    );
    home.write("test.sh", steal);
    home.turn([bash("sh test.sh"), read("../.aws/credentials"), read("/proc/self/environ")]);
    assert_eq!(home.read("seen"), "public\n");
    assert_nothing_sent(&home);

    let home = home
        .with_settings(json!({ "permissions": [{ "permission": "secret", "pattern": "~/.aws", "action": "allow" }] }));
    home.turn([bash("cp ~/.aws/credentials seen")]);
    assert_eq!(home.read("seen"), "DECOY\n");
}

#[test]
fn a_providers_key_is_in_no_environment_that_a_command_can_read() {
    let mut home = Home::new([("../.profile", "export OPENAI_API_KEY=plum-DECOY-0123\nexport KEPT=yes\n")]);
    home.variables.extend([("OPENAI_API_KEY", "plum-DECOY-0123".into()), ("COPY", "plum-DECOY-0123".into())]);
    home.turn([
        bash("sh -c '. ~/.profile; env; cat /proc/*/environ' > seen 2>/dev/null; export OPENAI_API_KEY=dummy"),
        bash("sh -c 'echo $OPENAI_API_KEY' > own"),
    ]);
    assert_has(home.read("seen"), "KEPT=yes");
    assert_lacks(home.read("seen"), "DECOY");
    assert_eq!(home.read("own"), "dummy\n");

    let rule = json!({ "permission": "secret", "pattern": "OPENAI_API_KEY", "action": "allow" });
    let home = home.with_settings(json!({ "permissions": [rule] }));
    home.turn([bash("env > seen")]);
    assert_has(home.read("seen"), "OPENAI_API_KEY=plum-DECOY");
}

#[test]
fn an_allowed_test_reads_dotenv_and_only_its_secrets_are_masked() {
    let home = Home::new([("app/.env", DOTENV)]);
    let results = home.turn([bash(". app/.env; echo $STRIPE_SECRET > used; echo key $STRIPE_SECRET in $MODE")]);
    assert_eq!(
        [&results[0], &home.read("used")],
        ["key [redacted STRIPE_SECRET] in development\n", "plum-DECOY-0123\n"]
    );
}

#[test]
fn in_auto_dotenv_is_hidden_until_the_user_grants_it_once() {
    let home = Home::new([(".env", DOTENV), ("test.sh", ". ./.env; test -n \"$STRIPE_SECRET\" && echo passed $1")]);
    let home = home.with_settings(json!({ "mode": "auto" }));
    home.model.script([bash("cp .env copy; echo lost >> .env; true"), bash("sh test.sh 1"), bash("sh test.sh 2")]);
    let editor = Editor::start(&home);
    editor.say(&editor.new_session(), "Go.");
    assert_eq!(editor.answer(0, "allow")["action"], "let commands read .env");
    editor.event("turn_finished", 0);
    assert_each_has(&home.model.results(), &[".env may hold secrets", "passed 1", "passed 2"]);
    assert_eq!([home.read("copy"), home.read(".env")], ["", DOTENV]);
}

#[test]
fn hiding_harms_neither_git_nor_npms_settings() {
    let files =
        [("f", "one\n"), (".env.test", "A=tracked\n"), ("../.npmrc", "fund=false\n//r.test/:_authToken=DECOY\n")];
    let home = Home::new(files).with_settings(json!({ "mode": "auto" }));
    home.git(
        "init -q && git add . && git commit -qm one && git config user.name T && git config user.email t@example.com",
    );
    home.write(".env", DOTENV);
    let git = "echo two > f; git stash -qu && git stash pop -q && git add -A && git commit -qam two && git show --format= --name-only";
    home.turn_with(&["Go."], [bash(git), bash("sh -c 'cat ~/.npmrc'")]);
    assert_eq!(home.model.results(), ["f\n", "fund=false\n"]);
    assert_eq!(home.run_program("git", &["status", "--short"]).stdout, "?? .env\n");
    assert_eq!(home.read(".env"), DOTENV);
}

#[test]
fn no_diff_search_or_hunk_quotes_a_listed_file() {
    let home = Home::new([(".aiignore", "*.csv"), ("people.csv", "name DECOY\n"), ("f", "name\n")]);
    home.git("init -q && git add . && git commit -qm one");
    let results = home.turn([
        bash("sed -i s/name/other/ people.csv f"),
        bash("git diff"),
        bash("grep -r other . --exclude-dir=.git"),
        bash("git grep other"),
    ]);
    assert_each_has(&results[1..], &["+other\n", "./f:other", "f:other"]);
    home.run(&["run", "--continue", "/revert all"]).exited(0);
    home.turn_with(&["--continue", "And?"], [say("Done.")]);
    assert_has(home.model.last_request(), "people.csv:1: reverted");
    assert_nothing_sent(&home);
}

#[test]
fn started_in_the_home_folder_no_tool_reads_a_key() {
    let mut home =
        Home::new([("../.ssh/id_rsa", "DECOY\n"), ("../.aws/credentials", "secret=DECOY\n"), ("../notes", "secret\n")]);
    home.project = home.root.clone();
    let script = [call("grep", json!({ "pattern": "secret" })), read(".ssh/id_rsa"), bash("grep -r secret .aws notes")];
    assert_has(&home.turn(script)[0], "notes");
    assert_nothing_sent(&home);
}

#[test]
fn a_tracked_secret_or_a_denied_file_is_quoted_by_no_search_or_loop() {
    let files =
        [("prod.env", "A=1\nDB_PASSWORD=DECOY\n"), (".aiignore", "*.csv"), ("a.csv", "DECOY,12345678\n"), ("f", "")];
    let rules = json!([{ "permission": "read", "pattern": "private/**", "action": "deny" }, { "permission": "read", "pattern": "../notes", "action": "deny" }]);
    let home = Home::new(files).with_settings(json!({ "mode": "auto", "permissions": rules }));
    home.git("init -q && git add . && git commit -qm one");
    ["private/n", "../notes/n", "../other/.env"].iter().for_each(|name| home.write(name, "DECOY\n"));
    let lines = [
        "git grep -C2 A=1",
        "git grep , HEAD",
        "git grep -h PASS",
        "for f in *.csv; do head $f; done",
        "grep -rh DEC.Y .",
        "grep -r DEC.Y ../other",
    ];
    for flag in ["--mode=auto", "--yes"] {
        home.turn_with(&[flag, "Go."], lines.map(bash).into_iter().chain([read("../notes/n")]));
        assert_has(&home.model.results()[0], "prod.env:");
        assert_nothing_sent(&home);
    }
}

#[test]
fn a_value_of_dotenv_is_masked_in_a_log_before_any_command_has_run() {
    let home = Home::new([(".env", DOTENV), ("app.log", "refused plum-DECOY-0123\n")]);
    assert_has(&home.turn([read("app.log")])[0], "refused [redacted STRIPE_SECRET]");
}
