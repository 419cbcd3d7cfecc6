//! What goes with a message, and how the user is shown that.

use crate::support::*;

#[test]
fn a_message_carries_the_screen_and_its_topics_and_shows_that_it_does() {
    let home = Home::new([("a", "apple\n"), ("b", "birch\n"), (".env", "KEY=hunter2\n")]);
    home.git("init -q && git add . && git commit -qm one");
    home.write("a", "apricot\n");
    home.write(".env", "KEY=hunter3\n");
    let editor = Editor::start(&home);
    ["b", ".env"].iter().for_each(|name| editor.open(name));
    let lines = |path| json!({ "path": path, "first_line": 1, "last_line": 1 });
    let screen = json!({ "visible": [lines("a"), lines("b"), lines(".env")], "terminal": "\u{1b}[31mmake: no rule\u{1b}[0m\r\n" });
    let content = "See @diff, @open, @terminal and @problems.";
    let message =
        json!({ "session": editor.new_session(), "content": content, "selection": lines("a"), "screen": screen });
    editor.request("pairls/session/send", message);
    editor.event("turn_finished", 0);
    let expected = [
        "@diff",
        "@open",
        "@terminal",
        "@problems (not attached: language servers start only after `/trust`)",
        "the name of another file in view",
        "a:1",
    ];
    assert_eq!(editor.event("user_message", 0)["attached"], json!(expected));
    let said = said_by("user", &home.model.last_request()).concat();
    ["-apple\n+apricot", "birch", "```\nmake: no rule\n", "screen shows a:1, b:1."]
        .iter()
        .for_each(|part| assert_has(&said, part));
    assert_lacks(said, "hunter");
}

#[test]
fn whatever_is_typed_for_a_rewrite_is_an_instruction() {
    let home = Home::new([("a", "x == y\n")]);
    let editor = Editor::start(&home);
    let (session, selection) =
        (editor.new_session(), json!({ "path": "a", "first_line": 1, "last_line": 1, "rewrite": true }));
    for (turn, content) in ["!= instead of ==", "/health is the route"].into_iter().enumerate() {
        editor
            .request("pairls/session/send", json!({ "session": session, "content": content, "selection": selection }));
        editor.event("turn_finished", turn);
        assert_has(home.model.last_request(), content);
    }
}
