//! What kind of place a path is, whatever the rules say.

use std::{
    borrow::Cow,
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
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
/// What is in these runs without anyone choosing to, or decides what an agent may do.
const PROTECTED_IN_PROJECT: &str = "\
    .pairls .ragent .aiignore .claude .codex .gemini .opencode .mcp.json opencode.json opencode.jsonc \
    .cursor/mcp.json .cursor/hooks.json .cursor/cli.json .cursor/sandbox.json .vscode/tasks.json .vscode/settings.json \
    .vscode/launch.json .vscode/mcp.json .zed .helix .idea/workspace.xml .idea/watcherTasks.xml .idea/runConfigurations \
    .nvim.lua .nvimrc .exrc .lazy.lua .dir-locals.el .envrc .husky";
const PROTECTED_IN_HOME: &str = "\
    .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zshenv .zprofile .zlogin .zlogout \
    .config/fish .gitconfig .config/git .ssh .vimrc .config/nvim .config/helix .config/zed .config/Code/User \
    .config/autostart .config/systemd .config/environment.d Library/LaunchAgents .claude .claude.json .codex .gemini \
    .ragent .config/ragent .config/opencode .cursor/mcp.json AppData/Local/nvim AppData/Roaming/helix \
    AppData/Roaming/Zed AppData/Roaming/Code/User Documents/PowerShell Documents/WindowsPowerShell";

pub(super) struct Places {
    pub(super) workspace: Arc<Workspace>,
    /// `dirs.allow_write`, resolved.
    pub(super) extra: Vec<PathBuf>,
    /// The tops of the repositories that the project is in.
    tops: Vec<PathBuf>,
    source_stores: Vec<PathBuf>,
    unread: Unread,
    home: PathBuf,
    protected: OnceLock<Vec<PathBuf>>,
}

impl Places {
    pub(super) fn new(workspace: Arc<Workspace>, dirs: &Dirs, environment: &Environment) -> Self {
        let home = Path::new(environment.get("HOME").unwrap_or("/"));
        let store = |(variable, usual, part): &(&str, &str, &str)| {
            workspace.resolve(environment.get(variable).map_or_else(|| home.join(usual), PathBuf::from).join(part))
        };
        Self {
            extra: dirs.allow_write.iter().flat_map(|pattern| folders(pattern, home, &workspace)).collect(),
            tops: workspace.tops(),
            source_stores: SOURCE_STORES.iter().map(store).collect(),
            unread: Unread::of(&workspace),
            home: workspace.resolve(home),
            protected: OnceLock::new(),
            workspace,
        }
    }

    /// The path from the project's folder, or the extra one, that holds it.
    pub(super) fn inside<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        self.workspace.relative(path).or_else(|| self.extra.iter().find_map(|folder| path.strip_prefix(folder).ok()))
    }

    pub(super) fn is_in_repository(&self, path: &Path) -> bool {
        self.tops.iter().any(|top| path.starts_with(top)) && !self.workspace.is_private(path)
    }

    pub(super) fn is_dependency(&self, path: &Path) -> bool {
        self.source_stores.iter().any(|store| path.starts_with(store))
            || path.iter().any(|part| SOURCE_FOLDERS.iter().any(|name| part == *name))
    }

    /// They need not exist.
    pub(super) fn protected(&self) -> &[PathBuf] {
        self.protected.get_or_init(|| {
            let roots = self.workspace.roots();
            let starts = roots.iter().chain(self.extra.iter().filter(|folder| self.is_in_repository(folder)));
            let is_within = |folder: &&Path| self.tops.iter().any(|top| folder.starts_with(top));
            let folders: BTreeSet<_> = starts.flat_map(|start| start.ancestors().take_while(is_within)).collect();
            let in_project =
                folders.into_iter().flat_map(|folder| PROTECTED_IN_PROJECT.split(' ').map(|name| folder.join(name)));
            let all = in_project.chain(PROTECTED_IN_HOME.split(' ').map(|name| self.home.join(name)));
            // Whoever opens such a folder as the project means to work on it.
            all.filter(|path| !roots.iter().any(|root| root.starts_with(path))).collect()
        })
    }

    /// Some file systems ignore case.
    pub(super) fn is_protected(&self, path: &Path) -> bool {
        let holds = |place: &PathBuf| {
            let mut parts = path.iter();
            place.iter().all(|part| parts.next().is_some_and(|own| own.eq_ignore_ascii_case(part)))
        };
        self.protected().iter().any(holds)
    }

    /// Why it is not to be read, if it is not.
    pub(super) fn secrecy(&self, path: &Path) -> Option<Cow<'static, str>> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let has_keys =
            (name.starts_with("credentials") || name.starts_with("pairls.db")) && self.workspace.is_private(path);
        self.unread
            .reason(path, path.is_dir())
            .or(has_keys.then_some("it may hold secrets, and no rule names it".into()))
    }

    /// Why no file tool may write there.
    pub(super) fn write_guard(&self, path: &Path) -> Option<&'static str> {
        match self.inside(path) {
            None if self.is_in_repository(path) => Some(
                "it is outside the project, in a part of the repository that only the user can add to `dirs.allow_write`",
            ),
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
