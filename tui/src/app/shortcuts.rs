//! What keys do while the draft has the keyboard, and the user's own choice of those keys.

use anyhow::{Context, ensure};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use pairls_protocol::View;

use super::{App, Effect};
use crate::{chat::Note, key_name, panel::Panel};

/// Its name, its usual keys, what it does, and how.
type Shortcut = (&'static str, &'static [&'static str], &'static str, fn(&mut App));

const SHORTCUTS: &[Shortcut] = &[
    ("send", &["Enter"], "Send; during a turn, this steers it", App::send_draft),
    ("newline", &["Shift+Enter", "Alt+Enter", "Ctrl+Enter", "Ctrl+J"], "New line", |app| app.composer.insert("\n")),
    ("stop", &["Esc"], "Stop the turn; when idle, press twice to rewind", App::stop_or_rewind),
    ("mode", &["Shift+Tab"], "Switch the mode", App::next_mode),
    ("older", &["Up"], "Move up, or recall an earlier message", |app| {
        app.composer.step(true, &app.preferences.history)
    }),
    ("newer", &["Down"], "Move down, or recall a later message", |app| {
        app.composer.step(false, &app.preferences.history)
    }),
    ("editor", &["Ctrl+G"], "Write the message in $EDITOR", |app| {
        let then = Box::new(|app: &mut App, text: String| app.composer.set_text(text.trim_end()));
        app.effects.push(Effect::Edit { text: app.composer.text(), then });
    }),
    ("image", &["Ctrl+V"], "Attach the clipboard's image", |app| app.effects.push(Effect::AttachImage(None))),
    ("review", &["Ctrl+R"], "Review changes", App::open_review),
    ("background", &["Ctrl+B"], "Send the running command to the background", |app| {
        match app.chat.running_since {
            Some(_) => app.send("/background".to_owned(), Vec::new()),
            None => app.composer.edit(KeyCode::Left.into()),
        };
    }),
    ("unfold", &["Ctrl+O"], "Unfold thinking and tool calls", |app| {
        app.preferences.is_detailed ^= true;
        app.restyle();
    }),
    ("page-up", &["PgUp"], "Scroll up", |app| app.scroll(-app.page_height())),
    ("page-down", &["PgDn"], "Scroll down", |app| app.scroll(app.page_height())),
    ("top", &["Ctrl+Home"], "Go to the chat's start", |app| app.load_earlier(true, |app| app.chat.viewport.go_to(0))),
    ("bottom", &["Ctrl+End"], "Go to its end", |app| app.chat.viewport.follow()),
    ("search", &["Ctrl+F"], "Search the chat", |app| {
        app.query = Some(String::new());
        app.load_earlier(true, |_| {});
    }),
    ("todos", &["Alt+T"], "The todo panel", |app| app.toggle_panel(Panel::Todos)),
    ("log", &["Alt+L"], "The log panel, also /debug", |app| app.toggle_panel(Panel::Log)),
    ("agents", &["Alt+A"], "The panel of subagents", |app| app.toggle_panel(Panel::Agents)),
    ("telemetry", &["Alt+O"], "The telemetry panel", |app| app.toggle_panel(Panel::Telemetry(Default::default()))),
    ("redraw", &["Ctrl+L"], "Draw the screen again", |app| app.effects.push(Effect::Redraw)),
    ("suspend", &["Ctrl+Z"], "Suspend", |app| app.effects.push(Effect::Suspend)),
];

/// These cannot be given another job, so that a prompt can always be answered and pairls can always be left.
const FIXED: [(&[&str], &str); 4] = [
    (&["Tab"], "Move through a prompt's choices"),
    (&["Ctrl+Y", "Ctrl+N"], "Pick a prompt's first or last choice"),
    (&["Alt+Y"], "Allow it always"),
    (&["Ctrl+C"], "Clear the draft, stop the turn, or leave"),
];

impl App {
    /// Returns whether the key has a shortcut.
    pub(super) fn shortcut_key(&mut self, key: KeyEvent) -> bool {
        self.shortcut_of(&key_name::of(key)).map(|(.., run)| run(self)).is_some()
    }

    fn shortcut_of(&self, key: &str) -> Option<&'static Shortcut> {
        let own = self.preferences.keys.get(key).and_then(|own| SHORTCUTS.iter().find(|(name, ..)| name == own));
        own.or_else(|| SHORTCUTS.iter().find(|(_, usual, ..)| usual.contains(&key)))
    }

    fn keys_of(&self, action: &str) -> Vec<&str> {
        let usual = SHORTCUTS.iter().flat_map(|(_, usual, ..)| usual.iter().copied());
        let usual = usual.filter(|key| !self.preferences.keys.contains_key(*key));
        let all = self.preferences.keys.keys().map(String::as_str).chain(usual);
        all.filter(|key| self.shortcut_of(key).is_some_and(|(name, ..)| *name == action)).collect()
    }

    pub(super) fn table_of_keys(&self) -> View {
        let row = |keys: &[&str], name: &str, meaning: &str| vec![keys.join(", "), name.into(), meaning.into()];
        let rows = SHORTCUTS.iter().map(|(name, _, meaning, _)| row(&self.keys_of(name), name, meaning));
        View::Table {
            columns: ["Key", "Action", "What it does"].map(Into::into).into(),
            rows: rows.chain(FIXED.map(|(keys, meaning)| row(keys, "", meaning))).collect(),
        }
    }

    /// `/keys`, `/keys ACTION KEY` or `/keys reset`.
    pub(super) fn choose_keys(&mut self, argument: &str) {
        let before = self.preferences.keys.clone();
        let chosen = match argument.split_whitespace().collect::<Vec<_>>()[..] {
            [] => return self.chat.show_answer("/keys", [self.table_of_keys()]),
            ["reset"] => {
                self.preferences.keys.clear();
                Ok("The keys are the usual ones again.".to_owned())
            }
            [action, key] => self.bind(action, key),
            _ => Err(anyhow::anyhow!("name an action and a key, as in /keys review Alt+R")),
        };
        match chosen {
            Ok(remark) => self.tell(remark),
            Err(error) => {
                self.preferences.keys = before;
                self.chat.note(Note::Failure(error.to_string()));
            }
        }
        self.effects.push(Effect::SavePreferences);
    }

    fn bind(&mut self, action: &str, written: &str) -> anyhow::Result<String> {
        ensure!(SHORTCUTS.iter().any(|(name, ..)| *name == action), "there is no action {action}; /keys lists them");
        let key = key_name::parse(written).with_context(|| format!("{written} is no key; write one as Alt+R or F2"))?;
        let name = key_name::of(key);
        let is_text = matches!(key.code, KeyCode::Char(_)) && (key.modifiers - KeyModifiers::SHIFT).is_empty();
        ensure!(!is_text, "{name} is needed for typing");
        ensure!(FIXED.iter().all(|(keys, _)| !keys.contains(&name.as_str())), "{name} cannot be changed");
        self.preferences.keys.insert(name.clone(), action.to_owned());
        ensure!(!self.keys_of("send").is_empty(), "first give send another key, as in /keys send Ctrl+S");
        Ok(format!("{name} is now a key for {action}."))
    }
}
