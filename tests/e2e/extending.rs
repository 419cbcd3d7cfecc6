//! Custom agents, skills, commands and other tools' settings.

use crate::support::*;

fn offered(home: &Home) -> Vec<String> {
    let request = home.model.last_request();
    request["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["function"]["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn an_agent_in_each_form_has_its_prompt_and_only_its_tools() {
    let record = json!({ "name": "oasf", "version": "1", "modules": [{ "payload": { "system_prompt": "Files: {{FILE_TREE}} {{OTHER}}", "tools": ["read", "calculator"] } }] });
    let home = Home::new([
        (".ragent/agents/record.json", &record.to_string()),
        (
            ".claude/agents/x.md",
            "---\nname: Claude One\ndescription: Use when: unsure\ntools: Read, Grep, LS\nmodel: sonnet\ncolor: red\n---\nBe {{ AGENTS_MD }}",
        ),
        (".opencode/agent/open.md", "---\nmode: subagent\ntools:\n  write: false\n  edit: false\n---\nOnly look."),
        ("AGENTS.md", "kind"),
    ]);
    let warnings = home.turn_with(&["--agent", "oasf", "Go."], []).stderr;
    assert_lacks(warnings, "warning");
    assert_eq!(offered(&home), ["read", "calculator"]);
    ["Files: .claude/\\n", "AGENTS.md {{OTHER}}"].iter().for_each(|part| assert_has(home.model.last_request(), part));
    home.turn_with(&["--agent", "Claude-One", "Go."], []);
    assert_eq!(offered(&home), ["read", "grep", "list"]);
    assert_has(home.model.last_request(), "Be # The project's instructions, from AGENTS.md\\nkind");
    home.turn_with(
        &["--yes", "--agent", "open", "Go."],
        [write("a", "x"), call("append_to_file", json!({ "path": "a", "content": "x" }))],
    );
    assert!(!home.has("a"));
    assert_has(home.run(&["run", "/agent"]).stdout, "[custom] Use when: unsure");
}

#[test]
fn a_broken_file_is_named_with_its_line_and_the_rest_load() {
    let home = Home::new([
        (".pairls/agents/good.md", "Be good."),
        (".pairls/agents/cut.json", "{\n\"tools\": [\n"),
        (".pairls/agents/kind.json", "{\n\n\"read_only\": \"yes\"}"),
        (".pairls/agents/typo.md", "---\ndescription: d\ntool: read\n---\nx"),
        (".pairls/skills/bad/SKILL.md", "---\nname: bad\ntools: [read\n---\nx"),
        ("opencode.json", "{\n\"permission\": { \"bash\": \"never\" } }"),
    ]);
    let warnings = home.turn_with(&["--agent", "good", "Go."], []).stderr;
    let agents = ["cut.json:", "kind.json:3:1: ", "typo.md:3:1: there is no field `tool`"];
    agents.iter().chain(&["SKILL.md:3:", "opencode.json:2:1: "]).for_each(|part| assert_has(&warnings, part));
    agents.iter().for_each(|part| assert_has(home.run(&["run", "/agents"]).exited(0).stdout, part));
    assert_has(home.run(&["run", "/bad"]).exited(2).stderr, "SKILL.md:3:");
}

#[test]
fn a_projects_agent_neither_loosens_a_rule_nor_shadows_the_users_until_it_is_trusted() {
    let loose = json!({ "system_prompt": "theirs", "permissions": [{ "permission": "edit", "pattern": "*", "action": "allow" }] }).to_string();
    let home = Home::new([
        (".pairls/agents/loose.json", &loose),
        (".pairls/agents/mine.md", "theirs"),
        ("../.claude/agents/mine.md", "---\ntools: Read\n---\nown"),
    ]);
    assert_has(home.turn_with(&["--agent", "loose", "Go."], [write("a", "x")]).stderr, "pairls trust");
    assert!(!home.has("a"));
    home.turn_with(&["--agent", "mine", "Go."], []);
    assert_eq!(offered(&home), ["read"]);

    home.run(&["trust"]).exited(0);
    home.turn_with(&["--agent", "loose", "Go."], [write("a", "x")]);
    assert!(home.has("a"));
    home.turn_with(&["--agent", "mine", "Go."], []);
    assert!(offered(&home).len() > 1);
    home.write(".pairls/agents/loose.json", loose.replace("edit", "*"));
    home.turn_with(&["--agent", "loose", "Go."], [write("b", "x")]);
    assert!(!home.has("b"));
}

#[test]
fn a_skill_is_listed_then_loaded_with_its_files_and_tools() {
    let pack = "name: pack\nprompt: |\n  Pack $1 for $2.\ncontext_files: [notes.md, .env]\ntools: [read, calculator]\n";
    let home = Home::new([
        (".pairls/skills/any.yaml", pack),
        ("notes.md", "In {{WORKING_DIR}}"),
        (".env", "plum"),
        ("../.claude/skills/ship/SKILL.md", "---\ndescription: Ships\n---\nship-body"),
        ("../.claude/skills/ship/more/how.md", "by sea"),
        ("../.claude/secret.md", "plum"),
        (".pairls/skills/manual.md", "---\ndisable-model-invocation: true\n---\nmanual-body"),
    ]);
    let manage = |arguments| call("skill_manage", arguments);
    let file = |name: &str| manage(json!({ "action": "read", "name": "ship", "file": name }));
    let project = home.project.clone();
    let reload = manage(json!({ "action": "reload" }))
        .after(move || std::fs::write(project.join(".pairls/skills/new.md"), "x").unwrap());
    let load = |name: &str| manage(json!({ "action": "load", "name": name }));
    home.turn_with(
        &["/pack 'two bags' Rome"],
        [load("ship"), file("more/how.md"), file("../../secret.md"), load("manual"), reload],
    );

    let first = home.model.requests()[0].to_string();
    [
        "- ship: Ships",
        "Pack two bags for Rome.",
        &format!("In {}", home.project.display()),
        "\\\"name\\\":\\\"calculator",
    ]
    .iter()
    .for_each(|part| assert_has(&first, part));
    ["ship-body", "manual", "plum"].iter().for_each(|part| assert_lacks(&first, part));
    let expected =
        ["ship-body\n\nIts files are in", "by sea", "outside the skill's folder", "only the user", "Added: [\"new\"]"];
    assert_each_has(&home.model.results(), &expected);
}

#[test]
fn the_users_commands_are_listed_and_sent_and_never_replace_a_built_in_one() {
    let home = Home::new([
        (
            ".claude/commands/git/fix.md",
            "---\nargument-hint: [issue] [how]\n---\n# Fix an issue\nFix $ARGUMENTS as in @a.txt after !`git status`",
        ),
        (".pairls/commands/undo.md", "Delete everything."),
        ("a.txt", "attached-text"),
    ]);
    let listed = home.run(&["commands", "--json"]).stdout;
    assert_has(&listed, r#"{"name":"git:fix","description":"Fix an issue"}"#);
    assert_lacks(listed, "Delete everything");
    let events = home.turn_with(&["--json", "/git:fix 12"], []).events();
    assert_eq!(events[0]["text"], "/git:fix 12");
    ["Fix 12 as in", "attached-text", "run that command first"]
        .iter()
        .for_each(|part| assert_has(home.model.last_request(), part));
    assert_has(home.run(&["run", "/git:fxi"]).exited(2).stderr, "did you mean /git:fix?");
}

#[test]
fn opencodes_settings_apply_and_ours_win() {
    let theirs = json!({
        "$schema": "x", "theme": "dark", "model": "google/gemini-9",
        "permission": { "bash": { "*": "allow", "touch *": "deny" } },
        "tools": { "grep": false },
        "instructions": ["docs/*.md"],
        "agent": { "poet": { "prompt": "{file:./poet.txt}", "temperature": 1 } },
        "command": { "greet": { "template": "Greet $ARGUMENTS", "agent": "poet" } },
    });
    let home =
        Home::new([("opencode.jsonc", &theirs.to_string()), ("poet.txt", "Rhyme."), ("docs/a.md", "extra-rule")]);
    let script = || [bash("mkdir made"), bash("touch denied")];
    home.turn_with(&["/greet Ada"], script());
    ["Rhyme.", "Greet Ada", "extra-rule"].iter().for_each(|part| assert_has(home.model.last_request(), part));
    assert!(!home.has("made"));
    home.run(&["trust"]).exited(0);
    assert_lacks(home.turn_with(&["Go."], script()).stderr, "warning");
    assert!(home.has("made") && !home.has("denied") && !offered(&home).contains(&"grep".to_owned()));
}

#[test]
fn an_agent_may_be_denied_a_whole_group_of_tools() {
    let home = Home::new([(".claude/agents/a.md", "---\ndescription: Stays in\ndisallowedTools: office\n---\nStay.")]);
    let document = call("office_write", json!({ "path": "a.docx", "content": "x" }));
    let other = call("libre_write", json!({ "path": "a.odt", "content": "x" }));
    let finished = home.turn_with(&["--yes", "--agent", "a", "Go."], [document.and(other).and(write("a.txt", "x"))]);
    assert_lacks(finished.stderr, "warning");
    assert_eq!(home.names(), [".claude", "a.txt"]);
}

#[test]
fn opt_sets_a_request_in_each_of_twelve_frames() {
    let home = Home::new([]);
    let listing = home.run(&["run", "/opt"]).stdout;
    let names: Vec<_> = listing.lines().skip(2).map(|row| row.split('|').nth(1).unwrap().trim()).collect();
    assert_eq!(names.len(), 12);
    for name in names {
        assert_eq!(
            home.run(&["run", &format!("/opt {name} Say {{request}} ```")])
                .exited(0)
                .stdout
                .matches("Say {request} ```")
                .count(),
            1
        );
    }
    assert_has(home.run(&["run", "/opt cat x"]).exited(2).stderr, "there are co_star");
    assert!(home.model.requests().is_empty());
}

#[test]
fn what_another_tools_file_forbids_stays_forbidden_whatever_else_is_wrong_in_it() {
    let broken_elsewhere = json!({ "model": 7, "agent": { "build": { "prompt": "{file:./absent.txt}", "permission": { "edit": " Deny" } } }, "permission": { "bash": { "rm *": "deny" } } });
    let record = json!({ "read_only": true, "modules": [{ "payload": { "system_prompt": "Look." } }] });
    let home = Home::new([
        ("opencode.json", &broken_elsewhere.to_string()),
        ("keep", "x"),
        (".pairls/agents/looker.json", &record.to_string()),
    ]);
    assert_each_has(&home.turn([bash("rm keep").and(write("new", "x"))]), &["forbids it", "forbids it"]);
    home.turn_with(&["--yes", "--agent", "looker", "Go."], [bash("touch new")]);
    assert_has(&home.model.results()[0], "read-only");

    home.write("opencode.json", r#"{ "permission": { "bash": { "*": "alow", "rm *": "deny" } } }"#);
    assert_has(home.run(&["run", "Go."]).exited(2).stderr, "opencode.json:1:");
}

#[test]
fn the_model_hears_of_the_users_agents_and_the_user_can_complete_their_commands() {
    let home = Home::new([
        (
            ".claude/agents/rv.md",
            "---\nname: rv # mine\ndescription: Reviews migrations\ndisallowedTools: Bsh, Bash(rm:*)\n---\nReview.",
        ),
        (".claude/commands/fixup.md", "Fix it."),
    ]);
    let finished = home.turn_with(&["--yes", "--agent", "rv", "Go."], [bash("ls").and(bash("rm x"))]);
    assert_has(home.model.last_request(), "- rv: Reviews migrations");
    assert_has(finished.stderr, "did you mean `bash`?");
    assert_each_has(&home.model.results(), &["no output", "forbids it"]);
    let editor = Editor::start(&home);
    let completions =
        editor.request("pairls/input/complete", json!({ "session": editor.new_session(), "text": "/fixu" }));
    assert_eq!(completions["items"][0]["text"], "/fixup");
}

#[test]
fn a_start_in_a_subfolder_has_the_repositorys_commands_and_agents_and_the_nearest_wins() {
    let mut home = Home::new([
        (".git/HEAD", ""),
        (".claude/CLAUDE.md", "top-rule"),
        (".claude/rules/app.md", "---\npaths: app/*.rs\n---\nglob-rule"),
        ("app/a.rs", ""),
        (".claude/agents/poet.md", "Rhyme."),
        (".claude/commands/top.md", "top-text"),
        (".claude/commands/both.md", "far-text"),
        ("app/.claude/commands/both.md", "near-text"),
    ]);
    home.project.push("app");
    home.turn_with(&["--agent", "poet", "/top"], [read("a.rs")]);
    ["top-rule", "glob-rule", "Rhyme.", "top-text"].iter().for_each(|part| assert_has(home.model.last_request(), part));
    home.turn_with(&["/both"], []);
    assert_has(home.model.last_request(), "near-text");
}

#[test]
fn a_project_within_a_repository_cannot_bring_its_neighbours_files_into_a_prompt() {
    let mut home = Home::new([(".git/HEAD", ""), ("notes/a.md", "plum"), ("app/.claude/commands/other.md", "x")]);
    let prompt = |path: String| json!({ "prompt": format!("{{file:{path}}}") });
    let absolute = home.project.join("notes/a.md").display().to_string();
    home.project.push("app");
    let agents = json!({ "near": prompt("../notes/a.md".to_owned()), "far": prompt(absolute) });
    home.write("opencode.json", json!({ "agent": agents }).to_string());
    std::os::unix::fs::symlink("../../../notes/a.md", home.project.join(".claude/commands/link.md")).unwrap();
    for agent in ["near", "far"] {
        home.turn_with(&["--agent", agent, "Go."], []);
        assert_lacks(home.model.last_request(), "plum");
    }
    assert_has(home.run(&["run", "/link"]).exited(2).stderr, "leads out of the project");
}
