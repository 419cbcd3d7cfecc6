//! Files on Linux and macOS.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, DirBuilder, File, Metadata, Permissions},
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt},
    },
    path::Path,
};

use rustix::fs::{Access, access};

use super::Stamp;

impl From<&Metadata> for Stamp {
    fn from(found: &Metadata) -> Self {
        let changed_ns = found.ctime().saturating_mul(1_000_000_000).saturating_add(found.ctime_nsec());
        Self { inode: found.ino(), bytes: found.len(), changed_ns }
    }
}

/// The name that [`OsStr::as_encoded_bytes`] or another program gave these bytes for.
pub fn name_from_bytes(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).into()
}

/// The permission bits.
pub fn mode_of(found: &Metadata) -> u32 {
    found.mode() & 0o7777
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// The umask applies to the mode.
pub fn create_new(path: &Path, mode: u32) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(mode).open(path)
}

pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// A file, or a link of any kind.
pub fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
}

/// With its parents. Only this user can enter those that it makes.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// If it is new, only this user can read it.
pub fn open_private_for_appending(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).mode(0o600).open(path)
}

/// Waits for any other holder. It is held until the file is closed, or its process ends.
pub fn lock_folder(folder: &Path) -> io::Result<File> {
    File::open(folder).and_then(|folder| folder.lock().map(|()| folder))
}

pub fn has_other_names(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.nlink() > 1)
}

/// Prepares `new` to take the place of `old`, and returns whether it could do so unnoticed.
pub fn imitate(old: &Path, new: &Path) -> bool {
    let attribute_bytes = |path| rustix::fs::listxattr(path, &mut [0_u8; 0]).unwrap_or(0);
    old.metadata().and_then(|old| std::os::unix::fs::chown(new, Some(old.uid()), Some(old.gid()))).is_ok()
        && attribute_bytes(old) == attribute_bytes(new)
}

/// Puts `new` in the place of `old` in one step. `ResourceBusy` means that `old` can only be written in place.
pub fn replace(old: &Path, new: &Path) -> io::Result<()> {
    fs::rename(new, old)
}

/// The same for a program that may be running. Where the old one cannot go yet, it is moved to `aside`.
pub fn replace_program(old: &Path, new: &Path, _aside: &Path) -> io::Result<()> {
    fs::rename(new, old)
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

/// An open file keeps nobody out here.
pub(super) fn is_held(_: &io::Error) -> bool {
    false
}

pub(super) fn number_of(path: &Path) -> io::Result<u64> {
    Ok(path.metadata()?.ino())
}
