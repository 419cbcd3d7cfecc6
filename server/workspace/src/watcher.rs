//! Tells which unignored files may have changed: from the system's events where it has them, else by a walk.

use std::{
    collections::BTreeSet,
    fs::Metadata,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::ensure;
use ignore::IncrementalIgnore;
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::{Condvar, Mutex};
use tempfile::NamedTempFile;

use crate::{Workspace, walk::ignore_rules};

/// A folder with more is more likely a disk than a project.
const MAX_ENTRIES: usize = 200_000;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Watcher {
    workspace: Arc<Workspace>,
    /// Empty until the first scan.
    rules: Vec<(PathBuf, IncrementalIgnore)>,
    events: Option<Events>,
}

/// What is now at and under some paths. Anything else there has gone, or is in an ignored folder.
pub struct Scan {
    pub places: Vec<PathBuf>,
    pub found: Vec<Found>,
    /// Whether the system named these places. If not, they are the roots, and most of what is found is unchanged.
    pub is_reported: bool,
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
        // Elsewhere, watching folders one by one is slow, and events from two of them come in any order.
        let events = cfg!(target_os = "linux").then(|| Events::new(scratch).ok()).flatten();
        Self { workspace, rules: Vec::new(), events }
    }

    /// As when the system's limit on watches is used up.
    pub fn without_events(workspace: Arc<Workspace>) -> Self {
        Self { workspace, rules: Vec::new(), events: None }
    }

    /// Covers every change made before the call.
    pub fn scan(&mut self) -> anyhow::Result<Scan> {
        let roots = self.workspace.roots();
        let has_same_roots = self.rules.iter().map(|(root, _)| root).eq(&roots);
        let changes_rules = |path: &PathBuf| path.ends_with(".gitignore") || path.ends_with(".ignore");
        let reported = self
            .events
            .as_mut()
            .and_then(Events::take)
            .filter(|paths| has_same_roots && !paths.iter().any(changes_rules));
        if reported.is_none() {
            self.rules = roots
                .iter()
                .filter_map(|root| Some((root.clone(), ignore_rules(root).build_matchers().pop()?)))
                .collect();
        }
        let is_reported = reported.is_some();
        let mut places: Vec<_> = reported.unwrap_or_else(|| roots.into_iter().collect()).into_iter().collect();
        places.dedup_by(|inner, outer| inner.starts_with(outer));
        // Below a link, a path that was reported earlier is no longer in the project.
        let reachable =
            places.iter().filter(|path| path.parent().is_none_or(|folder| crate::resolve(folder) == folder));
        let found = self.walk(reachable.cloned().collect()).inspect_err(|_| self.rules.clear())?;
        Ok(Scan { places, found, is_reported })
    }

    fn walk(&mut self, mut pending: Vec<PathBuf>) -> anyhow::Result<Vec<Found>> {
        let mut found = Vec::new();
        while let Some(path) = pending.pop() {
            let Ok(metadata) = path.symlink_metadata() else { continue };
            let is_ignored = self.is_ignored(&path, metadata.is_dir());
            if metadata.is_dir() && !is_ignored {
                // Watched before it is listed, so that a new file shows in one way or the other.
                self.events.take_if(|events| !events.watch(&path));
                pending.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
            }
            found.push(Found { path, metadata, is_ignored });
            ensure!(found.len() <= MAX_ENTRIES, "the project has over {MAX_ENTRIES} files outside ignored folders");
        }
        Ok(found)
    }

    fn is_ignored(&mut self, path: &Path, is_folder: bool) -> bool {
        let mut in_roots =
            self.rules.iter_mut().filter_map(|(root, rules)| Some((path.strip_prefix(root).ok()?, rules)));
        let is_ignored = in_roots.next().is_none_or(|(relative, rules)| rules.matched(relative, is_folder).is_ignore());
        is_ignored || path.ends_with(".git") || self.workspace.is_private(path)
    }
}

struct Events {
    watcher: RecommendedWatcher,
    inbox: Arc<(Mutex<Inbox>, Condvar)>,
    /// Shared with other watchers.
    marker_folder: PathBuf,
}

#[derive(Default)]
struct Inbox {
    paths: BTreeSet<PathBuf>,
    has_lost_some: bool,
    markers: Vec<PathBuf>,
    /// Other watchers' markers are of no interest, so any are kept only while one of ours is awaited.
    is_flushing: bool,
}

impl Events {
    fn new(scratch: &Path) -> anyhow::Result<Self> {
        let (marker_folder, inbox) =
            (scratch.join("markers"), Arc::new((Mutex::new(Inbox::default()), Condvar::new())));
        std::fs::create_dir_all(&marker_folder)?;
        let (markers, shared) = (marker_folder.clone(), Arc::clone(&inbox));
        let receive = move |event: notify::Result<notify::Event>| {
            let mut inbox = shared.0.lock();
            inbox.has_lost_some |=
                event.as_ref().map_or(true, notify::Event::need_rescan) || inbox.paths.len() > MAX_ENTRIES;
            for path in event.into_iter().flat_map(|event| event.paths) {
                if path.starts_with(&markers) {
                    let is_flushing = inbox.is_flushing;
                    inbox.markers.extend(is_flushing.then_some(path));
                    shared.1.notify_all();
                } else if !inbox.has_lost_some {
                    inbox.paths.insert(path);
                }
            }
        };
        // A write through a memory map shows only when its file is closed.
        let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        let mut watcher = RecommendedWatcher::new(receive, notify::Config::default().with_event_kinds(kinds))?;
        watcher.watch(&marker_folder, RecursiveMode::NonRecursive)?;

        Ok(Self { watcher, inbox, marker_folder })
    }

    /// Whether events can still be relied on.
    fn watch(&mut self, folder: &Path) -> bool {
        self.watcher.watch(folder, RecursiveMode::NonRecursive).is_ok() || folder.read_dir().is_err()
    }

    /// The paths reported since the last call, or `None` if some were lost.
    fn take(&mut self) -> Option<BTreeSet<PathBuf>> {
        // Events come in order, so once that of a file of our own is here, so are all earlier ones.
        self.inbox.0.lock().is_flushing = true;
        let marker = NamedTempFile::new_in(&self.marker_folder).ok()?.path().to_owned();
        let mut inbox = self.inbox.0.lock();
        let wait = self.inbox.1.wait_while_for(
            &mut inbox,
            |inbox| !inbox.markers.contains(&marker) && !inbox.has_lost_some,
            FLUSH_TIMEOUT,
        );
        let Inbox { paths, has_lost_some, .. } = std::mem::take(&mut *inbox);
        (!wait.timed_out() && !has_lost_some).then_some(paths)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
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
                .unwrap()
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
