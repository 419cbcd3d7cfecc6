//! What a command wrote, as its supervisor records it. This is a stored format, since a crash leaves one behind.
//!
//! A journal is a file of entries, each a line of JSON, followed by a file's bytes where it has any. An entry is
//! written before the change that it is about, so a torn one at the end stands for nothing.

mod harvest;
mod recorder;

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

pub(crate) use harvest::{Harvest, Journals};
use pairls_os::files::lossless;
pub use recorder::Recorder;
use serde::{Deserialize, Serialize};

use crate::Author;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    /// The first, with where git's HEAD was.
    Opening { author: Author, head: String },
    /// What a path held when the command first touched it.
    Before {
        #[serde(with = "lossless")]
        path: PathBuf,
        state: State,
        is_ignored: bool,
    },
    /// What it held once the command had let go of it. `before` is the offset of that entry.
    After { before: u64, state: State },
    /// In place of `After`: another program replaced or deleted the file before the command had let go of it.
    Overtaken { before: u64 },
    Moved {
        #[serde(with = "lossless")]
        from: PathBuf,
        #[serde(with = "lossless")]
        to: PathBuf,
    },
    /// A change that undo cannot take back. With `is_loss`, what was there has not been kept.
    Gap {
        #[serde(with = "lossless")]
        path: PathBuf,
        reason: String,
        is_loss: bool,
    },
    /// pairls itself is writing these, and may leave a draft beside each.
    Drafts(#[serde(with = "lossless::list")] Vec<PathBuf>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Absent,
    File {
        mode: u32,
        bytes: u64,
    },
    Link(#[serde(with = "lossless")] PathBuf),
    Folder {
        mode: u32,
    },
    /// Too large, or no ordinary file.
    NotKept,
}

impl Entry {
    fn attached_bytes(&self) -> u64 {
        match self {
            Self::Before { state: State::File { bytes, .. }, .. }
            | Self::After { state: State::File { bytes, .. }, .. } => *bytes,
            _ => 0,
        }
    }
}

/// A journal that is being written. It is locked for as long as it is.
struct Writer {
    file: File,
    length: u64,
}

impl Writer {
    fn create(path: &Path, opening: &Entry) -> io::Result<Self> {
        pairls_os::files::create_private_folder(path.parent().unwrap_or(path))?;
        let mut writer = Self { file: pairls_os::files::open_private_for_appending(path)?, length: 0 };
        writer.file.lock()?;
        writer.add(opening, &[]).map(|_| writer)
    }

    /// Returns the entry's offset.
    fn add(&mut self, entry: &Entry, attached: &[u8]) -> io::Result<u64> {
        let bytes = [&serde_json::to_vec(entry)?, &b"\n"[..], attached].concat();
        self.file.write_all(&bytes).inspect_err(|_| drop(self.file.set_len(self.length)))?;
        self.length += bytes.len() as u64;
        Ok(self.length - bytes.len() as u64)
    }
}
