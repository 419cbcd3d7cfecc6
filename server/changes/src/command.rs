//! For a command whose writes nobody reports: credits it with the unignored files that changed while it ran, less what
//! others are known to have done.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    mem::discriminant,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use pairls_protocol::changes::name_some;
use pairls_text::{Change, Changeset, Node};
use pairls_workspace::disk::{self, Stamp};

use crate::{
    Author, Changes,
    baseline::{Baseline, Content, Difference, Known, MAX_FILE_BYTES},
    checkpoints::Step,
    git,
    packed::Outline,
};

/// The most of one command's work that is kept.
const MAX_FILES: usize = 5_000;
const MAX_BYTES: u64 = 64 * 1024 * 1024;
/// How far a file system's clock can lag behind ours.
const CLOCK_LAG: Duration = Duration::from_millis(20);

const INTERRUPTED: &str = "what a command changed before pairls was stopped";

const BACKGROUND_JOBS: &str = "whatever a job in the background went on to change";

/// A command that is about to run, or running.
pub struct CommandWatch {
    author: Author,
    /// A step that names the command as not covered, which stays if we die before it ends.
    placeholder: i64,
    head: String,
    started: SystemTime,
    /// Why the command cannot be followed.
    obstacle: Option<String>,
}

impl CommandWatch {
    /// Why what the command changes cannot be undone, if it cannot.
    pub fn obstacle(&self) -> Option<&str> {
        self.obstacle.as_deref().filter(|_| self.author.settings.enabled)
    }
}

impl Changes {
    /// Waits for the baseline, unless `cancelled` resolves first.
    pub async fn before_command(&self, author: &Author, cancelled: impl Future) -> anyhow::Result<CommandWatch> {
        let placeholder = self.add_steps(author, vec![Step::Uncovered(INTERRUPTED.to_owned())]).await?[0];
        let opened = async {
            anyhow::ensure!(author.settings.enabled, "checkpoints were off");
            self.with_baseline(move |baseline| baseline.open_window(placeholder)).await
        };
        let obstacle = tokio::select! {
            opened = opened => opened.err().map(|error| format!("{error:#}")),
            _ = cancelled => {
                self.remove_steps(vec![placeholder]).await?;
                anyhow::bail!("interrupted before it ran");
            }
        };
        Ok(CommandWatch {
            author: author.clone(),
            placeholder,
            head: git::head(&self.workspace),
            started: SystemTime::now(),
            obstacle,
        })
    }

    /// Marks and stores what the command changed, and returns that.
    pub async fn after_command(&self, watch: CommandWatch, left_jobs: bool) -> anyhow::Result<Changeset> {
        let (changes, mut uncovered) = match &watch.obstacle {
            Some(obstacle) => Err(anyhow::anyhow!("{obstacle}")),
            None => self.credit(&watch).await,
        }
        .unwrap_or_else(|error| (Changeset::default(), vec![format!("what commands changed, since {error:#}")]));
        uncovered.extend(left_jobs.then(|| BACKGROUND_JOBS.to_owned()));
        let paths: Vec<_> =
            changes.0.iter().map(|change| change.path().to_owned()).filter(|path| path.to_str().is_some()).collect();
        let guessed = (!paths.is_empty()).then_some(Step::Guessed(paths));
        let steps: Vec<_> = changes
            .0
            .iter()
            .cloned()
            .map(Step::Change)
            .chain(uncovered.into_iter().map(Step::Uncovered))
            .chain(guessed)
            .collect();
        if !steps.is_empty() {
            self.add_steps_at(watch.head.clone(), &watch.author, steps).await?;
        }
        self.remove_steps(vec![watch.placeholder]).await?;
        self.note_moved_head(&watch.author, &watch.head).await?;
        let has_head_moved = git::head(&self.workspace) != watch.head;
        if !has_head_moved && !changes.0.is_empty() {
            self.review.lock().await.mark(&watch.author, &changes).await?;
        }
        if !changes.0.is_empty() {
            self.hunks_changed.send_replace(());
        }
        Ok(changes)
    }

    async fn credit(&self, watch: &CommandWatch) -> anyhow::Result<(Changeset, Vec<String>)> {
        let (window, started) = (watch.placeholder, watch.started);
        let differences = self.with_baseline(move |baseline| baseline.close_window(window)).await?;
        if differences.is_empty() {
            return Ok(Default::default());
        }
        let others = Others::new(self.workspace.buffers().writes_since(started), self.steps_since(window).await?);
        let workspace = Arc::clone(&self.workspace);
        self.with_baseline(move |baseline| {
            let (changes, left_out) = sort_out(baseline, differences, &others, started);
            let name = |(gap, paths): (Gap, Vec<PathBuf>)| {
                format!(
                    "{} ({})",
                    name_some(&paths.iter().map(|path| workspace.show(path)).collect::<Vec<_>>()),
                    gap.reason()
                )
            };
            Ok((changes, left_out.into_iter().map(name).collect()))
        })
        .await
    }

    async fn with_baseline<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Baseline) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let baseline = Arc::clone(&self.baseline);
        tokio::task::spawn_blocking(move || work(&mut baseline.lock())).await?
    }
}

/// What the editor, other chats and other subagents wrote while the command ran.
struct Others {
    stamps: HashMap<PathBuf, Option<Stamp>>,
    hashes: HashMap<PathBuf, Option<[u8; 32]>>,
    moved: Vec<PathBuf>,
}

impl Others {
    fn new(stamps: HashMap<PathBuf, Option<Stamp>>, steps: Vec<(Outline, Option<[u8; 32]>)>) -> Self {
        let mut others = Self { stamps, hashes: HashMap::new(), moved: Vec::new() };
        for (outline, new) in steps {
            match outline {
                Outline::Swap { path, .. } => drop(others.hashes.insert(path, new)),
                Outline::Move { from, to } => others.moved.extend([from, to]),
                Outline::Edit { .. } => {}
            }
        }
        others
    }

    /// `None` if they did not touch the path, and otherwise whether it is as they left it.
    fn explain(&self, Difference { path, new, .. }: &Difference) -> Option<bool> {
        let hash =
            new.as_ref().and_then(|new| if let Content::File { hash, .. } = new.content { Some(hash) } else { None });
        let by_stamp = self.stamps.get(path).map(|stamp| *stamp == new.as_ref().map(|new| new.stamp));
        let by_hash = self.hashes.get(path).map(|theirs| *theirs == hash);
        by_stamp.max(by_hash).max(self.moved.iter().any(|moved| path.starts_with(moved)).then_some(true))
    }
}

/// Why a path is left out of a command's changes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    Contested,
    Ignored,
    MovedIn,
    NotKept,
    TooMuch,
    LastCopy,
}

impl Gap {
    fn reason(self) -> &'static str {
        match self {
            Self::Contested => "someone else wrote to it while the command ran",
            Self::Ignored => "ignored",
            Self::MovedIn => "moved in from a place that is not followed",
            Self::NotKept => "too large, or no ordinary file",
            Self::TooMuch => "the command changed too much to keep",
            Self::LastCopy => "left in place, since it may hold what the command deleted",
        }
    }
}

/// The command's changes in an order that can be played, and the paths that are left out.
fn sort_out(
    baseline: &Baseline,
    mut differences: Vec<Difference>,
    others: &Others,
    started: SystemTime,
) -> (Changeset, BTreeMap<Gap, Vec<PathBuf>>) {
    // A path on which an ignored folder begins or ends says nothing of what is under it.
    let is_ignored = |known: &Option<Known>| known.as_ref().is_some_and(Known::is_ignored);
    let hidden: HashSet<_> = differences
        .iter()
        .filter(|one| is_ignored(&one.old) || is_ignored(&one.new))
        .map(|one| one.path.clone())
        .collect();
    differences.retain(|one| !one.path.ancestors().skip(1).any(|folder| hidden.contains(folder)));
    differences.retain(|one| others.explain(one) != Some(true) && !(one.old.is_none() && is_ignored(&one.new)));

    let inodes_before: HashSet<_> = differences
        .iter()
        .filter_map(|one| one.old.as_ref())
        .filter(|old| !old.is_ignored())
        .map(|old| old.stamp.inode)
        .collect();
    let is_moved_in = |new: &Known| {
        new.born.is_some_and(|born| born + CLOCK_LAG < started) && !inodes_before.contains(&new.stamp.inode)
    };
    let (mut swaps, mut left_out, mut bytes, mut has_lost_some) = (Vec::new(), BTreeMap::<_, Vec<_>>::new(), 0, false);
    for difference in differences {
        let (is_contested, Difference { path, old, new }) = (others.explain(&difference).is_some(), difference);
        bytes +=
            old.iter().chain(&new).map(|known| known.stamp.bytes).filter(|&size| size <= MAX_FILE_BYTES).sum::<u64>();
        let gap = if is_contested {
            Gap::Contested
        } else if let Some([old, new]) = newly_ignored(baseline, &path, old.as_ref(), new.as_ref()) {
            swaps.push((path, Some(old), Some(new)));
            continue;
        } else if hidden.contains(&path) {
            Gap::Ignored
        } else if new.as_ref().is_some_and(is_moved_in) {
            Gap::MovedIn
        } else if bytes > MAX_BYTES || swaps.len() >= MAX_FILES {
            Gap::TooMuch
        } else if let [Some(old), Some(new)] =
            [&old, &new].map(|known| known.as_ref().map_or(Some(None), |known| baseline.node(known).map(Some)))
        {
            swaps.push((path, old, new));
            continue;
        } else {
            Gap::NotKept
        };
        has_lost_some |= old.is_some() && new.is_none();
        left_out.entry(gap).or_default().push(path);
    }
    // Undo deletes what a command made. After `gzip` of a file that was not kept, that would be the only copy.
    for (path, ..) in swaps.extract_if(.., |(_, old, _)| has_lost_some && old.is_none()) {
        left_out.entry(Gap::LastCopy).or_default().push(path);
    }
    (in_playing_order(swaps), left_out)
}

/// The old and new content of a file that the command both changed and had ignored.
fn newly_ignored(baseline: &Baseline, path: &Path, old: Option<&Known>, new: Option<&Known>) -> Option<[Node; 2]> {
    new.filter(|new| new.content == Content::Ignored { is_folder: false } && new.stamp.bytes <= MAX_FILE_BYTES)?;
    Some([baseline.node(old?)?, disk::node(path).ok()??])
}

/// What goes is taken from the inside out, and then what comes is put from the outside in. `swaps` are sorted by path.
pub(crate) fn in_playing_order(swaps: Vec<(PathBuf, Option<Node>, Option<Node>)>) -> Changeset {
    let (mut removals, mut additions) = (Vec::new(), Vec::new());
    for (path, old, new) in swaps {
        if old.as_ref().map(discriminant) == new.as_ref().map(discriminant) {
            additions.push(Change::Swap { path, old, new });
        } else {
            removals.extend(old.map(|old| Change::Swap { path: path.clone(), old: Some(old), new: None }));
            additions.extend(new.map(|new| Change::Swap { path, old: None, new: Some(new) }));
        }
    }
    Changeset(removals.into_iter().rev().chain(additions).collect())
}
