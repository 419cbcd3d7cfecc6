//! The signals that ask pairls to stop.

use std::io;

use tokio::signal::unix::{Signal, SignalKind, signal};

/// From its making on, these no longer end the process.
pub struct StopSignals([Signal; 2]);

impl StopSignals {
    /// Ctrl-C, and a request to end.
    pub fn of_command_line() -> io::Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    /// The terminal's closing, and a request to end. Ctrl-C is a key there.
    pub fn of_full_screen() -> io::Result<Self> {
        Ok(Self([signal(SignalKind::hangup())?, signal(SignalKind::terminate())?]))
    }

    pub async fn next(&mut self) {
        let [first, second] = &mut self.0;
        tokio::select! { _ = first.recv() => {}, _ = second.recv() => {} }
    }
}

/// Has a write past the limit on a file's size fail, where it would otherwise end the process.
pub fn survive_file_size_limit() -> io::Result<()> {
    signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw())).map(drop)
}

/// Does what Ctrl-Z does, and returns once the shell has brought us back.
pub fn suspend() -> io::Result<()> {
    Ok(rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?)
}
