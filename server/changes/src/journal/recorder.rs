//! Saves what a command is about to change, and then what it made of that. It runs in the command's supervisor.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs::{self, Metadata},
    io,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use pairls_os::files::{is_closed, lossless, mode_of};
use pairls_sandbox::{Access, Witness};
use pairls_workspace::{
    Ignores, Worth,
    disk::{self, MAX_FILE_BYTES, Stamp},
    is_bulk,
};
use serde::{Deserialize, Serialize};

use super::{Entry, State, Writer};
use crate::Author;

/// What one command may have kept of one of the project's top folders, so that bulk in one crowds no other out.
const SHARE: Allowance = Allowance { files: 10_000, bytes: 64 * 1024 * 1024 };
/// And of them all. Ignored files and new ones each have as much again.
const TOTAL: Allowance = Allowance { files: 4 * SHARE.files, bytes: 4 * SHARE.bytes };
/// How long a call that has been let through may take to show its effect.
const SLOWEST_CALL: Duration = Duration::from_secs(1);
/// How far a file system's clock can lag behind ours.
const CLOCK_LAG: Duration = Duration::from_millis(20);
const MAX_NAMED_GAPS: usize = 1_000;

const TOO_LARGE: &str = "too large, or no ordinary file";
const TOO_MUCH: &str = "the command changed too much to keep";
const MOVED_IN: &str = "moved in from a place that is not followed";

#[derive(Serialize, Deserialize)]
pub struct Recorder {
    #[serde(with = "lossless")]
    journal: PathBuf,
    /// The folders that are followed.
    #[serde(with = "lossless::list")]
    tops: Vec<PathBuf>,
    /// Where this chat has deleted or moved what was ignored. What takes its place there is followed too.
    #[serde(with = "lossless::list")]
    pub(crate) vacated: Vec<PathBuf>,
    author: Author,
    head: String,
    started: SystemTime,
    #[serde(skip)]
    progress: Progress,
}

#[derive(Default)]
struct Progress {
    /// Most commands write nothing, and so leave no journal.
    writer: Option<Writer>,
    ignores: Ignores,
    /// The paths that the command has touched and may not have let go of.
    open: BTreeMap<PathBuf, Open>,
    /// The ignored ones whose old state has been saved.
    saved: HashSet<PathBuf>,
    /// Those that are not followed any further.
    passed_over: HashSet<PathBuf>,
    spent: HashMap<(Purse, Option<PathBuf>), Allowance>,
    gaps: usize,
    has_warned: bool,
    warning: Option<String>,
}

struct Open {
    before: u64,
    stamp: Option<Stamp>,
    touched: Instant,
    /// The last call writes into the file that was there, so another file in its place is someone else's.
    is_in_place: bool,
    /// The command has only given it another name, through which it could be changed unseen. With its time until then.
    linked: Option<SystemTime>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Purse {
    Old(Worth),
    New,
}

#[derive(Clone, Copy, Default)]
struct Allowance {
    files: u64,
    bytes: u64,
}

impl Witness for Recorder {
    const PAUSE: Duration = Duration::from_millis(50);

    fn before(&mut self, access: &Access) -> io::Result<Option<String>> {
        match access {
            Access::Rename { from, to, is_exchange } => self.rename(from, to, *is_exchange)?,
            Access::MakeFolder(path) | Access::Link { path, .. } if path.symlink_metadata().is_ok() => {}
            Access::Remove(path) | Access::ChangeMode(path) if path.symlink_metadata().is_err() => {}
            Access::Remove(path) if path.ends_with(".git/HEAD") && self.is_older(path) => {
                let folder = path.parent().unwrap_or(path);
                if self.worth(folder.parent().unwrap_or(folder), true) != Worth::Bulk {
                    self.leave_gap(folder, "a repository's history", true)?;
                }
            }
            Access::Remove(path) if self.is_taken_for_output(path) => {
                self.leave_gap(path, "deleted, and not kept since it was taken for build output", false)?;
            }
            Access::MakeFolder(path) => self.touch(path, true)?,
            Access::Link { path, original: Some(original) } => {
                self.touch(path, false)?;
                if !self.progress.open.contains_key(original) && self.is_older(original) {
                    self.touch(original, false)?;
                    let modified = original.metadata().and_then(|found| found.modified()).ok();
                    self.progress.open.entry(original.clone()).and_modify(|open| open.linked = modified);
                }
            }
            Access::Write(path) => {
                self.touch(path, false)?;
                self.progress.open.entry(path.clone()).and_modify(|open| open.is_in_place = true);
            }
            _ => access.changed().into_iter().try_for_each(|path| self.touch(path, false))?,
        }
        Ok(self.progress.warning.take())
    }

    /// The sooner a file's new state is saved, the less of what the user does to it next passes for the command's work.
    fn settle(&mut self, is_over: bool) -> bool {
        let is_done = |path: &PathBuf, open: &mut Open| {
            let (found, idle) = (path.symlink_metadata().ok(), open.touched.elapsed());
            let has_had_effect = found.as_ref().map(Stamp::from) != open.stamp || idle > SLOWEST_CALL;
            is_over
                || (open.linked.is_none()
                    && has_had_effect
                    && (!found.is_some_and(|found| found.is_file()) || is_closed(path)))
        };
        let done: Vec<_> = self.progress.open.extract_if(.., is_done).collect();
        // Without this entry, the file counts as it is when the journal is read.
        done.into_iter().for_each(|(path, open)| drop(self.close(&path, &open)));
        !self.progress.open.is_empty()
    }
}

impl Recorder {
    pub(crate) fn new(journal: PathBuf, tops: Vec<PathBuf>, author: Author, head: String) -> Self {
        Self {
            journal,
            tops,
            vacated: Vec::new(),
            author,
            head,
            started: SystemTime::now(),
            progress: Progress::default(),
        }
    }

    fn add(&mut self, entry: &Entry, attached: &[u8]) -> io::Result<u64> {
        let opening = || Entry::Opening { author: self.author.clone(), head: self.head.clone() };
        let writer = self.progress.writer.take().map_or_else(|| Writer::create(&self.journal, &opening()), Ok)?;
        self.progress.writer.insert(writer).add(entry, attached)
    }

    fn worth(&mut self, path: &Path, is_folder: bool) -> Worth {
        let top = self.tops.iter().find(|top| path.starts_with(top) && path != *top);
        top.map_or(Worth::Bulk, |top| self.progress.ignores.worth(top, path, is_folder))
    }

    /// Whether it is an ignored folder that only its name, such as `out`, says is not worth keeping.
    fn is_taken_for_output(&mut self, path: &Path) -> bool {
        let is_among_sources = path
            .parent()
            .is_some_and(|folder| self.tops.iter().any(|top| top == folder) || self.worth(folder, true) != Worth::Bulk);
        is_among_sources
            && path.is_dir()
            && !is_bulk(path)
            && self.worth(path, true) == Worth::Bulk
            && self.is_older(path)
    }

    /// Whether it was there before the command.
    fn is_older(&self, path: &Path) -> bool {
        path.symlink_metadata().and_then(|found| found.created()).is_ok_and(|born| born + CLOCK_LAG < self.started)
    }

    fn touch(&mut self, path: &Path, will_be_folder: bool) -> io::Result<()> {
        if let Some(open) = self.progress.open.get_mut(path) {
            (open.touched, open.stamp, open.is_in_place, open.linked) = (Instant::now(), Stamp::of(path), false, None);
            return Ok(());
        }
        if let Some(top) = self.tops.iter().find(|top| path.starts_with(top)) {
            self.progress.ignores.reconsider(top, path);
        }
        if self.progress.passed_over.contains(path) || self.worth(path, false) == Worth::Bulk {
            return Ok(());
        }
        let found = path.symlink_metadata().ok();
        let worth = self.worth(path, found.as_ref().map_or(will_be_folder, Metadata::is_dir));
        // An ignored file that the command makes is its scratch work, unless it replaces one.
        let replaces_one =
            || self.progress.saved.contains(path) || self.vacated.iter().any(|place| path.starts_with(place));
        if worth == Worth::Bulk || (worth == Worth::Ignored && found.is_none() && !replaces_one()) {
            self.progress.passed_over.insert(path.to_owned());
            return Ok(());
        }
        let purse = if found.is_some() { Purse::Old(worth) } else { Purse::New };
        let bytes = found.as_ref().map_or(0, Metadata::len);
        if bytes <= MAX_FILE_BYTES && !self.afford(purse, path, Allowance { files: 1, bytes }) {
            return self.leave_gap(path, TOO_MUCH, found.is_some());
        }
        match look_at(path) {
            (State::NotKept, _) => self.leave_gap(path, TOO_LARGE, path.is_file()),
            (state, bytes) => {
                let entry = Entry::Before { path: path.to_owned(), state, is_ignored: worth == Worth::Ignored };
                let open = Open {
                    before: self.add(&entry, &bytes)?,
                    stamp: found.as_ref().map(Stamp::from),
                    touched: Instant::now(),
                    is_in_place: false,
                    linked: None,
                };
                self.progress.saved.extend((worth == Worth::Ignored).then(|| path.to_owned()));
                self.progress.open.insert(path.to_owned(), open);
                Ok(())
            }
        }
    }

    fn close(&mut self, path: &Path, open: &Open) -> io::Result<()> {
        let found = Stamp::of(path);
        let is_replaced =
            open.is_in_place && open.stamp.is_some_and(|then| found.is_none_or(|now| now.inode != then.inode));
        // Nothing tells whether the command wrote through its link, or someone else did.
        let is_in_doubt =
            open.linked.is_some_and(|then| path.metadata().and_then(|found| found.modified()).ok() != Some(then));
        if is_replaced || is_in_doubt {
            return self.add(&Entry::Overtaken { before: open.before }, &[]).map(drop);
        }
        let bytes = found.map_or(0, |found| found.bytes);
        let is_affordable = bytes <= MAX_FILE_BYTES && self.afford(Purse::New, path, Allowance { files: 0, bytes });
        let (state, bytes) = if is_affordable { look_at(path) } else { (State::NotKept, Vec::new()) };
        self.add(&Entry::After { before: open.before, state }, &bytes).map(drop)
    }

    fn rename(&mut self, from: &Path, to: &Path, is_exchange: bool) -> io::Result<()> {
        let Ok(found) = from.symlink_metadata() else { return Ok(()) };
        let [is_from_followed, is_to_followed] = [from, to].map(|path| self.worth(path, found.is_dir()) != Worth::Bulk);
        if !is_from_followed && !is_to_followed {
            return Ok(());
        }
        // What becomes of a folder among bulk is not seen, so its files are saved before it goes there.
        let is_heavy = if found.is_dir() { is_to_followed } else { found.len() > MAX_FILE_BYTES };
        // A tool that fills a folder among its own and then moves it out has made that folder.
        let is_within = |path: &Path| self.tops.iter().any(|top| path.starts_with(top));
        if is_heavy
            && is_within(from)
            && is_within(to)
            && (is_from_followed || self.is_older(from))
            && to.symlink_metadata().is_err()
            && !is_exchange
        {
            // What has happened so far must come first, and under the names that it had.
            let all = std::mem::take(&mut self.progress.open);
            let (earlier, others): (BTreeMap<_, _>, _) = all.into_iter().partition(|(path, _)| {
                [from, to].iter().any(|moved| path.starts_with(moved) || moved.starts_with(path))
            });
            self.progress.open = others;
            earlier.iter().try_for_each(|(path, open)| self.close(path, open))?;
            self.vacated.push(from.to_owned());
            return self.add(&Entry::Moved { from: from.to_owned(), to: to.to_owned() }, &[]).map(drop);
        }
        if !is_from_followed && self.is_older(from) && to.symlink_metadata().is_err() {
            // Undo would delete the only copy.
            return self.leave_gap(to, MOVED_IN, false);
        }
        // An old file is no scratch work, whatever it is now called.
        self.progress.saved.extend(self.is_older(from).then(|| to.to_owned()));
        self.touch_tree(from, to)?;
        if is_exchange { self.touch_tree(to, from) } else { Ok(()) }
    }

    /// Everything under `from`, there and where it is going.
    fn touch_tree(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let is_folder = from.symlink_metadata().is_ok_and(|found| found.is_dir());
        self.touch(from, is_folder).and_then(|()| self.touch(to, is_folder))?;
        if is_folder && [from, to].iter().any(|path| self.worth(path, true) != Worth::Bulk) {
            for entry in from.read_dir().into_iter().flatten().flatten() {
                self.touch_tree(&entry.path(), &to.join(entry.file_name()))?;
            }
        }
        Ok(())
    }

    fn afford(&mut self, purse: Purse, path: &Path, cost: Allowance) -> bool {
        let top_folder =
            path.ancestors().skip(1).take_while(|folder| !self.tops.iter().any(|top| top == folder)).last();
        let accounts = [(Some(top_folder.unwrap_or(Path::new("")).to_owned()), SHARE), (None, TOTAL)];
        let fits = accounts.iter().all(|(account, limit)| {
            let spent = self.progress.spent.get(&(purse, account.clone())).copied().unwrap_or_default();
            spent.files + cost.files <= limit.files && spent.bytes + cost.bytes <= limit.bytes
        });
        for (account, _) in accounts.into_iter().filter(|_| fits) {
            let spent = self.progress.spent.entry((purse, account)).or_default();
            (spent.files, spent.bytes) = (spent.files + cost.files, spent.bytes + cost.bytes);
        }
        fits
    }

    fn leave_gap(&mut self, path: &Path, reason: &str, is_loss: bool) -> io::Result<()> {
        let is_first_loss = is_loss && !std::mem::replace(&mut self.progress.has_warned, true);
        if is_first_loss {
            self.progress.warning =
                Some(format!("a command is changing {}, and undo cannot take that back ({reason})", path.display()));
        }
        self.progress.gaps += 1;
        if self.progress.gaps <= MAX_NAMED_GAPS || is_first_loss {
            self.progress.passed_over.insert(path.to_owned());
            self.add(&Entry::Gap { path: path.to_owned(), reason: reason.to_owned(), is_loss }, &[])?;
        }
        Ok(())
    }
}

pub(super) fn look_at(path: &Path) -> (State, Vec<u8>) {
    let state = match path.symlink_metadata() {
        Err(_) => State::Absent,
        Ok(found) if found.is_dir() => State::Folder { mode: mode_of(&found) },
        Ok(found) if found.is_symlink() => fs::read_link(path).map_or(State::NotKept, State::Link),
        Ok(found) => match disk::read(path) {
            Ok(Some(bytes)) => return (State::File { mode: mode_of(&found), bytes: bytes.len() as u64 }, bytes),
            Ok(None) => State::Absent,
            Err(_) => State::NotKept,
        },
    };
    (state, Vec::new())
}
