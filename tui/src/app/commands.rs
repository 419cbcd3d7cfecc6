//! The commands that are about looks, and so belong to this client. All others go to the engine.

use pairls_protocol::{
    Choice, View,
    request::{Completion, CompletionKind},
};

use super::{App, Effect};
use crate::{
    chat::Look,
    overlay::{Overlay, Picker},
    panel::Panel,
};

/// Its name, what it does, and how, given its argument.
type Command = (&'static str, &'static str, fn(&mut App, &str));

const COMMANDS: &[Command] = &[
    ("/hunks", "Review the changes hunk by hunk", |app, _| app.open_review()),
    ("/image", "Attach an image file, or the clipboard's", |app, path| {
        let at_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        app.effects.push(Effect::AttachImage(at_home.or((!path.is_empty()).then(|| app.project.join(path)))));
    }),
    ("/copy", "Copy the last reply, or with `code` its last code block", App::copy),
    ("/theme", "Pick the light or the dark theme", App::choose_theme),
    ("/profile", "Choose a compact or a detailed view of thinking and tool calls", App::choose_profile),
    ("/mouse", "Let pairls have the mouse, or leave it to the terminal", |app, _| {
        app.preferences.uses_mouse ^= true;
        app.effects.push(Effect::SavePreferences);
        app.tell(if app.preferences.uses_mouse {
            "Mouse support is on: scroll, click to expand, and drag to copy."
        } else {
            "Mouse support is off, so your terminal handles the mouse."
        });
    }),
    ("/scrollback", "Keep the chat in the terminal's own scrollback, or on a screen of its own", |app, _| {
        app.preferences.uses_scrollback ^= true;
        app.effects.push(Effect::SavePreferences);
        app.tell(if app.preferences.uses_scrollback {
            "Scroll, search and copy as you do in this terminal."
        } else {
            "The chat now uses the full screen."
        });
    }),
    ("/vim", "Turn Vim's keys on or off for the draft", |app, _| {
        app.preferences.uses_vim ^= true;
        app.effects.push(Effect::SavePreferences);
        app.tell(if app.preferences.uses_vim {
            "Vim's keys are on. Esc enters normal mode."
        } else {
            "Vim's keys are off."
        });
    }),
    ("/keys", "List the keys, or rebind one: /keys review Alt+R", App::choose_keys),
    ("/quit", "Leave", |app, _| app.effects.push(Effect::Quit)),
];

impl App {
    /// Sends a message, or runs it here.
    pub(super) fn submit(&mut self, text: String, images: Vec<String>) {
        self.chat.viewport.follow();
        let (name, argument) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
        let name = if ["/q", "/exit"].contains(&name) { "/quit" } else { name };
        match (COMMANDS.iter().find(|(known, ..)| *known == name), name, argument) {
            (Some((.., run)), ..) => run(self, argument.trim()),
            (_, "/debug", "") => self.toggle_panel(Panel::Log),
            (_, "/debug", "on") => self.choose_profile("detailed"),
            (_, "/debug", "off") => self.choose_profile("compact"),
            (_, "/todo", "") => self.toggle_panel(Panel::Todos),
            _ => return self.send(text, images),
        }
        self.composer.images.extend(images);
    }

    /// The part of `/help` that the engine does not know.
    pub(super) fn own_help(&self) -> Vec<View> {
        let rows = COMMANDS.iter().map(|(name, meaning, _)| vec![(*name).into(), (*meaning).into()]).collect();
        let columns = vec!["In this terminal".into(), "What it does".into()];
        vec![self.table_of_keys(), View::Table { columns, rows }]
    }

    /// This client's commands that `word` is the start of.
    pub(super) fn own_completions(word: &str) -> Vec<Completion> {
        let matching = COMMANDS.iter().filter(|(name, ..)| word.starts_with('/') && name.starts_with(word));
        matching
            .map(|(name, meaning, _)| Completion {
                text: (*name).into(),
                detail: (*meaning).into(),
                kind: CompletionKind::Command,
            })
            .collect()
    }

    fn pick(&mut self, title: &str, command: &str, options: [(&str, &str); 2]) {
        let choice = |(label, detail): (&str, &str)| Choice {
            label: label.into(),
            detail: detail.into(),
            command: format!("{command} {label}"),
        };
        self.overlay = Some(Overlay::Picker(Picker::new(title.to_owned(), options.map(choice).into())));
    }

    fn choose_theme(&mut self, name: &str) {
        if !["dark", "light"].contains(&name) {
            return self.pick("Theme", "/theme", [("dark", "For a dark terminal"), ("light", "For a light one")]);
        }
        self.preferences.is_light = Some(name == "light");
        self.restyle();
    }

    fn choose_profile(&mut self, name: &str) {
        if !["compact", "detailed"].contains(&name) {
            return self.pick(
                "Profile",
                "/profile",
                [("compact", "Thinking and output are folded"), ("detailed", "All is shown")],
            );
        }
        self.preferences.is_detailed = name == "detailed";
        self.restyle();
    }

    pub(super) fn restyle(&mut self) {
        self.look = Look {
            theme: self.preferences.theme(),
            is_detailed: self.preferences.is_detailed,
            highlighter: Default::default(),
        };
        for entry in self.others.values_mut().chain([&mut self.chat]).flat_map(|chat| &mut chat.content.entries) {
            entry.is_unfolded = None;
            entry.redraw();
        }
        self.effects.push(Effect::SavePreferences);
    }

    fn copy(&mut self, what: &str) {
        let reply = self.chat.last_reply();
        let blocks = |reply: &str| {
            reply.split("```").skip(1).step_by(2).last().and_then(|block| Some(block.split_once('\n')?.1.to_owned()))
        };
        match if what == "code" { reply.and_then(blocks) } else { reply.map(str::to_owned) } {
            Some(text) => self.effects.push(Effect::Copy(text)),
            None => self.tell("There is nothing to copy yet."),
        }
    }
}
