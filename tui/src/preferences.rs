//! What the interface remembers between runs. None of it is worth an error: what cannot be read starts afresh.

use std::{collections::BTreeMap, fs, io::Write, path::Path};

use serde::{Deserialize, Serialize};

use crate::render::Theme;

const MAX_HISTORY: usize = 200;
const MAX_REMEMBERED_BYTES: usize = 4_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Preferences {
    /// `None` follows the terminal, as far as that tells.
    pub(crate) is_light: Option<bool>,
    pub(crate) uses_mouse: bool,
    pub(crate) uses_scrollback: bool,
    pub(crate) uses_vim: bool,
    /// The action that the user has given to each key.
    pub(crate) keys: BTreeMap<String, String>,
    /// Whether thinking and tool calls start unfolded.
    pub(crate) is_detailed: bool,
    /// Sent messages, the oldest first.
    pub(crate) history: Vec<String>,
}

impl Default for Preferences {
    fn default() -> Self {
        Self {
            is_light: None,
            uses_mouse: true,
            uses_scrollback: false,
            uses_vim: false,
            keys: BTreeMap::new(),
            is_detailed: false,
            history: Vec::new(),
        }
    }
}

impl Preferences {
    pub(crate) fn load(file: &Path) -> Self {
        fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    /// Keeps the messages that another terminal has added meanwhile.
    pub(crate) fn save(&self, file: &Path) -> anyhow::Result<()> {
        let mut merged = Self { history: Self::load(file).history, ..self.clone() };
        self.history.last().into_iter().for_each(|latest| merged.remember(latest));
        let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
        draft.write_all(&serde_json::to_vec(&merged)?)?;
        Ok(draft.persist(file).map(drop)?)
    }

    pub(crate) fn remember(&mut self, message: &str) {
        if message.len() <= MAX_REMEMBERED_BYTES {
            self.history.retain(|earlier| earlier != message);
            self.history.push(message.to_owned());
            self.history.drain(..self.history.len().saturating_sub(MAX_HISTORY));
        }
    }

    pub(crate) fn theme(&self) -> Theme {
        let variable = |name| std::env::var(name).unwrap_or_default();
        let has_light_background = || matches!(variable("COLORFGBG").rsplit(';').next(), Some("7" | "15"));
        match self.is_light.unwrap_or_else(has_light_background) {
            _ if !variable("NO_COLOR").is_empty() => Theme::PLAIN,
            true => Theme::LIGHT,
            false => Theme::DARK,
        }
    }
}
