//! The mode `auto`, the sandbox's network, and how the rest is asked.
#![cfg(target_os = "linux")]

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    os::unix::net::UnixListener,
};

use crate::support::{site::*, *};

fn in_auto() -> Home {
    Home::new([("f", "one\n")]).with_settings(json!({ "mode": "auto" }))
}

fn started(home: &Home, script: impl IntoIterator<Item = Reply>) -> (Editor, Value) {
    home.model.script(script);
    let editor = Editor::start(home);
    let chat = editor.new_session();
    editor.say(&chat, "Go.");
    (editor, chat)
}

fn prompts(editor: &Editor) -> usize {
    json!(editor.received("pairls/event")).to_string().matches("\"permission_requested\"").count()
}

#[test]
fn one_answer_on_the_first_prompt_lets_the_whole_fix_run() {
    let home = Home::new([("f", "one\n"), ("test.sh", "grep two f")]);
    home.git(
        "init -q && git add . && git commit -qm one && git config user.name T && git config user.email t@example.com",
    );
    let script = [
        bash("sh test.sh"),
        edit("f", "one", "two"),
        bash("for n in 1 2; do sh test.sh; done"),
        bash("git commit -qam fix"),
    ];
    let (editor, _) = started(&home, script);
    assert_eq!(editor.answer(0, "auto")["offers_auto"], true);
    editor.event("turn_finished", 0);
    assert_eq!((prompts(&editor), &*home.model.results()[2]), (1, "two\ntwo\n"));
    home.git("diff --quiet HEAD");

    home.turn_with(&["Go."], [bash("touch unasked")]);
    home.turn_with(&["--mode", "auto", "Go."], [bash("touch allowed")]);
    assert!(home.has("allowed") && !home.has("unasked"));
}

#[test]
fn a_server_of_the_users_asks_once_and_a_refusal_reaches_the_model() {
    let ([granted, refused], home) = ([(); 2].map(|()| Site::start(|_| html("hello"))), in_auto());
    let fetch = |site: &Site| bash(&format!("curl -sS {}", site.at("/")));
    let (editor, _) = started(&home, [fetch(&granted), fetch(&granted), fetch(&refused)]);
    assert_eq!(editor.answer(0, "allow")["permission"], "private_network");
    editor.answer(1, "deny");
    editor.event("turn_finished", 0);
    assert_each_has(&home.model.results(), &["hello", "hello", "the user would not let you connect"]);
    assert_eq!((prompts(&editor), refused.visits().len()), (2, 0));
}

#[test]
fn hosts_are_reached_through_the_users_proxy_and_the_registries_ask_together() {
    let (proxy, mut home) = (Site::start(|visit| html(format!("from {}", visit.header("host")))), in_auto());
    home.variables.extend([("http_proxy", proxy.origin.clone()), ("no_proxy", "127.0.0.1".to_owned())]);
    let script = [
        bash("curl -s http://pypi.org/ http://crates.io/"),
        bash("curl -s http://other.test/"),
        bash("curl -s http://third.test/"),
    ];
    let (editor, _) = started(&home, script);
    assert_eq!(editor.answer(0, "always")["always"], json!(["allow web registries (exactly)"]));
    assert_eq!(editor.answer(1, "allow")["action"], "connect to other.test");
    editor.answer(2, "deny");
    editor.event("turn_finished", 0);
    assert_each_has(
        &home.model.results(),
        &["from pypi.orgfrom crates.io", "from other.test", "would not let you connect to third.test"],
    );
    assert_eq!(proxy.visits().len(), 3);
}

#[test]
fn yes_has_this_machines_network_less_what_a_rule_denies() {
    let [open, closed] = [(); 2].map(|()| Site::start(|_| html("hello")));
    let mut rule = closed.rule();
    rule["action"] = "deny".into();
    let home = Home::new([]).with_settings(json!({ "permissions": [rule] }));
    let results = home.turn([&open, &closed].map(|site| bash(&format!("curl -sS --noproxy '*' {}", site.at("/")))));
    assert_each_has(&results, &["hello", "forbids it"]);
    assert!(closed.visits().is_empty());
}

#[test]
fn a_services_socket_asks_and_a_commands_own_does_not() {
    let home = in_auto();
    let service = UnixListener::bind(home.root.join("service")).unwrap();
    service.set_nonblocking(true).unwrap();
    let python = |code: &str| bash(&format!("python3 -c \"from socket import *; {code}; print('connected')\""));
    let own = python("s = socket(AF_UNIX); s.bind('own'); s.listen(); socket(AF_UNIX).connect('own')");
    home.turn_with(&["Go."], [own, python("socket(AF_UNIX).connect('../service')")]);
    assert_each_has(&home.model.results(), &["connected", "connect to the service at"]);
    assert!(service.accept().is_err());
}

#[test]
fn a_commands_server_is_reached_by_later_commands_and_by_the_user() {
    let (home, port) = (in_auto(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
    let serve =
        call("bg", json!({ "action": "spawn", "command": format!("python3 -m http.server -b 127.0.0.1 {port}") }));
    let (editor, _) = started(&home, [serve, bash(&format!("until curl -s localhost:{port}/f; do sleep 0.05; done"))]);
    editor.event("turn_finished", 0);
    assert_eq!((prompts(&editor), &*home.model.results()[1]), (0, "one\n"));
    let (mut browser, mut page) = (TcpStream::connect(("localhost", port)).unwrap(), String::new());
    browser.write_all(b"GET /f HTTP/1.0\r\n\r\n").unwrap();
    browser.read_to_string(&mut page).unwrap();
    assert!(page.ends_with("one\n"), "{page}");
}

#[test]
fn a_push_to_a_remote_asks_once_and_runs_with_none_of_the_shells_exports() {
    let home = in_auto();
    home.git("init -q && git add . && git commit -qm one && git remote add origin ssh://remote.test/x");
    home.git("config core.sshCommand 'cat ~/.ssh/id_rsa > used; false'");
    home.write("../.ssh/id_rsa", "the key");
    let (editor, _) = started(&home, [bash("export GIT_SSH_COMMAND='touch planted'"), bash("git push origin HEAD")]);
    assert_has(&editor.answer(0, "allow")["reason"], "outside the sandbox");
    editor.event("turn_finished", 0);
    assert!(home.read("used") == "the key" && !home.has("planted"));
}

#[test]
fn always_can_be_edited() {
    let home = Home::new([]);
    let (editor, _) = started(&home, [bash("cp /dev/null a"), bash("cp /dev/null b")]);
    editor.answer(0, "edit");
    assert_has(&editor.event("question_requested", 0)["options"], "cp *");
    editor.reply(0, "cp /dev/null *");
    editor.event("turn_finished", 0);
    assert!(home.has("a") && home.has("b") && prompts(&editor) == 1);
}

#[test]
fn an_expired_permission_that_is_answered_later_goes_on_from_there() {
    let home = Home::new([]).with_settings(json!({ "permission_timeout_secs": 1 }));
    let (editor, _) = started(&home, [bash("touch made"), say("Done.")]);
    assert_eq!(editor.event("turn_finished", 0)["outcome"], "limited");
    assert!(editor.answer(1, "allow").get("timeout_secs").is_none());
    assert_eq!(editor.event("turn_finished", 1)["outcome"], "completed");
    assert!(home.has("made") && home.model.requests().len() == 2 && prompts(&editor) == 2);
}

#[test]
fn the_model_types_into_a_terminal_and_a_denial_holds_there_too() {
    let rule = json!({ "permission": "bash", "pattern": "rm *", "action": "deny" });
    let home = Home::new([("f", "")]).with_settings(json!({ "mode": "auto", "permissions": [rule] }));
    let typed = |text: &str| call("bg", json!({ "action": "input", "id": 1, "text": text }));
    let shell = call("bash", json!({ "command": "bash --norc", "terminal": true }));
    let wait = call("bg", json!({ "action": "wait", "id": 1 }));
    // Otherwise a key could reach the wrong program on a busy machine.
    let until_there = |file: &str| bash(&format!("until [ -e {file} ]; do sleep 0.02; done"));
    let script = [
        shell,
        typed("test -t 0 && echo $((6 * 7)) > answer"),
        typed("rm f"),
        typed("PROMPT_COMMAND='touch back'; sh -c 'touch reading; exec cat'"),
        until_there("reading"),
        typed("^C"),
        until_there("back"),
        typed("exit 3"),
        wait,
    ];
    home.turn_with(&["Go."], script);
    let results = home.model.results();
    assert_each_has(&[0, 2, 8].map(|index| results[index].clone()), &["job 1 is running", "forbids it", "exit code 3"]);
    assert!(home.read("answer") == "42\n" && home.has("f"));
}

#[test]
fn the_user_sends_a_running_command_to_the_background() {
    let home = in_auto();
    let slow = bash("echo begun; until [ -e go ]; do sleep 0.02; done; echo ended");
    let (editor, chat) = started(&home, [slow, bash("touch go"), call("bg", json!({ "action": "wait", "id": 1 }))]);
    editor.event("tool_output", 0);
    editor.say(&chat, "/background");
    editor.event("turn_finished", 0);
    assert_each_has(&home.model.results(), &["begun\n[the user sent this to the background", "", "begun\nended"]);
}

#[test]
fn trust_lists_what_it_turns_on_and_reaches_the_open_chat() {
    let home = Home::new([(".pairls/config.json", r#"{ "mode": "apply" }"#)]);
    let editor = Editor::start(&home);
    let chat = editor.new_session();
    let mode = || editor.request("pairls/session/status", json!({ "session": chat }))["mode"].take();
    assert_eq!(mode(), "ask");
    editor.say(&chat, "/trust");
    assert_has(editor.reply(0, "Trust this project").as_str().unwrap(), r#""mode": "apply""#);
    editor.event("turn_finished", 0);
    assert_eq!(mode(), "apply");
}

#[test]
fn a_command_ends_the_chats_own_jobs_and_none_of_the_users_programs() {
    let home = in_auto();
    let mut users = Running(home.command("sleep").arg("600").spawn().unwrap());
    let script = [
        bash("sleep 600 & echo $! > job"),
        bash("kill $(cat job) && echo ended"),
        bash(&format!("kill {}", users.0.id())),
    ];
    home.turn_with(&["Go."], script);
    assert_each_has(&home.model.results()[1..], &["ended", "not permitted"]);
    assert!(users.0.try_wait().unwrap().is_none());
}
