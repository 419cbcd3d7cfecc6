//! The agent for an editor with no plugin: the chat is a Markdown file, and prompts are diagnostics with code actions.
//!
//! This is a client of the engine like any other, which happens to live in the server.

mod chat_file;
mod commands;
mod marks;
mod progress;
mod prompts;
mod transcript;

use std::sync::Arc;

use chat_file::ChatFile;
pub(crate) use commands::command_names;
use lsp_types::{CodeActionParams, CodeActionResponse, MessageType};
use pairls_agent::{Context, Engine, Session};
use pairls_protocol::{
    Event, Level, Outcome, View,
    request::{CancelTurn, Selection, SendMessage, Sent},
};
use parking_lot::Mutex;
use progress::Progress;
use prompts::OpenPrompts;
use tokio::sync::{Notify, mpsc, watch};
use transcript::Transcript;

use crate::editor::LspEditor;

pub(crate) struct Plain {
    engine: Engine,
    editor: Arc<LspEditor>,
    file: ChatFile,
    chat: Mutex<Chat>,
    session: watch::Sender<Arc<Session>>,
    /// Signals that the chat file is behind.
    changed: Notify,
    asks: mpsc::UnboundedSender<Ask>,
    /// Taken by the task that sends them.
    queued_asks: Mutex<Option<mpsc::UnboundedReceiver<Ask>>>,
}

#[derive(Default)]
struct Chat {
    transcript: Transcript,
    prompts: OpenPrompts,
    /// The last command and its answer, shown above the turns until the next message.
    answer: Option<(String, View)>,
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
            session: watch::Sender::new(engine.create_session(Arc::clone(engine.changes()))),
            engine,
            editor,
            chat: Mutex::default(),
            changed: Notify::new(),
            asks,
            queued_asks: Mutex::new(Some(queued_asks)),
        })
    }

    pub(crate) fn start(self: &Arc<Self>) {
        let Some(asks) = self.queued_asks.lock().take() else { return };
        tokio::spawn(Arc::clone(self).report_setup());
        tokio::spawn(Arc::clone(self).send_asks(asks));
        tokio::spawn(Arc::clone(self).follow_sessions());
        tokio::spawn(Arc::clone(self).write_chat());
        tokio::spawn(Arc::clone(self).publish_marks());
    }

    pub(crate) fn cancel(&self) {
        self.submit(CancelTurn { session: self.session().id().clone() });
    }

    pub(crate) async fn actions(&self, params: &CodeActionParams) -> CodeActionResponse {
        let Some(path) = self
            .editor
            .documents
            .open_path(&params.text_document.uri)
            .or_else(|| params.text_document.uri.to_file_path().ok())
        else {
            return Vec::new();
        };
        let mut actions = self.hunk_actions(path.clone(), params.range).await;
        let (is_in_chat, chat) = (self.file.is_at(&path), self.chat.lock());
        // With a draft typed, sending it is what the user came for, and the first action is the one preselected.
        if let Some(draft) = is_in_chat.then(|| self.file.draft()).flatten() {
            actions.extend(chat.prompts.draft_action(&draft));
            actions.push(commands::action("Send this message", commands::SEND, []));
        }
        actions.extend(chat.prompts.actions());
        if let (true, Some((_, View::Picker { choices, .. }))) = (is_in_chat, &chat.answer) {
            actions.extend(
                choices
                    .iter()
                    .map(|choice| commands::action(&choice.label, commands::ASK, [choice.command.as_str().into()])),
            );
        }
        if is_in_chat && self.session().is_running() {
            actions.push(commands::action("Cancel the turn", commands::CANCEL, []));
        }
        actions
    }

    fn session(&self) -> Arc<Session> {
        Arc::clone(&self.session.borrow())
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

    /// Says what is wrong with the settings before the user has asked anything.
    async fn report_setup(self: Arc<Self>) {
        let context = match Context::new(&self.engine, &self.session()) {
            Ok(context) => context,
            Err(error) => return self.editor.tell(MessageType::ERROR, &error.to_string()).await,
        };
        for warning in self.engine.unreported(context.config()) {
            self.editor.tell(MessageType::WARNING, &warning).await;
        }
        if let Err(error) = context.model().await {
            self.editor.tell(MessageType::WARNING, &error.to_string()).await;
        }
    }

    async fn send_asks(self: Arc<Self>, mut asks: mpsc::UnboundedReceiver<Ask>) {
        while let Some(Ask { content, selection, is_draft }) = asks.recv().await {
            // An undo is about the code, and should not pull the chat into view.
            let is_quiet = !is_draft && [commands::UNDO, commands::REDO].contains(&content.as_str());
            if !is_quiet {
                self.file.show_next();
            }
            let sent =
                self.engine.request(SendMessage { selection, ..SendMessage::new(self.session().id(), &content) }).await;
            if is_draft && sent.is_ok() {
                self.file.clear_draft(&content).await;
            }
            let answer = match sent {
                Ok(Sent::Accepted { .. }) => None,
                Ok(Sent::CommandAnswered { view, switch_to: None }) => {
                    if is_quiet {
                        self.editor.tell(MessageType::INFO, &view.to_markdown()).await;
                    }
                    Some(view)
                }
                Ok(Sent::CommandAnswered { view, switch_to: Some(id) }) => {
                    // A turn left behind could wait for ever on a prompt that nobody sees.
                    if let Ok(next) = self.engine.session(&id).await
                        && id != *self.session().id()
                    {
                        self.session.send_replace(next).cancel();
                    }
                    Some(view)
                }
                Err(error) => {
                    self.editor.tell(MessageType::ERROR, &error.message).await;
                    Some(View::markdown(format!("**Error:** {error}")))
                }
            };
            // Its arguments may be a key.
            let mut shown = if content.trim_start().starts_with("/auth") { "/auth".to_owned() } else { content };
            self.engine.secrets().mask(&mut shown);
            self.chat.lock().answer = answer.map(|view| (shown, view));
            self.changed.notify_one();
        }
    }

    async fn follow_sessions(self: Arc<Self>) {
        let mut sessions = self.session.subscribe();
        loop {
            let session = Arc::clone(&sessions.borrow_and_update());
            let mut progress = Progress::new(&self.editor);
            tokio::select! {
                _ = sessions.changed() => {}
                Err(error) = self.follow(&session, &mut progress) => {
                    self.editor.tell(MessageType::ERROR, &format!("{error:#}")).await;
                    let _ = sessions.changed().await;
                }
            }
            progress.end().await;
            let mut chat = self.chat.lock();
            *chat = Chat { answer: chat.answer.take(), ..Chat::default() };
            self.changed.notify_one();
        }
    }

    async fn follow(&self, session: &Session, progress: &mut Progress<'_>) -> anyhow::Result<std::convert::Infallible> {
        let (mut subscription, past) = (session.subscribe(0), session.last_number().await);
        self.publish_prompts().await;
        loop {
            for numbered in subscription.next().await? {
                self.chat.lock().transcript.add(numbered.number, &numbered.event);
                // What happened before the chat was resumed is only for reading.
                if numbered.number > past {
                    self.react(&numbered.event).await;
                    progress.follow(&numbered.event).await;
                }
            }
            self.changed.notify_one();
        }
    }

    async fn react(&self, event: &Event) {
        let (prompts_changed, nudge) = {
            let prompts = &mut self.chat.lock().prompts;
            (prompts.follow(event), prompts.nudge())
        };
        if prompts_changed {
            self.publish_prompts().await;
            if let Some(nudge) = nudge {
                self.editor.tell(MessageType::WARNING, &nudge).await;
            }
        }
        match event {
            Event::TurnFinished { outcome: Outcome::Failed | Outcome::Limited, reason: Some(reason) } => {
                self.editor.tell(MessageType::ERROR, reason).await;
            }
            Event::AgentNotice { level: Level::Warning, text } => self.editor.tell(MessageType::WARNING, text).await,
            _ => {}
        }
    }

    async fn publish_prompts(&self) {
        let diagnostics = self.chat.lock().prompts.diagnostics();
        let path = if diagnostics.is_empty() { self.file.path_if_used() } else { self.file.path().ok() };
        if let Some(uri) = path.and_then(|path| self.editor.documents.uri(path)) {
            self.editor.client.publish_diagnostics(uri, diagnostics, None).await;
        }
    }

    async fn write_chat(self: Arc<Self>) {
        let mut has_failed = false;
        loop {
            self.changed.notified().await;
            let body = {
                let chat = self.chat.lock();
                chat.transcript.render(chat.answer.as_ref())
            };
            let written = self.file.write(&body).await;
            if let (Err(error), false) = (&written, has_failed) {
                self.editor.tell(MessageType::WARNING, &format!("the chat file is behind: {error:#}")).await;
            }
            has_failed = written.is_err();
            tokio::time::sleep(chat_file::WRITE_INTERVAL).await;
        }
    }
}
