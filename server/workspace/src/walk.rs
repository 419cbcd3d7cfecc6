//! Which files belong to the project: ignore rules, with or without git.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
};

use globset::GlobBuilder;
use ignore::{DirEntry, WalkBuilder};

use crate::{Workspace, tracked};

const MAX_ENTRIES_FOR_A_GLOB: usize = 100_000;

/// Whether a folder's ignore file is a device or a pipe. A clone can make it a link to one, which would never end.
pub fn has_endless_rules(folder: &Path) -> bool {
    [".gitignore", ".ignore", ".git/info/exclude"]
        .iter()
        .flat_map(|name| folder.join(name).metadata())
        .any(|found| !found.is_file() && !found.is_dir())
}

/// The paths that match a glob, by name, ignored or not. Links are followed, but never round in a circle.
pub fn matching(base: &Path, glob: &str) -> anyhow::Result<impl Iterator<Item = PathBuf> + use<>> {
    let parts: Vec<_> = glob.split_inclusive('/').collect();
    // A folder may really be called `[id]` or `{{name}}`.
    let is_plain =
        |end: &usize| !parts[*end].contains(['*', '?', '[', '{']) || base.join(parts[..=*end].concat()).exists();
    let (plain, wild) = parts.split_at((0..parts.len()).take_while(is_plain).count());
    let (start, rest) = (base.join(plain.concat()), wild.concat());
    let matcher = GlobBuilder::new(&rest).literal_separator(true).empty_alternates(true).build()?.compile_matcher();
    let mut builder = WalkBuilder::new(&start);
    builder.standard_filters(false).follow_links(true).sort_by_file_name(Ord::cmp);
    builder.max_depth((!rest.contains("**")).then_some(wild.len())).filter_entry(|entry| entry.file_name() != ".git");
    let paths = builder.build().take(MAX_ENTRIES_FOR_A_GLOB).flatten().map(DirEntry::into_path);
    Ok(paths.filter(move |path| path.strip_prefix(&start).is_ok_and(|rest| matcher.is_match(rest))))
}

pub(crate) fn ignore_rules(start: &Path) -> WalkBuilder {
    let mut builder = WalkBuilder::new(start);
    // In a repository the rules stop at its top, as git's do. Without one, `.gitignore` counts all the same.
    builder.hidden(false).require_git(start.ancestors().any(|folder| folder.join(".git").exists()));
    if start.ancestors().any(has_endless_rules) {
        builder.standard_filters(false);
    }
    builder
}

impl Workspace {
    /// What is under `start`, by name, less what is ignored. Links are listed and not followed.
    ///
    /// What git tracks is never ignored. If a rule names it, it comes last.
    pub fn walk(&self, start: &Path, max_depth: Option<usize>) -> impl Iterator<Item = DirEntry> + use<> {
        let (start, private) = (start.to_owned(), self.private_folders());
        let (mut unignored, mut seen, mut rest) = (self.walk_by(ignore_rules(&start), max_depth), HashSet::new(), None);
        std::iter::from_fn(move || match unignored.next() {
            Some(entry) => seen.insert(entry.path().to_owned()).then_some(entry),
            None => {
                rest.get_or_insert_with(|| tracked_but_unseen(&start, max_depth, &seen, &private).into_iter()).next()
            }
        })
    }

    /// The same, with what is ignored.
    pub fn walk_all(&self, start: &Path, max_depth: Option<usize>) -> impl Iterator<Item = DirEntry> + use<> {
        let mut builder = WalkBuilder::new(start);
        builder.standard_filters(false);
        self.walk_by(builder, max_depth)
    }

    fn walk_by(&self, mut builder: WalkBuilder, max_depth: Option<usize>) -> impl Iterator<Item = DirEntry> + use<> {
        let private = self.private_folders();
        let is_wanted = move |entry: &DirEntry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            entry.file_name() != ".git"
                && !private.iter().any(|folder| entry.path() == folder)
                && !(is_folder && has_endless_rules(entry.path()))
        };
        builder.max_depth(max_depth).sort_by_file_name(Ord::cmp).filter_entry(is_wanted).build().flatten()
    }

    fn private_folders(&self) -> Vec<PathBuf> {
        self.private
            .iter()
            .filter(|folder| self.is_private(folder) && !self.root.starts_with(folder))
            .cloned()
            .collect()
    }
}

fn tracked_but_unseen(
    start: &Path,
    max_depth: Option<usize>,
    seen: &HashSet<PathBuf>,
    private: &[PathBuf],
) -> Vec<DirEntry> {
    let (files, deepest) =
        (tracked::list(start).unwrap_or_default(), start.iter().count() + max_depth.unwrap_or(1 << 16));
    let unseen =
        files.iter().flat_map(|file| file.ancestors().take_while(|path| *path != start && !seen.contains(*path)));
    let unseen: BTreeSet<_> = unseen.filter(|path| path.iter().count() <= deepest).collect();
    let folders: BTreeSet<_> = unseen.iter().filter_map(|path| path.parent()).collect();
    // A folder may have become a link since, and lead anywhere.
    let is_reachable =
        |folder: &&Path| crate::resolve(folder) == *folder && !private.iter().any(|own| folder.starts_with(own));
    let entries = |folder| {
        WalkBuilder::new(folder).standard_filters(false).max_depth(Some(1)).sort_by_file_name(Ord::cmp).build()
    };
    folders
        .into_iter()
        .filter(is_reachable)
        .flat_map(entries)
        .flatten()
        .filter(|entry| unseen.contains(entry.path()))
        .collect()
}
