//! Gives a copy as much of a git repository as lets `git diff` and `git log` work in it. The project's is only read.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crate::git::git;

/// What the folders above a project say about it.
const FROM_ABOVE: [&str; 3] = [".gitignore", "AGENTS.md", "CLAUDE.md"];
/// How many names one command line takes.
const NAMES_AT_ONCE: usize = if cfg!(windows) { 100 } else { 1_000 };

fn top_of(project: &Path) -> &Path {
    project.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(project)
}

/// The project's path from the top of its repository, with a `/` after it. Empty at the top, or without git.
pub fn prefix_in_repository(project: &Path) -> String {
    project.strip_prefix(top_of(project)).into_iter().flatten().map(|part| format!("{}/", part.display())).collect()
}

fn listed(folder: &Path, arguments: &[&str]) -> Vec<String> {
    let names =
        git(folder, &[&["-c", "core.fsmonitor=false", "ls-files", "-z"], arguments].concat()).unwrap_or_default();
    String::from_utf8_lossy(&names).split_terminator('\0').map(str::to_owned).collect()
}

pub(super) fn tracked_though_ignored(project: &Path) -> Vec<PathBuf> {
    let has_git = top_of(project).join(".git").exists();
    let names = if has_git { listed(project, &["--cached", "--ignored", "--exclude-standard"]) } else { Vec::new() };
    names.iter().map(|name| project.join(name)).collect()
}

/// A folder that is ignored as a whole is one name.
pub(super) fn untracked_and_ignored(copy: &Path) -> Vec<String> {
    listed(copy, &["--others", "--ignored", "--exclude-standard", "--directory"])
}

/// `copy` stands for the repository's top. Even without git, this keeps out the ignore rules of the folders above it.
pub(super) fn imitate(project: &Path, copy: &Path, also_ignored: &[String]) -> io::Result<()> {
    let (own, top, prefix) = (copy.join(".git"), top_of(project), prefix_in_repository(project));
    let _ = fs::remove_dir_all(&own);
    ["info", "objects/info", "refs"].iter().try_for_each(|folder| fs::create_dir_all(own.join(folder)))?;
    for file in Path::new(&prefix).ancestors().skip(1).flat_map(|folder| FROM_ABOVE.map(|name| folder.join(name))) {
        let _ = top.join(&file).is_symlink() || fs::copy(top.join(&file), copy.join(&file)).is_ok();
    }
    let ignored: String = also_ignored.iter().map(|name| format!("\n/{prefix}{name}")).collect();
    fs::write(
        own.join("info/exclude"),
        pairls_workspace::disk::text(&top.join(".git/info/exclude")).unwrap_or_default() + &ignored,
    )?;

    if cfg!(windows) {
        // What `git init` would find out there.
        fs::write(own.join("config"), "[core]\nfilemode = false\nsymlinks = false\nignorecase = true\n")?;
    }

    let asked = top.join(".git").exists().then(|| git(top, &["rev-parse", "--git-common-dir", "HEAD"])).flatten();
    let answer = String::from_utf8(asked.unwrap_or_default()).unwrap_or_default();
    let Some((shared, commit)) = answer.split_once('\n').map(|(shared, commit)| (top.join(shared), commit)) else {
        return fs::write(own.join("HEAD"), "ref: refs/heads/main\n");
    };
    fs::write(own.join("HEAD"), commit)?;
    fs::write(own.join("objects/info/alternates"), shared.join("objects").as_os_str().as_encoded_bytes())?;
    let _ = fs::copy(shared.join("shallow"), own.join("shallow"));
    git(copy, &["--git-dir=.git", "read-tree", "--index-output=.git/index", "HEAD"]);
    // Or the rest of the repository would show as deleted.
    let outside =
        if prefix.is_empty() { Vec::new() } else { listed(copy, &["--", &format!(":(exclude,literal){prefix}")]) };
    for names in outside.chunks(NAMES_AT_ONCE) {
        let command = ["--git-dir=.git", "update-index", "--skip-worktree", "--"].into_iter();
        git(copy, &command.chain(names.iter().map(String::as_str)).collect::<Vec<_>>());
    }
    Ok(())
}
