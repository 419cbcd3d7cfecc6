//! The chat's Markdown file, outside the project. What is above its divider is the user's draft; the rest is ours.

use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::Context;
use lsp_types::MessageType;
use pairls_agent::Engine;
use pairls_config::Folders;
use pairls_os::process::parent_id;
use pairls_protocol::SessionId;
use pairls_text::{Change, EditSet};
use pairls_workspace::{Workspace, Writer};

use crate::editor::LspEditor;

/// Each write is an undo step in the editor, so they are few.
pub(super) const WRITE_INTERVAL: Duration = Duration::from_millis(200);
const DIVIDER: &str = "<!-- Type above this line, and send with a code action. -->";
/// How long an editor may take to report the file that it was asked to show.
const OPEN_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_EDITORS: usize = 64;
/// Beside each chat file, one with this extension holds the process id of its editor, and its chat.
const NOTE: &str = "editor";
/// How long the server that is being replaced may take to exit.
const HANDOVER: Duration = Duration::from_secs(3);

pub(super) struct ChatFile {
    /// Of its own, so that a slow update of the chat never holds up an edit to the code.
    writer: Writer,
    editor: Arc<LspEditor>,
    /// With the lock that keeps other editors on this project from using the same file.
    claimed: OnceLock<(PathBuf, File)>,
    should_show: AtomicBool,
}

fn claim(path: PathBuf) -> Option<(PathBuf, File)> {
    let lock = File::create(path.with_extension("lock")).ok()?;
    lock.try_lock().ok().map(|()| (path, lock))
}

impl ChatFile {
    pub(super) fn new(engine: &Engine, editor: &Arc<LspEditor>) -> Self {
        let folder = engine.sources().folders.cache.join("chats").join(Folders::key_of(engine.workspace().root()));
        let writer = Writer::new(Workspace::new(&folder, &[], Arc::clone(editor.documents.buffers()), editor.clone()));
        Self { writer, editor: Arc::clone(editor), claimed: OnceLock::new(), should_show: AtomicBool::new(false) }
    }

    /// Takes over the file and the chat that an earlier server had in this same editor process.
    pub(super) async fn chat_before_restart(&self) -> Option<SessionId> {
        let mut notes = self.writer.workspace().root().read_dir().ok()?.flatten().map(|entry| entry.path());
        let (note, chat) = notes.find_map(|note| {
            let noted = note
                .extension()
                .filter(|extension| *extension == NOTE)
                .and_then(|_| std::fs::read_to_string(&note).ok())?;
            Some((note, noted.strip_prefix(&format!("{} ", parent_id()))?.to_owned()))
        })?;
        let (path, started) = (note.with_extension("md"), std::time::Instant::now());
        // An editor starts the new server before the old one has gone.
        while started.elapsed() < HANDOVER {
            if let Some(claimed) = claim(path.clone()) {
                return self.claimed.set(claimed).ok().map(|()| SessionId(chat));
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        None
    }

    pub(super) fn remember_chat(&self, session: &SessionId) {
        let _ = self.path().map(|path| std::fs::write(path.with_extension(NOTE), format!("{} {session}", parent_id())));
    }

    fn path_if_used(&self) -> Option<&Path> {
        self.claimed.get().map(|(path, _)| path.as_path())
    }

    pub(super) fn path(&self) -> anyhow::Result<&Path> {
        if let Some(path) = self.path_if_used() {
            return Ok(path);
        }
        let folder = self.writer.workspace().root();
        pairls_os::files::create_private_folder(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let claim =
            |number| claim(folder.join(if number == 1 { "chat.md".to_owned() } else { format!("chat-{number}.md") }));
        let claimed =
            (1..=MAX_EDITORS).find_map(claim).with_context(|| format!("no file is free in {}", folder.display()))?;
        Ok(&self.claimed.get_or_init(|| claimed).0)
    }

    pub(super) fn is_at(&self, path: &Path) -> bool {
        path.parent() == Some(self.writer.workspace().root()) && self.path().is_ok_and(|ours| ours == path)
    }

    pub(super) fn draft(&self) -> Option<String> {
        let text = self.writer.workspace().text(self.path().ok()?).ok()??;
        Some(text[..text.find(DIVIDER)?].trim().to_owned()).filter(|draft| !draft.is_empty())
    }

    /// Puts `text` above any draft that is there, and takes the user to it.
    pub(super) async fn start_draft(&self, text: &str) -> anyhow::Result<()> {
        let path = self.path()?.to_owned();
        let change = match self.writer.workspace().text(&path)? {
            None => Change::create(&path, format!("{text}\n\n{DIVIDER}\n")),
            Some(base) => Change::Edit { path: path.clone(), edits: EditSet::rewrite(&base, 0..0, text), base },
        };
        self.writer.apply(change.into()).await?;
        self.show(&path, true).await;
        Ok(())
    }

    /// Leaves whatever the user has typed since.
    pub(super) async fn clear_draft(&self, sent: &str) {
        let Some((path, Ok(Some(base)))) = self.path_if_used().map(|path| (path, self.writer.workspace().text(path)))
        else {
            return;
        };
        if let Some(start) = base.find(sent).filter(|&start| base.find(DIVIDER).is_some_and(|divider| start < divider))
        {
            let edits = EditSet::single(start..start + sent.len(), "");
            if let Err(error) = self.writer.apply(Change::Edit { path: path.to_owned(), base, edits }.into()).await {
                tracing::debug!("the chat file was not updated: {error:#}");
            }
        }
    }

    /// Has the editor show the file once it has next been written.
    pub(super) fn show_next(&self) {
        self.should_show.store(true, Ordering::Relaxed);
    }

    pub(super) async fn write(&self, body: &str) -> anyhow::Result<()> {
        let (path, ours) = (self.path()?.to_owned(), format!("{DIVIDER}\n\n{body}\n"));
        let change = match self.writer.workspace().text(&path)? {
            None => Change::create(&path, format!("\n\n{ours}")),
            Some(base) => {
                let (start, gap) = base.find(DIVIDER).map_or((base.len(), "\n"), |start| (start, ""));
                Change::Edit {
                    path: path.clone(),
                    edits: EditSet::rewrite(&base, start..base.len(), &format!("{gap}{ours}")),
                    base,
                }
            }
        };
        self.writer.apply(change.into()).await?;
        if self.should_show.swap(false, Ordering::Relaxed) {
            self.show(&path, false).await;
        }
        Ok(())
    }

    async fn show(&self, path: &Path, take_focus: bool) {
        if !self.editor.show(path, take_focus).await {
            return self.editor.tell(MessageType::INFO, &format!("the chat is in {}", path.display())).await;
        }
        // A write to the disk in the meantime would land under the editor's new buffer.
        let mut changes = self.writer.workspace().buffers().watch();
        let opened = async {
            while self.writer.workspace().buffers().snapshot(path).is_none() && changes.changed().await.is_ok() {}
        };
        if let Err(error) = tokio::time::timeout(OPEN_TIMEOUT, opened).await {
            tracing::debug!("the editor did not open the chat file: {error:#}");
        }
    }
}
