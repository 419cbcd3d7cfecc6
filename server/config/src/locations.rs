//! Where a project, its user and pairls's own folders are.

use std::path::{Path, PathBuf};

use crate::{Environment, Folders};

#[derive(Debug, Clone)]
pub struct Locations {
    pub folders: Folders,
    pub environment: Environment,
    pub project: PathBuf,
}

impl Locations {
    pub fn user_file(&self) -> PathBuf {
        let commented = self.folders.config.join("config.jsonc");
        if commented.exists() { commented } else { self.folders.config.join("config.json") }
    }

    pub fn home(&self) -> PathBuf {
        self.environment.get("HOME").unwrap_or("/").into()
    }

    /// The user's own settings for this project. They are outside it, where neither a clone nor the agent can write.
    pub fn personal_file(&self) -> PathBuf {
        self.personal_file_of(&self.project)
    }

    pub(crate) fn personal_file_of(&self, folder: &Path) -> PathBuf {
        self.folders.config.join("projects").join(format!("{}.json", Folders::key_of(folder)))
    }

    /// As they are for a folder above the project.
    pub(crate) fn at(&self, folder: &Path) -> Self {
        Self { project: folder.to_owned(), ..self.clone() }
    }

    /// Where another agent keeps the user's files. An editor's start must not wait for a login shell to tell that.
    fn home_of(&self, variable: &str, usual: &str) -> PathBuf {
        self.environment.get_now(variable).map_or_else(|| self.home().join(usual), PathBuf::from)
    }

    pub fn claude_home(&self) -> PathBuf {
        self.home_of("CLAUDE_CONFIG_DIR", ".claude")
    }

    pub fn codex_home(&self) -> PathBuf {
        self.home_of("CODEX_HOME", ".codex")
    }
}
