//! Servers that keep to chat completions only roughly, and the test that users can put them to.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
};

use crate::support::*;

fn refusal(status: u16, message: &str) -> Reply {
    Reply::refusal(status, "", json!({ "message": message }))
}

#[test]
fn what_a_server_refuses_is_learnt_once() {
    let home = Home::with_provider("own/m", "", &json!({ "models": { "m": { "limit": { "output": 900 } } } }));
    home.model.improvise(|request| {
        let refused = [
            ("stream_options", "stream_options: unknown field"),
            ("max_tokens", "Use max_completion_tokens instead of max_tokens"),
        ];
        refused.into_iter().find(|(field, _)| request.get(field).is_some()).map(|(_, message)| refusal(422, message))
    });
    home.turn([read("a"), say("Done.")]);
    home.turn([]);
    assert_eq!((home.model.requests().len(), &home.model.last_request()["max_completion_tokens"]), (5, &json!(900)));
}

#[test]
fn a_server_that_demands_alternating_roles_gets_them() {
    let home = Home::new([("api/AGENTS.md", "Be brief."), ("api/a", "a")]);
    home.model.improvise(|request| {
        let roles: Vec<_> = request["messages"].as_array()?.iter().map(|message| message["role"].as_str()).collect();
        let is_wrong = roles.windows(2).any(|pair| matches!(pair, [Some("user" | "tool"), Some("user")]));
        is_wrong.then(|| refusal(400, "Conversation roles must alternate user/assistant"))
    });
    home.model.script([refusal(401, "No.")]);
    home.run(&["run", "First."]).exited(1);
    home.turn_with(&["--continue", "Second."], [read("api/a"), say("Done.")]);
    ["First.", "Second.", "Be brief."].iter().for_each(|part| assert_has(home.model.last_request(), part));
}

#[test]
fn a_full_window_is_known_by_any_words() {
    for words in [
        "The number of tokens to keep is greater than the context length",
        "Prompt has 9100 tokens, but the limit is 8192",
    ] {
        let home = Home::new([("a", &"apple\n".repeat(900))]);
        let script = [read("a"), say("Read.")];
        home.turn_with(&["Read it."], script);
        home.turn_with(&["--continue", "More."], [refusal(400, words), say("A summary."), say("Done.")]);
        assert_has(home.model.last_request(), "A summary.");
    }
}

#[test]
fn reasoning_in_tags_is_reasoning_in_side_requests_too() {
    let home = Home::new([("a", "apple\n")]);
    assert_eq!(home.turn_with(&["Go."], [read("a"), say("<think>Private.</think>\nSeven.")]).stdout, "Seven.\n");
    home.turn_with(&["--continue", "/compact"], [say("<think>Private.</think>A summary.")]);
    home.turn_with(&["--continue", "More."], []);
    assert_has(home.model.last_request(), "A summary.");
    assert_lacks(home.model.last_request(), "Private.");
}

#[test]
fn a_sloppy_call_runs_but_one_that_was_cut_or_only_quoted_does_not() {
    let home = Home::new([]);
    let raw = |arguments: &str| Reply { calls: vec![("write".into(), arguments.into())], ..Reply::default() };
    let written = |path| {
        format!(r#"<tool_call>{{"name": "write", "arguments": {{"path": "{path}", "content": "x"}}}}</tool_call>"#)
    };
    home.turn([
        raw("{'path': 'sloppy', 'content': 'x',}"),
        raw(r#"{"path": "cut", "content": "x""#),
        say(&written("written")),
        say(&format!("Models write it so: {}", written("quoted"))),
    ]);
    assert_eq!(home.names(), ["sloppy", "written"]);
}

/// A SOCKS 5 proxy that leads every connection to `target`.
fn socks_proxy(target: &str) -> String {
    let (listener, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), target.to_owned());
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            for answer in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
                assert!(client.read(&mut [0; 300]).unwrap() > 0);
                client.write_all(answer).unwrap();
            }
            let mut server = TcpStream::connect(&target).unwrap();
            let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            let _ = (std::io::copy(&mut server, &mut client), client.shutdown(std::net::Shutdown::Both));
        }
    });
    address
}

#[test]
fn a_socks_proxy_is_used_however_it_is_written() {
    for scheme in ["socks5h", "socks"] {
        let mut home = Home::new([]);
        let proxy = socks_proxy(home.model.origin.trim_start_matches("http://"));
        home.variables.extend([
            ("ALL_PROXY", format!("{scheme}://{proxy}")),
            ("GENERIC_OPENAI_BASE_URL", "http://model.invalid/v1".into()),
        ]);
        assert_eq!(home.turn_with(&["Go."], [say("Through.")]).stdout, "Through.\n");
    }
}

#[test]
fn a_provider_is_tested_after_its_cost_is_told() {
    let home = Home::with_provider("anthropic/claude-sonnet-5-5", "", &Value::Null);
    assert_has(home.run(&["run", "/provider test"]).exited(0).stdout, "for $0.0");
    assert!(home.model.requests().is_empty());

    let door = |city| call("door_code", json!({ "city": city }));
    let thinking = Reply { thought: Some("17 times 23.".into()), ..door("Lima") };
    let script =
        [say("One, two."), door("Oslo").and(door("Lima")), say("4711, 9052."), say("Green."), say("OK."), say("OK.")];
    home.model.script(script.into_iter().chain([thinking]));
    let finished = home.run(&["providers", "--test", "anthropic", "--json"]).exited(0);
    assert_has(&finished.stderr, "for $0.0");
    let verdicts: Vec<_> =
        finished.events()[0]["checks"].as_array().unwrap()[1..].iter().map(|check| check["verdict"].clone()).collect();
    assert_eq!(verdicts, ["passed", "passed", "doubtful", "passed"]);

    home.model.script([refusal(401, "The key made-up-key is wrong.")]);
    let report = home.run(&["providers", "--test"]).exited(1).stdout;
    assert_has(&report, "is wrong");
    assert_lacks(&report, "made-up-key");
}
