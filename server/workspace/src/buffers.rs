//! The editor's open documents, kept in step with it.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    ops::Range,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use pairls_text::{Decoded, EditSet, Position, Rope, Unit, lines};
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};

use crate::{
    Revision,
    disk::{self, Stamp},
    recent::Recent,
};

/// How many of a file's recent states a buffer can match and count as clean.
const REMEMBERED_STATES: usize = 16;
/// File systems keep coarse times, so a file this fresh can change again without its stamp showing it.
const CLOCK_GRAIN: Duration = Duration::from_secs(2);

/// How long an editor may take to write a file.
pub(crate) const SAVE_TIME: Duration = Duration::from_millis(50);

/// Paths are resolved ones.
#[derive(Default)]
pub struct Buffers {
    open: Mutex<HashMap<PathBuf, Buffer>>,
    changes: watch::Sender<()>,
    /// When the editor or a Changeset last wrote each file, and how that left it.
    writes: Mutex<HashMap<PathBuf, (SystemTime, Option<Stamp>)>>,
    recent: Mutex<Recent>,
}

#[derive(Debug, Clone)]
pub struct Snapshot {
    pub text: Rope,
    pub version: i32,
}

/// One step of typing. Without a range it replaces the whole text.
pub struct TextChange<'a> {
    pub range: Option<Range<Position>>,
    pub text: &'a str,
}

struct Buffer {
    now: Snapshot,
    /// What the file has held since the buffer last agreed with it, oldest first. Matching one makes a buffer clean.
    disk_states: Vec<Fingerprint>,
    disk_stamp: Option<Stamp>,
    /// What the file holds for as long as it has that stamp. `None` if the stamp is too fresh to vouch for that.
    on_disk: Option<Fingerprint>,
    /// Of `now`, once that has been needed.
    shown: Option<Fingerprint>,
    /// When the editor last said anything of it.
    reported: Instant,
    has_agent_edits: bool,
    /// The file as it was when an edit of ours brought this buffer up to date with it, unknown to the editor.
    caught_up_with: Option<Stamp>,
    /// The text that an edit in flight should lead to.
    awaited: Option<(Rope, oneshot::Sender<()>)>,
}

#[derive(PartialEq)]
enum Standing {
    Saved,
    Unsaved,
    /// Clean, and the disk has moved on.
    Stale,
}

impl Buffers {
    pub fn open(&self, path: &Path, version: i32, text: &str) {
        let now = Snapshot { text: Rope::from(text), version };
        let mut buffer = Buffer {
            now,
            disk_states: Vec::new(),
            disk_stamp: None,
            on_disk: None,
            shown: None,
            reported: Instant::now(),
            has_agent_edits: false,
            caught_up_with: None,
            awaited: None,
        };
        buffer.look_at_disk(path);
        self.open.lock().insert(path.to_owned(), buffer);
        self.changes.send_replace(());
    }

    pub fn change<'a>(&self, path: &Path, version: i32, unit: Unit, changes: impl IntoIterator<Item = TextChange<'a>>) {
        self.update(path, |buffer| {
            // An editor reports a reload as a change, which only the file's new state can explain.
            if Stamp::of(path) != buffer.disk_stamp {
                buffer.look_at_disk(path);
            }
            (buffer.now.version, buffer.shown, buffer.reported) = (version, None, Instant::now());
            for change in changes {
                let before = buffer.now.text.clone();
                let touched = change.apply(&mut buffer.now.text, unit);
                let is_agents = buffer.awaited.as_ref().is_some_and(|(_, confirm)| !confirm.is_closed());
                self.recent.lock().record(path, [&before, &buffer.now.text], touched, is_agents);
                if let Some((_, confirm)) = buffer.awaited.take_if(|(awaited, _)| *awaited == buffer.now.text) {
                    let _ = confirm.send(());
                }
            }
            // After a reload, going back to an earlier state of the file is the user's own change.
            if buffer.disk_states.len() > 1
                && buffer.disk_states.last() == Some(&Fingerprint::of(&buffer.now.text.to_string()))
            {
                buffer.disk_states.drain(..buffer.disk_states.len() - 1);
            }
        });
    }

    pub fn saved(&self, path: &Path) {
        self.note_write(path);
        self.update(path, |buffer| {
            // The report can come after more typing. Taking that for saved would make the buffer seem behind its file.
            buffer.disk_states = Vec::from_iter(buffer.look_at_disk(path));
            buffer.has_agent_edits = false;
        });
    }

    pub fn close(&self, path: &Path) {
        self.open.lock().remove(path);
        self.changes.send_replace(());
    }

    /// Wakes after any buffer is opened, changed, saved or closed.
    pub fn watch(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.open.lock().keys().cloned().collect()
    }

    /// What the editor shows, whatever the disk holds.
    pub fn snapshot(&self, path: &Path) -> Option<Snapshot> {
        self.open.lock().get(path).map(|buffer| buffer.now.clone())
    }

    /// The buffer, if it is the truth about its file: it is, unless it is clean and the disk has moved on.
    pub fn current(&self, path: &Path) -> Option<Snapshot> {
        self.standing(path).filter(|(standing, _)| *standing != Standing::Stale).map(|(_, now)| now)
    }

    pub fn is_unsaved(&self, path: &Path) -> bool {
        self.open.lock().get_mut(path).is_some_and(|buffer| buffer.standing(path) == Standing::Unsaved)
    }

    pub fn is_stale(&self, path: &Path) -> bool {
        self.standing(path).is_some_and(|(standing, _)| standing == Standing::Stale)
    }

    /// An editor that saves in place first moves or empties the file, and that must not pass for its new text.
    fn standing(&self, path: &Path) -> Option<(Standing, Snapshot)> {
        let started = Instant::now();
        loop {
            let mut open = self.open.lock();
            let buffer = open.get_mut(path)?;
            let standing = buffer.standing(path);
            let is_blank = buffer.disk_stamp.is_none_or(|stamp| stamp.bytes == 0);
            let may_be_saving = standing == Standing::Stale && is_blank && buffer.reported.elapsed() < 10 * SAVE_TIME;
            if !may_be_saving || started.elapsed() > SAVE_TIME {
                return Some((standing, buffer.now.clone()));
            }
            drop(open);
            std::thread::sleep(SAVE_TIME / 20);
        }
    }

    pub(crate) fn with_unsaved_agent_edits(&self) -> Vec<PathBuf> {
        let mut open = self.open.lock();
        let edited = open.iter_mut().filter(|(_, buffer)| buffer.has_agent_edits);
        let mut paths: Vec<_> = edited
            .filter_map(|(path, buffer)| (buffer.standing(path) == Standing::Unsaved).then(|| path.clone()))
            .collect();
        paths.sort();
        paths
    }

    /// Resolves once the buffer has held exactly `text`, even for one keystroke.
    pub(crate) fn await_text(&self, path: &Path, text: &str) -> oneshot::Receiver<()> {
        let (confirm, confirmed) = oneshot::channel();
        if let Some(buffer) = self.open.lock().get_mut(path) {
            buffer.awaited = Some((Rope::from(text), confirm));
        }
        confirmed
    }

    pub(crate) fn note_write(&self, path: &Path) {
        self.writes.lock().insert(path.to_owned(), (SystemTime::now(), Stamp::of(path)));
    }

    /// The files that the editor or a Changeset has written since then, as that left them.
    pub fn writes_since(&self, then: SystemTime) -> HashMap<PathBuf, Option<Stamp>> {
        self.writes
            .lock()
            .iter()
            .filter(|(_, (at, _))| *at >= then)
            .map(|(path, (_, stamp))| (path.clone(), *stamp))
            .collect()
    }

    /// Whether the buffer holds a change on disk that the editor has not loaded itself.
    pub fn includes_newer_disk(&self, path: &Path) -> bool {
        self.open
            .lock()
            .get(path)
            .and_then(|buffer| buffer.caught_up_with)
            .is_some_and(|stamp| Stamp::of(path) == Some(stamp))
    }

    pub fn note_catching_up(&self, path: &Path) {
        self.update(path, |buffer| buffer.caught_up_with = Stamp::of(path));
    }

    /// The latest edits, the oldest first.
    pub fn recent(&self) -> Vec<Revision> {
        self.recent.lock().0.clone()
    }

    /// Adds the agent's edits of a file that is not open to the latest edits.
    pub(crate) fn note_edit_on_disk(&self, path: &Path, base: &str, edits: &EditSet) {
        // With no editor, nobody will ask.
        if self.open.lock().is_empty() {
            return;
        }
        let mut text = Rope::from(base);
        for edit in edits.iter().rev() {
            let before = text.clone();
            replace(&mut text, &edit.range, &edit.text);
            self.recent.lock().record(path, [&before, &text], edit.range.clone(), true);
        }
        self.changes.send_replace(());
    }

    pub(crate) fn note_agent_edit(&self, path: &Path) {
        self.update(path, |buffer| buffer.has_agent_edits = true);
    }

    fn update(&self, path: &Path, change: impl FnOnce(&mut Buffer)) {
        self.open.lock().get_mut(path).map(change);
        self.changes.send_replace(());
    }
}

impl TextChange<'_> {
    /// Returns the bytes that it has replaced.
    fn apply(&self, text: &mut Rope, unit: Unit) -> Range<usize> {
        let Some(range) = &self.range else { return 0..std::mem::replace(text, Rope::from(self.text)).len_bytes() };
        let [start, end] = [range.start, range.end].map(|position| unit.offset(text, position));
        let bytes = start.min(end)..start.max(end);
        replace(text, &bytes, self.text);
        bytes
    }
}

fn replace(text: &mut Rope, bytes: &Range<usize>, new: &str) {
    let [start, end] = [bytes.start, bytes.end].map(|offset| text.byte_to_char(offset));
    text.remove(start..end);
    text.insert(start, new);
}

impl Buffer {
    fn look_at_disk(&mut self, path: &Path) -> Option<Fingerprint> {
        let stamp = Stamp::of(path);
        let known = self.on_disk.take().filter(|_| stamp == self.disk_stamp);
        self.disk_stamp = stamp;
        let is_settled = stamp.is_some_and(|stamp| stamp.is_older_than(CLOCK_GRAIN));
        let state = known.or_else(|| Some(Fingerprint::of(&Decoded::new(&disk::read(path).ok()??)?.text)))?;
        self.on_disk = is_settled.then_some(state);
        if self.disk_states.last() != Some(&state) {
            self.disk_states.push(state);
        }
        if self.disk_states.len() > REMEMBERED_STATES {
            self.disk_states.remove(1);
        }
        Some(state)
    }

    fn standing(&mut self, path: &Path) -> Standing {
        let shown = *self.shown.get_or_insert_with(|| Fingerprint::of(&self.now.text.to_string()));
        if self.look_at_disk(path) == Some(shown) {
            self.disk_states = vec![shown];
            self.has_agent_edits = false;
            Standing::Saved
        } else if self.disk_states.contains(&shown) {
            Standing::Stale
        } else {
            Standing::Unsaved
        }
    }
}

/// Stands for a text's lines. Editors even out line ends and add a last one without calling that a change.
#[derive(Clone, Copy, PartialEq)]
struct Fingerprint(u64);

impl Fingerprint {
    fn of(text: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        let text = text.trim_start_matches('\u{FEFF}');
        lines(if text.is_empty() { "\n" } else { text }).for_each(|line| line.content.hash(&mut hasher));
        Self(hasher.finish())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn retype(buffers: &Buffers, path: &Path, text: &str) {
        buffers.change(path, 2, Unit::Utf16, [TextChange { range: None, text }]);
    }

    #[test]
    fn a_buffer_is_the_truth_unless_it_is_clean_and_the_disk_has_moved_on() {
        let folder = tempfile::tempdir().unwrap();
        let (buffers, path) = (Buffers::default(), folder.path().join("file"));
        fs::write(&path, "one").unwrap();
        buffers.open(&path, 1, "one\n");
        assert!(buffers.current(&path).is_some() && !buffers.is_unsaved(&path));

        fs::write(&path, "formatted\n").unwrap();
        retype(&buffers, &path, "formatted\n");
        fs::write(&path, "formatted again\n").unwrap();
        assert!(buffers.current(&path).is_none());

        retype(&buffers, &path, "one\n");
        assert_eq!(buffers.current(&path).unwrap().text, "one\n");
    }

    #[test]
    fn typing_between_a_save_and_its_report_is_unsaved_and_not_behind_the_file() {
        let folder = tempfile::tempdir().unwrap();
        let (buffers, path) = (Buffers::default(), folder.path().join("file"));
        buffers.open(&path, 1, "aa\n");
        fs::write(&path, "aa\n").unwrap();
        retype(&buffers, &path, "aa b\n");
        buffers.saved(&path);
        assert!(buffers.is_unsaved(&path) && buffers.current(&path).unwrap().text == "aa b\n");
    }

    #[test]
    fn a_buffer_that_arrives_dirty_is_never_taken_for_clean() {
        let folder = tempfile::tempdir().unwrap();
        let (buffers, path) = (Buffers::default(), folder.path().join("file"));
        fs::write(&path, "one\n").unwrap();
        buffers.open(&path, 9, "typed before the server started\n");
        fs::write(&path, "two\n").unwrap();
        assert!(buffers.is_unsaved(&path));
    }
}
