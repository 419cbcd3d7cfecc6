//! Files on Windows. Each function is described beside its twin for Unix.
//!
//! A mode says only whether a file is read-only. What is in the user's profile is private already.

use std::{
    ffi::OsString,
    fs::{self, File, Metadata},
    io::{self, ErrorKind},
    os::windows::fs::{FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, symlink_dir, symlink_file},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use winapi_util::{Handle, file::Information};
use windows_sys::Win32::{
    Foundation::{ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION},
    Storage::FileSystem::{DELETE, FILE_FLAG_DELETE_ON_CLOSE, FILE_SHARE_READ},
};

use super::{Stamp, patiently, retrying};
use crate::unchecked;

const LOCK_PATIENCE: Duration = Duration::from_secs(60);

impl From<&Metadata> for Stamp {
    fn from(found: &Metadata) -> Self {
        let changed = found.modified().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        // A file's number cannot be had without opening it.
        let inode = found.creation_time();
        Self { inode, bytes: found.len(), changed_ns: changed.unwrap_or_default().as_nanos() as i64 }
    }
}

pub fn name_from_bytes(bytes: &[u8]) -> OsString {
    String::from_utf8_lossy(bytes).into_owned().into()
}

pub fn mode_of(found: &Metadata) -> u32 {
    match (found.is_dir(), found.permissions().readonly()) {
        (true, _) => 0o755,
        (false, true) => 0o444,
        (false, false) => 0o644,
    }
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = path.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    fs::set_permissions(path, permissions)
}

pub fn create_new(path: &Path, _mode: u32) -> io::Result<File> {
    File::create_new(path)
}

/// Most users may make no link but a junction.
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    let (target, link): (PathBuf, _) = (target.as_ref().components().collect(), link.as_ref());
    let folder = link.with_file_name(&target);
    if folder.is_dir() {
        symlink_dir(target, link).or_else(|_| junction::create(folder, link))
    } else {
        symlink_file(target, link)
    }
}

pub fn remove(path: &Path) -> io::Result<()> {
    let is_folder = path.symlink_metadata()?.file_type().is_symlink_dir();
    patiently(|| if is_folder { fs::remove_dir(path) } else { fs::remove_file(path) })
}

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

/// A file that is open only for appending could not be locked.
pub fn open_private_for_appending(path: &Path) -> io::Result<File> {
    File::options().create(true).read(true).append(true).open(path)
}

/// A folder cannot be locked, so a temporary file that only one can have open stands for it.
pub fn lock_folder(folder: &Path) -> io::Result<File> {
    let found = information(folder)?;
    let name = format!("pairls-{:x}-{:x}.lock", found.volume_serial_number(), found.file_index());
    let (path, mut options) = (std::env::temp_dir().join(name), File::options());
    options.write(true).create(true).share_mode(0).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    // Access is denied while the last holder's file is being deleted.
    let is_taken = |error: &io::Error| is_held(error) || error.kind() == ErrorKind::PermissionDenied;
    retrying(LOCK_PATIENCE, is_taken, || options.open(&path)).map_err(|error| match is_held(&error) {
        true => io::Error::new(ErrorKind::TimedOut, "another pairls is changing files in that folder"),
        false => error,
    })
}

pub fn has_other_names(path: &Path) -> bool {
    information(path).is_ok_and(|found| found.number_of_links() > 1)
}

/// [`replace`] does all that is needed.
pub fn imitate(_old: &Path, _new: &Path) -> bool {
    true
}

pub fn replace(old: &Path, new: &Path) -> io::Result<()> {
    // Asked first, since a replacement that fails can leave a temporary file behind.
    File::options().access_mode(DELETE).open(old).map_err(|error| io::Error::new(ErrorKind::ResourceBusy, error))?;
    // Only the form that the standard library gives may be longer than 260 characters.
    match unchecked::replace_file(&old.canonicalize()?, &new.canonicalize()?) {
        Ok(()) => Ok(()),
        // It can fail with the old file gone and the new one not yet in its place.
        Err(_) if !old.exists() => patiently(|| fs::rename(new, old)),
        Err(error) => Err(io::Error::new(ErrorKind::ResourceBusy, error)),
    }
}

pub fn replace_program(old: &Path, new: &Path, aside: &Path) -> io::Result<()> {
    patiently(|| fs::rename(old, aside))?;
    patiently(|| fs::rename(new, old)).inspect_err(|_| drop(fs::rename(aside, old)))
}

pub fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    repeat(bytes.len(), ErrorKind::UnexpectedEof, |done| file.seek_read(&mut bytes[done..], offset + done as u64))
}

pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    repeat(bytes.len(), ErrorKind::WriteZero, |done| file.seek_write(&bytes[done..], offset + done as u64))
}

fn repeat(length: usize, stuck: ErrorKind, mut step: impl FnMut(usize) -> io::Result<usize>) -> io::Result<()> {
    let mut done = 0;
    while done < length {
        done += Some(step(done)?).filter(|more| *more > 0).ok_or(stuck)?;
    }
    Ok(())
}

pub fn free_bytes(folder: &Path) -> io::Result<u64> {
    unchecked::free_bytes(folder)
}

pub fn is_writable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| mode_of(&found) & 0o200 != 0)
}

pub fn is_program(path: &Path) -> bool {
    which::which(path).is_ok()
}

pub fn is_closed(path: &Path) -> bool {
    File::options().read(true).share_mode(FILE_SHARE_READ).open(path).is_ok()
}

pub(super) fn is_held(error: &io::Error) -> bool {
    error
        .raw_os_error()
        .is_some_and(|code| matches!(code.cast_unsigned(), ERROR_SHARING_VIOLATION | ERROR_LOCK_VIOLATION))
}

pub(super) fn number_of(path: &Path) -> io::Result<u64> {
    Ok(information(path)?.file_index())
}

fn information(path: &Path) -> io::Result<Information> {
    winapi_util::file::information(Handle::from_path_any(path)?)
}
