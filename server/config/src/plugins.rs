//! Plugins in Claude Code's form: folders of commands, agents, skills, hooks and MCP servers.

use std::{
    collections::BTreeMap,
    path::{Component, Path, PathBuf},
};

use serde_json::Value;

use crate::{Locations, Problem, agent_files, read_json};

pub const MANIFEST: &str = ".claude-plugin/plugin.json";
const ROOT_VARIABLE: &str = "${CLAUDE_PLUGIN_ROOT}";

pub struct Plugin {
    pub name: String,
    pub root: PathBuf,
    pub manifest: Value,
}

/// Where those are kept that the user has added to pairls.
pub fn folder(locations: &Locations) -> PathBuf {
    locations.folders.config.join("plugins")
}

/// Those that the user has turned on in Claude Code, and then those added to pairls, which win.
pub fn all(locations: &Locations) -> Vec<Result<Plugin, Problem>> {
    let added = folder(locations).read_dir().into_iter().flatten().flatten();
    let added = added.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())));
    let added = added.filter(|(name, root)| !name.starts_with('.') && root.is_dir());
    let by_name: BTreeMap<_, _> = of_claude_code(locations).into_iter().chain(added).collect();
    by_name.into_iter().map(|(name, root)| Plugin::read(name, root)).collect()
}

/// A project's own settings have no say, since a plugin starts programs.
fn of_claude_code(locations: &Locations) -> Vec<(String, PathBuf)> {
    let read = |name| read_json::<Value>(&locations.claude_home().join(name)).ok().flatten().unwrap_or_default();
    let settings = read("settings.json");
    let Some(switches) = settings["enabledPlugins"].as_object() else { return Vec::new() };
    let installed = read("plugins/installed_plugins.json");
    let place = |id: &str| {
        let copies = one_or_many(&installed["plugins"][id]).iter().filter(|copy| copy["projectPath"].is_null());
        let root = copies.filter_map(|copy| copy["installPath"].as_str()).next_back()?;
        Some((id.split('@').next()?.to_owned(), PathBuf::from(root)))
    };
    switches.iter().filter(|(_, is_on)| **is_on == true).filter_map(|(id, _)| place(id)).collect()
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

impl Plugin {
    pub fn read(name: String, root: PathBuf) -> Result<Self, Problem> {
        if !root.is_dir() {
            return Err(Problem::in_file(&root, format!("the folder of the plugin `{name}` is gone")));
        }
        Ok(Self { manifest: read_json(&root.join(MANIFEST))?.unwrap_or_default(), name, root })
    }

    /// The usual place of one kind of part, and those that the manifest names. None is outside the plugin.
    fn places(&self, field: &str, usual: &str) -> Vec<PathBuf> {
        let named = one_or_many(&self.manifest[field]).iter().filter_map(Value::as_str);
        let is_inside = |name: &&str| {
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        };
        let places =
            [usual].into_iter().chain(named.filter(is_inside)).map(|name| self.root.join(name).components().collect());
        let mut places: Vec<PathBuf> = places.filter(|place: &PathBuf| place.exists()).collect();
        places.sort();
        places.dedup();
        places
    }

    /// The files of its `commands`, `agents` or `skills`.
    pub fn files(&self, kind: &str) -> Vec<PathBuf> {
        let files = |place: PathBuf| if place.is_dir() { agent_files::files_in(&place, 3) } else { vec![place] };
        let is_one = |file: &PathBuf| match kind {
            "skills" => file.ends_with("SKILL.md"),
            _ => agent_files::has_extension(file, &["md"]) && agent_files::stem(file) != "README",
        };
        self.places(kind, kind).into_iter().flat_map(files).filter(is_one).collect()
    }

    /// Each object that it has under `hooks` or `mcpServers`, in its manifest or in a file, with that file.
    fn settings(&self, field: &str, usual: &str) -> Vec<Result<(PathBuf, Value), Problem>> {
        let inline = self.manifest.get(field).filter(|value| value.is_object());
        let inline = inline.map(|value| Ok((self.root.join(MANIFEST), value.clone())));
        let read = |file: PathBuf| read_json::<Value>(&file).map(|value| (file, value.unwrap_or_default()));
        let unwrapped = |(file, value): (PathBuf, Value)| (file, value.get(field).cloned().unwrap_or(value));
        self.places(field, usual).into_iter().map(read).chain(inline).map(|found| found.map(unwrapped)).collect()
    }

    pub fn hooks(&self) -> Vec<Result<(PathBuf, Value), Problem>> {
        self.settings("hooks", "hooks/hooks.json")
    }

    pub fn servers(&self) -> Vec<Result<(PathBuf, Value), Problem>> {
        self.settings("mcpServers", ".mcp.json")
    }

    /// With its folder in place of the variable that stands for it.
    pub fn filled(&self, text: &str) -> String {
        text.replace(ROOT_VARIABLE, &pairls_os::paths::slashed(&self.root))
    }
}
