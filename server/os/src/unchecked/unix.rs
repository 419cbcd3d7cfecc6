//! What Linux and macOS share.

use std::{os::unix::process::CommandExt, process::Command};

/// Makes the terminal on a command's standard input its own, so that Ctrl-C and job control work there.
pub(crate) fn give_terminal(command: &mut Command) {
    let take = || {
        rustix::process::setsid()?;
        Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
    };
    // SAFETY: Between fork and exec it makes two system calls, and neither locks nor allocates.
    unsafe { command.pre_exec(take) };
}
