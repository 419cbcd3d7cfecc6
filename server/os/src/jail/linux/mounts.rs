//! Covers files with stand-ins, and makes others read-only, for one program and what it starts.

use std::{
    fs::{self, File, FileTimes},
    io::{self, Write},
    os::{fd::AsRawFd, unix::fs::OpenOptionsExt},
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::Context;
use rustix::{
    fs::statvfs,
    mount::{MountFlags, MountPropagationFlags, mount, mount_bind, mount_bind_recursive, mount_change, mount_remount},
    thread::UnshareFlags,
};

use crate::{
    jail::{Hidden, Walls},
    unchecked,
};

/// The files that a program sees in place of hidden ones.
#[derive(Default)]
pub struct StandIns {
    files: Vec<(PathBuf, File)>,
    /// Taking mounts down is slow. While this is held, the program's exit does not wait for that.
    _namespace: Option<File>,
}

impl StandIns {
    /// The hidden files that the program has tried to read.
    pub fn were_read(&self) -> Vec<PathBuf> {
        let was_read =
            |file: &File| file.metadata().and_then(|found| found.accessed()).ok() != Some(SystemTime::UNIX_EPOCH);
        self.files.iter().filter(|(_, file)| was_read(file)).map(|(path, _)| path.clone()).collect()
    }
}

/// Gives this thread mounts of its own.
pub(super) fn detach() -> io::Result<()> {
    unchecked::unshare(UnshareFlags::NEWNS | UnshareFlags::FS)?;
    Ok(mount_change("/", MountPropagationFlags::REC | MountPropagationFlags::DOWNSTREAM)?)
}

pub(super) fn cover(walls: &Walls) -> anyhow::Result<StandIns> {
    detach().context("cannot make a mount namespace")?;
    let project = File::open(&walls.project).with_context(|| format!("cannot open {}", walls.project.display()))?;
    let reopen_project = |folder: &Path| -> io::Result<()> {
        if walls.project.starts_with(folder) {
            fs::create_dir_all(&walls.project)?;
            mount_bind_recursive(format!("/proc/thread-self/fd/{}", project.as_raw_fd()), &walls.project)?;
        }
        Ok(())
    };
    let cannot = |verb: &str, path: &Path| format!("cannot {verb} {}", path.display());
    mount("tmpfs", &walls.own_data, "tmpfs", MountFlags::STRICTATIME, Some(c"mode=700,size=16m"))
        .map_err(io::Error::from)
        .and_then(|()| reopen_project(&walls.own_data))
        .with_context(|| cannot("hide", &walls.own_data))?;

    let mut files = Vec::new();
    let (around, others): (Vec<_>, Vec<_>) =
        walls.hidden.iter().zip(0..).partition(|(hidden, _)| walls.project.starts_with(&hidden.path));
    for (hidden, number) in around {
        hide(hidden, &walls.own_data.join(format!(".{number}")))
            .and_then(|_| reopen_project(&hidden.path))
            .with_context(|| cannot("hide", &hidden.path))?;
    }
    for path in walls.read_only.iter().filter(|path| **path != walls.own_data) {
        unless_gone(make_read_only(path)).with_context(|| cannot("protect", path))?;
    }
    for (hidden, number) in others {
        let file = unless_gone(hide(hidden, &walls.own_data.join(format!(".{number}"))));
        let file = file.with_context(|| cannot("hide", &hidden.path))?.flatten();
        files.extend(file.map(|file| (hidden.path.clone(), file)));
    }
    Ok(StandIns { files, _namespace: File::open("/proc/thread-self/ns/mnt").ok() })
}

/// What is not there, or cannot be reached, needs no cover.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

fn hide(Hidden { path, stand_in }: &Hidden, place: &Path) -> io::Result<Option<File>> {
    let Ok(found) = path.metadata() else { return Ok(None) };
    let file = if found.is_dir() {
        fs::create_dir(place)?;
        None
    } else {
        let mut file = File::options().write(true).create_new(true).mode(0o400).open(place)?;
        file.write_all(stand_in.as_bytes())?;
        file.set_times(FileTimes::new().set_accessed(SystemTime::UNIX_EPOCH))?;
        Some(file)
    };
    mount_bind(place, path)?;
    Ok(file)
}

fn make_read_only(path: &Path) -> io::Result<()> {
    // In a user namespace, a mount must keep these.
    let locked = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    let kept = MountFlags::from_bits_truncate(statvfs(path)?.f_flag.bits() as _) & locked;
    mount_bind_recursive(path, path)?;
    Ok(mount_remount(path, kept | MountFlags::BIND | MountFlags::RDONLY, "")?)
}
