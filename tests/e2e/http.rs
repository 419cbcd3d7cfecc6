//! `pairls serve` and `/webapi`.

#[cfg(unix)]
use rustix::process::Signal;

use crate::support::*;

#[test]
fn a_request_needs_the_token_our_name_and_our_origin() {
    let home = Home::new([]);
    let api = Api::start(&home, &[]);
    assert!(api.address.starts_with("127.0.0.1:") && api.token.len() >= 32);
    let status = |line, header| api.send(line, &[header], "").status;
    let lines = ["GET /health", "GET /", "GET /sessions", "GET /openapi.json", "GET /absent"];
    assert_eq!(lines.map(|line| status(line, ("authorization", "Bearer wrong"))), [200, 401, 401, 401, 401]);
    assert_eq!(lines.map(|line| status(line, ("accept", "*/*"))), [200, 200, 200, 200, 404]);
    assert_eq!(
        [("host", "other.test"), ("origin", "http://other.test")].map(|header| status("POST /sessions", header)),
        [403; 2]
    );
    assert_has(api.send("GET /", &[("authorization", "")], "").text(), "<title>");
}

#[test]
fn what_is_too_large_too_often_or_malformed_is_refused_with_the_reason() {
    let home = Home::new([]).with_settings(json!({ "http": { "requests_per_minute": 7 } }));
    let api = Api::start(&home, &[]);
    let chat = api.chat();
    for (response, status, reason) in [
        (api.send("POST /sessions", &[("content-length", "60000000")], ""), 413, "48 MiB"),
        (api.send("POST /sessions", &[], "[1]"), 400, "not a JSON object"),
        (api.post(&format!("{chat}/messages"), &json!({ "content": 7 })), 400, "content"),
        (api.send(&format!("GET {chat}/events"), &[("last-event-id", "x")], ""), 400, "whole number"),
        (api.post("/sessions/absent/permissions/1", &json!({ "decision": "allow" })), 404, "no chat absent"),
        (api.send("PUT /sessions", &[], ""), 405, "another method"),
    ] {
        assert_eq!(response.status, status);
        assert_has(&response.json()["error"], reason);
    }
    let refused = std::iter::repeat_with(|| api.get("/agents")).find(|response| response.status != 200).unwrap();
    assert_eq!((refused.status, refused.head.contains("retry-after: ")), (429, true));
}

#[cfg(unix)]
#[test]
fn a_turn_is_asked_reviewed_and_undone_and_its_commands_never_get_the_token() {
    let mut home = Home::new([("a", "one\n")]);
    home.variables.push(("PAIRLS_TOKEN", "a-token-of-my-own".into()));
    home.model.script([bash("touch made; printenv PAIRLS_TOKEN | wc -c"), edit("a", "one", "two")]);
    let api = Api { token: "a-token-of-my-own".into(), ..Api::start(&home, &[]) };
    let chat = api.chat();
    let id = chat.trim_start_matches("/sessions/");
    let (mut all, mut turn) = (api.get(&format!("/events?after={id}:0")), api.say(&chat, "Go."));
    let asked = turn.until("permission_requested")["id"].take();
    api.post(&format!("{chat}/permissions/{}", asked.as_str().unwrap()), &json!({ "decision": "allow" }));
    assert_eq!(turn.until("tool_executed")["output"].as_str().unwrap().trim(), "0");

    turn.until("review_requested");
    all.until("hunks_changed");
    api.post("/rpc/review/resolve", &json!({ "scope": "all", "action": "accept" }));
    assert_eq!(turn.last().unwrap()["outcome"], "completed");
    assert_eq!(home.read("a"), "two\n");
    assert_eq!(api.post("/rpc/checkpoint/undo", &json!({ "session": id })).status, 200);
    assert_eq!(home.tree(), tree([("a", "one\n")]));
}

#[cfg(unix)]
#[test]
fn a_listener_goes_on_from_its_last_event_in_another_server() {
    let home = Home::new([]);
    let gate = Gate::default();
    home.model.script([
        Reply { text: "First. ".into(), ..bare("list_tasks") },
        say("Lost.").held_by(&gate),
        say("Second."),
    ]);
    let mut first = Api::start(&home, &[]);
    let chat = first.chat();
    let mut turn = first.say(&chat, "Go.");
    let last_seen = turn.until("tool_executed")["number"].to_string();
    home.model.wait_for_requests(2);
    first.process.as_ref().unwrap().signal(Signal::TERM);
    assert_eq!(turn.until("turn_finished")["outcome"], "cancelled");
    first.process.take().unwrap().finish().exited(0);
    gate.open();

    let second = Api::start(&home, &[]);
    assert_has(&second.get(&chat).json()["unfinished"], "not finished");
    assert_eq!(second.post(&format!("{chat}/resume"), &json!({})).last().unwrap()["outcome"], "completed");
    let rest = second.send(&format!("GET {chat}/events?follow=false"), &[("last-event-id", &last_seen)], "");
    assert_eq!(rest.filter_map(|event| Some(event["text"].as_str()?.to_owned())).collect::<String>(), "Second.");
}

#[test]
fn webapi_serves_an_editors_buffers_until_it_is_disabled() {
    let home = Home::new([("a", "saved\n")]);
    home.model.script([read("a")]);
    let editor = Editor::start(&home);
    let session = editor.new_session();
    editor.open("a");
    editor.type_before("a", "saved", "un");
    let api = Api::at(editor.say(&session, "/webapi enable 0")["view"]["text"].as_str().unwrap());
    assert_has(api.say(&api.chat(), "Read it.").until("tool_executed"), "unsaved");
    let listener = api.get("/events");
    editor.say(&session, "/webapi disable");
    assert_eq!(listener.count(), 0);
    wait("the port to close", || std::net::TcpStream::connect(&api.address).is_err());
    assert_has(home.run(&["run", "/webapi enable"]).exited(2).stderr, "pairls serve");
}

#[cfg(unix)]
#[test]
fn oracles_schemathesis_finds_no_server_error_and_no_answer_that_the_document_lacks() {
    let no_web = json!([{ "permission": "web", "pattern": "*", "action": "deny" }]);
    let settings = json!({ "http": { "requests_per_minute": 0 }, "permissions": no_web });
    let home = Home::new([("a.rs", "fn a() {}\n")]).with_settings(settings);
    let api = Api::start(&home, &[]);
    let chat = api.chat();
    api.say(&chat, "Hello.").count();
    let mut command = home.command(&python());
    command.arg(format!("{}/tests/http/fuzz.py", env!("CARGO_MANIFEST_DIR")));
    let output = command.args([&api.address, &api.token, chat.trim_start_matches("/sessions/")]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

#[test]
fn a_connection_past_the_limit_is_turned_away_until_the_silent_ones_are_closed() {
    use std::net::TcpStream;

    let home = Home::new([]);
    let api = Api::start(&home, &[]);
    let connect = || TcpStream::connect(&api.address).unwrap();
    let idle: Vec<_> = std::iter::repeat_with(connect).take(512).collect();
    let one_more = connect();
    one_more.set_read_timeout(Some(DEADLINE)).unwrap();
    assert_has(std::io::read_to_string(one_more).unwrap(), "503");
    for stream in idle {
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        std::io::read_to_string(stream).unwrap();
    }
    assert_eq!(api.get("/health").status, 200);
}

#[test]
fn a_chat_begins_with_the_agent_that_is_named_and_no_parameter_is_ignored() {
    let home = Home::new([]);
    let api = Api::start(&home, &[]);
    let created = api.post("/sessions", &json!({ "agent": "orchestrator" })).json();
    let chat = format!("/sessions/{}", created["id"].as_str().unwrap());
    assert_eq!(api.get(&chat).json()["agent"], "orchestrator");
    api.say(&chat, "Go.").until("turn_finished");
    assert_eq!(Api::start(&home, &[]).get(&chat).json()["agent"], "orchestrator");
    for (path, body, reason) in [
        ("/sessions", json!({ "agent": "nobody" }), "no agent `nobody`"),
        ("/sessions", json!({ "agnet": "plan" }), "no parameter `agnet`; this request has agent"),
        (&format!("{chat}/messages"), json!({ "content": "Go.", "agent": "plan" }), "no parameter `agent`"),
    ] {
        let response = api.post(path, &body);
        assert_eq!(response.status, 400);
        assert_has(&response.json()["error"], reason);
    }
}
