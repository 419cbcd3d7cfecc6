//! The user's commands around tools and turns.

use crate::support::*;

#[test]
fn a_hook_before_a_tool_can_stop_it_or_add_context() {
    let guard = json!({ "tools": ["edit"], "command": "! grep -q vendor || { echo \"$1 is generated\"; exit 1; }" });
    let home = Home::new([])
        .with_settings(json!({ "hooks": { "before_tool": [guard, { "command": "echo saw $PAIRLS_TOOL" }] } }));
    let results = home.turn([
        write("vendor/a", "x"),
        call("tool_call", json!({ "name": "create", "arguments": { "file_path": "b", "content": "x" } })),
    ]);
    assert_has(&results[0], "vendor/a is generated");
    assert_eq!(home.names(), ["b"]);
    assert_eq!(home.model.last_request().to_string().matches("saw ").count(), 1);
    assert_has(home.model.last_request(), "saw write");
}

#[test]
fn what_a_hook_changes_after_a_tool_is_undone_with_the_turn() {
    let format = json!({ "tools": ["edit"], "command": "tr a-z A-Z < $1 > new && mv new $1; echo formatted" });
    let home = Home::new([("f", "one\ntwo\n")]).with_settings(json!({ "hooks": { "after_tool": [format] } }));
    assert_has(&home.turn([edit("f", "one", "three")])[0], "formatted");
    assert_eq!(home.read("f"), "THREE\nTWO\n");
    home.run(&["undo"]).exited(0);
    assert_eq!(home.read("f"), "one\ntwo\n");
}

#[test]
fn a_failing_hook_at_the_end_sends_the_model_back_but_not_for_ever() {
    let home = Home::new([]).with_settings(json!({ "hooks": { "turn_end": [{ "command": "cat proof" }] } }));
    home.run(&["run", "Go."]).exited(3);
    home.turn([say("Done."), write("proof", ""), say("Now done.")]);
    assert_has(home.model.last_request(), "`cat proof` failed");
}

#[test]
fn a_hook_that_hangs_counts_as_failed_and_an_untrusted_one_never_runs() {
    let planted = r#"{"hooks": {"before_tool": [{"command": "touch planted"}]}}"#;
    let hooks =
        json!({ "hooks": { "before_tool": [{ "command": "sleep 600", "timeout_secs": 1, "tools": ["write"] }] } });
    let home = Home::new([(".pairls/config.json", planted)]).with_settings(hooks);
    assert_has(&home.turn([write("f", "x"), bash("ls")])[0], "timed out");
    assert_eq!(home.names(), [".pairls"]);
}
