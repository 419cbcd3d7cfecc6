//! Whatever a model sends is honoured, refused or named.

use crate::support::*;

#[test]
fn an_unknown_argument_stops_a_change_and_is_named_after_a_look() {
    let home = Home::new([("a", "apple\n")]);
    let results = home.turn([
        call("rm", json!({ "path": "a", "dry_run": true })),
        call("bash", json!({ "command": "rm a", "only_if": "empty" })),
        call("multiedit", json!({ "edits": [{ "path": "a", "old": "apple", "new": "pear", "line": 9 }] })),
        call("tool_call", json!({ "name": "git_add", "arguments": { "paths": "a", "patch": true } })),
        call("read", json!({ "file_path": "a", "encoding": "latin1", "pages": null })),
        call("edit", json!({ "path": "a" })),
    ]);
    let expected = [
        "rm has no argument `dry_run`, so nothing was done",
        "`only_if`, so nothing was done",
        "`line`, so nothing was done",
        "`patch`, so nothing was done",
        "1|apple\n[read has no argument `encoding`, so that was ignored]",
        "missing `old_string`, `new_string`. It takes {",
    ];
    assert_each_has(&results, &expected);
    assert_eq!(home.read("a"), "apple\n");
}

#[test]
fn calls_in_other_agents_forms_work() {
    let home = Home::new([("out/mine", ""), ("site/out/old", ""), ("a", "1\n2\n3\n")]);
    let results = home.turn([
        call("shell", json!({ "command": ["bash", "-lc", "rm -r out"], "workdir": "site", "timeout_ms": 90000 })),
        call("Bash", json!({ "command": "ls", "description": "List the root", "timeout": 120000 })),
        call("bash", json!({ "command": "touch x", "cwd": "absent" })),
        call("Bash", json!({ "command": "true", "run_in_background": true })),
        call("Read", json!({ "file_path": "a", "offset": "2", "limit": 1 })),
        call("TodoWrite", json!({ "todos": [{ "content": "Sort", "status": "completed", "activeForm": "Sorting" }] })),
        call("update_plan", json!({ "explanation": "Next", "plan": [{ "step": "Sort", "status": "completed" }] })),
        call(
            "AskUserQuestion",
            json!({ "questions": [{ "question": "Which?", "header": "Pick", "options": [{ "label": "A" }] }] }),
        ),
    ]);
    assert_each_has(&results[1..5], &["site", "there is no folder absent", "Started job 1", "2|2\n[3 lines"]);
    results[5..].iter().for_each(|result| assert_lacks(result, "Error"));
    assert!(home.has("out/mine") && !home.has("site/out") && !home.has("x"));
}

#[test]
fn grep_has_context_case_counts_names_and_pages() {
    let home = Home::new([("a.py", "one\nKey = 1\nthree\nkey = 2\n"), ("b.rs", "key\n")]);
    let grep = |mut arguments: Value| {
        arguments["pattern"] = arguments.get("pattern").cloned().unwrap_or("key".into());
        call("grep", arguments)
    };
    let results = home.turn([
        grep(json!({ "pattern": "Key", "-B": 1, "-A": 1, "-n": true })),
        grep(json!({ "-i": true, "output_mode": "count" })),
        grep(json!({ "output_mode": "files_with_matches", "type": "rust" })),
        grep(json!({ "ignore_case": true, "head_limit": 1, "offset": 1 })),
        grep(json!({ "pattern": "1\\nthree" })),
        grep(json!({ "glob": "!*.py" })),
    ]);
    let expected = [
        "a.py-1-one\na.py:2:Key = 1\na.py-3-three\n",
        "a.py:2\nb.rs:1\n",
        "b.rs\n",
        "a.py:4:key = 2\n[there is more; narrow the search, or continue with offset=2]",
        "a.py:2:Key = 1\na.py:3:three\n",
        "b.rs:1:key\n",
    ];
    assert_eq!(results, expected);
}

#[test]
fn a_search_finds_what_read_shows_wherever_it_lies() {
    let home = Home::new([
        (".gitignore", "lib/\nplans/*\n"),
        ("web/lib/cart.js", "needle\n"),
        ("app/[slug]/page.tsx", "needle\n"),
        ("cafe\u{301}/menu.md", "needle\n"),
    ]);
    home.git("init -q && git add --force . && git commit -qm one");
    home.write("web/lib/built.js", "needle\n");
    home.write("plans/may.md", "needle\n");
    home.write("../elsewhere/far", "needle\n");
    home.write("old.txt", b"Le caf\xE9 est ferm\xE9 \xE0 c\xF4t\xE9\r");
    std::os::unix::fs::symlink("../elsewhere", home.project.join("link")).unwrap();
    let search = |tool, pattern: &str| call(tool, json!({ "pattern": pattern }));
    let results = home.turn([
        search("grep", "needle"),
        search("grep", "côté$"),
        search("glob", "**/[slug]/*.tsx"),
        search("glob", "caf\u{E9}/*"),
        search("glob", "link/*"),
        call("grep", json!({ "pattern": "needle", "path": "plans" })),
        call("list", json!({ "path": "plans" })),
        search("glob", "built.js"),
        read("src/page.tsx"),
        call("codeindex_search", json!({ "query": "needle" })),
    ]);
    let expected = [
        "web/lib/cart.js:1:needle\n[links that were not followed; give one as `path`: link]",
        "old.txt:1:Le café",
        "page.tsx",
        "menu.md",
        "elsewhere/far",
        "plans/may.md:1",
        "plans/may.md (ignored)",
        "Ignored files were not searched",
        "did you mean app/[slug]/page.tsx?",
        "web/lib/cart.js",
    ];
    assert_each_has(&results, &expected);
    [0, 9].iter().for_each(|at| assert_lacks(&results[*at], "built.js"));
}

#[test]
fn an_edit_is_reported_in_a_line_unless_it_was_adapted() {
    let home = Home::new([("a", "x\n\ty\nx\n"), ("b.js", &"step();\n".repeat(40))]);
    let results = home.turn([
        call("edit", json!({ "path": "a", "old_string": "x", "new_string": "z", "replace_all": true })),
        edit("a", "    y", "    y\n    w"),
        read("b.js"),
        write("b.js", "step();\n// loput ennallaan\n"),
        write("~/todo", ""),
    ]);
    assert_eq!(results[0], "Edited a at lines 1, 3.");
    assert_each_has(&results[1..], &["+\tw", "40|", "would lose many lines", "outside the project"]);
    assert!(!home.has("~"));
}
