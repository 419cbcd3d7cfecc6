//! Turns the paths that people and models write into real ones, and back.

use pairls_os::paths::{IGNORES_CASE, as_meant, as_stored, slashed};
use std::{
    ffi::OsStr,
    path::{Component, Path, PathBuf},
};

use pairls_text::name_key;

use crate::Workspace;

const HOME_NAMES: [&str; 3] = ["~", "$HOME", "${HOME}"];

/// The most links followed in one path, as on Linux.
const MAX_LINKS: usize = 40;

/// The absolute path with every `..` and link resolved. It need not exist, and a link may dangle.
///
/// Where case does not count, every spelling of a file gives the same path.
pub fn resolve(path: &Path) -> PathBuf {
    let (mut resolved, mut links_left) = (PathBuf::new(), MAX_LINKS);
    follow(&mut resolved, &std::path::absolute(path).unwrap_or_else(|_| path.to_owned()), &mut links_left);
    as_stored(resolved)
}

/// The same, except that a link at its end stays a link.
pub(crate) fn resolve_entry(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => as_stored(resolve(folder).join(name)),
        _ => resolve(path),
    }
}

fn follow(resolved: &mut PathBuf, path: &Path, links_left: &mut usize) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            other => resolved.push(other),
        }
        if *links_left > 0
            && let Ok(target) = resolved.read_link()
        {
            *links_left -= 1;
            resolved.pop();
            follow(resolved, &target, links_left);
        }
    }
}

/// The one entry whose name looks the same, if none has just that name.
fn lookalike(folder: &Path, name: &OsStr) -> Option<PathBuf> {
    let key = name_key(name.to_str().filter(|_| folder.join(name).symlink_metadata().is_err())?);
    let entries = folder.read_dir().ok()?.flatten();
    let mut alike = entries.filter(|entry| entry.file_name().to_str().is_some_and(|other| name_key(other) == key));
    alike.next().filter(|_| alike.next().is_none()).map(|entry| entry.path())
}

impl Workspace {
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The main root, then the others.
    pub fn roots(&self) -> Vec<PathBuf> {
        [self.root.clone()].into_iter().chain(self.other_roots.read().iter().cloned()).collect()
    }

    pub fn add_root(&self, folder: &Path) {
        let folder = resolve(folder);
        if !self.roots().contains(&folder) {
            self.other_roots.write().push(folder);
        }
    }

    /// The main root stays.
    pub fn remove_root(&self, folder: &Path) {
        let folder = resolve(folder);
        self.other_roots.write().retain(|root| *root != folder);
    }

    /// The file that `path` leads to.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        resolve(&self.located(path.as_ref()))
    }

    /// The folder entry that `path` names, which may itself be a link.
    pub fn resolve_entry(&self, path: impl AsRef<Path>) -> PathBuf {
        resolve_entry(&self.located(path.as_ref()))
    }

    /// Whether an absolute path leads through no link.
    pub fn is_direct(&self, path: &Path) -> bool {
        resolve_entry(path) == path || self.has_in_other_case(path)
    }

    /// Whether a name in this absolute path is on disk only in another case.
    pub fn has_in_other_case(&self, path: &Path) -> bool {
        let (stored, lower) = (resolve_entry(path), |path: &Path| slashed(path).to_lowercase());
        IGNORES_CASE && stored != path && lower(&stored) == lower(path)
    }

    /// Absolute, with `~` as the home folder, and with each name spelled as it is on disk.
    fn located(&self, path: &Path) -> PathBuf {
        let at_home = HOME_NAMES
            .iter()
            .find_map(|home| path.strip_prefix(home).ok())
            .and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        let path = at_home.unwrap_or_else(|| self.root.join(as_meant(path, &self.roots())));
        let is_plain = path.to_str().is_none_or(|text| text.is_ascii() && !text.contains([' ', '\'']));
        if is_plain || path.symlink_metadata().is_ok() {
            return path;
        }
        path.iter().fold(PathBuf::new(), |folder, name| lookalike(&folder, name).unwrap_or_else(|| folder.join(name)))
    }

    /// A resolved path from the root that holds it, or `None` if it is outside the project.
    pub fn relative<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let in_other = || self.other_roots.read().iter().find_map(|root| path.strip_prefix(root).ok());
        path.strip_prefix(&self.root).ok().or_else(in_other)
    }

    /// Whether the path is in one of pairls's own folders. A working copy is in one too, and its own files do not count.
    pub fn is_private(&self, path: &Path) -> bool {
        let is_own_file = |folder| self.root.starts_with(folder) && path.starts_with(&self.root);
        self.private.iter().any(|folder| path.starts_with(folder) && !is_own_file(folder))
    }

    /// A workspace with no editor in another folder, from which the same folders are kept.
    pub fn elsewhere(&self, root: &Path) -> Self {
        Self::on_disk(root, &self.private.iter().map(PathBuf::as_path).collect::<Vec<_>>())
    }

    /// A path as people and models should see it: short, and resolving to the same file.
    pub fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            Ok(relative) if relative.as_os_str().is_empty() => ".".to_owned(),
            Ok(relative) if HOME_NAMES.iter().any(|home| relative.starts_with(home)) => {
                format!("./{}", slashed(relative))
            }
            Ok(relative) => slashed(relative).into(),
            Err(_) => slashed(path).into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use pairls_os::files::symlink;

    use super::*;

    #[test]
    fn a_name_is_found_as_people_type_it() {
        let project = tempfile::tempdir().unwrap();
        let workspace = Workspace::on_disk(project.path(), &[]);
        let folder = workspace.root().join("cafe\u{301} 9\u{202F}AM");
        std::fs::create_dir(&folder).unwrap();
        assert_eq!(workspace.resolve("caf\u{E9} 9 AM/new"), folder.join("new"));
        assert_eq!(workspace.resolve("~/a"), resolve(&std::env::home_dir().unwrap().join("a")));
        let odd = workspace.root().join("~/a");
        assert_eq!(workspace.resolve(workspace.show(&odd)), odd);
    }

    #[test]
    fn no_spelling_hides_where_a_path_leads() {
        let home = tempfile::tempdir().unwrap();
        let (home, project) = (resolve(home.path()), home.path().join("project"));
        std::fs::create_dir(&project).unwrap();
        symlink("../outside/deep", project.join("dangling")).unwrap();
        symlink("loop", project.join("loop")).unwrap();
        let workspace = Workspace::on_disk(&project, &[]);

        assert_eq!(workspace.resolve("absent/../dangling/new"), home.join("outside/deep/new"));
        assert_eq!(workspace.resolve("dangling/../x"), home.join("outside/x"));
        assert_eq!(workspace.resolve_entry("dangling"), home.join("project/dangling"));
        assert_eq!(workspace.resolve("loop"), home.join("project/loop"));
        assert_eq!(workspace.relative(&home.join("project-old/a")), None);
    }
}
