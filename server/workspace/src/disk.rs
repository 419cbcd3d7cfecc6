//! Reads and writes of single files that either succeed or leave things as they were.

use std::{
    fs::{self, OpenOptions},
    io::{self, ErrorKind, Write},
    path::Path,
};

pub use pairls_os::files::Stamp;
use pairls_os::files::{self, mode_of, patiently, set_mode, symlink, write_all_at};
use pairls_text::Node;
use tempfile::NamedTempFile;

/// The largest file that is read or changed.
pub const MAX_FILE_BYTES: u64 = 32 * 1024 * 1024;

/// A folder has one at most, since it is written under that folder's lock.
const DRAFT: &str = ".pairls-draft";

/// A regular file's bytes, or `None` if there is nothing at `path`.
pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let Some(found) = unless_absent(path.metadata())? else { return Ok(None) };
    if found.is_dir() {
        return Err(io::Error::other("it is a folder"));
    }
    // Opening a pipe would wait for ever.
    if !found.is_file() {
        return Err(io::Error::other("it is a pipe, socket or device, not a regular file"));
    }
    if found.len() > MAX_FILE_BYTES {
        return Err(io::Error::other(format!(
            "it has {} bytes, and the limit is {} MiB",
            found.len(),
            MAX_FILE_BYTES >> 20
        )));
    }
    unless_absent(patiently(|| fs::read(path)))
}

/// For a file that is optional, and that another program may have replaced with anything.
pub fn text(path: &Path) -> Option<String> {
    String::from_utf8(read(path).ok()??).ok()
}

/// What is at `path`, without following a link there.
pub fn node(path: &Path) -> io::Result<Option<Node>> {
    Ok(match unless_absent(path.symlink_metadata())? {
        None => None,
        Some(found) if found.is_dir() => Some(Node::Folder { mode: Some(mode_of(&found)) }),
        Some(found) if found.is_symlink() => Some(Node::Link { target: path.read_link()? }),
        Some(found) => read(path)?.map(|bytes| Node::File { bytes, mode: Some(mode_of(&found)) }),
    })
}

/// Keeps other pairls processes from changing the files beside `path`, until it is dropped.
///
/// `None` on a file system that has no locks.
pub(crate) fn lock_beside(path: &Path) -> io::Result<Option<fs::File>> {
    match path.parent().map(files::lock_folder) {
        Some(Err(error)) if error.kind() == io::ErrorKind::TimedOut => Err(error),
        locked => Ok(locked.and_then(Result::ok)),
    }
}

/// Removes the draft that a process which was killed may have left beside `path`.
pub fn sweep_beside(path: &Path) {
    if let Some(Ok(_lock)) = path.with_file_name(DRAFT).exists().then(|| lock_beside(path)) {
        let _ = fs::remove_file(path.with_file_name(DRAFT));
    }
}

/// Turns `old`, which the caller has just found at `path` while it held [`lock_beside`], into `new`.
pub(crate) fn swap(path: &Path, old: Option<&Node>, new: Option<&Node>) -> io::Result<()> {
    let change_mode = || {
        let mode = new.and_then(Node::mode).filter(|&mode| old.and_then(Node::mode) != Some(mode));
        mode.map_or(Ok(()), |mode| set_mode(path, mode))
    };
    match (old, new) {
        (None, None) => Ok(()),
        (None, Some(Node::File { bytes, mode })) => create(path, bytes, *mode),
        (None, Some(Node::Link { target })) => symlink(target, path),
        (None, Some(Node::Folder { .. })) => fs::create_dir(path).and_then(|()| change_mode()),
        (Some(Node::Folder { .. }), None) => fs::remove_dir(path),
        (Some(_), None) => files::remove(path),
        (Some(old), Some(new)) if old.has_content_of(new) => change_mode(),
        (Some(Node::File { bytes: before, .. }), Some(Node::File { bytes, .. })) => {
            replace(path, before, bytes).and_then(|()| change_mode())
        }
        (Some(_), Some(_)) => {
            swap(path, old, None)?;
            swap(path, None, new).inspect_err(|_| drop(swap(path, None, old)))
        }
    }
}

fn create(path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
    // The umask applies to the first mode, and not to one that is asked for.
    let mut draft = draft_beside(path, if mode.is_some() { 0o600 } else { 0o666 })?;
    draft.as_file_mut().write_all(bytes)?;
    if let Some(mode) = mode {
        set_mode(draft.path(), mode)?;
    }
    draft.persist_noclobber(path).map_err(|failure| failure.error)?;
    // On Windows that has made it writable again.
    mode.filter(|mode| mode & 0o200 == 0).map_or(Ok(()), |mode| set_mode(path, mode))
}

/// Renames a finished copy over the file, so that a crash cannot leave half of it, unless that would make it another
/// file to the system.
fn replace(path: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
    let found = path.metadata()?;
    let Some(mut draft) = twin(path) else { return overwrite(path, old, new) };
    draft.as_file_mut().write_all(new)?;
    draft.as_file().set_permissions(found.permissions())?;
    draft.as_file().sync_data()?;
    // Other programs take no lock, and syncing is slow.
    if read(path)?.as_deref() != Some(old) {
        return Err(io::Error::new(ErrorKind::Interrupted, "another program keeps changing it"));
    }
    match files::replace(path, &draft.into_temp_path()) {
        // As when it is mounted into a container, or open in another program on Windows.
        Err(error) if error.kind() == ErrorKind::ResourceBusy => overwrite(path, old, new),
        replaced => replaced,
    }
}

/// An empty file that could take the place of the one at `path` unnoticed.
fn twin(path: &Path) -> Option<NamedTempFile> {
    let draft = (!files::has_other_names(path)).then(|| draft_beside(path, 0o600))?.ok()?;
    files::imitate(path, draft.path()).then_some(draft)
}

fn overwrite(path: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
    let file = patiently(|| OpenOptions::new().write(true).open(path))?;
    // Grow the file first, so that a full disk shows before anything is lost.
    let (head, growth) = new.split_at(old.len().min(new.len()));
    let written = write_all_at(&file, growth, head.len() as u64).and_then(|()| write_all_at(&file, head, 0));
    written.and_then(|()| file.set_len(new.len() as u64)).inspect_err(|_| {
        let restored = file.set_len(old.len() as u64).and_then(|()| write_all_at(&file, old, 0));
        restored.unwrap_or_else(|error| tracing::error!("{} could not be put back: {error}", path.display()));
    })
}

fn draft_beside(path: &Path, mode: u32) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("/"));
    let _ = fs::remove_file(folder.join(DRAFT));
    tempfile::Builder::new().prefix(DRAFT).rand_bytes(0).make_in(folder, |draft| files::create_new(draft, mode))
}

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(path: &Path, text: &str) -> io::Result<()> {
        swap(path, node(path)?.as_ref(), Some(&Node::File { bytes: text.into(), mode: None }))
    }

    #[test]
    fn a_file_keeps_its_mode_and_its_hard_links() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link] = ["file", "link"].map(|name| folder.path().join(name));
        write(&file, "first").unwrap();
        set_mode(&file, 0o750).unwrap();
        write(&file, "second").unwrap();
        fs::hard_link(&file, &link).unwrap();
        for text in ["a much longer third", "4th"] {
            write(&file, text).unwrap();
            assert_eq!(node(&link).unwrap(), Some(Node::File { bytes: text.into(), mode: Some(0o750) }));
        }
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
