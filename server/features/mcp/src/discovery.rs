//! Servers that are set up elsewhere. `.mcp.json` is read as settings, and the rest are offered by `/mcp discover`.

use std::{collections::BTreeMap, path::PathBuf};

use pairls_config::{Environment, Imported, Locations, Problem, Scope, read_json};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The programs of well-known servers, and their names here. Any `mcp-server-NAME` counts too.
const PROGRAMS: [(&str, &[&str]); 2] = [("github-mcp-server", &["stdio"]), ("mcp-server-filesystem", &["."])];

/// The MCP project's own servers, each with the program that fetches and runs it.
const PUBLISHED: [(&str, &str, &[&str]); 4] = [
    ("fetch", "uvx", &["mcp-server-fetch"]),
    ("git", "uvx", &["mcp-server-git", "--repository", "."]),
    ("filesystem", "npx", &["-y", "@modelcontextprotocol/server-filesystem", "."]),
    ("memory", "npx", &["-y", "@modelcontextprotocol/server-memory"]),
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    #[serde(rename = "mcpServers", alias = "servers")]
    servers: BTreeMap<String, Value>,
    /// Claude Code keeps those of each project here.
    projects: BTreeMap<PathBuf, File>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Entry {
    command: Option<String>,
    args: Option<Vec<String>>,
    env: Option<BTreeMap<String, String>>,
    cwd: Option<String>,
    #[serde(alias = "httpUrl", alias = "serverUrl")]
    url: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    #[serde(skip_serializing)]
    disabled: bool,
}

impl File {
    fn into_settings(mut self, locations: &Locations) -> Vec<Result<Value, String>> {
        self.servers.extend(self.projects.remove(&locations.project).unwrap_or_default().servers);
        let server = |(name, mut entry): (String, Value)| {
            let variables =
                entry.get_mut("env").and_then(Value::as_object_mut).into_iter().flat_map(|all| all.values_mut());
            variables
                .filter(|value| value.is_number() || value.is_boolean())
                .for_each(|value| *value = value.to_string().into());
            let entry = Entry::deserialize(entry).map_err(|error| format!("the server `{name}`: {error}"))?;
            let mut server = json!(entry);
            server.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
            with_our_variables(&mut server, locations);
            server["name"] = name.into();
            if entry.disabled {
                server["enabled"] = false.into();
            }
            Ok(server)
        };
        self.servers.into_iter().map(server).collect()
    }
}

fn with_our_variables(value: &mut Value, locations: &Locations) {
    match value {
        Value::String(text) => {
            *text = respelled(
                &text.replace("${workspaceFolder}", &locations.project.to_string_lossy()),
                &locations.environment,
            )
        }
        Value::Array(items) => items.iter_mut().for_each(|item| with_our_variables(item, locations)),
        Value::Object(fields) => fields.values_mut().for_each(|field| with_our_variables(field, locations)),
        _ => {}
    }
}

/// `${NAME}` and `${NAME:-default}` as the settings write them, so that no value is read before the project is trusted.
fn respelled(text: &str, environment: &Environment) -> String {
    let mut pieces = text.split("${");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| match piece.split_once('}') {
        None => text + "${" + piece,
        Some((variable, rest)) => match variable.split_once(":-").unwrap_or((variable, "")) {
            (name, default) if variable.contains(":-") && environment.get(name).is_none() => text + default + rest,
            (name, _) => format!("{text}{{env:{}}}{rest}", name.trim_start_matches("env:")),
        },
    })
}

pub(crate) fn import(locations: &Locations, scope: Scope) -> Vec<Result<Imported, Problem>> {
    let file = locations.project.join(".mcp.json");
    let servers = match (scope == Scope::Project).then(|| read_json::<File>(&file).transpose()).flatten() {
        None => return Vec::new(),
        Some(Err(problem)) => return vec![Err(problem)],
        Some(Ok(found)) => found.into_settings(locations),
    };
    let imported = |server: Result<Value, String>| match server {
        Ok(server) => Ok(Imported { settings: json!({ "mcp": { "servers": [server] } }), file: file.clone() }),
        Err(fault) => Err(Problem::in_file(&file, fault)),
    };
    servers.into_iter().map(imported).collect()
}

/// Each as an item of `mcp.servers`, with where it was found. Nothing is started or fetched.
pub(crate) fn candidates(locations: &Locations) -> Vec<(Value, PathBuf)> {
    let (home, project) = (locations.home(), &locations.project);
    let files = [
        home.join(".claude.json"),
        locations.folders.config.with_file_name("Claude").join("claude_desktop_config.json"),
        home.join("Library/Application Support/Claude/claude_desktop_config.json"),
        home.join(".cursor/mcp.json"),
        home.join(".gemini/settings.json"),
        project.join(".cursor/mcp.json"),
        project.join(".vscode/mcp.json"),
    ];
    let configured = files.into_iter().flat_map(|file| {
        let servers = read_json::<File>(&file).ok().flatten().unwrap_or_default().into_settings(locations);
        let servers = servers.into_iter().flatten();
        servers.into_iter().map(move |server| (server, file.clone()))
    });
    let folders = || std::env::split_paths(locations.environment.get("PATH").unwrap_or_default());
    let installed =
        folders().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten()).filter_map(|entry| {
            let program = entry.file_name().into_string().ok()?;
            let name = program.strip_prefix("mcp-server-").or(program.strip_suffix("-mcp-server"))?;
            let arguments =
                PROGRAMS.iter().find(|(known, _)| *known == program).map_or(&[][..], |(_, arguments)| arguments);
            Some((json!({ "name": name, "command": program, "args": arguments }), entry.path()))
        });
    let published = PUBLISHED.iter().filter_map(|(name, runner, arguments)| {
        let found = folders().map(|folder| folder.join(runner)).find(|runner| runner.is_file())?;
        Some((json!({ "name": name, "command": runner, "args": arguments }), found))
    });
    let mut names = std::collections::HashSet::new();
    configured
        .chain(installed)
        .chain(published)
        .filter(|(server, _)| names.insert(server["name"].to_string()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_named_and_not_read() {
        let environment = Environment::from_iter([("SET", "secret")]);
        assert_eq!(
            respelled("${SET} ${SET:-a} ${UNSET:-b}/${env:X} ${open", &environment),
            "{env:SET} {env:SET} b/{env:X} ${open"
        );
    }
}
