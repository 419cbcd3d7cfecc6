//! What people have set up for Claude Code and Codex carries over, and what does not is listed.

use crate::support::*;

fn hook(event: &str, matcher: &str, command: &str) -> Value {
    json!({ event: [{ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] }] })
}

fn with_hooks(hooks: Value) -> Home {
    let home = Home::new([("a", "apple\n")]);
    home.write("../.claude/settings.json", json!({ "hooks": hooks }).to_string());
    home
}

#[test]
fn claude_codes_denials_hold_at_once_and_its_allowances_after_trust() {
    let rules = json!({ "allow": ["Bash(touch:*)"], "deny": ["Bash(touch no*)", "Read(./pay.csv)"] });
    let home = Home::new([
        ("pay.csv", "hunter2\n"),
        (".claude/settings.local.json", &json!({ "permissions": rules }).to_string()),
    ]);
    let script = || [bash("touch yes"), bash("touch no"), read("pay.csv")];
    home.turn_with(&["Go."], script());
    assert_each_has(&home.model.results(), &["approval", "forbids", "forbids"]);
    home.run(&["trust"]).exited(0);
    home.turn_with(&["Go."], script());
    assert!(home.has("yes") && !home.has("no"));
    home.write(".claude/settings.local.json", r#"{"permissions": {"deny": "Bash"}}"#);
    assert_has(home.run(&["run", "Go."]).exited(2).stderr, "settings.local.json:1:");
}

#[test]
fn its_hooks_get_its_input_and_block_as_they_do_there() {
    let guard = r#"grep -q '"file_path":"/.*/a"' && { echo Not that one. >&2; exit 2; }; exit 1"#;
    let home = with_hooks(hook("PreToolUse", "Edit|Write", guard));
    let patch = "*** Begin Patch\n*** Add File: c\n+c\n*** Delete File: a\n*** End Patch";
    let finished = home.turn_with(
        &["--yes", "Go."],
        [edit("a", "apple", "pear"), call("apply_patch", json!({ "patch": patch })), write("b", "")],
    );
    assert_each_has(&home.model.results(), &["Not that one.", "Not that one.", "Created"]);
    assert_has(finished.stderr, "failed (exit code 1)");

    let denial =
        json!({ "hookSpecificOutput": { "permissionDecision": "deny", "permissionDecisionReason": "No git." } });
    let home = with_hooks(hook("PreToolUse", "Bash", &format!("grep -q '\"command\":\"git' && echo '{denial}'; true")));
    assert_each_has(&home.turn([bare("git_status"), bash("echo ok")]), &["No git.", "ok"]);

    let home = with_hooks(hook(
        "Stop",
        "",
        r#"grep -q '"stop_hook_active":true' || echo '{"decision": "block", "reason": "Test it."}'"#,
    ));
    home.turn([say("Done."), say("Tested.")]);
    assert_has(home.model.last_request(), "Test it.");
}

#[test]
fn its_hooks_add_to_a_message_or_keep_it_from_being_sent() {
    let mut hooks = hook("UserPromptSubmit", "", "! grep -q hunter2 || { echo A password. >&2; exit 2; }");
    hooks["SessionStart"] =
        hook("SessionStart", "startup", "echo \"Begun in $CLAUDE_PROJECT_DIR\"")["SessionStart"].take();
    let home = with_hooks(hooks);
    home.turn([]);
    assert_has(home.model.last_request(), &format!("Begun in {}", home.project.display()));
    assert_has(home.run(&["run", "--continue", "It is hunter2."]).exited(2).stderr, "A password.");
    home.turn_with(&["--continue", "Go on."], []);
    assert_lacks(home.model.last_request(), "hunter2");
}

#[test]
fn only_its_own_commands_count_their_arguments_from_zero() {
    let home = Home::new([(".claude/commands/theirs.md", "Take <$1>."), (".pairls/commands/ours.md", "Take <$1>.")]);
    for (command, expected) in [("/theirs a b", "<b>"), ("/ours a b", "<a>")] {
        home.turn_with(&[command], []);
        assert_has(home.model.last_request(), expected);
    }
}

#[test]
fn a_plugin_comes_from_a_marketplaces_repository_with_all_its_parts_and_goes_again() {
    let home = Home::new([
        (
            "shop/.claude-plugin/marketplace.json",
            r#"{"plugins": [{"name": "tidy", "source": "./tidy"}, {"name": "up", "source": "../.."}]}"#,
        ),
        ("shop/tidy/commands/sort.md", "Sort $0 with ${CLAUDE_PLUGIN_ROOT}/sort.sh."),
        ("shop/tidy/agents/sorter.md", "---\ndescription: Sorts\n---\nSort."),
        (
            "shop/tidy/hooks/hooks.json",
            &json!({ "hooks": hook("SessionStart", "", "cat ${CLAUDE_PLUGIN_ROOT}/motto") }).to_string(),
        ),
        ("shop/tidy/motto", "All in order."),
        ("shop/tidy/.mcp.json", r#"{"lint": {"command": "${CLAUDE_PLUGIN_ROOT}/lint"}}"#),
    ]);
    home.git("init -q shop && cd shop && git add . && git commit -qm one");
    let add = |name: &str| home.run(&["run", &format!("/plugin add file://{}/shop {name}", home.project.display())]);
    assert_has(format!("{:?}", add("").exited(1)), "tidy, up");
    assert_has(format!("{:?}", add("up").exited(1)), "no folder of that repository");
    assert_has(add("tidy").exited(0).stdout, "commands: 1, agents: 1, hooks, MCP servers");
    home.turn_with(&["/tidy:sort names"], []);
    ["Sort names with /", "plugins/tidy/sort.sh", "All in order.", "sorter", "tools of: lint"]
        .iter()
        .for_each(|part| assert_has(home.model.last_request(), part));
    home.run(&["run", "/plugin remove tidy"]).exited(0);
    home.run(&["run", "/sort"]).exited(2);
}

#[test]
fn a_plugin_that_is_on_in_claude_code_is_on_here() {
    let home =
        Home::new([("../store/on/skills/fold/SKILL.md", "Fold it."), ("../store/off/skills/cut/SKILL.md", "Cut it.")]);
    let place = |name: &str| json!([{ "scope": "user", "installPath": home.root.join("store").join(name) }]);
    home.write(
        "../.claude/plugins/installed_plugins.json",
        json!({ "plugins": { "on@shop": place("on"), "off@shop": place("off") } }).to_string(),
    );
    home.write("../.claude/settings.json", r#"{"enabledPlugins": {"on@shop": true, "off@shop": false}}"#);
    let skills = home.run(&["run", "/skills"]).exited(0).stdout;
    assert!(skills.contains("on:fold") && !skills.contains("off:cut"), "{skills}");
}

#[test]
fn its_hooks_see_what_a_patch_writes_and_keep_to_their_conditions() {
    let for_pushes = json!({ "if": "Bash(git push*)", "command": "echo No pushing. >&2; exit 2" });
    let guard = json!({ "command": r#"! grep -qE '"(content|new_string)":"BAD' || { echo Not that. >&2; exit 2; }"# });
    let groups = json!([{ "matcher": ["Write", "edit"], "hooks": [guard] }, { "hooks": [for_pushes] }]);
    let home = with_hooks(json!({ "PreToolUse": groups }));
    let patch = |body| call("apply_patch", json!({ "patch": format!("*** Begin Patch\n{body}\n*** End Patch") }));
    let (adding, changing) = (patch("*** Add File: b\n+BAD"), patch("*** Update File: a\n@@\n-apple\n+BAD"));
    let results = home.turn([adding, changing, bash("git push origin"), bash("cat a")]);
    assert_each_has(&results, &["Not that.", "Not that.", "No pushing.", "apple"]);
}

#[test]
fn codexs_model_displaces_no_provider_that_works() {
    let home = Home::new([]);
    let provider = format!("[model_providers.corp]\nbase_url = \"{}/v1\"\nwire_api = \"chat\"", home.model.origin);
    home.write("../.codex/config.toml", format!("model = \"big\"\nmodel_provider = \"corp\"\n{provider}"));
    home.write(home.settings_file(), "{}");
    home.model.page("/v1/models", json!({ "data": [{ "id": "own" }] }));
    assert_has(home.run(&["run", "/status"]).stdout, "generic_openai/own");
}

#[test]
fn codexs_provider_rules_prompts_and_instructions_carry_over() {
    let mut home = Home::new([
        ("../.codex/AGENTS.md", "Write tersely."),
        ("../.codex/prompts/sum.md", "Sum up $1."),
        ("../.codex/rules/default.rules", r#"prefix_rule(pattern=["touch"], decision="forbidden")"#),
    ]);
    let provider = format!("base_url = \"{}/v1\"\nwire_api = \"chat\"\nenv_key = \"WORK_KEY\"", home.model.origin);
    home.write("../.codex/config.toml", format!("profile = \"w\"\n[profiles.w]\nmodel = \"big\"\nmodel_provider = \"work\"\n[model_providers.work]\n{provider}"));
    home.write(home.settings_file(), "{}");
    home.variables.push(("WORK_KEY", "made-up-key".into()));
    home.turn_with(&["--yes", "/sum May"], [bash("touch a")]);
    ["\"big\"", "Write tersely.", "Sum up May.", "forbids"]
        .iter()
        .for_each(|part| assert_has(home.model.last_request(), part));
    assert_has(home.model.last_head(), "made-up-key");
}

#[test]
fn what_is_not_used_is_listed_by_config_check_and_costs_a_run_no_warning() {
    let home = Home::new([
        (
            "../.claude/settings.json",
            &json!({ "statusLine": {}, "hooks": hook("Notification", "", "true") }).to_string(),
        ),
        ("../.codex/config.toml", "approval_policy = \"never\"\n"),
        (".claude/agents/a.md", "---\nmodel: sonnet\ncolor: red\n---\nHelp."),
        (".claude/skills/s/SKILL.md", "---\ncontext: fork\n---\nHelp."),
        (".cursor/mcp.json", r#"{"mcpServers": {"docs": {"command": "docs"}}}"#),
        ("opencode.json", r#"{"theme": "dark"}"#),
    ]);
    let report = home.run(&["config", "check"]).stdout;
    for part in [
        "`statusLine`",
        "`Notification`",
        "`approval_policy`",
        "`color`",
        "`model: sonnet`",
        "`context`",
        "docs",
        "`theme`",
    ] {
        assert!(report.lines().any(|line| line.contains("not used") && line.contains(part)), "{part}: {report}");
    }
    assert_lacks(home.turn_with(&["Go."], []).stderr, "warning");
}
