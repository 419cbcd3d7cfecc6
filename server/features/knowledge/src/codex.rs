//! Codex's `config.toml` and its rules, as our settings.

mod rules;

use std::path::Path;

use pairls_agent::Feature;
use pairls_config::{Imported, Locations, Problem, Scope, agent_files, without_blanks};
use serde_json::{Map, Value, json};

use crate::unused_fields;

const SERVER_FIELDS: &str = "command args env env_vars cwd url bearer_token_env_var http_headers env_http_headers enabled \
                             enabled_tools disabled_tools tool_timeout_sec";
const PROVIDER_FIELDS: &str = "name base_url env_key wire_api http_headers env_http_headers";

pub(crate) fn feature() -> Feature {
    Feature::default().importer(import)
}

fn import(locations: &Locations, scope: Scope) -> Result<Vec<Result<Imported, Problem>>, Problem> {
    let folder = if scope == Scope::User { locations.codex_home() } else { locations.project.join(".codex") };
    if !folder.is_dir() || (scope == Scope::Project && folder == locations.codex_home()) {
        return Ok(Vec::new());
    }
    let file = folder.join("config.toml");
    let mut found: Vec<_> = file.exists().then(|| settings(&file, locations)).into_iter().collect();
    for file in agent_files::files_in(&folder.join("rules"), 1)
        .iter()
        .filter(|file| agent_files::has_extension(file, &["rules"]))
    {
        found.push(Ok(rules::translated(file, &agent_files::read(file)?)?));
    }
    Ok(found)
}

fn settings(file: &Path, locations: &Locations) -> Result<Imported, Problem> {
    let text = agent_files::read(file)?;
    let mut theirs: Value = toml_edit::de::from_str(&text).map_err(|error| {
        agent_files::at(
            file,
            pairls_text::line_number(&text, error.span().unwrap_or_default().start),
            1,
            error.message(),
        )
    })?;
    for (name, value) in entries(&theirs["profiles"][theirs["profile"].as_str().unwrap_or_default()].clone()) {
        theirs[name] = value.clone();
    }
    let model = model(&theirs, locations);
    let used = format!(
        "mcp_servers model_providers profile profiles {}",
        if model.is_some() { "model model_provider" } else { "" }
    );
    let mut unused = unused_fields(&theirs, &used, "");
    for (table, fields) in [("mcp_servers", SERVER_FIELDS), ("model_providers", PROVIDER_FIELDS)] {
        unused.extend(
            entries(&theirs[table]).flat_map(|(name, entry)| unused_fields(entry, fields, &format!("{table}.{name}."))),
        );
    }
    let servers: Vec<_> = entries(&theirs["mcp_servers"]).map(|(name, theirs)| server(name, theirs)).collect();
    let mut providers: Value =
        entries(&theirs["model_providers"]).map(|(name, theirs)| (name, provider(name, theirs))).collect();
    if let Some((provider, model)) = model {
        providers[provider]["fallback"]["model"] = model.into();
    }
    let settings = json!({
        "provider": providers,
        "mcp": without_blanks(json!({ "servers": servers })),
        "permissions": entries(&theirs["mcp_servers"]).flat_map(|(name, theirs)| withheld_tools(name, theirs)).collect::<Value>(),
    });
    Ok(Imported { unused, ..Imported::new(file, without_blanks(settings)) })
}

fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn variable(name: &str) -> Value {
    format!("{{env:{name}}}").into()
}

/// Codex's own sign-in is not ours to use, so without a key its model is of no use either.
fn model<'a>(theirs: &'a Value, locations: &Locations) -> Option<(&'a str, &'a str)> {
    let provider = theirs["model_provider"].as_str().unwrap_or("openai");
    let is_reachable = provider != "openai" || locations.environment.get("OPENAI_API_KEY").is_some();
    let provider = if provider == "lmstudio" { "lm_studio" } else { provider };
    theirs["model"].as_str().filter(|_| is_reachable).map(|model| (provider, model))
}

fn headers(theirs: &Value) -> Map<String, Value> {
    let named = entries(&theirs["env_http_headers"])
        .filter_map(|(header, name)| Some((header.clone(), variable(name.as_str()?))));
    let bearer = theirs["bearer_token_env_var"]
        .as_str()
        .map(|name| ("Authorization".to_owned(), format!("Bearer {{env:{name}}}").into()));
    entries(&theirs["http_headers"])
        .map(|(header, value)| (header.clone(), value.clone()))
        .chain(named)
        .chain(bearer)
        .collect()
}

/// Its connection is only a fallback, so that it displaces none that works.
fn provider(name: &str, theirs: &Value) -> Value {
    let options = without_blanks(json!({ "baseURL": theirs["base_url"], "headers": headers(theirs) }));
    // Ollama's own format lets us set the window.
    let api = (name != "ollama").then(|| theirs["wire_api"].as_str().unwrap_or("responses"));
    let keys: Vec<_> = theirs["env_key"].as_str().into_iter().collect();
    json!({ "fallback": without_blanks(json!({ "api": api, "env": keys, "options": options })) })
}

fn server(name: &str, theirs: &Value) -> Value {
    let passed = texts(&theirs["env_vars"]).map(|name| (name.to_owned(), variable(name)));
    let variables: Map<_, _> =
        passed.chain(entries(&theirs["env"]).map(|(name, value)| (name.clone(), value.clone()))).collect();
    without_blanks(json!({
        "name": name,
        "command": theirs["command"],
        "args": theirs["args"],
        "env": variables,
        "cwd": theirs["cwd"],
        "url": theirs["url"],
        "headers": headers(theirs),
        "enabled": theirs["enabled"],
        "timeout_secs": theirs["tool_timeout_sec"].as_f64().map(|seconds| seconds.ceil() as u32),
    }))
}

fn withheld_tools(server: &str, theirs: &Value) -> Vec<Value> {
    let named = |field| texts(&theirs[field]).map(|tool| format!("{server}/{tool}")).collect::<Vec<_>>();
    let denial = |pattern: String, except: Vec<String>| {
        without_blanks(json!({ "permission": "mcp", "pattern": pattern, "action": "deny", "except": except }))
    };
    let all_others = theirs["enabled_tools"].is_array().then(|| denial(format!("{server}/*"), named("enabled_tools")));
    named("disabled_tools").into_iter().map(|tool| denial(tool, Vec::new())).chain(all_others).collect()
}
