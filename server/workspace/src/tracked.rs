//! Which files git tracks.

use std::{
    collections::{BTreeSet, HashMap},
    io::Read,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use pairls_os::files::name_from_bytes;

use crate::Repository;

/// Git is asked once for each top folder, when the answer is first needed.
#[derive(Default)]
pub(crate) struct Tracked {
    by_top: HashMap<PathBuf, BTreeSet<PathBuf>>,
}

impl Tracked {
    /// Whether `path` is a tracked file, or a folder with one in it.
    pub(crate) fn holds(&mut self, top: &Path, path: &Path) -> bool {
        if path.strip_prefix(top).is_ok_and(|inner| inner.iter().any(|name| name == ".git")) {
            return false;
        }
        let files = self.by_top.entry(top.to_owned()).or_insert_with(|| list(top).unwrap_or_default());
        files.range(path.to_owned()..).next().is_some_and(|file| file.starts_with(path))
    }
}

pub(crate) fn list(top: &Path) -> Option<BTreeSet<PathBuf>> {
    Repository::around(top)?;
    let mut git = Command::new("git");
    // A file monitor is a program that the repository's settings name.
    git.args(["-c", "core.fsmonitor=false", "ls-files", "-z"]).current_dir(top).env("GIT_NO_LAZY_FETCH", "1");
    let mut git = git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let mut listed = Vec::new();
    let read = git.stdout.take().map(|mut output| output.read_to_end(&mut listed));
    // A supervisor reaps all of its children, so the status may be gone.
    let _ = git.wait();
    read?.ok()?;
    Some(
        listed
            .split(|&byte| byte == 0)
            .filter(|name| !name.is_empty())
            .map(|name| top.join(name_from_bytes(name)))
            .collect(),
    )
}
