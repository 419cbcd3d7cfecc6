//! The loop that connects the app to a terminal and an engine. It sleeps until one of them has something to say.

mod clipboard;
mod screen;

use std::{
    path::PathBuf,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, bail};
use crossterm::event::{Event, EventStream};
use futures::{FutureExt, StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};
use pairls_protocol::{Connection, SessionId};
use screen::Screen;

use crate::{App, Effect, Preferences};

/// Chunks that come faster than this are drawn together.
const FRAME: Duration = Duration::from_millis(16);

pub struct Start<'a> {
    pub project: PathBuf,
    pub session: SessionId,
    /// Where preferences and earlier messages are kept. Its folder must exist.
    pub memory: PathBuf,
    pub after_first_frame: &'a dyn Fn(),
    /// Resolves when the system asks the program to end.
    pub stop: LocalBoxFuture<'a, ()>,
    /// Does what Ctrl-Z does, and returns once the shell has brought us back.
    pub suspend: fn() -> std::io::Result<()>,
    pub editor: Editor,
}

/// Gives the command that opens a file in the user's editor.
type Editor = fn(&std::path::Path) -> std::io::Result<std::process::Command>;

type Answered = Box<dyn FnOnce(&mut App)>;

struct Runtime<'a> {
    app: App,
    screen: Screen,
    connection: &'a dyn Connection,
    memory: PathBuf,
    suspend: fn() -> std::io::Result<()>,
    editor: Editor,
    /// `None` while another program has the terminal.
    input: Option<EventStream>,
    pending: FuturesUnordered<LocalBoxFuture<'a, Answered>>,
    /// `None` if the terminal has not said.
    has_focus: Option<bool>,
}

/// Runs until the user leaves, and returns the chat that they were in.
pub async fn run(connection: &dyn Connection, start: Start<'_>) -> anyhow::Result<SessionId> {
    let preferences = Preferences::load(&start.memory);
    let mut screen = Screen::enter(&preferences).context("cannot take over the terminal")?;
    let mut app = App::new(start.project, start.session, preferences, SystemTime::now());
    screen.draw(&mut app)?;
    (start.after_first_frame)();
    let mut runtime = Runtime {
        app,
        screen,
        connection,
        memory: start.memory,
        suspend: start.suspend,
        editor: start.editor,
        input: None,
        pending: FuturesUnordered::new(),
        has_focus: None,
    };
    let ended = tokio::select! {
        ended = runtime.until_quit() => ended,
        () = start.stop => Ok(()),
    };
    let _ = runtime.screen.leave(&mut runtime.app);
    if !runtime.app.take_draft().0.is_empty() {
        let _ = runtime.app.preferences.save(&runtime.memory);
    }
    ended.map(|()| runtime.app.session().clone())
}

impl Runtime<'_> {
    async fn until_quit(&mut self) -> anyhow::Result<()> {
        let (mut drawn_at, mut is_behind) = (Instant::now() - FRAME, false);
        loop {
            while let Some(effects) = Some(self.app.take_effects()).filter(|effects| !effects.is_empty()) {
                for effect in effects {
                    if matches!(effect, Effect::Quit) {
                        return Ok(());
                    }
                    if let Err(error) = self.perform(effect).await {
                        self.app.tell(format!("{error:#}"));
                    }
                }
            }
            if is_behind && drawn_at.elapsed() >= FRAME {
                self.screen.draw(&mut self.app)?;
                (drawn_at, is_behind) = (Instant::now(), false);
            }
            let pause = if is_behind { Some(FRAME.saturating_sub(drawn_at.elapsed())) } else { self.app.next_change() };
            self.wait(pause).await?;
            is_behind = true;
        }
    }

    /// Gives the app the next thing that happens, or returns after `pause`.
    async fn wait(&mut self, pause: Option<Duration>) -> anyhow::Result<()> {
        let input = self.input.get_or_insert_with(EventStream::new);
        let happened: Answered = tokio::select! {
            biased;
            first = input.next() => {
                let mut events = vec![first.context("the terminal has gone")??];
                while crossterm::event::poll(Duration::ZERO)? {
                    events.push(crossterm::event::read()?);
                }
                let focus = events.iter().rfind(|event| matches!(event, Event::FocusGained | Event::FocusLost));
                self.has_focus = focus.map(Event::is_focus_gained).or(self.has_focus);
                Box::new(|app| app.input(events))
            }
            Some(answered) = self.pending.next() => answered,
            news = self.connection.next() => match news {
                Some(pairls_protocol::Notification::Transcript(changed)) => Box::new(|app| app.receive(*changed)),
                Some(_) => Box::new(|_| {}),
                None => bail!("the pairls that you attached to has exited; to resume the chat, run `pairls --continue`"),
            },
            () = tokio::time::sleep(pause.unwrap_or_default()), if pause.is_some() => Box::new(|_| {}),
        };
        self.app.tick(SystemTime::now());
        happened(&mut self.app);
        Ok(())
    }

    async fn perform(&mut self, effect: Effect) -> anyhow::Result<()> {
        match effect {
            Effect::Call { method, params, then } => {
                let answer = self.connection.call(method, params);
                self.pending
                    .push(answer.map(|answer| Box::new(|app: &mut App| then(app, answer)) as Answered).boxed_local());
            }
            Effect::AttachImage(path) => self.app.attach(clipboard::image(path).await?),
            Effect::Copy(text) => {
                clipboard::copy(&text)?;
                self.app.tell(format!("Copied {} characters.", text.chars().count()));
            }
            Effect::Edit { text, then } => {
                self.input = None;
                then(&mut self.app, self.screen.edit(&text, self.editor).await?);
            }
            // Where it is not known whether the user is looking, only what holds up the turn is worth a sound.
            Effect::Notify { text, is_urgent } if self.has_focus.map_or(is_urgent, |has_focus| !has_focus) => {
                screen::notify(&text)?
            }
            Effect::SavePreferences => {
                self.screen.follow(&self.app.preferences)?;
                self.app.preferences.save(&self.memory).context("cannot save the preferences")?;
            }
            Effect::Redraw => self.screen.clear()?,
            Effect::Suspend => self.screen.suspend(self.suspend)?,
            Effect::Notify { .. } | Effect::Quit => {}
        }
        Ok(())
    }
}
