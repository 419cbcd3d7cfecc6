//! The little that is read from git: where HEAD is, and what a file holds there.

use std::{
    path::Path,
    process::{Command, Stdio},
};

use pairls_workspace::{Repository, Workspace, disk};

/// Differs whenever the commit that any root has checked out does. Empty without git.
pub(crate) fn head(workspace: &Workspace) -> String {
    workspace.roots().iter().filter_map(|root| commit_at(root)).collect::<Vec<_>>().join(" ")
}

/// Read from git's files, since this runs around every command and starting git would cost more than the rest.
fn commit_at(root: &Path) -> Option<String> {
    let line = |path: &Path| disk::text(path).map(|text| text.trim().to_owned());
    let Repository { own, shared, .. } = Repository::around(root)?;
    if shared.join("reftable").exists() {
        return Some(String::from_utf8(git(root, &["rev-parse", "--verify", "HEAD"])?).ok()?.trim().to_owned());
    }
    let head = line(&own.join("HEAD"))?;
    let Some(branch) = head.strip_prefix("ref: ") else { return Some(head) };
    line(&shared.join(branch)).or_else(|| {
        let packed = line(&shared.join("packed-refs"))?;
        packed
            .lines()
            .filter_map(|line| line.split_once(' '))
            .find(|(_, name)| *name == branch)
            .map(|(commit, _)| commit.to_owned())
    })
}

/// A file's bytes in the last commit, or `None` if it is not in it.
pub(crate) fn committed(path: &Path) -> Option<Vec<u8>> {
    let folder = path.ancestors().skip(1).find(|folder| folder.is_dir())?;
    git(
        folder,
        &["cat-file", "blob", &format!("HEAD:./{}", pairls_os::paths::slashed(path.strip_prefix(folder).ok()?))],
    )
}

pub(crate) fn git(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let mut command = Command::new("git");
    command
        .arg("-C")
        .arg(folder)
        .args(arguments)
        .env("GIT_NO_LAZY_FETCH", "1")
        .stdin(Stdio::null())
        .stderr(Stdio::null());
    command.output().ok().filter(|output| output.status.success()).map(|output| output.stdout)
}
