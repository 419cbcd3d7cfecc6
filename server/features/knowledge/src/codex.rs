//! Codex's `config.toml` and its rules, as our settings.

use std::{path::Path, sync::LazyLock};

use pairls_agent::Feature;
use pairls_config::{Imported, Locations, Problem, Scope, agent_files, without_blanks};
use regex::Regex;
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
        found.push(Ok(rules(file, &agent_files::read(file)?)?));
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
    let settings = json!({
        "model": model,
        "provider": entries(&theirs["model_providers"]).map(|(name, theirs)| (name, provider(name, theirs))).collect::<Value>(),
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
fn model(theirs: &Value, locations: &Locations) -> Option<String> {
    let provider = theirs["model_provider"].as_str().unwrap_or("openai");
    let is_reachable = provider != "openai" || locations.environment.get("OPENAI_API_KEY").is_some();
    let provider = if provider == "lmstudio" { "lm_studio" } else { provider };
    theirs["model"].as_str().filter(|_| is_reachable).map(|model| format!("{provider}/{model}"))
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

/// The rules are a program, of which only plain calls of `prefix_rule` are understood.
fn rules(file: &Path, text: &str) -> Result<Imported, Problem> {
    #[expect(clippy::unwrap_used, reason = "the patterns are fixed")]
    static FIELDS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r"\bpattern\s*=\s*(\[)", r#"\bdecision\s*=\s*["'](\w+)"#].map(|field| Regex::new(field).unwrap())
    });
    let code: String = text
        .lines()
        .map(|line| if line.trim_start().starts_with('#') { "\n".to_owned() } else { format!("{line}\n") })
        .collect();
    let (mut approved, mut asked, mut denied, mut unused) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (start, opening) in code.match_indices("prefix_rule(") {
        let (call, line) = (
            code[start + opening.len()..].split(opening).next().unwrap_or_default(),
            pairls_text::line_number(&code, start),
        );
        let (rules, action) = match FIELDS[1].captures(call).map(|found| found.extract::<1>().1) {
            None | Some(["allow"]) => (&mut approved, "allow"),
            Some(["prompt"]) => (&mut asked, "ask"),
            Some(_) => (&mut denied, "deny"),
        };
        let list = FIELDS[0].captures(call).and_then(|found| found.get(1)).map(|opening| &call[opening.start()..]);
        match list.and_then(commands) {
            Some(all) => rules.extend(
                all.iter()
                    .map(|words| json!({ "permission": "bash", "pattern": format!("{words}*"), "action": action })),
            ),
            None if action == "allow" => unused.push(format!("the rule at line {line}")),
            None => {
                return Err(agent_files::at(
                    file,
                    line,
                    1,
                    "pairls can follow this rule only if its `pattern` is a plain list",
                ));
            }
        }
    }
    let settings = json!({ "approved": approved, "permissions": ([asked, denied].concat()) });
    Ok(Imported { unused, ..Imported::new(file, without_blanks(settings)) })
}

/// Each run of words that the list at the start of `text` stands for. A list within it has alternatives.
fn commands(text: &str) -> Option<Vec<String>> {
    let mut lists = text.match_indices(']').take(50).map(|(end, _)| text[..=end].parse::<toml_edit::Value>());
    let list = lists.find_map(Result::ok)?;
    list.as_array()?.iter().try_fold(vec![String::new()], |starts, word| {
        let choices = word.as_array().map_or_else(|| vec![word], |choices| choices.iter().collect());
        let choices: Vec<_> = choices.iter().map(|choice| choice.as_str()).collect::<Option<_>>()?;
        let longer: Vec<_> =
            starts.iter().flat_map(|start| choices.iter().map(move |word| format!("{start}{word} "))).collect();
        (longer.len() <= 1_000).then_some(longer)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_rules_are_followed_and_no_other_prohibition_is_passed_over() {
        let text = "# prefix_rule(pattern=[\"no\"])\nprefix_rule(pattern=[\"ls\"])\n\
                    prefix_rule(\n  pattern = [\"git\", ['push', \"reset\"],],\n  decision = \"forbidden\",\n)\n";
        let settings = rules(Path::new("a.rules"), text).unwrap().settings;
        let patterns =
            |key: &str| settings[key].as_array().unwrap().iter().map(|rule| rule["pattern"].clone()).collect::<Value>();
        assert_eq!(
            (patterns("approved"), patterns("permissions")),
            (json!(["ls *"]), json!(["git push *", "git reset *"]))
        );
        assert!(rules(Path::new("a.rules"), "prefix_rule(pattern=RISKY, decision=\"forbidden\")").is_err());
    }
}
