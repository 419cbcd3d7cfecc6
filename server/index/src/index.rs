//! Keeps the catalog, the store and the overlays in step, and lends queries a view of them.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    sync::{Arc, atomic::Ordering},
};

use anyhow::anyhow;
use foldhash::HashMap;
use pairls_protocol::index::IndexStatus;
use pairls_workspace::{MAX_ENTRIES, Watcher, Workspace};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    Filter, Language, MAX_FILE_BYTES, View,
    builder::Builder,
    catalog::{Catalog, File, Overlay},
    entry::without_lone_returns,
    store::{Home, Store},
};

/// A query indexes this much by itself, in memory, rather than wait for the store.
const MAX_OVERLAID_FILES: usize = 32;
const MAX_OVERLAID_BYTES: u64 = MAX_FILE_BYTES;
/// A language is common if one in this many of the parsed files is in it.
const COMMON_SHARE: usize = 20;
/// The limit for a folder that is no project.
const MAX_STRAY_FILES: usize = 10_000;
/// Besides a repository at or above the root.
const PROJECT_SIGNS: &str = ".gitignore .pairls .hg .jj .svn Cargo.toml package.json pyproject.toml setup.py go.mod \
                             pom.xml build.gradle build.gradle.kts CMakeLists.txt Makefile Gemfile composer.json";

pub struct Index {
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) home: Home,
    pub(crate) builder: Builder,
    cache: PathBuf,
    pub max_files: Option<usize>,
    /// Made at first use.
    state: Mutex<Option<State>>,
}

pub(crate) struct State {
    pub(crate) catalog: Catalog,
    pub(crate) store: Store,
    watcher: Watcher,
    buffer_changes: watch::Receiver<()>,
    max_files: usize,
}

impl Index {
    /// Touches no file. Without `max_files`, the limit depends on whether the root looks like a project.
    pub fn new(workspace: Arc<Workspace>, cache: &Path, max_files: Option<usize>) -> Arc<Self> {
        let cache = cache.join("index");
        let home = Home::new(&cache, workspace.root());
        Arc::new(Self { workspace, home, builder: Builder::default(), cache, max_files, state: Mutex::default() })
    }

    /// Answers from the files as they are now. After a large change it waits for the build while `keep_waiting` says
    /// so, and then answers from what there is; [`View::notices`] tells.
    pub fn query<Answer>(
        self: &Arc<Self>,
        filter: &Filter,
        keep_waiting: impl Fn() -> bool,
        ask: impl Fn(&View) -> anyhow::Result<Answer>,
    ) -> anyhow::Result<Answer> {
        let mut is_last_try = false;
        loop {
            let answer = self.fresh(|state| {
                if !state.overlay_the_missing(&self.workspace)? && !is_last_try {
                    return Ok(None);
                }
                let (segments, notices) = (state.store.segments()?, state.notices());
                ask(&View::new(&self.workspace, &state.catalog, &state.store, &segments, filter, notices)).map(Some)
            })?;
            match answer {
                Some(answer) => return Ok(answer),
                None => is_last_try = !(self.build(&keep_waiting)? && keep_waiting()),
            }
        }
    }

    pub fn status(&self) -> anyhow::Result<IndexStatus> {
        self.fresh(|state| {
            let (files, pending) =
                (state.catalog.files.len(), state.catalog.stale.len().saturating_sub(self.builder.in_batch()));
            let held_up = self.builder.is_held_up.load(Ordering::Relaxed) && pending > 0;
            let held_up = held_up.then(|| {
                format!("Another process is writing the index, and may be suspended. {pending} files wait for it.")
            });
            Ok(IndexStatus {
                files,
                pending,
                notices: state.limit_notices().into_iter().chain(held_up).collect(),
                ..state.store.summary()?
            })
        })
    }

    /// Wakes when a file may have changed. `None` if the system will not tell.
    pub fn alarm(&self) -> anyhow::Result<Option<watch::Receiver<()>>> {
        self.fresh(|state| Ok(state.watcher.alarm()))
    }

    /// Does now what would otherwise delay the first query, or the first after a save.
    pub fn warm_up(&self) -> anyhow::Result<()> {
        let counts = self.fresh(|state| {
            state.store.segments()?;
            state.catalog.modules();
            let mut counts = HashMap::<_, usize>::default();
            state
                .catalog
                .files
                .values()
                .filter_map(|file| file.language)
                .for_each(|language| *counts.entry(language.name).or_default() += 1);
            Ok(counts)
        })?;
        let common = counts.iter().filter(|(_, count)| *count * COMMON_SHARE >= counts.values().sum());
        common.filter_map(|(name, _)| Language::named(name)).for_each(|language| _ = language.query(false));
        Ok(())
    }

    /// Throws away what is stored.
    pub fn clear(&self) -> anyhow::Result<()> {
        self.home.replace(Some(&self.home.current()?)).map(drop)
    }

    /// Runs `work` on a state that is up to date. If the store proves damaged, it is replaced and `work` runs again.
    pub(crate) fn fresh<Done>(&self, work: impl Fn(&mut State) -> anyhow::Result<Done>) -> anyhow::Result<Done> {
        let attempt = |folder: &Path| {
            guarded(|| {
                let mut slot = self.state.lock();
                // After a failure the state stays dropped, so that nothing half done is believed.
                let mut state = slot.take().map_or_else(|| self.open(folder), Ok)?;
                state.refresh(&self.workspace, folder)?;
                let done = work(&mut state)?;
                *slot = Some(state);
                Ok(done)
            })
        };
        let folder = self.home.current()?;
        let again = |error| if is_passing(&error) { Err(error) } else { attempt(&self.home.replace(Some(&folder))?) };
        attempt(&folder).or_else(again).map_err(|error| self.failed(&error))
    }

    pub(crate) fn failed(&self, error: &anyhow::Error) -> anyhow::Error {
        anyhow!("the code index in {} failed: {error:#}", self.cache.display())
    }

    fn open(&self, folder: &Path) -> anyhow::Result<State> {
        let (store, root) = (Store::open(folder.to_owned())?, self.workspace.root());
        if let Err(error) = self.home.tidy() {
            tracing::debug!("old indexes were not removed: {error:#}");
        }
        let is_home = std::env::home_dir().is_some_and(|home| home.starts_with(root));
        let is_in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
        let is_project =
            !is_home && (is_in_repository || PROJECT_SIGNS.split(' ').any(|sign| root.join(sign).exists()));
        let max_files = self.max_files.unwrap_or(if is_project { MAX_ENTRIES } else { MAX_STRAY_FILES });
        let mut watcher = Watcher::new(Arc::clone(&self.workspace), &self.cache);
        // Folders and ignored files are entries too. A home's hidden folders hold keys and caches.
        (watcher.max_entries, watcher.ignores_hidden) = (max_files.saturating_mul(2), is_home);
        Ok(State {
            catalog: Catalog::default(),
            store,
            watcher,
            buffer_changes: self.workspace.buffers().watch(),
            max_files,
        })
    }
}

/// tantivy trusts its files, and can panic on damaged ones.
pub(crate) fn guarded<Done>(work: impl FnOnce() -> anyhow::Result<Done>) -> anyhow::Result<Done> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("internal error")))
}

/// Whether the cause is one that a new store would not cure, such as a full disk.
pub(crate) fn is_passing(error: &anyhow::Error) -> bool {
    use rusqlite::ErrorCode::{DatabaseBusy, DiskFull, OutOfMemory};
    let is_of_system =
        |error: &std::io::Error| error.raw_os_error().is_some() && error.kind() != std::io::ErrorKind::NotFound;
    error.chain().any(|cause| {
        let code = cause.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
        let in_tantivy = match cause.downcast_ref() {
            Some(tantivy::TantivyError::IoError(error)) => is_of_system(error),
            Some(tantivy::TantivyError::LockFailure(..)) => true,
            _ => false,
        };
        in_tantivy
            || matches!(code, Some(DiskFull | DatabaseBusy | OutOfMemory))
            || cause.downcast_ref().is_some_and(is_of_system)
    })
}

impl State {
    fn refresh(&mut self, workspace: &Workspace, folder: &Path) -> anyhow::Result<()> {
        if self.store.folder != folder {
            self.store = Store::open(folder.to_owned())?;
        }
        if self.store.reload()? {
            self.catalog.compare_with(&self.store.versions);
        }
        let has_typed = self.buffer_changes.has_changed().unwrap_or(false);
        self.buffer_changes.mark_unchanged();
        let scan = self.watcher.scan();
        let has_news = has_typed || !scan.places.is_empty();
        self.catalog.absorb(scan, workspace, &self.store.versions, self.max_files);
        if has_news {
            let unsaved = self.unsaved_buffers(workspace);
            self.catalog.lay_buffers(workspace, unsaved)?;
        }
        Ok(())
    }

    /// Paths and texts.
    fn unsaved_buffers(&mut self, workspace: &Workspace) -> Vec<(String, String)> {
        let buffers = workspace.buffers();
        let mut paths = buffers.paths();
        paths.retain(|path| {
            !self.watcher.ignores(path) && !self.catalog.unread.covers(path, false) && buffers.is_unsaved(path)
        });
        let with_text = |path: PathBuf| {
            let text = buffers.snapshot(&path)?.text;
            let text = (text.len_bytes() as u64 <= MAX_FILE_BYTES).then(|| without_lone_returns(text.to_string()));
            Some((pairls_os::paths::as_text(&path)?.into_owned(), text.unwrap_or_default()))
        };
        paths.into_iter().filter_map(with_text).collect()
    }

    /// Whether they were few enough.
    fn overlay_the_missing(&mut self, workspace: &Workspace) -> anyhow::Result<bool> {
        let missing: Vec<_> = self.catalog.missing().take(MAX_OVERLAID_FILES + 1).cloned().collect();
        if missing.len() > MAX_OVERLAID_FILES || missing.iter().map(File::cost).sum::<u64>() > MAX_OVERLAID_BYTES {
            return Ok(false);
        }
        for file in missing {
            self.catalog.overlays_mut().insert(file.key.id, Overlay::new(workspace, &file, None)?);
        }
        Ok(true)
    }

    fn notices(&self) -> Vec<String> {
        let (missing, files) = (self.catalog.missing().count(), self.catalog.files.len());
        let unfinished =
            (missing > 0).then(|| format!("The index is still being built, and lacks {missing} of {files} files."));
        unfinished.into_iter().chain(self.limit_notices()).collect()
    }

    fn limit_notices(&self) -> Vec<String> {
        let cut = self.catalog.is_cut.then(|| {
            let files = self.catalog.files.len();
            format!("Only the {files} files nearest the top are indexed. Start in a project's folder, or raise `codeindex.max_files`.")
        });
        let unwatched = self.watcher.alarm().is_none().then(|| {
            "Each query walks the project first, because the system's limit on file watches is used up (fs.inotify on Linux)."
                .to_owned()
        });
        cut.into_iter().chain(unwatched).collect()
    }
}
