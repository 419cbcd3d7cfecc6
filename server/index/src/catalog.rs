//! The files that there are now, and which of them the store does not have as they are.

use pairls_os::paths::{as_text, slashed};
use std::{
    collections::BTreeMap,
    path::Path,
    sync::{Arc, OnceLock},
    time::{Duration, SystemTime},
};

use foldhash::{HashMap, HashSet};
use pairls_workspace::{Scan, Unread, Workspace, disk::Stamp};

use crate::{
    Language, MAX_FILE_BYTES,
    entry::{self, Entry},
    imports::Modules,
    segment::{Segment, StoredFile},
};

/// Within one tick of a file system's clock, a file can change again and keep its stamp.
const FINE_TICK: Duration = Duration::from_millis(25);
/// For one that keeps whole seconds.
const COARSE_TICK: Duration = Duration::from_secs(2);

const MIN_COST: u64 = 1024;

/// Hashes of a file's path and of its stamp.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Key {
    pub(crate) id: u64,
    pub(crate) version: u64,
}

#[derive(Clone)]
pub(crate) struct File {
    /// Absolute.
    pub(crate) path: Arc<str>,
    pub(crate) key: Key,
    /// `None` if it is only a buffer.
    pub(crate) stamp: Option<Stamp>,
    /// As far as its name tells.
    pub(crate) language: Option<&'static Language>,
}

/// A file as it is now, which hides whatever is stored of it.
pub(crate) struct Overlay {
    pub(crate) entry: Entry,
    pub(crate) segment: Segment,
    /// The text of an unsaved buffer.
    pub(crate) buffer: Option<String>,
    /// Whether a further change on disk is sure to show in the stamp.
    is_settled: bool,
}

#[derive(Default)]
pub(crate) struct Catalog {
    pub(crate) files: HashMap<u64, File>,
    pub(crate) ids: BTreeMap<Arc<str>, u64>,
    /// The files on disk whose present version is not stored.
    pub(crate) stale: HashSet<u64>,
    overlays: HashMap<u64, Overlay>,
    /// Whether there are more files than the limit let in.
    pub(crate) is_cut: bool,
    pub(crate) unread: Unread,
    modules: OnceLock<Modules>,
    /// Dropped at any change here or in the store.
    currency: OnceLock<Vec<Vec<bool>>>,
}

pub(crate) fn id_of(path: &str) -> u64 {
    hash(path.as_bytes())
}

fn hash(bytes: &[u8]) -> u64 {
    blake3::hash(bytes).as_bytes().first_chunk().copied().map_or(0, u64::from_le_bytes)
}

impl File {
    fn new(path: &str, stamp: Option<Stamp>) -> Self {
        let parts = stamp.map_or([0; 3], |stamp| [stamp.inode, stamp.bytes, stamp.changed_ns.cast_unsigned()]);
        let key = Key { id: id_of(path), version: hash(parts.map(u64::to_le_bytes).as_flattened()) };
        Self { path: path.into(), key, stamp, language: Language::of_name(path) }
    }

    pub(crate) fn as_path(&self) -> &Path {
        Path::new(&*self.path)
    }

    /// How long until a change would be sure to show in its stamp.
    pub(crate) fn time_to_settle(&self) -> Duration {
        let changed_ns = self.stamp.map_or(0, |stamp| stamp.changed_ns.unsigned_abs());
        let tick = if changed_ns.is_multiple_of(1_000_000_000) { COARSE_TICK } else { FINE_TICK };
        let settled = SystemTime::UNIX_EPOCH + Duration::from_nanos(changed_ns) + tick;
        // A time far ahead is another machine's clock, and waiting for it would tell nothing.
        settled.duration_since(SystemTime::now()).ok().filter(|left| *left <= 2 * tick).unwrap_or_default()
    }

    /// A measure of the work of indexing it, in bytes.
    pub(crate) fn cost(&self) -> u64 {
        MIN_COST + self.stamp.map(|stamp| stamp.bytes).filter(|bytes| *bytes <= MAX_FILE_BYTES).unwrap_or(0)
    }

    pub(crate) fn read(&self) -> Result<String, &'static str> {
        entry::read(self.as_path(), self.stamp.map_or(0, |stamp| stamp.bytes))
    }

    pub(crate) fn entry(&self, workspace: &Workspace, text: Result<&str, &'static str>) -> Entry {
        Entry::new(&self.path, &slashed(workspace.relative(self.as_path()).unwrap_or(self.as_path())), text)
    }
}

impl Overlay {
    pub(crate) fn new(workspace: &Workspace, file: &File, buffer: Option<String>) -> tantivy::Result<Self> {
        let is_settled = buffer.is_some() || file.time_to_settle().is_zero();
        let mut entry = match &buffer {
            Some(text) => file.entry(workspace, Ok(text)),
            None => file.entry(workspace, file.read().as_deref().map_err(|why| *why)),
        };
        let segment = Segment::of_file(file.key, entry.role, &std::mem::take(&mut entry.chunks))?;
        Ok(Self { entry, segment, buffer, is_settled })
    }
}

impl Catalog {
    /// `stored` has the version of each stored file.
    pub(crate) fn absorb(&mut self, scan: Scan, workspace: &Workspace, stored: &HashMap<u64, u64>, max_files: usize) {
        if !scan.is_reported {
            (self.unread, self.is_cut) = (Unread::of(workspace), false);
        }
        self.is_cut |= scan.is_cut;
        let mut gone: HashSet<_> = match scan.is_reported {
            true => {
                scan.places.iter().filter_map(|place| as_text(place)).flat_map(|place| self.under(&place)).collect()
            }
            false => self.files.keys().copied().collect(),
        };
        let found = scan
            .found
            .iter()
            .filter(|found| !found.is_ignored && found.metadata.is_file() && !self.unread.covers(&found.path, false));
        let files: Vec<_> = found
            .filter_map(|found| Some(File::new(&as_text(&found.path)?, Some(Stamp::from(&found.metadata)))))
            .collect();
        files.iter().for_each(|file| _ = gone.remove(&file.key.id));
        gone.into_iter().for_each(|id| self.remove(id));
        for file in files {
            let Key { id, version } = file.key;
            match self.files.get(&id) {
                Some(known) if known.key == file.key => continue,
                None if self.files.len() >= max_files => {
                    self.is_cut = true;
                    continue;
                }
                _ => self.insert(file),
            }
            if stored.get(&id) != Some(&version) {
                self.stale.insert(id);
            }
        }
        if self.overlays.values().any(|overlay| !overlay.is_settled) {
            self.overlays_mut().retain(|_, overlay| overlay.is_settled);
        }
    }

    /// After the store has changed.
    pub(crate) fn compare_with(&mut self, stored: &HashMap<u64, u64>) {
        let is_stale = |file: &&File| file.stamp.is_some() && stored.get(&file.key.id) != Some(&file.key.version);
        self.stale = self.files.values().filter(is_stale).map(|file| file.key.id).collect();
        self.overlays.retain(|id, overlay| overlay.buffer.is_some() || self.stale.contains(id));
        self.currency.take();
    }

    /// Lays these buffers over their files, and drops any others.
    pub(crate) fn lay_buffers(&mut self, workspace: &Workspace, buffers: Vec<(String, String)>) -> tantivy::Result<()> {
        let unsaved: HashSet<_> = buffers.iter().map(|(path, _)| id_of(path)).collect();
        let ended = self.overlays.iter().filter(|(id, overlay)| overlay.buffer.is_some() && !unsaved.contains(id));
        for id in ended.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.overlays_mut().remove(&id);
            if self.files.get(&id).is_some_and(|file| file.stamp.is_none()) {
                self.remove(id);
            }
        }
        for (path, text) in buffers {
            let id = id_of(&path);
            if !self.files.contains_key(&id) {
                self.insert(File::new(&path, None));
            }
            if self.overlays.get(&id).is_none_or(|overlay| overlay.buffer.as_ref() != Some(&text)) {
                let overlay = Overlay::new(workspace, &self.files[&id], Some(text))?;
                self.overlays_mut().insert(id, overlay);
            }
        }
        Ok(())
    }

    /// The files that a query would miss.
    pub(crate) fn missing(&self) -> impl Iterator<Item = &File> {
        self.stale.iter().filter(|id| !self.overlays.contains_key(id)).filter_map(|id| self.files.get(id))
    }

    pub(crate) fn overlays(&self) -> &HashMap<u64, Overlay> {
        &self.overlays
    }

    pub(crate) fn overlays_mut(&mut self) -> &mut HashMap<u64, Overlay> {
        self.currency.take();
        &mut self.overlays
    }

    /// For each file of the store's segments, whether it is the present version and nothing is laid over it.
    pub(crate) fn currency(&self, segments: &[Arc<Segment>]) -> &[Vec<bool>] {
        let is_current = |StoredFile { key, is_deleted, .. }: &StoredFile| {
            !is_deleted
                && self.files.get(&key.id).is_some_and(|file| file.key == *key)
                && !self.overlays.contains_key(&key.id)
        };
        self.currency
            .get_or_init(|| segments.iter().map(|segment| segment.files.iter().map(is_current).collect()).collect())
    }

    pub(crate) fn modules(&self) -> &Modules {
        self.modules.get_or_init(|| Modules::new(self.files.values()))
    }

    fn under(&self, place: &str) -> Vec<u64> {
        // `0` is the character after `/`.
        let inside = self.ids.range::<Arc<str>, _>(Arc::from(format!("{place}/"))..Arc::from(format!("{place}0")));
        self.ids.get(place).into_iter().chain(inside.map(|(_, id)| id)).copied().collect()
    }

    fn insert(&mut self, file: File) {
        let id = file.key.id;
        if self.ids.insert(Arc::clone(&file.path), id).is_none() {
            self.modules.get_mut().into_iter().for_each(|modules| modules.add(&file));
        }
        self.files.insert(id, file);
        self.stale.remove(&id);
        self.overlays_mut().remove(&id);
    }

    fn remove(&mut self, id: u64) {
        if let Some(file) = self.files.remove(&id) {
            self.ids.remove(&file.path);
            self.modules.get_mut().into_iter().for_each(|modules| modules.remove(&file));
        }
        self.stale.remove(&id);
        self.overlays_mut().remove(&id);
    }
}
