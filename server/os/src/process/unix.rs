//! Processes on Linux and macOS, where a supervisor stands between pairls and each child.

#[path = "unix/child.rs"]
mod child;
#[path = "unix/supervisor.rs"]
mod supervisor;

use std::{
    io,
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Command, Stdio},
};

pub use child::{Child, Conversation, Ends, Keyboard};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
pub use supervisor::{Guardian, SUPERVISE, supervise};

use super::{Variables, find_program, own_binary};
use crate::socket::{BlockingStream, Descriptor};

/// Prints a bash's folder as the system names it, with a line break.
pub const PRINT_DIRECTORY: &str = r#"builtin printf "%s\n" "$PWD""#;

/// Prints its exports as `NAME=VALUE`, each with a NUL after it.
pub const PRINT_EXPORTS: &str = "command -p env -0";

pub(super) const EDITOR: &str = "vi";

/// Whether [`fork`] works. Elsewhere the system's own libraries do not survive it.
pub const FORKS: bool = cfg!(target_os = "linux");

/// Returns whether this is the child. It fails in a process with several threads.
///
/// Earlier children that have ended are reaped first, so the caller need never wait for one.
pub fn fork() -> io::Result<bool> {
    while let Ok(Some(_)) = rustix::process::wait(rustix::process::WaitOptions::NOHANG) {}
    #[cfg(target_os = "linux")]
    return Ok(crate::unchecked::fork()?.is_none());
    #[cfg(not(target_os = "linux"))]
    Err(io::ErrorKind::Unsupported.into())
}

/// Starts our own binary with no variables, and with a socket to us as its standard input.
pub fn start_helper(arguments: &[&str]) -> io::Result<BlockingStream> {
    let ((ours, theirs), mut command) = (BlockingStream::pair()?, Command::new(own_binary()?));
    command.args(arguments).env_clear().current_dir("/");
    let mut helper = command.stdin(Descriptor::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    std::thread::spawn(move || helper.wait());
    Ok(ours)
}

/// From here on, this process and its children can neither prompt on the user's terminal nor get its Ctrl-C.
pub fn leave_terminal() {
    let _ = rustix::process::setsid();
}

/// macOS starts a program with room for 256 open files, which a few servers and jobs use up.
pub fn raise_file_limit() {
    const WANTED: u64 = 1024;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < WANTED) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(maximum.unwrap_or(WANTED).min(WANTED)), maximum });
    }
}

/// This process's.
pub fn variables() -> Variables {
    std::env::vars_os().collect()
}

/// Looks in a list of folders such as `PATH` first.
pub fn find_bash(folders: &str) -> io::Result<PathBuf> {
    Ok(find_program("bash", folders).unwrap_or_else(|| "/bin/bash".into()))
}

/// The shell for short scripts of our own.
pub fn find_sh() -> io::Result<PathBuf> {
    Ok("/bin/sh".into())
}

/// Keeps our terminal's Ctrl-C from it.
pub(super) fn set_apart(command: &mut Command) {
    command.process_group(0);
}

pub fn is_alive(id: u32) -> bool {
    rustix::process::Pid::from_raw(id as i32).is_some_and(|id| rustix::process::test_kill_process(id).is_ok())
}

pub fn parent_id() -> u32 {
    std::os::unix::process::parent_id()
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// For this thread and those that it starts. Other systems than Linux would slow the whole process, so nothing is done.
pub fn lower_thread_priority() -> io::Result<()> {
    if cfg!(target_os = "linux") {
        rustix::process::nice(5)?;
    }
    Ok(())
}

/// Has this process fail, without a core dump, rather than take more.
pub fn limit_memory(bytes: u64) -> io::Result<()> {
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    Ok(setrlimit(Resource::Data, Rlimit { current: Some(bytes), maximum: Some(bytes) })?)
}
