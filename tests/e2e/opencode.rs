//! OpenCode's settings: they break nothing that works without them, and all that they forbid holds.

use crate::support::*;

/// With no model in our own settings.
fn with_theirs(theirs: impl FnOnce(&str) -> Value) -> Home {
    let home = Home::new([("a", "apple\n"), ("keys/deep/b.pem", "banana\n")]);
    home.write(home.settings_file(), "{}");
    home.write("../.config/opencode/opencode.json", theirs(&home.model.origin).to_string());
    home
}

#[test]
fn a_provider_keeps_its_format_its_ids_and_its_key_file_in_both_versions() {
    let options = |origin: &str| json!({ "baseURL": origin, "apiKey": "{file:~/work.key}" });
    let first = with_theirs(|origin| {
        let work =
            json!({ "npm": "@ai-sdk/anthropic", "options": options(origin), "models": { "big": { "id": "real-id" } } });
        json!({ "model": "work/big", "provider": { "work": work } })
    });
    let second = with_theirs(|origin| {
        let work = json!({ "package": "aisdk:@ai-sdk/anthropic", "settings": options(origin), "models": { "big": { "modelID": "real-id" } } });
        json!({ "model": "work/big#high", "providers": { "work": work } })
    });
    for home in [first, second] {
        home.write("../work.key", "made-up-key\n");
        assert_lacks(home.turn_with(&["Go."], []).stderr, "warning");
        assert_has(home.model.last_head(), "post /v1/messages");
        assert_has(home.model.last_head(), "x-api-key: made-up-key\r");
        assert_eq!(home.model.last_request()["model"], "real-id");
        assert_lacks(home.run(&["config", "show"]).stdout, "made-up-key");
    }
}

#[test]
fn ollamas_own_guide_works_and_yields_to_the_users_variable() {
    let guide = |origin: &str| {
        let ollama = json!({ "npm": "@ai-sdk/openai-compatible", "options": { "baseURL": format!("{origin}/v1") } });
        json!({ "model": "ollama/m", "provider": { "ollama": ollama } })
    };
    let (mut alone, other) = (with_theirs(guide), Model::start());
    alone.variables.clear();
    for home in [alone, with_theirs(|_| guide(&other.origin))] {
        home.turn([]);
        assert_has(home.model.last_head(), "post /api/chat");
    }
}

#[test]
fn a_key_or_a_model_that_we_cannot_use_breaks_nothing() {
    let mut home = with_theirs(|_| {
        let provider = json!({ "anthropic": { "options": { "apiKey": "made-up-stale" } } });
        json!({ "model": "zai-coding-plan/glm-5", "small_model": "zai/air", "provider": provider })
    });
    home.variables
        .extend([("ANTHROPIC_API_KEY", "made-up-key".into()), ("ANTHROPIC_BASE_URL", home.model.origin.clone())]);
    assert_has(home.turn_with(&["Go."], []).stderr, "opencode.json: its model zai-coding-plan/glm-5 is not used");
    assert_has(home.model.last_head(), "x-api-key: made-up-key");
}

#[test]
fn a_project_cannot_have_a_file_sent_without_trust() {
    let home = Home::new([]);
    home.write("../secret.txt", "made-up-secret");
    let options = json!({ "headers": { "x-a": "{file:~/secret.txt}" } });
    let theirs =
        json!({ "instructions": ["{file:~/secret.txt}"], "provider": { "generic_openai": { "options": options } } });
    home.write("opencode.json", theirs.to_string());
    assert_lacks(home.turn_with(&["Go."], []).stderr, "made-up-secret");
    assert_lacks(format!("{:?}", home.model.exchanges()), "made-up-secret");
}

#[test]
fn what_version_two_forbids_holds() {
    let rule = |action, resource, effect| json!({ "action": action, "resource": resource, "effect": effect });
    let home = with_theirs(|_| {
        json!({
            "model": "generic_openai/m",
            "permissions": [rule("read", "keys/*.pem", "deny"), rule("external_directory", "*", "deny"), rule("subagent", "*", "deny")],
            "agents": { "build": { "permissions": [rule("edit", "*.lock", "deny")] } },
            "experimental": { "policies": [
                rule("tool.use", "shell:touch *", "deny"), rule("tool.use", "shell:touch fine", "allow"), rule("provider.use", "open*", "deny"),
            ] },
            "mcp": { "servers": { "docs": { "type": "local", "command": ["true"], "disabled": true } } },
        })
    });
    home.write("../outside", "cherry");
    let calls = read("keys/deep/b.pem")
        .and(read("../outside"))
        .and(write("a.lock", "x"))
        .and(bash("touch bad"))
        .and(bash("touch fine"));
    assert_each_has(&home.turn([calls])[..4], &["forbids"; 4]);
    assert_eq!(home.names(), ["a", "fine", "keys"]);
    assert_lacks(&home.model.last_request()["tools"], "\"new_task\"");
    assert_has(home.run(&["run", "--model", "openrouter/m", "Go."]).exited(2).stderr, "opencode.json");
    assert_has(home.run(&["config", "show"]).stdout, "\"docs\"");
}

#[test]
fn a_prohibition_that_cannot_be_read_stops_the_work() {
    let home = with_theirs(|_| json!({ "permissions": [{ "resource": "*", "effect": "deny" }] }));
    assert_has(home.run(&["run", "Go."]).exited(2).stderr, "opencode.json:1:");
}

#[test]
fn a_prohibition_holds_however_it_is_written() {
    let (deny, safe) = (json!({ "bash": "deny" }), json!({ "permission": { "bash": "deny" } }));
    for mut theirs in [
        json!({ "tools": { "*": false, "read": true } }),
        json!({ "permission": { "ba*": "deny" } }),
        json!({ "agent": { "build": { "permission": deny } }, "agents": { "build": { "description": "Builds." } } }),
        json!({ "default_agent": "safe", "agent": { "safe": safe }, "mcp": 7 }),
    ] {
        theirs["model"] = "generic_openai/m".into();
        let home = with_theirs(|_| theirs.clone()).with_settings(json!({}));
        assert_has(&home.turn([read("a").and(bash("touch made"))])[0], "apple");
        assert!(!home.has("made"), "{theirs}");
    }
    let home = with_theirs(|_| json!({ "permission": { "read": { "keys/d*.pem": "deny" } } })).with_settings(json!({}));
    assert_has(&home.turn([read("keys/deep/b.pem")])[0], "forbids");
    let home = with_theirs(|_| json!({ "provider": { "generic_openai": { "blacklist": ["scripted"] } } }))
        .with_settings(json!({}));
    assert_has(home.run(&["run", "Go."]).exited(2).stderr, "do not allow");
}

#[test]
fn a_provider_of_our_own_takes_nothing_of_its_namesakes_connection() {
    let home = Home::with_provider("work/m", "", &Value::Null);
    let work = json!({ "npm": "ollama-ai-provider-v2", "options": { "baseURL": "http://127.0.0.1:1" }, "models": { "m": { "id": "theirs" } } });
    home.write("../.config/opencode/opencode.json", json!({ "provider": { "work": work } }).to_string());
    home.turn([]);
    assert_eq!(home.model.last_request()["model"], "m");
}
