//! The code index, through the model's tools, the command line and an editor.

use std::fs;

use pairls_os::files::symlink;

use crate::support::*;

const SHOP: [(&str, &str); 2] = [
    ("money.py", "class Money:\n    def rounded(self):\n        return 0\n"),
    ("cart.py", "from money import Money\n\ndef total():\n    return Money().rounded()\n"),
];

/// The paths of the hits.
#[track_caller]
fn found(home: &Home, kind: &str, query: &str) -> Vec<String> {
    let hits: Vec<Value> = serde_json::from_str(&home.run(&["index", kind, "--json", query]).exited(0).stdout).unwrap();
    hits.iter().map(|hit| hit["path"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn symbols(editor: &Editor, name: &str) -> Vec<Value> {
    editor.request("workspace/symbol", json!({ "query": name })).as_array().unwrap().clone()
}

#[test]
fn each_tool_answers_without_asking() {
    let home = Home::new(SHOP);
    let calls = [
        ("search", json!({ "query": "rounding" }), "money.py:2: [Money.rounded] def rounded(self):"),
        ("symbols", json!({ "name": "round", "kind": "method" }), "money.py:2: method Money.rounded (lines 2-3)"),
        ("source", json!({ "name": "total" }), "4\t    return Money().rounded()"),
        (
            "references",
            json!({ "name": "rounded" }),
            "by name only, so other things of that name are included.\ncart.py:4: [total]",
        ),
        (
            "calls",
            json!({ "name": "total", "direction": "callees" }),
            "by name only:\nMoney money.py:1\nMoney.rounded money.py:2",
        ),
        ("outline", json!({ "path": "money.py" }), "1-3 class Money\n  2-3 method rounded"),
        ("dependencies", json!({ "path": "money.py" }), "Imported by:\n  cart.py"),
        ("map", json!({}), "cart.py: total()\nmoney.py: Money, Money.rounded()"),
        ("reindex", json!({}), "Files: 2, with 3 symbols."),
        ("status", json!({}), "Languages: 2 python."),
        ("search", json!({ "query": "x", "language": "cobol" }), "no language `cobol`; it has rust, python"),
        ("search", json!({ "query": "x", "path": "absent" }), "there is no absent"),
    ];
    let script = calls.iter().map(|(name, arguments, _)| call(&format!("codeindex_{name}"), arguments.clone()));
    home.turn_with(&["Look around."], script.chain([say("Done.")]));
    home.model.results().iter().zip(calls).for_each(|(result, (.., expected))| assert_has(result, expected));
}

#[test]
fn the_model_is_shown_no_denied_file_and_no_secret() {
    let key = "sk-0123456789abcdefghij";
    let mut home =
        Home::new([("private/a.py", "def needle(): ..."), ("b.py", &format!("needle = '{}{key}'", " ".repeat(180)))])
            .with_settings(
                json!({ "permissions": [{ "permission": "read", "pattern": "private/**", "action": "deny" }] }),
            );
    home.variables.push(("SOME_API_KEY", key.to_owned()));
    let asked = [("search", "query"), ("source", "name"), ("references", "name"), ("map", "focus")];
    let script = asked.map(|(tool, argument)| call(&format!("codeindex_{tool}"), json!({ argument: "needle" })));
    let results = home.turn(script.into_iter().chain([say("Done.")])).join("\n");
    assert_has(&results, "b.py:1");
    assert_lacks(&results, "private");
    assert_lacks(&results, &key[..8]);
}

#[test]
fn the_slash_command_queries_filters_and_switches() {
    let home = Home::new([SHOP[0], ("money.rs", "struct Money;")]);
    let send = |line: &str| home.run(&["run", &format!("/codeindex {line}")]);
    assert_has(send("symbols Money").exited(0).stdout, "money.rs:1: struct Money");
    send("lang Python").exited(0);
    assert_eq!(found(&home, "symbols", "Money"), ["money.py"]);
    send("lang all").exited(0);
    send("off").exited(0);
    assert_has(home.run(&["index", "search", "money"]).exited(2).stderr, "/codeindex on");
    send("on").exited(0);
    assert_eq!(found(&home, "search", "money").len(), 2);
    assert_has(send("symbols").exited(2).stderr, "and a name");
    assert_eq!(home.names(), ["money.py", "money.rs"]);
}

#[test]
fn an_editor_gets_symbols_of_unsaved_text_at_its_own_columns() {
    let home = Home::new([("a.js", "'😀'; function saved() {}\n")]);
    let editor = Editor::start(&home);
    assert_eq!(editor.capabilities.get("definitionProvider"), None);
    assert_eq!(symbols(&editor, "saved")[0]["location"]["range"]["start"], json!({ "line": 0, "character": 15 }));
    editor.open("a.js");
    editor.type_before("a.js", "saved", "un");
    assert_eq!(symbols(&editor, "unsaved")[0]["location"]["uri"], editor.uri("a.js"));
    assert_eq!(symbols(&editor, "saved"), [] as [Value; 0]);
    assert_eq!(found(&home, "symbols", "unsaved"), [""; 0]);
}

#[test]
fn documents_are_served_only_when_the_user_asks() {
    let home = Home::new(SHOP).with_settings(json!({ "codeindex_in_documents": true }));
    let editor = Editor::start(&home);
    editor.open("cart.py");
    let at = json!({
        "textDocument": { "uri": editor.uri("cart.py") },
        "position": { "line": 3, "character": 13 },
        "context": { "includeDeclaration": false },
    });
    assert_eq!(editor.capabilities["definitionProvider"], true);
    assert_eq!(editor.request("textDocument/definition", at.clone())[0]["uri"], editor.uri("money.py"));
    assert_eq!(editor.request("textDocument/references", at.clone()).as_array().unwrap().len(), 2);
    assert_eq!(
        editor.request("textDocument/documentSymbol", at)[0]["location"]["range"]["end"],
        json!({ "line": 3, "character": 28 })
    );
}

#[test]
fn an_editor_stores_changes_unasked() {
    let home = Home::new(SHOP);
    let editor = Editor::start(&home);
    let is_stored = |symbols: usize| {
        let status = editor.request("pairls/index/status", json!({}));
        status["pending"] == 0 && status["symbols"] == symbols
    };
    wait("the first build", || is_stored(3));
    home.write("new.py", "def new(): ...");
    wait("the change", || is_stored(4));
}

#[cfg(target_os = "linux")]
#[test]
fn ignored_folders_and_links_are_neither_indexed_nor_watched() {
    let home = Home::new([(".gitignore", "node_modules/"), ("src/a.js", "function same() {}")]);
    for number in 0..1000 {
        home.write(format!("node_modules/p{number}/a.js"), "function same() {}");
        home.write(format!("../elsewhere/p{number}/a.js"), "function same() {}");
    }
    symlink(home.root.join("elsewhere"), home.project.join("linked")).unwrap();
    let editor = Editor::start(&home);
    assert_eq!(symbols(&editor, "same").len(), 1);
    let descriptors = fs::read_dir(format!("/proc/{}/fdinfo", editor.process.as_ref().unwrap().0.id())).unwrap();
    let described: String = descriptors.flatten().filter_map(|entry| fs::read_to_string(entry.path()).ok()).collect();
    // The root, `src`, and a folder of pairls's own.
    assert_eq!(described.matches("inotify wd").count(), 3);
}

#[test]
fn a_folder_that_is_no_project_is_capped_with_a_notice() {
    let home = Home::new([("top.py", "def top(): ...")]);
    (0..10_050).for_each(|number| home.write(format!("deep/{}/{number}", number % 100), ""));
    home.turn([say("Ready.")]);
    assert!(!home.root.join(".cache/pairls/index").exists(), "a chat must not wait for the index");
    let finished = home.turn_with(&["Find it."], [call("codeindex_symbols", json!({ "name": "top" })), say("Done.")]);
    assert_has(&home.model.results()[0], "top.py:1");
    assert_has(finished.stderr, "warning: Only the 10000 files nearest the top are indexed");
}

#[cfg(target_os = "linux")]
#[test]
fn without_watches_answers_are_still_fresh_and_a_notice_says_why_they_are_slow() {
    let home = Home::new(SHOP);
    // Watching fails at its first step, as it does when the system's limit is used up.
    home.write(home.root.join(".cache/pairls/index/markers"), "");
    let editor = Editor::start(&home);
    assert_eq!(symbols(&editor, "total").len(), 1);
    home.write("cart.py", "def other(): ...");
    assert_eq!([symbols(&editor, "total").len(), symbols(&editor, "other").len()], [0, 1]);
    assert_has(editor.request("pairls/index/status", json!({})), "limit on file watches");
}

#[cfg(unix)]
#[test]
fn two_editors_share_the_index_through_a_switch_of_branch_and_a_kill() {
    let home = Home::new([]);
    let commit = |name: &str| {
        let text = |number| format!("def {name}_{number}(): ...\n{}", "x = call(1, 2)\n".repeat(30));
        (0..300).for_each(|number| home.write(format!("m{number}.py"), text(number)));
        home.git(&format!("checkout -qb {name} && git add . && git commit -qm {name}"));
    };
    home.git("init -q");
    commit("old");
    commit("new");
    home.git("checkout -q old");
    let [mut doomed, survivor] = [(); 2].map(|()| Editor::start(&home));
    for editor in [&doomed, &survivor] {
        editor.request("pairls/index/build", json!({}));
        assert_eq!(symbols(editor, "old_299").len(), 1);
    }
    home.git("checkout -q new");
    doomed.begin("pairls/index/build", json!({}));
    wait("some progress", || doomed.request("pairls/index/status", json!({}))["pending"].as_u64().unwrap() < 300);
    doomed.process.as_mut().unwrap().0.kill().unwrap();
    assert_eq!(survivor.request("pairls/index/build", json!({}))["symbols"], 600);
    assert_eq!([symbols(&survivor, "new_299").len(), symbols(&survivor, "old").len()], [1, 0]);
    assert_eq!(found(&home, "search", "new_299 old_7")[0], "m299.py");
}

#[test]
fn pairls_own_folders_are_never_indexed() {
    let mut home = Home::new([("shop/a.txt", "needle")]);
    for (variable, folder) in [("XDG_DATA_HOME", "data"), ("XDG_CACHE_HOME", "cache")] {
        home.variables.push((variable, home.project.join(folder).display().to_string()));
        home.write(format!("{folder}/pairls/notes.txt"), "needle");
    }
    let results = home.turn([say("needle").and(call("codeindex_search", json!({ "query": "needle" }))), say("Done.")]);
    assert_eq!(results, ["shop/a.txt:1: needle"]);
    assert_has(home.run(&["index", "build"]).exited(0).stdout, "Files: 1,");
}
