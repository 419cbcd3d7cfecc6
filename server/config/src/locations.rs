//! Where a project, its user and pairls's own folders are.

use std::path::PathBuf;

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
        self.folders.config.join("projects").join(format!("{}.json", Folders::key_of(&self.project)))
    }
}
