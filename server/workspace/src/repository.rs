//! Where git keeps a project's data. It is read from files, since starting git would cost more than most commands.

use std::path::{Path, PathBuf};

use crate::disk;

pub struct Repository {
    /// The folder that holds `.git`.
    pub top: PathBuf,
    /// The data of this checkout. In a linked worktree or a submodule, `.git` is a file that names it.
    pub own: PathBuf,
    /// What all the repository's worktrees share.
    pub shared: PathBuf,
}

impl Repository {
    pub fn around(folder: &Path) -> Option<Self> {
        let top = folder.ancestors().find(|folder| folder.join(".git").exists())?;
        let line = |file: PathBuf| disk::text(&file).map(|text| text.trim().to_owned());
        let own = top
            .join(line(top.join(".git")).as_deref().and_then(|text| text.strip_prefix("gitdir: ")).unwrap_or(".git"));
        let shared = line(own.join("commondir")).map_or_else(|| own.clone(), |path| own.join(path));
        Some(Self { top: top.to_owned(), own, shared })
    }
}
