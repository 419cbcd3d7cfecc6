//! Where pairls keeps what is not in the project.

use std::path::{Path, PathBuf};

use anyhow::Context;
use etcetera::BaseStrategy;

#[derive(Debug, Clone)]
pub struct Folders {
    /// What the user writes.
    pub config: PathBuf,
    /// What pairls writes and must not lose.
    pub data: PathBuf,
    /// What can be made again.
    pub cache: PathBuf,
    /// What belongs to this machine alone, and is best left out of backups.
    pub state: PathBuf,
}

impl Folders {
    /// The same places on every system, so that one set of dotfiles serves them all.
    pub fn of_user() -> anyhow::Result<Self> {
        let base = etcetera::base_strategy::Xdg::new().context("cannot find your home folder; set HOME")?;
        let state = base.state_dir().unwrap_or_else(|| base.data_dir());
        let [config, data, cache, state] =
            [base.config_dir(), base.data_dir(), base.cache_dir(), state].map(|folder| folder.join("pairls"));
        Ok(Self { config, data, cache, state })
    }

    pub fn under(root: &Path) -> Self {
        Self {
            config: root.join("config"),
            data: root.join("data"),
            cache: root.join("cache"),
            state: root.join("state"),
        }
    }

    pub fn all(&self) -> [&Path; 4] {
        [&self.config, &self.data, &self.cache, &self.state]
    }

    /// A file name that stands for a project: readable, and different for each path.
    pub fn key_of(project: &Path) -> String {
        let name = project.file_name().unwrap_or_default().to_string_lossy();
        let name: String = name.chars().filter(|char| char.is_ascii_alphanumeric() || *char == '-').take(32).collect();
        format!("{name}-{}", &blake3::hash(project.as_os_str().as_encoded_bytes()).to_hex()[..16])
    }
}
