//! Starts a program in a job object, and follows it to its end. Each function is described beside its twin for Unix.

use std::{
    ffi::OsStr,
    io,
    os::windows::io::{AsHandle, AsRawHandle, OwnedHandle},
    process::{ExitStatus, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use tokio::{
    io::{AsyncRead, AsyncReadExt, Join},
    process::{ChildStderr, ChildStdin, ChildStdout, Command},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, CREATE_SUSPENDED};

use super::bash::protect_script;
use crate::{
    process::{
        DRAINED_BYTES, Exit, LAST_WORDS_BYTES, Program, READ_BYTES, STOP_TIMEOUT, Streams, add_to_report, farewell,
        find_program,
    },
    unchecked::{Job, set_inherited},
};

/// A pipe that a background job keeps open has no end, so this much silence stands for one.
const SILENCE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub type Conversation = Join<ChildStdout, ChildStdin>;
pub type Keyboard = ChildStdin;

pub struct Child {
    job: Job,
    process: tokio::process::Child,
    /// `None` once it is part of a conversation.
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
    left_jobs: bool,
}

impl Child {
    pub fn start(mut program: Program, streams: Streams) -> anyhow::Result<Self> {
        ensure!(streams != Streams::Terminal, "on Windows a command cannot have a terminal; run it without one");
        protect_script(&mut program);
        let Program { command_line, directory, environment } = program;
        let (name, arguments) = command_line.split_first().context("no program is named")?;
        ensure!(directory.is_dir(), "cannot start a process in {}, which is no folder", directory.display());
        // The standard library would find `npx.exe` alone, and not `npx.cmd`.
        let folders = environment.get(OsStr::new("PATH")).and_then(|folders| folders.to_str()).unwrap_or_default();
        let is_path = name.to_string_lossy().contains(['/', '\\']);
        let sought = if is_path { directory.join(name) } else { name.into() };
        let mut command = Command::new(find_program(&sought.to_string_lossy(), folders).unwrap_or(sought));
        command.args(arguments).current_dir(directory).env_clear();
        // Without this one, much of the system's own library fails.
        command.envs(std::env::var_os("SystemRoot").map(|root| ("SystemRoot", root))).envs(environment);
        command.stdin(if streams == Streams::Conversation { Stdio::piped() } else { Stdio::null() });
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        // With a hidden console of its own, it can neither prompt in the user's nor get its Ctrl-C.
        command.creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW).kill_on_drop(true);
        let mut start = || {
            let (job, mut process) = (Job::new(None)?, command.spawn()?);
            let (stdout, stderr) = (process.stdout.take(), process.stderr.take());
            job.adopt(&process).map(|()| Self { job, process, stdout, stderr, left_jobs: false })
        };
        start().with_context(|| format!("cannot start {}", name.display()))
    }

    pub fn converse_with_browser(mut program: Program) -> anyhow::Result<(Self, Conversation)> {
        let ((their_input, to_them), (from_them, their_output)) = (io::pipe()?, io::pipe()?);
        let theirs = [their_input.as_handle(), their_output.as_handle()];
        theirs.into_iter().try_for_each(|handle| set_inherited(handle, true))?;
        let [input, output] = theirs.map(|handle| handle.as_raw_handle().addr());
        let flags = ["--remote-debugging-pipe".to_owned(), format!("--remote-debugging-io-pipes={input},{output}")];
        program.command_line.extend(flags.map(Into::into));
        let reader = ChildStdout::from_std(OwnedHandle::from(from_them).into())?;
        let writer = ChildStdin::from_std(OwnedHandle::from(to_them).into())?;
        Ok((Self::spawn(program)?, tokio::io::join(reader, writer)))
    }

    pub fn conversation(mut self) -> anyhow::Result<(Self, Conversation)> {
        let writer = self.process.stdin.take().context("it was not started for a conversation")?;
        let reader = self.stdout.take().context("its output is taken")?;
        Ok((self, tokio::io::join(reader, writer)))
    }

    /// No program has a terminal.
    pub fn keyboard(&mut self) -> Option<Keyboard> {
        None
    }

    pub async fn last_words(mut self, conversation: impl Future<Output = ()>) -> String {
        let (mut said, mut buffer, mut conversation) = (Vec::new(), vec![0; READ_BYTES], std::pin::pin!(conversation));
        let exit = loop {
            tokio::select! {
                Some(length) = read(&mut self.stderr, &mut buffer) => said.extend(&buffer[..length]),
                status = self.process.wait() => break exit_of(status),
                () = &mut conversation => {
                    let status = timeout(STOP_TIMEOUT, self.process.wait()).await;
                    break status.context("it stopped making sense").and_then(exit_of);
                }
            }
            said.drain(..said.len().saturating_sub(LAST_WORDS_BYTES));
        };
        self.job.kill();
        drain(&self.job, &mut self.stderr, &mut buffer, |bytes| said.extend(bytes)).await;
        farewell(exit, &said)
    }

    pub async fn finish(
        &mut self,
        mut print: impl FnMut(&[u8]),
        report: &mut Vec<u8>,
        deadline: impl Future<Output = ()>,
        cancel: &CancellationToken,
    ) -> anyhow::Result<Exit> {
        let (mut output, mut reported) = (vec![0; READ_BYTES], vec![0; READ_BYTES]);
        let (Self { job, process, stdout, stderr, left_jobs }, mut deadline) = (self, std::pin::pin!(deadline));
        let exit = loop {
            tokio::select! {
                Some(length) = read(stdout, &mut output) => print(&output[..length]),
                Some(length) = read(stderr, &mut reported) => add_to_report(report, &reported[..length]),
                status = process.wait() => break exit_of(status)?,
                () = &mut deadline => break Exit::TimedOut,
                () = cancel.cancelled() => break Exit::Cancelled,
            }
        };
        if matches!(exit, Exit::TimedOut | Exit::Cancelled) {
            job.kill();
        }
        drain(job, stdout, &mut output, print).await;
        drain(job, stderr, &mut reported, |bytes| add_to_report(report, bytes)).await;
        // Its hidden console stays in the job for a moment longer.
        *left_jobs = timeout(SILENCE, until_empty(job)).await.is_err();
        Ok(exit)
    }

    pub fn detach(mut self) -> bool {
        let left_jobs = self.left_jobs;
        tokio::spawn(async move {
            let mut buffer = vec![0; READ_BYTES];
            while read(&mut self.stdout, &mut buffer).await.is_some() {}
            until_empty(&self.job).await;
        });
        left_jobs
    }
}

fn exit_of(status: io::Result<ExitStatus>) -> anyhow::Result<Exit> {
    Ok(Exit::Code(status?.code().unwrap_or_default()))
}

/// `None` at the pipe's end.
async fn read(pipe: &mut Option<impl AsyncRead + Unpin>, buffer: &mut [u8]) -> Option<usize> {
    pipe.as_mut()?.read(buffer).await.ok().filter(|length| *length > 0)
}

/// Reads what a program that has ended left in the pipe.
async fn drain(job: &Job, pipe: &mut Option<impl AsyncRead + Unpin>, buffer: &mut [u8], mut take: impl FnMut(&[u8])) {
    let (mut total, started) = (0, Instant::now());
    while total < DRAINED_BYTES && started.elapsed() < STOP_TIMEOUT {
        match timeout(SILENCE, read(pipe, buffer)).await {
            Ok(Some(length)) => {
                take(&buffer[..length]);
                total += length;
            }
            // With no writer left the pipe's end must come, so silence is only a delay. A living job may never close it.
            Err(_) if !job.has_processes() => {}
            Ok(None) | Err(_) => break,
        }
    }
}

async fn until_empty(job: &Job) {
    let mut pause = Duration::from_millis(1);
    while job.has_processes() {
        sleep(pause).await;
        pause = (2 * pause).min(LONGEST_PAUSE);
    }
}
