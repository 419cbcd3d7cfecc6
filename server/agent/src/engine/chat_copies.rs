//! Starts chats in copies of the project, and brings them back.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use pairls_changes::{Changes, ChatCopy, Difference, Differences};
use pairls_protocol::{SessionId, copies::Rival};
use pairls_workspace::Writer;
use serde::{Deserialize, Serialize};

use super::fresh_id;
use crate::{
    engine::{Engine, Project},
    log::Choice,
    permission::Effect,
    session::{OwnCopy, Session},
};

/// How long a copy is kept for a chat in which nothing has been said.
const KEPT_UNUSED: Duration = Duration::from_hours(7 * 24);

/// The chats that were given one task, this one among them.
#[derive(Default, Serialize, Deserialize)]
pub struct Rivals(pub Vec<Rival>);

impl Choice for Rivals {
    const KEY: &str = "rivals";
}

/// Where the chat's log ended when the work in its copy was merged. The turns before that have no checkpoints of their own.
#[derive(Default, Serialize, Deserialize)]
pub struct MergedAt(pub u64);

impl Choice for MergedAt {
    const KEY: &str = "merged_at";
}

impl Project {
    fn folder_of_chat_copies(&self) -> PathBuf {
        self.folders().data.join("chat-copies")
    }

    pub(crate) fn works_in_copy(&self, chat: &SessionId) -> bool {
        ChatCopy::is_in_use_at(&self.folder_of_chat_copies().join(&chat.0))
    }

    /// It need not exist.
    pub fn copy_of(&self, chat: &SessionId) -> ChatCopy {
        ChatCopy::new(self.workspace().root(), self.folder_of_chat_copies().join(&chat.0))
    }

    pub(super) fn own_copy_of(&self, chat: &SessionId) -> Option<OwnCopy> {
        let workspace = self.works_in_copy(chat).then(|| self.workspace().elsewhere(self.copy_of(chat).root()))?;
        Some(OwnCopy::new(Changes::new(Writer::new(workspace), self.store.clone(), self.folders())))
    }

    /// Saves work from a copy as a patch whose name starts with `label`, and says where.
    pub fn save_patch(&self, chat: &SessionId, label: &str, work: &[Difference]) -> std::io::Result<PathBuf> {
        let patch = pairls_changes::git_patch(work, &pairls_changes::prefix_in_repository(self.workspace().root()));
        let folder = self.copies_of(chat);
        let path = folder.join(format!("{label}-{}.patch", &blake3::hash(patch.as_bytes()).to_hex()[..8]));
        fs::create_dir_all(folder).and_then(|()| fs::write(&path, patch)).map(|()| path)
    }
}

impl Engine {
    pub(crate) async fn create_session_in_copy(&self) -> anyhow::Result<Arc<Session>> {
        self.remove_unused_copies().await?;
        let (id, context) = (SessionId(fresh_id()), self.without_chat().await?);
        let copy = self.copy_of(&id);
        let make = move || {
            let policy = context.policy();
            copy.make(context.workspace(), &|path: &Path| policy.allows(&Effect::Read(path.to_owned())))
        };
        tokio::task::spawn_blocking(make).await??;
        let session = self.keep(self.blank_session(id));
        // Its row is what tells later that the copy is somebody's.
        session.log.append([]).await?;
        // Unless it is listed at once, `--continue` goes on in another chat, which works in the user's own files.
        self.note_use(&session, "").await?;
        Ok(session)
    }

    /// All that has been done in a chat's copy. It is empty if there is none.
    pub async fn work_in_copy(&self, session: &Session) -> anyhow::Result<Differences> {
        let (copy, written) = (self.copy_of(session.id()), session.changed_files());
        tokio::task::spawn_blocking(move || copy.differences(&written)).await?
    }

    /// The chat works in the project from now on. Its copy stays until it is removed.
    pub async fn leave_copy(&self, session: &Session) -> anyhow::Result<()> {
        if session.has_own_copy() {
            session.changes().forget(session.id()).await?;
            self.copy_of(session.id()).leave()?;
            session.return_to_project();
            self.reconsider_rules();
        }
        Ok(())
    }

    /// The project's hunks and checkpoints, then those of each copy whose chat is open.
    pub fn all_changes(&self) -> Vec<Arc<Changes>> {
        let in_copies = self.open_sessions().into_iter().filter(|session| session.has_own_copy());
        [Arc::clone(&self.changes)].into_iter().chain(in_copies.map(|session| Arc::clone(session.changes()))).collect()
    }

    async fn remove_unused_copies(&self) -> anyhow::Result<()> {
        for entry in self.folder_of_chat_copies().read_dir().into_iter().flatten().flatten() {
            let age = entry.metadata()?.modified()?.elapsed().unwrap_or_default();
            let chat = self.store.session(&entry.file_name().to_string_lossy()).await?;
            let untitled = chat.filter(|chat| age > KEPT_UNUSED && chat.title.as_deref().is_none_or(str::is_empty));
            if let Some(chat) = untitled.map(|chat| SessionId(chat.id))
                && self.session(&chat).await.is_ok_and(|chat| chat.turns().is_empty())
            {
                self.store.delete(&chat.0).await?;
                self.forget_session(&chat);
                tokio::task::spawn_blocking(move || fs::remove_dir_all(entry.path())).await??;
            }
        }
        Ok(())
    }
}
