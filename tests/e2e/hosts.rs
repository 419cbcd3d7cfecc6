//! What each service wants beyond its wire format: credentials, addresses, dialects, and lists of models.

use crate::support::*;

#[track_caller]
fn listed(home: &Home, provider: &str) -> Vec<Value> {
    serde_json::from_str(&home.run(&["models", provider, "--json"]).exited(0).stdout).unwrap()
}

#[test]
fn each_service_gets_its_key_at_its_own_path() {
    for (model, line, credential) in [
        ("anthropic/m", "/v1/messages", "x-api-key: made-up-key"),
        ("openai/gpt-5.5", "/responses", "bearer made-up-key"),
        ("openai/other-server", "/chat/completions", "bearer made-up-key"),
        ("gemini/m", "/v1beta/models/m:streamgeneratecontent?alt=sse", "x-goog-api-key: made-up-key"),
        ("xai/grok-4.7", "/responses", "bearer made-up-key"),
        ("huggingface/org/m:cheapest", "/chat/completions", "bearer made-up-key"),
        ("ollama_cloud/m", "/api/chat", "bearer made-up-key"),
        ("azure_foundry/mine", "/openai/v1/chat/completions", "api-key: made-up-key"),
        ("azure_foundry/gpt-5.5", "/openai/v1/responses", "api-key: made-up-key"),
        ("azure_foundry/claude-sonnet-5-5", "/anthropic/v1/messages", "x-api-key: made-up-key"),
        ("bedrock/a.b:0", "/model/a.b%3a0/converse-stream", "bearer made-up-key"),
    ] {
        let home = Home::with_provider(model, "", &Value::Null);
        home.turn([]);
        assert_has(home.model.last_head(), &format!("post {line} "));
        assert_has(home.model.last_head(), credential);
    }
}

#[test]
fn lists_of_models_are_followed_over_their_pages() {
    let anthropic = Home::with_provider("anthropic/m", "", &Value::Null);
    anthropic
        .model
        .page("/v1/models?limit=1000", json!({ "data": [{ "id": "one" }], "has_more": true, "last_id": "one" }));
    anthropic.model.page(
        "/v1/models?limit=1000&after_id=one",
        json!({ "data": [{ "id": "two", "max_input_tokens": 7 }], "has_more": false, "last_id": "two" }),
    );
    let gemini = Home::with_provider("gemini/m", "", &Value::Null);
    let embedder = json!({ "name": "models/no", "supportedGenerationMethods": ["embedContent"] });
    gemini.model.page(
        "/v1beta/models?pageSize=1000",
        json!({ "models": [{ "name": "models/one" }, embedder], "nextPageToken": "a+b" }),
    );
    gemini.model.page(
        "/v1beta/models?pageSize=1000&pageToken=a%2Bb",
        json!({ "models": [{ "name": "models/two", "inputTokenLimit": 7 }] }),
    );
    let bedrock = Home::with_provider("bedrock/m", "", &json!({ "models": { "one": {} } }));
    bedrock.model.page("/inference-profiles?maxResults=1000", json!({ "nextToken": "t" }));
    bedrock.model.page(
        "/inference-profiles?maxResults=1000&nextToken=t",
        json!({ "inferenceProfileSummaries": [{ "inferenceProfileId": "two" }] }),
    );
    bedrock.model.page("/foundation-models?byOutputModality=TEXT&byInferenceType=ON_DEMAND", json!({}));
    for (home, name, window) in
        [(anthropic, "anthropic", json!(7)), (gemini, "gemini", json!(7)), (bedrock, "bedrock", Value::Null)]
    {
        let models = listed(&home, name);
        assert_eq!(
            Value::from_iter(models.iter().map(|model| model["name"].clone())),
            json!([format!("{name}/one"), format!("{name}/two")])
        );
        assert_eq!(models[1]["window"], window);
    }
}

#[test]
fn health_tells_a_provider_that_serves_from_one_that_does_not() {
    let refusing = site::Site::start(|_| site::status(401, ""));
    let home =
        Home::new([]).with_settings(json!({ "provider": { "own": { "options": { "baseURL": refusing.origin } } } }));
    home.model.page("/v1/models", json!({ "data": [{ "id": "m" }] }));
    let providers: Vec<Value> =
        serde_json::from_str(&home.run(&["providers", "--check", "--json"]).exited(0).stdout).unwrap();
    let health = |name: &str| providers.iter().find(|provider| provider["name"] == name).unwrap()["health"].clone();
    assert_eq!(
        ["generic_openai", "ollama", "own", "anthropic"].map(health),
        [json!("healthy"), json!("degraded"), json!("unhealthy"), Value::Null]
    );
    assert_has(home.run(&["run", "/provider check"]).stdout, "healthy: models: 1");
}

#[test]
fn an_endpoint_with_a_preset_gets_its_prices_and_its_dialect_but_not_its_key() {
    let mut home = Home::with_provider(
        "mine/anthropic/claude",
        "/v1",
        &json!({ "preset": "openrouter", "options.apiKey": null, "env": ["MINE"], "thinking": { "level": "low" } }),
    );
    home.variables.push(("OPENROUTER_API_KEY", "made-up-other".into()));
    assert_has(home.run(&["run", "Go."]).exited(2).stderr, "pairls auth login mine");
    home.variables.push(("MINE", "made-up-key".into()));
    home.model.page(
        "/v1/models",
        json!({ "data": [{ "id": "anthropic/claude", "pricing": { "prompt": "0.001", "completion": "0" } }] }),
    );
    assert_has(home.turn_with(&["Go."], []).stderr, "$1.00");
    let request = home.model.last_request();
    assert_eq!(
        [&request["reasoning"]["effort"], &request["messages"][1]["content"][0]["cache_control"]["type"]],
        ["low", "ephemeral"]
    );
}

#[test]
fn deepseek_gets_a_reasoning_field_on_every_reply() {
    let home = Home::with_provider("deepseek/deepseek-flash", "", &json!({ "thinking": { "enabled": false } }));
    home.turn([read("a"), say("Done.")]);
    assert_eq!(
        [
            &home.model.last_request()["messages"][2]["reasoning_content"],
            &home.model.last_request()["thinking"]["type"]
        ],
        ["", "disabled"]
    );
}

#[test]
fn copilot_signs_in_as_the_users_app_and_says_who_began_each_request() {
    let home = Home::with_provider("copilot/claude", "", &json!({ "options.apiKey": null }));
    assert_has(home.run(&["auth", "login", "copilot"]).exited(1).stderr, "provider.copilot.options.clientId");
    let options = json!({ "baseURL": home.model.origin, "authURL": home.model.origin, "clientId": "my-app" });
    let home =
        home.with_settings(json!({ "model": "copilot/claude", "provider": { "copilot": { "options": options } } }));
    let code = json!({ "device_code": "d", "user_code": "WXYZ-1234", "verification_uri": "https://github.example/device", "expires_in": 60, "interval": 1 });
    home.model.page("/login/device/code", code);
    let polls = [
        json!({ "error": "authorization_pending" }),
        json!({ "error": "slow_down", "interval": 1 }),
        json!({ "access_token": "gho_made_up" }),
    ];
    home.model.pages("/login/oauth/access_token", polls);
    assert_has(home.run(&["auth", "login", "copilot", "--no-keyring"]).exited(0).stderr, "enter the code WXYZ-1234");
    assert_has(&home.model.exchanges()[0]["body"], "my-app");

    home.model.page(
        "/models",
        json!({ "data": [{ "id": "claude", "supported_endpoints": ["/chat/completions", "/v1/messages"] }] }),
    );
    home.turn([read("a"), say("Done.")]);
    let heads: Vec<_> = home
        .model
        .exchanges()
        .iter()
        .filter(|exchange| exchange["api"] == "Messages")
        .map(|exchange| exchange["head"].to_string())
        .collect();
    assert!(heads[0].contains("x-initiator: user") && heads[1].contains("x-initiator: agent"), "{heads:?}");
    assert!(
        heads[1].contains("Bearer gho_made_up")
            && heads[1].contains("user-agent: pairls/")
            && !heads[1].contains("editor-version")
    );
}

#[test]
fn azure_resources_come_from_a_file_which_in_a_project_needs_trust() {
    let mut home = Home::new([]).with_settings(json!({ "model": "azure_resource/mine" }));
    let resource = json!({ "id": "mine", "name": "Mine", "endpoint": home.model.origin, "api_type": "anthropic", "api_key_env": "MY_AZURE" });
    home.write(".ragent/azureresources.json", json!({ "version": "1", "resources": [resource] }).to_string());
    home.variables.push(("MY_AZURE", "made-up-key".into()));
    assert_has(home.run(&["run", "Go."]).exited(2).stderr, "azureresources.json");
    home.run(&["trust"]).exited(0);
    assert_lacks(home.turn_with(&["Go."], []).stderr, "warning");
    assert_has(home.model.last_head(), "post /anthropic/v1/messages");

    home.write(home.settings_file().with_file_name("azureresources.json"), "{\"resources\": [\n  {\"id\": 7}\n]}");
    assert_has(home.run(&["run", "Go."]).exited(2).stderr, "azureresources.json:2:");
}

#[test]
fn an_aws_profile_gives_its_region_and_its_keys_or_its_programs() {
    for (profile, id) in [("fixed", "AKIDFIXED"), ("fetched", "AKIDFETCHED")] {
        let home = Home::with_provider("bedrock/m", "", &json!({ "options.apiKey": null, "options.profile": profile }));
        home.write("../.aws/credentials", "[fixed]\naws_access_key_id = AKIDFIXED\naws_secret_access_key = made-up\n");
        let program = r#"echo '{"AccessKeyId": "AKIDFETCHED", "SecretAccessKey": "made-up"}'"#;
        home.write(
            "../.aws/config",
            format!("[profile {profile}]\nregion = eu-north-1\n[profile fetched]\ncredential_process = {program}\n"),
        );
        home.turn([]);
        assert_has(home.model.last_head(), &format!("credential={}/", id.to_lowercase()));
        assert_has(home.model.last_head(), "/eu-north-1/bedrock/aws4_request");
    }
}

#[test]
fn a_refreshed_catalogue_outranks_the_bundled_one_and_settings_outrank_both() {
    let mut home = Home::with_provider(
        "anthropic/claude-sonnet-5-5",
        "",
        &json!({ "models": { "claude-sonnet-5-5": { "limit": { "context": 5000 } } } }),
    );
    home.variables.push(("PAIRLS_CATALOGUE_URL", format!("{}/api.json", home.model.origin)));
    assert_has(home.run(&["models", "--refresh"]).exited(1).stderr, "cannot refresh the catalogue");
    let model = json!({ "tool_call": true, "limit": { "context": 9000 }, "cost": { "input": 1000, "output": 0 } });
    home.model.page("/api.json", json!({ "anthropic": { "models": { "claude-sonnet-5-5": model } } }));
    assert_has(home.run(&["models", "anthropic", "--refresh"]).exited(0).stdout, "5k window · $1000 in");
    assert_has(home.turn_with(&["Go."], []).stderr, "$1.00");
}

#[test]
fn an_older_claude_that_only_a_refreshed_catalogue_knows_gets_a_budget() {
    let mut home = Home::with_provider("anthropic/claude-sonnet-4-5", "", &Value::Null);
    home.variables.push(("PAIRLS_CATALOGUE_URL", format!("{}/api.json", home.model.origin)));
    home.model.page(
        "/api.json",
        json!({ "anthropic": { "models": { "claude-sonnet-4-5": { "tool_call": true, "reasoning": true } } } }),
    );
    home.run(&["run", "/model refresh"]).exited(0);
    home.turn([]);
    assert_eq!(home.model.last_request().get("thinking"), None);
    home.run(&["run", "/thinking low"]).exited(0);
    home.turn([]);
    assert_eq!(home.model.last_request()["thinking"], json!({ "type": "enabled", "budget_tokens": 2048 }));
}
