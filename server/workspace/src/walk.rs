//! Which files belong to the project: ignore rules, with or without git.

use std::path::Path;

use ignore::{DirEntry, WalkBuilder};

use crate::Workspace;

pub(crate) fn ignore_rules(start: &Path) -> WalkBuilder {
    let mut builder = WalkBuilder::new(start);
    // In a repository the rules stop at its top, as git's do. Without one, `.gitignore` counts all the same.
    builder.hidden(false).require_git(start.ancestors().any(|folder| folder.join(".git").exists()));
    builder
}

impl Workspace {
    /// What is under `start`, by name, less what is ignored. Links are listed and not followed.
    pub fn walk(&self, start: &Path, max_depth: Option<usize>) -> impl Iterator<Item = DirEntry> + use<> {
        let private: Vec<_> = self.private.iter().filter(|folder| self.is_private(folder)).cloned().collect();
        ignore_rules(start)
            .max_depth(max_depth)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(move |entry| {
                entry.file_name() != ".git" && !private.iter().any(|folder| entry.path() == folder)
            })
            .build()
            .flatten()
    }
}
