//! A quick edit: one request, one proposed hunk, and no chat.

use std::sync::mpsc;

use crate::support::*;

const CODE: &str = "class A:\r\n    def f(self):\r\n        return 1\r\n\r\nEND = 1\r\n";

fn editing(text: &str) -> (Home, Editor) {
    let home = Home::new([("a.py", text), (".env", "KEY=1\n")]);
    let editor = Editor::start(&home);
    ["a.py", ".env"].iter().for_each(|name| editor.open(name));
    (home, editor)
}

fn lines(first: usize, last: usize, instruction: &str) -> Value {
    json!({ "path": "a.py", "first_line": first, "last_line": last, "instruction": instruction })
}

fn hunks(editor: &Editor) -> Vec<Value> {
    editor.request("pairls/review/list", json!({})).as_array().unwrap().clone()
}

#[test]
fn it_is_proposed_refined_and_accepted_with_no_chat() {
    let (home, editor) = editing(CODE);
    let refusal = Reply::refusal(400, "", json!({ "message": "not now" }));
    home.model.script([
        say("Here:\n```python\ndef f(self):\n    return 2\n```"),
        refusal,
        say("    def f(self) -> int:\n        return 2"),
    ]);
    let hunk = editor.request("pairls/edit/quick", lines(2, 3, "!= instead of 1"));
    assert_eq!([&hunk["first_line"], &hunk["new_text"]], [&json!(3), &json!("        return 2\r\n")]);
    assert!(home.model.last_request()["tools"].is_null() && editor.text("a.py") == CODE);

    editor.type_before("a.py", "class", "# typed\r\n");
    assert_has(editor.error_of("pairls/edit/quick", lines(4, 4, "Fail.")), "not now");
    assert_eq!(hunks(&editor)[0]["new_text"], hunk["new_text"]);
    editor.execute("pairls.edit", json!(["a.py", 4, 4, "/add a type"]));
    editor.wait_for_message("a.py:3 is proposed");
    let asked = said_by("user", &home.model.last_request()).concat();
    ["```\n    def f(self):\n        return 2\n```", "request: != instead of 1", "request: /add a type"]
        .iter()
        .for_each(|part| assert_has(&asked, part));

    editor.choose("a.py", 2, "Accept this hunk");
    wait("the edit", || {
        editor.text("a.py")
            == format!("# typed\r\n{}", CODE.replace("self):", "self) -> int:").replace("return 1", "return 2"))
    });
    assert_eq!(editor.request("pairls/session/list", json!({})), json!([]));
}

#[test]
fn half_a_reply_is_shown_but_cannot_be_accepted() {
    let ((home, editor), (_go_on, held)) = (editing(CODE), mpsc::channel::<()>());
    let midway = Some(Box::new(move || _ = held.recv()) as _);
    home.model.script([Reply { midway, ..say("one = 1\ntwo = 2\nthree = 3\nfour = 4\n") }]);
    let asked = editor.begin("pairls/edit/quick", lines(5, 5, "Letters."));
    let hunk = until("the first lines", || hunks(&editor).pop().filter(|hunk| hunk["new_text"] != ""));
    assert_eq!(hunk["is_streaming"], true);
    assert_has(
        editor.error_of("pairls/review/resolve", json!({ "scope": "all", "action": "accept" })),
        "still writing",
    );
    editor.request("pairls/review/resolve", json!({ "scope": "all", "action": "reject" }));
    assert!(editor.reply_to(asked)["result"].is_null() && hunks(&editor).is_empty() && editor.text("a.py") == CODE);
}

#[test]
fn nothing_is_leaked_and_nothing_lossy_is_proposed() {
    let key = format!("KEY = 'ghp_{}'\n", "a1B2".repeat(9));
    let (home, editor) = editing(&format!("{key}x = 1\n"));
    let secret = json!({ "path": ".env", "first_line": 1, "last_line": 1, "instruction": "Tidy." });
    assert_has(editor.error_of("pairls/edit/quick", secret), ".env is not sent to a model");
    home.model.improvise(|request| {
        let asked = said_by("user", request).concat();
        let masked = asked.lines().find(|line| line.starts_with("KEY")).unwrap();
        Some(match asked.rsplit(' ').next().unwrap() {
            "keep" => say(&format!("{masked}\nx = 2\n")),
            "touch" => say(&format!("MY_{masked}\nx = 2\n")),
            "cut" => Reply { hits_output_limit: true, ..say("x =") },
            _ => say("CANNOT: it needs another file."),
        })
    });
    for (instruction, error) in [("touch", "holds a secret"), ("cut", "cut off"), ("refuse", "it needs another file")] {
        assert_has(editor.error_of("pairls/edit/quick", lines(1, 2, instruction)), error);
        assert!(hunks(&editor).is_empty());
    }
    assert_eq!(editor.request("pairls/edit/quick", lines(1, 2, "keep"))["new_text"], "x = 2\n");
    assert_lacks(json!(home.model.requests()), "a1B2");
}
