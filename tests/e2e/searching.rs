//! `list`, `glob`, `grep`, and the tools that find tools.

use crate::support::*;

fn project() -> Home {
    let files = [
        (".gitignore", "target/\n"),
        ("src/a.rs", "fn main() {}\r\n"),
        ("src/deep/b.rs", "// Main\n"),
        ("target/c.rs", "fn main() {}\n"),
    ];
    let home = Home::new(files);
    home.write("blob", b"\0fn main");
    home
}

#[track_caller]
fn check(tool: &str, arguments: Value, expected: &str) {
    assert_eq!(project().turn([call(tool, arguments)])[0].trim_end(), expected);
}

#[test]
fn names_are_found_without_what_is_ignored() {
    check("list", json!({}), ".gitignore\nblob\nsrc/\ntarget/ (ignored)");
    check("glob", json!({ "pattern": "*.rs" }), "src/a.rs\nsrc/deep/b.rs");
    check("glob", json!({ "pattern": "src/*.rs" }), "src/a.rs");
    check("glob", json!({ "pattern": "deep/*", "path": "src" }), "src/deep/b.rs");
    check("glob", json!({ "pattern": "*", "path": "absent" }), "Error: there is no absent");
}

#[test]
fn text_is_found_by_pattern_or_literally() {
    check("grep", json!({ "pattern": "(?i)main" }), "src/a.rs:1:fn main() {}\nsrc/deep/b.rs:1:// Main");
    check("grep", json!({ "pattern": "main(" }), "src/a.rs:1:fn main() {}");
    check("grep", json!({ "pattern": "\\}$", "glob": "*.rs" }), "src/a.rs:1:fn main() {}");
    check("grep", json!({ "pattern": "main", "path": "target" }), "target/c.rs:1:fn main() {}");
}

#[test]
fn a_flood_of_matches_is_cut_and_says_so() {
    let home = Home::new([("many", &"match\n".repeat(10_000)), ("long", &format!("{0}match{0}", "é".repeat(50_000)))]);
    let result = home.turn([call("grep", json!({ "pattern": "match" }))]).remove(0);
    assert!(
        result.starts_with("long:1:…é")
            && result.contains("ématché")
            && result.contains("narrow the search")
            && result.len() < 5_000
    );
}

#[test]
fn a_search_of_the_home_folder_stays_out_of_pairlss_own_data() {
    let mut home = Home::new([("a", "generic_openai\n")]);
    home.project = home.root.clone();
    assert_eq!(home.turn([call("grep", json!({ "pattern": "generic_openai" }))]), ["project/a:1:generic_openai\n"]);
}

#[cfg(unix)]
#[test]
fn a_tool_that_was_searched_for_can_be_called_and_is_still_judged() {
    let (home, touch) = (project(), json!({ "name": "bash", "arguments": { "command": "touch made" } }));
    let list = json!({ "name": "list", "arguments": { "path": "src" } });
    home.turn_with(
        &["Go."],
        [call("tool_search", json!({ "query": "list folders" })), call("tool_call", list), call("tool_call", touch)],
    );
    let results = home.model.results();
    assert!(results[0].starts_with("{\"name\":\"list\"") && results[1] == "src/a.rs\nsrc/deep/\n", "{results:?}");
    assert!(results[2].contains("denied") && !home.has("made"));
}
