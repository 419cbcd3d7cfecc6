//! Turns journals into changes: that of a command which has ended, of a job that goes on, or of a process that died.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs::{self, File},
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use pairls_config::Folders;
use pairls_text::{Change, Node};
use pairls_workspace::disk;
use parking_lot::Mutex;

use super::{Entry, State, Writer, recorder::look_at};
use crate::{Author, command::in_playing_order};

/// How long the supervisor of a pairls that has died may take to end its command.
const PATIENCE: Duration = Duration::from_secs(3);
/// Beside a job's journal, a file with this extension says how far it has been harvested.
const PROGRESS: &str = "done";

/// One project's. Each is named after the process that ordered it.
pub(crate) struct Journals {
    folder: PathBuf,
    /// Those of the commands that a call is waiting for.
    attended: Mutex<HashSet<PathBuf>>,
}

/// What a journal held that had not been harvested before.
pub(crate) struct Harvest {
    pub(crate) author: Author,
    pub(crate) head: String,
    pub(crate) changes: Vec<Change>,
    /// What undo cannot put back, since what took its place was not kept. It can be restored by hand.
    pub(crate) replaced: Vec<Change>,
    pub(crate) ignored: HashSet<PathBuf>,
    /// By the reason, and whether anything was lost.
    pub(crate) gaps: BTreeMap<(String, bool), Vec<PathBuf>>,
    journal: PathBuf,
    /// Where to go on from, if more may come.
    end: Option<u64>,
    _lock: File,
}

/// Removes the note of what was being written, once that is over.
pub(crate) struct Drafting(PathBuf, #[expect(dead_code, reason = "it holds the lock")] Writer);

impl Journals {
    pub(crate) fn new(data: &Path, project: &Path) -> Self {
        Self { folder: data.join("journals").join(Folders::key_of(project)), attended: Mutex::default() }
    }

    /// A name for a new one, which is left alone until it is [released](Self::release).
    pub(crate) fn reserve(&self) -> PathBuf {
        let journal = self.folder.join(format!("{}-{:x}", std::process::id(), jiff::Timestamp::now().as_nanosecond()));
        self.attended.lock().insert(journal.clone());
        journal
    }

    pub(crate) fn release(&self, journal: &Path) {
        self.attended.lock().remove(journal);
    }

    pub(crate) fn drafting(&self, paths: Vec<PathBuf>) -> io::Result<Drafting> {
        let journal = self.reserve();
        let writer = Writer::create(&journal, &Entry::Drafts(paths));
        self.release(&journal);
        Ok(Drafting(journal, writer?))
    }

    /// Those of our jobs, and of processes that have died, the oldest first.
    pub(crate) fn unattended(&self) -> Vec<PathBuf> {
        let all = self.folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let is_ours_to_read = |journal: &PathBuf| {
            owner(journal).is_some_and(|owner| owner == std::process::id() || !pairls_os::process::is_alive(owner))
        };
        let mut found: Vec<_> = all.filter(|path| path.extension().is_none() && is_ours_to_read(path)).collect();
        found.retain(|journal| !self.attended.lock().contains(journal));
        found.sort_by_key(|journal| journal.to_string_lossy().rsplit('-').next().map(str::to_owned));
        found
    }
}

impl Drop for Drafting {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

fn owner(journal: &Path) -> Option<u32> {
    journal.file_name()?.to_str()?.split('-').next()?.parse().ok()
}

impl Harvest {
    /// `None` if there is nothing to take. `is_over` says that its command is known to have ended.
    pub(crate) fn read(journal: &Path, is_over: bool) -> io::Result<Option<Self>> {
        let Ok(file) = File::open(journal) else { return Ok(None) };
        let (is_orphan, since) = (owner(journal) != Some(std::process::id()), Instant::now());
        while is_orphan && file.try_lock().is_err() && since.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(10));
        }
        let is_over = is_over || file.try_lock().is_ok();
        // Another process may have got there first.
        if !journal.exists() || (is_orphan && !is_over) {
            return Ok(None);
        }
        let mut reader = Reader { length: file.metadata()?.len(), file: BufReader::new(file.try_clone()?), offset: 0 };
        let (author, head) = match reader.next()? {
            Some((_, Entry::Opening { author, head })) => (author, head),
            first if is_over => {
                if let Some((_, Entry::Drafts(paths))) = first {
                    paths.iter().for_each(|path| disk::sweep_beside(path));
                }
                return fs::remove_file(journal).map(|()| None);
            }
            _ => return Ok(None),
        };
        let (changes, replaced, ignored, gaps) = Default::default();
        let mut harvest = Self {
            author,
            head,
            changes,
            replaced,
            ignored,
            gaps,
            journal: journal.to_owned(),
            end: None,
            _lock: file,
        };
        let done = disk::text(&journal.with_extension(PROGRESS)).and_then(|text| text.parse().ok());
        harvest.gather(&mut reader, done.unwrap_or(0), is_over)?;
        harvest.end = (!is_over).then_some(reader.offset);
        Ok(Some(harvest))
    }

    /// To be called once what it held is stored elsewhere.
    pub(crate) fn finish(&self) -> io::Result<()> {
        let progress = self.journal.with_extension(PROGRESS);
        match self.end {
            Some(end) => fs::write(progress, end.to_string()),
            None => fs::remove_file(&self.journal).map(|()| drop(fs::remove_file(progress))),
        }
    }

    fn gather(&mut self, reader: &mut Reader, done: u64, is_over: bool) -> io::Result<()> {
        let (mut befores, mut run) = (HashMap::new(), Run::default());
        while let Some((offset, entry)) = reader.next()? {
            match entry {
                Entry::Before { path, state, is_ignored } => {
                    self.ignored.extend(is_ignored.then(|| path.clone()));
                    befores.insert(offset, (path, state, reader.offset));
                }
                Entry::After { before, state } => {
                    if let Some((path, old, old_end)) = befores.remove(&before).filter(|_| offset >= done) {
                        let (old, new) = (reader.node(&old, old_end)?, reader.node(&state, reader.offset)?);
                        self.add(&mut run, path, old.flatten(), new);
                    }
                }
                Entry::Overtaken { before } => {
                    if let Some((path, old, old_end)) = befores.remove(&before).filter(|_| offset >= done) {
                        let old = reader.node(&old, old_end)?.flatten();
                        self.leave_as_it_is(
                            path,
                            old,
                            "another program may have changed it while the command had it open",
                        );
                    }
                }
                Entry::Moved { from, to } if offset >= done => {
                    self.changes.extend(run.take().into_iter().chain([Change::Move { from, to }]));
                }
                Entry::Gap { path, reason, is_loss } if offset >= done => {
                    self.gaps.entry((reason, is_loss)).or_default().push(path)
                }
                _ => {}
            }
        }
        for (path, old, old_end) in befores.into_values().filter(|_| is_over) {
            let (state, bytes) = look_at(&path);
            self.add(&mut run, path, reader.node(&old, old_end)?.flatten(), node(&state, bytes));
        }
        self.changes.extend(run.take());
        Ok(())
    }

    fn leave_as_it_is(&mut self, path: PathBuf, old: Option<Node>, reason: &str) {
        self.gaps.entry((reason.to_owned(), false)).or_default().push(path.clone());
        self.replaced.extend(old.map(|old| Change::Swap { path, old: Some(old), new: None }));
    }

    /// `new` is `None` if it was not kept.
    fn add(&mut self, run: &mut Run, path: PathBuf, old: Option<Node>, new: Option<Option<Node>>) {
        let Some(new) = new else { return self.leave_as_it_is(path, old, "too large to keep") };
        match run.swaps.get_mut(&path) {
            Some((_, latest)) if *latest == old => *latest = new,
            // Someone else wrote to it between the command's two changes.
            Some(_) => {
                self.changes.extend(run.take());
                run.swaps.insert(path, (old, new));
            }
            None => drop(run.swaps.insert(path, (old, new))),
        }
    }
}

/// Changes to different paths, whose order does not matter yet.
#[derive(Default)]
struct Run {
    swaps: BTreeMap<PathBuf, (Option<Node>, Option<Node>)>,
}

impl Run {
    fn take(&mut self) -> Vec<Change> {
        let swaps = std::mem::take(&mut self.swaps).into_iter().filter(|(_, (old, new))| old != new);
        in_playing_order(swaps.map(|(path, (old, new))| (path, old, new)).collect()).0
    }
}

struct Reader {
    file: BufReader<File>,
    offset: u64,
    length: u64,
}

impl Reader {
    /// With its offset. `None` at the end, or at an entry that is not whole.
    fn next(&mut self) -> io::Result<Option<(u64, Entry)>> {
        let (start, mut line) = (self.offset, Vec::new());
        self.file.read_until(b'\n', &mut line)?;
        let entry = serde_json::from_slice::<Entry>(&line).ok().filter(|_| line.ends_with(b"\n"));
        let Some(entry) = entry.filter(|entry| start + line.len() as u64 + entry.attached_bytes() <= self.length)
        else {
            return Ok(None);
        };
        self.file.seek_relative(entry.attached_bytes() as i64)?;
        self.offset += line.len() as u64 + entry.attached_bytes();
        Ok(Some((start, entry)))
    }

    /// For the entry that ends at `end`.
    fn node(&self, state: &State, end: u64) -> io::Result<Option<Option<Node>>> {
        let mut bytes = vec![0; if let State::File { bytes, .. } = state { *bytes as usize } else { 0 }];
        let start = end - bytes.len() as u64;
        pairls_os::files::read_exact_at(self.file.get_ref(), &mut bytes, start)?;
        Ok(node(state, bytes))
    }
}

/// `None` if it was not kept.
fn node(state: &State, bytes: Vec<u8>) -> Option<Option<Node>> {
    Some(match state {
        State::Absent => None,
        State::File { mode, .. } => Some(Node::File { bytes, mode: Some(*mode) }),
        State::Link(target) => Some(Node::Link { target: target.clone() }),
        State::Folder { mode } => Some(Node::Folder { mode: Some(*mode) }),
        State::NotKept => return None,
    })
}
