//! What a program in a jail is about to do.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
};

/// Paths are resolved as the call itself would resolve them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Access {
    /// Reported only where files cannot be hidden in another way.
    Read(PathBuf),
    /// Making a file, or changing its content.
    Write(PathBuf),
    ChangeMode(PathBuf),
    MakeFolder(PathBuf),
    /// `original` is the file that a hard link names.
    Link {
        path: PathBuf,
        original: Option<PathBuf>,
    },
    Remove(PathBuf),
    /// An exchange moves `to` to `from` as well.
    Rename {
        from: PathBuf,
        to: PathBuf,
        is_exchange: bool,
    },
    Connect(Endpoint),
    Listen(Endpoint),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Endpoint {
    Stream(SocketAddr),
    Datagram(SocketAddr),
    /// A Unix socket's file, with its device and inode.
    File(PathBuf, (u64, u64)),
    /// A Unix socket that has a name and no file. These do not leave a network namespace.
    Abstract(String),
    /// Such as netlink.
    Other,
}

/// Why a call fails, as the program is told it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    NotPermitted,
    NoSpace,
    Unreachable,
}

impl Access {
    /// The entries that it would change.
    pub fn changed(&self) -> Vec<&Path> {
        match self {
            Self::Write(path)
            | Self::ChangeMode(path)
            | Self::MakeFolder(path)
            | Self::Link { path, .. }
            | Self::Remove(path) => vec![path],
            Self::Rename { from, to, .. } => vec![from, to],
            Self::Read(_) | Self::Connect(_) | Self::Listen(_) => Vec::new(),
        }
    }
}
