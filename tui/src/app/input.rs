//! Keys, pastes and the mouse. Whatever has the keyboard gets a key first: an overlay, the search, the menu, a prompt.

use std::path::Path;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use pairls_protocol::{
    changes::{Action, ListHunks, ResolveHunks, Scope},
    request::{CancelTurn, Complete, Completions, Mode},
};
use ratatui::layout::Position;

use super::{App, Effect};
use crate::{
    overlay::{Outcome, Overlay, Review},
    panel::Panel,
};

/// Windows's console does not mark a paste, so more keys than this in one batch count as one.
const MAX_TYPED_AT_ONCE: usize = 8;

const NONE: KeyModifiers = KeyModifiers::NONE;
const CONTROL: KeyModifiers = KeyModifiers::CONTROL;
const WHEEL_LINES: isize = 3;
const IMAGES: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

impl App {
    /// Takes all the input that has arrived at once.
    pub fn input(&mut self, events: Vec<Event>) {
        let completing = self.composer.to_complete();
        let events: Vec<_> = events.into_iter().filter(|event| !event.is_key_release()).map(without_alt_gr).collect();
        match pasted(&events) {
            Some(text) => self.paste(&text),
            None => events.into_iter().for_each(|event| self.event(event)),
        }
        self.offer_password_field();
        match self.composer.to_complete() {
            None => self.composer.offer(Completions::default()),
            Some(text) if Some(&text) != completing.as_ref() => self.complete(text),
            Some(_) => {}
        }
    }

    fn event(&mut self, event: Event) {
        match event {
            Event::Key(key) => self.key(key),
            Event::Paste(text) => self.paste(&text),
            Event::Mouse(mouse) if self.overlay.is_none() => self.mouse(mouse),
            _ => {}
        }
    }

    fn key(&mut self, key: KeyEvent) {
        // A warning to press a key again holds only for the very next one.
        if !matches!((key.modifiers, key.code), (_, KeyCode::Esc) | (CONTROL, KeyCode::Char('c' | 'd'))) {
            self.toast.take_if(|(text, _)| text.contains("Press that again"));
        }
        let is_taken = self.overlay_key(key)
            || self.search_key(key)
            || self.menu_key(key)
            || self.prompt_key(key)
            || (self.preferences.uses_vim && self.composer.vim_key(key))
            || self.shortcut_key(key);
        match (key.modifiers, key.code) {
            _ if is_taken => {}
            (CONTROL, KeyCode::Char('c')) if !self.composer.is_empty() => drop(self.take_draft()),
            (CONTROL, KeyCode::Char('c')) if self.chat.running_since.is_some() => self.stop_or_rewind(),
            (CONTROL, KeyCode::Char('c' | 'd')) if self.composer.is_empty() => self.leave(),
            (_, KeyCode::Tab) | (CONTROL, KeyCode::Char('y' | 'n')) => {}
            _ => self.composer.edit(key),
        }
    }

    pub(super) fn stop_or_rewind(&mut self) {
        if self.chat.running_since.is_some() {
            self.request(CancelTurn { session: self.session.clone() }, |_, ()| {});
        } else if !self.chat.viewport.is_following() {
            self.chat.viewport.follow();
        } else if self.chat.last_item().is_some() && self.is_repeated("Press that again to rewind to an earlier turn.")
        {
            self.send("/rewind".to_owned(), Vec::new());
        }
    }

    /// Whether `warning` is still shown from the key before. If not, it is shown now.
    fn is_repeated(&mut self, warning: &str) -> bool {
        let is_shown = self.toast.take_if(|(text, _)| text == warning).is_some();
        if !is_shown {
            self.tell(warning);
        }
        is_shown
    }

    fn overlay_key(&mut self, key: KeyEvent) -> bool {
        let Some(overlay) = &mut self.overlay else { return false };
        let key = if (key.modifiers, key.code) == (CONTROL, KeyCode::Char('c')) { KeyCode::Esc.into() } else { key };
        match overlay.key(key, &self.hunks) {
            Outcome::Nothing => {}
            Outcome::Close => self.overlay = None,
            Outcome::Command(command) => {
                self.overlay = None;
                self.submit(command, Vec::new());
            }
            Outcome::Answer(answer) => {
                self.answer(answer);
            }
            Outcome::Resolve(request) => self.resolve(request),
            Outcome::Amend(id, text) => {
                let before = text.clone();
                let then = move |app: &mut Self, text| {
                    if text != before {
                        app.resolve(ResolveHunks { scope: Scope::Hunks(vec![id]), action: Action::Amend { text } });
                    }
                };
                self.effects.push(Effect::Edit { text, then: Box::new(then) });
            }
        }
        true
    }

    fn search_key(&mut self, key: KeyEvent) -> bool {
        let Some(query) = &mut self.query else { return false };
        let crate::chat::Chat { viewport, content, .. } = &mut self.chat;
        match (key.modifiers, key.code) {
            (_, KeyCode::Esc) | (CONTROL, KeyCode::Char('c')) => {
                self.query = None;
                return true;
            }
            (_, KeyCode::Enter | KeyCode::Up | KeyCode::Down) | (CONTROL, KeyCode::Char('f')) => {}
            (_, KeyCode::Backspace) => {
                query.pop();
                viewport.follow();
            }
            (NONE | KeyModifiers::SHIFT, KeyCode::Char(char)) => {
                query.push(char);
                viewport.follow();
            }
            (_, code) => return !matches!(code, KeyCode::PageUp | KeyCode::PageDown),
        }
        self.toast = None;
        if !query.is_empty() && !viewport.find(query, key.code != KeyCode::Down, content, &mut self.look) {
            self.tell("No more matches.");
        }
        true
    }

    fn menu_key(&mut self, key: KeyEvent) -> bool {
        let Some(chosen) = self.composer.chosen() else { return false };
        let is_typed_out = self.composer.to_complete().is_some_and(|text| text.ends_with(&chosen.text));
        match (key.modifiers, key.code) {
            (NONE, KeyCode::Up) => self.composer.choose_next(-1),
            (NONE, KeyCode::Down) => self.composer.choose_next(1),
            (NONE, KeyCode::Esc) => self.composer.offer(Completions::default()),
            (NONE, KeyCode::Tab) => self.composer.accept(),
            // It is only completed: `/y` must not turn on YOLO.
            (NONE, KeyCode::Enter) if !is_typed_out => self.composer.accept(),
            _ => return false,
        }
        true
    }

    /// A turn that is out of sight is not ended by one key.
    fn leave(&mut self) {
        let is_busy = self.others.values().chain([&self.chat]).any(|chat| chat.running_since.is_some());
        if !is_busy || self.is_repeated("A turn is still running. Press that again to leave.") {
            self.effects.push(Effect::Quit);
        }
    }

    /// The hunks leave the screen at once, so that a quick second key is for the next.
    fn resolve(&mut self, request: ResolveHunks) {
        let is_decided = |hunk: &pairls_protocol::changes::Hunk| {
            request.action.is_for(hunk.state) && matches!(&request.scope, Scope::Hunks(ids) if ids.contains(&hunk.id))
        };
        let left = self.hunks.iter().filter(|hunk| !is_decided(hunk)).cloned().collect();
        self.show_hunks(left);
        self.attempt(request, |app, resolved| {
            if let Err(error) = resolved {
                app.overlay = None;
                app.chat.note(crate::chat::Note::Failure(error.message));
            }
            app.request(app.list_hunks(), Self::show_hunks);
        });
    }

    pub(super) fn list_hunks(&self) -> ListHunks {
        ListHunks { session: Some(self.session.clone()) }
    }

    pub(super) fn open_review(&mut self) {
        self.request(self.list_hunks(), |app, hunks| {
            if hunks.is_empty() {
                app.tell("There is nothing to review.");
            }
            app.overlay = Some(Overlay::Review(Review::new(app.project.clone(), app.session.clone(), &hunks)));
            app.show_hunks(hunks);
        });
    }

    pub(super) fn toggle_panel(&mut self, panel: Panel) {
        let is_open = self.panel.as_ref().map(std::mem::discriminant) == Some(std::mem::discriminant(&panel));
        self.panel = (!is_open).then_some(panel);
        self.refresh_telemetry();
    }

    /// `apply` is remembered for new chats, so the way to `plan` does not lead through it.
    pub(super) fn next_mode(&mut self) {
        let Some(status) = &mut self.status else { return };
        status.mode = match status.mode {
            Mode::Ask => Mode::Plan,
            Mode::Plan => Mode::Apply,
            Mode::Apply | Mode::Auto => Mode::Ask,
        };
        let command = format!("/mode {}", status.mode.name());
        self.send(command, Vec::new());
    }

    pub(super) fn send_draft(&mut self) {
        if !self.composer.text().trim().is_empty() || !self.composer.images.is_empty() {
            let (text, images) = self.take_draft();
            self.submit(text, images);
        }
    }

    fn complete(&mut self, text: String) {
        self.attempt(Complete { session: self.session.clone(), text: text.clone() }, move |app, completions| {
            let Some(mut completions) = completions.ok().filter(|_| app.composer.to_complete() == Some(text)) else {
                return;
            };
            completions.items.extend(Self::own_completions(&completions.word));
            completions
                .items
                .sort_by_key(|item| (item.text != completions.word, !item.text.starts_with(&completions.word)));
            app.composer.offer(completions);
        });
    }

    fn paste(&mut self, text: &str) {
        // A terminal pastes the path of a file that is dropped on it.
        let path = text.trim().trim_matches(['\'', '"']).replace("\\ ", " ");
        let is_image = Path::new(&path)
            .extension()
            .is_some_and(|extension| IMAGES.iter().any(|known| extension.eq_ignore_ascii_case(known)));
        match (&mut self.overlay, &mut self.query) {
            (Some(overlay), _) => overlay.paste(text),
            (_, Some(query)) => query.push_str(text.lines().next().unwrap_or_default()),
            _ if is_image && Path::new(&path).is_absolute() && Path::new(&path).is_file() => {
                self.effects.push(Effect::AttachImage(Some(path.into())))
            }
            _ => {
                self.chat.prompts.iter_mut().for_each(|prompt| prompt.chosen = None);
                self.composer.insert(text);
            }
        }
    }

    pub(crate) fn attach(&mut self, image: String) {
        self.composer.images.push(image);
    }

    pub(super) fn page_height(&self) -> isize {
        (self.chat.viewport.height() - 2).max(1)
    }

    pub(super) fn scroll(&mut self, by: isize) {
        self.chat.viewport.scroll(by, &mut self.chat.content, &mut self.look);
        if by < 0 && self.chat.viewport.is_near_start() {
            self.load_earlier(false, |_| {});
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let (at, viewport) = (Position::new(mouse.column, mouse.row), &mut self.chat.viewport);
        match (mouse.kind, viewport.selection) {
            (MouseEventKind::ScrollUp, _) => self.scroll(-WHEEL_LINES),
            (MouseEventKind::ScrollDown, _) => self.scroll(WHEEL_LINES),
            (MouseEventKind::Down(MouseButton::Left), _) => viewport.selection = Some((at, at)),
            (MouseEventKind::Drag(MouseButton::Left), Some((from, _))) => viewport.selection = Some((from, at)),
            (MouseEventKind::Up(MouseButton::Left), Some((from, to))) => {
                match viewport.selected_text() {
                    _ if from == to => viewport.toggle(at, &mut self.chat.content, &mut self.look),
                    text => self.effects.extend((!text.trim().is_empty()).then_some(Effect::Copy(text))),
                }
                viewport.selection = None;
            }
            _ => {}
        }
    }
}

/// In a terminal that does not mark a paste, it is known by a line break with more text behind it, all at once.
fn pasted(events: &[Event]) -> Option<String> {
    let char_of = |event: &Event| match event.as_key_press_event().map(|key| (key.modifiers, key.code))? {
        (NONE | KeyModifiers::SHIFT, KeyCode::Char(char)) => Some(char),
        (NONE, KeyCode::Enter) | (CONTROL, KeyCode::Char('j')) => Some('\n'),
        (NONE, KeyCode::Tab) => Some('\t'),
        _ => None,
    };
    events
        .iter()
        .filter(|event| event.is_key() || event.is_paste())
        .map(char_of)
        .collect::<Option<String>>()
        .filter(|text| text.trim().contains('\n') || (cfg!(windows) && text.len() > MAX_TYPED_AT_ONCE))
}

/// Windows reports AltGr, with which many keyboards type `@` and `{`, as Ctrl and Alt.
fn without_alt_gr(event: Event) -> Event {
    match event {
        Event::Key(KeyEvent { code: code @ KeyCode::Char(char), modifiers, .. })
            if modifiers.contains(CONTROL | KeyModifiers::ALT) && !char.is_ascii_alphanumeric() =>
        {
            Event::Key(code.into())
        }
        other => other,
    }
}
