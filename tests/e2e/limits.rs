//! Autopilot, and the limits on a turn.

use crate::support::*;

fn busy(home: &Home) {
    let mut steps = 0..;
    home.model.improvise(move |request| {
        let is_chat = said_by("user", request).iter().any(|said| said.ends_with("Go."));
        Some(if is_chat { delegate("Work.") } else { call("think", json!({ "thought": steps.next()?.to_string() })) })
    });
}

#[test]
fn each_limit_binds_a_run_with_its_subagents_and_the_turn_can_go_on() {
    let priced = json!({ "provider": { "generic_openai": { "models": { "scripted": { "cost": { "input": 1000, "output": 1000 } } } } } });
    for (flag, value, named) in
        [("--max-steps", "5", "5 steps"), ("--max-tokens", "5000", "5000 tokens"), ("--max-cost", "5", "$5")]
    {
        let home = Home::new([]).with_settings(priced.clone());
        busy(&home);
        assert_has(
            home.run(&["run", flag, value, "Go."]).exited(3).stderr,
            &format!("its limit of {named}; to resume, run `pairls run --continue`"),
        );
        assert_eq!(home.model.requests().len(), 5, "{flag}");
        home.model.improvise(|_| None);
        home.turn_with(&["--continue"], [say("Plum.")]);
        assert_has(&home.model.results()[0], "Plum.");
    }
}

#[test]
fn time_stops_even_a_subagents_command_and_an_unknown_price_is_no_way_round() {
    let home = Home::new([]).with_settings(json!({ "limits": { "seconds": 1 } }));
    home.model.script([delegate("Wait."), bash("sleep 600")]);
    assert_has(home.run(&["run", "--yes", "Go."]).exited(3).stderr, "its limit of 1 s");
    assert_has(home.run(&["run", "--max-cost", "1", "Go."]).exited(1).stderr, "price is not known");
    home.run(&["run", "--max-steps", "0", "Go."]).exited(2);
}

#[test]
fn autopilot_applies_edits_keeps_to_the_rules_and_goes_on_until_the_task_is_complete() {
    let home = Home::new([]);
    let complete = || call("task_complete", json!({ "summary": "All done." }));
    let script = [write("f", "x"), say("Shall I go on?"), bash("touch g").and(complete()), complete()];
    let finished = home.turn_with(&["--json", "/autopilot on --max-tokens 900000 Do it."], script);
    assert_eq!((home.tree(), home.model.requests().len()), (tree([("f", "x")]), 4));
    let events = finished.events();
    let spent = events.iter().rfind(|event| event["type"] == "budget_used").unwrap();
    assert_eq!((&spent["steps"], &spent["limits"]["steps"]), (&json!(4), &json!(50)));
    assert_eq!(events.iter().rfind(|event| event["type"] == "assistant_chunk").unwrap()["text"], "All done.");
    assert_has(home.run(&["run", "--continue", "/autopilot"]).stdout, "is off");

    busy(&home);
    assert_has(home.run(&["run", "/autopilot on Go."]).exited(3).stderr, "its limit of 50 steps");
}
