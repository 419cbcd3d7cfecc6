//! Working copies: a project of its own for each agent that writes while others do.

mod chat;
mod merge;
mod patch;
mod repository;
mod snapshot;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Context;
pub use chat::ChatCopy;
pub use merge::{Conflict, Merged, merge};
use pairls_os::files::{set_mode, symlink};
use pairls_workspace::{Ignores, Workspace, Worth};
pub use patch::git_patch;
pub use repository::prefix_in_repository;
use snapshot::Kind;
pub use snapshot::{Difference, Differences, Snapshot};

/// Installed packages are shared through a link, since they are large and a writer cannot work without them.
const PACKAGES: [&str; 4] = ["node_modules", ".venv", "venv", "vendor"];

/// It blocks.
#[derive(Clone)]
pub struct WorkingCopy {
    /// Stands for the top of the project's repository, so that the same ignore rules hold.
    top: PathBuf,
    root: PathBuf,
    /// The project as it was when the copy last equalled it.
    base: PathBuf,
    objects: PathBuf,
}

impl WorkingCopy {
    /// The copies in one `folder` store what they have in common once.
    pub fn new(project: &Path, folder: &Path, name: &str) -> Self {
        let top = folder.join(name);
        Self {
            root: top.join(prefix_in_repository(project)).components().collect(),
            top,
            base: folder.join(format!("{name}.json")),
            objects: folder.join("objects"),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn exists(&self) -> bool {
        self.base.exists()
    }

    /// Makes it equal to the project as the user sees it, less what is ignored or not `allowed`. Work in it is lost.
    ///
    /// An ignored file that an agent has `written` is copied too, since the next agent may build on it.
    pub fn refresh(
        &self,
        project: &Workspace,
        written: &[PathBuf],
        allowed: &dyn Fn(&Path) -> bool,
    ) -> anyhow::Result<()> {
        let earlier = self.load().unwrap_or_else(|_| Snapshot::empty(&self.objects));
        let now = earlier.retaken(project, written, allowed)?;
        // A refresh that is cut short must not look like work.
        let _ = fs::remove_file(&self.base);
        fs::create_dir_all(&self.root)?;
        let packages = packages_of(project.root(), &now);
        repository::imitate(project.root(), &self.top, &packages)?;
        let outdated = now.outdated_in(&Workspace::on_disk(&self.root, &[]), earlier.names());
        for path in outdated.iter().map(|name| self.root.join(name)) {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
        for (name, kind) in outdated.iter().filter_map(|name| Some((name, now.kind(name)?))) {
            self.write(name, kind).with_context(|| format!("cannot copy {name}"))?;
        }
        for name in packages.iter().filter(|name| self.root.join(name).symlink_metadata().is_err()) {
            let linked = symlink(project.root().join(name), self.root.join(name));
            linked.unwrap_or_else(|error| tracing::warn!("a working copy goes without {name}: {error}"));
        }
        self.save(&now)
    }

    /// Makes what these files hold now count as no work.
    pub fn forget(&self, names: &[&str]) -> anyhow::Result<()> {
        let (mut base, own) = (self.load()?, Workspace::on_disk(&self.root, &[]));
        names.iter().try_for_each(|name| base.set(name, snapshot::node_in(&own, name)?.as_ref()))?;
        self.save(&base)
    }

    fn save(&self, base: &Snapshot) -> anyhow::Result<()> {
        Ok(pairls_config::write_whole(&self.base, base.to_json()?.as_bytes())?)
    }

    fn write(&self, name: &str, kind: &Kind) -> std::io::Result<()> {
        let path = self.root.join(name);
        path.parent().map(fs::create_dir_all).transpose()?;
        match kind {
            Kind::File { hash, mode } => {
                fs::copy(self.objects.join(hash), &path)?;
                set_mode(&path, *mode)
            }
            Kind::Link(target) => symlink(target, path),
            Kind::Large => Ok(()),
        }
    }

    /// What has been done in it, if it exists. An ignored file counts only if it was `written` on purpose.
    pub fn differences(&self, written: &[PathBuf]) -> anyhow::Result<Differences> {
        if !self.exists() || !self.root.is_dir() {
            return Ok(Differences::default());
        }
        let written: Vec<_> = written.iter().filter_map(|path| snapshot::name_in(&self.root, path)).collect();
        self.load()?.differences(&Workspace::on_disk(&self.root, &[]), written.iter().map(AsRef::as_ref), &|_| true)
    }

    /// The ignored files and folders that have been made in it, less what tools can make again.
    pub fn ignored_work(&self) -> Vec<String> {
        let (base, mut ignores) = (self.load().unwrap_or_else(|_| Snapshot::empty(&self.objects)), Ignores::default());
        let mut names = repository::untracked_and_ignored(&self.root);
        names.retain(|name| {
            let path = self.root.join(name.trim_end_matches('/'));
            let is_work = ignores.worth(&self.top, &path, path.is_dir()) != Worth::Bulk;
            is_work && !path.is_symlink() && !base.has_under(name)
        });
        names
    }

    /// What it shares with other copies stays.
    pub fn remove(&self) {
        let _ = fs::remove_file(&self.base);
        if let Err(error) = fs::remove_dir_all(&self.top) {
            tracing::debug!("a working copy was not removed: {error:#}");
        }
    }

    fn load(&self) -> anyhow::Result<Snapshot> {
        Snapshot::from_json(&fs::read_to_string(&self.base)?, &self.objects)
    }
}

/// The folders of installed packages that `copied` lacks. In a JavaScript workspace each member has its own.
fn packages_of(project: &Path, copied: &Snapshot) -> Vec<String> {
    let members =
        copied.names().filter_map(|name| Some(format!("{}/node_modules", name.strip_suffix("/package.json")?)));
    let names = PACKAGES.map(str::to_owned).into_iter().chain(members);
    names.filter(|name| project.join(name).is_dir() && !copied.has_under(name)).collect()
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
        copy.differences(&[copy.root().join("out/meant")])
            .unwrap()
            .changed
            .into_iter()
            .map(|difference| difference.name)
            .collect()
    }

    #[test]
    fn a_copy_has_what_the_user_sees_and_tells_only_its_own_work() {
        let folder = tempfile::tempdir().unwrap();
        // As in a home folder that is a repository of dotfiles.
        write(folder.path(), &[("data/.git/HEAD", ""), ("data/.gitignore", "*")]);
        write(folder.path(), &[("top/.git/HEAD", ""), ("top/.gitignore", "/d\n/app/out\nnode_modules/\n")]);
        let project = folder.path().join("top/app");
        let copy = WorkingCopy::new(&project, &folder.path().join("data"), "1");
        write(&project, &[("a", "a"), ("b", "b"), ("d/c", "c"), ("out/x", ""), ("secret", "")]);
        write(&project, &[("node_modules/m", "m"), ("ui/package.json", ""), ("ui/node_modules/n", "n")]);
        let project = Workspace::on_disk(&project, &[]);
        project.buffers().open(&project.resolve("a"), 1, "typed");
        let refresh = || copy.refresh(&project, &[], &|path| !path.ends_with("secret")).unwrap();
        let read = |name| fs::read_to_string(copy.root().join(name)).unwrap_or_default();

        refresh();
        assert_eq!(["a", "d/c", "node_modules/m", "ui/node_modules/n"].map(read), ["typed", "c", "m", "n"]);
        assert!(names(&copy).is_empty() && !copy.root().join("secret").exists() && !copy.root().join("out").exists());

        fs::remove_dir_all(copy.root().join("d")).unwrap();
        write(copy.root(), &[("b", "B"), ("d", "a file now"), ("out/built", ""), ("out/meant", "")]);
        write(project.root(), &[("later", "later")]);
        assert_eq!(names(&copy), ["b", "d", "d/c", "out/meant"]);
        copy.forget(&["d/c", "out/meant"]).unwrap();
        assert_eq!(names(&copy), ["b", "d"]);

        refresh();
        assert_eq!(["b", "d/c", "later"].map(read), ["b", "c", "later"]);
        assert!(names(&copy).is_empty());
    }

    #[test]
    fn ignored_files_that_agents_wrote_are_copied_but_packages_stay_shared() {
        let folder = tempfile::tempdir().unwrap();
        let project = folder.path().join("app");
        write(&project, &[(".git/HEAD", ""), (".gitignore", "notes/\nnode_modules/\n")]);
        write(
            &project,
            &[("notes/plan", "plan"), ("notes/diary", ""), ("node_modules/a", ""), ("node_modules/b", "b")],
        );
        let project = Workspace::on_disk(&project, &[]);
        let copy = WorkingCopy::new(project.root(), &folder.path().join("data"), "1");
        let written = ["notes/plan", "notes/deleted", "node_modules/a"].map(|name| project.resolve(name));

        copy.refresh(&project, &written, &|_| true).unwrap();
        let read = |name| fs::read_to_string(copy.root().join(name)).unwrap();
        assert_eq!(["notes/plan", "node_modules/b"].map(read), ["plan", "b"]);
        assert!(names(&copy).is_empty() && !copy.root().join("notes/diary").exists());

        write(copy.root(), &[("notes/plan", "better")]);
        assert_eq!(names(&copy), ["notes/plan"]);
    }
}
