//! Working copies: a project of its own for each agent that writes while others do.

mod merge;
mod patch;
mod repository;
mod snapshot;

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use anyhow::Context;
pub use merge::{Conflict, Merged, merge};
use pairls_workspace::Workspace;
pub use patch::git_patch;
pub use repository::prefix_in_repository;
use snapshot::Kind;
pub use snapshot::{Difference, Differences, Snapshot};

/// Installed packages are shared through a link, since they are large and a writer cannot work without them.
const PACKAGES: [&str; 4] = ["node_modules", ".venv", "venv", "vendor"];

/// It blocks.
#[derive(Clone)]
pub struct WorkingCopy {
    root: PathBuf,
    /// The project as it was when the copy last equalled it.
    base: PathBuf,
    objects: PathBuf,
}

impl WorkingCopy {
    /// The copies in one `folder` store what they have in common once.
    pub fn new(folder: &Path, name: &str) -> Self {
        Self { root: folder.join(name), base: folder.join(format!("{name}.json")), objects: folder.join("objects") }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn exists(&self) -> bool {
        self.base.exists()
    }

    /// Makes it equal to the project as the user sees it, less what is ignored or not `allowed`. Work in it is lost.
    pub fn refresh(&self, project: &Workspace, allowed: &dyn Fn(&Path) -> bool) -> anyhow::Result<()> {
        let earlier = self.load().unwrap_or_else(|_| Snapshot::empty(&self.objects));
        let now = earlier.retaken(project, allowed)?;
        // A refresh that is cut short must not look like work.
        let _ = fs::remove_file(&self.base);
        fs::create_dir_all(&self.root)?;
        let packages = PACKAGES.into_iter().filter(|name| project.root().join(name).is_dir() && !now.has_under(name));
        let packages: Vec<_> = packages.collect();
        repository::imitate(project.root(), &self.root, &packages)?;
        let outdated = now.outdated_in(&Workspace::on_disk(&self.root, &[]));
        for path in outdated.iter().map(|name| self.root.join(name)) {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
        for (name, kind) in outdated.iter().filter_map(|name| Some((name, now.kind(name)?))) {
            self.write(name, kind, project).with_context(|| format!("cannot copy {name}"))?;
        }
        packages.iter().for_each(|name| drop(symlink(project.root().join(name), self.root.join(name))));
        Ok(pairls_config::write_whole(&self.base, now.to_json()?.as_bytes())?)
    }

    fn write(&self, name: &str, kind: &Kind, project: &Workspace) -> std::io::Result<()> {
        let path = self.root.join(name);
        path.parent().map(fs::create_dir_all).transpose()?;
        match kind {
            Kind::File { hash, mode } => {
                fs::copy(self.objects.join(hash), &path)?;
                fs::set_permissions(path, Permissions::from_mode(*mode))
            }
            Kind::Link(target) => symlink(target, path),
            Kind::Large => symlink(project.root().join(name), path),
        }
    }

    /// What has been done in it. Nothing has, if it does not exist.
    pub fn differences(&self) -> anyhow::Result<Differences> {
        if !self.exists() || !self.root.is_dir() {
            return Ok(Differences::default());
        }
        self.load()?.differences(&Workspace::on_disk(&self.root, &[]), &|_| true)
    }

    /// What it shares with other copies stays.
    pub fn remove(&self) {
        let _ = fs::remove_file(&self.base);
        let _ = fs::remove_dir_all(&self.root);
    }

    fn load(&self) -> anyhow::Result<Snapshot> {
        Snapshot::from_json(&fs::read_to_string(&self.base)?, &self.objects)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(root: &Path, files: &[(&str, &str)]) {
        for (name, text) in files {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), text).unwrap();
        }
    }

    fn names(copy: &WorkingCopy) -> Vec<String> {
        copy.differences().unwrap().changed.into_iter().map(|difference| difference.name).collect()
    }

    #[test]
    fn a_copy_has_what_the_user_sees_and_tells_only_its_own_work() {
        let folder = tempfile::tempdir().unwrap();
        // As in a home folder that is a repository of dotfiles.
        write(folder.path(), &[("data/.git/HEAD", ""), ("data/.gitignore", "*")]);
        let (project, copy) = (folder.path().join("project"), WorkingCopy::new(&folder.path().join("data"), "1"));
        let ignored = "out/\nnode_modules/\n";
        write(
            &project,
            &[(".gitignore", ignored), ("a", "a"), ("b", "b"), ("d/c", "c"), ("out/x", ""), ("secret", "")],
        );
        write(&project, &[("node_modules/m", "m")]);
        let project = Workspace::on_disk(&project, &[]);
        project.buffers().open(&project.resolve("a"), 1, "typed");
        let refresh = || copy.refresh(&project, &|path| !path.ends_with("secret")).unwrap();
        let read = |name| fs::read_to_string(copy.root().join(name)).unwrap_or_default();

        refresh();
        assert_eq!(["a", "d/c", "node_modules/m"].map(read), ["typed", "c", "m"]);
        assert!(names(&copy).is_empty() && !copy.root().join("secret").exists() && !copy.root().join("out").exists());

        fs::remove_dir_all(copy.root().join("d")).unwrap();
        write(copy.root(), &[("b", "B"), ("d", "a file now"), ("out/built", "")]);
        write(project.root(), &[("later", "later")]);
        assert_eq!(names(&copy), ["b", "d", "d/c"]);

        refresh();
        assert_eq!(["b", "d/c", "later"].map(read), ["b", "c", "later"]);
        assert!(names(&copy).is_empty());
    }
}
