//! What kind of place a path is, whatever the rules say.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use pairls_config::Environment;
use pairls_workspace::{Unread, Workspace};

use super::Dirs;

/// Where package managers keep sources: a variable that moves the place, its usual spot, and the part with sources.
const SOURCE_STORES: &[(&str, &str, &str)] = &[
    ("CARGO_HOME", ".cargo", "registry/src"),
    ("CARGO_HOME", ".cargo", "git/checkouts"),
    ("RUSTUP_HOME", ".rustup", "toolchains"),
    ("GOPATH", "go", "pkg/mod"),
    ("GRADLE_USER_HOME", ".gradle", "caches/modules-2"),
    ("", ".m2", "repository"),
    ("", "/usr", "include"),
    ("", "/usr/local", "include"),
];
const SOURCE_FOLDERS: &[&str] = &["site-packages", "dist-packages", "node_modules"];
/// What is in these decides what the agent may do.
const SETTINGS: &[&str] =
    &[".pairls", ".ragent", ".aiignore", ".claude", ".opencode", ".mcp.json", "opencode.json", "opencode.jsonc"];

pub(super) struct Places {
    pub(super) workspace: Arc<Workspace>,
    /// `dirs.allow_write`, resolved.
    pub(super) extra: Vec<PathBuf>,
    source_stores: Vec<PathBuf>,
    unread: Unread,
}

impl Places {
    pub(super) fn new(workspace: Arc<Workspace>, dirs: &Dirs, environment: &Environment) -> Self {
        let home = Path::new(environment.get("HOME").unwrap_or("/"));
        let store = |(variable, usual, part): &(&str, &str, &str)| {
            workspace.resolve(environment.get(variable).map_or_else(|| home.join(usual), PathBuf::from).join(part))
        };
        Self {
            extra: dirs.allow_write.iter().flat_map(|pattern| folders(pattern, home, &workspace)).collect(),
            source_stores: SOURCE_STORES.iter().map(store).collect(),
            unread: Unread::of(&workspace),
            workspace,
        }
    }

    /// The path from the project's folder, or the extra one, that holds it.
    pub(super) fn inside<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        self.workspace.relative(path).or_else(|| self.extra.iter().find_map(|folder| path.strip_prefix(folder).ok()))
    }

    pub(super) fn is_dependency(&self, path: &Path) -> bool {
        self.source_stores.iter().any(|store| path.starts_with(store))
            || path.iter().any(|part| SOURCE_FOLDERS.iter().any(|name| part == *name))
    }

    pub(super) fn is_settings(&self, path: &Path) -> bool {
        let first = self.workspace.relative(path).and_then(|inside| inside.iter().next());
        first.is_some_and(|first| SETTINGS.iter().any(|name| first.eq_ignore_ascii_case(name)))
    }

    pub(super) fn is_secret(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        self.unread.covers(path, path.is_dir()) || (name.starts_with("credentials") && self.workspace.is_private(path))
    }

    /// Why no file tool may write there.
    pub(super) fn write_guard(&self, path: &Path) -> Option<&'static str> {
        match self.inside(path) {
            None => Some("it is outside the project and the folders of `dirs.allow_write`"),
            Some(inside) if inside.iter().any(|part| part.eq_ignore_ascii_case(".git")) => Some("it is git's own data"),
            Some(_) => self.workspace.is_private(path).then_some("it is pairls's own data"),
        }
    }
}

fn folders(pattern: &str, home: &Path, workspace: &Workspace) -> Vec<PathBuf> {
    let pattern = pattern.trim_end_matches("/**").trim_end_matches("/*");
    let (base, rest) = match pattern.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        Some(rest) => (home, rest.trim_start_matches('/')),
        None => (workspace.root(), pattern),
    };
    if !rest.contains('*') {
        return vec![workspace.resolve(base.join(rest))];
    }
    let pattern = Path::new(&glob::Pattern::escape(&base.to_string_lossy())).join(rest);
    glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten().map(|path| workspace.resolve(path)).collect()
}
