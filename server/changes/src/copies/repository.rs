//! Gives a copy as much of a git repository as lets `git diff` and `git log` work in it. The project's is only read.

use std::{fs, io, path::Path};

use crate::git::git;

/// Even without git, the folder keeps the ignore rules of the folders above the copy from applying to it.
pub(super) fn imitate(project: &Path, copy: &Path, also_ignored: &[&str]) -> io::Result<()> {
    let own = copy.join(".git");
    let _ = fs::remove_dir_all(&own);
    ["info", "objects/info", "refs"].iter().try_for_each(|folder| fs::create_dir_all(own.join(folder)))?;
    let top = project.ancestors().find(|folder| folder.join(".git").exists());
    let above = project.ancestors().skip(1).take_while(|folder| top.is_some_and(|top| folder.starts_with(top)));
    let lists = above.map(|folder| folder.join(".gitignore")).chain(top.map(|top| top.join(".git/info/exclude")));
    let ignored = lists.filter_map(|list| fs::read_to_string(list).ok());
    let ignored: Vec<_> = ignored.chain(also_ignored.iter().map(|name| format!("/{name}"))).collect();
    fs::write(own.join("info/exclude"), ignored.join("\n"))?;

    let asked = (top == Some(project)).then(|| git(project, &["rev-parse", "--git-common-dir", "HEAD"])).flatten();
    let answer = String::from_utf8(asked.unwrap_or_default()).unwrap_or_default();
    let Some((shared, commit)) = answer.split_once('\n').map(|(shared, commit)| (project.join(shared), commit)) else {
        return fs::write(own.join("HEAD"), "ref: refs/heads/main\n");
    };
    fs::write(own.join("HEAD"), commit)?;
    fs::write(own.join("objects/info/alternates"), shared.join("objects").as_os_str().as_encoded_bytes())?;
    let _ = fs::copy(shared.join("shallow"), own.join("shallow"));
    git(copy, &["--git-dir=.git", "read-tree", "--index-output=.git/index", "HEAD"]);
    Ok(())
}

/// The project's path from the top of its repository, with a `/` after it. Empty at the top, or without git.
pub fn prefix_in_repository(project: &Path) -> String {
    let top = project.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(project);
    project.strip_prefix(top).into_iter().flatten().map(|part| format!("{}/", part.display())).collect()
}
