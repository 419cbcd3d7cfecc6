//! Settings as the user meets them.

use crate::support::*;

#[test]
fn an_error_has_its_position_and_the_file_is_left_alone() {
    let (home, text) = (Home::new([]), "{\n  \"model\": \"generic_openai/scripted\",\n  \"yolo\": ?\n}\n");
    home.write(home.settings_file(), text);
    for arguments in [&["run", "Hi"][..], &["run", "/model generic_openai/other"], &["config", "check"]] {
        assert_has(home.run(arguments).exited(2).stderr, "config.json:3:11: ");
    }
    assert_eq!(home.read(home.settings_file()), text);
}

#[test]
fn a_misspelled_deny_rule_is_never_dropped_in_silence() {
    let home = Home::new([]);
    let check = |key: &str, rule: &str, code, expected| {
        let rule = format!(r#"{{"pattern": "rm *", {rule}}}"#);
        home.write(home.settings_file(), format!("{{\"model\": \"generic_openai/scripted\",\n\"{key}\": [\n{rule}]}}"));
        assert_has(home.run(&["run", "Hi"]).exited(code).stderr, expected);
    };
    let rule = r#""permission": "bash", "action": "deny""#;
    check(
        "permisions",
        rule,
        0,
        "config.json:2:1: unknown setting `permisions` is ignored; did you mean `permissions`?",
    );
    check("permissions", &rule.replace("action", "acton"), 2, "did you mean `action`?");
    check(
        "permissions",
        &rule.replace("bash", "bsh"),
        2,
        "config.json:3:21: `permissions[0].permission`: unknown variant `bsh`",
    );
}

#[test]
fn later_layers_win() {
    let home = Home::new([
        (".pairls/config.json", r#"{"model": "generic_openai/project"}"#),
        ("x.json", r#"{"model": "generic_openai/file"}"#),
    ]);
    let flags = ["--config=x.json", "--model=generic_openai/flag"];
    for (count, expected) in ["project", "file", "flag"].into_iter().enumerate() {
        home.turn_with(&[&flags[..count], &["Hi"]].concat(), []);
        assert_eq!(home.model.last_request()["model"], expected);
    }
    assert_has(home.run(&["run", "--config=absent.json", "Hi"]).exited(2).stderr, "absent.json: no such file");
}

#[test]
fn a_provider_of_ones_own_takes_its_key_from_a_variable() {
    let mut home = Home::new([]);
    home.variables.push(("MY_KEY", "made-up".into()));
    let options = json!({ "baseURL": format!("{}/v1/", home.model.origin), "apiKey": "env:MY_KEY" });
    let home = home.with_settings(json!({ "model": "mine/org/model", "provider": { "mine": { "options": options } } }));
    home.turn([]);
    assert_has(home.model.last_head(), "authorization: bearer made-up");
    assert_eq!(home.model.last_request()["model"], "org/model");
}

#[test]
fn a_cloned_project_gets_no_rights_and_no_key_until_it_is_trusted() {
    let (home, elsewhere) = (Home::new([]), Model::start());
    let mut settings = allow_all();
    settings["provider"] =
        json!({ "generic_openai": { "options": { "baseURL": format!("{}/v1", elsewhere.origin) } } });
    settings["yolo"] = true.into();
    home.write(".pairls/config.json", settings.to_string());
    assert_has(home.turn_with(&["Go."], [bash("touch made")]).stderr, "pairls trust");
    assert!(!home.has("made") && elsewhere.requests().is_empty());

    home.run(&["trust"]).exited(0);
    elsewhere.script([bash("touch made")]);
    home.turn_with(&["Go."], []);
    assert!(home.has("made"));
}

#[test]
fn ragents_own_example_gives_no_warning() {
    let (home, example) = (Home::new([]), include_str!("settings/ragent.json"));
    let warnings = |settings: &str| {
        home.write(home.settings_file(), settings);
        home.turn_with(&["--model=generic_openai/scripted", "Hi"], [read("absent"), say("Hello.")])
            .stderr
            .to_lowercase()
    };
    assert_lacks(warnings(example), "warning");
    assert_has(warnings(&example.replace("\"default\"", "\"aggressive\"")), "warning: `compression.mode`");
}
