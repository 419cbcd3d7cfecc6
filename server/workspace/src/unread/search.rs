//! Finds a project's secret files, ignored or not. It is done before each command, so only folders that have changed
//! are listed again.

use std::{
    collections::{HashMap, VecDeque},
    path::{Path, PathBuf},
    time::Duration,
};

use super::{LIST, Unread, names};
use crate::{Workspace, disk::Stamp, is_bulk};

/// File systems keep coarse times, so a folder this fresh can change again without its stamp showing it.
const CLOCK_GRAIN: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct SecretFiles {
    folders: HashMap<PathBuf, Listing>,
    /// The `.aiignore` files that the listings were judged by.
    lists: Vec<(PathBuf, Option<Stamp>)>,
    rules: Vec<String>,
    /// Whether there were more folders than [`Self::MAX_FOLDERS`]. The nearest are looked at.
    pub is_cut: bool,
}

#[derive(Default)]
struct Listing {
    /// `None` if it must be listed again anyway.
    stamp: Option<Stamp>,
    is_under_a_list: bool,
    folders: Vec<PathBuf>,
    secrets: Vec<PathBuf>,
}

impl SecretFiles {
    pub const MAX_FOLDERS: usize = 20_000;

    /// Files, and folders that are covered whole. It also finds what `is_denied`, which changes only when `rules` do.
    pub fn find(&mut self, workspace: &Workspace, rules: &[String], is_denied: &dyn Fn(&Path) -> bool) -> Vec<PathBuf> {
        if self.rules != rules || self.lists.iter().any(|(list, stamp)| Stamp::of(list) != *stamp) {
            *self = Self { rules: rules.to_vec(), ..Self::default() };
        }
        let (unread, mut known, mut found) = (Unread::of(workspace), std::mem::take(&mut self.folders), Vec::new());
        let mut waiting: VecDeque<_> = workspace.tops().into_iter().map(|top| (top, false)).collect();
        while let Some((folder, is_under_a_list)) =
            waiting.pop_front().filter(|_| self.folders.len() < Self::MAX_FOLDERS)
        {
            let stamp = Stamp::of(&folder);
            let is_as_known =
                |listing: &Listing| listing.stamp == stamp && (listing.is_under_a_list || !is_under_a_list);
            let listing = known.remove(&folder).filter(is_as_known).unwrap_or_else(|| {
                let listing = self.list(&folder, is_under_a_list, &unread, workspace, is_denied);
                Listing { stamp: stamp.filter(|stamp| stamp.is_older_than(CLOCK_GRAIN)), ..listing }
            });
            waiting.extend(listing.folders.iter().map(|inner| (inner.clone(), listing.is_under_a_list)));
            found.extend(listing.secrets.iter().cloned());
            self.folders.insert(folder, listing);
        }
        self.is_cut = !waiting.is_empty();
        found.sort();
        found.dedup();
        found
    }

    fn list(
        &mut self,
        folder: &Path,
        is_under_a_list: bool,
        unread: &Unread,
        workspace: &Workspace,
        is_denied: &dyn Fn(&Path) -> bool,
    ) -> Listing {
        let entries: Vec<_> = folder.read_dir().into_iter().flatten().flatten().collect();
        let (list, has_list) = (folder.join(LIST), entries.iter().any(|entry| entry.file_name() == LIST));
        if has_list && self.lists.iter().all(|(known, _)| *known != list) {
            self.lists.push((list.clone(), Stamp::of(&list)));
        }
        let mut listing = Listing { is_under_a_list: is_under_a_list || has_list, ..Listing::default() };
        for entry in entries {
            let (path, is_folder) = (entry.path(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
            if is_folder && (is_bulk(&path) || workspace.is_private(&path)) {
                continue;
            }
            let is_listed = listing.is_under_a_list && unread.covers(&path, is_folder);
            if is_listed || (!self.rules.is_empty() && is_denied(&path)) || (!is_folder && names::is_secret(&path)) {
                listing.secrets.push(path);
            } else if is_folder {
                listing.folders.push(path);
            }
        }
        listing
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn each_search_sees_the_files_and_the_lists_as_they_are_now() {
        let project = tempfile::tempdir().unwrap();
        let (workspace, mut files) = (Workspace::on_disk(project.path(), &[]), SecretFiles::default());
        let mut after_writing = |name: &str, text: &str| {
            fs::create_dir_all(workspace.resolve(name).parent().unwrap()).unwrap();
            fs::write(workspace.resolve(name), text).unwrap();
            files
                .find(&workspace, &[], &|_| false)
                .iter()
                .map(|path| workspace.show(path))
                .collect::<Vec<_>>()
                .join(" ")
        };
        assert_eq!(after_writing("node_modules/a/.env", ""), "");
        assert_eq!(after_writing("app/deep/.env", ""), "app/deep/.env");
        assert_eq!(after_writing("app/data/a.csv", ""), "app/deep/.env");
        assert_eq!(after_writing(".aiignore", "*.csv"), "app/data/a.csv app/deep/.env");
        assert_eq!(after_writing(".aiignore", "data/\n"), "app/data app/deep/.env");
    }
}
