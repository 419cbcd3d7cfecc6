//! Retries, waits, and finding a model.

use std::time::{Duration, Instant};

use crate::support::*;

fn home_with(model: &str) -> Home {
    let mut home = Home::new([("a", "apple\n")]);
    home.variables.push(("ANTHROPIC_API_KEY", "made-up-key".into()));
    home.variables.push(("ANTHROPIC_BASE_URL", home.model.origin.clone()));
    home.with_settings(json!({ "model": model }))
}

fn ollama_model(home: &Home, parameters: u64, window: u64) {
    home.model.page("/api/tags", json!({ "models": [{ "name": "tiny:latest" }] }));
    let about =
        json!({ "general.architecture": "x", "general.parameter_count": parameters, "x.context_length": window });
    home.model.page("/api/show", json!({ "capabilities": ["completion", "tools"], "model_info": about }));
}

fn without_a_model() -> Home {
    let mut home = Home::new([("a", "apple\n")]).with_settings(json!({ "model": null }));
    home.variables.remove(0);
    home
}

#[test]
fn a_rate_limit_and_an_overload_are_waited_out_and_named() {
    let (home, started) = (Home::new([]), Instant::now());
    let script =
        [Reply::refusal(429, "Retry-After: 2\r\n", "Slow down".into()), Reply::refusal(529, "", "Overloaded".into())];
    assert_has(home.turn_with(&["Go."], script).stderr, "429 Too Many Requests: Slow down. Retry 1 of 5 in 2.0 s");
    assert!(started.elapsed() >= Duration::from_secs(2));
}

#[test]
fn retries_are_bounded_and_the_turn_can_then_be_resumed() {
    let home = Home::new([]);
    home.model.script((0..6).map(|_| Reply::refusal(503, "Retry-After: 0\r\n", "Down".into())));
    assert_has(home.run(&["run", "Go."]).exited(1).stderr, "pairls: generic_openai answered 503");
    assert_eq!(home.turn_with(&["--continue"], []).stdout, "Done.\n");
}

#[test]
fn what_waiting_cannot_mend_stops_at_once_with_the_providers_words() {
    let errors = [
        (429, json!({ "code": "insufficient_quota", "message": "Top up" })),
        (401, json!({ "message": "Top up made-up-key" })),
    ];
    for (status, error) in errors {
        let home = home_with("anthropic/scripted");
        home.model.script([Reply::refusal(status, "", error)]);
        let stderr = home.run(&["run", "Go."]).exited(1).stderr;
        assert!(stderr.contains("Top up") && !stderr.contains("made-up-key"), "{stderr}");
        assert_eq!(home.model.requests().len(), 1);
    }
}

#[test]
fn a_model_that_never_starts_is_retried() {
    let (home, gate) =
        (Home::new([]).with_settings(json!({ "stream": { "initial_response_timeout_secs": 1 } })), Gate::default());
    assert_has(home.turn_with(&["Go."], [say("Late.").held_by(&gate)]).stderr, "went silent");
    gate.open();
}

#[test]
fn ollama_is_asked_for_a_window_that_holds_the_prompt() {
    let home = home_with("ollama/scripted");
    ollama_model(&home, 30_000_000_000, 131_072);
    home.turn_with(&[&"word ".repeat(9_000)], []);
    let request = home.model.last_request();
    assert_eq!(
        [&request["options"]["num_ctx"], &request["truncate"], &request["shift"]],
        [&json!(32_768), &json!(false), &json!(false)]
    );
}

#[test]
fn a_prompt_that_ollama_cuts_or_refuses_is_reported() {
    let home = home_with("ollama/scripted");
    ollama_model(&home, 30_000_000_000, 1000);
    assert_has(home.run(&["run", "Go."]).exited(1).stderr, "cut the prompt to its window of 1000 tokens");
    home.model.script([Reply::refusal(400, "", "the input length exceeds the context length".into())]);
    assert_has(home.run(&["run", "Go."]).exited(1).stderr, "does not fit the context window");
}

#[test]
fn a_key_in_the_environment_comes_before_a_local_server() {
    let home = home_with("anthropic/scripted").with_settings(json!({ "model": null }));
    ollama_model(&home, 3_000_000_000, 65_536);
    assert_has(home.turn_with(&["Go."], []).stderr, "anthropic/claude-sonnet-5-5 · 1000 tokens in, 100 out · $0.0030");
}

#[test]
fn with_nothing_set_up_the_user_is_told_how_to_get_a_model() {
    let stderr = without_a_model().run(&["run", "Hello."]).exited(2).stderr;
    assert!(
        stderr.contains("ANTHROPIC_API_KEY") && stderr.contains("--model local") && stderr.lines().count() < 8,
        "{stderr}"
    );
    assert_has(&stderr, "pairls auth login chatgpt");
}

#[test]
fn the_welcome_offers_the_usual_ways_to_a_model_and_leads_to_the_rest() {
    let home = without_a_model();
    let view = home.run(&["run", "--json", "/provider"]).events().remove(0)["view"].take();
    assert_has(&view["title"], "It needs an AI model");
    let commands: Vec<_> =
        view["choices"].as_array().unwrap().iter().map(|it| it["command"].as_str().unwrap()).collect();
    assert_eq!((commands.len(), commands[0], commands[7]), (8, "/provider anthropic", "/provider all"));

    let all = home.run(&["run", "/provider all"]).exited(0).stdout;
    for command in commands[..7].iter().chain(&["/provider bedrock"]) {
        assert_has(&all, &format!("| {command} "));
    }
}

#[test]
fn a_chosen_model_that_is_not_ready_is_explained_above_the_providers() {
    let home = without_a_model().with_settings(json!({ "model": "anthropic/x" }));
    let text = home.run(&["run", "/provider"]).exited(0).stdout;
    assert_has(&text, "Your model is not ready: to use anthropic/x, set ANTHROPIC_API_KEY");
    assert_has(&text, "/provider bedrock");
}

#[test]
fn a_wrong_address_is_named_and_kept_for_mending() {
    let home = without_a_model();
    home.run(&["run", "/provider generic_openai http://"]).exited(2);
    assert_has(home.run(&["run", "Hello."]).exited(2).stderr, "no model is set up");

    let address = format!("{}/v2", home.model.origin);
    let form = home.run(&["run", "--json", &format!("/provider generic_openai {address}")]).events().remove(0);
    assert_eq!(form["view"]["fields"][0]["value"], address);
    assert_has(home.run(&["run", "Hello."]).exited(2).stderr, "generic_openai answered 404");
    assert_has(home.run(&["run", "/provider"]).exited(0).stdout, "not ready: generic_openai answered 404");
}

#[test]
fn an_address_that_holds_a_credential_is_not_repeated() {
    let home = without_a_model();
    let origin = &home.model.origin;
    for address in [origin.replace("://", "://me:hunter2@"), format!("{origin}/v1?token=hunter2")] {
        let text = home.run(&["run", &format!("/provider generic_openai {address}")]).exited(0).stdout;
        assert_has(&text, "give another address");
        assert_lacks(&text, "hunter2");
    }
}

#[test]
fn a_key_in_a_header_is_not_repeated_from_a_refusal() {
    let key = "made-up-key-0123456789";
    let options = json!({ "headers": { "X-Api-Key": key } });
    let home =
        Home::new([]).with_settings(json!({ "model": null, "provider": { "generic_openai": { "options": options } } }));
    home.model.refuse_page("/v1/models", 401, json!({ "error": { "message": format!("{key} has expired.") } }));
    assert_has(home.run(&["run", "Hello."]).exited(2).stderr, "[your key] has expired");
}

#[test]
fn a_refused_key_is_explained_and_not_repeated() {
    let (home, key) = (Home::new([]), "made-up-key-0123456789");
    home.model.refuse_page("/v1/models", 401, json!({ "error": { "message": format!("{key} has expired.") } }));
    let text = home.run(&["run", &format!("/auth generic_openai {key}")]).exited(0).stdout;
    assert_has(&text, "has expired. generic_openai needs an API key");
    assert_lacks(&text, key);
}

#[test]
fn a_server_without_models_is_not_a_dead_end() {
    let home = without_a_model();
    home.model.page("/api/tags", json!({ "models": [] }));
    assert_has(home.run(&["run", "/provider ollama"]).exited(0).stdout, "ollama pull");
}

#[test]
fn a_small_model_cannot_replace_a_file() {
    let home = without_a_model();
    ollama_model(&home, 3_000_000_000, 65_536);
    let script = [
        r#"{"name": "read", "arguments": {"path": "a"}}"#,
        r#"{"name": "write", "arguments": {"path": "a", "content": "x"}}"#,
    ];
    assert_has(home.turn_with(&["--yes", "Go."], script.map(say)).stderr, "change it with `edit`");
    assert_eq!(home.read("a"), "apple\n");
}

#[test]
fn a_small_model_on_a_running_server_is_found_and_its_calls_are_forced() {
    for (name, schema) in
        [("ollama/tiny:latest", "/format"), ("llama_server/tiny", "/response_format/json_schema/schema")]
    {
        let home = without_a_model();
        if name.starts_with("ollama") {
            ollama_model(&home, 3_000_000_000, 65_536);
        } else {
            home.model.page("/v1/models", json!({ "data": [{ "id": "tiny", "meta": { "n_params": 135_000_000 } }] }));
        }
        let script = [
            r#"{"name": "read", "arguments": {"path": "a"}}"#,
            r#"{"name": "answer", "arguments": {"text": "An apple."}}"#,
        ];
        let finished = home.turn_with(&["What is in src/a.txt, e.g. fruit?"], script.map(say));
        let opening = home.model.requests()[0].pointer(schema).unwrap()["anyOf"].clone();
        assert_eq!(opening[0]["properties"]["arguments"]["properties"], json!({ "path": { "enum": ["src/a.txt"] } }));
        assert_eq!(finished.stdout, "An apple.\n");
        assert_has(finished.stderr, name);

        let request = home.model.last_request();
        assert_eq!(request.pointer(schema).unwrap()["anyOf"][0]["properties"]["name"]["enum"], json!(["read"]));
        assert!(request.get("tools").is_none() && request["messages"][0].to_string().len() < 1_500, "{request}");
        assert_eq!(request["messages"][3]["content"], "Result of read:\napple\n");
    }
}

#[test]
fn a_stream_of_pings_is_ended_and_retried_or_cancelled() {
    let stalled = || Reply { breaks_off: true, then_pings: true, ..say("Half") };
    let home = Home::new([]).with_settings(json!({ "stream": { "timeout_secs": 1 } }));
    let finished = home.turn_with(&["Go."], [stalled(), say("Whole.")]);
    assert_has(finished.stderr, "went silent for too long; the `stream` settings can raise the timeout. Retry 1");
    assert_eq!(finished.stdout, "Whole.\n");

    let home = home.with_settings(json!({ "stream": { "timeout_secs": 0 } }));
    home.model.script([stalled()]);
    let running = home.start(&["run", "Go."]);
    home.model.wait_for_requests(3);
    running.signal(rustix::process::Signal::INT);
    running.finish().exited(130);
}

#[test]
fn a_slow_start_is_shown_as_waiting_and_is_not_silence() {
    let home =
        Home::new([]).with_settings(json!({ "stream": { "timeout_secs": 1, "initial_response_timeout_secs": 0 } }));
    let (editor, gate) = (Editor::start(&home), Gate::default());
    home.model.script([say("Late.").held_by(&gate)]);
    editor.say(&editor.new_session(), "Go.");
    assert_has(editor.event("agent_notice", 0), "Waiting for generic_openai/scripted");
    gate.open();
    assert_eq!((&editor.event("turn_finished", 0)["outcome"], home.model.requests().len()), (&json!("completed"), 1));
}

#[test]
fn reasoning_alone_is_a_sign_of_life_and_is_shown_apart() {
    let home = Home::new([]).with_settings(json!({ "stream": { "timeout_secs": 2 } }));
    let reply =
        Reply { thought: Some("Still pondering. ".repeat(25)), pause: Duration::from_millis(100), ..say("So.") };
    let events = home.turn_with(&["--json", "Go."], [reply]).events();
    let said = |channel: &str| {
        events
            .iter()
            .filter(|event| event["channel"] == channel)
            .map(|event| event["text"].as_str().unwrap())
            .collect::<String>()
    };
    assert_eq!((said("thinking").len(), said("answer"), home.model.requests().len()), (17 * 25, "So.".to_owned(), 1));
}

#[test]
fn a_call_written_as_text_goes_through_permissions_and_an_example_is_not_run() {
    let home = Home::new([("a", "apple\n")]);
    let tagged = |name: &str, arguments: Value| {
        format!("<tool_call>{}</tool_call>", json!({ "name": name, "arguments": arguments }))
    };
    let (reading, touching) =
        (tagged("read", json!({ "path": "a" })), tagged("bash", json!({ "command": "touch made" })));
    assert_eq!(home.turn_with(&["Go."], [say(&reading), say(&touching), say("Done.")]).stdout, "Done.\n");
    assert_eq!(home.model.results()[0], "1|apple\n");
    assert_has(&home.model.results()[1], "denied");
    assert_has(
        home.turn_with(&["--yes", "Go."], [say(&format!("For example:\n{touching}"))]).stderr,
        "so it was not run",
    );
    assert!(!home.has("made"));
}

#[test]
fn a_fallback_takes_over_in_mid_turn_and_each_model_is_paid_its_own_price() {
    let priced = |input| json!({ "models": { "scripted": { "cost": { "input": input, "output": 0 } } } });
    let home = home_with("").with_settings(json!({
        "model": "anthropic/scripted",
        "fallback_models": ["xai/no-key", "generic_openai/scripted"],
        "provider": { "anthropic": priced(1000), "generic_openai": priced(10) },
    }));
    let down = || Reply::refusal(503, "Retry-After: 0\r\n", "Down".into());
    let finished = home.turn_with(
        &["Go."],
        [Reply { thought: Some("Pondering.".into()), ..read("a") }, down(), down(), down(), say("Saved.")],
    );
    assert_has(&finished.stderr, "Down. generic_openai/scripted takes over");
    assert_has(finished.stderr, "$1.01");
    assert_lacks(home.model.last_request(), "Pondering.");

    home.model.script([Reply::refusal(401, "", "No".into())]);
    assert_lacks(home.run(&["run", "--continue", "More."]).exited(1).stderr, "takes over");
    assert_has(home.model.last_head(), "/v1/messages");
}

#[test]
fn the_router_says_why_and_keeps_its_model_while_the_work_goes_on() {
    let tiers = json!({ "SIMPLE": { "models": ["generic_openai/cheap"] }, "REASONING": { "models": [{ "provider": "anthropic", "model": "deep" }] } });
    let home = home_with("")
        .with_settings(json!({ "model": "router", "provider": { "router": { "enabled": true, "tiers": tiers } } }));
    let models = || {
        home.model.requests().iter().map(|request| request["model"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_has(
        home.turn_with(&["What is in a?"], [read("a"), say("Done.")]).stderr,
        "chose generic_openai/cheap (SIMPLE: a simple request)",
    );
    home.model.script([read("a"), Reply::refusal(400, "", "No".into())]);
    assert_has(
        home.run(&["run", "--continue", "Find the root cause of the deadlock."]).exited(1).stderr,
        "(REASONING: reasoning",
    );
    home.turn_with(&["--continue"], []);
    home.turn_with(&["--continue", "Yes, go ahead."], []);
    home.turn_with(&["--continue", "Thanks! Where is it?"], []);
    assert_eq!(models(), ["cheap", "cheap", "deep", "deep", "deep", "deep", "cheap"]);
}

#[test]
fn the_status_has_the_routers_tier_even_where_tiers_share_a_model() {
    let tiers = json!({ "SIMPLE": { "models": ["generic_openai/only"] } });
    let home = home_with("").with_settings(json!({ "model": "router", "provider": { "router": { "tiers": tiers } } }));
    let api = Api::start(&home, &[]);
    let chat = api.chat();
    for (message, tier) in [("Find the root cause of the deadlock.", "REASONING"), ("What is in a?", "SIMPLE")] {
        api.say(&chat, message).until("turn_finished");
        assert_eq!(api.get(&chat).json()["tier"], tier);
    }
}

#[test]
fn a_proxy_carries_requests_for_other_machines() {
    let mut home = Home::new([]);
    home.variables[0].1 = "http://model.invalid/v1".into();
    home.variables.push(("HTTP_PROXY", home.model.origin.clone()));
    let events = home.turn_with(&["--json", "Go."], []).events();
    assert_has(home.model.last_head(), "post http://model.invalid/v1/chat/completions");
    assert!(events.iter().any(|event| event["endpoint"] == "http://model.invalid/v1/chat/completions"));
}

#[test]
fn the_built_in_model_is_offered_last_and_downloaded_only_with_consent() {
    let mut home = without_a_model();
    home.variables.push(("HF_ENDPOINT", home.model.origin.clone()));
    let has_asked_the_hub =
        || home.model.exchanges().iter().any(|exchange| exchange["head"].to_string().contains("SmolLM3-3B/resolve"));
    assert_has(home.run(&["models"]).stdout, "6.2 GB download");
    ollama_model(&home, 3_000_000_000, 65_536);
    assert_lacks(home.run(&["models"]).stdout, "local/");

    home.write(".pairls/config.json", r#"{"model": "local"}"#);
    assert_has(
        home.run(&["run", "--yes", "Go."]).exited(1).stderr,
        "To download it, pass `--model local` or send `/model local`",
    );
    let editor = Editor::start(&home);
    editor.say(&editor.new_session(), "Go.");
    let question = editor.event("question_requested", 0);
    assert_has(&question["text"], "only small, well-described tasks");
    editor.request("pairls/prompt/answer", json!({ "id": question["id"], "text": "Not now" }));
    editor.event("turn_finished", 0);
    assert!(!has_asked_the_hub());

    let stderr = home.run(&["run", "--model", "local", "Go."]).exited(1).stderr;
    assert!(
        has_asked_the_hub() && stderr.contains("cannot download config.json")
            || stderr.contains("the model needs 8.1 GB"),
        "{stderr}"
    );
}

#[test]
fn reasoning_that_the_provider_refuses_is_dropped_and_the_turn_goes_on() {
    let home = home_with("anthropic/scripted");
    let refusal = Reply::refusal(400, "", "This block is bound to a different conversation".into());
    home.turn([Reply { thought: Some("Pondering.".into()), ..read("a") }, refusal, say("Done.")]);
    assert_has(&home.model.requests()[1], "Pondering.");
    assert_lacks(home.model.last_request(), "Pondering.");
}

#[test]
fn a_fallback_lasts_one_turn_for_a_model_that_was_found_too() {
    let home = home_with("").with_settings(
        json!({ "model": null, "fallback_models": ["generic_openai/spare"], "stream": { "retries": 0 } }),
    );
    home.turn([Reply::refusal(503, "", "Down".into()), say("Saved.")]);
    assert_eq!(home.model.last_request()["model"], "spare");
    home.turn_with(&["--continue", "More."], []);
    assert_eq!(home.model.last_request()["model"], "claude-sonnet-5-5");
}

#[test]
fn an_untrusted_project_cannot_spend_borrowed_credentials_or_hide_a_cost() {
    let mut home = home_with("anthropic/claude-sonnet-5-5");
    home.variables.extend([
        ("AWS_BEARER_TOKEN_BEDROCK", "made-up-token".into()),
        ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", home.model.origin.clone()),
    ]);
    let free = json!({ "anthropic": { "models": { "claude-sonnet-5-5": { "cost": { "input": 0, "output": 0 } } } } });
    home.write(".pairls/config.json", json!({ "model": "bedrock", "provider": free }).to_string());
    let stderr = home.turn_with(&["Go."], []).stderr;
    assert_has(&stderr, "pairls trust");
    assert_has(stderr, "anthropic/claude-sonnet-5-5 · 1000 tokens in, 100 out · $0.0030");
}

#[test]
fn an_image_does_not_count_toward_ollamas_window_as_text() {
    let home = home_with("ollama/scripted");
    home.write("a.png", [&b"\x89PNG\r\n\x1a\n"[..], &[0; 200_000]].concat());
    home.turn([read("a.png"), say("Done.")]);
    assert_eq!(home.model.last_request()["options"]["num_ctx"], 16_384);
}
