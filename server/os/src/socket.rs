//! Connections between processes of this machine, by a path.

pub use std::os::unix::net::UnixStream as BlockingStream;

pub use tokio::net::{UnixListener as Listener, UnixStream as Stream};

use crate::process::Sandbox;

pub fn is_own_user(stream: &Stream) -> bool {
    stream.peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw())
}

pub fn may_be_confined(stream: &Stream) -> bool {
    stream.peer_cred().ok().and_then(|peer| peer.pid()).is_some_and(Sandbox::may_hold)
}
