//! What one command leaves for the next. Only its directory is stored, since exports can be secrets.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use anyhow::ensure;
use pairls_agent::{Choice, Context, Effect, Harmless, Output};
use pairls_os::{
    files::name_from_bytes,
    paths::as_meant,
    process::{find_bash, parse_variable},
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::functions::Functions;
use crate::command_line::{self, Setting};

/// Linux takes no longer argument.
const MAX_COMMAND_BYTES: usize = 128 * 1024 - 1;
/// Nobody is there to page, edit or type a password.
const UNATTENDED: [(&str, &str); 5] =
    [("PAGER", "cat"), ("GIT_PAGER", "cat"), ("GIT_EDITOR", "false"), ("GIT_TERMINAL_PROMPT", "0"), ("TERM", "dumb")];

#[derive(Default)]
struct Last(Mutex<Option<ShellState>>);

/// What a later process knows of a session's shell.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Stored {
    /// From the project's root, if it is within that.
    directory: PathBuf,
    /// Whether its exports or functions were other than a new shell's.
    had_more: bool,
}

impl Choice for Stored {
    const KEY: &str = "shell";
}

impl Harmless for Stored {}

#[derive(Clone)]
pub struct ShellState {
    pub directory: PathBuf,
    pub environment: BTreeMap<OsString, OsString>,
    /// Those that commands have defined or changed.
    pub(super) functions: Functions,
    /// Where the shell really is, while one command visits another folder.
    returns_to: Option<PathBuf>,
    /// How it differs from what the model expects.
    surprises: Vec<String>,
}

impl ShellState {
    /// Where this chat's next command starts.
    pub fn of(context: &Context) -> Self {
        let last = context.session().state::<Last>().0.lock().clone();
        let mut state = last.unwrap_or_else(|| Self::resumed(context));
        if !state.directory.is_dir() {
            let lost = std::mem::replace(&mut state.directory, context.workspace().root().into());
            state
                .surprises
                .push(format!("{} is gone, so this ran in the project's root", context.workspace().show(&lost)));
        }
        state
    }

    fn resumed(context: &Context) -> Self {
        let (Stored { directory, had_more }, mut state) = (context.session().own_choice(), Self::initial(context));
        state.directory = state.directory.join(directory).components().collect();
        let news = "this is a new shell, in the same folder; what earlier commands exported or sourced is gone";
        state.surprises.extend(had_more.then(|| news.to_owned()));
        state
    }

    /// For one command that is to run in a folder of the project.
    pub(super) fn visiting(self, folder: Option<&str>, context: &Context) -> anyhow::Result<Self> {
        let Some(name) = folder.filter(|name| !name.is_empty()) else { return Ok(self) };
        let directory = context.workspace().resolve(name);
        ensure!(directory.is_dir(), "there is no folder {name}, from the project's root");
        Ok(Self { returns_to: Some(self.directory), directory, ..self })
    }

    pub fn initial(context: &Context) -> Self {
        let inherited = context.project().environment().exactly();
        let unattended = UNATTENDED.iter().map(|(name, value)| (name.into(), value.into()));
        // Otherwise git writes a name that is not ASCII in octal. The user's own value wins.
        let readable_names = [("GIT_CONFIG_PARAMETERS".into(), "'core.quotepath=false'".into())];
        Self {
            directory: context.workspace().root().into(),
            environment: readable_names.into_iter().chain(inherited).chain(unattended).collect(),
            functions: Functions::default(),
            returns_to: None,
            surprises: Vec::new(),
        }
    }

    /// Found on pairls's own path, so that no export can lose it.
    pub fn bash(context: &Context) -> anyhow::Result<OsString> {
        Ok(find_bash(context.project().environment().get("PATH").unwrap_or_default())?.into())
    }

    /// `None` if the shell left no report, as after `exec`.
    pub(super) fn parse(report: &[u8]) -> Option<Self> {
        // Before it comes whatever bash has warned of as it started, such as a locale that is not installed.
        let mut fields = report.strip_suffix(b"\0")?.split(|&byte| byte == 0).skip(1);
        let directory = Path::new(&name_from_bytes(fields.next()?.strip_suffix(b"\n")?)).components().collect();
        let functions = Functions::parse(&mut fields, false);
        let variables = fields.filter(|field| *field != b"DISPLAY=").filter_map(parse_variable);
        let environment = variables.filter(|(name, _)| name != "SHLVL" && name != super::askpass::VARIABLE).collect();
        Some(Self { directory, environment, functions, returns_to: None, surprises: Vec::new() })
            .filter(|state| !state.environment.is_empty())
    }

    /// Hands what `command` has left to the next one. A secret that it exported is masked, unless it spelled that out.
    pub(super) fn hand_on(&self, left: Option<Self>, context: &Context, command: &str, mut output: Output) -> Output {
        self.surprises.iter().for_each(|surprise| output.remark(&format!("[{surprise}]")));
        let mut next = Self { returns_to: None, surprises: Vec::new(), ..left.unwrap_or_else(|| self.clone()) };
        next.directory = self.returns_to.clone().unwrap_or(next.directory);
        let exports = next.environment.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        for (name, value) in exports.filter(|(_, value)| !command.contains(value)) {
            context.secrets().learn(name, value.trim());
        }
        let stored = next.stored(context);
        *context.session().state::<Last>().0.lock() = Some(next);
        if context.session().own_choice::<Stored>() == stored { output } else { output.choosing(&stored) }
    }

    fn stored(&self, context: &Context) -> Stored {
        let initial = Self::initial(context).environment;
        let is_new = |(name, value): (&OsString, &OsString)| {
            initial.get(name) != Some(value) && !["_", "PWD", "OLDPWD"].iter().any(|own| name == *own)
        };
        Stored {
            directory: self.directory.strip_prefix(context.workspace().root()).unwrap_or(&self.directory).to_owned(),
            had_more: !self.functions.is_empty() || self.environment.iter().any(is_new),
        }
    }

    pub(super) fn forget(context: &Context, output: Output) -> Output {
        *context.session().state::<Last>().0.lock() = None;
        output.choosing(&Stored::default())
    }

    /// What a command line would do from here.
    pub fn effects(&self, line: &str, context: &Context) -> anyhow::Result<Vec<Effect>> {
        ensure!(!line.trim().is_empty(), "the command is empty");
        ensure!(!line.contains('\0'), "the command has a NUL character");
        ensure!(line.len() <= MAX_COMMAND_BYTES, "a command is limited to 128 KiB; write it to a file first");
        let (workspace, policy) = (context.workspace(), &context.policy());
        let home = self.environment.get(OsStr::new("HOME")).map_or(Path::new("/"), Path::new);
        let home = &as_meant(home, &[context.project().locations().home()]);
        Ok(command_line::effects(line, &Setting { workspace, policy, home, directory: &self.directory }))
    }
}
