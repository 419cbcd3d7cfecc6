//! The editor's buffers. ACP tells of no typing, so a file's text is fetched just before it is used.
//!
//! It does not tell which files are open or unsaved either, and a write may be a save. So a buffer is written only if
//! that cannot put it over something newer on the disk.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use agent_client_protocol::v1::schema::{FileSystemCapabilities, ReadTextFileRequest, WriteTextFileRequest};
use anyhow::bail;
use async_trait::async_trait;
use pairls_agent::{Call, Effect, Interceptor};
use pairls_protocol::SessionId;
use pairls_text::{EditSet, Unit};
use pairls_workspace::{Buffers, Editor, Snapshot, TextChange, disk::Stamp};
use parking_lot::Mutex;

use crate::Peer;

const REPLY_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct AcpEditor {
    peer: Peer,
    /// Without both, an edit could not go where the text came from.
    reads_and_writes: bool,
    /// ACP's name for each chat, and the one that requests for files are made under just now.
    names: Mutex<(HashMap<SessionId, String>, String)>,
    files: Mutex<HashMap<PathBuf, Known>>,
    pub(crate) buffers: Arc<Buffers>,
}

/// A file that has been fetched or changed.
struct Known {
    /// The state of the disk that the buffer is taken to start from.
    base: Option<Stamp>,
    /// Why it must not be written.
    trouble: Option<&'static str>,
}

impl AcpEditor {
    pub(crate) fn new(peer: Peer, files: &FileSystemCapabilities) -> Self {
        let reads_and_writes = files.read_text_file && files.write_text_file;
        Self { peer, reads_and_writes, names: Mutex::default(), files: Mutex::default(), buffers: Arc::default() }
    }

    pub(crate) fn speak_for(&self, chat: &SessionId, name: Option<&str>) {
        let (names, current) = &mut *self.names.lock();
        names.extend(name.map(|name| (chat.clone(), name.to_owned())));
        names.get(chat).into_iter().for_each(|name| name.clone_into(current));
    }

    /// Those that an undo or a review could be about.
    pub(crate) fn known_files(&self) -> Vec<PathBuf> {
        self.files.lock().keys().cloned().collect()
    }

    /// A command has changed these, so a buffer that differs from the disk lacks that change.
    pub(crate) fn note_changed_on_disk(&self, paths: &[PathBuf]) {
        self.files.lock().extend(paths.iter().map(|path| (path.clone(), Known { base: None, trouble: None })));
    }

    fn trouble(&self, path: &Path) -> Option<&'static str> {
        self.files.lock().get(path)?.trouble
    }

    /// Brings one buffer up to date. A file that the editor will not give, or gives garbled, is the disk's.
    async fn pull(&self, path: &Path) {
        let request = ReadTextFileRequest::new(self.names.lock().1.clone(), path);
        let reply = tokio::time::timeout(REPLY_TIMEOUT, self.peer.send_request(request).block_task()).await;
        let text =
            reply.ok().and_then(Result::ok).map(|read| read.content).filter(|text| !text.is_empty() || path.exists());
        let is_garbled = |text: &String| {
            text.contains('\u{FFFD}') && std::fs::read(path).is_ok_and(|bytes| str::from_utf8(&bytes).is_err())
        };
        let mut trouble = None;
        match (text, self.buffers.snapshot(path)) {
            (None, _) if self.buffers.is_unsaved(path) && path.exists() => {
                trouble = Some("the editor did not give its unsaved text")
            }
            (None, _) => self.buffers.close(path),
            (Some(text), _) if is_garbled(&text) => self.buffers.close(path),
            (Some(text), None) => self.buffers.open(path, 0, &text),
            (Some(text), Some(known)) if known.text != text => self.replace(path, &known, &text),
            (Some(_), Some(_)) => {}
        }
        let (mut files, now) = (self.files.lock(), Stamp::of(path));
        let known = files.entry(path.to_owned()).or_insert(Known { base: now, trouble: None });
        if !self.buffers.is_unsaved(path) && !self.buffers.is_stale(path) {
            known.base = now;
        }
        let has_diverged = self.buffers.is_unsaved(path) && known.base != now;
        known.trouble = trouble.or(has_diverged.then_some("it has changed on disk, and its buffer has other changes"));
    }

    fn replace(&self, path: &Path, known: &Snapshot, text: &str) {
        self.buffers.change(path, known.version + 1, Unit::Utf8, [TextChange { range: None, text }]);
    }
}

#[async_trait]
impl Editor for AcpEditor {
    async fn refresh(&self, paths: &[PathBuf]) {
        if !self.reads_and_writes {
            return;
        }
        let (mut wanted, others): (Vec<_>, Vec<_>) =
            self.buffers.paths().into_iter().partition(|path| self.buffers.is_unsaved(path));
        // The disk has all there is to know of these. If they are needed again, they are fetched again.
        others
            .iter()
            .filter(|path| !paths.contains(path) && !self.buffers.is_stale(path))
            .for_each(|path| self.buffers.close(path));
        wanted.extend(paths.iter().filter(|path| !path.is_dir()).cloned());
        wanted.sort();
        wanted.dedup();
        futures::future::join_all(wanted.iter().map(|path| self.pull(path))).await;
    }

    async fn edit(&self, path: &Path, buffer: &Snapshot, edits: &EditSet) -> bool {
        self.pull(path).await;
        if self.trouble(path).is_some() || self.buffers.snapshot(path).is_none_or(|now| now.version != buffer.version) {
            return false;
        }
        let text = edits.apply(&buffer.text.to_string());
        let request = WriteTextFileRequest::new(self.names.lock().1.clone(), path, text.clone());
        let is_written = matches!(
            tokio::time::timeout(REPLY_TIMEOUT, self.peer.send_request(request).block_task()).await,
            Ok(Ok(_))
        );
        if is_written {
            self.replace(path, buffer, &text);
            self.files.lock().insert(path.to_owned(), Known { base: Stamp::of(path), trouble: None });
        }
        is_written
    }

    // These editors watch the disk themselves.
    async fn reload(&self, _: &[PathBuf]) -> bool {
        true
    }
}

/// Fetches the files that a call names.
pub(crate) struct PullFirst(pub(crate) Arc<AcpEditor>);

impl Interceptor for PullFirst {
    async fn before(&self, call: &Call) -> anyhow::Result<()> {
        let runs_commands = call.effects.iter().any(|effect| matches!(effect, Effect::Run(_)));
        let paths: Vec<_> =
            call.effects.iter().filter_map(Effect::path).filter(|_| !runs_commands).map(PathBuf::from).collect();
        self.0.speak_for(call.session().id(), None);
        self.0.refresh(&paths).await;
        let mut written = paths.iter().filter(|path| call.effects.contains(&Effect::Write((*path).clone())));
        match written.find_map(|path| Some((call.workspace().show(path), self.0.trouble(path)?))) {
            Some((name, trouble)) => bail!("cannot change {name}: {trouble}. Ask the user to save or reload it"),
            None => Ok(()),
        }
    }
}
