//! What hosted services are documented to do, beyond what their SDKs check.

use crate::support::*;

fn refusal(error: Value) -> Reply {
    Reply::refusal(400, "", error)
}

#[test]
fn claude_is_asked_to_stream_its_calls_and_has_room_for_a_long_file() {
    let home = Home::with_provider("anthropic/claude-sonnet-5-6", "", &Value::Null);
    home.turn([]);
    let request = home.model.last_request();
    assert!(request["tools"].as_array().unwrap().iter().all(|tool| tool["eager_input_streaming"] == true));
    assert_eq!(request["max_tokens"], 96_000);

    for (api, path) in [("converse", "/additionalModelRequestFields/anthropic_beta"), ("messages", "/anthropic_beta")] {
        let home = Home::with_provider("bedrock/global.anthropic.claude-sonnet-5-5", "", &json!({ "api": api }));
        home.turn([]);
        assert_eq!(home.model.last_request().pointer(path), Some(&json!(["fine-grained-tool-streaming-2025-05-14"])));
        assert_lacks(home.model.last_request(), "eager_input_streaming");
    }
}

#[test]
fn an_unverified_organisation_goes_without_summaries_from_then_on() {
    let home = Home::with_provider("openai/gpt-6.2-sol", "", &Value::Null);
    let error = json!({ "message": "Your organization must be verified to generate reasoning summaries.", "param": "reasoning.summary" });
    home.model.improvise(move |request| request["reasoning"].get("summary").map(|_| refusal(error.clone())));
    assert_has(home.turn_with(&["Go."], [say("Done.")]).stderr, "leaves out `reasoning.summary`");
    assert_lacks(home.turn_with(&["Go."], [say("Done.")]).stderr, "leaves out");
    assert_eq!(home.model.requests().len(), 3);
    assert_eq!(home.model.last_request()["include"], json!(["reasoning.encrypted_content"]));
}

#[test]
fn a_rate_limit_within_a_stream_is_waited_out() {
    let home = Home::with_provider("openai/gpt-6.2-sol", "", &Value::Null);
    let limit =
        Reply::failure_in_stream(json!({ "code": "rate_limit_exceeded", "message": "Please try again in 1.3s." }));
    assert_has(home.turn_with(&["Go."], [limit, say("Done.")]).stderr, "in 1.3 s");
}

#[test]
fn groq_gets_a_limit_only_from_the_user_and_is_asked_again_after_a_malformed_call() {
    let home = Home::with_provider("groq/openai/gpt-oss-120b", "", &Value::Null);
    let error =
        json!({ "message": "Failed to call a function.", "type": "invalid_request_error", "code": "tool_use_failed" });
    home.turn([refusal(error.clone()), Reply::failure_in_stream(error), say("Done.")]);
    assert_eq!(home.model.last_request().get("max_tokens"), None);

    let home = Home::with_provider("groq/m", "", &json!({ "models": { "m": { "limit": { "output": 900 } } } }));
    home.turn([]);
    assert_eq!(home.model.last_request()["max_tokens"], 900);
}

#[test]
fn anthropic_takes_a_token_and_a_workspace_from_variables() {
    let mut home = Home::with_provider("anthropic/m", "", &json!({ "options.apiKey": null }));
    home.variables.push(("ANTHROPIC_AUTH_TOKEN", "made-up-token".into()));
    home.model.script([refusal(json!({ "message": "The anthropic-workspace-id header is required." }))]);
    assert_has(home.run(&["run", "Go."]).exited(1).stderr, "Set ANTHROPIC_WORKSPACE_ID");
    home.variables.push(("ANTHROPIC_WORKSPACE_ID", "wrkspc_1".into()));
    home.turn([]);
    assert_has(home.model.last_head(), "anthropic-workspace-id: wrkspc_1");
    assert_has(home.model.last_head(), "authorization: bearer made-up-token");
    assert_lacks(home.model.last_head(), "x-api-key");
}

#[test]
fn gemini_gets_the_results_of_calls_apart_from_all_else() {
    let mut home = Home::with_provider("gemini/m", "", &json!({ "options.apiKey": null }));
    home.variables.push(("GOOGLE_API_KEY", "made-up-key".into()));
    home.write("api/AGENTS.md", "Be brief.");
    home.write("api/a", "a");
    home.turn([read("api/a"), say("Done.")]);
    let contents = &home.model.last_request()["contents"];
    assert!(contents[2]["parts"][0]["functionResponse"].is_object());
    assert_has(&contents[3], "Be brief.");
}

#[test]
fn openrouter_is_not_asked_to_stop_a_model_that_must_reason() {
    let home = Home::with_provider("openrouter/a/b", "", &json!({ "thinking": { "level": "off" } }));
    let listed = json!({ "id": "a/b", "supported_parameters": ["reasoning"], "reasoning": { "mandatory": true } });
    home.model.page("/models", json!({ "data": [listed] }));
    home.turn([]);
    assert_eq!(home.model.last_request()["reasoning"]["effort"], "low");
}

#[test]
fn a_remedy_follows_from_the_reason_that_a_gateway_wraps() {
    let home = Home::with_provider("openrouter/a/b", "", &Value::Null);
    let error = json!({ "message": "Provider returned error", "metadata": { "raw": "Invalid `signature` in `thinking` block" } });
    home.turn([Reply { thought: Some("Hm.".into()), ..read("a") }, refusal(error), say("Done.")]);
    assert_lacks(home.model.last_request(), "Hm.");
}

#[test]
fn reasoning_that_reached_the_output_limit_is_not_begun_again() {
    let home = Home::new([]);
    home.turn([
        Reply { thought: Some("It is in the parser.".into()), hits_output_limit: true, ..say("") },
        say("Done."),
    ]);
    assert_has(said_by("user", &home.model.last_request()).concat(), "It is in the parser.");
}

fn on_bedrock(id: &str, more: &Value, variables: &[(&'static str, String)]) -> Home {
    let mut home = Home::with_provider(&format!("bedrock/{id}"), "", more);
    home.variables.extend_from_slice(variables);
    home.turn([]);
    home
}

#[test]
fn bedrock_knows_a_model_in_any_part_of_the_world() {
    for area in ["jp", "au", "us-gov"] {
        let home = on_bedrock(
            &format!("{area}.anthropic.claude-sonnet-5-5"),
            &json!({ "options.region": format!("{area}-west-1") }),
            &[],
        );
        let request = home.model.last_request();
        assert_eq!(request["inferenceConfig"]["maxTokens"], 96_000);
        assert_eq!(request["additionalModelRequestFields"]["thinking"].get("display").is_none(), area == "us-gov");
    }
    let home = on_bedrock("us.openai.gpt-5.5", &json!({ "thinking": { "level": "high" } }), &[]);
    assert_eq!(home.model.last_request()["additionalModelRequestFields"], json!({ "reasoning": { "effort": "high" } }));
}

#[test]
fn an_application_profile_is_the_model_that_it_is_like_in_its_own_region() {
    let arn = "arn:aws:bedrock:ap-south-1:1:application-inference-profile/abc";
    let facts = json!({ "like": "anthropic/claude-sonnet-5-5", "thinking": { "level": "high" } });
    let keys = [("AWS_ACCESS_KEY_ID", "AKID".to_owned()), ("AWS_SECRET_ACCESS_KEY", "made-up".to_owned())];
    let home = on_bedrock(arn, &json!({ "options.apiKey": null, "models": { arn: facts } }), &keys);
    assert_has(home.model.last_head(), "/ap-south-1/bedrock/aws4_request");
    assert_has(home.model.last_request(), "cachePoint");
    assert_eq!(home.model.last_request()["additionalModelRequestFields"]["output_config"]["effort"], "high");
}

#[test]
fn a_workloads_role_gives_credentials() {
    let aws = site::Site::start(|visit| {
        let keys = |id| json!({ "AccessKeyId": id, "SecretAccessKey": "made-up", "SessionToken": "t", "Token": "t" });
        let result = json!({ "AssumeRoleWithWebIdentityResult": { "Credentials": keys("AKIDPOD") } });
        match visit.path.as_str() {
            "/agent" if visit.header("authorization") == "made-up-proof" => site::data(keys("AKIDTASK")),
            _ if visit.body.contains("WebIdentityToken=made-up-proof") => {
                site::data(json!({ "AssumeRoleWithWebIdentityResponse": result }))
            }
            _ => site::status(403, ""),
        }
    });
    let proof = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&proof, "made-up-proof\n").unwrap();
    let file = proof.path().display().to_string();
    let pod = [
        ("AWS_ROLE_ARN", "role".to_owned()),
        ("AWS_WEB_IDENTITY_TOKEN_FILE", file.clone()),
        ("AWS_ENDPOINT_URL_STS", aws.at("/")),
    ];
    let task =
        [("AWS_CONTAINER_CREDENTIALS_FULL_URI", aws.at("/agent")), ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", file)];
    for (variables, id) in [(&pod[..], "akidpod"), (&task, "akidtask")] {
        assert_has(
            on_bedrock("m", &json!({ "options.apiKey": null }), variables).model.last_head(),
            &format!("credential={id}/"),
        );
    }
}
