//! Connections between processes of this machine.

pub use std::os::{fd::OwnedFd as Descriptor, unix::net::UnixStream as BlockingStream};
use std::{
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    net::TcpListener,
    os::fd::AsFd,
    path::Path,
};

use rustix::{
    cmsg_space,
    io::{FdFlags, fcntl_setfd},
    net::{
        RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
        Shutdown, recvmsg, sendmsg,
    },
};
use tokio::io::Interest;
use tokio::net::UnixListener;
pub use tokio::net::UnixStream as Stream;

const MAX_DESCRIPTORS: usize = 4;

pub struct Listener(UnixListener);

impl Listener {
    /// Leaves a file at `path`, by which callers find it.
    pub fn bind(path: &Path) -> io::Result<Self> {
        UnixListener::bind(path).map(Self)
    }

    pub async fn accept(&self) -> io::Result<Stream> {
        Ok(self.0.accept().await?.0)
    }
}

/// It is refused if the listener's process has gone.
pub async fn connect(path: &Path) -> io::Result<Stream> {
    Stream::connect(path).await
}

pub fn is_own_user(stream: &Stream) -> bool {
    stream.peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw())
}

/// A caller that cannot be identified may be.
pub fn may_be_confined(stream: &Stream) -> bool {
    stream.peer_cred().ok().and_then(|peer| peer.pid()).is_none_or(crate::jail::may_hold)
}

/// Our end, and the one for another process.
pub fn pair() -> io::Result<(Stream, Descriptor)> {
    let (ours, theirs) = BlockingStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((Stream::from_std(ours)?, theirs.into()))
}

/// For a helper, whose standard input is a socket.
pub fn standard_input() -> io::Result<BlockingStream> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// They travel with one byte.
pub fn send_descriptors(socket: &BlockingStream, descriptors: &[&Descriptor]) -> io::Result<()> {
    let descriptors: Vec<_> = descriptors.iter().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(&descriptors));
    Ok(sendmsg(socket, &[IoSlice::new(&[0])], &mut attached, SendFlags::empty()).map(drop)?)
}

/// None, once the other end has closed.
pub fn receive_descriptors(socket: impl AsFd) -> io::Result<Vec<Descriptor>> {
    let mut space = [MaybeUninit::uninit(); cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut attached, RecvFlags::empty())?;
    let Some(RecvAncillaryMessage::ScmRights(descriptors)) = attached.drain().next() else { return Ok(Vec::new()) };
    descriptors.map(|descriptor| Ok(fcntl_setfd(&descriptor, FdFlags::CLOEXEC).map(|()| descriptor)?)).collect()
}

pub async fn next_descriptors(socket: &Stream) -> io::Result<Vec<Descriptor>> {
    socket.async_io(Interest::READABLE, || receive_descriptors(socket)).await
}

/// Also wakes a thread that waits for a connection there.
pub fn stop_listening(listener: &TcpListener) {
    let _ = rustix::net::shutdown(listener, Shutdown::Both);
}
