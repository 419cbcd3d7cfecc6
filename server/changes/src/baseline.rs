//! A copy of the project's unignored files, from which the old text of whatever a command changes is taken.

mod shelf;

use std::{
    collections::{BTreeMap, HashMap},
    fs::Metadata,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::{Context, bail, ensure};
use pairls_text::Node;
use pairls_workspace::{Found, MAX_ENTRIES, Scan, Watcher, Workspace, disk::Stamp};
use shelf::Shelf;

/// Larger files are named as not covered.
pub(crate) const MAX_FILE_BYTES: u64 = 4 * 1024 * 1024;
/// Beyond this in all, the largest files are left out too.
const MAX_TOTAL_BYTES: u64 = 2 * 1024 * 1024 * 1024;
/// File systems keep coarse times, so a file this fresh can change again without its stamp showing it.
const CLOCK_GRAIN: Duration = Duration::from_secs(2);

pub(crate) struct Baseline {
    workspace: Arc<Workspace>,
    folder: PathBuf,
    /// Opened at first use.
    tools: Option<(Watcher, Shelf)>,
    /// Why the project cannot be followed. Finding that out is too slow to repeat for each command.
    refusal: Option<String>,
    known: BTreeMap<PathBuf, Known>,
    /// For each running command, what the paths that have changed since its start held then.
    windows: HashMap<i64, BTreeMap<PathBuf, Option<Known>>>,
}

#[derive(Debug, Clone)]
pub(crate) struct Known {
    pub(crate) stamp: Stamp,
    pub(crate) born: Option<SystemTime>,
    pub(crate) content: Content,
    is_settled: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Content {
    File {
        hash: [u8; 32],
        mode: u32,
    },
    Link(PathBuf),
    Folder {
        mode: u32,
    },
    /// Too large, unreadable, or no ordinary file. Only its stamp is followed.
    Opaque,
    /// Followed only so that its loss can be named. What is in a folder is not looked at.
    Ignored {
        is_folder: bool,
    },
}

pub(crate) struct Difference {
    pub(crate) path: PathBuf,
    pub(crate) old: Option<Known>,
    pub(crate) new: Option<Known>,
}

impl Known {
    pub(crate) fn is_ignored(&self) -> bool {
        matches!(self.content, Content::Ignored { .. })
    }
}

impl Baseline {
    pub(crate) fn new(workspace: Arc<Workspace>, cache: &Path) -> Self {
        Self {
            workspace,
            folder: cache.join("baselines"),
            tools: None,
            refusal: None,
            known: BTreeMap::new(),
            windows: HashMap::new(),
        }
    }

    pub(crate) fn open_window(&mut self, id: i64) -> anyhow::Result<()> {
        self.catch_up()?;
        self.windows.insert(id, BTreeMap::new());
        Ok(())
    }

    /// What has changed since the window was opened, by path.
    pub(crate) fn close_window(&mut self, id: i64) -> anyhow::Result<Vec<Difference>> {
        let caught_up = self.catch_up();
        let before = self.windows.remove(&id).unwrap_or_default();
        caught_up?;
        let all = before.into_iter().map(|(path, old)| Difference { new: self.known.get(&path).cloned(), path, old });
        Ok(all.filter(|difference| !is_same(difference.old.as_ref(), difference.new.as_ref())).collect())
    }

    /// `None` if its content was not kept.
    pub(crate) fn node(&self, known: &Known) -> Option<Node> {
        match &known.content {
            Content::File { hash, mode } => {
                Some(Node::File { bytes: self.tools.as_ref()?.1.get(hash)?, mode: Some(*mode) })
            }
            Content::Link(target) => Some(Node::Link { target: target.clone() }),
            Content::Folder { mode } => Some(Node::Folder { mode: Some(*mode) }),
            Content::Opaque | Content::Ignored { .. } => None,
        }
    }

    pub(crate) fn catch_up(&mut self) -> anyhow::Result<()> {
        let root = self.workspace.root();
        ensure!(!std::env::home_dir().is_some_and(|home| home.starts_with(root)), "the project is the home folder");
        if let Some(refusal) = &self.refusal {
            bail!("{refusal}");
        }
        let (mut watcher, shelf) = match self.tools.take() {
            Some(tools) => tools,
            None => {
                pairls_os::files::create_private_folder(&self.folder)
                    .with_context(|| format!("cannot make {}", self.folder.display()))?;
                (Watcher::exact(Arc::clone(&self.workspace), &self.folder), Shelf::open(&self.folder, root)?)
            }
        };
        // After a failure the tools stay dropped, so that the next attempt looks at everything.
        let scan = watcher.scan();
        if scan.is_cut {
            bail!(
                "{}",
                self.refusal.insert(format!("the project has over {MAX_ENTRIES} files outside ignored folders"))
            );
        }
        self.absorb(scan, &shelf)?;
        self.tools = Some((watcher, shelf));
        Ok(())
    }

    fn absorb(&mut self, Scan { places, mut found, is_reported, .. }: Scan, shelf: &Shelf) -> anyhow::Result<()> {
        let under = |place: &PathBuf| {
            self.known
                .range(place.clone()..)
                .map(|(path, _)| path)
                .take_while(|path| path.starts_with(place))
                .cloned()
                .collect::<Vec<_>>()
        };
        let mut missing: std::collections::HashSet<_> = places.iter().flat_map(under).collect();
        let stored = if self.known.is_empty() { shelf.list()? } else { HashMap::new() };
        found.sort_by_key(|found| found.metadata.len());
        let (mut batch, mut budget) = (shelf.batch(), MAX_TOTAL_BYTES);
        for Found { path, metadata, is_ignored } in found {
            missing.remove(&path);
            let stamp = Stamp::from(&metadata);
            let fits = !is_ignored && stamp.bytes <= MAX_FILE_BYTES.min(budget);
            budget -= if fits { stamp.bytes } else { 0 };
            let is_as_known =
                |known: &Known| known.is_settled && known.stamp == stamp && known.is_ignored() == is_ignored;
            if !is_reported && self.known.get(&path).is_some_and(is_as_known) {
                continue;
            }
            let is_settled = stamp.is_older_than(CLOCK_GRAIN);
            let hash = match stored.get(&path) {
                _ if !metadata.is_file() || !fits => None,
                Some((stored_stamp, hash)) if *stored_stamp == Some(stamp) => Some(*hash),
                _ => std::fs::read(&path)
                    .ok()
                    .map(|bytes| batch.put(&path, is_settled.then_some(stamp), &bytes))
                    .transpose()?,
            };
            let content = if is_ignored {
                Content::Ignored { is_folder: metadata.is_dir() }
            } else {
                content(&path, &metadata, hash)
            };
            self.set(path, Some(Known { stamp, born: metadata.created().ok(), content, is_settled }));
        }
        for path in missing
            .into_iter()
            .chain(stored.into_keys().filter(|path| !self.known.contains_key(path)).collect::<Vec<_>>())
        {
            batch.remove(&path);
            self.set(path, None);
        }
        batch.commit()
    }

    fn set(&mut self, path: PathBuf, now: Option<Known>) {
        for window in self.windows.values_mut() {
            window.entry(path.clone()).or_insert_with(|| self.known.get(&path).cloned());
        }
        match now {
            Some(now) => self.known.insert(path, now),
            None => self.known.remove(&path),
        };
    }
}

fn content(path: &Path, metadata: &Metadata, hash: Option<[u8; 32]>) -> Content {
    let mode = pairls_os::files::mode_of(metadata);
    match hash {
        Some(hash) => Content::File { hash, mode },
        None if metadata.is_dir() => Content::Folder { mode },
        None => path.read_link().map_or(Content::Opaque, Content::Link),
    }
}

fn is_same(old: Option<&Known>, new: Option<&Known>) -> bool {
    match old.zip(new) {
        Some((old, new))
            if [old, new]
                .iter()
                .any(|known| matches!(known.content, Content::Opaque | Content::Ignored { is_folder: false })) =>
        {
            old.stamp == new.stamp
        }
        Some((old, new)) => old.content == new.content,
        None => old.is_none() && new.is_none(),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn old_contents_are_found_with_events_and_without() {
        for has_events in [true, false] {
            let [project, cache] = [(); 2].map(|()| tempfile::tempdir().unwrap());
            let workspace = Arc::new(Workspace::on_disk(project.path(), &[]));
            for name in ["changed", "deleted", "rewritten-the-same"] {
                fs::write(workspace.resolve(name), "old").unwrap();
            }
            let mut baseline = Baseline::new(Arc::clone(&workspace), cache.path());
            if !has_events {
                let shelf = Shelf::open(cache.path(), workspace.root()).unwrap();
                baseline.tools = Some((Watcher::without_events(Arc::clone(&workspace)), shelf));
            }

            baseline.open_window(1).unwrap();
            for (name, text) in [("changed", "new"), ("rewritten-the-same", "old"), ("made", "new")] {
                fs::write(workspace.resolve(name), text).unwrap();
            }
            baseline.open_window(2).unwrap();
            fs::remove_file(workspace.resolve("deleted")).unwrap();

            let old = |difference: Difference, baseline: &Baseline| {
                (
                    workspace.show(&difference.path),
                    crate::plan::text_of(difference.old.and_then(|old| baseline.node(&old)).as_ref()),
                )
            };
            let first: Vec<_> =
                baseline.close_window(1).unwrap().into_iter().map(|difference| old(difference, &baseline)).collect();
            assert_eq!(
                first,
                [("changed".into(), Some("old".into())), ("deleted".into(), Some("old".into())), ("made".into(), None)]
            );
            assert_eq!(baseline.close_window(2).unwrap().len(), 1);
        }
    }
}
