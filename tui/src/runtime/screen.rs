//! The terminal's modes. However the program ends, they are put back as they were.

use std::{
    io::{self, BufWriter, Stdout, Write, stdout},
    thread,
};

use anyhow::{Context, ensure};
use crossterm::{cursor, event, execute, queue, terminal};
use ratatui::{Terminal, backend::CrosstermBackend};

use crate::App;

/// Presses, drags and the wheel. crossterm would ask for every movement too, and each would wake us.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1002l\x1b[?1000l";

pub(super) struct Screen {
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    uses_mouse: bool,
}

impl Screen {
    pub(super) fn enter(uses_mouse: bool) -> io::Result<Self> {
        let (earlier, own) = (std::panic::take_hook(), thread::current().id());
        // The engine survives a panic on another thread and reports it, so that one must not write over the screen.
        std::panic::set_hook(Box::new(move |panic| {
            if thread::current().id() == own {
                let _ = restore();
                earlier(panic);
            }
        }));
        let mut screen = Self {
            terminal: Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, stdout())))?,
            uses_mouse,
        };
        screen.take_over()?;
        Ok(screen)
    }

    fn take_over(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        // These let Shift+Enter be told from Enter. A terminal that lacks them ignores the request.
        let keys = event::PushKeyboardEnhancementFlags(event::KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES);
        queue!(stdout(), terminal::EnterAlternateScreen, event::EnableBracketedPaste, event::EnableFocusChange, keys)?;
        self.use_mouse(self.uses_mouse)?;
        self.clear()
    }

    pub(super) fn use_mouse(&mut self, uses_mouse: bool) -> io::Result<()> {
        self.uses_mouse = uses_mouse;
        stdout().write_all(if uses_mouse { MOUSE_ON } else { MOUSE_OFF }.as_bytes())
    }

    /// Has the next frame drawn whole.
    pub(super) fn clear(&mut self) -> io::Result<()> {
        self.terminal.swap_buffers();
        self.terminal.swap_buffers();
        execute!(stdout(), terminal::Clear(terminal::ClearType::All))
    }

    pub(super) fn draw(&mut self, app: &mut App) -> io::Result<()> {
        queue!(self.terminal.backend_mut(), terminal::BeginSynchronizedUpdate)?;
        self.terminal.draw(|frame| app.draw(frame))?;
        execute!(self.terminal.backend_mut(), terminal::EndSynchronizedUpdate)
    }

    pub(super) fn suspend(&mut self, suspend: fn() -> io::Result<()>) -> io::Result<()> {
        restore()?;
        suspend()?;
        self.take_over()
    }

    /// The text as the user leaves it in their editor.
    pub(super) async fn edit(&mut self, text: &str) -> anyhow::Result<String> {
        let mut file = tempfile::Builder::new().suffix(".md").tempfile()?;
        file.write_all(text.as_bytes())?;
        // A Ctrl-C in an editor that leaves the terminal cooked is not meant for us.
        futures::FutureExt::now_or_never(tokio::signal::ctrl_c()).transpose()?;
        restore()?;
        // Through a shell, as git does, since the variable may hold arguments.
        let mut editor = tokio::process::Command::new("sh");
        let status = editor.args(["-c", r#"${VISUAL:-${EDITOR:-vi}} "$1""#, "sh"]).arg(file.path()).status().await;
        self.take_over()?;
        ensure!(status?.success(), "the editor failed, so nothing has changed");
        std::fs::read_to_string(file.path()).context("cannot read the edited text")
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = restore();
    }
}

fn restore() -> io::Result<()> {
    if !terminal::is_raw_mode_enabled()? {
        return Ok(());
    }
    terminal::disable_raw_mode()?;
    stdout().write_all(MOUSE_OFF.as_bytes())?;
    queue!(stdout(), terminal::EndSynchronizedUpdate, event::PopKeyboardEnhancementFlags, event::DisableFocusChange)?;
    execute!(stdout(), event::DisableBracketedPaste, terminal::LeaveAlternateScreen, cursor::Show)
}

/// A desktop notification where the terminal has those, and its bell. `text` must be our own.
pub(super) fn notify(text: &str) -> io::Result<()> {
    write!(stdout(), "\x1b]9;pairls: {text}\x1b\\\x07")?;
    stdout().flush()
}
