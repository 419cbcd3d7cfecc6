//! Ghost text and next edits, over plain LSP.

use std::{
    io::{ErrorKind, Read, Write},
    net::{TcpListener, TcpStream},
};

use crate::support::{site::*, *};

const INLINE: &str = "textDocument/inlineCompletion";

fn editing<const N: usize>(files: [(&str, &str); N], settings: Value) -> (Home, Editor) {
    let home = Home::new(files).with_settings(settings);
    let editor = Editor::start(&home);
    files.iter().filter(|(name, _)| !name.starts_with("closed")).for_each(|(name, _)| editor.open(name));
    (home, editor)
}

/// What is offered just after the first `before`.
fn ghost_text(editor: &Editor, name: &str, before: &str) -> String {
    editor.request(INLINE, editor.place_after(name, before))["items"][0]["insertText"]
        .as_str()
        .unwrap_or_default()
        .into()
}

/// Takes each edit that is offered, and returns how many there were.
fn take_next_edits(editor: &Editor, name: &str) -> usize {
    let mut place = editor.place_after(name, "");
    let next = || {
        let edit = editor.request("pairls/edit/next", place.clone())["edits"].get(0)?.clone();
        editor.retype(edit["textDocument"]["uri"].as_str().unwrap(), &edit["range"], &edit["text"]);
        place = json!({ "textDocument": edit["textDocument"], "position": edit["range"]["start"] });
        Some(())
    };
    std::iter::from_fn(next).take(20).count()
}

#[test]
fn typing_through_a_suggestion_asks_nobody_and_counts_as_taking_it() {
    let filler = Filler::start([("total = ", "sum(prices)\nprint(total)")]);
    let (_home, editor) = editing([("a.py", "é = '😀'\r\ntotal = \r\nEND = 1\r\n")], filler.settings());
    assert!(editor.capabilities["inlineCompletionProvider"].is_object());
    assert_eq!(ghost_text(&editor, "a.py", "total = "), "sum(prices)");
    assert_eq!(filler.prompts(), ["<|fim_prefix|>é = '😀'\ntotal = <|fim_suffix|>\nEND = 1\n<|fim_middle|>"]);
    editor.type_before("a.py", "\r\nEND", "su");
    assert_eq!(ghost_text(&editor, "a.py", "= su"), "m(prices)");
    // The editor closes the bracket.
    editor.type_before("a.py", "\r\nEND", "m()");
    assert_eq!(ghost_text(&editor, "a.py", "sum("), "prices");
    editor.type_before("a.py", ")\r\nEND", "prices");
    let status = editor.say(&editor.new_session(), "/completion status").to_string();
    assert_has(status, "1 of 1 (100%)");
    assert_eq!(filler.prompts().len(), 1);
}

#[test]
fn each_server_is_asked_in_its_own_way() {
    let choice = |choice: Value| json!({ "choices": [choice] });
    let cases = [
        ("llama_server/m", "/v1", "/infill", "input_suffix", json!({ "content": "1", "stop": true })),
        ("ollama/some-code-model", "", "/api/generate", "suffix", json!({ "response": "1", "done": true })),
        ("ollama/qwen2.5-coder:1.5b", "", "/api/generate", "raw", json!({ "response": "1", "done": true })),
        (
            "mistral/codestral-latest",
            "/v1",
            "/v1/fim/completions",
            "suffix",
            choice(json!({ "delta": { "content": "1" } })),
        ),
        ("deepseek/deepseek-chat", "", "/beta/completions", "suffix", choice(json!({ "text": "1" }))),
        ("deepseek/deepseek-chat", "/v1", "/beta/completions", "suffix", choice(json!({ "text": "1" }))),
        ("vllm/bigcode/starcoder2-3b", "/v1", "/v1/completions", "stop", choice(json!({ "text": "1" }))),
    ];
    for (model, base, path, field, event) in cases {
        let site = Site::start(move |visit| {
            if visit.path == path {
                format!("data: {event}\n\ndata: [DONE]\n\n").into_response()
            } else {
                data(json!({}))
            }
        });
        let provider = json!({ model.split('/').next().unwrap(): { "options": { "baseURL": site.at(base), "apiKey": "made-up-key" } } });
        let (_home, editor) =
            editing([("a.py", "x = ")], json!({ "provider": provider, "completion": { "model": model } }));
        assert_eq!(ghost_text(&editor, "a.py", "x = "), "1", "{model}");
        let body = site.visits().pop().unwrap().json();
        assert!(body[field] != Value::Null && (body[field] != "" || !model.starts_with("ollama")), "{body}");
        assert_has(&body["prompt"], "x = ");
    }
}

#[test]
fn a_chat_model_serves_too_and_an_editor_without_ghost_text_gets_a_menu_item() {
    let (home, editor) =
        editing([("a.py", "size = le\n")], json!({ "completion": { "model": "generic_openai/scripted" } }));
    home.model.script([say("```python\nsize = len(rows)\n```")]);
    let item = editor.request("textDocument/completion", editor.place_after("a.py", "= le"))["items"][0].take();
    assert_eq!(
        [&item["textEdit"]["newText"], &item["textEdit"]["range"]["start"]["character"]],
        [&json!("len(rows)"), &json!(7)]
    );
    assert_has(home.model.last_request(), "size = le<CURSOR>");
}

#[test]
fn a_stale_request_is_cancelled_at_the_server() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let provider = json!({ "slow": { "options": { "baseURL": format!("http://{}", server.local_addr().unwrap()) } } });
    let (_home, editor) =
        editing([("a.py", "x = \n")], json!({ "provider": provider, "completion": { "model": "slow/qwen" } }));
    server.set_nonblocking(true).unwrap();
    let ask = || {
        let id = editor.begin(INLINE, editor.place_after("a.py", "x = "));
        let connection = until("the request", || server.accept().ok()).0;
        connection.set_nonblocking(true).unwrap();
        wait("its first byte", || connection.peek(&mut [0]).is_ok());
        (id, connection)
    };
    let is_closed = |mut connection: &TcpStream| {
        !connection.read_to_end(&mut Vec::new()).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    };
    let (first, mut connection) = ask();
    connection.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
    let (second, next_connection) = ask();
    assert_eq!(editor.reply_to(first)["result"], json!({ "items": [] }));
    wait("the first to be dropped", || is_closed(&connection));
    editor.notify("$/cancelRequest", json!({ "id": second }));
    assert_eq!(editor.reply_to(second)["error"]["code"], -32800);
    wait("the second to be dropped", || is_closed(&next_connection));
}

#[test]
fn the_model_gets_edits_open_files_and_definitions_but_no_secret() {
    let filler = Filler::start([("", "1")]);
    let token = format!("KEY = 'ghp_{}'\n", "a1B2".repeat(9));
    let files = [
        ("closed.py", "def net_price(gross):\n    return gross\n"),
        ("open.py", &format!("RATE = 7\n{token}")),
        (".env", "PORT=80\n"),
        ("private.py", "HIDDEN = 1\n"),
        (".aiignore", "private.py\n"),
        ("a.py", &format!("{token}net_price(0)\nx = \n#")),
    ];
    let (_home, editor) = editing(files, filler.settings());
    editor.type_before(".env", "PORT", "DECOY=1\n");
    editor.type_before("private.py", "HIDDEN", "DECOY = ");
    editor.type_before("open.py", "7", "1");
    assert_eq!([ghost_text(&editor, ".env", "=80"), ghost_text(&editor, "private.py", "= 1")], ["", ""]);
    editor.type_before("a.py", "\n#", " ");
    let prompt = until("the background", || {
        let mut place = editor.place_after("a.py", "x =  ");
        place["context"]["triggerKind"] = 1.into();
        editor.say(&editor.new_session(), "/completion on");
        editor.request(INLINE, place);
        filler.prompts().pop().filter(|prompt| prompt.contains("<|file_sep|>closed.py\ndef net_price(gross):"))
    });
    assert_has(&prompt, "<|file_sep|>open.py\nRATE = 17\n");
    assert_has(&prompt, "-RATE = 7\n+RATE = 17\n");
    ["DECOY", "PORT", "HIDDEN", "a1B2"].iter().for_each(|secret| assert_lacks(filler.prompts().concat(), secret));
}

#[test]
fn only_the_user_turns_it_on_and_a_failure_is_explained_once() {
    let (good, bad) =
        (Filler::start([("", "1")]), Site::start(|_| status(501, "Infill is not supported by this model")));
    let mut settings = json!({ "provider": good.settings()["provider"] });
    settings["provider"]["bad"] = json!({ "options": { "baseURL": bad.at("/v1") } });
    let untrusted = json!({ "completion": good.settings()["completion"] }).to_string();
    let (home, editor) =
        editing([("a.py", "a = \nb = \nc = \n"), (".pairls/config.json", &untrusted)], settings.clone());
    let chat = editor.new_session();
    assert!(ghost_text(&editor, "a.py", "a = ").is_empty() && good.prompts().is_empty());
    assert_has(editor.say(&chat, "/completion"), "Ghost text needs a model");

    let refused =
        editor.error_of("pairls/session/send", json!({ "session": chat, "content": "/completion use bad/qwen" }));
    assert_has(refused, "set `completion.format` to `chat`");
    assert_has(editor.say(&chat, "/completion use filler/qwen"), "is sent to `filler`");
    assert_eq!(ghost_text(&editor, "a.py", "a = "), "1");
    editor.say(&chat, "/completion snooze");
    assert_eq!(ghost_text(&editor, "a.py", "b = "), "");
    editor.say(&chat, "/completion on");

    settings["completion"] = json!({ "model": "bad/qwen" });
    let _home = home.with_settings(settings);
    editor.say(&chat, "/completion on");
    for before in ["b = ", "c = ", "a = "] {
        let mut place = editor.place_after("a.py", before);
        place["context"]["triggerKind"] = 1.into();
        assert_eq!(editor.request(INLINE, place), json!({ "items": [] }));
    }
    assert_eq!(json!(editor.received("window/showMessage")).to_string().matches("Infill is not supported").count(), 1);
}

#[test]
fn a_rename_and_a_new_parameter_lead_through_the_project() {
    let user = "from a import load_rows\n\n# load_rows is slow\nload_rows('load_rows')\n";
    let (_home, editor) = editing([("a.py", "def load_rows(name):\n    pass\n"), ("closed.py", user)], json!({}));
    editor.type_before("a.py", "rows(", "all_");
    assert_has(
        json!(editor.actions("a.py", 0)),
        "Next edit: change `load_rows` to `load_all_rows` in line 1 of closed.py",
    );
    assert_eq!(take_next_edits(&editor, "a.py"), 2);
    editor.type_before("a.py", "):", ", limit");
    assert_eq!(take_next_edits(&editor, "a.py"), 1);
    assert_eq!(
        editor.text("closed.py"),
        "from a import load_all_rows\n\n# load_rows is slow\nload_all_rows('load_rows', limit)\n"
    );
}

#[test]
fn a_dismissed_edit_is_not_offered_again() {
    let (_home, editor) = editing([("a.py", "def f(n):\n    return n + n\n")], json!({}));
    editor.type_before("a.py", "):", "um");
    assert_eq!(editor.request("pairls/edit/next", editor.place_after("a.py", "num"))["edits"][0]["text"], "num");
    editor.request("pairls/completion/dismiss", json!({}));
    assert_eq!(take_next_edits(&editor, "a.py"), 0);
}

#[test]
fn zeta_and_sweep_are_asked_in_their_own_forms_and_a_stray_reply_is_dropped() {
    const CODE: &str = "tags: list\nprint(tags.lower())\n";
    let zeta = "<[fim-suffix]>\n<[fim-prefix]><filename>edit_history\n--- a/a.py\n+++ b/a.py\n@@ -1,1 +1,1 @@\n-tags: \n+tags: list\n\n\
                <filename>a.py\n<<<<<<< CURRENT\ntags: list\nprint(<|user_cursor|>tags.lower())\n=======\n<[fim-middle]>";
    let sweep = format!(
        "<|file_sep|>a.py\n{CODE}<|file_sep|>a.py.diff\noriginal:\ntags:\nupdated:\ntags: list\n<|file_sep|>original/a.py:1:2\n{CODE}\
         <|file_sep|>current/a.py:1:2\ntags: list\nprint(<|cursor|>tags.lower())\n<|file_sep|>updated/a.py:1:2\ntags: list\n"
    );
    let cases = [
        ("zeta-2", zeta, "tags: list\nprint(tags.copy())\n>>>>>>> UPDATED\n", json!("copy")),
        ("zeta-2", zeta, "NO_EDITS", Value::Null),
        ("zeta-2", zeta, "<|marker_1|>tags: list\nprint(tags)\n", Value::Null),
        ("zeta-2", zeta, "tags: \nprint(tags.lower())\n", Value::Null),
        ("sweep-next-edit", &sweep, "print(tags.copy())\n", json!("copy")),
        ("sweep-next-edit", &sweep, "print(tags.copy((\n", Value::Null),
    ];
    for (model, prompt, reply, expected) in cases {
        let filler = Filler::start([("", reply)]);
        let settings = json!({ "provider": filler.settings()["provider"], "completion": { "edit_model": format!("filler/{model}") } });
        let (_home, editor) = editing([("a.py", &CODE.replace("list", ""))], settings);
        editor.type_before("a.py", "\nprint", "list");
        assert_eq!(
            editor.request("pairls/edit/next", editor.place_after("a.py", "print("))["edits"][0]["text"],
            expected,
            "{reply}"
        );
        assert_eq!(filler.prompts(), [prompt]);
    }
}
