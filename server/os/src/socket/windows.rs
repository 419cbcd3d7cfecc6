//! Connections between processes of this machine, over named pipes.

use std::{
    fs,
    hash::{BuildHasher, RandomState},
    io,
    os::windows::io::AsHandle,
    path::Path,
    time::Duration,
};

use tokio::{
    net::windows::named_pipe::{ClientOptions, NamedPipeClient, NamedPipeServer, ServerOptions},
    sync::Mutex,
};
use tokio_util::either::Either;
use windows_sys::Win32::Foundation::ERROR_PIPE_BUSY;

use crate::unchecked;

const NAME_START: &str = r"\\.\pipe\pairls-";
/// A listener takes one caller at a time.
const PAUSE_WHILE_BUSY: Duration = Duration::from_millis(10);
const ATTEMPTS: usize = 500;

pub type Stream = Either<NamedPipeServer, NamedPipeClient>;

pub struct Listener {
    name: String,
    /// The end that the next caller will get.
    next: Mutex<NamedPipeServer>,
}

impl Listener {
    /// Leaves a file at `path`, by which callers find it.
    pub fn bind(path: &Path) -> io::Result<Self> {
        // All users share the names of pipes, so nobody must be able to take this one first.
        let key = format!("{:016x}", RandomState::new().hash_one(path));
        let name = format!("{NAME_START}{key}");
        let next = ServerOptions::new().first_pipe_instance(true).create(&name)?.into();
        fs::write(path, key)?;
        Ok(Self { name, next })
    }

    pub async fn accept(&self) -> io::Result<Stream> {
        let mut next = self.next.lock().await;
        let connected = next.connect().await;
        let taken = std::mem::replace(&mut *next, ServerOptions::new().create(&self.name)?);
        connected.map(|()| Either::Left(taken))
    }
}

/// It is refused if the listener's process has gone.
pub async fn connect(path: &Path) -> io::Result<Stream> {
    let key = u64::from_str_radix(&fs::read_to_string(path)?, 16).map_err(io::Error::other)?;
    for _ in 0..ATTEMPTS {
        match ClientOptions::new().open(format!("{NAME_START}{key:016x}")) {
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY.cast_signed()) => {
                tokio::time::sleep(PAUSE_WHILE_BUSY).await;
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(io::ErrorKind::ConnectionRefused.into());
            }
            opened => return opened.map(Either::Right),
        }
    }
    Err(io::ErrorKind::TimedOut.into())
}

pub fn is_own_user(stream: &Stream) -> bool {
    let peer = match stream {
        Either::Left(server) => unchecked::client_of(server.as_handle()),
        Either::Right(client) => unchecked::server_of(client.as_handle()),
    };
    peer.and_then(|peer| Ok(unchecked::user_of(peer)? == unchecked::user_of(std::process::id())?)).unwrap_or(false)
}

/// There is no sandbox.
pub fn may_be_confined(_: &Stream) -> bool {
    false
}
