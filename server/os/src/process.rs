//! Child processes that cannot outlive pairls, and a few facts about this one.

mod child;
mod supervisor;

use std::{
    ffi::{OsStr, OsString},
    io,
    path::PathBuf,
    process::Stdio,
};

pub use child::{Child, Ends, Exit, Keyboard, Program, Streams, Variables, own_binary};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
pub use supervisor::{Guardian, SUPERVISE, supervise};

use crate::{
    files::name_from_bytes,
    socket::{BlockingStream, Descriptor},
};

/// Whether [`fork`] works. Elsewhere the system's own libraries do not survive it.
pub const FORKS: bool = cfg!(target_os = "linux");

/// Returns whether this is the child. It fails in a process with several threads.
pub fn fork() -> io::Result<bool> {
    while let Ok(Some(_)) = rustix::process::wait(rustix::process::WaitOptions::NOHANG) {}
    #[cfg(target_os = "linux")]
    return Ok(crate::unchecked::fork()?.is_none());
    #[cfg(not(target_os = "linux"))]
    Err(io::ErrorKind::Unsupported.into())
}

/// Starts our own binary with no variables, and with a socket to us as its standard input.
pub fn start_helper(arguments: &[&str]) -> io::Result<BlockingStream> {
    let ((ours, theirs), mut command) = (BlockingStream::pair()?, std::process::Command::new(own_binary()?));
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

/// Looks in a list of folders such as `PATH`. Relative ones do not count, since a project could fill them.
pub fn find_program(name: &str, folders: &str) -> Option<PathBuf> {
    let absolute = std::env::join_paths(std::env::split_paths(folders).filter(|folder| folder.is_absolute()));
    which::which_in(name, absolute.ok(), "/").ok()
}

/// The name and the value in `NAME=VALUE`, as `env -0` prints it.
pub fn parse_variable(field: &[u8]) -> Option<(OsString, OsString)> {
    let (name, value) = field.split_at(field.iter().position(|&byte| byte == b'=')?);
    Some((name_from_bytes(name).to_owned(), name_from_bytes(&value[1..]).to_owned()))
}

/// The desktop's own way to open a file or an address.
pub fn opener(target: &OsStr) -> Option<std::process::Command> {
    open::commands(target).into_iter().next()
}

/// Starts a program that is the user's from then on: it has no supervisor, and gets none of our input or signals.
pub fn spawn_detached(command: std::process::Command) -> io::Result<tokio::process::Child> {
    let mut command = tokio::process::Command::from(command);
    command.process_group(0).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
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
