//! The editor's buffers. ACP tells of no typing, so a file's text is fetched just before it is used.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use agent_client_protocol::v1::schema::{FileSystemCapabilities, ReadTextFileRequest, WriteTextFileRequest};
use async_trait::async_trait;
use pairls_agent::{Call, Effect, Interceptor};
use pairls_text::{EditSet, Unit};
use pairls_workspace::{Buffers, Editor, Snapshot, TextChange};
use parking_lot::Mutex;

use crate::Peer;

const REPLY_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct AcpEditor {
    peer: Peer,
    /// Without both, an edit could not go where the text came from.
    reads_and_writes: bool,
    /// Each request for a file must name a session.
    session: Mutex<String>,
    pub(crate) buffers: Arc<Buffers>,
}

impl AcpEditor {
    pub(crate) fn new(peer: Peer, files: FileSystemCapabilities) -> Self {
        Self {
            peer,
            reads_and_writes: files.read_text_file && files.write_text_file,
            session: Mutex::default(),
            buffers: Arc::default(),
        }
    }

    pub(crate) fn speak_for(&self, session: &str) {
        *self.session.lock() = session.to_owned();
    }

    /// Brings one buffer up to date. A file that the editor will not give is the disk's.
    async fn pull(&self, path: &Path) {
        let request = ReadTextFileRequest::new(self.session.lock().clone(), path);
        let reply = tokio::time::timeout(REPLY_TIMEOUT, self.peer.send_request(request).block_task()).await;
        match (reply.ok().and_then(Result::ok), self.buffers.snapshot(path)) {
            (None, _) => self.buffers.close(path),
            (Some(read), None) => self.buffers.open(path, 0, &read.content),
            (Some(read), Some(known)) if known.text != read.content => self.replace(path, &known, &read.content),
            (Some(_), Some(_)) => {}
        }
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
        wanted.extend(paths.iter().filter(|path| path.is_file()).cloned());
        wanted.sort();
        wanted.dedup();
        futures::future::join_all(wanted.iter().map(|path| self.pull(path))).await;
    }

    async fn edit(&self, path: &Path, buffer: &Snapshot, edits: &EditSet) -> bool {
        self.pull(path).await;
        if self.buffers.snapshot(path).is_none_or(|now| now.version != buffer.version) {
            return false;
        }
        let text = edits.apply(&buffer.text.to_string());
        let request = WriteTextFileRequest::new(self.session.lock().clone(), path, text.clone());
        let is_written = matches!(
            tokio::time::timeout(REPLY_TIMEOUT, self.peer.send_request(request).block_task()).await,
            Ok(Ok(_))
        );
        if is_written {
            self.replace(path, buffer, &text);
        }
        is_written
    }

    // These editors watch the disk themselves.
    async fn reload(&self, _: &[PathBuf]) -> bool {
        true
    }
}

/// Fetches the files that a call names.
pub(crate) struct PullFirst;

#[async_trait]
impl Interceptor for PullFirst {
    async fn before(&self, call: &Call) -> anyhow::Result<()> {
        let runs_commands = call.effects.iter().any(|effect| matches!(effect, Effect::Run(_)));
        let paths: Vec<_> =
            call.effects.iter().filter_map(Effect::path).filter(|_| !runs_commands).map(PathBuf::from).collect();
        call.workspace().editor().refresh(&paths).await;
        Ok(())
    }
}
