//! Starts a program under a supervisor, and follows it to its end.

use std::{
    io,
    os::{fd::OwnedFd, unix::process::ExitStatusExt},
    process::ExitStatus,
};

use anyhow::{Context, anyhow};
use rustix::{
    fs::{Mode, OFlags},
    pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt},
    termios::{Winsize, tcsetwinsize},
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines},
    net::{UnixStream, unix::pipe},
    process::Command,
};
use tokio_util::sync::CancellationToken;

use super::SUPERVISE;
use crate::{
    process::{
        DRAINED_BYTES, Exit, LAST_WORDS_BYTES, Program, READ_BYTES, STOP_TIMEOUT, Streams, add_to_report, farewell,
        own_binary,
    },
    socket,
};

const TERMINAL_SIZE: Winsize = Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 };

/// A program's input and output.
pub type Conversation = UnixStream;
/// What is written to it is typed into a program's terminal.
pub type Keyboard = pipe::Sender;

/// A supervisor's ends of what joins it to a [`Child`].
pub struct Ends {
    pub lifeline: OwnedFd,
    /// If it is a socket or a terminal, it is the input too.
    pub output: OwnedFd,
    pub errors: OwnedFd,
}

/// A running program. Dropping it ends the program and all that it started.
pub struct Child {
    lifeline: Lines<BufReader<UnixStream>>,
    stdout: pipe::Receiver,
    stderr: pipe::Receiver,
    conversation: Option<Conversation>,
    keyboard: Option<Keyboard>,
    left_jobs: bool,
}

impl Child {
    pub fn start(program: Program, streams: Streams) -> anyhow::Result<Self> {
        let (child, Ends { lifeline, output, errors }) = Self::unstarted(streams)?;
        let mut supervisor = Command::new(own_binary()?)
            .arg(SUPERVISE)
            .arg(&program.directory)
            .args(program.command_line)
            .env_clear()
            .envs(program.environment)
            .stdin(lifeline)
            .stdout(output)
            .stderr(errors)
            .spawn()
            .context("cannot start a process")?;
        tokio::spawn(async move { supervisor.wait().await });
        Ok(child)
    }

    /// Starts Chromium with a pipe for its DevTools protocol. Unlike a port, that is out of other programs' reach.
    pub fn converse_with_browser(mut program: Program) -> anyhow::Result<(Self, Conversation)> {
        const WRAPPER: &str = r#"exec "$@" --remote-debugging-pipe 3<&0 4>&1 </dev/null >/dev/null"#;
        program.command_line.splice(..0, ["/bin/sh", "-c", WRAPPER, "sh"].map(Into::into));
        Self::converse(program)
    }

    /// One whose supervisor the caller will find.
    pub fn unstarted(streams: Streams) -> io::Result<(Self, Ends)> {
        let ((ours, lifeline), (stderr, errors), (stdout, output)) = (socket::pair()?, io::pipe()?, io::pipe()?);
        let mut child = Self {
            lifeline: BufReader::new(ours).lines(),
            stdout: pipe::Receiver::from_owned_fd(stdout.into())?,
            stderr: pipe::Receiver::from_owned_fd(stderr.into())?,
            conversation: None,
            keyboard: None,
            left_jobs: false,
        };
        let output = match streams {
            Streams::Output => output.into(),
            Streams::Conversation => {
                let (ours, theirs) = socket::pair()?;
                child.conversation = Some(ours);
                theirs
            }
            Streams::Terminal => {
                let (ours, theirs) = terminal()?;
                child.keyboard = Some(Keyboard::from_owned_fd_unchecked(ours.try_clone()?)?);
                child.stdout = pipe::Receiver::from_owned_fd_unchecked(ours)?;
                theirs
            }
        };
        Ok((child, Ends { lifeline, output, errors: errors.into() }))
    }

    pub fn conversation(mut self) -> anyhow::Result<(Self, Conversation)> {
        let stream = self.conversation.take().context("it was not started for a conversation")?;
        Ok((self, stream))
    }

    /// If it has a terminal, and only once.
    pub fn keyboard(&mut self) -> Option<Keyboard> {
        self.keyboard.take()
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
        farewell(exit.map(|(exit, _)| exit), &said)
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
        let mut add_report = |bytes: &[u8]| add_to_report(report, bytes);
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
            let _ = tokio::time::timeout(STOP_TIMEOUT, self.outlive_supervisor()).await;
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
            self.outlive_supervisor().await;
        });
        left_jobs
    }

    async fn outlive_supervisor(&mut self) {
        while let Ok(Some(_)) = self.lifeline.next_line().await {}
    }
}

/// Our end, which does not block, and the program's.
fn terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&ours, rustix::io::FdFlags::CLOEXEC)?;
    grantpt(&ours).and_then(|()| unlockpt(&ours))?;
    let theirs =
        rustix::fs::open(ptsname(&ours, Vec::new())?, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
    tcsetwinsize(&theirs, TERMINAL_SIZE)?;
    rustix::io::ioctl_fionbio(&ours, true)?;
    Ok((ours, theirs))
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
