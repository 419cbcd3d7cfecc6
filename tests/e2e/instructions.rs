//! `AGENTS.md` and its kin.

use pairls_os::files::symlink;

use crate::support::*;

fn times_sent(home: &Home, text: &str) -> usize {
    home.model.last_request().to_string().matches(text).count()
}

#[test]
fn a_large_file_and_a_nearer_one_both_arrive_whole_and_once() {
    let (root, near) = ("A rule of the root.\n".repeat(2_000), "A nearer rule.\n".repeat(3_000));
    let home =
        Home::new([("AGENTS.md", &root), ("pkg/AGENTS.md", &near), ("pkg/x", &"x\n".repeat(30_000)), ("pkg/y", "y")]);
    home.turn([read("AGENTS.md.absent"), read("pkg/x").and(read("pkg/y")), read("pkg/y")]);
    assert_lacks(&home.model.requests()[1], "nearer");
    home.turn_with(&["--continue", "Again."], [read("pkg/y")]);
    assert_eq!([times_sent(&home, "A rule of the root."), times_sent(&home, "A nearer rule.")], [2_000, 3_000]);
}

#[cfg(unix)]
#[test]
fn a_link_a_copy_and_an_include_of_one_text_send_it_once_and_a_command_lists_what_was_sent() {
    let files = [
        ("AGENTS.md", "root-rule"),
        (".github/copilot-instructions.md", "root-rule\r\n"),
        ("INSTRUCTIONS.md", "@AGENTS.md"),
    ];
    let home = Home::new(files);
    symlink("AGENTS.md", home.project.join("CLAUDE.md")).unwrap();
    for (name, text) in [
        ("a/CLAUDE.md", "@../AGENTS.md\na-rule"),
        ("a/b/x", ""),
        ("c/AGENTS.md", "c-rule"),
        ("vendor/AGENTS.md", "vendor-rule"),
        ("vendor/x", ""),
    ] {
        home.write(name, text);
    }
    home.turn([read("a/b/x"), read("vendor/x")]);
    assert_eq!(["root-rule", "a-rule", "c-rule", "vendor-rule"].map(|text| times_sent(&home, text)), [1, 1, 0, 0]);
    let listing = home.run(&["run", "--continue", "/instructions"]).exited(0).stdout;
    let states: Vec<_> = listing
        .lines()
        .skip(2)
        .map(|row| row.split('|').map(str::trim).collect::<Vec<_>>())
        .map(|cells| [cells[1], cells[3]])
        .collect();
    assert_eq!(
        states,
        [["AGENTS.md", "sent"], ["a/CLAUDE.md", "sent"], ["c/AGENTS.md", "with the first file of its folder"]]
    );
}

#[cfg(unix)]
#[test]
fn includes_stay_in_the_project_and_each_failure_is_named_with_its_line() {
    let text = "@\"my docs/a.md\"\n@@literal\n@../outside.md\n@.env\n@/etc/hostname\n@alice owns this\n```\n@absent.md\n```\n@link.md\n";
    let home = Home::new([
        ("AGENTS.md", text),
        ("my docs/a.md", "included\n@../AGENTS.md"),
        (".env", "SECRET=plum"),
        ("../outside.md", "plum"),
    ]);
    symlink("../outside.md", home.project.join("link.md")).unwrap();
    let warnings = home.turn_with(&["--yes", "Go."], []).stderr;
    let system = said_by("system", &home.model.last_request())[0].to_owned();
    ["included\n@literal\n<!-- ../outside.md is not", "@alice owns this\n```\n@absent.md\n```"]
        .iter()
        .for_each(|part| assert_has(&system, part));
    assert_lacks(system, "plum");
    [3, 4, 5, 10].iter().for_each(|line| assert_has(&warnings, &format!("AGENTS.md:{line}: ")));
}

#[test]
fn the_users_files_the_repositorys_and_other_tools_rules_apply_when_they_should() {
    let mut home = Home::new([
        ("../.claude/CLAUDE.md", "@more.md"),
        ("../.claude/more.md", "global-rule"),
        ("AGENTS.md", "repository-rule"),
        (".git/HEAD", ""),
        ("app/.cursor/rules/all.mdc", "---\nalwaysApply: true\n---\nalways-rule"),
        ("app/.cursor/rules/ts.mdc", "---\ndescription:\nglobs: *.{ts,tsx},*.js\n---\nglob-rule"),
        ("app/.cursor/rules/db.mdc", "---\ndescription: When: migrating\n---\nrequested-rule"),
        ("app/src/a.tsx", ""),
    ]);
    home.project.push("app");
    home.turn([read("src/a.tsx")]);
    let (first, rules) = (
        &home.model.requests()[0],
        ["global-rule", "repository-rule", "always-rule", "db.mdc: When: migrating", "glob-rule", "requested-rule"],
    );
    assert_eq!(rules.map(|rule| first.to_string().contains(rule)), [true, true, true, true, false, false]);
    assert_eq!(times_sent(&home, "glob-rule"), 1);
}

#[test]
fn nested_instructions_come_again_after_a_compaction() {
    let home = Home::new([("a/AGENTS.md", "a-rule"), ("a/x", "")])
        .with_settings(json!({ "compaction": { "strategy": "handover" } }));
    home.turn([read("a/x")]);
    home.turn_with(&["--continue", "More."], []);
    home.turn_with(&["--continue", "/compact"], [say("A summary.")]);
    home.turn_with(&["--continue", "Again."], [say("Yes.")]);
    assert_eq!(times_sent(&home, "a-rule"), 0);
    home.turn_with(&["--continue", "Again."], [read("a/x")]);
    assert_eq!(times_sent(&home, "a-rule"), 1);
}

#[test]
fn init_has_the_agent_write_the_file() {
    let home = Home::new([]);
    home.turn_with(&["--yes", "/init mind the tests"], [write("AGENTS.md", "Run make.")]);
    let asked = said_by("user", &home.model.last_request()).concat();
    assert!(asked.starts_with("Write AGENTS.md") && asked.ends_with("/init mind the tests"), "{asked}");
    assert_eq!(home.read("AGENTS.md"), "Run make.");
}

#[test]
fn a_document_that_is_named_in_a_line_and_the_folder_of_a_mentioned_file_are_heard_from() {
    let rules = "See @docs/git.md, ask @someone, and never `@docs/other.md`.";
    let files = [
        ("AGENTS.md", rules),
        ("docs/git.md", "git-rule"),
        ("docs/other.md", "other-rule"),
        ("web/AGENTS.md", "web-rule"),
        ("web/a.js", "1"),
    ];
    let home = Home::new(files);
    assert_lacks(home.turn_with(&["Fix\u{A0}@web/a.js:1."], []).stderr, "warning");
    assert_eq!(["git-rule", "other-rule", "web-rule"].map(|text| times_sent(&home, text)), [1, 0, 1]);
}

#[test]
fn a_change_reaches_an_open_chat_once_and_leaves_its_prompt_alone() {
    let home = Home::new([("AGENTS.md", "kept-rule\n# More\ndropped-rule")]);
    let go_on = || {
        home.turn_with(&["--continue", "More."], []);
        let request = home.model.last_request();
        assert_eq!(said_by("system", &request), said_by("system", &home.model.requests()[0]));
        ["files have changed", "kept-rule", "dropped-rule"].map(|text| times_sent(&home, text))
    };
    home.turn([]);
    assert_eq!(go_on(), [0, 1, 1]);
    home.write("AGENTS.md", "kept-rule");
    assert_eq!([go_on(), go_on()], [[1, 2, 1]; 2]);
    home.write("AGENTS.md", "");
    assert_eq!([go_on(), go_on()], [[2, 2, 1]; 2]);
    assert_has(home.model.last_request(), "There are none.");
}

#[cfg(unix)]
#[test]
fn a_glob_finds_ignored_files_and_ends_among_links_that_go_round() {
    let files = [
        (".gitignore", "local\n"),
        ("local/a.md", "local-rule"),
        ("a/b/rules.md", "deep-rule"),
        ("one.md", "one-rule"),
        ("{{name}}/a.md", "literal-rule"),
        ("plain.md", "plain-rule"),
    ];
    let globs = ["./local/*.md", "**/rules.md", "plain.md", "one{,.local}.md", "{{name}}/*.md", "*/absent/*.md", "[a"];
    let home = Home::new(files).with_settings(json!({ "instructions": globs }));
    ["a/up", "a/b/up", "a/b/again"].iter().for_each(|link| symlink("..", home.project.join(link)).unwrap());
    assert_has(home.turn_with(&["Go."], []).stderr, "unclosed character class");
    assert_eq!(
        ["local-rule", "deep-rule", "one-rule", "literal-rule", "plain-rule"].map(|text| times_sent(&home, text)),
        [1; 5]
    );
}

#[test]
fn a_new_rule_reaches_a_chat_that_is_open_in_an_editor() {
    let home = Home::new([]);
    let editor = Editor::start(&home);
    let session = editor.new_session();
    for turn in 0..2 {
        editor.say(&session, "Go.");
        editor.event("turn_finished", turn);
        home.write(".claude/rules/new.md", "new-rule");
    }
    assert_has(home.model.requests().iter().rfind(|request| !is_aside(request)).unwrap(), "new-rule");
}
