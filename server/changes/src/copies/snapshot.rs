//! A project's files at one moment, and how a folder differs from them.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use pairls_os::paths::as_text;
use pairls_text::{Decoded, Node};
use pairls_workspace::{
    Ignores, MAX_ENTRIES, Workspace, Worth,
    disk::{self, MAX_FILE_BYTES, Stamp},
    instruction_files::{AT_THE_TOP, IN_ANY_FOLDER},
};
use serde::{Deserialize, Serialize};

const MAX_TOTAL_BYTES: u64 = 2 << 30;
/// A file that changed more recently could change again and keep its stamp.
const SETTLED_NS: i64 = 2_000_000_000;

pub struct Snapshot {
    /// By path from the root. Its JSON is a stored format.
    entries: BTreeMap<String, Entry>,
    /// Has each file's bytes under their hash.
    objects: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    kind: Kind,
    /// Spares reading the file again.
    stamp: Option<(u64, i64)>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    File {
        hash: String,
        mode: u32,
    },
    Link(PathBuf),
    /// Too large to be copied or compared.
    Large,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    /// From the root.
    pub name: String,
    pub old: Option<Node>,
    pub new: Option<Node>,
}

#[derive(Debug, Clone, Default)]
pub struct Differences {
    pub changed: Vec<Difference>,
    /// What is new or changed and cannot be read, each with the reason.
    pub left_out: Vec<String>,
}

impl Snapshot {
    /// Of the project as the user sees it, less what is ignored or not `allowed`.
    pub fn take(project: &Workspace, objects: &Path, allowed: &dyn Fn(&Path) -> bool) -> anyhow::Result<Self> {
        Self::empty(objects).retaken(project, &[], allowed)
    }

    pub(super) fn empty(objects: &Path) -> Self {
        Self { entries: BTreeMap::new(), objects: objects.to_owned() }
    }

    pub(super) fn from_json(json: &str, objects: &Path) -> anyhow::Result<Self> {
        Ok(Self { entries: serde_json::from_str(json)?, objects: objects.to_owned() })
    }

    pub(super) fn to_json(&self) -> serde_json::Result<String> {
        serde_json::to_string(&self.entries)
    }

    pub(super) fn kind(&self, name: &str) -> Option<&Kind> {
        self.entries.get(name).map(|entry| &entry.kind)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    pub(super) fn set(&mut self, name: &str, node: Option<&Node>) -> std::io::Result<()> {
        self.entries.remove(name);
        let Some((node, kind)) = node.and_then(|node| Some((node, kind_of(node)?))) else { return Ok(()) };
        if let (Node::File { bytes, .. }, Kind::File { hash, .. }) = (node, &kind) {
            self.store(hash, bytes)?;
        }
        self.entries.insert(name.to_owned(), Entry { kind, stamp: None });
        Ok(())
    }

    pub(super) fn has_under(&self, folder: &str) -> bool {
        self.entries.keys().any(|name| Path::new(name).starts_with(folder))
    }

    pub(super) fn retaken(
        &self,
        project: &Workspace,
        written: &[PathBuf],
        allowed: &dyn Fn(&Path) -> bool,
    ) -> anyhow::Result<Self> {
        let mut paths: BTreeSet<_> = files_of(project).take(MAX_ENTRIES + 1).collect();
        ensure!(paths.len() <= MAX_ENTRIES, "the project has more than {MAX_ENTRIES} files that are not ignored");
        paths.extend(project.buffers().paths().into_iter().filter(|path| !path.exists() && !project.is_private(path)));
        paths.extend(super::repository::tracked_though_ignored(project.root()));
        // People keep their own instructions out of git, and an agent in a copy must follow them too.
        let instructions = IN_ANY_FOLDER.iter().chain(&AT_THE_TOP).map(|name| project.root().join(name));
        paths.extend(instructions.filter(|path| path.is_file()));
        let (top, mut ignores) = (project.tops().swap_remove(0), Ignores::default());
        let is_ignored_work = |path: &&PathBuf| ignores.worth(&top, path, false) == Worth::Ignored;
        paths.extend(written.iter().filter(|path| project.is_direct(path)).filter(is_ignored_work).cloned());
        paths.retain(|path| allowed(path));
        let sizes = paths.iter().filter_map(|path| Stamp::of(path)).map(|stamp| stamp.bytes);
        let total: u64 = sizes.filter(|bytes| *bytes <= MAX_FILE_BYTES).sum();
        ensure!(total <= MAX_TOTAL_BYTES, "the project has more than 2 GiB of files that are not ignored");

        fs::create_dir_all(&self.objects).with_context(|| format!("cannot make {}", self.objects.display()))?;
        let mut now = Self::empty(&self.objects);
        for (path, name) in paths.iter().filter_map(|path| Some((path, name_in(project.root(), path)?))) {
            if let Some(entry) = self.entry_for(project, path, &name)? {
                now.entries.insert(name.into(), entry);
            }
        }
        Ok(now)
    }

    /// `None` if it cannot be read.
    fn entry_for(&self, project: &Workspace, path: &Path, name: &str) -> anyhow::Result<Option<Entry>> {
        let (found, typed) = (Stamp::of(path), typed(project, path));
        let now_ns = i64::try_from(jiff::Timestamp::now().as_nanosecond())?;
        let stamp = found.filter(|found| typed.is_none() && found.changed_ns < now_ns - SETTLED_NS);
        let stamp = stamp.map(|stamp| (stamp.inode, stamp.changed_ns));
        if let Some(known) = self.entries.get(name).filter(|known| stamp.is_some() && known.stamp == stamp) {
            return Ok(Some(known.clone()));
        }
        if found.is_some_and(|found| found.bytes > MAX_FILE_BYTES) {
            return Ok(Some(Entry { kind: Kind::Large, stamp }));
        }
        let Some(node) = typed.or_else(|| disk::node(path).ok()?) else { return Ok(None) };
        let kind = kind_of(&node);
        if let (Node::File { bytes, .. }, Some(Kind::File { hash, .. })) = (&node, &kind) {
            self.store(hash, bytes).with_context(|| format!("cannot write in {}", self.objects.display()))?;
        }
        Ok(kind.map(|kind| Entry { kind, stamp }))
    }

    fn store(&self, hash: &str, bytes: &[u8]) -> std::io::Result<()> {
        let (path, draft) = (self.objects.join(hash), self.objects.join(fastrand::u64(..).to_string()));
        if path.exists() { Ok(()) } else { fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, path)) }
    }

    /// The names that `folder` lacks, has in another form, or has besides. Of those that are ignored, only `also` count.
    pub(super) fn outdated_in<'a>(&self, folder: &Workspace, also: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
        let present = files_of(folder).filter_map(|path| Some(name_in(folder.root(), &path)?.into_owned()));
        let mut names: BTreeSet<_> =
            present.chain(self.entries.keys().cloned()).chain(also.map(str::to_owned)).collect();
        names.retain(|name| match self.kind(name) {
            Some(Kind::Large) => {
                Stamp::of(&folder.root().join(name)).is_some_and(|found| found.bytes <= MAX_FILE_BYTES)
            }
            Some(known) => node_in(folder, name).ok().flatten().as_ref().and_then(kind_of).as_ref() != Some(known),
            None => !node_in(folder, name).is_ok_and(|node| node.is_none()),
        });
        names
    }

    /// Between this and what is in `folder` now.
    pub fn differences<'a>(
        &self,
        folder: &Workspace,
        also: impl Iterator<Item = &'a str>,
        allowed: &dyn Fn(&Path) -> bool,
    ) -> anyhow::Result<Differences> {
        let unnamed = files_of(folder).filter(|path| name_in(folder.root(), path).is_none());
        let left_out = unnamed.map(|path| format!("{}: its name is not UTF-8", folder.show(&path))).collect();
        let mut found = Differences { changed: Vec::new(), left_out };
        for name in self.outdated_in(folder, also).into_iter().filter(|name| allowed(&folder.root().join(name))) {
            let old = match self.kind(&name) {
                Some(Kind::File { hash, mode }) => {
                    let bytes = fs::read(self.objects.join(hash)).with_context(|| format!("the old {name} is lost"))?;
                    Some(Node::File { bytes, mode: Some(*mode) })
                }
                Some(Kind::Link(target)) => Some(Node::Link { target: target.clone() }),
                Some(Kind::Large) => {
                    found.left_out.push(format!("{name}: it is too large"));
                    continue;
                }
                None => None,
            };
            match node_in(folder, &name) {
                Ok(new) if new != old => found.changed.push(Difference { name, old, new }),
                Ok(_) => {}
                Err(error) => found.left_out.push(format!("{name}: {error}")),
            }
        }
        Ok(found)
    }
}

fn files_of(workspace: &Workspace) -> impl Iterator<Item = PathBuf> {
    let is_file = |kind: fs::FileType| kind.is_file() || kind.is_symlink();
    let entries = workspace.walk(workspace.root(), None);
    entries.filter(move |entry| entry.file_type().is_some_and(is_file)).map(|entry| entry.into_path())
}

pub(super) fn name_in<'a>(root: &Path, path: &'a Path) -> Option<Cow<'a, str>> {
    as_text(path.strip_prefix(root).ok()?)
}

/// A folder counts as nothing, and so does what lies behind a link.
pub(super) fn node_in(workspace: &Workspace, name: &str) -> std::io::Result<Option<Node>> {
    let path = workspace.root().join(name);
    let node = if workspace.resolve_entry(name) == path { disk::node(&path)? } else { None };
    Ok(node.filter(|node| !matches!(node, Node::Folder { .. })))
}

/// The editor's text, where that is not what is on disk.
fn typed(project: &Workspace, path: &Path) -> Option<Node> {
    let text = project.buffers().current(path)?.text.to_string();
    let saved = disk::read(path).ok().flatten().and_then(|bytes| Decoded::new(&bytes));
    let mode = path.metadata().map_or(0o644, |found| pairls_os::files::mode_of(&found));
    let is_saved = saved.map_or(text.trim().is_empty(), |saved| pairls_text::same_lines(&saved.text, &text));
    (!is_saved).then(|| Node::File { bytes: text.into(), mode: Some(mode) })
}

fn kind_of(node: &Node) -> Option<Kind> {
    match node {
        Node::File { bytes, mode } => {
            Some(Kind::File { hash: blake3::hash(bytes).to_hex().to_string(), mode: mode.unwrap_or(0o644) })
        }
        Node::Link { target } => target.to_str().map(|_| Kind::Link(target.clone())),
        Node::Folder { .. } => None,
    }
}
