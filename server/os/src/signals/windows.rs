//! The console's events that ask pairls to stop.

use std::io;

use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, ctrl_break, ctrl_c, ctrl_close};

/// From its making on, these no longer end the process at once.
pub struct StopSignals {
    interrupt: Option<CtrlC>,
    pause: CtrlBreak,
    close: CtrlClose,
}

impl StopSignals {
    /// Ctrl-C, Ctrl-Break, and the console's closing.
    pub fn of_command_line() -> io::Result<Self> {
        Ok(Self { interrupt: Some(ctrl_c()?), ..Self::of_full_screen()? })
    }

    /// Ctrl-C is a key there.
    pub fn of_full_screen() -> io::Result<Self> {
        Ok(Self { interrupt: None, pause: ctrl_break()?, close: ctrl_close()? })
    }

    pub async fn next(&mut self) {
        tokio::select! {
            Some(()) = async { self.interrupt.as_mut()?.recv().await } => {}
            _ = self.pause.recv() => {}
            _ = self.close.recv() => {}
        }
    }
}

/// Windows has no such limit.
pub fn survive_file_size_limit() -> io::Result<()> {
    Ok(())
}

pub fn suspend() -> io::Result<()> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "Windows cannot suspend a program"))
}
