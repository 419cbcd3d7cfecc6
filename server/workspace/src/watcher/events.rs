//! The system's file events, received once and handed to each subscriber.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::Duration,
};

use notify::{EventKindMask, PathOp, RecommendedWatcher, RecursiveMode, UpdatePathsError, Watcher as _};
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
    fn new(scratch: &Path) -> anyhow::Result<Self> {
        let (marker_folder, mailboxes) = (scratch.join("markers"), Arc::<Mutex<Vec<Weak<Mailbox>>>>::default());
        std::fs::create_dir_all(&marker_folder)?;
        let (markers, subscribed) = (marker_folder.clone(), Arc::clone(&mailboxes));
        let receive = move |event: notify::Result<notify::Event>| {
            subscribed
                .lock()
                .retain(|mailbox| mailbox.upgrade().inspect(|mailbox| mailbox.deliver(&event, &markers)).is_some());
        };
        // A write through a memory map shows only when its file is closed.
        let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        let mut watcher = RecommendedWatcher::new(receive, notify::Config::default().with_event_kinds(kinds))?;
        watcher.watch(&marker_folder, RecursiveMode::NonRecursive)?;
        Ok(Self { watcher: Mutex::new(watcher), mailboxes, marker_folder })
    }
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
    pub(super) fn new(shared: &Mutex<Weak<Events>>, scratch: &Path) -> anyhow::Result<Self> {
        let mut shared = shared.lock();
        let events = shared.upgrade().map_or_else(|| Events::new(scratch).map(Arc::new), Ok)?;
        *shared = Arc::downgrade(&events);
        let mailbox = Arc::default();
        events.mailboxes.lock().push(Arc::downgrade(&mailbox));
        Ok(Self { events, mailbox })
    }

    pub(super) fn alarm(&self) -> watch::Receiver<()> {
        self.mailbox.alarm.subscribe()
    }

    /// Whether events can still be relied on.
    pub(super) fn watch(&self, folders: &[PathBuf]) -> bool {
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
        // Events come in order, so once that of a file of our own is here, so are all earlier ones.
        self.mailbox.inbox.lock().is_flushing = true;
        let marker = NamedTempFile::new_in(&self.events.marker_folder).map(|file| file.path().to_owned());
        let mut inbox = self.mailbox.inbox.lock();
        let is_flushed = marker.is_ok_and(|marker| {
            let is_awaited = |inbox: &mut Inbox| !inbox.markers.contains(&marker) && !inbox.has_lost_some;
            !self.mailbox.marked.wait_while_for(&mut inbox, is_awaited, FLUSH_TIMEOUT).timed_out()
        });
        let Inbox { paths, has_lost_some, .. } = std::mem::take(&mut *inbox);
        (is_flushed && !has_lost_some).then_some(paths)
    }
}
