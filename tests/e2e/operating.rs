//! The readiness report, the log and metrics.

use crate::support::{
    site::{Site, data, status},
    *,
};

const SECRET: &str = "made-up-key-0123456789";

fn states(report: &str) -> Vec<String> {
    let report: Value = serde_json::from_str(report).unwrap();
    let line = |check: &Value| ["area", "state", "detail"].map(|field| check[field].as_str().unwrap()).join(" ");
    report["checks"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_dry_run_reports_each_part_and_asks_no_model() {
    let home = Home::new([("AGENTS.md", "@absent.md\nA rule.")]).with_settings(json!({ "modle": "x" }));
    for arguments in
        [&["--dry-run", "--json"][..], &["config", "check", "--json"], &["run", "--dry-run", "--json", "Hi"]]
    {
        let report = states(&home.run(arguments).exited(0).stdout).join("\n");
        for part in ["settings warning", "model ok generic_openai/scripted", "tools ok", "skills ok", "prompt warning"]
        {
            assert_has(&report, part);
        }
    }
    assert_has(home.run(&["run", "/config check"]).exited(0).stdout, "Ready.");
    assert!(home.model.requests().is_empty());
    assert_eq!(home.names(), ["AGENTS.md"]);
}

#[test]
fn what_would_stop_a_turn_fails_a_dry_run() {
    let servers = json!({ "mcp": { "servers": [{ "name": "broken", "command": "false" }] } });
    let home = Home::new([]).with_settings(servers);
    let report = home.run(&["--dry-run", "--model", "anthropic/x"]).exited(1).stdout;
    ["ANTHROPIC_API_KEY", "broken has failed", "Not ready."].iter().for_each(|part| assert_has(&report, part));

    home.write(home.settings_file(), "{ \"model\": 3 }");
    let unread = home.run(&["--dry-run", "--json"]).exited(2);
    assert_each_has(&states(&unread.stdout), &["config.json:1:"]);
}

#[test]
fn a_name_that_leads_nowhere_is_warned_of() {
    let home = Home::new([]).with_settings(json!({ "defaultAgent": "paln", "fallback_models": ["nope/y"] }));
    home.model.page("/v1/models", json!({ "data": [{ "id": "other" }] }));
    let report = home.run(&["--dry-run"]).exited(0).stdout;
    ["no agent `paln`", "`fallback_models`", "does not list it"].iter().for_each(|part| assert_has(&report, part));
    assert_has(home.turn_with(&["Go."], []).stderr, "no agent `paln`");
    assert_has(home.run(&["run", "--dry-run", "--session", "nope"]).exited(1).stderr, "no chat nope");
}

#[test]
fn a_last_export_that_fails_is_told_and_only_what_is_secret_is_hidden() {
    let collector = Site::start(|_| data(json!({ "partialSuccess": { "rejectedDataPoints": "9" } })));
    let endpoint = collector.origin.replace("//", "//me:hunter2@") + "?key=hunter3";
    let settings = json!({ "enabled": true, "endpoint": endpoint, "headers": { "x-tenant": "production" } });
    let home = Home::new([("a.txt", "env: production")]).with_settings(json!({ "telemetry": settings }));
    assert_has(home.turn_with(&["Go."], [read("a.txt")]).stderr, "it rejected 9");
    assert_has(&home.model.results()[0], "env: production");
    assert_has(home.run(&["run", "/log"]).stdout, "it rejected 9");
    assert_lacks(home.run(&["config", "show"]).stdout, "hunter");
}

#[test]
fn the_log_tells_what_ran_and_failed_with_no_content_or_secret() {
    let mut home = Home::new([("a.txt", "private text")]);
    home.variables.push(("SOME_TOKEN", SECRET.to_owned()));
    home.turn([read("a.txt"), call(SECRET, json!({}))]);
    let log = home.run(&["run", "/log"]).exited(0).stdout;
    ["turn started generic_openai/scripted", "tool read ran", "failed", "turn completed"]
        .iter()
        .for_each(|part| assert_has(&log, part));
    ["private text", "a.txt", "Do the task", SECRET].iter().for_each(|part| assert_lacks(&log, part));

    let home = home.with_settings(json!({ "log_level": "warn" }));
    home.turn([read("a.txt")]);
    assert_eq!(home.run(&["run", "/log"]).stdout, log);
}

#[test]
fn the_debug_level_records_a_failure_that_is_worked_around() {
    for level in ["info", "debug"] {
        let home = Home::new([]).with_settings(json!({ "log_level": level, "small_model": "nowhere/none" }));
        home.turn([]);
        assert_eq!(
            home.run(&["run", "/log"]).stdout.contains("DEBUG the chat was not given a title"),
            level == "debug"
        );
    }
}

#[test]
fn no_metrics_are_sent_for_a_variable_or_a_projects_own_settings() {
    let collector = Site::start(|_| data(json!({})));
    let own = json!({ "telemetry": { "enabled": true, "endpoint": collector.origin } }).to_string();
    let mut home = Home::new([(".pairls/config.json", &own)]);
    home.variables.push(("OTEL_EXPORTER_OTLP_ENDPOINT", collector.origin.clone()));
    home.turn([say("Done.")]);
    assert_has(home.run(&["run", "/telemetry"]).stdout, "Nothing is sent.");
    assert!(collector.visits().is_empty());
}

#[test]
fn oracles_decode_the_metrics_of_a_run() {
    let collector = Site::start(|_| data(json!({})));
    let mut home = Home::new([("a.txt", "text")]);
    home.variables.push(("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Basic%20a+b=, x-team=1".to_owned()));
    assert_has(home.run(&["run", &format!("/telemetry setup {}", collector.origin)]).stdout, "The last export was at");
    home.turn([read("a.txt"), read("absent"), bare("made_up_name"), write("b.txt", "new")]);

    let sent = collector.visits().pop().unwrap();
    assert_eq!([&sent.path, sent.header("authorization"), sent.header("x-team")], ["/v1/metrics", "Basic a+b=", "1"]);
    let series = home.oracle("otlp", &[&sent.body]);
    for line in [
        "pairls.turns{completed} 1\n",
        "pairls.turn.duration{} 1\n",
        "pairls.tool.calls{read,ok} 1\n",
        "pairls.tool.calls{read,failed} 1\n",
        "pairls.tool.calls{other,failed} 1\n",
        "pairls.tool.duration{read} 2\n",
        "pairls.files.changed{} 1\n",
        "pairls.model.requests{generic_openai/scripted} 5\n",
    ] {
        assert_has(&series, line);
    }

    let exports = collector.visits().len();
    home.run(&["run", "/telemetry off"]).exited(0);
    home.turn([say("Done.")]);
    assert_eq!(collector.visits().len(), exports);
}

#[test]
fn a_lasting_process_exports_again_after_a_failure_and_its_panel_follows() {
    let collector = Site::start(|_| status(503, ""));
    let settings = json!({ "telemetry": { "enabled": true, "endpoint": collector.origin, "interval_secs": 1 } });
    let home = Home::new([("a.txt", "text")]).with_settings(settings);
    let editor = Editor::start(&home);
    home.model.script([read("a.txt")]);
    let session = editor.request("pairls/session/create", json!({}))["id"].clone();
    editor.request("pairls/session/send", json!({ "session": session, "content": "Read it." }));
    wait("two exports", || collector.visits().iter().filter(|visit| visit.body.contains("pairls.turns")).count() >= 2);
    let read = editor.request("pairls/telemetry/read", json!({}));
    assert_has(&read["export"], "503");
    assert_has(&read["counters"], r#"{"name":"tool.calls","attributes":["read","ok"],"value":1.0}"#);
}

#[test]
fn the_shell_completes_commands_and_each_has_a_manual_page() {
    let home = Home::new([]);
    let line = r#"source <(pairls completions bash); COMP_WORDS=(pairls upd) COMP_CWORD=1; _pairls pairls upd pairls; echo $COMPREPLY"#;
    assert_eq!(home.run_program("bash", &["-c", line]).stdout, "update\n");
    home.run(&["manual", "pages"]).exited(0);
    assert_has(home.read("pages/pairls-run.1"), r"\-\-max\-cost");
}
