//! The interface's state, and its talk with the engine.

mod answering;
mod commands;
mod draw;
mod input;
mod shortcuts;

use std::{
    collections::{HashMap, VecDeque},
    path::PathBuf,
    time::{Duration, SystemTime},
};

use pairls_protocol::{
    Body, Error, Request, SessionId, View,
    changes::Hunk,
    operations::ReadTelemetry,
    request::{GetStatus, SendMessage, Sent, Status},
    transcript::{GetEarlierItems, SubscribeToTranscript, TranscriptChanged},
};
use serde_json::Value;

use crate::{
    Preferences,
    chat::{Chat, Look, Note},
    composer::Composer,
    overlay::{Form, Overlay, Picker},
    panel::Panel,
};

/// A longer answer would be cut off, so it goes into the chat.
const TOAST_BYTES: usize = 120;
const TOAST_TIME: Duration = Duration::from_secs(4);
const SPINNER_STEP: Duration = Duration::from_millis(120);

pub struct App {
    project: PathBuf,
    session: SessionId,
    chat: Chat,
    /// The chats that were shown before. They go on, and may come to need the user.
    others: HashMap<SessionId, Chat>,
    /// `None` until the engine has told.
    status: Option<Status>,
    hunks: Vec<Hunk>,
    composer: Composer,
    overlay: Option<Overlay>,
    panel: Option<Panel>,
    /// What is searched for, while the search has the keyboard.
    query: Option<String>,
    toast: Option<(String, SystemTime)>,
    /// Messages go one at a time, so that they arrive in order. The first is on its way.
    outbox: VecDeque<SendMessage>,
    pub(crate) preferences: Preferences,
    look: Look,
    now: SystemTime,
    effects: Vec<Effect>,
}

type Then<Answer> = Box<dyn FnOnce(&mut App, Answer)>;

/// What the app wants done outside itself.
pub enum Effect {
    Call {
        method: &'static str,
        params: Value,
        then: Then<Result<Value, Error>>,
    },
    /// Has the user change a text in their editor.
    Edit {
        text: String,
        then: Then<String>,
    },
    /// Attaches this file or, with none, the clipboard's image.
    AttachImage(Option<PathBuf>),
    Copy(String),
    /// The agent has finished or, if it is urgent, waits for the user.
    Notify {
        text: String,
        is_urgent: bool,
    },
    SavePreferences,
    Redraw,
    Suspend,
    Quit,
}

impl App {
    pub fn new(project: PathBuf, session: SessionId, preferences: Preferences, now: SystemTime) -> Self {
        let mut app = Self {
            look: Look {
                theme: preferences.theme(),
                is_detailed: preferences.is_detailed,
                highlighter: Default::default(),
            },
            project,
            session,
            chat: Chat::default(),
            others: HashMap::new(),
            status: None,
            hunks: Vec::new(),
            composer: Composer::default(),
            overlay: None,
            panel: None,
            query: None,
            toast: None,
            outbox: VecDeque::new(),
            preferences,
            now,
            effects: Vec::new(),
        };
        app.subscribe();
        app
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub(crate) fn session(&self) -> &SessionId {
        &self.session
    }

    pub(crate) fn tick(&mut self, now: SystemTime) {
        self.now = now;
        self.toast.take_if(|(_, until)| *until <= now);
    }

    /// How soon the screen will change by itself. While nothing moves, the app needs no waking.
    pub(crate) fn next_change(&self) -> Option<Duration> {
        let toast = self.toast.as_ref().map(|(_, until)| until.duration_since(self.now).unwrap_or_default());
        let pace = if self.chat.prompts.is_empty() { SPINNER_STEP } else { Duration::from_millis(500) };
        (self.chat.running_since.is_some() || !self.outbox.is_empty()).then_some(pace).or(toast)
    }

    pub fn receive(&mut self, changed: TranscriptChanged) {
        let (session, is_shown) = (changed.session.clone(), changed.session == self.session);
        let Some(chat) = (if is_shown { Some(&mut self.chat) } else { self.others.get_mut(&session) }) else { return };
        let (is_news, has_state, revision) = (changed.page.is_none(), changed.state.is_some(), chat.state.revision);
        let (known, last): (Vec<_>, _) =
            (chat.prompts.iter().map(|prompt| prompt.id.clone()).collect(), chat.last_item().map(|item| item.id));
        chat.apply(changed, self.now);
        let mut asked = None;
        for prompt in chat.prompts.iter_mut().filter(|prompt| !known.contains(&prompt.id)) {
            prompt.interrupted_a_draft = !self.composer.is_empty();
            asked.get_or_insert(prompt.title());
        }
        let has_finished =
            chat.last_item().is_some_and(|item| Some(item.id) > last && matches!(item.body, Body::Ending(_)));
        let is_stale = chat.state.revision != revision;
        if let Some(text) = asked.or(has_finished.then(|| "The turn has ended".to_owned())).filter(|_| is_news) {
            if !is_shown {
                self.tell(format!("Another chat: {text} · /resume {session}"));
            }
            self.effects.push(Effect::Notify { text, is_urgent: !has_finished });
        }
        self.offer_password_field();
        if is_stale {
            self.refresh();
        } else if has_state {
            self.refresh_telemetry();
        }
    }

    /// Asks for the page before the chat's first, or for `all` of them.
    fn load_earlier(&mut self, all: bool, then: fn(&mut Self)) {
        let Some(before) = self.chat.content.items.earlier.filter(|_| all || !self.chat.is_loading_earlier) else {
            return then(self);
        };
        let session = self.session.clone();
        self.chat.is_loading_earlier = true;
        self.attempt(GetEarlierItems { session: session.clone(), before, all }, move |app, page| {
            let Some(chat) = (if app.session == session { Some(&mut app.chat) } else { app.others.get_mut(&session) })
            else {
                return;
            };
            chat.is_loading_earlier = false;
            match page {
                Ok(page) if chat.content.items.earlier == Some(before) => chat.add_earlier(page),
                // Another page has come meanwhile.
                Ok(_) if all => return app.load_earlier(all, then),
                Ok(_) => {}
                Err(error) => app.tell(error.message),
            }
            then(app);
        });
    }

    /// Empties the draft, and keeps it for ↑.
    pub(crate) fn take_draft(&mut self) -> (String, Vec<String>) {
        let (text, images) = self.composer.take();
        // It may hold a key or a password.
        if !text.trim().is_empty() && !text.trim_start().starts_with("/auth") && !self.is_asked_for_a_secret() {
            self.preferences.remember(text.trim_end());
            self.effects.push(Effect::SavePreferences);
        }
        (text, images)
    }

    pub(crate) fn tell(&mut self, text: impl Into<String>) {
        self.toast = Some((text.into(), self.now + TOAST_TIME));
    }

    fn attempt<R: Request>(&mut self, request: R, then: impl FnOnce(&mut Self, Result<R::Response, Error>) + 'static) {
        let then = Box::new(|app: &mut Self, answer: Result<Value, Error>| {
            then(app, answer.and_then(|answer| serde_json::from_value(answer).map_err(Error::invalid)))
        });
        self.effects.push(Effect::Call {
            method: R::METHOD,
            params: serde_json::to_value(request).unwrap_or_default(),
            then,
        });
    }

    /// A failure is shown for a moment.
    fn request<R: Request>(&mut self, request: R, then: impl FnOnce(&mut Self, R::Response) + 'static) {
        self.attempt(request, |app, answer| match answer {
            Ok(answer) => then(app, answer),
            Err(error) => app.tell(error.message),
        });
    }

    fn subscribe(&mut self) {
        self.request(SubscribeToTranscript { session: self.session.clone(), after: 0 }, |_, ()| {});
        self.refresh();
    }

    /// Asks again for what the transcript does not carry.
    fn refresh(&mut self) {
        let session = self.session.clone();
        self.request(GetStatus { session: session.clone() }, move |app, status| {
            if app.session != session {
                return;
            }
            let is_newcomer = app.status.is_none() && status.model.is_none() && !status.agent.is_empty();
            app.status = Some(status);
            if is_newcomer && app.composer.is_empty() && app.outbox.is_empty() {
                app.send("/provider".to_owned(), Vec::new());
            }
        });
        self.request(self.list_hunks(), Self::show_hunks);
        self.refresh_telemetry();
    }

    fn refresh_telemetry(&mut self) {
        if matches!(self.panel, Some(Panel::Telemetry(_))) {
            self.request(ReadTelemetry {}, |app, read| {
                if let Some(Panel::Telemetry(shown)) = &mut app.panel {
                    *shown = read;
                }
            });
        }
    }

    fn show_hunks(&mut self, hunks: Vec<Hunk>) {
        self.overlay.take_if(|overlay| hunks.is_empty() && matches!(overlay, Overlay::Review(_)));
        self.hunks = hunks;
    }

    fn send(&mut self, content: String, images: Vec<String>) {
        self.chat.viewport.follow();
        self.outbox.push_back(SendMessage { images, ..SendMessage::new(&self.session, content) });
        if self.outbox.len() == 1 {
            self.send_next();
        }
    }

    fn send_next(&mut self) {
        let Some(SendMessage { content, images, .. }) = self.outbox.front() else { return };
        let message = SendMessage { images: images.clone(), ..SendMessage::new(&self.session, content) };
        self.attempt(message, |app, sent| {
            let Some(SendMessage { content, images, .. }) = app.outbox.pop_front() else { return };
            match sent {
                Ok(Sent::Accepted { .. }) => {}
                Ok(Sent::CommandAnswered { view, switch_to }) => app.show_answer(&content, view, switch_to),
                Err(error) => {
                    app.chat.note(Note::Failure(error.message));
                    // What the user wrote is theirs to mend, but a command must not become the start of their next message.
                    let is_in_history = app.preferences.history.last().is_some_and(|typed| typed == content.trim_end());
                    if app.composer.is_empty() && (!content.starts_with('/') || !images.is_empty()) {
                        app.composer.set_text(&content);
                        app.composer.images = images;
                    } else if is_in_history {
                        app.tell("↑ brings back what you typed.");
                    }
                }
            }
            app.send_next();
        });
    }

    fn show_answer(&mut self, command: &str, view: View, switch_to: Option<SessionId>) {
        let is_switch = switch_to.is_some();
        if let Some(next) = switch_to.filter(|next| *next != self.session) {
            let known = self.others.remove(&next);
            let is_known = known.is_some();
            self.others.insert(
                std::mem::replace(&mut self.session, next),
                std::mem::replace(&mut self.chat, known.unwrap_or_default()),
            );
            if !is_known {
                self.subscribe();
            }
        }
        match view {
            View::Picker { title, choices } => self.overlay = Some(Overlay::Picker(Picker::new(title, choices))),
            View::Form { title, command, fields } => {
                self.overlay = Some(Overlay::Form(Form::new(title, command, fields)))
            }
            // The status bar has the lasting word on these.
            View::Markdown { text }
                if (is_switch && text.len() <= TOAST_BYTES)
                    || ["/mode ", "/model "].iter().any(|start| command.starts_with(start)) =>
            {
                self.tell(text.replace('`', ""))
            }
            view => {
                let name = command.split_whitespace().next().unwrap_or_default();
                let own = if name == "/help" { self.own_help() } else { Vec::new() };
                self.chat.show_answer(name, own.into_iter().chain([view]));
            }
        }
        self.refresh();
    }
}
