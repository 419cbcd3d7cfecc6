//! Processes on Windows, where each child has a job object. Each function is described beside its twin for Unix.

#[path = "windows/bash.rs"]
mod bash;
#[path = "windows/child.rs"]
mod child;

use std::{io, os::windows::process::CommandExt, path::PathBuf, process::Command};

pub use bash::find_bash;
pub use child::{Child, Conversation, Keyboard};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use super::Variables;
use crate::unchecked::{self, Job};

/// Git Bash has names of its own for some folders, such as `/tmp`.
pub const PRINT_DIRECTORY: &str = "builtin pwd -W";

/// It does without `env`, since starting a program takes this bash longer than most commands do.
pub const PRINT_EXPORTS: &str = concat!(
    r#"set +eu; for pairls_name in {a..z} {A..Z} _; do eval "set -- \"\${!$pairls_name@}\""; for pairls_name; do "#,
    r#"[[ ${!pairls_name@a} == *x* ]] && builtin printf "%s=%s\0" "$pairls_name" "${!pairls_name}"; done; done"#,
);

pub(super) const EDITOR: &str = "notepad";

/// Windows has no such limit.
pub fn raise_file_limit() {}

/// With `PATH` and `HOME` under the names that other systems give them.
pub fn variables() -> Variables {
    let home = std::env::home_dir().map(|home| ("HOME".into(), home.into()));
    let own = std::env::vars_os()
        .map(|(name, value)| (if name.eq_ignore_ascii_case("PATH") { "PATH".into() } else { name }, value));
    own.chain(home).collect()
}

pub fn find_sh() -> io::Result<PathBuf> {
    find_bash(&std::env::var("PATH").unwrap_or_default())
}

pub(super) fn set_apart(command: &mut Command) {
    command.creation_flags(CREATE_NO_WINDOW);
}

pub fn is_alive(id: u32) -> bool {
    unchecked::is_running(id)
}

pub fn parent_id() -> u32 {
    unchecked::parent_of(std::process::id()).unwrap_or(0)
}

/// No program treats an administrator as it does root.
pub fn is_root() -> bool {
    false
}

/// The threads that this one starts would not inherit it.
pub fn lower_thread_priority() -> io::Result<()> {
    Ok(())
}

pub fn limit_memory(bytes: u64) -> io::Result<()> {
    Job::new(bytes.try_into().ok())?.join()
}
