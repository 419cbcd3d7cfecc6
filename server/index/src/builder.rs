//! Writes stale files to the store, a batch at a time, on threads of its own.

use std::{
    path::Path,
    slice,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::anyhow;

use pairls_workspace::disk::Stamp;
use parking_lot::{Condvar, Mutex};

use crate::{
    Index,
    catalog::File,
    entry::Entry,
    index::{State, guarded, is_passing},
    store::Writer,
};

/// For each thread. This is some seconds of work: what a crash loses, and how often queries get more to see.
const BATCH_BYTES: u64 = 24 * 1024 * 1024;
/// Files go to the writer in parcels, so that a queue of some length takes a bounded amount of memory.
const PARCEL_BYTES: u64 = 128 * 1024;
/// For each thread. It is about what a thread parses during a commit.
const QUEUED_PARCELS: usize = 48;
const MAX_THREADS: usize = 8;
/// A writer that stores nothing for this long may be suspended, and is not waited for.
const STALL: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(50);

/// How many threads parse.
pub fn threads() -> usize {
    thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS)
}

#[derive(Default)]
pub(crate) struct Builder {
    run: Mutex<Run>,
    ended: Condvar,
    is_stopped: AtomicBool,
    /// Whether the last build gave up on another process.
    pub(crate) is_held_up: AtomicBool,
    in_batch: AtomicUsize,
}

impl Builder {
    /// How many files are done, and wait only for their batch's commit.
    pub(crate) fn in_batch(&self) -> usize {
        self.in_batch.load(Relaxed)
    }
}

#[derive(Default)]
struct Run {
    is_running: bool,
    failure: Option<String>,
}

struct Plan {
    files: Vec<File>,
    /// The ids of stored files that have gone.
    obsolete: Vec<u64>,
}

impl Index {
    /// Stores whatever is stale, and returns whether that was done before `keep_waiting` said no. The work goes on
    /// in either case.
    pub fn build(self: &Arc<Self>, keep_waiting: impl Fn() -> bool) -> anyhow::Result<bool> {
        let mut run = self.builder.run.lock();
        if !run.is_running {
            let index = Arc::clone(self);
            thread::Builder::new().name("index".to_owned()).spawn(move || index.run_builder())?;
            *run = Run { is_running: true, failure: None };
        }
        while self.builder.ended.wait_while_for(&mut run, |run| run.is_running, POLL).timed_out() {
            if !keep_waiting() {
                return Ok(false);
            }
        }
        let is_done = !self.builder.is_stopped.load(Relaxed) && !self.builder.is_held_up.load(Relaxed);
        run.failure.as_ref().map_or(Ok(is_done), |failure| Err(anyhow!("{failure}")))
    }

    /// Ends a build soon, for good.
    pub fn stop(&self) {
        self.builder.is_stopped.store(true, Relaxed);
    }

    fn run_builder(&self) {
        // The user's typing and compiling come first.
        pairls_os::process::lower_thread_priority()
            .unwrap_or_else(|error| tracing::debug!("the priority stays: {error}"));
        let attempt = || {
            let folder = self.home.current()?;
            let again = |error| {
                if is_passing(&error) {
                    Err(error)
                } else {
                    self.home.replace(Some(&folder)).and_then(|_| guarded(|| self.store_all()))
                }
            };
            guarded(|| self.store_all()).or_else(again)
        };
        let failure = attempt().err().map(|error| format!("{:#}", self.failed(&error)));
        self.builder.in_batch.store(0, Relaxed);
        *self.builder.run.lock() = Run { is_running: false, failure };
        self.builder.ended.notify_all();
    }

    /// The writer, and so the lock, is held only while there is something to write.
    fn store_all(&self) -> anyhow::Result<()> {
        let (mut fewest, mut since) = (usize::MAX, Instant::now());
        self.builder.is_held_up.store(false, Relaxed);
        while !self.builder.is_stopped.load(Relaxed) && !self.builder.is_held_up.load(Relaxed) {
            let (folder, plan) = self.fresh(|state| Ok((state.store.folder.clone(), self.plan(state)?)))?;
            if plan.files.is_empty() && plan.obsolete.is_empty() {
                break;
            }
            match Writer::open(&folder, threads())? {
                // Another writer may have finished just after the plan was made.
                Some(writer) => return self.write(writer, &self.fresh(|state| self.plan(state))?),
                None => thread::sleep(4 * POLL),
            }
            if plan.files.len() < fewest {
                (fewest, since) = (plan.files.len(), Instant::now());
            }
            self.builder.is_held_up.store(since.elapsed() > STALL, Relaxed);
        }
        Ok(())
    }

    fn plan(&self, State { catalog, store, .. }: &State) -> anyhow::Result<Plan> {
        let mut files: Vec<_> = catalog.stale.iter().filter_map(|id| catalog.files.get(id)).cloned().collect();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let mut obsolete = Vec::new();
        for &id in store.versions.keys().filter(|id| catalog.files.get(id).is_none_or(|file| file.stamp.is_none())) {
            let path = store.path(id)?;
            // Another process may have more roots, or a higher limit.
            let is_ours = self.workspace.relative(Path::new(&path)).is_some() && !catalog.is_cut;
            obsolete.extend((is_ours || !Path::new(&path).exists()).then_some(id));
        }
        Ok(Plan { files, obsolete })
    }

    /// Other threads parse while this one writes, and they go on while it commits.
    fn write(&self, mut writer: Writer, Plan { files, obsolete }: &Plan) -> anyhow::Result<()> {
        thread::sleep(files.iter().map(File::time_to_settle).max().unwrap_or_default());
        obsolete.iter().try_for_each(|&id| writer.remove(id))?;
        let (waiting, (sender, parcels)) = (Mutex::new(files.iter()), mpsc::sync_channel(QUEUED_PARCELS * threads()));
        thread::scope(|scope| {
            for sender in std::iter::repeat_n(sender, threads().min(files.len())) {
                let mut parsed = std::iter::from_fn(|| self.parse_some(&waiting));
                scope.spawn(move || parsed.try_for_each(|parcel| sender.send(parcel).ok()));
            }
            let mut bytes = 0;
            for (file, entry) in parcels.into_iter().flatten() {
                writer.put(file, &entry)?;
                self.builder.in_batch.fetch_add(1, Relaxed);
                bytes += file.cost();
                if bytes > BATCH_BYTES * threads() as u64 {
                    writer.commit()?;
                    self.builder.in_batch.store(0, Relaxed);
                    bytes = 0;
                }
            }
            anyhow::Ok(())
        })?;
        writer.commit()?;
        self.builder.in_batch.store(0, Relaxed);
        writer.finish()
    }

    /// `None` when there is no more to do.
    fn parse_some<'a>(&self, waiting: &Mutex<slice::Iter<'a, File>>) -> Option<Vec<(&'a File, Entry)>> {
        let (mut parcel, mut bytes) = (Vec::new(), 0);
        while bytes < PARCEL_BYTES && !self.builder.is_stopped.load(Relaxed) {
            let Some(file) = waiting.lock().next() else { break };
            let text = file.read();
            // If it has changed again, the watcher will tell.
            if Stamp::of(file.as_path()) == file.stamp {
                parcel.push((file, file.entry(&self.workspace, text.as_deref().map_err(|why| *why))));
                bytes += file.cost();
            }
        }
        Some(parcel).filter(|parcel| !parcel.is_empty())
    }
}
