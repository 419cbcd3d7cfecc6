//! Tells people's files from those that tools make and can make again: installed packages, caches and build output.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::tracked::Tracked;

const NAMES: &str = ".git .hg .jj .svn .venv node_modules bower_components __pycache__ site-packages .tox .nox .gradle .next \
                     .nuxt .svelte-kit .turbo .parcel-cache .terraform .dart_tool .zig-cache .stack-work";
/// Tools leave one of these in such a folder.
const MARKS: [&str; 4] = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "conda-meta"];

/// These are build output where they are ignored, and may be sources where they are not.
const BUILT_FOLDERS: &str = "build _build dist out target bin obj vendor deps coverage htmlcov .cache venv DerivedData";
const BUILT_EXTENSIONS: &str = "o obj a lo la so dylib dll exe d gch pch pyc pyo class beam rlib tsbuildinfo gcda gcno";
/// Packages' caches, for a project that is the home folder.
const IN_HOME: &str = ".cache .npm .cargo .rustup .m2 .gradle .bun .yarn .nuget .local/share/pnpm go/pkg";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Worth {
    Source,
    /// Such as `.env` or a file of results: ignored, and perhaps the only copy.
    Ignored,
    Bulk,
}

/// Git's ignore rules for single paths. Each folder's are read when they are first needed.
#[derive(Default)]
pub struct Ignores {
    folders: HashMap<PathBuf, (Gitignore, Worth)>,
    tracked: Tracked,
}

impl Ignores {
    /// For a path under `top`, which need not exist. What git tracks is a source, wherever it lies.
    pub fn worth(&mut self, top: &Path, path: &Path, is_folder: bool) -> Worth {
        match self.guess(top, path, is_folder) {
            Worth::Bulk if self.tracked.holds(top, path) => Worth::Source,
            worth => worth,
        }
    }

    fn guess(&mut self, top: &Path, path: &Path, is_folder: bool) -> Worth {
        let Some(parent) = path.parent().filter(|_| path != top && path.starts_with(top)) else { return Worth::Source };
        let is_among =
            |names: &str, name: Option<&std::ffi::OsStr>| names.split(' ').any(|known| name == Some(known.as_ref()));
        let of_parent = self.of_folder(top, parent);
        let is_cache =
            || std::env::home_dir().is_some_and(|home| IN_HOME.split(' ').any(|name| home.join(name) == path));
        if of_parent == Worth::Bulk || (is_folder && (is_bulk(path) || is_cache()) && !self.tracked.holds(top, path)) {
            return Worth::Bulk;
        }
        let mut rulings = parent
            .ancestors()
            .map_while(|folder| self.folders.get(folder))
            .map(|(rules, _)| rules.matched(path, is_folder));
        match of_parent == Worth::Ignored
            || rulings.find(|ruling| !ruling.is_none()).is_some_and(|ruling| ruling.is_ignore())
        {
            false => Worth::Source,
            true if is_folder && is_among(BUILT_FOLDERS, path.file_name()) => Worth::Bulk,
            true if !is_folder && is_among(BUILT_EXTENSIONS, path.extension()) => Worth::Bulk,
            true => Worth::Ignored,
        }
    }

    /// To be called before `path` changes, since it may be what makes a folder bulk.
    pub fn reconsider(&mut self, top: &Path, path: &Path) {
        if let Some(folder) = path.parent().filter(|_| MARKS.iter().any(|mark| path.ends_with(mark)))
            && folder != top
            && !self.tracked.holds(top, folder)
        {
            self.folders.retain(|known, _| !known.starts_with(folder));
            self.folders.insert(folder.to_owned(), (Gitignore::empty(), Worth::Bulk));
        }
    }

    fn of_folder(&mut self, top: &Path, folder: &Path) -> Worth {
        if let Some((_, worth)) = self.folders.get(folder) {
            return *worth;
        }
        let (worth, mut rules) = (self.guess(top, folder, true), GitignoreBuilder::new(folder));
        let files = [".git/info/exclude", ".gitignore"].map(|name| folder.join(name));
        files.iter().filter(|file| worth == Worth::Source && file.is_file()).for_each(|file| drop(rules.add(file)));
        self.folders.insert(folder.to_owned(), (rules.build().unwrap_or_else(|_| Gitignore::empty()), worth));
        worth
    }
}

pub fn is_bulk(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default();
    NAMES.split(' ').any(|known| name == known)
        || (name == "target" && ["Cargo.toml", "pom.xml"].iter().any(|file| folder.with_file_name(file).exists()))
        || MARKS.iter().any(|mark| folder.join(mark).exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_tools_can_make_again_is_bulk() {
        let project = tempfile::tempdir().unwrap();
        std::fs::write(project.path().join(".gitignore"), "/dist\n*.o\n*.csv\ndata/\n!kept.csv").unwrap();
        let mut ignores = Ignores::default();
        let names = [
            (Worth::Source, "a.c build/make.sh kept.csv"),
            (Worth::Ignored, "a.csv data/deep/a.txt"),
            (Worth::Bulk, "a.o dist/a.js app/node_modules/a/index.js .git/index"),
        ];
        for (expected, name) in names.iter().flat_map(|(worth, names)| names.split(' ').map(move |name| (worth, name)))
        {
            assert_eq!(ignores.worth(project.path(), &project.path().join(name), false), *expected, "{name}");
        }
    }
}
