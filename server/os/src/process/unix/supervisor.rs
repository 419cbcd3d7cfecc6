//! The helper process that stands between pairls and a child.
//!
//! It has a socket to pairls, the lifeline. There it reports the child's exit, and whether descendants live on. When
//! the socket closes, for whatever reason, it ends them all. That is how a `kill -9` of pairls leaves nothing behind.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, IsTerminal, Write},
    os::{
        fd::AsFd,
        unix::{fs::FileTypeExt, process::CommandExt},
    },
    process::{Command, ExitCode},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, test_kill_process_group, wait};

use super::Ends;
use crate::process::Program;

/// The first argument that makes the pairls binary a supervisor. A directory and the child's command line follow it.
pub const SUPERVISE: &str = "--supervise";

/// How long descendants have between being asked to stop and being killed.
const GRACE: Duration = Duration::from_millis(500);
/// How often to look for the jobs of a command, where orphans do not become our children.
const GROUP_POLL: Duration = Duration::from_millis(200);

/// A supervisor that puts up no walls. Its own streams are the [`Ends`], and its variables are the child's.
pub fn supervise(mut arguments: impl Iterator<Item = OsString>) -> ExitCode {
    let own = [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()].map(|own| own.try_clone_to_owned());
    let ([Ok(lifeline), Ok(output), Ok(errors)], Some(directory), Some(name)) =
        (own, arguments.next(), arguments.next())
    else {
        return ExitCode::FAILURE;
    };
    let (guardian, mut command) = (Guardian::new(Ends { lifeline, output, errors }), Command::new(&name));
    let environment = std::env::vars_os().collect();
    let program = Program { command_line: Vec::new(), directory: directory.into(), environment };
    let started = guardian.prepare(command.args(arguments), &program).and_then(|()| {
        command.spawn().map_err(|error| io::Error::other(format!("cannot start {}: {error}", name.display())))
    });
    match started {
        Ok(child) => {
            guardian.watch(&child, drop);
            ExitCode::SUCCESS
        }
        Err(error) => guardian.fail(&error.to_string()),
    }
}

/// The part of every supervisor that sees to its child's start and end.
pub struct Guardian {
    lifeline: Arc<File>,
    output: File,
    errors: File,
}

impl Guardian {
    pub fn new(Ends { lifeline, output, errors }: Ends) -> Self {
        super::leave_terminal();
        crate::unchecked::heed_signals();
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
        Self { lifeline: Arc::new(lifeline.into()), output: output.into(), errors: errors.into() }
    }

    /// Gives a command all but its command line.
    pub fn prepare(&self, command: &mut Command, Program { directory, environment, .. }: &Program) -> io::Result<()> {
        if let Err(error) = directory.join(".").metadata() {
            return Err(io::Error::other(format!("cannot start a process in {}: {error}", directory.display())));
        }
        let is_terminal = self.output.is_terminal();
        let is_input_too = is_terminal || self.output.metadata()?.file_type().is_socket();
        command.stdin(if is_input_too { self.output.try_clone()? } else { File::open("/dev/null")? });
        command.stdout(self.output.try_clone()?).stderr(self.errors.try_clone()?);
        command.current_dir(directory).env_clear().envs(environment);
        if is_terminal {
            crate::unchecked::give_terminal(command);
        } else {
            command.process_group(0);
        }
        Ok(())
    }

    pub fn fail(self, why: &str) -> ExitCode {
        let _ = writeln!(&*self.lifeline, "{}", why.replace('\n', " "));
        ExitCode::FAILURE
    }

    /// Returns once every descendant has gone, and tells whether any outlived the child.
    ///
    /// `at_exit` is told the same when the child has ended, before pairls is.
    pub fn watch(self, child: &std::process::Child, mut at_exit: impl FnMut(bool)) -> bool {
        let (child, lifeline, mut has_left_jobs) = (Pid::from_child(child), Arc::clone(&self.lifeline), false);
        thread::spawn(move || {
            let _ = io::copy(&mut &*lifeline, &mut io::sink());
            end_descendants(child);
        });
        // On Linux orphans become our children. Elsewhere they are known only by the child's process group.
        let has_group = || test_kill_process_group(child).is_ok();
        while let Ok(Some((pid, status))) = wait(WaitOptions::empty()) {
            if pid == child {
                let last =
                    std::iter::repeat_with(|| wait(WaitOptions::NOHANG)).find(|reaped| !matches!(reaped, Ok(Some(_))));
                has_left_jobs = matches!(last, Some(Ok(None))) || has_group();
                at_exit(has_left_jobs);
                // In one write, so that pairls wakes once.
                let _ = (&*self.lifeline).write_all(format!("{} {has_left_jobs}\n", status.as_raw()).as_bytes());
            }
        }
        while has_left_jobs && has_group() {
            thread::sleep(GROUP_POLL);
        }
        has_left_jobs
    }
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
