//! The chats that this editor has had open. The file shows one, and the others go on behind it.

use std::{convert::Infallible, sync::Arc};

use lsp_types::MessageType;
use pairls_agent::Session;
use pairls_protocol::{Event, Level, Outcome, SessionId, View, code_span};

use super::{Plain, progress::Progress, prompts::OpenPrompts, transcript::Transcript};

#[derive(Default)]
pub(super) struct Chats {
    /// The one that is shown comes first.
    all: Vec<Chat>,
    /// The last command and its answer, shown above the turns until the next message.
    pub(super) answer: Option<(String, View)>,
}

pub(super) struct Chat {
    pub(super) session: Arc<Session>,
    transcript: Transcript,
    prompts: OpenPrompts,
}

impl Chats {
    pub(super) fn shown(&self) -> Option<&Chat> {
        self.all.first()
    }

    /// Those of the shown chat, or else of another that waits for the user.
    pub(super) fn prompts(&self) -> Option<&OpenPrompts> {
        self.all.iter().map(|chat| &chat.prompts).find(|prompts| !prompts.is_empty())
    }

    pub(super) fn render(&self) -> String {
        let busy = self.all.iter().skip(1).filter(|chat| chat.transcript.is_running()).map(|chat| {
            let state = if chat.prompts.is_empty() { "is working" } else { "waits for you" };
            format!("*Another chat {state}:* {}", code_span(&format!("/resume {}", chat.session.id())))
        });
        let shown = self.shown().map(|chat| chat.transcript.render(self.answer.as_ref()));
        busy.chain(shown).collect::<Vec<_>>().join("\n\n")
    }

    fn get(&mut self, id: &SessionId) -> Option<&mut Chat> {
        self.all.iter_mut().find(|chat| chat.session.id() == id)
    }
}

impl Plain {
    pub(super) async fn show_chat(self: &Arc<Self>, id: &SessionId) -> anyhow::Result<()> {
        let session = self.engine.session(id).await?;
        let past = session.last_number().await;
        let all = &mut self.chats.lock().all;
        let known = all.iter().position(|chat| chat.session.id() == id).map(|at| all.remove(at));
        let chat = known.unwrap_or_else(|| {
            let (plain, followed) = (Arc::clone(self), Arc::clone(&session));
            tokio::spawn(async move {
                let Err(error) = plain.follow(&followed, past).await;
                plain.editor.tell(MessageType::ERROR, &format!("{error:#}")).await;
            });
            Chat { session, transcript: Transcript::default(), prompts: OpenPrompts::default() }
        });
        all.insert(0, chat);
        Ok(())
    }

    /// What happened up to the number `past` is only for reading.
    async fn follow(&self, session: &Session, past: u64) -> anyhow::Result<Infallible> {
        let (mut subscription, mut progress) = (session.subscribe(0), Progress::new(&self.editor, session.id()));
        loop {
            for numbered in subscription.next().await? {
                let prompts_changed = self.chats.lock().get(session.id()).is_some_and(|chat| {
                    chat.transcript.add(numbered.number, &numbered.event);
                    chat.prompts.follow(&numbered.event)
                });
                if prompts_changed {
                    self.publish_prompts(numbered.number > past).await;
                }
                if numbered.number > past {
                    self.report(&numbered.event).await;
                    progress.follow(&numbered.event).await;
                }
            }
            self.changed.notify_one();
        }
    }

    async fn report(&self, event: &Event) {
        match event {
            Event::TurnFinished { outcome: Outcome::Failed | Outcome::Limited, reason: Some(reason) } => {
                self.editor.tell(MessageType::ERROR, reason).await;
            }
            Event::AgentNotice { level: Level::Warning, text } => self.editor.tell(MessageType::WARNING, text).await,
            _ => {}
        }
    }

    async fn publish_prompts(&self, should_nudge: bool) {
        let (diagnostics, nudge) = {
            let chats = self.chats.lock();
            (
                chats.all.iter().flat_map(|chat| chat.prompts.diagnostics()).collect(),
                chats.prompts().and_then(OpenPrompts::nudge),
            )
        };
        if let Some(uri) = self.file.path().ok().and_then(|path| self.editor.documents.uri(path)) {
            self.editor.client.publish_diagnostics(uri, diagnostics, None).await;
        }
        if let Some(nudge) = nudge.filter(|_| should_nudge) {
            self.editor.tell(MessageType::WARNING, &nudge).await;
        }
    }
}
