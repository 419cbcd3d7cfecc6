//! Credits a shell command with the unignored files that changed while it ran, less what others are known to have done.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
    time::{Duration, SystemTime},
};

use pairls_protocol::changes::name_some;
use pairls_text::{Change, Changeset};
use pairls_workspace::disk::Stamp;

use crate::{
    Author, Changes,
    baseline::{Baseline, Content, Difference, MAX_FILE_BYTES},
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
const HEAD_MOVED: &str = "what a command changed when it moved git's HEAD";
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

impl Changes {
    /// Waits for the baseline, unless `cancelled` resolves first.
    pub async fn before_command(&self, author: &Author, cancelled: impl Future) -> anyhow::Result<CommandWatch> {
        let placeholder = self.add_steps(author, vec![Step::Uncovered(INTERRUPTED.to_owned())]).await?;
        let opened = async {
            anyhow::ensure!(author.settings.enabled, "checkpoints were off");
            self.with_baseline(move |baseline| baseline.open_window(placeholder)).await
        };
        let obstacle = tokio::select! {
            opened = opened => opened.err().map(|error| format!("{error:#}")),
            _ = cancelled => {
                self.remove_step(placeholder).await?;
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
        let (mut changes, mut uncovered) = match &watch.obstacle {
            Some(obstacle) => Err(anyhow::anyhow!("{obstacle}")),
            None => self.credit(&watch).await,
        }
        .unwrap_or_else(|error| (Changeset::default(), vec![format!("what commands changed, since {error:#}")]));
        let has_head_moved = git::head(&self.workspace) != watch.head;
        if has_head_moved {
            (changes, uncovered) = (Changeset::default(), vec![HEAD_MOVED.to_owned()]);
            self.hunks_changed.send_replace(());
        }
        uncovered.extend(left_jobs.then(|| BACKGROUND_JOBS.to_owned()));
        if !uncovered.is_empty() {
            self.add_steps(&watch.author, uncovered.into_iter().map(Step::Uncovered).collect()).await?;
        }
        if !changes.0.is_empty() {
            self.record(&mut *self.review.lock().await, &watch.author, &changes).await?;
        }
        // It holds the old HEAD, which is what makes undo refuse to cross the move.
        if !has_head_moved {
            self.remove_step(watch.placeholder).await?;
        }
        Ok(changes)
    }

    async fn credit(&self, watch: &CommandWatch) -> anyhow::Result<(Changeset, Vec<String>)> {
        let (window, started) = (watch.placeholder, watch.started);
        let differences = self.with_baseline(move |baseline| baseline.close_window(window)).await?;
        if differences.is_empty() {
            return Ok(Default::default());
        }
        let others = Others::new(
            self.workspace.buffers().writes_since(started),
            self.steps_of_others(&watch.author, window).await?,
        );
        let workspace = Arc::clone(&self.workspace);
        self.with_baseline(move |baseline| {
            let (changes, left_out) = sort_out(baseline, differences, &others, started);
            let name = |(reason, paths): (&str, Vec<PathBuf>)| {
                format!("{} ({reason})", name_some(&paths.iter().map(|path| workspace.show(path)).collect::<Vec<_>>()))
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

/// What the editor and other chats wrote while the command ran.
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

/// The command's changes in an order that can be played, and the paths that are left out, by reason.
fn sort_out(
    baseline: &Baseline,
    differences: Vec<Difference>,
    others: &Others,
    started: SystemTime,
) -> (Changeset, HashMap<&'static str, Vec<PathBuf>>) {
    let inodes_before: HashSet<_> =
        differences.iter().filter_map(|difference| Some(difference.old.as_ref()?.stamp.inode)).collect();
    let (mut removals, mut additions, mut left_out) = (Vec::new(), Vec::new(), HashMap::<_, Vec<_>>::new());
    let mut bytes = 0;
    for difference in differences {
        let explained = others.explain(&difference);
        let Difference { path, old, new } = difference;
        // Undo deletes what a command made, so a file that is older than the command must not pass for that.
        let is_older = new.as_ref().is_some_and(|new| {
            new.born.is_some_and(|born| born + CLOCK_LAG < started) && !inodes_before.contains(&new.stamp.inode)
        });
        bytes += [&old, &new]
            .into_iter()
            .flatten()
            .map(|known| known.stamp.bytes)
            .filter(|&size| size <= MAX_FILE_BYTES)
            .sum::<u64>();
        let nodes =
            || [&old, &new].map(|known| known.as_ref().map_or(Some(None), |known| baseline.node(known).map(Some)));
        let reason = match explained {
            Some(true) => continue,
            Some(false) => "someone else wrote to it while the command ran",
            // It has only become ignored.
            None if new.is_none() && path.symlink_metadata().is_ok() && pairls_workspace::resolve(&path) == path => {
                continue;
            }
            None if old.is_none() && is_older => "it was moved in, or was ignored before",
            None if bytes > MAX_BYTES || removals.len() + additions.len() >= MAX_FILES => {
                "the command changed too much to keep"
            }
            None => match nodes() {
                [Some(old), Some(new)] => {
                    push_swap(path, old, new, &mut removals, &mut additions);
                    continue;
                }
                _ => "too large, or no ordinary file",
            },
        };
        left_out.entry(reason).or_default().push(path);
    }
    (Changeset(removals.into_iter().rev().chain(additions).collect()), left_out)
}

fn push_swap(
    path: PathBuf,
    old: Option<pairls_text::Node>,
    new: Option<pairls_text::Node>,
    removals: &mut Vec<Change>,
    additions: &mut Vec<Change>,
) {
    let keeps_its_kind = old.as_ref().map(std::mem::discriminant) == new.as_ref().map(std::mem::discriminant);
    if keeps_its_kind {
        return additions.push(Change::Swap { path, old, new });
    }
    removals.extend(old.map(|old| Change::Swap { path: path.clone(), old: Some(old), new: None }));
    additions.extend(new.map(|new| Change::Swap { path, old: None, new: Some(new) }));
}
