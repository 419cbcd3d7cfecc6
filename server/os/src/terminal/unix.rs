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

/// Nothing is read until a whole line is there, so a call that is dropped takes nothing from the next.
pub async fn next_line() -> Option<String> {
    let input = io::stdin().as_fd().try_clone_to_owned().and_then(Receiver::from_owned_fd_unchecked).ok()?;
    input.readable().await.ok()?;
    io::stdin().lines().next()?.ok()
}
