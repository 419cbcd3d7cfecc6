//! What one command leaves for the next. It is never stored, since exports can be secrets.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use anyhow::ensure;
use pairls_agent::{Context, Effect};
use pairls_os::{
    files::name_from_bytes,
    process::{find_program, parse_variable},
};
use parking_lot::Mutex;

use crate::command_line::{self, Setting};

/// Linux takes no longer argument.
const MAX_COMMAND_BYTES: usize = 128 * 1024 - 1;
/// Nobody is there to page, edit or type a password.
const UNATTENDED: [(&str, &str); 5] =
    [("PAGER", "cat"), ("GIT_PAGER", "cat"), ("GIT_EDITOR", "false"), ("GIT_TERMINAL_PROMPT", "0"), ("TERM", "dumb")];

#[derive(Default)]
struct Last(Mutex<Option<ShellState>>);

#[derive(Clone)]
pub struct ShellState {
    pub directory: PathBuf,
    pub environment: BTreeMap<OsString, OsString>,
    /// The directory that the last command left, if it has gone since.
    pub(super) lost: Option<PathBuf>,
}

impl ShellState {
    /// Where this chat's next command starts.
    pub fn of(context: &Context) -> Self {
        let last = context.session().state::<Last>().0.lock().clone();
        let mut state = last.unwrap_or_else(|| Self::initial(context));
        state.lost = (!state.directory.is_dir())
            .then(|| std::mem::replace(&mut state.directory, context.workspace().root().into()));
        state
    }

    pub fn initial(context: &Context) -> Self {
        let inherited = context.project().environment().exactly();
        let unattended = UNATTENDED.iter().map(|(name, value)| (name.into(), value.into()));
        // Otherwise git writes a name that is not ASCII in octal. The user's own value wins.
        let readable_names = [("GIT_CONFIG_PARAMETERS".into(), "'core.quotepath=false'".into())];
        Self {
            directory: context.workspace().root().into(),
            environment: readable_names.into_iter().chain(inherited).chain(unattended).collect(),
            lost: None,
        }
    }

    /// Found on pairls's own path, so that no export can lose it.
    pub fn bash(context: &Context) -> OsString {
        let found = find_program("bash", context.project().environment().get("PATH").unwrap_or_default());
        found.unwrap_or_else(|| "/bin/bash".into()).into()
    }

    /// `None` if the shell left no report, as after `exec`.
    pub(super) fn parse(report: &[u8]) -> Option<Self> {
        let mut fields = report.strip_suffix(b"\0")?.split(|&byte| byte == 0);
        let directory = PathBuf::from(name_from_bytes(fields.next()?));
        let variables = fields.filter(|field| *field != b"DISPLAY=").filter_map(parse_variable);
        let variables = variables.filter(|(name, _)| name != "SHLVL" && name != super::askpass::VARIABLE);
        Some(Self { directory, environment: variables.collect(), lost: None })
            .filter(|state| !state.environment.is_empty())
    }

    /// Hands this state to the next command. A secret that `command` exported is masked, unless it spelled that out.
    pub(super) fn keep(self, context: &Context, command: &str) {
        let exports = self.environment.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        for (name, value) in exports.filter(|(_, value)| !command.contains(value)) {
            context.secrets().learn(name, value.trim());
        }
        *context.session().state::<Last>().0.lock() = Some(self);
    }

    pub(super) fn forget(context: &Context) {
        *context.session().state::<Last>().0.lock() = None;
    }

    /// What a command line would do from here.
    pub fn effects(&self, line: &str, context: &Context) -> anyhow::Result<Vec<Effect>> {
        ensure!(!line.trim().is_empty(), "the command is empty");
        ensure!(!line.contains('\0'), "the command has a NUL character");
        ensure!(line.len() <= MAX_COMMAND_BYTES, "a command is limited to 128 KiB; write it to a file first");
        let (workspace, policy) = (context.workspace(), &context.policy());
        let home = self.environment.get(OsStr::new("HOME")).map_or(Path::new("/"), Path::new);
        Ok(command_line::effects(line, &Setting { workspace, policy, home, directory: &self.directory }))
    }
}
