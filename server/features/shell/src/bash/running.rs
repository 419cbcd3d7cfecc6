//! One command, from its start to its end, and its output as it comes.

use std::{sync::Arc, time::Duration};

use pairls_agent::{Call, Output, Secrets};
use pairls_os::process::{Child, Exit, Program, Sandbox};
use pairls_text::{Excerpt, Screen};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::{ShellState, askpass::Askpass, confinement::changes_user};

/// Runs its first argument with both outputs merged, and leaves the shell's last state on the original standard error.
// It is one line, so that bash's messages count the command's own lines.
const WRAPPER: &str = concat!(
    "exec 97>&2 2>&1; ",
    r#"trap '{ set +x; } 2>/dev/null; { printf "%s\0" "$PWD"; command -p env -0; } >&97' EXIT; "#,
    r#"eval "set --; $1""#,
);

/// How much of the end of the output is shown while a command runs.
const LIVE_BYTES: usize = 2_000;
/// A command that is over by then has only its result.
const FIRST_PAUSE: Duration = Duration::from_millis(15);
const PAUSE: Duration = Duration::from_millis(100);
/// Each update is stored, so they slow down as they add up: an hour's flood comes to under a megabyte.
const BYTES_PER_EXTRA_MILLISECOND: u64 = 50;

pub(super) struct Running {
    child: Child,
    askpass: Option<Askpass>,
    pub(super) printed: Arc<Printed>,
}

/// What a command has printed so far.
#[derive(Default)]
pub(crate) struct Printed {
    screen: Mutex<Screen>,
    grew: Notify,
    /// What the user has typed for it.
    pub(super) passwords: Mutex<Vec<String>>,
}

impl Running {
    pub(super) fn start(
        call: &Call,
        command: &str,
        state: &ShellState,
        sandbox: Option<Sandbox>,
    ) -> anyhow::Result<Self> {
        let askpass = (sandbox.is_none() && changes_user(&call.effects)).then(Askpass::listen).transpose()?;
        let prelude = if askpass.is_some() { super::askpass::PRELUDE } else { "" };
        let child = Child::spawn(Program {
            command_line: vec![
                ShellState::bash(call),
                "-c".into(),
                format!("{prelude}{WRAPPER}").into(),
                "bash".into(),
                command.into(),
            ],
            directory: state.directory.clone(),
            environment: state.environment.clone().into_iter().chain(askpass.iter().map(Askpass::variable)).collect(),
            sandbox,
        })?;
        Ok(Self { child, askpass, printed: Arc::default() })
    }

    /// Shows the output as it comes. Returns it, and the state that the shell left.
    pub(super) async fn follow(
        mut self,
        call: &Call,
        timeout: Duration,
    ) -> anyhow::Result<(Output, Option<ShellState>)> {
        let (printed, ended, mut report) = (&self.printed, CancellationToken::new(), Vec::new());
        let deadline = async {
            match &self.askpass {
                Some(askpass) => askpass.deadline(timeout).await,
                None => tokio::time::sleep(timeout).await,
            }
        };
        let finished = async {
            let _ending = ended.drop_guard_ref();
            self.child.finish(|bytes| printed.write(bytes), &mut report, deadline, call.cancel()).await
        };
        let passwords = async {
            match &self.askpass {
                Some(askpass) => askpass.serve(call, printed, &ended).await,
                None => Ok(()),
            }
        };
        let (exit, shown, asked) = tokio::join!(finished, printed.show(call, &ended), passwords);
        let exit = shown.and(asked).and(exit)?;

        let state = ShellState::parse(&report).filter(|_| matches!(exit, Exit::Code(_)));
        let mut output = Output::from(printed.text(call.secrets()));
        (output.is_error, output.leaves_jobs) = (exit != Exit::Code(0), self.child.detach());
        if output.is_error {
            output.remark(&format!("[{}]", ending(exit, timeout)));
        }
        Ok((output, state))
    }

    /// Runs with nobody watching, for as long as it takes.
    pub(super) async fn unattended(mut self, stop: &CancellationToken) -> anyhow::Result<Exit> {
        self.child.finish(|bytes| self.printed.write(bytes), &mut Vec::new(), std::future::pending(), stop).await
    }
}

/// How a command ended, in a few words.
pub(crate) fn ending(exit: Exit, timeout: Duration) -> String {
    match exit {
        Exit::Code(code) => format!("exit code {code}"),
        Exit::Signal(signal) => format!("killed by signal {signal}"),
        Exit::TimedOut => format!("timed out after {} s, and was killed", timeout.as_secs()),
        Exit::Cancelled => "interrupted by the user".to_owned(),
    }
}

impl Printed {
    pub(crate) fn write(&self, bytes: &[u8]) {
        self.screen.lock().write(bytes);
        self.grew.notify_one();
    }

    /// Both ends of it, with no part of a secret.
    pub(crate) fn text(&self, secrets: &Secrets) -> String {
        let mut excerpt = self.screen.lock().excerpt();
        if excerpt.left_out_bytes > 0 {
            excerpt =
                Excerpt { head: secrets.before_cut(&excerpt.head), tail: secrets.after_cut(&excerpt.tail), ..excerpt };
        }
        let passwords = self.passwords.lock();
        passwords.iter().fold(excerpt.to_string(), |text, password| text.replace(password, "[redacted password]"))
    }

    async fn show(&self, call: &Call, ended: &CancellationToken) -> anyhow::Result<()> {
        let (mut pause, mut shown_bytes) = (FIRST_PAUSE, 0);
        loop {
            let due = async {
                self.grew.notified().await;
                tokio::time::sleep(pause).await;
            };
            if ended.run_until_cancelled(due).await.is_none() {
                return Ok(());
            }
            let text = call.secrets().before_cut(&self.text(call.secrets()));
            let end = &text[text.ceil_char_boundary(text.len().saturating_sub(LIVE_BYTES))..];
            shown_bytes += end.len() as u64;
            pause = PAUSE + Duration::from_millis(shown_bytes / BYTES_PER_EXTRA_MILLISECOND);
            call.show_output(end.to_owned()).await?;
        }
    }
}
