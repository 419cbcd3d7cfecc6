//! Whether a command runs in the sandbox, what it is given there, and what to say when that was not enough.

use std::{
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use pairls_agent::{Call, Consent, Context, Effect, Output, ShellCommand, UsesSandbox};
use pairls_os::files;
use pairls_protocol::Level;
use pairls_sandbox::{Findings, Network};
use pairls_workspace::resolve;

use super::ShellState;
use crate::sandbox::{Cell, Grant, Secrecy, Writer, machines_network, protected_files_in_the_way};

/// How programs report a refusal by the system.
const REFUSALS: &[&str] = &[
    "permission denied",
    "operation not permitted",
    "eacces",
    "cross-device link",
    "unable to create temporary",
    "read-only file system",
];
/// How they report that they have no credentials.
const UNAUTHORIZED: &[&str] = &[
    "e401",
    "eneedauth",
    "401 unauthorized",
    "(publickey",
    "auth login",
    "could not read username",
    "unable to locate credentials",
    "gpg failed to sign",
    "couldn't load public key",
    "load key",
];
const WAY_OUT: &str = "bash with `\"outside_sandbox\": true` asks the user to run it outside the sandbox";

pub(super) struct Confinement {
    /// `None` outside the sandbox.
    pub(super) cell: Option<Cell>,
    /// Whether it is outside only so that git can reach a remote.
    pub(super) is_for_credentials: bool,
    changes_user: bool,
    only_reads: bool,
}

/// Something that the sandbox stopped.
pub(super) struct Blocked {
    /// For the model and the user alike.
    pub(super) explanation: String,
    pub(super) remedy: Option<Remedy>,
}

/// What would have made it work.
pub(super) enum Remedy {
    Leaving,
    Granting(Vec<Effect>),
}

impl Confinement {
    pub(super) async fn of(call: &Call, command: &str, state: &ShellState) -> anyhow::Result<Self> {
        static HAS_WARNED: AtomicBool = AtomicBool::new(false);
        let outside = Self::outside(call);
        let needs_credentials = commands(&call.effects).any(|command| command.needs_credentials);
        let is_excused = match call.consent {
            _ if call.effects.iter().any(|effect| matches!(effect, Effect::Unsandboxed(_))) => return Ok(outside),
            Consent::Manual => return Ok(outside),
            Consent::Answered => outside.changes_user,
            // A rule for sudo does not free the other commands of its line.
            Consent::Ruled | Consent::Approved => {
                outside.changes_user && commands(&call.effects).all(|part| part.changes_user || part.only_reads)
            }
            Consent::Waived | Consent::Auto => false,
        };
        if is_excused || (needs_credentials && !matches!(call.consent, Consent::Waived | Consent::Auto)) {
            return Ok(Self { is_for_credentials: !is_excused, ..outside });
        }
        let unprotected = protected_files_in_the_way(call, &commands(&call.effects).collect::<Vec<_>>());
        call.authorize(&unprotected.iter().cloned().map(Effect::Protected).collect::<Vec<_>>(), Some(command)).await?;
        let cell = Cell::new(call, grant(call, command, &unprotected), &state.directory)?;
        anyhow::ensure!(cell.is_some() || call.consent != Consent::Auto, "the sandbox has gone, so this did not run");
        if cell.is_none() && call.config().get::<UsesSandbox>().0 && !HAS_WARNED.swap(true, Ordering::Relaxed) {
            let why = pairls_sandbox::shortfall().unwrap_or("this system has no sandbox");
            let warning = format!(
                "Commands can read and write whatever you can, because {why}. Set `\"sandbox\": false` to silence this."
            );
            call.session().notify(Level::Warning, warning).await?;
        }
        Ok(Self { cell, ..outside })
    }

    pub(super) fn outside(call: &Call) -> Self {
        let only_reads = !call.effects.iter().any(Effect::runs_a_writer);
        Self { cell: None, is_for_credentials: false, changes_user: changes_user(&call.effects), only_reads }
    }

    pub(super) fn blocked(
        &self,
        context: &Context,
        output: &Output,
        findings: &Findings,
        state: &ShellState,
    ) -> Option<Blocked> {
        // What a reading command prints is most likely a file's text.
        let cell = self.cell.as_ref().filter(|_| output.is_error || !self.only_reads)?;
        let blocked = |explanation: String, remedy| Some(Blocked { explanation, remedy });
        if self.changes_user && (output.is_error || output.text.contains("no new privileges")) {
            return blocked("no program can change its user in the sandbox".to_owned(), Some(Remedy::Leaving));
        }
        if let Some(notices) = Some(findings.notices()).filter(|notices| !notices.is_empty()) {
            let has_failed = output.is_error && !findings.refused.is_empty();
            return blocked(notices.join("; "), has_failed.then_some(Remedy::Leaving));
        }
        let text = output.text.to_lowercase();
        let is_unauthorized = output.is_error && UNAUTHORIZED.iter().any(|sign| text.contains(sign));
        // A file with a stand-in of its own is read by every run, and is missed only where a token is.
        let is_missed = |path: &&PathBuf| {
            let is_emptied = cell
                .walls
                .hidden
                .iter()
                .any(|hidden| hidden.path == **path && hidden.stand_in.is_empty() && !path.ends_with(".npmrc"));
            context.policy().is_secret(path) && (is_emptied || is_unauthorized)
        };
        let missed: Vec<_> = findings.wanted.iter().filter(is_missed).collect();
        if !missed.is_empty() {
            let names: Vec<_> = missed.iter().map(|path| context.workspace().show(path)).collect();
            let is_grantable = |path: &&&PathBuf| {
                is_unauthorized || context.workspace().tops().iter().any(|top| path.starts_with(top))
            };
            let grants: Vec<_> =
                missed.iter().filter(is_grantable).map(|&path| Effect::SecretFile(path.clone())).collect();
            let remedy =
                (output.is_error && !self.only_reads && !grants.is_empty()).then_some(Remedy::Granting(grants));
            return blocked(
                format!(
                    "{} may hold secrets, so it seems empty in the sandbox and cannot be changed",
                    names.join(", ")
                ),
                remedy,
            );
        }
        if is_unauthorized {
            return blocked(format!("the user's keys and credentials are hidden from commands; {WAY_OUT}"), None);
        }
        let limit = "commands can write only in the project, temporary folders, caches and `dirs.allow_write`";
        match refused_write(cell, output, state) {
            Some(Some(path)) if cell.walls.allows_writing(&path) => blocked(
                format!("the sandbox blocked a write to {}, which is protected", path.display()),
                Some(Remedy::Leaving),
            ),
            Some(Some(path)) => {
                blocked(format!("the sandbox blocked a write to {}: {limit}", path.display()), Some(Remedy::Leaving))
            }
            Some(None) => blocked(format!("if a write was refused, that may be the sandbox: {limit}. {WAY_OUT}"), None),
            None if findings.went_direct && output.is_error => blocked(
                format!("in the sandbox, other machines are reached only through the proxy in HTTPS_PROXY; {WAY_OUT}"),
                None,
            ),
            None => None,
        }
    }
}

fn grant<'a>(call: &Call, line: &'a str, unprotected: &'a [PathBuf]) -> Grant<'a> {
    let is_git = |command: &ShellCommand| command.text.starts_with("git ");
    if !call.effects.iter().any(Effect::runs_a_writer) {
        let secrecy = match call.consent {
            Consent::Answered => Secrecy::None,
            _ if commands(&call.effects).any(is_git) => Secrecy::Untracked,
            _ => Secrecy::All,
        };
        // Under `--yes` no other command is isolated, and one keeper is enough.
        let network = if call.policy().says_yes { Network::Open } else { Network::Closed };
        return Grant { writer: None, network, secrecy };
    }
    Grant {
        writer: Some(Writer {
            line,
            unprotected,
            runs_git: commands(&call.effects).any(|command| !command.only_reads && is_git(command)),
        }),
        network: if matches!(call.consent, Consent::Waived | Consent::Ruled) {
            machines_network(call)
        } else {
            Network::Asking
        },
        secrecy: if call.consent == Consent::Auto { Secrecy::Untracked } else { Secrecy::None },
    }
}

/// Whether the output tells of a refusal, and then of which path, if the sandbox must be the cause.
fn refused_write(cell: &Cell, output: &Output, state: &ShellState) -> Option<Option<PathBuf>> {
    let lines: Vec<_> = output.text.lines().collect();
    let is_refusal = |at: &usize| REFUSALS.iter().any(|refusal| lines[*at].to_lowercase().contains(refusal));
    let refusals: Vec<_> = (0..lines.len()).filter(is_refusal).collect();
    // Some programs name the file a few lines before the cause.
    let nearby = refusals.iter().flat_map(|&at| lines[at.saturating_sub(3)..=at].iter().rev());
    let words = nearby.flat_map(|line| line.split(|char: char| char.is_whitespace() || "'\"`‘’:,()".contains(char)));
    let mut paths = words.filter(|word| word.contains('/')).map(|word| resolve(&state.directory.join(word)));
    let is_closed = |path: &Path| {
        !cell.walls.allows_writing(path) || cell.walls.read_only.iter().any(|place| path.starts_with(place))
    };
    (!refusals.is_empty()).then(|| paths.find(|path| is_closed(path) && could_write(path)))
}

fn commands(effects: &[Effect]) -> impl Iterator<Item = &ShellCommand> {
    effects.iter().filter_map(|effect| if let Effect::Run(command) = effect { Some(command) } else { None })
}

pub(super) fn changes_user(effects: &[Effect]) -> bool {
    commands(effects).any(|command| command.changes_user)
}

/// What running a line outside the sandbox amounts to.
pub(super) fn leaving(effects: &[Effect]) -> Vec<Effect> {
    let has_writer = effects.iter().any(Effect::runs_a_writer);
    let leaving = commands(effects).filter(|command| !command.only_reads || !has_writer);
    leaving.map(|command| Effect::Unsandboxed(command.source.clone())).collect()
}

/// Whether pairls itself could. A program that complains is often named too, and is not what it wanted to write.
fn could_write(path: &Path) -> bool {
    let existing = path.ancestors().find(|path| path.exists());
    !files::is_program(path)
        && existing.is_some_and(|existing| existing.parent().is_some() && files::is_writable(existing))
}
