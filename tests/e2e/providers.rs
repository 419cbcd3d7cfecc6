//! The wire formats, retries, and finding a model.

use std::time::{Duration, Instant};

use crate::support::*;

const MODELS: [&str; 3] = ["generic_openai/scripted", "anthropic/scripted", "ollama/scripted"];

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
fn every_format_carries_the_same_conversation() {
    for model in MODELS {
        let home = home_with(model);
        let calls = Reply { thought: Some("Pondering.".into()), ..read("a").and(read("absent")) };
        let finished = home.turn_with(&["--yes", "Go."], [calls, bash("true"), say("日本😀")]);
        assert_eq!(finished.stdout, "日本😀\n");
        assert_has(finished.stderr, "3000 tokens in, 300 out");

        home.turn_with(&["--continue", "More."], []);
        assert_eq!(home.model.results(), ["1|apple\n", "Error: there is no file absent", "(no output)"]);
        assert_has(home.model.last_request(), "Pondering.");
    }
}

#[test]
fn another_model_gets_the_history_without_the_first_ones_reasoning() {
    let home = home_with(MODELS[1]);
    home.turn([Reply { thought: Some("Pondering.".into()), ..read("a") }]);
    assert_has(home.model.last_head(), "x-api-key: made-up-key");
    for model in MODELS {
        home.turn_with(&["--continue", "--model", model, "More."], []);
        assert_eq!(home.model.results(), ["1|apple\n"]);
        assert_lacks(home.model.last_request(), "Pondering.");
    }
}

#[test]
fn a_reply_that_breaks_off_is_retried_without_doubled_text() {
    for model in MODELS {
        let home = home_with(model);
        let broken = Reply { breaks_off: true, text: "The ans".into(), ..write("made", "x") };
        let finished = home.turn_with(&["--yes", "Go."], [broken, say("The answer.")]);
        assert_eq!(finished.stdout, "The answer.\n");
        assert_has(finished.stderr, "Retry 1 of 5");
        assert!(!home.has("made") && home.model.requests()[0] == home.model.requests()[1]);
    }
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
        let home = home_with(MODELS[1]);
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
    let home = home_with(MODELS[2]);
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
    let home = home_with(MODELS[2]);
    ollama_model(&home, 30_000_000_000, 1000);
    assert_has(home.run(&["run", "Go."]).exited(1).stderr, "cut the prompt to its window of 1000 tokens");
    home.model.script([Reply::refusal(400, "", "the input length exceeds the context length".into())]);
    assert_has(home.run(&["run", "Go."]).exited(1).stderr, "does not fit the model's window");
}

#[test]
fn a_key_in_the_environment_comes_before_a_local_server() {
    let home = home_with(MODELS[1]).with_settings(json!({ "model": null }));
    ollama_model(&home, 3_000_000_000, 65_536);
    assert_has(home.turn_with(&["Go."], []).stderr, "anthropic/claude-sonnet-5-5 · 1000 tokens in, 100 out · $0.0030");
}

#[test]
fn with_nothing_set_up_the_user_is_told_how_to_get_a_model() {
    let stderr = without_a_model().run(&["run", "Hello."]).exited(2).stderr;
    assert!(
        stderr.contains("ANTHROPIC_API_KEY") && stderr.contains("Ollama") && stderr.lines().count() < 8,
        "{stderr}"
    );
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
