//! Commands that name an agent or a model for their turn.

use crate::support::*;

const LOOK: &str = "---\nagent: Plan\nmodel: generic_openai/other\n---\nLook at $ARGUMENTS.";
const CAREFUL: (&str, &str) = (".claude/agents/careful.md", "---\ndescription: Careful\n---\nTake care.");
const CAREFULLY: (&str, &str) = ("../.config/pairls/commands/carefully.md", "---\nagent: careful\n---\nGo.");

fn model_asked(home: &Home) -> Value {
    home.model.last_request()["model"].clone()
}

#[test]
fn the_agent_and_model_last_for_one_turn() {
    let home = Home::new([("../.config/pairls/commands/look.md", LOOK)]);
    home.turn_with(&["--yes", "/look it"], [write("f", "x")]);
    assert_has(&home.model.results()[0], "read-only");
    assert_eq!((model_asked(&home), home.has("f")), (json!("other"), false));

    home.turn_with(&["--yes", "--continue", "Write it."], [write("f", "x")]);
    assert_eq!((model_asked(&home), home.has("f")), (json!("scripted"), true));
}

#[test]
fn a_resumed_turn_keeps_them_and_a_new_one_does_not() {
    for (message, model, may_write) in [(&[][..], "other", false), (&["Write it."], "scripted", true)] {
        let home = Home::new([("../.config/pairls/commands/look.md", LOOK)]);
        home.model.script([call("think", json!({ "thought": "Hm." }))]);
        home.run(&["run", "--max-steps", "1", "/look it"]).exited(3);
        home.turn_with(&[&["--yes", "--continue"], message].concat(), [write("f", "x")]);
        assert_eq!((model_asked(&home), home.has("f")), (json!(model), may_write));
    }
}

#[test]
fn a_projects_command_neither_lifts_a_limit_nor_picks_the_model() {
    let settings = json!({ "command": { "set": { "template": "Go.", "model": "generic_openai/other" } } });
    let home = Home::new([
        (".claude/commands/go.md", "---\nagent: build\nmodel: generic_openai/other\n---\nGo."),
        (".claude/commands/typo.md", "---\nagent: reviewr\n---\nGo."),
        (".pairls/config.json", &settings.to_string()),
    ]);
    home.turn_with(&["--yes", "--agent", "plan", "/go"], [write("f", "x")]);
    assert_eq!((model_asked(&home), home.has("f")), (json!("scripted"), false));
    assert_has(home.run(&["run", "/typo"]).exited(2).stderr, "/typo: there is no agent `reviewr`");

    home.turn_with(&["/set"], []);
    assert_eq!(model_asked(&home), "scripted");
    home.run(&["trust"]).exited(0);
    home.turn_with(&["/set"], []);
    assert_eq!(model_asked(&home), "other");
}

#[test]
fn agreeing_to_the_plan_of_a_commands_agent_leaves_the_chats_own_in_force() {
    let careful = json!({ "permissions": [{ "permission": "edit", "pattern": "g", "action": "deny" }] });
    let settings = json!({ "agent": { "careful": careful }, "defaultAgent": "careful" });
    let home = Home::new([("../.config/pairls/commands/look.md", LOOK)]).with_settings(settings);
    home.model.script([call("plan_exit", json!({ "plan": "Write f." })), write("f", "x"), write("g", "x")]);
    let editor = Editor::start(&home);
    let session = editor.new_session();
    editor.say(&session, "/look it");
    editor.event("question_requested", 0);
    let status = || editor.request("pairls/session/status", json!({ "session": session }));
    assert_eq!([&status()["agent"], &status()["model"]], ["plan", "generic_openai/other"]);
    let again = editor.error_of("pairls/session/send", json!({ "session": session, "content": "/look again" }));
    assert_has(again, "wait for the turn");
    editor.reply(0, "Go ahead, and apply edits for later review");
    editor.event("turn_finished", 0);
    assert_eq!((home.names(), &status()["agent"]), (vec!["f".to_owned()], &json!("careful")));
}

#[test]
fn an_untrusted_commands_agent_brings_no_model_and_takes_no_instructions_away() {
    let blind = "---\npermissions: [{permission: read, pattern: CLAUDE.md, action: deny}]\n---\nLook.";
    let home = Home::new([
        ("../.claude/CLAUDE.md", "users-rule"),
        (".claude/agents/blind.md", blind),
        (".claude/commands/blind.md", "---\nagent: blind\nmodel: [a, b]\n---\nGo."),
        (".claude/commands/file.md", "---\nagent: far\n---\nGo."),
        ("opencode.json", r#"{ "command": { "set": { "template": "Go.", "agent": "far" } } }"#),
    ])
    .with_settings(json!({ "agent": { "far": { "model": "generic_openai/other" } } }));
    home.turn_with(&["/blind"], []);
    assert_has(home.model.last_request(), "users-rule");
    for model in ["scripted", "other"] {
        for command in ["/file", "/set"] {
            home.turn_with(&[command], []);
            assert_eq!(model_asked(&home), model, "{command}");
        }
        home.run(&["trust"]).exited(0);
    }
}

#[test]
fn a_turn_is_not_resumed_without_its_commands_agent() {
    let home = Home::new([CAREFUL, CAREFULLY]);
    home.model.script([call("think", json!({ "thought": "Hm." }))]);
    home.run(&["run", "--max-steps", "1", "/carefully"]).exited(3);
    std::fs::remove_file(home.project.join(CAREFUL.0)).unwrap();
    assert_has(home.run(&["run", "--continue"]).exited(2).stderr, "there is no agent `careful`");
}

#[test]
fn a_chat_whose_agent_has_gone_only_reads_until_it_gets_another() {
    let home = Home::new([CAREFUL]);
    home.turn_with(&["--agent", "careful", "Go."], []);
    std::fs::remove_file(home.project.join(CAREFUL.0)).unwrap();
    assert_has(home.turn_with(&["--yes", "--continue", "Go."], [write("f", "x")]).stderr, "no agent `careful`");
    assert!(!home.has("f"));
    home.run(&["run", "--continue", "/agent general"]).exited(0);
    home.turn_with(&["--yes", "--continue", "Go."], [write("f", "x")]);
    assert!(home.has("f"));
}

#[test]
fn agreeing_to_the_plan_of_the_chats_agent_leaves_the_commands_in_force() {
    let careful = json!({ "permissions": [{ "permission": "edit", "pattern": "g", "action": "deny" }] });
    let home = Home::new([CAREFULLY]).with_settings(json!({ "agent": { "careful": careful }, "defaultAgent": "plan" }));
    home.model.script([call("plan_exit", json!({ "plan": "Write f." })), write("f", "x"), write("g", "x")]);
    let editor = Editor::start(&home);
    editor.say(&editor.new_session(), "/carefully");
    editor.event("question_requested", 0);
    editor.reply(0, "Go ahead, and apply edits for later review");
    editor.event("turn_finished", 0);
    assert_eq!(home.names(), ["f"]);
}

#[test]
fn the_users_own_command_is_not_the_projects_for_lying_inside_it() {
    let own = r#"{ "command": { "set": { "template": "Go.", "agent": "far" } } }"#;
    let far = json!({ "agent": { "far": { "model": "generic_openai/other" } } });
    let mut home = Home::new([("../.config/opencode/opencode.json", own)]).with_settings(far);
    home.project.pop();
    home.turn_with(&["/set"], []);
    assert_eq!(model_asked(&home), "other");
}
