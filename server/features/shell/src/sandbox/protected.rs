//! The files that no command may change.

use std::path::PathBuf;

use pairls_agent::Context;
use pairls_sandbox::{Protected, Walls};
use pairls_workspace::{Repository, disk, resolve};

use super::writable::existing;

pub(super) fn files(context: &Context, walls: &Walls) -> Protected {
    let (policy, workspace) = (context.policy(), context.workspace());
    let repositories: Vec<_> = workspace.roots().iter().filter_map(|root| Repository::around(root)).collect();
    let own =
        context.project().folders().all().map(resolve).into_iter().filter(|folder| !walls.project.starts_with(folder));
    let listed = policy.protected().iter().cloned().chain(own).chain(repositories.iter().flat_map(of_repository));
    // A link is protected, and so is what it leads to.
    let with_targets = listed.flat_map(|path| [existing(&path).filter(|target| *target != path), Some(path)]);
    let mut paths: Vec<_> = with_targets.flatten().filter(|path| walls.allows_writing(path)).collect();
    paths.retain(|path| !walls.project.starts_with(path));
    paths.sort();
    paths.dedup();
    let mut git_folders: Vec<_> =
        repositories.iter().flat_map(|found| [&found.own, &found.shared].map(|folder| resolve(folder))).collect();
    git_folders.dedup();
    Protected { paths, git_folders, roots: workspace.tops() }
}

/// Its hooks, and the pointers by which git could be led to other settings.
fn of_repository(Repository { top, own, shared }: &Repository) -> Vec<PathBuf> {
    let config = disk::text(&shared.join("config")).unwrap_or_default();
    let moved_hooks = config
        .lines()
        .filter_map(|line| line.split_once('='))
        .filter(|(key, _)| key.trim().eq_ignore_ascii_case("hookspath"));
    let moved_hooks = moved_hooks
        .map(|(_, folder)| top.join(folder.trim().trim_matches('"')))
        .filter(|folder| !folder.starts_with("/dev"));
    let pointers =
        [resolve(own).join("commondir")].into_iter().chain(Some(top.join(".git")).filter(|entry| !entry.is_dir()));
    pointers.chain([resolve(shared).join("hooks")]).chain(moved_hooks).collect()
}
