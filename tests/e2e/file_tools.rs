//! The file tools beyond `read`, `write` and `edit`.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

fn patch(text: &str) -> Reply {
    call("apply_patch", json!({ "patch": format!("*** Begin Patch\n{text}\n*** End Patch") }))
}

fn two_paths(tool: &str, source: &str, destination: &str) -> Reply {
    call(tool, json!({ "source": source, "destination": destination }))
}

#[test]
fn multiedit_does_not_depend_on_order() {
    let edits = [("f", "a", "b"), ("f", "b", "a"), ("g", "x", "y")];
    for edits in [edits, [edits[2], edits[1], edits[0]]] {
        let home = Home::new([("f", "a b\n"), ("g", "x\n")]);
        home.turn([multiedit(&edits)]);
        assert_eq!([home.read("f"), home.read("g")], ["b a\n", "y\n"]);
    }
}

#[test]
fn a_part_that_fails_is_named_and_a_corrected_retry_applies_each_part_once() {
    let home = Home::new([("f", "one\ntwo\nthree\n")]);
    let hunks = |second: &str| {
        format!("*** Add File: new\n+x\n*** Update File: f\n@@\n one\n+1\n@@\n-{second}\n+2\n@@\n three\n+3")
    };
    let results = home.turn([
        multiedit(&[("f", "one", "1"), ("f", "absent", "2"), ("f", "three", "3")]),
        multiedit(&[("f", "one\ntwo", "1\ntwo"), ("f", "two\nthree", "two\n3")]),
        patch(&hunks("absent")),
        call("patch", json!({ "patch": "nonsense" })),
        patch(&hunks("two")),
    ]);
    for (result, expected) in results.iter().zip([
        "edit 2, in f",
        "edits 1 and 2 overlap at f:2",
        "in f: hunk 2 of 3",
        "names no file",
        "Created new",
    ]) {
        assert_has(result, expected);
    }
    assert_eq!(home.read("f"), "one\n1\n2\nthree\n3\n");
}

#[test]
fn a_patch_adds_deletes_moves_and_updates_in_either_format() {
    let home = Home::new([("a", "one\r\ntwo\r\n"), ("b", "x\ny\nz"), ("old", "bye\n")]);
    home.turn([
        patch("*** Update File: a\n*** Move to: deep/er/c\n@@\n one\n-two\n+2\n*** Delete File: old\n*** Add File: sub/new\n+hello"),
        call("patch", json!({ "diff": "--- a/b\n+++ b/b\n@@ -40,2 +40,2 @@\n-x\n+X\n y\n--- a/b\n+++ b/b\n@@ -1 +1 @@\n-z\n+Z\n" })),
    ]);
    assert_eq!(home.tree(), tree([("b", "X\ny\nZ"), ("deep/er/c", "one\r\n2\r\n"), ("sub/new", "hello\n")]));
}

#[cfg(unix)]
#[test]
fn entries_are_moved_copied_made_and_deleted_but_never_replaced() {
    let home = Home::new([("a", "a\r\n"), ("b", "b"), ("full/x", "x")]);
    fs::set_permissions(home.project.join("a"), fs::Permissions::from_mode(0o750)).unwrap();
    pairls_os::files::symlink("b", home.project.join("link")).unwrap();
    let refused = [
        (two_paths("move", "a", "b"), "b already exists"),
        (two_paths("copy", "a", "b"), "b already exists"),
        (two_paths("move", "full", "full/inner"), "into itself"),
        (two_paths("move", "a", "../outside"), "outside the project"),
        (call("rm", json!({ "path": "full" })), "not empty"),
        (patch("*** Add File: b\n+x"), "already exists"),
    ];
    let (calls, expected): (Vec<_>, Vec<_>) = refused.into_iter().unzip();
    home.turn(calls).iter().zip(expected).for_each(|(result, expected)| assert_has(result, expected));

    home.turn([
        call("make_directory", json!({ "path": "made/deep" })),
        two_paths("copy_file", "a", "made"),
        two_paths("move_file", "full", "made/deep"),
        call("delete_file", json!({ "path": "link" })),
        call("append_to_file", json!({ "path": "a", "content": "more\n" })),
    ]);
    assert_eq!(home.tree(), tree([("a", "a\r\nmore\r\n"), ("b", "b"), ("made/a", "a\r\n"), ("made/deep/full/x", "x")]));
    assert_eq!(home.project.join("made/a").metadata().unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn a_secret_cannot_be_read_under_another_name() {
    let home = Home::new([("app/.env", "KEY=hunter2\n")]);
    let compare = call("diff_files", json!({ "path_a": "app/.env", "text_b": "" }));
    let results = home.turn([
        two_paths("copy", "app/.env", "a"),
        two_paths("move", "app/.env", "b"),
        compare,
        two_paths("move", "app", "renamed"),
    ]);
    assert!(results[..3].iter().all(|result| result.contains("denied")), "{results:?}");
    assert_eq!(home.tree(), tree([("renamed/.env", "KEY=hunter2\n")]));
}

#[test]
fn files_are_described_and_compared() {
    let home = Home::new([("b", "caf\nthé\n")]);
    home.write("a", b"caf\xE9\r\nth\xE9\n");
    let results = home
        .turn([call("file_info", json!({ "path": "a" })), call("diff_files", json!({ "path_a": "a", "path_b": "b" }))]);
    for expected in ["kind: file", "bytes: 10", "lines: 2", "line ends: LF and CRLF", "encoding: windows-1252"] {
        assert_has(&results[0], expected);
    }
    assert_eq!(results[1], "--- a\n+++ b\n@@ -1,2 +1,2 @@\n-café\n+caf\n thé\n");
}

#[test]
fn a_rewrite_that_leaves_out_the_rest_is_refused() {
    let long: String = (0..300).map(|number| format!("line {number}\n")).collect();
    let (home, short) = (Home::new([("f", &long)]), "line 0\n// ... the rest is unchanged\n");
    assert_has(&home.turn([read("f"), write("f", short), write("new", short)])[1], "would lose many lines");
    assert_eq!(home.tree(), tree([("f", &long), ("new", short)]));
}

#[test]
fn gpt_models_are_offered_patches_and_the_others_edits() {
    let home = Home::new([]);
    for (model, offered, absent) in [
        ("gpt-5.2", "apply_patch", "edit"),
        ("openai/o3", "apply_patch", "multiedit"),
        ("claude", "edit", "apply_patch"),
    ] {
        home.turn_with(&["--model", &format!("generic_openai/{model}"), "Go."], []);
        let tools = home.model.last_request()["tools"].to_string();
        assert!(
            tools.contains(&format!("\"name\":\"{offered}\"")) && !tools.contains(&format!("\"name\":\"{absent}\"")),
            "{model}"
        );
    }
}

#[test]
fn an_image_reaches_the_model_and_one_that_is_refused_does_not_end_the_chat() {
    let home = Home::new([]);
    home.write("a.png", b"\x89PNG\r\n\x1a\n\0");
    let refusal = Reply::refusal(400, "", "This model does not support image input".into());
    assert_has(home.turn_with(&["Look."], [read("a.png").and(read("a.png")), refusal]).stderr, "refused an image");
    let requests = home.model.requests();
    assert_eq!(requests[1]["messages"][5]["content"][1]["image_url"]["url"], "data:image/png;base64,iVBORw0KGgoA");
    assert_lacks(&requests[2], "base64");
}

#[cfg(unix)]
#[test]
fn an_ignore_file_that_never_ends_is_not_read() {
    let home = Home::new([("a", "plum"), ("inner/b", "plum")]);
    let pipe = |name| home.run_program("mkfifo", &[name]).exited(0);
    let look = || {
        home.turn_with(&["Go."], [call("grep", json!({ "pattern": "plum" })), bash("rg plum")]);
        assert_each_has(&home.model.results(), &["a:1:", "device or a pipe"]);
        let results = home.turn([bash("echo x >> inner/c"), call("codeindex_search", json!({ "query": "plum" }))]);
        assert_has(&results[1], "plum");
    };
    home.write("inner/.git/info/attributes", "");
    pipe("inner/.git/info/exclude");
    look();
    std::fs::remove_dir_all(home.project.join("inner/.git")).unwrap();
    pipe("inner/.gitignore");
    look();
    pipe(".ignore");
    look();
}

#[test]
fn a_search_cuts_a_long_line_around_its_match_and_names_a_file_that_it_gives_up_on() {
    let long = format!("{0}plum{0}", "x".repeat(5_000));
    let home = Home::new([("long", &long), ("endless", &"x".repeat(33 << 20))]);
    let found = &home.turn([call("grep", json!({ "pattern": "plum" }))])[0];
    ["xplumx", "endless"].iter().for_each(|part| assert_has(found, part));
    assert!(found.len() < 1_000, "{found}");
}
