//! Starts a program under a supervisor, and follows it to its end.

use std::{
    ffi::OsString,
    io,
    os::{fd::OwnedFd, unix::process::ExitStatusExt},
    path::PathBuf,
    process::ExitStatus,
    time::Duration,
};

use anyhow::{Context, anyhow};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines},
    net::{UnixStream, unix::pipe},
    process::Command,
};
use tokio_util::sync::CancellationToken;

use super::{SUPERVISE, Sandbox};

const READ_BYTES: usize = 64 * 1024;
/// The most that is read from a pipe after the program's exit, since a background job may go on filling it.
const DRAINED_BYTES: usize = 1024 * 1024;
const MAX_REPORT_BYTES: usize = 4 * 1024 * 1024;
const LAST_WORDS_BYTES: usize = 1000;
/// How long to wait for a stopped program to be gone. One stuck in the kernel is left to its supervisor.
const STOP_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Debug, Clone)]
pub struct Program {
    pub command_line: Vec<OsString>,
    pub directory: PathBuf,
    /// The whole environment; nothing is inherited.
    pub environment: Vec<(OsString, OsString)>,
    pub sandbox: Option<Sandbox>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
    Cancelled,
}

/// A running program. Dropping it ends the program and all that it started.
pub struct Child {
    supervisor: tokio::process::Child,
    lifeline: Lines<BufReader<UnixStream>>,
    stdout: pipe::Receiver,
    stderr: pipe::Receiver,
    left_jobs: bool,
}

impl Child {
    /// With an empty standard input.
    pub fn spawn(program: Program) -> anyhow::Result<Self> {
        let (stdout, their_stdout) = io::pipe()?;
        Self::start(program, stdout, their_stdout.into())
    }

    /// With one stream as both its standard input and output.
    pub fn converse(program: Program) -> anyhow::Result<(Self, UnixStream)> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        Ok((Self::start(program, io::pipe()?.0, theirs.into())?, UnixStream::from_std(ours)?))
    }

    /// Waits until the program ends, or `conversation` does. Then it ends the program, and tells how that went.
    pub async fn last_words(mut self, conversation: impl Future<Output = ()>) -> String {
        let (mut said, mut buffer, mut conversation) = (Vec::new(), vec![0; READ_BYTES], std::pin::pin!(conversation));
        let exit = loop {
            tokio::select! {
                Ok(length @ 1..) = self.stderr.read(&mut buffer) => said.extend(&buffer[..length]),
                line = self.lifeline.next_line() => break parse_exit(line.ok().flatten()),
                () = &mut conversation => {
                    let line = tokio::time::timeout(STOP_TIMEOUT, self.lifeline.next_line()).await;
                    break line.context("it stopped making sense").and_then(|line| parse_exit(line?));
                }
            }
            said.drain(..said.len().saturating_sub(LAST_WORDS_BYTES));
        };
        drain(&self.stderr, &mut buffer, |bytes| said.extend(bytes));
        let how = match exit {
            Ok((Exit::Code(code), _)) => format!("exit status {code}"),
            Ok(_) => "a signal ended it".to_owned(),
            Err(error) => error.to_string(),
        };
        format!("{how}\n{}", String::from_utf8_lossy(&said[said.len().saturating_sub(LAST_WORDS_BYTES)..]))
            .trim_end()
            .to_owned()
    }

    fn start(program: Program, stdout: io::PipeReader, their_stdout: OwnedFd) -> anyhow::Result<Self> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        let (stderr, their_stderr) = io::pipe()?;
        let supervisor = Command::new(own_binary()?)
            .arg(SUPERVISE)
            .arg(&program.directory)
            .args(Sandbox::to_arguments(program.sandbox))
            .args(program.command_line)
            .env_clear()
            .envs(program.environment)
            .stdin(OwnedFd::from(theirs))
            .stdout(their_stdout)
            .stderr(their_stderr)
            .spawn()
            .context("cannot start a process")?;
        ours.set_nonblocking(true)?;
        Ok(Self {
            supervisor,
            lifeline: BufReader::new(UnixStream::from_std(ours)?).lines(),
            stdout: pipe::Receiver::from_owned_fd(stdout.into())?,
            stderr: pipe::Receiver::from_owned_fd(stderr.into())?,
            left_jobs: false,
        })
    }

    /// Waits for the program itself, not for jobs that it left running.
    ///
    /// Standard output goes to `print` and standard error to `report`. A timeout or cancel ends all descendants.
    pub async fn finish(
        &mut self,
        mut print: impl FnMut(&[u8]),
        report: &mut Vec<u8>,
        deadline: impl Future<Output = ()>,
        cancel: &CancellationToken,
    ) -> anyhow::Result<Exit> {
        let (mut output, mut reported) = (vec![0; READ_BYTES], vec![0; READ_BYTES]);
        let mut add_report =
            |bytes: &[u8]| report.extend(bytes.iter().take(MAX_REPORT_BYTES.saturating_sub(report.len())));
        let mut deadline = std::pin::pin!(deadline);
        let exit = loop {
            tokio::select! {
                Ok(length @ 1..) = self.stdout.read(&mut output) => print(&output[..length]),
                Ok(length @ 1..) = self.stderr.read(&mut reported) => add_report(&reported[..length]),
                line = self.lifeline.next_line() => {
                    let exit;
                    (exit, self.left_jobs) = parse_exit(line?)?;
                    break exit;
                }
                () = &mut deadline => break Exit::TimedOut,
                () = cancel.cancelled() => break Exit::Cancelled,
            }
        };
        if matches!(exit, Exit::TimedOut | Exit::Cancelled) {
            let _ = self.lifeline.get_mut().shutdown().await;
            let _ = tokio::time::timeout(STOP_TIMEOUT, self.supervisor.wait()).await;
        }
        drain(&self.stdout, &mut output, print);
        drain(&self.stderr, &mut reported, add_report);
        Ok(exit)
    }

    /// Lets the program's background jobs run until they end or pairls does. Their output is dropped.
    ///
    /// Returns whether there are any.
    pub fn detach(mut self) -> bool {
        let left_jobs = self.left_jobs;
        tokio::spawn(async move {
            let _ = tokio::io::copy(&mut self.stdout, &mut tokio::io::sink()).await;
            let _ = self.supervisor.wait().await;
            drop(self);
        });
        left_jobs
    }
}

/// On Linux this name still works after an upgrade has replaced the file.
pub fn own_binary() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

fn parse_exit(line: Option<String>) -> anyhow::Result<(Exit, bool)> {
    let line = line.context("the command's supervisor was killed")?;
    let fields =
        line.split_once(' ').and_then(|(status, left_jobs)| Some((status.parse().ok()?, left_jobs.parse().ok()?)));
    let (status, left_jobs) =
        fields.map(|(status, left_jobs)| (ExitStatus::from_raw(status), left_jobs)).ok_or_else(|| anyhow!(line))?;
    Ok((status.code().map_or_else(|| Exit::Signal(status.signal().unwrap_or_default()), Exit::Code), left_jobs))
}

/// Reads what is in the pipe now. It asks the system, since the runtime may not yet know that there is anything.
fn drain(pipe: &pipe::Receiver, buffer: &mut [u8], mut take: impl FnMut(&[u8])) {
    let mut total = 0;
    while total < DRAINED_BYTES
        && let Ok(length @ 1..) = rustix::io::read(pipe, &mut *buffer)
    {
        take(&buffer[..length]);
        total += length;
    }
}
