//! `rm`, `move`, `copy` and `mkdir`. None of them replaces what is already there.

use pairls_os::paths::is_respelling;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use pairls_agent::{About, Call, Context, Effect, Offered, Output, Tool, save_under};
use pairls_protocol::CallKind;
use pairls_text::{Change, Node};
use pairls_workspace::disk;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{commit, missing};

/// Each file in a folder that is moved is judged by the rules.
const MAX_MOVED_ENTRIES: usize = 20_000;

#[derive(Deserialize, JsonSchema)]
pub(super) struct OnePath {
    pub(super) path: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct TwoPaths {
    source: String,
    /// The new path, or a folder that exists.
    destination: String,
}

impl TwoPaths {
    fn subject(&self) -> String {
        format!("{} to {}", self.source, self.destination)
    }
}

pub(super) struct Remove;

impl Tool for Remove {
    type Arguments = OnePath;

    const KIND: Option<CallKind> = Some(CallKind::Delete);
    const ABOUT: About = About {
        name: "rm",
        aliases: &["delete_file"],
        description: "Delete (remove) one file, link or empty folder.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, arguments: &OnePath, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(vec![Effect::Write(context.workspace().resolve_entry(&arguments.path))])
    }

    fn subject(&self, arguments: &OnePath) -> String {
        arguments.path.clone()
    }

    async fn run(&self, arguments: OnePath, call: &Call) -> anyhow::Result<Output> {
        commit(call, vec![removal(call, &arguments.path).await?]).await
    }
}

pub(super) async fn removal(call: &Call, name: &str) -> anyhow::Result<Change> {
    let path = call.workspace().resolve_entry(name);
    ensure!(
        path.is_symlink() || path.read_dir().map_or(true, |mut entries| entries.next().is_none()),
        "{name} is a folder that is not empty"
    );
    save_under(call, &path).await?;
    let old =
        disk::node(&path).with_context(|| format!("cannot delete {name}"))?.ok_or_else(|| missing(call, &path))?;
    Ok(Change::Swap { path, old: Some(old), new: None })
}

pub(super) struct Move;

impl Tool for Move {
    type Arguments = TwoPaths;

    const KIND: Option<CallKind> = Some(CallKind::Move);
    const ABOUT: About = About {
        name: "move",
        aliases: &["move_file"],
        description: "Move or rename a file or folder.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, arguments: &TwoPaths, context: &Context) -> anyhow::Result<Vec<Effect>> {
        moving(context, &arguments.source, &arguments.destination)
    }

    fn subject(&self, arguments: &TwoPaths) -> String {
        arguments.subject()
    }

    async fn run(&self, arguments: TwoPaths, call: &Call) -> anyhow::Result<Output> {
        commit(call, vec![relocation(call, &arguments.source, &arguments.destination).await?]).await
    }
}

/// Writes at both ends of everything that moves. A file that becomes readable by its new name counts as read.
pub(super) fn moving(context: &Context, source: &str, destination: &str) -> anyhow::Result<Vec<Effect>> {
    let from = context.workspace().resolve_entry(source);
    let (mut pending, mut effects) = (vec![(target(context, &from, destination), from)], Vec::new());
    while let Some((to, from)) = pending.pop() {
        let entries = from.read_dir().ok().filter(|_| !from.is_symlink()).into_iter().flatten().flatten();
        pending.extend(entries.map(|entry| (to.join(entry.file_name()), entry.path())));
        effects.extend(
            (!from.is_symlink() && !context.may_read(&from) && context.may_read(&to))
                .then(|| Effect::Read(from.clone())),
        );
        effects.extend([Effect::Write(from), Effect::Write(to)]);
        ensure!(
            effects.len() <= 2 * MAX_MOVED_ENTRIES,
            "{source} holds over {MAX_MOVED_ENTRIES} files; move it with a command"
        );
    }
    Ok(effects)
}

pub(super) async fn relocation(call: &Call, source: &str, destination: &str) -> anyhow::Result<Change> {
    let from = call.workspace().resolve_entry(source);
    let to = vacant(call, &from, destination)?;
    ensure!(!to.starts_with(&from), "{source} cannot be moved into itself");
    save_under(call, &from).await?;
    Ok(Change::Move { from, to })
}

pub(super) struct Copy;

impl Tool for Copy {
    type Arguments = TwoPaths;

    const ABOUT: About = About {
        name: "copy",
        aliases: &["copy_file"],
        description: "Copy a file to a new path.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, arguments: &TwoPaths, context: &Context) -> anyhow::Result<Vec<Effect>> {
        let to = target(context, Path::new(&arguments.source), &arguments.destination);
        Ok([Effect::Write(to)].into_iter().chain(Effect::reading(context.workspace(), &arguments.source)).collect())
    }

    fn subject(&self, arguments: &TwoPaths) -> String {
        arguments.subject()
    }

    async fn run(&self, TwoPaths { source, destination }: TwoPaths, call: &Call) -> anyhow::Result<Output> {
        let (from, path) = (call.workspace().resolve(&source), vacant(call, Path::new(&source), &destination)?);
        save_under(call, &from).await?;
        let new @ Some(Node::File { .. }) = disk::node(&from).with_context(|| format!("cannot copy {source}"))? else {
            bail!("{source} is not a file");
        };
        commit(call, vec![Change::Swap { path, old: None, new }]).await
    }
}

/// Where `source` would end up.
fn target(context: &Context, source: &Path, destination: &str) -> PathBuf {
    let folder = context.workspace().resolve(destination);
    let respelled = Path::new(destination).file_name().map(|name| source.with_file_name(name));
    if let Some(respelled) = respelled.filter(|respelled| folder == source && is_respelling(source, respelled)) {
        return respelled;
    }
    match source.file_name() {
        Some(name) if folder.is_dir() || destination.ends_with('/') => folder.join(name),
        _ => context.workspace().resolve_entry(destination),
    }
}

fn vacant(context: &Context, source: &Path, destination: &str) -> anyhow::Result<PathBuf> {
    let (workspace, to) = (context.workspace(), target(context, source, destination));
    if !workspace.exists(&workspace.resolve_entry(source)) {
        return Err(missing(context, &workspace.resolve_entry(source)));
    }
    ensure!(!workspace.exists(&to) || is_respelling(source, &to), "{} already exists", workspace.show(&to));
    Ok(to)
}

pub(super) struct MakeFolder;

impl Tool for MakeFolder {
    type Arguments = OnePath;

    const ABOUT: About = About {
        name: "mkdir",
        aliases: &["make_directory"],
        description: "Create an empty folder (directory), with its parents. Writing a file makes its folders anyway.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, arguments: &OnePath, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(vec![Effect::Write(context.workspace().resolve(&arguments.path))])
    }

    fn subject(&self, arguments: &OnePath) -> String {
        arguments.path.clone()
    }

    async fn run(&self, arguments: OnePath, call: &Call) -> anyhow::Result<Output> {
        let path = call.workspace().resolve(&arguments.path);
        if path.is_dir() {
            return Ok(format!("{} already exists.", arguments.path).into());
        }
        commit(call, vec![Change::Swap { path, old: None, new: Some(Node::Folder { mode: None }) }]).await
    }
}
