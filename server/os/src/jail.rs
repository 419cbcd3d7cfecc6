//! The walls that the system can put around a program: namespaces, Landlock and seccomp on Linux, Seatbelt on macOS.
//! Windows has none.

mod access;
#[cfg(all(unix, any(test, not(target_os = "linux"))))]
mod seatbelt;
#[cfg(unix)]
#[cfg_attr(target_os = "linux", path = "jail/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "jail/macos.rs")]
mod system;

use std::path::{Path, PathBuf};

pub use access::{Access, Endpoint, Refusal};
use serde::{Deserialize, Serialize};
#[cfg(unix)]
pub use system::{Calls, Held, Jail, StandIns, is_listening, may_hold};

use crate::files::lossless;

/// Where a program may write, and what it may not see. All paths are resolved ones.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Walls {
    /// Files and folders. Those that do not exist when the program starts are left out.
    #[serde(with = "lossless::list")]
    pub writable: Vec<PathBuf>,
    /// Exceptions from `writable`.
    #[serde(with = "lossless::list")]
    pub read_only: Vec<PathBuf>,
    pub hidden: Vec<Hidden>,
    /// A hidden folder that must exist. What stands in for the other hidden files is kept in its place.
    #[serde(with = "lossless")]
    pub own_data: PathBuf,
    /// The folder that is worked in. It stays open even if it lies in a hidden one.
    #[serde(with = "lossless")]
    pub project: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hidden {
    #[serde(with = "lossless")]
    pub path: PathBuf,
    /// What a file seems to hold instead.
    pub stand_in: String,
}

/// How much of a sandbox this system gives.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Abilities {
    /// Without this there is no sandbox at all.
    pub limits_writes: bool,
    /// Whether it can hide a file, or keep it from changing, within a writable folder.
    pub covers_files: bool,
    /// Whether it tells of each change to a file beforehand.
    pub reports_files: bool,
    /// Whether a program can be kept to a proxy, with every other connection refused or reported.
    pub screens_network: bool,
    /// Why it is less than whole, in words for the user.
    pub shortfall: Option<String>,
}

/// What a supervisor wants to be told of, besides changes to files.
#[derive(Debug, Clone, Copy, Default)]
pub struct Interests {
    pub sockets: bool,
    /// The port of the proxy that the program is given.
    pub proxy_port: Option<u16>,
}

#[cfg(unix)]
pub struct Started {
    pub child: std::process::Child,
    /// `None` where the system cannot report them.
    pub calls: Option<Calls>,
    pub stand_ins: StandIns,
}

impl Walls {
    pub fn allows_writing(&self, path: &Path) -> bool {
        self.writable.iter().any(|place| path.starts_with(place))
    }

    /// The hidden file or folder that holds `path`.
    pub fn hiding<'a>(&'a self, path: &Path) -> Option<&'a Path> {
        let is_opened = |place: &Path| self.project.starts_with(place) && path.starts_with(&self.project);
        self.hidden_places().find(|place| path.starts_with(place) && !is_opened(place))
    }

    fn hidden_places(&self) -> impl Iterator<Item = &Path> {
        self.hidden.iter().map(|hidden| &*hidden.path).chain([&*self.own_data])
    }
}

impl Hidden {
    pub fn empty(path: PathBuf) -> Self {
        Self { path, stand_in: String::new() }
    }
}
