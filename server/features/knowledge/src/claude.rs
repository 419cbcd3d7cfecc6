//! Claude Code's `settings.json`, and its plugins' hooks, as our settings.

mod hooks;
mod permissions;

use std::path::{Path, PathBuf};

use pairls_agent::Feature;
use pairls_config::{Imported, Locations, Problem, Scope, agent_files, plugins, read_json};
use serde::Deserialize;
use serde_json::{Value, json};

use self::permissions::Permissions;
use crate::unused_fields;

pub(crate) fn feature() -> Feature {
    Feature::default().importer(import)
}

/// Read apart from the rest, so that its errors have a place in the file.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Limits {
    permissions: Permissions,
}

fn import(locations: &Locations, scope: Scope) -> Result<Vec<Result<Imported, Problem>>, Problem> {
    let mut found = Vec::new();
    let are_hooks_off =
        |file: &PathBuf| read_json::<Value>(file).ok().flatten().is_some_and(|all| all["disableAllHooks"] == true);
    // A project can turn off its own hooks, and none of the user's.
    let has_hooks = !files(locations, Scope::User).iter().chain(&files(locations, scope)).any(are_hooks_off);
    for file in files(locations, scope) {
        match read(&file, scope, has_hooks) {
            Err(problem) if may_forbid(&agent_files::read(&file).unwrap_or_default()) => return Err(problem),
            Err(problem) => found.push(Err(problem)),
            Ok(parts) => found.extend(parts.into_iter().map(Ok)),
        }
    }
    for plugin in if scope == Scope::User { plugins::all(locations) } else { Vec::new() } {
        match plugin {
            Ok(plugin) => {
                let translated = |(file, theirs): (PathBuf, Value)| hooks::translated(&file, &theirs, Some(&plugin));
                found.extend(plugin.hooks().into_iter().filter(|_| has_hooks).map(|read| read.map(translated)));
                let unused =
                    ["lspServers", "outputStyles"].into_iter().filter(|field| !plugin.manifest[field].is_null());
                let unused = unused.map(|field| format!("`{field}`")).collect();
                found.push(Ok(Imported { unused, ..Imported::new(&plugin.root, json!({})) }));
            }
            Err(problem) => found.push(Err(problem)),
        }
    }
    Ok(found)
}

fn may_forbid(text: &str) -> bool {
    let text: String = text.split_whitespace().collect();
    let has_entries = |key| text.split(key).skip(1).any(|rest| !rest.starts_with(":[]") && !rest.starts_with(":null"));
    ["\"deny\"", "\"ask\"", "\"PreToolUse\""].into_iter().any(has_entries)
}

fn files(locations: &Locations, scope: Scope) -> Vec<PathBuf> {
    let users = locations.claude_home().join("settings.json");
    let files = match scope {
        Scope::User => vec![users, Path::new(pairls_os::SYSTEM_SETTINGS).join("claude-code/managed-settings.json")],
        Scope::Project => {
            let own = ["settings.json", "settings.local.json"].map(|name| locations.project.join(".claude").join(name));
            own.into_iter().filter(|file| *file != users).collect()
        }
    };
    files.into_iter().filter(|file| file.exists()).collect()
}

fn read(file: &Path, scope: Scope, has_hooks: bool) -> Result<Vec<Imported>, Problem> {
    let (all, Limits { permissions }) =
        (read_json::<Value>(file)?.unwrap_or_default(), read_json(file)?.unwrap_or_default());
    let mut limits = permissions.translated(file, scope);
    let used = if scope == Scope::User { "enabledPlugins" } else { "" };
    limits.unused.extend(unused_fields(
        &all,
        &format!("permissions hooks disableAllHooks disabledMcpjsonServers {used}"),
        "",
    ));
    limits.unused.extend(unused_fields(
        &all["permissions"],
        "allow ask deny defaultMode additionalDirectories",
        "permissions.",
    ));
    Ok([limits].into_iter().chain(has_hooks.then(|| hooks::translated(file, &all["hooks"], None))).collect())
}
