//! The files that run without anyone choosing to, or that loosen the sandbox.
//!
//! Those that exist are mounted read-only. That cannot keep a file from being made, nor let git change only its
//! harmless settings, so each call is looked at too. A [`Snapshot`] finds what got past both.

mod git_config;
mod snapshot;

use std::path::{Path, PathBuf};

use pairls_os::{files::lossless, jail::Access};
use serde::{Deserialize, Serialize};
pub(crate) use snapshot::Snapshot;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Protected {
    /// Files and folders, whether they exist or not.
    #[serde(with = "lossless::list")]
    pub paths: Vec<PathBuf>,
    /// The data of the project's own repository.
    #[serde(with = "lossless::list")]
    pub git_folders: Vec<PathBuf>,
    /// In these, no other repository can be given a hook either.
    #[serde(with = "lossless::list")]
    pub roots: Vec<PathBuf>,
}

const HISTORY: [&str; 10] =
    ["objects", "refs", "logs", "packed-refs", "reftable", "HEAD", "index", "config", "modules", "worktrees"];

/// What a path is to git.
#[derive(Debug, PartialEq)]
enum GitFile {
    Hook,
    Config,
    /// A folder that holds those.
    Holder,
}

impl Protected {
    /// The protected file that a call would change.
    pub(crate) fn objection(&self, access: &Access) -> Option<PathBuf> {
        let is_listed = |path: &Path| self.paths.iter().any(|listed| path.starts_with(listed));
        let listed_under =
            |folder: &Path| self.paths.iter().filter(|listed| listed.starts_with(folder)).cloned().collect::<Vec<_>>();
        let exists = |path: &Path| path.symlink_metadata().is_ok();
        let is_sample = |path: &Path| {
            self.git_file(path) == Some(GitFile::Hook) && path.extension().is_some_and(|end| end == "sample")
        };
        let refused = |is_refused: bool, path: &Path| is_refused.then(|| path.to_owned());
        match access {
            // `git init` makes these, and none of them runs.
            Access::MakeFolder(path) if exists(path) || self.git_file(path) == Some(GitFile::Holder) => None,
            Access::Write(path) | Access::ChangeMode(path) if is_sample(path) => None,
            Access::Write(path) => {
                refused(is_listed(path) || matches!(self.git_file(path), Some(GitFile::Hook | GitFile::Config)), path)
            }
            Access::ChangeMode(path) => refused(is_listed(path) || self.git_file(path) == Some(GitFile::Hook), path),
            Access::MakeFolder(path) => refused(is_listed(path), path),
            Access::Remove(path) => refused(is_listed(path) && exists(path), path),
            // A second name would be a way to change the file.
            Access::Link { original: Some(original), .. }
                if is_listed(original) || self.git_file(original).is_some() =>
            {
                Some(original.clone())
            }
            Access::Link { path, .. } => {
                refused(is_listed(path) || !listed_under(path).is_empty() || self.git_file(path).is_some(), path)
            }
            Access::Rename { from, to, is_exchange: false } if self.git_file(to) == Some(GitFile::Config) => refused(
                from.is_symlink() || git_config::adds_a_program(&git_config::read(to), &git_config::read(from)),
                to,
            ),
            Access::Rename { from, to, is_exchange } => {
                let arriving = |from: &Path, to: &Path| {
                    let would_come =
                        |listed: &PathBuf| listed.strip_prefix(to).is_ok_and(|rest| exists(&from.join(rest)));
                    let is_refused = is_listed(to) || self.git_file(to).is_some();
                    refused(is_refused, to)
                        .or_else(|| listed_under(to).into_iter().find(|listed| from.is_symlink() || would_come(listed)))
                };
                let leaving = |path: &Path| {
                    refused(is_listed(path), path)
                        .or_else(|| listed_under(path).into_iter().find(|listed| exists(listed)))
                };
                let back = || is_exchange.then(|| leaving(to).or_else(|| arriving(to, from))).flatten();
                leaving(from).or_else(|| arriving(from, to)).or_else(back)
            }
            Access::Read(_) | Access::Connect(_) | Access::Listen(_) => None,
        }
    }

    /// The repository whose history a call would destroy. Undo keeps no copy of that, so it is left to git.
    pub(crate) fn history_lost_by(&self, access: &Access) -> Option<PathBuf> {
        let (Access::Remove(path) | Access::Rename { from: path, .. }) = access else { return None };
        let folder = self.git_folders.iter().find(|folder| path.starts_with(folder) && folder.join("HEAD").exists())?;
        let inside = path.strip_prefix(folder).ok()?;
        let is_scratch =
            inside.extension().is_some_and(|ending| ending == "lock") || inside.to_string_lossy().contains("tmp");
        (HISTORY.iter().any(|name| inside.starts_with(name)) && !is_scratch).then(|| folder.clone())
    }

    fn git_file(&self, path: &Path) -> Option<GitFile> {
        let in_own = self
            .git_folders
            .iter()
            .filter_map(|folder| path.strip_prefix(folder).ok())
            .min_by_key(|rest| rest.as_os_str().len());
        let in_other = || {
            let folder = path.ancestors().find(|folder| folder.ends_with(".git"))?;
            self.roots.iter().any(|root| folder.starts_with(root)).then(|| path.strip_prefix(folder).ok()).flatten()
        };
        let parts: Vec<_> = in_own.or_else(in_other)?.iter().map(|part| part.to_str().unwrap_or_default()).collect();
        // A submodule's name may have several parts, and a branch may be called `config` or `hooks/x`.
        let own = match parts[..] {
            ["modules" | "worktrees", _, ref rest @ ..] if !rest.contains(&"refs") => {
                &rest[rest.iter().position(|part| *part == "hooks").unwrap_or(rest.len().saturating_sub(1))..]
            }
            ref all => all,
        };
        match own {
            [] | ["hooks" | "modules" | "worktrees"] => Some(GitFile::Holder),
            ["hooks", ..] => Some(GitFile::Hook),
            ["config" | "config.worktree"] => Some(GitFile::Config),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// `write PATH`, `mkdir PATH`, `rm PATH`, `ln PATH` or `mv FROM TO`.
    fn is_refused(call: &str) -> bool {
        let project = tempfile::tempdir().unwrap();
        let at = |name: &str| project.path().join(name);
        let files = [
            (".git/config", "[core]\n\tfsmonitor = mine\n"),
            (".git/harmless", "[core]\n\tfsmonitor = mine\n[branch \"a\"]\n\tremote = origin\n"),
            (".git/planted", "[core]\n\tfsmonitor = theirs\n"),
            ("staged/tasks.json", ""),
            ("plain/notes", ""),
            ("deep/.mcp.json", ""),
        ];
        for (name, text) in files {
            fs::create_dir_all(at(name).parent().unwrap()).unwrap();
            fs::write(at(name), text).unwrap();
        }
        let protected = Protected {
            paths: [".pairls", ".vscode/tasks.json", "deep/.mcp.json"].map(at).into(),
            git_folders: vec![at(".git")],
            roots: vec![project.path().into()],
        };
        let access = match call.split(' ').collect::<Vec<_>>()[..] {
            ["write", name] => Access::Write(at(name)),
            ["mkdir", name] => Access::MakeFolder(at(name)),
            ["rm", name] => Access::Remove(at(name)),
            ["ln", name] => Access::Link { path: at(name), original: None },
            [_, from, to] => Access::Rename { from: at(from), to: at(to), is_exchange: false },
            _ => panic!("{call}"),
        };
        protected.objection(&access).is_some()
    }

    #[test]
    fn no_way_of_making_a_protected_file_works() {
        let calls = "write .pairls/config.json, mkdir .pairls, write .vscode/tasks.json, ln .vscode, mv staged .vscode, \
                     mv deep aside, rm deep/.mcp.json, write .git/hooks/pre-commit, ln .git/hooks, write .git/config, \
                     mv .git/planted .git/config, write sub/.git/hooks/post-merge, mv plain sub/.git, \
                     write .git/modules/libs/a/hooks/pre-push, write .git/worktrees/w/config.worktree";
        for call in calls.split(", ") {
            assert!(is_refused(call), "{call}");
        }
    }

    #[test]
    fn ordinary_work_goes_on_beside_them() {
        let calls = "mkdir .vscode, mv plain .vscode, write .vscode/extensions.json, mv .git/harmless .git/config, \
                     write .git/config.lock, write .git/refs/heads/config, write .git/modules/a/refs/heads/hooks/x, \
                     mkdir sub/.git/hooks, write sub/.git/hooks/pre-push.sample, rm sub/.git/hooks/pre-push, write sub/.git, \
                     write node_modules/a/.vscode/tasks.json, write src/hooks/config";
        for call in calls.split(", ") {
            assert!(!is_refused(call), "{call}");
        }
    }
}
