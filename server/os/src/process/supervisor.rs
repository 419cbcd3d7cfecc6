//! The helper process that stands between pairls and a child.
//!
//! Its standard input is a socket to pairls. There it reports the child's exit, and whether descendants live on. When
//! the socket closes, for whatever reason, it ends them all. That is how a `kill -9` of pairls leaves nothing behind.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Write},
    os::{
        fd::AsFd,
        unix::{fs::FileTypeExt, process::CommandExt},
    },
    process::{Command, ExitCode, Stdio},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, wait};

use super::Sandbox;

/// The first argument that makes the pairls binary a supervisor. A directory, a sandbox and the child's command line
/// follow it.
pub const SUPERVISE: &str = "--supervise";

/// How long descendants have between being asked to stop and being killed.
const GRACE: Duration = Duration::from_millis(500);

pub fn supervise(mut arguments: impl Iterator<Item = OsString>) -> ExitCode {
    let directory = arguments.next().unwrap_or_default();
    let sandbox = Sandbox::from_arguments(&mut arguments);
    let (Some(program), Ok(lifeline)) = (arguments.next(), io::stdin().as_fd().try_clone_to_owned()) else {
        return ExitCode::FAILURE;
    };
    let mut lifeline = File::from(lifeline);
    // With no terminal, a child can neither prompt on it nor get its Ctrl-C.
    let _ = rustix::process::setsid();
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));

    if let Err(error) = std::env::set_current_dir(&directory) {
        let _ = writeln!(lifeline, "cannot start a process in {}: {error}", directory.display());
        return ExitCode::FAILURE;
    }
    let start = || {
        let mut command = sandbox.map_or_else(|| Ok(Command::new(&program)), |sandbox| sandbox.enter(&program))?;
        // An output that is a socket is the input too. See `Child::converse`.
        let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let input = if output.metadata()?.file_type().is_socket() { output.into() } else { Stdio::null() };
        command.args(arguments).stdin(input).process_group(0).spawn()
    };
    let child = match start() {
        Ok(child) => Pid::from_child(&child),
        Err(error) => {
            let _ = writeln!(lifeline, "cannot start {}: {error}", program.display());
            return ExitCode::FAILURE;
        }
    };
    let ending = thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        end_descendants(child);
    });
    // Orphans become our children, so `wait` fails only once every descendant has gone.
    while let Ok(Some((pid, status))) = wait(WaitOptions::empty()) {
        if pid == child {
            let has_descendants =
                std::iter::repeat_with(|| wait(WaitOptions::NOHANG)).find(|reaped| !matches!(reaped, Ok(Some(_))));
            // In one write, so that pairls wakes once.
            let report = format!("{} {}\n", status.as_raw(), matches!(has_descendants, Some(Ok(None))));
            let _ = lifeline.write_all(report.as_bytes());
        }
    }
    if !cfg!(target_os = "linux") {
        let _ = ending.join();
    }
    ExitCode::SUCCESS
}

fn end_descendants(child: Pid) {
    let signal_all = |signal| {
        let found = descendants();
        for &pid in &found {
            let _ = kill_process(pid, signal);
        }
        // Without /proc, the child's process group is all that can be found.
        !found.is_empty() || kill_process_group(child, signal).is_ok()
    };
    let started = Instant::now();
    if signal_all(Signal::TERM) {
        thread::sleep(GRACE);
    }
    // One round can miss a process that was forked meanwhile.
    while signal_all(Signal::KILL) && started.elapsed() < 20 * GRACE {
        thread::sleep(Duration::from_millis(10));
    }
}

fn descendants() -> Vec<Pid> {
    let parent_of = |pid: i32| {
        let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The name before these fields may itself hold spaces and brackets.
        String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse::<i32>().ok()
    };
    let pids = std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let mut others: Vec<(i32, i32)> = pids.filter_map(|pid| Some((pid, parent_of(pid)?))).collect();
    let mut family = vec![rustix::process::getpid().as_raw_nonzero().get()];
    let mut visited = 0;
    while let Some(&parent) = family.get(visited) {
        family.extend(others.extract_if(.., |(_, its_parent)| *its_parent == parent).map(|(pid, _)| pid));
        visited += 1;
    }
    family.into_iter().skip(1).filter_map(Pid::from_raw).collect()
}
