//! The agent for an editor with no plugin: the chat is a Markdown file, and prompts are diagnostics with code actions.
//!
//! This is a client of the engine like any other, which happens to live in the server.

mod actions;
mod chat_file;
mod chats;
mod commands;
mod completion;
mod marks;
mod progress;
mod prompts;
mod transcript;

use std::sync::Arc;

use chat_file::ChatFile;
use chats::Chats;
pub(crate) use commands::command_names;
use lsp_types::MessageType;
pub(crate) use marks::diagnostic;
use pairls_agent::Engine;
use pairls_protocol::{
    SessionId, View,
    request::{CancelTurn, CreateSession, GetStatus, Selection, SendMessage, Sent},
};
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};

use crate::editor::LspEditor;

pub(crate) struct Plain {
    engine: Engine,
    editor: Arc<LspEditor>,
    file: ChatFile,
    chats: Mutex<Chats>,
    /// Signals that the chat file is behind.
    changed: Notify,
    asks: mpsc::UnboundedSender<Ask>,
    /// Taken by the task that sends them.
    queued_asks: Mutex<Option<mpsc::UnboundedReceiver<Ask>>>,
}

struct Ask {
    content: String,
    selection: Option<Selection>,
    /// Whether it is the chat file's draft, which is cleared once the message is accepted.
    is_draft: bool,
}

impl Plain {
    pub(crate) fn new(engine: Engine, editor: Arc<LspEditor>) -> Arc<Self> {
        let (asks, queued_asks) = mpsc::unbounded_channel();
        Arc::new(Self {
            file: ChatFile::new(&engine, &editor),
            engine,
            editor,
            chats: Mutex::default(),
            changed: Notify::new(),
            asks,
            queued_asks: Mutex::new(Some(queued_asks)),
        })
    }

    pub(crate) fn start(self: &Arc<Self>) {
        let Some(asks) = self.queued_asks.lock().take() else { return };
        tokio::spawn(Arc::clone(self).send_asks(asks));
        tokio::spawn(Arc::clone(self).write_chat());
    }

    pub(crate) fn cancel(&self) {
        self.shown().into_iter().for_each(|session| self.submit(CancelTurn { session }));
    }

    /// The chat that the file shows. There is none for a moment at the start.
    fn shown(&self) -> Option<SessionId> {
        self.chats.lock().shown().map(|chat| chat.session.id().clone())
    }

    /// Makes a request in the background, since an editor's command must be answered at once.
    fn submit(&self, request: impl pairls_protocol::Request) {
        let (engine, editor) = (self.engine.clone(), Arc::clone(&self.editor));
        tokio::spawn(async move {
            if let Some(error) = engine.request(request).await.err() {
                editor.tell(MessageType::ERROR, &error.message).await;
            }
        });
    }

    /// Goes back to this editor's chat if only the server was restarted, and otherwise starts a new one.
    async fn open_first_chat(self: &Arc<Self>) -> anyhow::Result<SessionId> {
        if let Some(earlier) = self.file.chat_before_restart().await
            && self.engine.request(SendMessage::new(&earlier, format!("/resume {earlier}"))).await.is_ok()
        {
            self.show_chat(&earlier).await?;
            self.changed.notify_one();
            return Ok(earlier);
        }
        let id = self.engine.request(CreateSession::default()).await?.id;
        self.show_chat(&id).await.map(|()| id)
    }

    /// Says what is wrong with the settings before the user has asked anything.
    async fn report_setup(self: Arc<Self>, session: SessionId) {
        for warning in self.engine.config().map(|config| self.engine.unreported(&config)).unwrap_or_default() {
            self.editor.tell(MessageType::WARNING, &warning).await;
        }
        if let Some(problem) = self.engine.request(GetStatus { session }).await.ok().and_then(|status| status.problem) {
            self.editor.tell(MessageType::WARNING, &problem).await;
        }
    }

    async fn send_asks(self: Arc<Self>, mut asks: mpsc::UnboundedReceiver<Ask>) {
        match self.open_first_chat().await {
            Ok(session) => drop(tokio::spawn(Arc::clone(&self).report_setup(session))),
            Err(error) => return self.editor.tell(MessageType::ERROR, &format!("{error:#}")).await,
        }
        while let Some(ask) = asks.recv().await {
            // Its arguments may be a key.
            let mut said =
                if ask.content.trim_start().starts_with("/auth") { "/auth" } else { &ask.content }.to_owned();
            self.engine.secrets().mask(&mut said);
            let answer = match self.send(ask).await {
                Ok(view) => view,
                Err(error) => {
                    said.truncate(said.find(' ').filter(|_| said.starts_with('/')).unwrap_or(said.len()));
                    self.editor.tell(MessageType::ERROR, &error.to_string()).await;
                    Some(View::markdown(format!("**Error:** {error}")))
                }
            };
            self.chats.lock().answer = answer.map(|view| (said, view));
            self.shown().iter().for_each(|session| self.file.remember_chat(session));
            self.changed.notify_one();
        }
    }

    /// Returns a slash command's answer.
    async fn send(self: &Arc<Self>, Ask { content, selection, is_draft }: Ask) -> anyhow::Result<Option<View>> {
        // An undo is about the code, and should not pull the chat into view.
        let is_quiet = !is_draft && [commands::UNDO, commands::REDO].contains(&content.as_str());
        if !is_quiet {
            self.file.show_next();
        }
        let Some(session) = self.shown() else { return Ok(None) };
        let sent = self.engine.request(SendMessage { selection, ..SendMessage::new(&session, &content) }).await;
        if is_draft && (sent.is_ok() || content.starts_with("/auth")) {
            self.file.clear_draft(&content).await;
        }
        let Sent::CommandAnswered { view, switch_to } = sent? else { return Ok(None) };
        if is_quiet {
            self.editor.tell(MessageType::INFO, &view.to_markdown()).await;
        }
        if let Some(next) = switch_to {
            self.show_chat(&next).await?;
        }
        Ok(Some(view))
    }

    async fn write_chat(self: Arc<Self>) {
        let mut has_failed = false;
        loop {
            self.changed.notified().await;
            let body = self.chats.lock().render();
            let written = self.file.write(&body).await;
            if let (Err(error), false) = (&written, has_failed) {
                self.editor.tell(MessageType::WARNING, &format!("the chat file is behind: {error:#}")).await;
            }
            has_failed = written.is_err();
            tokio::time::sleep(chat_file::WRITE_INTERVAL).await;
        }
    }
}
