//! The system's file events, received once and handed to each subscriber.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::Duration,
};

use notify::{
    EventKind, EventKindMask, PathOp, RecommendedWatcher, RecursiveMode, UpdatePathsError, Watcher as _,
    event::ModifyKind,
};
use parking_lot::{Condvar, Mutex};
use tempfile::NamedTempFile;
use tokio::sync::watch;

use super::MAX_ENTRIES;

const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

/// Lives as long as it has a subscriber.
pub(crate) struct Events {
    watcher: Mutex<RecommendedWatcher>,
    mailboxes: Arc<Mutex<Vec<Weak<Mailbox>>>>,
    /// Shared with other processes.
    marker_folder: PathBuf,
    /// The roots that are watched with all below them. `None` where each folder has a watch of its own.
    trees: Option<Mutex<BTreeSet<PathBuf>>>,
}

pub(super) struct Subscription {
    events: Arc<Events>,
    mailbox: Arc<Mailbox>,
}

#[derive(Default)]
struct Mailbox {
    inbox: Mutex<Inbox>,
    marked: Condvar,
    alarm: watch::Sender<()>,
}

#[derive(Default)]
struct Inbox {
    paths: BTreeSet<PathBuf>,
    has_lost_some: bool,
    markers: Vec<PathBuf>,
    /// Others' markers are of no interest, so any are kept only while one of ours is awaited.
    is_flushing: bool,
}

impl Events {
    fn new(scratch: &Path, watches_trees: bool) -> anyhow::Result<Self> {
        let (marker_folder, mailboxes) =
            (crate::resolve(scratch).join("markers"), Arc::<Mutex<Vec<Weak<Mailbox>>>>::default());
        std::fs::create_dir_all(&marker_folder)?;
        let (markers, subscribed) = (marker_folder.clone(), Arc::clone(&mailboxes));
        let receive = move |event: notify::Result<notify::Event>| {
            if watches_trees && event.as_ref().is_ok_and(is_noise) {
                return;
            }
            subscribed
                .lock()
                .retain(|mailbox| mailbox.upgrade().inspect(|mailbox| mailbox.deliver(&event, &markers)).is_some());
        };
        // A write through a memory map shows only when its file is closed.
        let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        let mut watcher = RecommendedWatcher::new(
            receive,
            notify::Config::default().with_event_kinds(kinds).with_follow_symlinks(false),
        )?;
        watcher.watch(&marker_folder, RecursiveMode::NonRecursive)?;
        Ok(Self { watcher: Mutex::new(watcher), mailboxes, marker_folder, trees: watches_trees.then(Mutex::default) })
    }
}

/// What git does within its own folder, and Windows's note that something in a folder has changed.
fn is_noise(event: &notify::Event) -> bool {
    let is_touch = event.kind == EventKind::Modify(ModifyKind::Any);
    let is_gits = |path: &Path| path.ancestors().skip(1).any(|folder| folder.ends_with(".git"));
    !event.need_rescan() && event.paths.iter().all(|path| is_gits(path) || (is_touch && path.is_dir()))
}

impl Mailbox {
    fn deliver(&self, event: &notify::Result<notify::Event>, marker_folder: &Path) {
        let mut inbox = self.inbox.lock();
        inbox.has_lost_some |=
            event.as_ref().map_or(true, notify::Event::need_rescan) || inbox.paths.len() > MAX_ENTRIES;
        for path in event.iter().flat_map(|event| &event.paths) {
            if !path.starts_with(marker_folder) {
                if !inbox.has_lost_some {
                    inbox.paths.insert(path.clone());
                }
                self.alarm.send_replace(());
            } else if inbox.is_flushing {
                inbox.markers.push(path.clone());
            }
        }
        self.marked.notify_all();
    }
}

impl Subscription {
    pub(super) fn new(shared: &Mutex<Weak<Events>>, scratch: &Path, watches_trees: bool) -> anyhow::Result<Self> {
        let mut shared = shared.lock();
        let events = shared.upgrade().map_or_else(|| Events::new(scratch, watches_trees).map(Arc::new), Ok)?;
        *shared = Arc::downgrade(&events);
        let mailbox = Arc::default();
        events.mailboxes.lock().push(Arc::downgrade(&mailbox));
        Ok(Self { events, mailbox })
    }

    pub(super) fn alarm(&self) -> watch::Receiver<()> {
        self.mailbox.alarm.subscribe()
    }

    pub(super) fn watches_trees(&self) -> bool {
        self.events.trees.is_some()
    }

    /// This and the next return whether events can still be relied on.
    pub(super) fn watch_roots(&self, roots: &[PathBuf]) -> bool {
        let Some(mut trees) = self.events.trees.as_ref().map(Mutex::lock) else { return true };
        roots.iter().all(|root| {
            // macOS loses events while a watch is added, so none is added twice.
            trees.contains(root)
                || (self.events.watcher.lock().watch(root, RecursiveMode::Recursive).is_ok()
                    && trees.insert(root.clone()))
        })
    }

    pub(super) fn watch_folders(&self, folders: &[PathBuf]) -> bool {
        if self.watches_trees() {
            return true;
        }
        // Each call is a round trip to another thread, so they go together.
        let (mut watcher, mut rest) =
            (self.events.watcher.lock(), folders.iter().map(PathOp::watch_non_recursive).collect());
        while let Err(UpdatePathsError { origin, remaining, .. }) = watcher.update_paths(rest) {
            // A folder that has gone, or cannot be read, needs no watch.
            if origin.is_none_or(|failed| failed.as_path().read_dir().is_ok()) {
                return false;
            }
            rest = remaining;
        }
        true
    }

    /// The paths reported since the last call, or `None` if some were lost.
    pub(super) fn take(&self) -> Option<BTreeSet<PathBuf>> {
        // Each tree has a queue of its own, which may be one batch behind that of the marker.
        let is_flushed = (0..=usize::from(self.watches_trees())).all(|_| self.flush());
        let Inbox { paths, has_lost_some, .. } = std::mem::take(&mut *self.mailbox.inbox.lock());
        (is_flushed && !has_lost_some).then_some(paths)
    }

    /// Events come in order, so once that of a file of our own is here, so are all earlier ones.
    fn flush(&self) -> bool {
        self.mailbox.inbox.lock().is_flushing = true;
        NamedTempFile::new_in(&self.events.marker_folder).is_ok_and(|marker| {
            let is_awaited =
                |inbox: &mut Inbox| !inbox.markers.iter().any(|seen| seen == marker.path()) && !inbox.has_lost_some;
            !self.mailbox.marked.wait_while_for(&mut self.mailbox.inbox.lock(), is_awaited, FLUSH_TIMEOUT).timed_out()
        })
    }
}
