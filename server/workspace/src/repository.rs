//! Where git keeps a project's data. It is read from files, since starting git would cost more than most commands.

use std::path::{Path, PathBuf};

use crate::{Workspace, disk};

pub struct Repository {
    /// The folder that holds `.git`.
    pub top: PathBuf,
    /// The data of this checkout. In a linked worktree or a submodule, `.git` is a file that names it.
    pub own: PathBuf,
    /// What all the repository's worktrees share.
    pub shared: PathBuf,
}

impl Workspace {
    /// For each root, the top of its repository, or else the root itself. The home folder is no repository's top.
    pub fn tops(&self) -> Vec<PathBuf> {
        let home = std::env::home_dir().map(|home| crate::resolve(&home));
        let top = |root: PathBuf| {
            let mut below_home = root.ancestors().take_while(|folder| Some(*folder) != home.as_deref());
            below_home.find(|folder| folder.join(".git").exists()).map(Path::to_owned).unwrap_or(root)
        };
        self.roots().into_iter().map(top).collect()
    }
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
