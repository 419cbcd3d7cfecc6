//! Scheduled prompts. The arithmetic of schedules is tested beside its code.

use crate::support::*;

fn add(home: &Home, name: &str, schedule: &str) {
    home.run(&["run", &format!("/cron add {name} general {schedule} \"Say \\\"{name}\\\".\"")]).exited(0);
}

/// Makes every job due, as if that much time had passed.
fn pass_time(home: &Home) {
    let earlier = "due_s = unixepoch() - 86400, schedule = json_set(schedule, '$.start', unixepoch() - 86400)";
    home.database().execute(&format!("UPDATE cron_jobs SET {earlier} WHERE due_s IS NOT NULL"), []).unwrap();
}

/// Has a server look at the schedule now, rather than at its next tick.
fn wake(api: &Api, job: &str) {
    api.command(&api.chat(), &format!("/cron enable {job}"));
}

#[track_caller]
fn wait_for_log(home: &Home, expected: &[&str]) -> String {
    until(&format!("the log to be {expected:?}"), || {
        let log = home.run(&["run", "/cron log"]).exited(0).stdout;
        let outcomes: Vec<_> = log.lines().skip(2).map(|row| row.split('|').nth(4).unwrap().trim()).collect();
        (outcomes == expected).then_some(log.clone())
    })
}

#[test]
fn a_run_that_is_due_fires_once_among_several_processes_and_never_overlaps_the_last() {
    let (home, gate) = (Home::new([]), Gate::default());
    home.model.script([say("The first answer.").held_by(&gate)]);
    add(&home, "often", "every 1h");
    let servers = [(); 3].map(|()| Api::start(&home, &[]));
    for expected in [&["running"][..], &["skipped", "running"]] {
        pass_time(&home);
        std::thread::scope(|scope| servers.iter().for_each(|api| drop(scope.spawn(|| wake(api, "often")))));
        wait_for_log(&home, expected);
    }
    gate.open();
    assert_has(wait_for_log(&home, &["skipped", "success"]), "The first answer.");
    assert_eq!(home.model.requests().iter().filter(|request| !is_aside(request)).count(), 1);
    assert_has(home.model.requests()[0].to_string(), "Say \\\"often\\\".");
    assert_has(home.run(&["session", "list"]).stdout, "Scheduled: often");
}

#[cfg(unix)]
#[test]
fn a_run_has_only_the_rights_that_rules_give_it() {
    let rules = json!([{ "permission": "bash", "pattern": "touch ruled", "action": "allow" }]);
    let home = Home::new([]).with_settings(json!({ "yolo": true, "mode": "apply", "permissions": rules }));
    let again = call("cron_add", json!({ "name": "more", "schedule": "every 1m", "prompt": "More." }));
    home.model.script([
        bash("touch ruled").and(bash("touch other")).and(write("edited", "x")).and(again),
        delegate("Try."),
        bash("touch below"),
    ]);
    add(&home, "once", "at 5pm tomorrow");
    pass_time(&home);
    let _server = Api::start(&home, &["--yes"]);
    wait_for_log(&home, &["success"]);
    assert_eq!(home.names(), ["ruled"]);
    assert_eq!(home.model.results().iter().filter(|result| result.contains("nobody is there")).count(), 3);
    assert_has(home.run(&["run", "/cron list"]).stdout, "| done ");
}

#[test]
fn what_is_disabled_has_lost_its_agent_or_died_is_logged() {
    let (home, never) = (Home::new([]).with_settings(json!({ "agent": { "mine": {} } })), Gate::default());
    home.model.script([say("Lost.").held_by(&never)]);
    add(&home, "dies", "every 1d");
    home.run(&["run", "/cron add lost mine every 1d 'Hello.'"]).exited(0);
    add(&home, "off", "every 1d");
    let home = home.with_settings(json!({}));
    home.run(&["run", "/cron disable off"]).exited(0);
    pass_time(&home);
    let server = Api::start(&home, &[]);
    assert_has(wait_for_log(&home, &["skipped", "error", "running"]), "there is no agent `mine`");
    drop(server);
    never.open();
    assert_has(wait_for_log(&home, &["skipped", "error", "error"]), "pairls was stopped");
}

#[test]
fn the_model_must_ask_to_schedule_and_mistakes_are_named() {
    let home = Home::new([]);
    let new = |schedule: &str| call("cron_add", json!({ "name": "job", "schedule": schedule, "prompt": "Look." }));
    home.turn_with(&["Go."], [new("every 2h")]);
    assert_has(&home.model.results()[0], "you need the user's approval");
    let named = |tool| call(tool, json!({ "name": "job" }));
    let script = [
        new("at 2001-01-01T00:00"),
        new("every 2h"),
        new("every 3h"),
        named("cron_disable"),
        bare("cron_list"),
        named("cron_remove"),
        named("cron_enable"),
    ];
    assert_each_has(
        &home.turn(script),
        &[
            "has passed",
            "will run every 2h",
            "already",
            "disabled",
            "disabled: Look.",
            "removed",
            "nothing is scheduled",
        ],
    );
    assert_has(home.run(&["run", "/cron add x general every 1h no quotes"]).exited(2).stderr, "\"PROMPT\"");
}
