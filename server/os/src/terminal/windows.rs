//! The console on standard input, while it reads a line at a time.

use std::{io, os::windows::io::AsHandle};

use tokio::sync::{Mutex, oneshot};
use winapi_util::console::{mode, set_mode};
use windows_sys::Win32::System::Console::ENABLE_ECHO_INPUT;

/// A console's read cannot be called off, so the next question takes over that of one which was withdrawn.
static READING: Mutex<Option<oneshot::Receiver<Option<String>>>> = Mutex::const_new(None);

/// What is typed is not shown until this is dropped.
pub struct HiddenInput(u32);

impl HiddenInput {
    pub fn new() -> io::Result<Self> {
        let shown = mode(input())?;
        set_mode(input(), shown & !ENABLE_ECHO_INPUT).map(|()| Self(shown))
    }
}

impl Drop for HiddenInput {
    fn drop(&mut self) {
        let _ = set_mode(input(), self.0);
    }
}

fn input() -> winapi_util::HandleRef {
    winapi_util::HandleRef::stdin()
}

pub fn discard_typed() -> io::Result<()> {
    if let Ok(mut reading) = READING.try_lock() {
        reading.take_if(|line| !line.is_empty());
    }
    crate::unchecked::flush_console(io::stdin().as_handle())
}

pub async fn next_line() -> Option<String> {
    let mut reading = READING.lock().await;
    let line = reading.get_or_insert_with(|| {
        let (sender, line) = oneshot::channel();
        std::thread::spawn(|| sender.send(io::stdin().lines().next().and_then(Result::ok)));
        line
    });
    let line = line.await;
    *reading = None;
    line.ok()?
}
