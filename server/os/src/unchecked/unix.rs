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

/// A script's `&` and `nohup` make a program ignore signals, and all that it starts would inherit that.
pub(crate) fn heed_signals() {
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGTSTP] {
        // SAFETY: The default action runs none of our code.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}
