//! OpenCode's providers and models.

use serde_json::{Value, json};

use super::{only, without_blanks};

/// Its names for the providers that we both have, and ours.
pub(super) const NAMES: [(&str, &str); 16] = [
    ("anthropic", "anthropic"),
    ("openai", "openai"),
    ("google", "gemini"),
    ("xai", "xai"),
    ("github-copilot", "copilot"),
    ("openrouter", "openrouter"),
    ("deepseek", "deepseek"),
    ("groq", "groq"),
    ("huggingface", "huggingface"),
    ("azure", "azure_foundry"),
    ("amazon-bedrock", "bedrock"),
    ("google-vertex", "vertex"),
    ("google-vertex-anthropic", "vertex"),
    ("ollama", "ollama"),
    ("ollama-cloud", "ollama_cloud"),
    ("lmstudio", "lm_studio"),
];
/// A part of a package's name, with our preset and wire format for it. The first that fits counts.
const PACKAGES: [(&str, Option<&str>, Option<&str>); 14] = [
    ("vertex", Some("vertex"), None),
    ("bedrock", Some("bedrock"), None),
    ("azure", Some("azure_foundry"), None),
    ("openrouter", Some("openrouter"), None),
    ("ollama", Some("ollama"), None),
    ("groq", Some("groq"), None),
    ("deepseek", Some("deepseek"), None),
    ("xai", Some("xai"), None),
    ("anthropic", None, Some("messages")),
    ("google", None, Some("gemini")),
    ("responses", None, Some("responses")),
    ("compatible", None, Some("chat")),
    ("chat", None, Some("chat")),
    ("openai", None, Some("responses")),
];

pub(super) fn our_provider(name: &str) -> &str {
    NAMES.iter().find(|(theirs, _)| *theirs == name).map_or(name, |(_, ours)| ours)
}

/// `None` for a nickname such as `sonnet`, and for a service that only OpenCode reaches.
pub(crate) fn our_model(name: &str) -> Option<String> {
    let (provider, model) = name.split_once('/').filter(|(provider, _)| !provider.starts_with("opencode"))?;
    // A variant follows the `#`.
    Some(format!("{}/{}", our_provider(provider), model.split('#').next()?))
}

pub(super) fn chosen_model(theirs: &Value) -> Option<String> {
    let in_parts = || Some(format!("{}/{}", theirs["providerID"].as_str()?, theirs["model"].as_str()?));
    our_model(&theirs.as_str().map(str::to_owned).or_else(in_parts)?)
}

/// Our name for it, and its settings. Its connection is only a fallback, so that it displaces none that works.
pub(super) fn translated(name: &str, theirs: &Value) -> Result<(String, Value), String> {
    let options = theirs.get("settings").unwrap_or(&theirs["options"]);
    let mut ours = only(options, &["baseURL", "apiKey", "headers", "region", "profile", "project", "location"]);
    for (field, beside) in [("baseURL", "api"), ("headers", "headers")] {
        if ours[field].is_null() {
            ours[field] = theirs[beside].clone();
        }
    }
    let (preset, api) = package_of(theirs).unwrap_or_default();
    let is_built_in = NAMES.iter().any(|(known, _)| *known == name);
    if let Some(package) =
        package_name(theirs).filter(|_| !is_built_in && preset.is_none() && ours["baseURL"].is_null())
    {
        return Err(format!("it has no `baseURL`, and pairls does not know where `{package}` leads"));
    }
    // Ollama's own format lets us set the window, which its OpenAI-style one does not.
    let api = api.filter(|_| !name.starts_with("ollama"));
    let models = |part: fn(&Value) -> Value| -> Value {
        theirs["models"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, model)| (name, without_blanks(part(model))))
            .collect()
    };
    let fallback = json!({
        "preset": preset.filter(|_| !is_built_in),
        "api": api,
        "env": theirs["env"],
        "options": without_blanks(ours),
        "models": models(how_to_ask),
    });
    let settings = json!({ "fallback": without_blanks(fallback), "models": models(facts) });
    Ok((our_provider(name).to_owned(), without_blanks(settings)))
}

fn package_name(theirs: &Value) -> Option<&str> {
    [&theirs["package"], &theirs["npm"], &theirs["provider"]["npm"]].into_iter().find_map(Value::as_str)
}

fn package_of(theirs: &Value) -> Option<(Option<&'static str>, Option<&'static str>)> {
    let name = package_name(theirs)?;
    PACKAGES.iter().find(|(part, ..)| name.contains(part)).map(|&(_, preset, api)| (preset, api))
}

fn how_to_ask(model: &Value) -> Value {
    json!({ "id": model.get("modelID").or(model.get("id")), "api": package_of(model).and_then(|(_, api)| api) })
}

fn facts(theirs: &Value) -> Value {
    // A limit of 0 stands for one that is not known.
    let limit = |name: &str| theirs["limit"][name].as_u64().filter(|tokens| *tokens > 0);
    let cost = only(&theirs["cost"], &["input", "output", "cache_read", "cache_write"]);
    without_blanks(json!({
        "limit": without_blanks(json!({ "context": limit("context"), "output": limit("output") })),
        "cost": (cost["input"].is_number() && cost["output"].is_number()).then_some(cost),
    }))
}
