//! What a command is given in the sandbox, by the user's rules and by how it came to be allowed.

mod checkouts;
mod gate;
mod protected;
mod secrets;
mod writable;

use std::{path::Path, sync::Arc};

pub(crate) use checkouts::protected_files_in_the_way;
pub(crate) use gate::{Answers, Gate, Patience};
use pairls_agent::{Context, UsesSandbox};
use pairls_os::process::{Child, Conversation, Exit, Program, Streams};
use pairls_sandbox::{Abilities, Confined, Network, Order, Sandbox, Walls};
use pairls_workspace::resolve;
pub use secrets::mask_secret_files;
pub(crate) use secrets::{LearnSecrets, Secrecy, learn_secrets, without_keys, without_quotes_of_secrets};

use crate::ShellState;

/// What one command may do.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Grant<'a> {
    /// `None` if it may write only in temporary folders.
    pub(crate) writer: Option<Writer<'a>>,
    pub(crate) network: Network,
    pub(crate) secrecy: Secrecy,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Writer<'a> {
    /// The caches of the programs that it names are made for it.
    pub(crate) line: &'a str,
    pub(crate) runs_git: bool,
    /// The protected files that the user has let it change.
    pub(crate) unprotected: &'a [std::path::PathBuf],
}

/// A command's share of its chat's sandbox.
pub(crate) struct Cell {
    sandbox: Arc<Sandbox>,
    pub(crate) walls: Walls,
    protected: pairls_sandbox::Protected,
    pub(crate) network: Network,
    pub(crate) reports_writes: bool,
}

impl Cell {
    /// `None` if the settings or the system give no sandbox.
    pub(crate) fn new(context: &Context, grant: Grant, directory: &Path) -> anyhow::Result<Option<Self>> {
        if !context.config().get::<UsesSandbox>().0 {
            return Ok(None);
        }
        let sandbox = context.session().chat().state::<Sandbox>();
        let abilities = sandbox.abilities(grant.network)?;
        let network = match abilities {
            Abilities { limits_writes: false, .. } => return Ok(None),
            Abilities { screens_network: false, .. } if grant.network.is_isolated() => machines_network(context),
            _ => grant.network,
        };
        let writable = match grant.writer {
            Some(Writer { line, runs_git, .. }) => writable::for_writer(context, line, directory, runs_git),
            None => writable::for_reader(context),
        };
        let mut walls = Walls {
            writable,
            read_only: Vec::new(),
            hidden: secrets::hidden(context, grant.secrecy),
            own_data: resolve(&context.project().folders().data),
            project: context.workspace().tops().swap_remove(0),
        };
        let mut protected = protected::files(context, &walls);
        protected
            .paths
            .retain(|place| !grant.writer.unwrap_or_default().unprotected.iter().any(|file| file.starts_with(place)));
        walls.read_only.clone_from(&protected.paths);
        // The project may lie in a temporary folder, where a command in a copy could otherwise write.
        let originals = context.project().workspace().tops().into_iter().filter(|_| context.session().has_own_copy());
        walls.read_only.extend(originals.filter(|top| !context.workspace().root().starts_with(top)));
        Ok(Some(Self { sandbox, walls, protected, network, reports_writes: abilities.reports_files }))
    }

    pub(crate) fn start(
        &self,
        program: Program,
        streams: Streams,
        gate: Gate,
        witness: Option<serde_json::Value>,
    ) -> anyhow::Result<Confined> {
        let order = Order {
            program,
            walls: self.walls.clone(),
            protected: self.protected.clone(),
            network: self.network,
            witness,
        };
        self.sandbox.start(order, streams, Arc::new(gate))
    }
}

/// This machine's, less what rules deny.
pub(crate) fn machines_network(context: &Context) -> Network {
    if context.policy().denied_hosts().is_empty() { Network::Open } else { Network::Filtered }
}

/// Starts a program that builds the project unasked, as a language server does.
pub fn start_builder(context: &Context, command: Vec<String>) -> anyhow::Result<(Child, Conversation)> {
    let grant = Grant { writer: Some(Writer::default()), network: machines_network(context), secrecy: Secrecy::None };
    start_own(context, command, grant, Streams::Conversation)?.conversation()
}

/// What git prints, if it succeeds. It runs in the sandbox, since a repository's settings can name programs.
pub fn ask_git(context: &Context, arguments: &[&str]) -> Option<String> {
    // A filter such as Git LFS's writes to git's data, even for a diff.
    run_git(context, arguments, Some(Writer { runs_git: true, ..Writer::default() }))
}

/// The same where the user has not asked for git, so it may write nothing.
pub fn glance_at_git(context: &Context, arguments: &[&str]) -> Option<String> {
    run_git(context, arguments, None)
}

fn run_git(context: &Context, arguments: &[&str], writer: Option<Writer>) -> Option<String> {
    let ask = async {
        let command =
            ["git", "-c", "core.fsmonitor=false"].iter().chain(arguments).map(|&word| word.to_owned()).collect();
        let grant = Grant { writer, network: Network::Closed, secrecy: Secrecy::None };
        let (mut child, mut printed) = (start_own(context, command, grant, Streams::Output)?, Vec::new());
        let exit = child
            .finish(|bytes| printed.extend(bytes), &mut Vec::new(), std::future::pending(), context.cancel())
            .await?;
        anyhow::Ok((exit == Exit::Code(0)).then(|| String::from_utf8_lossy(&printed).trim().to_owned()))
    };
    let wait = || anyhow::Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(ask)?);
    let printed = std::thread::scope(|scope| scope.spawn(wait).join()).ok()?;
    printed.inspect_err(|error| tracing::warn!("git was not run: {error:#}")).ok()?.filter(|text| !text.is_empty())
}

fn start_own(context: &Context, command: Vec<String>, grant: Grant, streams: Streams) -> anyhow::Result<Child> {
    let ShellState { directory, environment, .. } = ShellState::initial(context);
    let cell = Cell::new(context, grant, &directory)?;
    let (command_line, environment) =
        (command.into_iter().map(Into::into).collect(), without_keys(context, &environment));
    let program = Program { command_line, directory, environment };
    match cell {
        Some(cell) => Ok(cell.start(program, streams, Gate::silent(context, cell.network), None)?.child),
        None => Child::start(program, streams),
    }
}
