//! Where a project's store is.
//!
//! A small file names the store's folder. A damaged store is replaced by naming another, so that no process which still has
//! the old one open can write into the new.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::Context;
use pairls_os::files::create_private_folder;

use super::{Lock, Store, lock::LOCK};
use crate::Language;

/// Raise this when stored terms or records change their meaning. A changed query needs no raise.
const FORMAT: u32 = 3;
const UNUSED_LIFETIME: Duration = Duration::from_hours(30 * 24);
const POINTER: &str = "current";

pub(crate) struct Home(PathBuf);

impl Home {
    /// Releases that index differently keep apart, rather than rebuilding each other's work.
    pub(crate) fn new(cache: &Path, root: &Path) -> Self {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&FORMAT.to_le_bytes()).update(root.as_os_str().as_encoded_bytes());
        Language::all()
            .iter()
            .flat_map(|language| language.queries)
            .for_each(|query| _ = hasher.update(query.as_bytes()));
        Self(cache.join(&hasher.finalize().to_hex()[..24]))
    }

    /// The store's folder. It is made if there is none.
    pub(crate) fn current(&self) -> anyhow::Result<PathBuf> {
        self.named().map_or_else(|| self.replace(None), Ok)
    }

    /// Puts an empty store in the place of `old`, unless another process has just done that.
    pub(crate) fn replace(&self, old: Option<&Path>) -> anyhow::Result<PathBuf> {
        let replace = || {
            // The terms give away the code.
            create_private_folder(&self.0)?;
            let _lock = Lock::wait_in(&self.0)?;
            if let Some(newer) = self.named().filter(|named| Some(named.as_path()) != old) {
                return Ok(newer);
            }
            for entry in self.0.read_dir()?.flatten().filter(|entry| entry.file_name() != LOCK) {
                // A writer may still be adding to it. What stays goes the next time.
                let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
            }
            let folder = tempfile::Builder::new().prefix("store-").tempdir_in(&self.0)?;
            Store::create(folder.path())?;
            fs::write(self.0.join(POINTER), folder.path().file_name().unwrap_or_default().as_encoded_bytes())?;
            anyhow::Ok(folder.keep())
        };
        replace().with_context(|| format!("cannot make the code index in {}", self.0.display()))
    }

    /// Notes that this store is in use, and deletes those of other projects that have long not been.
    pub(crate) fn tidy(&self) -> io::Result<()> {
        File::create(self.0.join(LOCK))?.set_modified(SystemTime::now())?;
        for other in self.0.parent().unwrap_or(&self.0).read_dir()?.flatten() {
            let used = other.path().join(LOCK).metadata().and_then(|metadata| metadata.modified());
            if used.is_ok_and(|used| used.elapsed().is_ok_and(|unused| unused > UNUSED_LIFETIME)) {
                fs::remove_dir_all(other.path())?;
            }
        }
        Ok(())
    }

    fn named(&self) -> Option<PathBuf> {
        fs::read_to_string(self.0.join(POINTER)).ok().filter(|name| !name.is_empty()).map(|name| self.0.join(name))
    }
}
