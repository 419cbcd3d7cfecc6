//! Tells which unignored files may have changed: from the system's events where it has them, else by a walk.

mod events;

use std::{
    collections::BTreeSet,
    fs::Metadata,
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
    thread,
};

pub(crate) use events::Events;
use events::Subscription;
use ignore::IncrementalIgnore;
use pairls_os::WATCHES_TREES;
use tokio::sync::watch;

use crate::{
    Workspace,
    tracked::Tracked,
    walk::{has_endless_rules, ignore_rules},
};

/// A folder with more is more likely a disk than a project.
pub const MAX_ENTRIES: usize = 200_000;
const FOLDERS_AT_ONCE: usize = 32;
/// A change to one of these can change what counts anywhere below it.
const RULE_FILES: [&str; 3] = [".gitignore", ".ignore", ".aiignore"];

/// One reader's place in the changes. All of a workspace's watchers share one set of the system's watches.
pub struct Watcher {
    workspace: Arc<Workspace>,
    /// Empty until the first scan.
    rules: Vec<(PathBuf, IncrementalIgnore)>,
    tracked: Tracked,
    events: Option<Subscription>,
    /// A scan stops after this many files and folders. It takes the shallow ones first.
    pub max_entries: usize,
    /// Whether names that start with a dot count as ignored.
    pub ignores_hidden: bool,
}

/// What is now at and under some paths. Anything else there has gone, or is in an ignored folder.
pub struct Scan {
    pub places: Vec<PathBuf>,
    pub found: Vec<Found>,
    /// Whether the system named these places. If not, they are the roots, and most of what is found is unchanged.
    pub is_reported: bool,
    /// Whether there was more than [`Watcher::max_entries`].
    pub is_cut: bool,
}

pub struct Found {
    pub path: PathBuf,
    pub metadata: Metadata,
    /// An ignored folder is listed, but not entered or watched.
    pub is_ignored: bool,
}

impl Watcher {
    /// `scratch` is a folder of ours, outside the project.
    pub fn new(workspace: Arc<Workspace>, scratch: &Path) -> Self {
        Self::with_events(workspace, scratch, WATCHES_TREES)
    }

    /// For a reader that must know whether a change came before a scan or after it. Where events cannot tell, it walks.
    pub fn exact(workspace: Arc<Workspace>, scratch: &Path) -> Self {
        if WATCHES_TREES { Self::without_events(workspace) } else { Self::new(workspace, scratch) }
    }

    fn with_events(workspace: Arc<Workspace>, scratch: &Path, watches_trees: bool) -> Self {
        let events = Subscription::new(&workspace.events, scratch, watches_trees).ok();
        Self { events, ..Self::without_events(workspace) }
    }

    /// As when the system's limit on watches is used up.
    pub fn without_events(workspace: Arc<Workspace>) -> Self {
        Self {
            workspace,
            rules: Vec::new(),
            tracked: Tracked::default(),
            events: None,
            max_entries: MAX_ENTRIES,
            ignores_hidden: false,
        }
    }

    /// Wakes when a scan may find something. `None` if only a walk can tell.
    pub fn alarm(&self) -> Option<watch::Receiver<()>> {
        self.events.as_ref().map(Subscription::alarm)
    }

    /// Covers every change made before the call.
    pub fn scan(&mut self) -> Scan {
        let roots = self.workspace.roots();
        let has_same_roots = self.rules.iter().map(|(root, _)| root).eq(&roots);
        let changes_rules = |path: &PathBuf| RULE_FILES.iter().any(|name| path.ends_with(name));
        let reported = self.reported().filter(|paths| has_same_roots && !paths.iter().any(changes_rules));
        if reported.is_none() {
            self.events.take_if(|events| !events.watch_roots(&roots));
            self.tracked = Tracked::default();
            self.rules = roots
                .iter()
                .filter_map(|root| Some((root.clone(), ignore_rules(root).build_matchers().pop()?)))
                .collect();
        }
        let is_reported = reported.is_some();
        let mut places: Vec<_> = reported.unwrap_or_else(|| roots.into_iter().collect()).into_iter().collect();
        places.dedup_by(|inner, outer| inner.starts_with(outer));
        // A path that was reported may now lead through a link, or to a file whose name has changed its case.
        let reachable = places.iter().filter(|path| crate::paths::resolve_entry(path) == **path);
        let reachable: Vec<_> = reachable.filter(|path| !self.is_under_endless_rules(path)).collect();
        let starts: Vec<_> = reachable
            .into_iter()
            .filter_map(|path| Some(self.look_at(path.clone(), path.symlink_metadata().ok()?)))
            .collect();
        let (found, is_cut) = self.walk(starts);
        Scan { places, found, is_reported, is_cut }
    }

    /// A watch on a tree also reports what is in ignored folders.
    fn reported(&mut self) -> Option<BTreeSet<PathBuf>> {
        let mut paths = self.events.as_ref()?.take()?;
        if self.events.as_ref()?.watches_trees() {
            let roots = self.workspace.roots();
            let mut is_entered =
                |folder: &Path| roots.iter().any(|root| root == folder) || !self.ignores_entry(folder, true);
            paths.retain(|path| roots.contains(path) || path.parent().is_some_and(&mut is_entered));
        }
        Some(paths)
    }

    /// Whether a file at `path`, which need not exist, is or would be left out by the last scan's rules.
    pub fn ignores(&mut self, path: &Path) -> bool {
        self.ignores_entry(path, false)
    }

    fn ignores_entry(&mut self, path: &Path, is_folder: bool) -> bool {
        let is_in_hidden =
            self.workspace.relative(path).is_none_or(|inside| inside.iter().any(|name| self.hides(name)));
        is_in_hidden
            || self.workspace.is_private(path)
            || self.is_under_endless_rules(path)
            || self.rules_ignore(path, is_folder)
    }

    fn is_under_endless_rules(&self, path: &Path) -> bool {
        let depth = self.workspace.relative(path).map_or(0, |inside| inside.iter().count());
        path.ancestors().take(depth).skip(1).any(has_endless_rules)
    }

    fn walk(&mut self, mut found: Vec<Found>) -> (Vec<Found>, bool) {
        let mut level = 0..found.len();
        while !level.is_empty() {
            let entered = found[level.clone()].iter().filter(|found| found.metadata.is_dir() && !found.is_ignored);
            let folders: Vec<_> = entered.map(|folder| folder.path.clone()).collect();
            if !folders.is_empty() && !self.enter(&folders, &mut found) {
                return (found, true);
            }
            level = level.end..found.len();
        }
        (found, false)
    }

    /// Adds what is in `folders`, and returns whether all fitted. One thread lists while this one applies the rules.
    fn enter(&mut self, folders: &[PathBuf], found: &mut Vec<Found>) -> bool {
        let (mut events, room) = (self.events.take(), self.max_entries.saturating_sub(found.len()));
        let (sender, listed) = mpsc::sync_channel(1);
        let fits = thread::scope(|scope| {
            let events = &mut events;
            scope.spawn(move || {
                folders.chunks(FOLDERS_AT_ONCE).try_for_each(|some| {
                    // Watched before they are listed, so that a new file shows in one way or the other.
                    events.take_if(|events| !events.watch_folders(some));
                    let entries = some.iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
                    let entries = entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)));
                    sender.send(entries.take(room.saturating_add(1)).collect::<Vec<_>>()).ok()
                })
            });
            let mut entries = listed.into_iter().flatten();
            found.extend(entries.by_ref().take(room).map(|(path, metadata)| self.look_at(path, metadata)));
            entries.next().is_none()
        });
        self.events = events;
        fits
    }

    fn look_at(&mut self, path: PathBuf, metadata: Metadata) -> Found {
        let is_root = || self.rules.iter().any(|(root, _)| *root == path);
        let is_hidden = path.file_name().is_some_and(|name| self.hides(name)) && !is_root();
        let is_shut =
            metadata.is_dir() && (self.workspace.is_private(&path) || (has_endless_rules(&path) && !is_root()));
        let is_ignored = is_hidden || is_shut || self.rules_ignore(&path, metadata.is_dir());
        Found { path, metadata, is_ignored }
    }

    fn hides(&self, name: &std::ffi::OsStr) -> bool {
        name == ".git" || (self.ignores_hidden && name.as_encoded_bytes().starts_with(b"."))
    }

    fn rules_ignore(&mut self, path: &Path, is_folder: bool) -> bool {
        let mut in_roots =
            self.rules.iter_mut().filter_map(|(root, rules)| Some((path.strip_prefix(&*root).ok()?, root, rules)));
        in_roots.next().is_none_or(|(relative, root, rules)| {
            rules.matched(relative, is_folder).is_ignore() && !self.tracked.holds(root, path)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_watch_on_the_whole_tree_reports_nothing_from_ignored_folders() {
        let [project, scratch] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let workspace = Arc::new(Workspace::on_disk(project.path(), &[]));
        let write = |name: &str| {
            fs::create_dir_all(workspace.resolve(name).parent().unwrap()).unwrap();
            fs::write(workspace.resolve(name), "target/\n").unwrap();
        };
        let changing = ["target/deep/.gitignore", ".git/objects/a", "src/deep/a"];
        [".gitignore", "src/deep/b"].into_iter().chain(changing).for_each(write);
        let mut watcher = Watcher::with_events(Arc::clone(&workspace), scratch.path(), true);
        assert!(!watcher.scan().is_reported);
        // macOS may still report what came just before the watch.
        watcher.scan();

        changing.into_iter().for_each(write);
        let Scan { found, is_reported, .. } = watcher.scan();
        assert_eq!(found.iter().map(|found| workspace.show(&found.path)).collect::<Vec<_>>(), ["src/deep/a"]);
        assert!(is_reported);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn only_what_changed_and_is_not_ignored_is_looked_at() {
        let [project, scratch] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let workspace = Arc::new(Workspace::on_disk(project.path(), &[]));
        let write = |name: &str, text: &str| {
            fs::create_dir_all(workspace.resolve(name).parent().unwrap()).unwrap();
            fs::write(workspace.resolve(name), text).unwrap();
        };
        for name in [".gitignore", "old/a", "old/b", "target/a"] {
            write(name, "target/\n");
        }
        let mut watcher = Watcher::new(Arc::clone(&workspace), scratch.path());
        let mut scan = || {
            watcher
                .scan()
                .found
                .iter()
                .filter(|found| !found.is_ignored)
                .map(|found| workspace.show(&found.path))
                .collect::<BTreeSet<_>>()
        };
        assert_eq!(scan(), [".", ".gitignore", "old", "old/a", "old/b"].map(String::from).into());

        for name in ["old/a", "target/b", "new/deep/c", ".git/index"] {
            write(name, "changed");
        }
        assert_eq!(scan(), ["new", "new/deep", "new/deep/c", "old/a"].map(String::from).into());

        fs::rename(workspace.resolve("new"), workspace.resolve("moved")).unwrap();
        scan();
        write("moved/deep/c", "again");
        assert_eq!(scan(), ["moved/deep/c".to_owned()].into());
    }
}
