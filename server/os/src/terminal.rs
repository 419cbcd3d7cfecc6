//! The terminal on standard input, while it reads a line at a time.

use std::{io, os::fd::AsFd};

use rustix::termios::{LocalModes, OptionalActions, QueueSelector, Termios, tcflush, tcgetattr, tcsetattr};
use tokio::net::unix::pipe::Receiver;

/// What is typed is not shown until this is dropped.
pub struct HiddenInput(Termios);

impl HiddenInput {
    pub fn new() -> io::Result<Self> {
        let mut modes = tcgetattr(io::stdin())?;
        let hidden = Self(modes.clone());
        modes.local_modes.remove(LocalModes::ECHO);
        tcsetattr(io::stdin(), OptionalActions::Now, &modes)?;
        Ok(hidden)
    }
}

impl Drop for HiddenInput {
    fn drop(&mut self) {
        let _ = tcsetattr(io::stdin(), OptionalActions::Flush, &self.0);
    }
}

pub fn discard_typed() -> io::Result<()> {
    Ok(tcflush(io::stdin(), QueueSelector::IFlush)?)
}

/// Waits for a whole line, and reads none of it.
pub async fn until_line() -> io::Result<()> {
    Receiver::from_owned_fd_unchecked(io::stdin().as_fd().try_clone_to_owned()?)?.readable().await
}
