//! The chats that this editor has had open. The file shows one, and the others go on behind it.

use std::{convert::Infallible, sync::Arc};

use lsp_types::MessageType;
use pairls_agent::{Follower, Session};
use pairls_protocol::{
    Body, Ending, Level, Outcome, SessionId, View, code_span,
    transcript::{ChatState, Items, TranscriptChanged, Update},
};

use super::{
    Plain,
    progress::{self, Progress},
    prompts::OpenPrompts,
    transcript,
};

#[derive(Default)]
pub(super) struct Chats {
    /// The one that is shown comes first.
    all: Vec<Chat>,
    /// The last command and its answer, shown above the turns until the next message.
    pub(super) answer: Option<(String, View)>,
}

pub(super) struct Chat {
    pub(super) session: Arc<Session>,
    items: Items,
    state: ChatState,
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
        let busy = self.all.iter().skip(1).filter(|chat| chat.state.is_running).map(|chat| {
            let state = if chat.prompts.is_empty() { "is working" } else { "waits for you" };
            format!("*Another chat {state}:* {}", code_span(&format!("/resume {}", chat.session.id())))
        });
        let shown = self.shown().map(|chat| transcript::render(&chat.items, &chat.state, self.answer.as_ref()));
        busy.chain(shown).collect::<Vec<_>>().join("\n\n")
    }

    fn get(&mut self, id: &SessionId) -> Option<&mut Chat> {
        self.all.iter_mut().find(|chat| chat.session.id() == id)
    }
}

impl Chat {
    /// Returns whether its prompts have changed.
    fn apply(&mut self, TranscriptChanged { page, updates, state, .. }: TranscriptChanged) -> bool {
        if let Some(page) = page {
            self.items = Items::default();
            self.items.add_page(page);
        }
        updates.into_iter().for_each(|update| self.items.apply(update));
        let Some(state) = state else { return false };
        self.prompts = OpenPrompts::new(&state.prompts);
        std::mem::replace(&mut self.state, state).prompts != self.state.prompts
    }
}

impl Plain {
    pub(super) async fn show_chat(self: &Arc<Self>, id: &SessionId) -> anyhow::Result<()> {
        let session = self.engine.session(id).await?;
        let follower = session.follow(0).await?;
        let all = &mut self.chats.lock().all;
        let known = all.iter().position(|chat| chat.session.id() == id).map(|at| all.remove(at));
        let chat = known.unwrap_or_else(|| {
            let (plain, id) = (Arc::clone(self), id.clone());
            tokio::spawn(async move {
                let Err(error) = plain.follow(&id, follower).await;
                plain.editor.tell(MessageType::ERROR, &format!("{error:#}")).await;
            });
            Chat { session, items: Items::default(), state: ChatState::default(), prompts: OpenPrompts::default() }
        });
        all.insert(0, chat);
        Ok(())
    }

    async fn follow(&self, id: &SessionId, mut follower: Follower) -> anyhow::Result<Infallible> {
        let (mut progress, mut seen) = (Progress::new(&self.editor, id), 0);
        loop {
            let changed = follower.next().await?;
            let (is_news, seen) = (changed.page.is_none(), std::mem::replace(&mut seen, changed.number));
            for update in changed.updates.iter().filter(|update| update.id() > seen) {
                self.report(update).await;
            }
            let applied = self
                .chats
                .lock()
                .get(id)
                .map(|chat| (chat.apply(changed), progress::activity(&chat.items, &chat.state)));
            let (have_prompts_changed, activity) = applied.unwrap_or_default();
            if have_prompts_changed {
                self.publish_prompts(is_news).await;
            }
            progress.show(activity).await;
            self.changed.notify_one();
        }
    }

    async fn report(&self, update: &Update) {
        let Update::Upsert { item } = update else { return };
        match &item.body {
            Body::Ending(Ending { outcome: Outcome::Failed | Outcome::Limited, reason: Some(reason), .. }) => {
                self.editor.tell(MessageType::ERROR, reason).await;
            }
            Body::Notice { level: Level::Warning, text } if item.parent.is_none() => {
                self.editor.tell(MessageType::WARNING, text).await;
            }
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
