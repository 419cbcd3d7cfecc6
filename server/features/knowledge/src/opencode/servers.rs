//! OpenCode's MCP servers.

use serde_json::{Value, json};

use super::{Table, without_blanks};

/// Version 1 lists them under `mcp`. Version 2 has them under `mcp.servers`, beside settings for all.
pub(super) fn translated(mut mcp: Table) -> Vec<Value> {
    let is_server =
        |entry: &Value| entry["type"].is_string() || entry["url"].is_string() || entry["command"].is_array();
    let mut take =
        |name: &str| mcp.get(name).is_some_and(|entry| !is_server(entry)).then(|| mcp.remove(name)).flatten();
    let (nested, _timeouts) = (take("servers").unwrap_or_default(), take("timeout"));
    mcp.iter().chain(nested.as_object().into_iter().flatten()).map(|(name, theirs)| server(name, theirs)).collect()
}

fn server(name: &str, theirs: &Value) -> Value {
    let (command, oauth) = (theirs["command"].as_array().and_then(|words| words.split_first()), &theirs["oauth"]);
    without_blanks(json!({
        "name": name,
        "command": command.map(|(program, _)| program),
        "args": command.map(|(_, arguments)| arguments),
        "env": theirs["environment"],
        "url": theirs["url"],
        "headers": theirs["headers"],
        "enabled": theirs["disabled"].as_bool().map(|is_off| !is_off).or(theirs["enabled"].as_bool()),
        "oauth": without_blanks(json!({
            "client_id": oauth.get("clientId").or(oauth.get("client_id")),
            "client_secret": oauth.get("clientSecret").or(oauth.get("client_secret")),
        })),
    }))
}
