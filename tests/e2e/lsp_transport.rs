//! The places where tower-lsp, used as it comes, would hang, panic or lose a message.

use crate::support::*;

fn frame(body: &[u8]) -> Vec<u8> {
    [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

/// An editor that has been sent an edit and has not replied, and that request's id.
fn with_an_edit_in_flight() -> (Home, Editor, Value) {
    let home = Home::new([("f", "one\n")]).with_settings(allow_all());
    home.model.script([edit("f", "one", "two")]);
    let editor = Editor::start(&home);
    editor.open("f");
    editor.expect([Manner::Ignores]);
    editor.say(&editor.new_session(), "Go.");
    let id = editor.wait_for("the edit", |message| message["method"] == "workspace/applyEdit")["id"].take();
    (home, editor, id)
}

#[test]
fn a_notification_that_tower_lsp_lacks_is_handled() {
    let (home, gate) = (Home::new([]), Gate::default());
    home.model.script([say("Late.").held_by(&gate)]);
    let editor =
        Editor::launch(&home).initialized(&json!({ "capabilities": { "window": { "workDoneProgress": true } } }));
    assert_eq!(editor.capabilities["experimental"]["pairls"]["version"], env!("CARGO_PKG_VERSION"));
    editor.ask("Go.");
    let begun = editor.wait_for("progress", |message| message["params"]["value"]["kind"] == "begin");
    editor.notify("window/workDoneProgress/cancel", json!({ "token": begun["params"]["token"] }));
    editor.wait_for("the end of progress", |message| message["params"]["value"]["kind"] == "end");
    editor.wait_for_chat("Cancelled");
    gate.open();
}

#[test]
fn changes_apply_in_order_and_before_a_later_request() {
    let home = Home::new([("f", "|")]);
    home.model.script([read("f")]);
    let editor = Editor::start(&home);
    editor.open("f");
    for number in 0..500 {
        editor.type_before("f", "|", &format!("{number} "));
    }
    editor.ask("Go.");
    editor.wait_for_chat("Done.");
    assert_eq!(home.model.results(), [format!("1|{}\n", editor.text("f"))]);
}

#[cfg(unix)]
#[test]
fn many_turns_waiting_on_the_editor_hold_up_no_request() {
    let home = Home::new([]);
    home.model.script((0..12).map(|_| bash("touch made")));
    let editor = Editor::start(&home);
    for _ in 0..12 {
        editor.say(&editor.new_session(), "Go.");
    }
    editor.event("permission_requested", 11);
    let requests: Vec<_> = (0..300).map(|_| editor.begin("pairls/session/list", json!({}))).collect();
    assert!(requests.into_iter().all(|id| editor.reply_to(id)["result"].as_array().unwrap().len() == 12));
}

#[test]
fn a_reply_that_comes_after_a_cancel_does_not_end_the_server() {
    let (_home, editor, id) = with_an_edit_in_flight();
    editor.request("pairls/session/cancel", json!({ "session": editor.event("turn_started", 0)["session"] }));
    editor.send(json!({ "id": id, "result": { "applied": false } }));
    editor.send(json!({ "id": 9999, "result": null }));
    assert_eq!(editor.event("turn_finished", 0)["outcome"], "cancelled");
    assert_has(editor.request("pairls/tool/list", json!({})), "grep");
}

#[test]
fn exit_ends_the_process_while_its_input_is_open() {
    for (shuts_down_first, code) in [(true, 0), (false, 1)] {
        let (_home, mut editor, _) = with_an_edit_in_flight();
        if shuts_down_first {
            editor.request("shutdown", Value::Null);
        }
        editor.send(json!({ "method": "exit" }));
        editor.send(json!({ "method": "textDocument/didClose" }));
        assert_eq!(editor.process.as_mut().unwrap().exit_code(), Some(code));
    }
}

#[test]
fn the_end_of_input_ends_the_process_while_it_waits_for_the_editor() {
    let (_home, mut editor, _) = with_an_edit_in_flight();
    editor.close_input();
    assert_eq!(editor.process.as_mut().unwrap().exit_code(), Some(1));
}

#[test]
fn a_malformed_message_costs_one_error() {
    let home = Home::new([]);
    let editor = Editor::start(&home);
    editor.send_bytes(
        &[b"noise\r\n\r\n".to_vec(), frame(b"{\"jsonrpc\": \xFF"), frame(br#"{"id": 77, "method": 5}"#)].concat(),
    );
    assert_eq!([Value::Null, 77.into()].map(|id| editor.reply_to(id)["error"]["code"].take()), [-32700, -32700]);
    assert_has(editor.request("pairls/command/list", json!({})), "help");
}

#[test]
fn parameters_may_be_null_absent_or_an_empty_list() {
    let home = Home::new([]);
    let editor = Editor::start(&home);
    editor.send(json!({ "id": "absent", "method": "pairls/session/list" }));
    assert_eq!(editor.reply_to("absent")["result"], json!([]));
    for params in [Value::Null, json!([])] {
        assert_eq!(editor.request("pairls/session/list", params), json!([]));
    }
    assert_has(editor.error_of("pairls/session/send", json!({ "session": 7 })), "session: invalid type");
    editor.notify("textDocument/didChange", json!({ "textDocument": {} }));
    editor.wait_for("a log line", |message| {
        message["method"] == "window/logMessage" && message.to_string().contains("didChange")
    });
    editor.request("shutdown", json!({}));
}

#[test]
fn nothing_is_lost_around_initialization() {
    let home = Home::new([("f", "on disk")]).with_settings(json!({ "modle": "x" }));
    home.model.script([read("f")]);
    let editor = Editor::launch(&home);
    assert_eq!(editor.error_of("pairls/session/list", json!({}))["code"], -32002);

    editor.begin(
        "initialize",
        json!({ "rootUri": editor.uri(""), "capabilities": { "window": { "showDocument": { "support": true } } } }),
    );
    editor.send(json!({ "method": "initialized" }));
    editor.open("f");
    editor.type_before("f", "on", "not ");
    editor.ask("Go.");
    editor.wait_for_message("did you mean `model`?");
    editor.wait_for_chat("Done.");
    assert_eq!(home.model.results(), ["1|not on disk\n"]);
}

#[test]
fn events_come_in_order_end_with_their_own_and_can_be_caught_up_on() {
    let (home, answer) = (Home::new([]), (0..3000).map(|number| format!("{number} ")).collect::<String>());
    home.model.script([say(&answer)]);
    let text_of = |events: &[Value]| {
        events
            .iter()
            .filter(|event| event["channel"] == "answer")
            .map(|event| event["text"].as_str().unwrap())
            .collect::<String>()
    };
    let first = Editor::start(&home);
    let session = first.new_session();
    first.say(&session, "Go.");
    first.event("turn_finished", 0);
    let events = first.received("pairls/event");
    assert_eq!((text_of(&events), &events.last().unwrap()["type"]), (answer.clone(), &json!("turn_finished")));

    let second = Editor::start(&home);
    second.request("pairls/session/subscribe", json!({ "session": session, "after": events[2]["number"] }));
    second.event("turn_finished", 0);
    assert_eq!(text_of(&events[..3]) + &text_of(&second.received("pairls/event")), answer);
}

#[test]
fn every_unknown_request_is_answered() {
    let home = Home::new([]);
    let editor = Editor::start(&home);
    for method in ["$/unknown", "pairls/unknown", "textDocument/unknown"] {
        assert_eq!(editor.error_of(method, json!({}))["code"], -32601);
    }
    assert_eq!(
        editor.error_of("workspace/executeCommand", json!({ "command": "pairls.ask", "arguments": [1] }))["code"],
        -32602
    );
    editor.wait_for_message("pairls.ask takes");
}

#[test]
fn an_editor_is_sent_only_what_it_says_that_it_takes() {
    let home = Home::new([("f", "one\n")]).with_settings(allow_all());
    home.model.script([edit("f", "one", "two")]);
    let little = json!({ "workspace": { "workspaceEdit": { "documentChanges": false } }, "window": { "showDocument": { "support": false } } });
    let editor = Editor::launch(&home).initialized(&json!({ "capabilities": little }));
    editor.open("f");
    editor.ask("Go.");
    editor.wait_for_message("to see the chat");
    let edit = editor.wait_for("the edit", |message| message["method"] == "workspace/applyEdit");
    assert!(
        edit["params"]["edit"]["changes"][editor.uri("f")].is_array()
            && editor.received("window/showDocument").is_empty()
    );
    wait("the buffer", || editor.text("f") == "two\n");
}
