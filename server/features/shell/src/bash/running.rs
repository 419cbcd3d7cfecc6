//! One command, from its start to its end, and its output as it comes.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use pairls_agent::{Call, Consent, Context, Effect, Following, Output, Secrets};
use pairls_os::process::{Child, Exit, Keyboard, PRINT_DIRECTORY, PRINT_EXPORTS, Program, Streams, Variables};
use pairls_sandbox::{Confined, Findings, Network, forget_proxy};
use pairls_text::{Excerpt, Screen};
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio_util::sync::CancellationToken;

use super::{
    Blocked, Confinement, ShellState,
    askpass::Askpass,
    confinement::changes_user,
    functions::{self, Functions},
};
use crate::sandbox::{Answers, Gate, learn_secrets, without_keys, without_quotes_of_secrets};

/// Runs its first argument with both outputs merged, and leaves the shell's last state on the original standard error.
// It is one line, so that bash's messages count the command's own lines.
static WRAPPER: LazyLock<String> = LazyLock::new(|| {
    let report = format!(
        r#"builtin printf "\0"; {PRINT_DIRECTORY}; builtin printf "\0"; {}; {PRINT_EXPORTS}"#,
        *functions::REPORT
    );
    format!(
        r#"exec 97>&2 2>&1; trap '{{ set +x; }} 2>/dev/null; {{ {report}; }} >&97 2>/dev/null' EXIT; eval "set --; $1""#
    )
});

/// For a line that cannot change that state. Starting `env` is a fifth of what a short command costs.
const PLAIN_WRAPPER: &str = r#"exec 2>&1; eval "set --; $1""#;
/// The shell's words by which a line can change its directory, its exports or its functions.
const CHANGING: &str = ". source eval export unset declare typeset local readonly set shopt let read readarray mapfile \
                        printf getopts for select coproc wait trap cd pushd popd alias enable function";

/// How much of the end of the output is shown while a command runs.
const LIVE_BYTES: usize = 2_000;
/// A command that is over by then has only its result.
const FIRST_PAUSE: Duration = Duration::from_millis(15);
const PAUSE: Duration = Duration::from_millis(100);
/// Each update is stored, so they slow down as they add up: an hour's flood comes to under a megabyte.
const BYTES_PER_EXTRA_MILLISECOND: u64 = 50;

/// With no other, a remote could be a folder here, whose hooks would run.
const REMOTE_PROTOCOLS: (&str, &str) = ("GIT_ALLOW_PROTOCOL", "https:http:ssh:git");

pub(super) struct Running {
    child: Child,
    findings: Option<oneshot::Receiver<Findings>>,
    confinement: Confinement,
    gate: Gate,
    following: Option<Following>,
    askpass: Option<Askpass>,
    /// Where it started.
    state: ShellState,
    /// The variables that it was not given.
    withheld: Variables,
    /// The functions that it was given.
    functions: Functions,
    pub(super) printed: Arc<Printed>,
}

#[expect(clippy::large_enum_variant, reason = "there is one for each command, and it is taken apart at once")]
pub(super) enum Followed {
    /// `state` is what the shell left.
    Ended { output: Output, state: Option<ShellState>, blocked: Option<Blocked> },
    /// The user has sent it to the background.
    SentBack(Box<Running>),
}

/// How the user tells a chat's running commands to go to the background.
#[derive(Default)]
pub(super) struct Foreground(pub(super) tokio::sync::watch::Sender<()>);

/// What a command has printed so far.
#[derive(Default)]
pub(crate) struct Printed {
    screen: Mutex<Screen>,
    pub(super) grew: Notify,
    /// What the user has typed for it.
    pub(super) passwords: Mutex<Vec<String>>,
}

impl Running {
    pub(super) async fn start(
        call: &Call,
        command: &str,
        state: &ShellState,
        confinement: Confinement,
        streams: Streams,
    ) -> anyhow::Result<Self> {
        let may_ask = pairls_os::HAS_ASKPASS && confinement.cell.is_none() && changes_user(&call.effects);
        let askpass = may_ask.then(Askpass::listen).transpose()?;
        let prelude = if askpass.is_some() { super::askpass::PRELUDE } else { "" };
        let mut environment = match call.consent {
            Consent::Manual => state.environment.clone(),
            // What earlier commands exported could have git run any program.
            _ if confinement.is_for_credentials => without_keys(call, &ShellState::initial(call).environment),
            _ => without_keys(call, &state.environment),
        };
        let (harmless, only_reads) =
            (functions::harmless_programs(&call.effects), !call.effects.iter().any(Effect::runs_a_writer));
        if call.consent != Consent::Manual {
            functions::disarm(&mut environment, &harmless, only_reads);
        }
        let mut withheld = state.environment.clone();
        withheld.retain(|name, _| !environment.contains_key(name));
        environment.extend(askpass.iter().map(Askpass::variable));
        environment
            .extend(confinement.is_for_credentials.then(|| (REMOTE_PROTOCOLS.0.into(), REMOTE_PROTOCOLS.1.into())));
        let functions = functions_for(call, state, &confinement).await.guarded(command)?;
        let is_plain = !may_change_state(command, &environment) && !functions.are_named_in(command);
        let functions = if is_plain { Functions::default() } else { functions };
        let defining = functions
            .variables()
            .inspect_err(|why| call.project().warn(format!("commands go without functions: {why}")));
        let functions = if defining.is_ok() { functions } else { Functions::default() };
        environment.extend(defining.unwrap_or_default());
        let defining = if functions.is_empty() { "" } else { functions::PRELUDE };
        let script = format!("{defining}{prelude}{}", if is_plain { PLAIN_WRAPPER } else { WRAPPER.as_str() });
        let command_line = vec![ShellState::bash(call)?, "-c".into(), script.into(), "bash".into(), command.into()];
        let program = Program { command_line, directory: state.directory.clone(), environment };
        let network = confinement.cell.as_ref().map_or(Network::Open, |cell| cell.network);
        let gate = Gate::new(call, network, command, call.consent == Consent::Answered);
        let (following, witness) =
            match call.consent != Consent::Manual && call.effects.iter().any(Effect::runs_a_writer) {
                true => {
                    let (following, witness) =
                        call.follow_command(confinement.cell.as_ref().is_some_and(|cell| cell.reports_writes)).await?;
                    (Some(following), witness)
                }
                false => (None, None),
            };
        let (child, findings) = match &confinement.cell {
            Some(cell) => cell
                .start(program, streams, gate.clone(), witness)
                .map(|Confined { child, findings }| (child, Some(findings)))?,
            None => (Child::start(program, streams)?, None),
        };
        Ok(Self {
            child,
            findings,
            confinement,
            gate,
            following,
            askpass,
            state: state.clone(),
            withheld,
            functions,
            printed: Arc::default(),
        })
    }

    pub(super) fn keyboard(&mut self) -> Option<Keyboard> {
        self.child.keyboard()
    }

    pub(super) fn following(&mut self) -> Option<Following> {
        self.following.take()
    }

    pub(super) fn is_confined(&self) -> bool {
        self.confinement.cell.is_some()
    }

    /// Shows the output as it comes.
    pub(super) async fn follow(mut self, call: &Call, timeout: Duration) -> anyhow::Result<Followed> {
        let (printed, ended, mut report) = (&self.printed, CancellationToken::new(), Vec::new());
        let mut sent_back = call.session().chat().state::<Foreground>().0.subscribe();
        let patience = &self.gate.patience;
        let finished = async {
            let _ending = ended.drop_guard_ref();
            let finish =
                self.child.finish(|bytes| printed.write(bytes), &mut report, patience.deadline(timeout), call.cancel());
            tokio::select! {
                exit = finish => exit.map(Some),
                Ok(()) = sent_back.changed() => Ok(None),
            }
        };
        let passwords = async {
            match &self.askpass {
                Some(askpass) => askpass.serve(call, printed, patience, &ended).await,
                None => Ok(()),
            }
        };
        let (exit, shown, asked) = tokio::join!(finished, printed.show(call, &ended), passwords);
        let exit = match shown.and(asked).and(exit) {
            Ok(Some(exit)) => exit,
            Ok(None) => return Ok(Followed::SentBack(Box::new(self))),
            Err(error) => {
                return Ok(Followed::Ended {
                    output: recorded(self.following, call, error.into()).await?,
                    state: None,
                    blocked: None,
                });
            }
        };

        let state =
            ShellState::parse(&report).filter(|_| matches!(exit, Exit::Code(_))).map(|left| self.carried_over(left));
        // It may have made a secret file, and printed it.
        if call.effects.iter().any(Effect::runs_a_writer) {
            let made = learn_secrets(call).await?;
            // Such as a key for a test, which the next command will want.
            made.into_iter()
                .filter(|_| call.consent == Consent::Auto)
                .for_each(|file| Answers::of(call).allow(Effect::SecretFile(file)));
        }
        let mut output = Output::from(self.text(call));
        output.is_error = exit != Exit::Code(0);
        if output.is_error {
            output.remark(&format!("[{}]", ending(exit, timeout)));
        }
        let (remarks, blocked) = self.obstacles(call, &output, exit).await;
        remarks.iter().for_each(|remark| output.remark(&format!("[{remark}]")));
        output.leaves_jobs = self.child.detach();
        Ok(Followed::Ended { output: recorded(self.following, call, output).await?, state, blocked })
    }

    /// Runs with nobody watching, for as long as it takes. Returns how it ended.
    pub(super) async fn unattended(mut self, context: &Context, stop: &CancellationToken) -> String {
        let exit = match self
            .child
            .finish(|bytes| self.printed.write(bytes), &mut Vec::new(), std::future::pending(), stop)
            .await
        {
            Ok(Exit::Cancelled) => return "cancelled".to_owned(),
            Ok(exit) => exit,
            Err(error) => return format!("{error:#}"),
        };
        let mut output = Output::from(self.text(context));
        output.is_error = exit != Exit::Code(0);
        [vec![ending(exit, Duration::ZERO)], self.obstacles(context, &output, exit).await.0].concat().join("; ")
    }

    fn text(&self, context: &Context) -> String {
        without_quotes_of_secrets(context, &self.state.directory, &self.printed.text(context.secrets()))
    }

    /// What the sandbox kept it from, in words for the model.
    async fn obstacles(&mut self, context: &Context, output: &Output, exit: Exit) -> (Vec<String>, Option<Blocked>) {
        let findings = match self.findings.take().filter(|_| matches!(exit, Exit::Code(_) | Exit::Signal(_))) {
            Some(findings) => findings.await.unwrap_or_default(),
            None => Findings::default(),
        };
        Answers::of(context).forget_refused_hosts();
        let blocked = self.confinement.blocked(context, output, &findings, &self.state);
        let mut remarks: Vec<_> = self.gate.refusals.lock().iter().map(|(_, why)| why.clone()).collect();
        remarks.dedup();
        remarks.extend(blocked.iter().map(|blocked| blocked.explanation.clone()));
        (remarks, blocked)
    }

    /// Less what was set for this command alone, and with what was kept from it.
    fn carried_over(&self, mut left: ShellState) -> ShellState {
        if self.confinement.is_for_credentials {
            (left.environment, left.functions) = (self.state.environment.clone(), self.state.functions.clone());
            return left;
        }
        let own = if self.askpass.is_some() { &["sudo"][..] } else { &[] };
        let changed = left.functions.beyond(&self.functions).without(own);
        left.functions = self.state.functions.clone().and(&changed);
        if self.confinement.cell.as_ref().is_some_and(|cell| cell.network.has_proxy()) {
            forget_proxy(&mut left.environment, &self.state.environment);
        }
        // Bash hands on a name such as `ProgramFiles(x86)`, but cannot list or change it.
        let unlisted =
            self.state.environment.clone().into_iter().filter(|(name, _)| name.to_string_lossy().ends_with(')'));
        left.environment = unlisted.chain(self.withheld.clone()).chain(left.environment).collect();
        left
    }
}

async fn functions_for(call: &Call, state: &ShellState, confinement: &Confinement) -> Functions {
    let is_manual = call.consent == Consent::Manual;
    if confinement.is_for_credentials || !(is_manual || call.effects.iter().any(Effect::runs_a_writer)) {
        return Functions::default();
    }
    let users = Functions::of_user(call).await;
    // What was defined in the sandbox must not get out of it under a name that the user has approved.
    let has_left_sandbox = confinement.cell.is_none() && call.policy().sandbox_shortfall().is_none();
    let all = if has_left_sandbox { users } else { users.and(&state.functions) };
    let all = all.unless_in(&state.environment, call.secrets());
    if is_manual { all } else { all.without(&functions::harmless_programs(&call.effects)) }
}

/// Whatever could hide such a word, as quotes and expansions can, counts as one.
fn may_change_state(line: &str, environment: &Variables) -> bool {
    let is_plain = |char: char| char.is_alphanumeric() || " -_./:,@%+#|&;<>".contains(char);
    let mut words = line.split([' ', '|', '&', ';', '<', '>']);
    !line.chars().all(is_plain)
        || words.any(|word| CHANGING.split(' ').any(|changing| changing == word))
        || environment.keys().any(|name| name == "BASH_ENV" || name.as_encoded_bytes().starts_with(b"BASH_FUNC_"))
}

/// Puts what a command has changed so far into the turn's checkpoint.
pub(super) async fn recorded(following: Option<Following>, call: &Call, output: Output) -> anyhow::Result<Output> {
    match following {
        Some(following) => following.finish(call, output).await,
        None => Ok(output),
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
