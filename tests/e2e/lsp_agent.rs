//! The agent through standard LSP: it reads what the user sees, and edits without disturbing them.

use crate::support::*;

fn opened(text: &str, script: impl IntoIterator<Item = Reply>) -> (Home, Editor) {
    let home = Home::new([("f", text)]).with_settings(allow_all());
    home.model.script(script);
    let editor = Editor::start(&home);
    editor.open("f");
    (home, editor)
}

#[test]
fn the_model_sees_unsaved_text_and_its_edit_lands_in_the_buffer() {
    let search = call("grep", json!({ "pattern": "typed" }));
    let (home, editor) = opened("one\ntwo\n", [read("f").and(search), edit("f", "two", "2")]);
    editor.open("never-saved");
    editor.type_before("never-saved", "", "typed too");
    editor.type_before("f", "one", "typed ");
    editor.ask("Go.");
    editor.wait_for_chat("Done.");
    assert_eq!(home.model.results()[..2], ["1|typed one\n2|two\n", "f:1:typed one\nnever-saved:1:typed too\n"]);
    assert_eq!([editor.text("f"), home.read("f")], ["typed one\n2\n", "one\ntwo\n"]);
}

#[test]
fn both_position_encodings_give_the_same_bytes() {
    for encoding in ["utf-8", "utf-16"] {
        let home = Home::new([("f", "let s = \"😀é中\"; x\r\nend\r\n")]).with_settings(allow_all());
        home.model.script([edit("f", "; mut x", "; mut y😀")]);
        let editor = Editor::launch(&home)
            .initialized(&json!({ "capabilities": { "general": { "positionEncodings": [encoding] } } }));
        assert_eq!(editor.capabilities["positionEncoding"], encoding);
        editor.open("f");
        editor.type_before("f", "x", "mut ");
        editor.execute("pairls.ask", json!(["f", 1, 1, "Rename it."]));
        editor.wait_for_chat("Done.");
        assert_has(&home.model.requests()[0]["messages"][1], r#"lines 1-1 of f:\n```\nlet s = \"😀é中\"; mut x\n```"#);
        assert_eq!(editor.text("f"), "let s = \"😀é中\"; mut y😀\r\nend\r\n");
    }
}

#[cfg(unix)]
#[test]
fn a_column_past_the_end_of_a_line_is_clamped() {
    let (home, editor) = opened("a😀\r\nb\n", [read("f")]);
    let at = json!({ "line": 0, "character": 999 });
    let changes = json!([{ "range": { "start": at, "end": at }, "text": "!" }]);
    editor.notify(
        "textDocument/didChange",
        json!({ "textDocument": { "uri": editor.uri("f"), "version": 2 }, "contentChanges": changes }),
    );
    editor.ask("Go.");
    editor.wait_for_chat("Done.");
    assert_eq!(home.model.results(), ["1|a😀!\n2|b\n"]);
}

#[test]
fn a_file_is_one_document_however_its_uri_is_spelled() {
    let spellings = ["my%20proj%20[1]%20%C3%A9", "my%20proj%20%5B1%5D%20%c3%a9"];
    for [root, file] in [spellings, [spellings[1], spellings[0]]] {
        let mut home = Home::new([]).with_settings(allow_all());
        home.project = home.root.join("my proj [1] é");
        home.write("f", "one\n");
        home.model.script([edit("f", "one", "two")]);
        let uri = |folder: &str, rest: &str| {
            format!("{}/{folder}{rest}", lsp_types::Url::from_file_path(&home.root).unwrap())
        };
        let editor = Editor::launch(&home).initialized(&json!({ "rootUri": uri(root, "") }));
        editor.open(&uri(file, "/f"));
        editor.ask("Go.");
        editor.wait_for_chat("Done.");
        assert_eq!([editor.text(&uri(file, "/f")), home.read("f")], ["two\n", "one\n"]);
    }
}

#[test]
fn another_focused_file_only_adds_to_the_request() {
    let (home, editor) = opened("one\n", []);
    home.write("g", "two\n");
    for (turn, file) in ["f", "g"].into_iter().enumerate() {
        editor.open(file);
        editor.execute("pairls.ask", json!([editor.uri(file), 1, 1, "Explain."]));
        wait("the turn to end", || editor.wait_for_chat("").matches("tokens in").count() > turn);
    }
    let [first, second] = &home.model.requests()[..] else { panic!("two requests") };
    assert!(second.to_string().starts_with(first.to_string().trim_end_matches([']', '}'])));
    assert_has(&second["messages"][3], "two");
}

#[test]
fn an_edit_is_moved_past_typing_even_when_the_editor_misreports() {
    let (_home, editor) = opened("one\ntwo\n", [edit("f", "two", "two\nthree")]);
    editor.expect([Manner::TypesFirst(0, "a\n".into()), Manner::TypesFirstAndLies(0, "b\n".into())]);
    editor.ask("Go.");
    editor.wait_for_chat("Done.");
    assert_eq!(editor.text("f"), "b\na\none\ntwo\nthree\n");
}

#[test]
fn the_model_hears_when_an_edit_did_not_land() {
    let (home, editor) = opened("one\ntwo\n", [edit("f", "one", "1"), edit("f", "two", "2")]);
    editor.expect([Manner::Refuses, Manner::TypesFirst(5, "-".into())]);
    editor.ask("Go.");
    editor.wait_for_chat("Done.");
    let results = home.model.results();
    assert!(results[0].contains("refused") && results[1].contains("changed meanwhile"), "{results:?}");
    assert_eq!(editor.text("f"), "one\nt-wo\n");
}

#[cfg(unix)]
#[test]
fn after_a_command_rewrites_a_clean_buffers_file_the_disk_is_the_truth() {
    let (home, editor) = opened("old\n", [bash("printf 'new\\nmore\\n' > f"), read("f"), edit("f", "more", "most")]);
    editor.ask("Go.");
    editor.wait_for_chat("Done.");
    assert_eq!([&home.model.results()[1], &editor.text("f")], ["1|new\n2|more\n", "new\nmost\n"]);
    editor.wait_for_message("a command changed f on disk; reload it");
}

#[cfg(unix)]
#[test]
fn a_command_waits_until_the_agents_edits_are_saved() {
    let (home, editor) =
        opened("one\n", [edit("f", "one", "two"), bash("cat f"), edit("f", "two", "three"), bash("cat f")]);
    editor.ask("Go.");
    editor.wait_for_message("Save f");
    assert_eq!(home.read("f"), "one\n");
    editor.save("f");
    home.model.wait_for_requests(4);
    editor.choose("f", 0, "Run anyway");
    editor.wait_for_chat("Done.");
    let unseen = "two\n[your edits to f are not saved, so the command did not see them]";
    assert_eq!([&home.model.results()[1], &home.model.results()[3]], ["two\n", unseen]);
}

#[cfg(unix)]
#[test]
fn a_command_that_changes_a_line_with_unsaved_typing_is_reported_to_both() {
    let (home, editor) = opened("one\ntwo\n", [bash("sed -i s/one/1/ f")]);
    editor.type_before("f", "one", "typed ");
    editor.ask("Go.");
    editor.wait_for_message("could not be merged into your unsaved buffer");
    editor.wait_for_chat("tokens in");
    assert_has(&home.model.results()[0], "changed on disk only");
    assert_eq!(editor.text("f"), "typed one\ntwo\n");
}

#[cfg(unix)]
#[test]
fn a_plugin_saves_and_reloads_without_a_prompt() {
    let home = Home::new([("f", "one\n")]).with_settings(allow_all());
    home.model.script([edit("f", "one", "two"), bash("cat f; echo three > f")]);
    let abilities = json!({ "capabilities": { "experimental": { "pairls": { "save": true, "reload": true } } } });
    let editor = Editor::launch(&home).initialized(&abilities);
    editor.open("f");
    editor.ask("Go.");
    editor.wait_for_chat("Done.");
    assert_eq!(home.model.results()[1], "two\n");
    assert_eq!(editor.received("pairls/buffers/reload"), [json!({ "uris": [editor.uri("f")] })]);
    assert!(editor.received("window/showMessage").is_empty());
}

#[cfg(unix)]
#[test]
fn every_root_is_covered_and_an_edit_hits_the_one_that_was_meant() {
    let files =
        [("src/main.rs", "first\n"), ("../second/src/main.rs", "second\n"), ("../second/AGENTS.md", "Second rule.")];
    let home = Home::new(files).with_settings(allow_all());
    let (other, gate) = (home.root.join("second/src/main.rs").display().to_string(), Gate::default());
    let search = call("grep", json!({ "pattern": "^(first|second)" })).held_by(&gate);
    home.model.script([
        search,
        edit("src/main.rs", "first", "1"),
        edit(&other, "second", "2"),
        bash("pwd; touch ../second/made"),
    ]);
    let editor = Editor::launch(&home);
    let folders = json!(["", "../second"].map(|name| json!({ "uri": editor.uri(name), "name": name })));
    let editor = editor.initialized(&json!({ "workspaceFolders": folders }));
    editor.execute("pairls.ask", json!([other, 1, 1, "Go."]));
    home.model.wait_for_requests(1);
    editor.open(&other);
    editor.notify("textDocument/didClose", json!({ "textDocument": { "uri": editor.uri(&other) } }));
    editor.request("pairls/tool/list", json!({}));
    gate.open();
    editor.wait_for_chat("tokens in");

    let (request, results) = (home.model.last_request().to_string(), home.model.results());
    assert!(request.contains("Second rule.") && request.contains(&format!("lines 1-1 of {other}")));
    assert_eq!(
        [&results[0], &results[3]],
        [&format!("src/main.rs:1:first\n{other}:1:second\n"), &format!("{}\n", home.project.display())]
    );
    assert_eq!([home.read("src/main.rs"), home.read(&other)], ["1\n", "2\n"]);
    editor.execute("pairls.undo", json!([]));
    editor.wait_for_message("Restored");
    assert!(home.read(&other) == "second\n" && !home.has("../second/made"));
}

#[test]
fn a_file_with_unsaved_typing_is_moved_or_deleted_only_once_it_is_saved() {
    let rename = call("move", json!({ "source": "f", "destination": "g" }));
    let (home, editor) = opened("one\n", [call("rm", json!({ "path": "f" })), rename, read("f")]);
    editor.type_before("f", "one", "typed ");
    editor.ask("Go.");
    editor.choose("f", 0, "Dismiss");
    editor.wait_for_message("Save f so that `move` can go ahead");
    editor.save("f");
    editor.wait_for_chat("Done.");
    assert_eq!(home.tree(), tree([("g", "typed one\n")]));
    assert_has(&home.model.results()[2], "there is no file f");
}

#[test]
fn a_draft_in_the_chat_file_survives_streaming_and_is_sent_by_an_action() {
    let gate = Gate::default();
    let (home, editor) = opened("", [say("First answer.").held_by(&gate)]);
    editor.ask("One.");
    editor.wait_for_chat("Working");
    editor.type_before(&editor.chat(), "\n", "Two.");
    gate.open();
    assert!(editor.wait_for_chat("tokens in").starts_with("Two.\n"));

    editor.choose(&editor.chat(), 0, "Send");
    let chat = editor.wait_for_chat("Done.");
    assert!(chat.starts_with("\n\n<!--") && chat.find("> Two.") < chat.find("> One."), "{chat}");
    assert_eq!(home.names(), ["f"]);
}

#[test]
fn with_no_model_or_wrong_settings_the_server_stays_up_and_says_what_to_fix() {
    let mut home = Home::new([]).with_settings(json!({ "model": null }));
    home.variables.remove(0);
    let editor =
        Editor::launch(&home).initialized(&json!({ "initializationOptions": { "pairls": { "model": "ollama/x" } } }));
    editor.wait_for_message("`model` belongs at the top level");
    editor.wait_for_message("ANTHROPIC_API_KEY");

    home.write(home.settings_file(), "{\"provider\": {\n\"model\": \"ollama/x\"}}");
    editor.ask("Hello.");
    editor.wait_for_message("config.json:2:1");
    editor.wait_for_chat("`model` belongs at the top level");

    home.write(home.settings_file(), "{\"model\": \"ollama/x\"}");
    editor.ask("Hello.");
    editor.wait_for_chat("Done.");
}
