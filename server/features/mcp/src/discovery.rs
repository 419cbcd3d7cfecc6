//! Servers that are set up elsewhere. `.mcp.json` and plugins' servers are read as settings, and the rest are offered by `/mcp discover`.

use std::{collections::BTreeMap, path::PathBuf};

use pairls_config::{
    Environment, Imported, Locations, Problem, Scope,
    plugins::{self, Plugin},
    read_json,
};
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
    #[serde(flatten, skip_serializing)]
    others: BTreeMap<String, Value>,
}

impl File {
    /// Each with its fields that are of no use here.
    fn into_settings(mut self, locations: &Locations) -> Vec<Result<(Value, Vec<String>), String>> {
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
            each_text(&mut server, &|text| with_our_variables(text, locations));
            server["name"] = name.as_str().into();
            if entry.disabled {
                server["enabled"] = false.into();
            }
            let unused = entry.others.keys().filter(|field| *field != "type").map(|field| format!("`{name}.{field}`"));
            Ok((server, unused.collect()))
        };
        self.servers.into_iter().map(server).collect()
    }
}

fn each_text(value: &mut Value, change: &dyn Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_text(field, change)),
        _ => {}
    }
}

fn with_our_variables(text: &str, locations: &Locations) -> String {
    let project = locations.project.to_string_lossy();
    let text = text.replace("${workspaceFolder}", &project).replace("${CLAUDE_PROJECT_DIR}", &project);
    respelled(&text.replace("${userHome}", "${HOME}"), &locations.environment)
}

/// `${NAME}` and `${NAME:-default}` as the settings write them, so that no value is read before the project is trusted.
fn respelled(text: &str, environment: &Environment) -> String {
    let Some((before, rest)) = text.split_once("${") else { return text.to_owned() };
    let mut depth = 1;
    let closes = |char| {
        depth += i32::from(char == '{') - i32::from(char == '}');
        depth == 0
    };
    let Some((variable, after)) = rest.find(closes).map(|end| (&rest[..end], &rest[end + 1..])) else {
        return text.to_owned();
    };
    let value = match variable.split_once(":-") {
        Some((name, default)) if environment.get(name).is_none() => respelled(default, environment),
        split => format!("{{env:{}}}", split.map_or(variable, |(name, _)| name).trim_start_matches("env:")),
    };
    format!("{before}{value}{}", respelled(after, environment))
}

pub(crate) fn import(locations: &Locations, scope: Scope) -> Vec<Result<Imported, Problem>> {
    let files: Vec<_> = match scope {
        Scope::Project => {
            let file = locations.project.join(".mcp.json");
            read_json(&file).transpose().map(|read| read.map(|servers: File| (file, servers))).into_iter().collect()
        }
        Scope::User => plugins::all(locations).iter().flatten().flat_map(of_plugin).collect(),
    };
    let turned_off = &if scope == Scope::Project && !files.is_empty() { turned_off(locations) } else { Vec::new() };
    let imported = |(file, servers): (PathBuf, File)| {
        servers.into_settings(locations).into_iter().map(move |server| match server {
            Ok((mut server, unused)) => {
                if turned_off.contains(&server["name"]) {
                    server["enabled"] = false.into();
                }
                Ok(Imported { unused, ..Imported::new(&file, json!({ "mcp": { "servers": [server] } })) })
            }
            Err(fault) => Err(Problem::in_file(&file, fault)),
        })
    };
    files
        .into_iter()
        .flat_map(|file| file.map_or_else(|problem| vec![Err(problem)], |file| imported(file).collect()))
        .collect()
}

/// The names of those in `.mcp.json` that the user has refused in Claude Code.
fn turned_off(locations: &Locations) -> Vec<Value> {
    let own = ["settings.json", "settings.local.json"].map(|name| locations.project.join(".claude").join(name));
    let files = own.into_iter().chain([locations.claude_home().join("settings.json")]);
    let named = |file: PathBuf| read_json::<Value>(&file).ok()??["disabledMcpjsonServers"].as_array().cloned();
    files.filter_map(named).flatten().collect()
}

fn of_plugin(plugin: &Plugin) -> Vec<Result<(PathBuf, File), Problem>> {
    let read = |(file, mut servers): (PathBuf, Value)| {
        each_text(&mut servers, &|text| plugin.filled(text));
        let servers = servers.as_object().into_iter().flatten().map(|(name, server)| (name.clone(), server.clone()));
        (file, File { servers: servers.collect(), ..File::default() })
    };
    plugin.servers().into_iter().map(|found| found.map(read)).collect()
}

/// Each as an item of `mcp.servers`, with the other program's file that sets it up.
pub(crate) fn set_up_elsewhere(locations: &Locations) -> Vec<(Value, PathBuf)> {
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
    let servers = |file: PathBuf| {
        let servers = read_json::<File>(&file).ok().flatten().unwrap_or_default().into_settings(locations);
        servers.into_iter().flatten().map(move |(server, _)| (server, file.clone()))
    };
    files.into_iter().flat_map(servers).collect()
}

/// Those, and the ones that are installed or could be fetched. Nothing is started or fetched.
pub(crate) fn candidates(locations: &Locations) -> Vec<(Value, PathBuf)> {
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
    set_up_elsewhere(locations)
        .into_iter()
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
        assert_eq!(respelled("${A:-${B:-${SET}/x}}! ${SET:-${B}}!", &environment), "{env:SET}/x! {env:SET}!");
    }
}
