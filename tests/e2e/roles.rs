//! Commands that name an agent or a model for their turn.

use crate::support::*;

const LOOK: &str = "---\nagent: Plan\nmodel: generic_openai/other\n---\nLook at $ARGUMENTS.";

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
fn the_user_can_agree_to_the_plan_of_a_commands_read_only_agent() {
    let home = Home::new([(".claude/commands/look.md", LOOK)]);
    home.model.script([call("plan_exit", json!({ "plan": "Write f." })), write("f", "x")]);
    let editor = Editor::start(&home);
    let session = editor.new_session();
    editor.say(&session, "/look it");
    editor.event("question_requested", 0);
    let again = editor.error_of("pairls/session/send", json!({ "session": session, "content": "/look again" }));
    assert_has(again, "wait for the turn");
    editor.reply(0, "Go ahead, and apply edits for later review");
    editor.event("turn_finished", 0);
    assert_eq!(home.read("f"), "x");
}
