//! All that depends on the operating system. Other crates ask which one this is only for what is particular to their own job.
//!
//! It does not know what a file or a command is for, or whether it is allowed.

pub mod files;
pub mod jail;
pub mod paths;
pub mod process;
#[cfg_attr(unix, path = "signals/unix.rs")]
#[cfg_attr(windows, path = "signals/windows.rs")]
pub mod signals;
#[cfg_attr(unix, path = "socket/unix.rs")]
#[cfg_attr(windows, path = "socket/windows.rs")]
pub mod socket;
#[cfg_attr(unix, path = "terminal/unix.rs")]
#[cfg_attr(windows, path = "terminal/windows.rs")]
pub mod terminal;
mod unchecked;

/// As a model should be told it.
pub const NAME: &str = if cfg!(windows) { "windows, and commands run in Git Bash" } else { std::env::consts::OS };

/// Whether one watch covers a folder's whole tree. Such systems may also report changes out of order.
pub const WATCHES_TREES: bool = !cfg!(target_os = "linux");

/// Whether the sandbox can usually tell which files a command writes.
pub const REPORTS_WRITES: bool = cfg!(target_os = "linux");

/// Whether a login shell sets up the user's variables. On Windows the system does.
pub const HAS_LOGIN_SHELLS: bool = cfg!(unix);

/// Whether `sudo` can have another program ask for the password.
pub const HAS_ASKPASS: bool = cfg!(unix);

/// Where an administrator keeps the settings that bind every user.
pub const SYSTEM_SETTINGS: &str = if cfg!(windows) {
    r"C:\ProgramData"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support"
} else {
    "/etc"
};
