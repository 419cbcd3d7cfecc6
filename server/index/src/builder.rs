//! Writes stale files to the store, a batch at a time, on threads of its own.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use anyhow::anyhow;
use foldhash::HashSet;

use pairls_workspace::disk::Stamp;
use parking_lot::{Condvar, Mutex};

use crate::{
    Index, MAX_FILE_BYTES,
    catalog::File,
    index::{State, guarded, is_passing},
    store::{Batch, Lock},
};

/// For each thread. This is some seconds of work: what a crash loses, and how long another process waits.
const BATCH_BYTES: u64 = 24 * 1024 * 1024;
const MAX_BATCH_FILES: usize = 10_000;
const MAX_THREADS: usize = 8;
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

#[derive(Default)]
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
        run.failure.as_ref().map_or(Ok(!self.builder.is_stopped.load(Relaxed)), |failure| Err(anyhow!("{failure}")))
    }

    /// Ends a build soon, for good.
    pub fn stop(&self) {
        self.builder.is_stopped.store(true, Relaxed);
    }

    fn run_builder(&self) {
        // The user's typing and compiling come first. On Linux this holds for one thread and those that it starts.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::nice(5);
        let failure = self.store_all().err().map(|error| format!("{error:#}"));
        *self.builder.run.lock() = Run { is_running: false, failure };
        self.builder.ended.notify_all();
    }

    fn store_all(&self) -> anyhow::Result<()> {
        // A file that keeps changing gets one try, so that the build ends.
        let (mut tried, mut has_replaced) = (HashSet::default(), false);
        while !self.builder.is_stopped.load(Relaxed) {
            let (folder, plan) = self.fresh(|state| Ok((state.store.folder.clone(), self.plan(state, &tried)?)))?;
            if plan.files.is_empty() && plan.obsolete.is_empty() {
                break;
            }
            let Some(lock) = self.home.try_lock()? else {
                thread::sleep(4 * POLL);
                continue;
            };
            let written = guarded(|| self.write(&folder, lock, &plan));
            self.builder.in_batch.store(0, Relaxed);
            match written {
                Ok(()) => tried.extend(plan.files.iter().map(|file| file.key.id)),
                Err(error) if has_replaced || is_passing(&error) => return Err(self.failed(&error)),
                Err(_) => {
                    self.home.replace(Some(&folder))?;
                    (tried, has_replaced) = (HashSet::default(), true);
                }
            }
        }
        Ok(())
    }

    fn plan(&self, State { catalog, store, .. }: &State, tried: &HashSet<u64>) -> anyhow::Result<Plan> {
        let mut stale: Vec<_> = catalog.stale.difference(tried).filter_map(|id| catalog.files.get(id)).collect();

        stale.sort_by_key(|file| &file.path);
        let (mut plan, mut bytes) = (Plan::default(), 0);
        for file in stale.into_iter().take(MAX_BATCH_FILES) {
            bytes += file.stamp.map(|stamp| stamp.bytes).filter(|bytes| *bytes <= MAX_FILE_BYTES).unwrap_or(0);
            plan.files.push(file.clone());
            if bytes > BATCH_BYTES * threads() as u64 {
                break;
            }
        }
        for &id in store.versions.keys().filter(|id| catalog.files.get(id).is_none_or(|file| file.stamp.is_none())) {
            let path = store.path(id)?;
            // Another process may have more roots, or a higher limit.
            let is_ours = self.workspace.relative(Path::new(&path)).is_some() && !catalog.is_cut;
            plan.obsolete.extend((is_ours || !Path::new(&path).exists()).then_some(id));
        }
        Ok(plan)
    }

    fn write(&self, folder: &Path, lock: Lock, plan: &Plan) -> anyhow::Result<()> {
        thread::sleep(plan.files.iter().map(File::time_to_settle).max().unwrap_or_default());
        let (batch, next) = (Batch::begin(folder, lock, threads())?, AtomicUsize::new(0));
        plan.obsolete.iter().try_for_each(|&id| batch.remove(id))?;
        let work = || {
            while let Some(file) =
                plan.files.get(next.fetch_add(1, Relaxed)).filter(|_| !self.builder.is_stopped.load(Relaxed))
            {
                let text = file.read();
                // If it has changed again, the watcher will tell.
                if Stamp::of(file.as_path()) == file.stamp {
                    batch.put(file, &file.entry(&self.workspace, text.as_deref().map_err(|why| *why)))?;
                }
                self.builder.in_batch.fetch_add(1, Relaxed);
            }
            anyhow::Ok(())
        };
        thread::scope(|scope| {
            let workers: Vec<_> = (0..threads().min(plan.files.len())).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        batch.commit()
    }
}
