//! All that depends on the operating system. No other crate asks which one this is.
//!
//! It does not know what a file or a command is for, or whether it is allowed.

pub mod files;
pub mod jail;
pub mod process;
pub mod signals;
pub mod socket;
pub mod terminal;
mod unchecked;

/// As a model should be told it.
pub const NAME: &str = std::env::consts::OS;

/// Whether the system reports changes to files promptly enough that a project need not be walked.
pub const HAS_FILE_EVENTS: bool = cfg!(target_os = "linux");

/// Whether the sandbox can usually tell which files a command writes.
pub const REPORTS_WRITES: bool = cfg!(target_os = "linux");

/// Where an administrator keeps the settings that bind every user.
pub const SYSTEM_SETTINGS: &str = if cfg!(target_os = "macos") { "/Library/Application Support" } else { "/etc" };
