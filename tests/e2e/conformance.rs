//! The same conversations in every wire format, and the vendors' own SDKs as judges of both sides.

use crate::support::*;

/// One for each format, and whether it seals its reasoning.
const MODELS: [(&str, bool); 7] = [
    ("generic_openai/scripted", false),
    ("ollama/scripted", false),
    ("anthropic/claude-sonnet-5-5", true),
    ("openai/gpt-6.2-sol", true),
    ("gemini/gemini-4-carbon", true),
    ("bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0", true),
    ("bedrock/arn:aws:bedrock:eu-west-1:1:inference-profile/global.anthropic.claude-sonnet-5-5", true),
];
const PICTURE: &[u8] = b"\x89PNG\r\n\x1a\n\0";

fn home_with(model: &str) -> Home {
    let mut home = Home::new([("a", "apple\n")]);
    home.write("a.png", PICTURE);
    let aws = [
        ("AWS_ACCESS_KEY_ID", "AKIDMADEUP"),
        ("AWS_SECRET_ACCESS_KEY", "made/up+secret"),
        ("AWS_SESSION_TOKEN", "made-up-token=="),
        ("AWS_REGION", "eu-west-1"),
    ];
    home.variables.extend(aws.map(|(name, value)| (name, value.to_owned())));
    let origin = &home.model.origin;
    let keyed = |version| json!({ "options": { "baseURL": format!("{origin}{version}"), "apiKey": "made-up-key" } });
    let bedrock = json!({ "options": { "baseURL": origin }, "models": { &MODELS[6].0["bedrock/".len()..]: { "api": "messages" } } });
    let providers = json!({ "anthropic": keyed(""), "openai": keyed("/v1"), "gemini": keyed(""), "bedrock": bedrock });
    home.with_settings(json!({ "model": model, "provider": providers }))
}

fn pondered(reply: Reply) -> Reply {
    Reply { thought: Some("Pondering.".into()), ..reply }
}

/// Reasoning, text with parallel calls, a failure, an image, a silent command, and a restart at another level.
fn converse(model: &str) -> Home {
    let home = home_with(model);
    let calls = pondered(say("Looking.").and(read("a")).and(read("absent")).and(read("a.png")));
    let finished = home.turn_with(&["--yes", "Go."], [calls, bash("true"), pondered(say("日本😀"))]);
    assert_eq!(finished.stdout, "日本😀\n", "{model}");
    assert_has(finished.stderr, "3000 tokens in, 300 out");
    home.run(&["run", "/thinking high"]).exited(0);
    home.turn_with(&["--continue", "More."], []);
    home
}

#[test]
fn every_format_carries_the_same_conversation() {
    for (model, seals) in MODELS {
        let home = converse(model);
        assert_eq!(
            home.model.results(),
            ["1|apple\n", "Error: there is no file absent", "a.png is this image:", "(no output)"],
            "{model}"
        );
        for part in ["iVBORw0KGgoA", "Looking.", if seals { SIGNATURE } else { "Pondering." }] {
            assert_has(home.model.last_request(), part);
        }
    }
}

#[test]
fn a_chat_goes_from_any_model_to_any_other_without_its_reasoning() {
    let home = home_with(MODELS[0].0);
    // Each step of this walk is between another pair, until all have been taken.
    let walk = (1..MODELS.len()).flat_map(|stride| (0..MODELS.len()).map(move |step| step * stride % MODELS.len()));
    home.turn([]);
    for (turns, at) in walk.chain([0]).enumerate() {
        let first = home.model.requests().len();
        home.turn_with(&["--continue", "--model", MODELS[at].0, "More."], [pondered(read("a")), say("Done.")]);
        assert_lacks(&home.model.requests()[first], "Pondering.");
        assert_lacks(&home.model.requests()[first], SIGNATURE);
        assert_eq!(home.model.results().len(), turns + 1);
    }
}

#[test]
fn a_reply_that_breaks_off_is_retried_without_doubled_text() {
    for (model, _) in MODELS {
        let home = home_with(model);
        let broken = Reply { breaks_off: true, text: "The ans".into(), ..write("made", "x") };
        let finished = home.turn_with(&["--yes", "Go."], [broken, say("The answer.")]);
        assert_eq!(finished.stdout, "The answer.\n");
        assert_has(finished.stderr, "Retry 1 of 5");
        assert!(!home.has("made") && home.model.requests()[0] == home.model.requests()[1], "{model}");
    }
}

#[test]
fn empty_blank_and_cut_replies_leave_a_history_that_is_taken() {
    for (model, _) in MODELS {
        let cut = Reply { hits_output_limit: true, ..say("Half") };
        let script = [say(""), pondered(say("")), pondered(say(" \n").and(read("a"))), say(" "), cut, say("Whole.")];
        assert_has(home_with(model).turn_with(&["Go."], script).stdout, "Whole.");
    }
}

#[test]
fn each_format_asks_for_thinking_in_its_own_way() {
    let asked = [
        ("/reasoning_effort", json!("high")),
        ("/think", json!(true)),
        ("/output_config/effort", json!("high")),
        ("/reasoning/effort", json!("high")),
        ("/generationConfig/thinkingConfig/thinkingLevel", json!("HIGH")),
        ("/additionalModelRequestFields/thinking/budget_tokens", json!(24_576)),
        ("/thinking/type", json!("adaptive")),
    ];
    for ((model, _), (place, value)) in MODELS.into_iter().zip(asked) {
        let home = home_with(model);
        home.run(&["run", "/thinking high"]).exited(0);
        home.turn([]);
        assert_eq!(home.model.last_request().pointer(place), Some(&value), "{model}");
    }
    assert_has(home_with(MODELS[2].0).run(&["run", "/thinking off"]).stdout, "nearest level, `low`");
}

#[test]
fn a_model_that_cannot_see_gets_a_note_and_a_later_one_the_image() {
    let home = Home::new([])
        .with_settings(json!({ "provider": { "generic_openai": { "models": { "scripted": { "images": false } } } } }));
    home.write("a.png", PICTURE);
    assert_has(&home.turn([read("a.png"), say("Done.")])[0], "the image is left out");
    home.turn_with(&["--continue", "--model", "generic_openai/sighted", "Now?"], []);
    assert_has(home.model.last_request(), "data:image/png");
}

#[test]
fn oracles_take_every_request_and_stream_and_agree_on_signatures() {
    let homes = MODELS.map(|(model, _)| converse(model));
    let listing = home_with(MODELS[5].0);
    listing.run(&["models", "bedrock"]);
    let exchanges: Vec<_> = homes.iter().chain([&listing]).flat_map(|home| home.model.exchanges()).collect();
    listing.write("exchanges.json", json!(exchanges).to_string());
    let (python, judge) = (python(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/oracles/judge.py"));
    assert_eq!(
        listing.run_program(&python, &[judge, "exchanges.json"]).exited(0).stdout,
        "28 exchanges and 9 signatures hold\n"
    );
}
