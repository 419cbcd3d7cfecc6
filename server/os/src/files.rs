//! Files' identity, modes, owners and locks.

pub mod lossless;
#[cfg_attr(unix, path = "files/unix.rs")]
#[cfg_attr(windows, path = "files/windows.rs")]
mod system;

use std::{
    fs::File,
    io,
    path::Path,
    time::{Duration, SystemTime},
};

pub use system::*;

/// A virus scanner or an indexer holds a file that has just changed for about this long.
const HOLD: Duration = Duration::from_millis(1500);
const PAUSE_WHILE_HELD: Duration = Duration::from_millis(20);

/// What tells, without reading a file, that it may have changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub inode: u64,
    pub bytes: u64,
    /// Except on Windows, no program can set this back, as it can the modification time.
    pub changed_ns: i64,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().as_ref().map(Self::from)
    }

    pub fn is_older_than(self, age: Duration) -> bool {
        SystemTime::UNIX_EPOCH + Duration::from_nanos(self.changed_ns.unsigned_abs()) + age < SystemTime::now()
    }
}

/// Whether an open file still has this name.
pub fn is_at(file: &File, path: &Path) -> bool {
    let own = file.try_clone().and_then(same_file::Handle::from_file);
    own.is_ok_and(|own| same_file::Handle::from_path(path).is_ok_and(|named| named == own))
}

/// Tries again for a moment while another program holds the file.
pub fn patiently<T>(attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    retrying(HOLD, is_held, attempt)
}

fn retrying<T>(
    patience: Duration,
    may_pass: fn(&io::Error) -> bool,
    mut attempt: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    for _ in 0..patience.as_millis() / PAUSE_WHILE_HELD.as_millis() {
        match attempt() {
            Err(error) if may_pass(&error) => std::thread::sleep(PAUSE_WHILE_HELD),
            ended => return ended,
        }
    }
    attempt()
}

/// A name for a folder that stays the same when it is renamed or moved on its disk, and is never another's.
pub fn identity(folder: &Path) -> Option<String> {
    let born = folder.metadata().ok()?.created().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    Some(format!("{}-{}", number_of(folder).ok()?, born.as_nanos()))
}
