//! Files' identity, modes and owners.

pub mod lossless;

use std::{
    ffi::OsStr,
    fs::{DirBuilder, File, Metadata, Permissions},
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt},
    },
    path::Path,
    time::{Duration, SystemTime},
};

use rustix::fs::{Access, access};

/// What tells, without reading a file, that it may have changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub inode: u64,
    pub bytes: u64,
    /// Unlike the modification time, no program can set this back.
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

impl From<&Metadata> for Stamp {
    fn from(found: &Metadata) -> Self {
        let changed_ns = found.ctime().saturating_mul(1_000_000_000).saturating_add(found.ctime_nsec());
        Self { inode: found.ino(), bytes: found.len(), changed_ns }
    }
}

/// The name that [`OsStr::as_encoded_bytes`] or another program gave these bytes for.
pub fn name_from_bytes(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}

/// The permission bits.
pub fn mode_of(found: &Metadata) -> u32 {
    found.mode() & 0o7777
}

pub fn permissions(mode: u32) -> Permissions {
    Permissions::from_mode(mode)
}

pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// With its parents. Only this user can enter those that it makes.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// If it is new, only this user can read it.
pub fn open_private_for_appending(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).mode(0o600).open(path)
}

pub fn has_other_names(found: &Metadata) -> bool {
    found.nlink() > 1
}

pub fn give_owner_of(model: &Metadata, file: &File) -> io::Result<()> {
    std::os::unix::fs::fchown(file, Some(model.uid()), Some(model.gid()))
}

/// The length of the list of a file's extended attributes.
pub fn attribute_bytes(path: &Path) -> usize {
    rustix::fs::listxattr(path, &mut [0_u8; 0]).unwrap_or(0)
}

pub fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(bytes, offset)
}

pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// On the disk that holds this folder.
pub fn free_bytes(folder: &Path) -> io::Result<u64> {
    let space = rustix::fs::statvfs(folder)?;
    Ok(space.f_bavail.saturating_mul(space.f_frsize))
}

pub fn is_writable(path: &Path) -> bool {
    access(path, Access::WRITE_OK).is_ok()
}

pub fn is_program(path: &Path) -> bool {
    path.is_file() && access(path, Access::EXEC_OK).is_ok()
}

/// Whether it is certain that no process has this regular file open for writing.
pub fn is_closed(path: &Path) -> bool {
    #[cfg(target_os = "linux")]
    return rustix::fs::open(
        path,
        rustix::fs::OFlags::NONBLOCK | rustix::fs::OFlags::CLOEXEC,
        rustix::fs::Mode::empty(),
    )
    .is_ok_and(|file| crate::unchecked::can_lease(std::os::fd::AsFd::as_fd(&file)));
    #[cfg(not(target_os = "linux"))]
    !path.exists()
}

/// A name for a folder that stays the same when it is renamed or moved on its disk, and is never another's.
pub fn identity(folder: &Path) -> Option<String> {
    let found = folder.metadata().ok()?;
    let born = found.created().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    Some(format!("{}-{}", found.ino(), born.as_nanos()))
}
