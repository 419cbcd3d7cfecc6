//! A lock on a folder, which the system drops if its process dies.

use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
};

pub(super) const LOCK: &str = "lock";

pub(crate) struct Lock(File);

impl Lock {
    pub(crate) fn wait_in(folder: &Path) -> io::Result<Self> {
        let file = File::create(folder.join(LOCK))?;
        file.lock().map(|()| Self(file))
    }

    /// `None` if it is held.
    pub(crate) fn try_in(folder: &Path) -> io::Result<Option<Self>> {
        let file = File::create(folder.join(LOCK))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Drop for Lock {
    // A child that is being started holds a copy of the descriptor, which would keep the lock.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
