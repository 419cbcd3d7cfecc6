//! What a tool declares that it would do.

use std::path::{Path, PathBuf};

use pairls_workspace::Workspace;

use super::rules::Kind;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    /// Paths are resolved ones.
    Read(PathBuf),
    Write(PathBuf),
    Run(ShellCommand),
    /// Running this simple command outside the sandbox.
    Unsandboxed(String),
    /// Letting git change this protected file, as a checkout does.
    Protected(PathBuf),
    /// Letting commands read this secret file. The model is still not shown it.
    SecretFile(PathBuf),
    /// Letting commands have this variable, which holds a provider's key.
    SecretVariable(String),
    /// A host name.
    Connect(String),
    /// Connecting to this `host:port`, which is on this machine or its private network, or to a socket at this path.
    Private(String),
    /// Having a host or a service, such as `gmail`, do or publish something.
    Send(String),
    /// Calling `server/tool`. Whether it only reads is the server's word, which counts only for plan mode and checkpoints.
    Mcp {
        tool: String,
        only_reads: bool,
    },
    /// Changing what later chats are told.
    Remember(Memories),
    /// Loading the skill of this name.
    Skill(String),
    /// Adding or changing the scheduled prompt of this name.
    Schedule(String),
    /// Changes only pairls's own state, or acts through other tools. It never asks, and never runs twice.
    Internal,
    /// Like `Internal`, but running it again goes on from where it was, as with a subagent's work.
    ///
    /// If it fails while the turn is being stopped, it gets no result, and is run again when the turn is resumed.
    Resumable,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Memories {
    Project,
    Global,
    /// All that match a filter, which are about to be forgotten.
    Matching,
}

impl Memories {
    /// As a rule's pattern names it.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Project => "project",
            Self::Global => "global",
            Self::Matching => "bulk",
        }
    }
}

/// One simple command of a command line, and what its syntax tells.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ShellCommand {
    /// Its words, unquoted and joined by spaces.
    pub text: String,
    /// Its words with their quotes, which is what the user is shown and can approve exactly.
    pub source: String,
    /// What it also amounts to, such as `rm x` for `sudo /bin/rm x`. These can get it denied, but never allowed.
    pub disguised: Vec<String>,
    /// Whether it is known to change nothing, and to read only what is declared beside it.
    pub only_reads: bool,
    /// Whether it starts a program as another user, which cannot work in the sandbox.
    pub changes_user: bool,
    /// Whether it cannot work without the user's credentials, which the sandbox hides.
    pub needs_credentials: bool,
    /// The file that it writes, if it is a redirection.
    pub target: Option<PathBuf>,
    pub doubts: Vec<Doubt>,
    /// The first words of the commands that one approval should cover, such as `cargo test`.
    pub family: Option<String>,
    /// Whether a flag has it discard work or skip a check. An approval of its family does not cover that.
    pub is_forceful: bool,
}

/// A reason not to run a command unseen, even if a broad rule allows it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Doubt {
    pub layer: Layer,
    pub reason: String,
    /// The program that is doubted as such. A rule that names it settles the doubt.
    pub program: Option<String>,
}

/// The kind of check that has found it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layer {
    Program,
    /// The only one that refuses.
    Destruction,
    Reach,
    /// A search that would come upon a secret file which the sandbox does not hide.
    Secrets,
    Syntax,
    Obfuscation,
}

impl Layer {
    pub fn because(self, reason: impl Into<String>) -> Doubt {
        Doubt { layer: self, reason: reason.into(), program: None }
    }
}

impl ShellCommand {
    /// One of which nothing is known but its text.
    pub fn verbatim(text: impl Into<String>) -> Self {
        let text = text.into();
        Self { source: text.clone(), text, ..Self::default() }
    }
}

impl Effect {
    /// Reading `path`, by the name given and by the name of the file that it leads to.
    pub fn reading(workspace: &Workspace, path: impl AsRef<Path>) -> Vec<Self> {
        let mut names = vec![workspace.resolve_entry(&path), workspace.resolve(&path)];
        names.dedup();
        names.into_iter().map(Self::Read).collect()
    }

    pub(crate) fn kind(&self) -> Option<Kind> {
        match self {
            Self::Read(_) => Some(Kind::Read),
            Self::Write(_) | Self::Protected(_) => Some(Kind::Edit),
            Self::Run(_) => Some(Kind::Bash),
            Self::Unsandboxed(_) => Some(Kind::Unsandboxed),
            Self::SecretFile(_) | Self::SecretVariable(_) => Some(Kind::Secret),
            Self::Connect(_) => Some(Kind::Web),
            Self::Private(_) => Some(Kind::PrivateNetwork),
            Self::Send(_) => Some(Kind::Send),
            Self::Mcp { .. } => Some(Kind::Mcp),
            Self::Remember(_) => Some(Kind::Memory),
            Self::Skill(_) => Some(Kind::Skill),
            Self::Schedule(_) => Some(Kind::Cron),
            Self::Internal | Self::Resumable => None,
        }
    }

    pub fn path(&self) -> Option<&Path> {
        if let Self::Read(path) | Self::Write(path) = self { Some(path) } else { None }
    }

    /// Whether it has a program run that could change files.
    pub fn runs_a_writer(&self) -> bool {
        matches!(self, Self::Run(ShellCommand { only_reads: false, .. }) | Self::Mcp { only_reads: false, .. })
    }

    /// Whether it changes nothing anywhere.
    pub(crate) fn only_looks(&self) -> bool {
        match self {
            Self::Read(_) | Self::Skill(_) | Self::Connect(_) | Self::Private(_) => true,
            Self::Run(_) | Self::Mcp { .. } => !self.runs_a_writer(),
            _ => false,
        }
    }

    pub fn describe(&self, workspace: &Workspace) -> String {
        match self {
            Self::Read(path) => format!("read {}", workspace.show(path)),
            Self::Write(path) => format!("change {}", workspace.show(path)),
            Self::Run(command) => format!("run `{}`", command.source),
            Self::Unsandboxed(text) => format!("run `{text}` outside the sandbox"),
            Self::Protected(path) => format!("have git change {}", workspace.show(path)),
            Self::SecretFile(path) => format!("let commands read {}", workspace.show(path)),
            Self::SecretVariable(name) => format!("give commands the variable {name}"),
            Self::Private(socket) if socket.starts_with(['/', '@']) => format!("connect to the service at {socket}"),
            Self::Connect(host) if host == super::REGISTRIES => {
                "connect to the package registries, such as npm, PyPI and crates.io".to_owned()
            }
            Self::Private(address) => format!("connect to the private address {address}"),
            Self::Send(target) => format!("send to {target}"),
            Self::Connect(host) => format!("connect to {host}"),
            Self::Mcp { tool, .. } => format!("call the MCP tool {tool}"),
            Self::Remember(Memories::Matching) => "forget every memory that matches a filter".to_owned(),
            Self::Remember(scope) => format!("change the {} memory", scope.name()),
            Self::Schedule(name) => format!("change the schedule of `{name}`"),
            Self::Skill(name) => format!("load the skill {name}"),
            Self::Internal | Self::Resumable => "act within pairls".to_owned(),
        }
    }
}
