//! What pairls and a supervisor tell each other, as lines of JSON.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
};

use pairls_os::{
    files::lossless,
    jail::Walls,
    process::{Child, Program},
};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use crate::Protected;

/// A command, and all that it is allowed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Order {
    pub program: Program,
    pub walls: Walls,
    pub protected: Protected,
    pub network: Network,
    /// What a [`crate::Witness`] is made from.
    pub witness: Option<serde_json::Value>,
}

/// What becomes of an [`Order`].
pub struct Confined {
    pub child: Child,
    /// They come with the command's exit, unless its supervisor is killed.
    pub findings: oneshot::Receiver<Findings>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Network {
    /// This machine's.
    Open,
    /// This machine's, with each address put to the gate.
    Filtered,
    /// The chat's own loopback. Everything beyond it is put to the gate.
    Asking,
    /// The chat's own loopback, and nothing else.
    Closed,
}

impl Network {
    pub fn is_isolated(self) -> bool {
        matches!(self, Self::Asking | Self::Closed)
    }

    pub fn has_proxy(self) -> bool {
        matches!(self, Self::Filtered | Self::Asking)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Report {
    /// This and the next wait for a [`Verdict`] with their number.
    Listening(u64, Place),
    Wants(u64, Place),
    Notice(String),
    /// When the command exits, and again when its last descendant has.
    Found(Findings),
}

/// Where a connection leads.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Place {
    /// On loopback.
    Port(u16),
    Address(SocketAddr),
    /// With its device and inode.
    Socket(#[serde(with = "lossless")] PathBuf, (u64, u64)),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Verdict {
    /// One of this chat's commands listens there.
    Own,
    Allowed,
    Refused,
}

/// What a command tried that the sandbox did not let stand.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Findings {
    /// Protected files that it was kept from changing.
    #[serde(with = "lossless::list")]
    pub refused: Vec<PathBuf>,
    /// Hidden files that it tried to read or change.
    #[serde(with = "lossless::list")]
    pub wanted: Vec<PathBuf>,
    /// Whether it tried to reach another machine without the proxy.
    pub went_direct: bool,
    /// About protected files that changed all the same.
    pub remarks: Vec<String>,
}

impl Findings {
    const MAX_PATHS: usize = 20;

    pub(crate) fn add(list: &mut Vec<PathBuf>, path: &Path) {
        if list.len() < Self::MAX_PATHS && !list.iter().any(|known| known == path) {
            list.push(path.to_owned());
        }
    }

    /// For the user and the model alike.
    pub fn notices(&self) -> Vec<String> {
        let names: Vec<_> = self.refused.iter().map(|path| path.display().to_string()).collect();
        let refusal = (!names.is_empty()).then(|| {
            let names = names.join(", ");
            format!("the sandbox kept a command from changing {names}, which is protected")
        });
        refusal.into_iter().chain(self.remarks.clone()).collect()
    }
}

pub(crate) fn line(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
