//! The terminal's modes. However the program ends, they are put back as they were.

use std::{
    io::{self, BufWriter, Stdout, Write, stdout},
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use anyhow::{Context, ensure};
use crossterm::{cursor, event, execute, queue, style, terminal};
use ratatui::{Terminal, backend::CrosstermBackend, text::Line};

use crate::{
    App, Preferences,
    render::{draw_lines, inside_margins, replace_controls},
};

/// Presses, drags and the wheel. crossterm would ask for every movement too, and each would wake us.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1002l\x1b[?1000l";

/// Windows's console gives keys and the mouse as records, and is not asked for them by escape sequences.
const IS_CONSOLE: bool = cfg!(windows);

/// Whether we draw on the terminal's main screen. A panic must know that too.
static USES_SCROLLBACK: AtomicBool = AtomicBool::new(false);

pub(super) struct Screen {
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    uses_mouse: bool,
}

impl Screen {
    pub(super) fn enter(preferences: &Preferences) -> io::Result<Self> {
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
            uses_mouse: preferences.uses_mouse,
        };
        USES_SCROLLBACK.store(preferences.uses_scrollback, Ordering::Relaxed);
        screen.take_over()?;
        Ok(screen)
    }

    fn take_over(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        if uses_scrollback() {
            // What the shell has printed goes up into the scrollback.
            stdout().write_all(&b"\n".repeat(terminal::size()?.1.saturating_sub(1).into()))?;
        } else {
            queue!(stdout(), terminal::EnterAlternateScreen)?;
        }
        queue!(stdout(), event::EnableFocusChange)?;
        if !IS_CONSOLE {
            // These let Shift+Enter be told from Enter. A terminal that lacks them ignores the request.
            let keys = event::PushKeyboardEnhancementFlags(event::KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES);
            queue!(stdout(), event::EnableBracketedPaste, keys)?;
        }
        self.set_mouse()?;
        self.clear()
    }

    fn set_mouse(&self) -> io::Result<()> {
        report_mouse(self.uses_mouse && !uses_scrollback())
    }

    pub(super) fn follow(&mut self, preferences: &Preferences) -> io::Result<()> {
        self.uses_mouse = preferences.uses_mouse;
        if preferences.uses_scrollback == uses_scrollback() {
            return self.set_mouse();
        }
        restore()?;
        USES_SCROLLBACK.store(preferences.uses_scrollback, Ordering::Relaxed);
        self.take_over()
    }

    /// Has the next frame drawn whole.
    pub(super) fn clear(&mut self) -> io::Result<()> {
        self.terminal.swap_buffers();
        self.terminal.swap_buffers();
        erase()
    }

    pub(super) fn draw(&mut self, app: &mut App) -> io::Result<()> {
        execute!(self.terminal.backend_mut(), terminal::BeginSynchronizedUpdate)?;
        self.terminal.draw(|frame| app.draw(frame))?;
        if uses_scrollback() && self.print(&app.take_unprinted(false))? {
            self.terminal.draw(|frame| app.draw(frame))?;
        }
        execute!(self.terminal.backend_mut(), terminal::EndSynchronizedUpdate)
    }

    /// Scrolls `lines` off the top, which is the one way into a terminal's scrollback. Returns whether there were any.
    fn print(&mut self, lines: &[Line]) -> io::Result<bool> {
        let height = self.terminal.size()?.height.max(1);
        for page in lines.chunks(height.into()) {
            self.show(page)?;
            execute!(stdout(), cursor::MoveTo(0, height - 1), style::Print("\n".repeat(page.len())))?;
            self.clear()?;
        }
        Ok(!lines.is_empty())
    }

    fn show(&mut self, lines: &[Line]) -> io::Result<()> {
        let draw = |frame: &mut ratatui::Frame| {
            draw_lines(frame, inside_margins(frame.area()), lines);
            replace_controls(frame);
        };
        self.terminal.draw(draw).map(drop)
    }

    /// In the terminal's scrollback, the chat's end stays above the shell's next prompt.
    pub(super) fn leave(&mut self, app: &mut App) -> io::Result<()> {
        if !uses_scrollback() {
            return Ok(());
        }
        let (lines, room) = (app.take_unprinted(true), self.terminal.size()?.height.saturating_sub(1));
        let (earlier, last) = lines.split_at(lines.len().saturating_sub(room.into()));
        self.print(earlier)?;
        self.show(last)?;
        execute!(stdout(), cursor::MoveTo(0, last.len() as u16))?;
        restore_modes()
    }

    pub(super) fn suspend(&mut self, suspend: fn() -> io::Result<()>) -> io::Result<()> {
        restore()?;
        let suspended = suspend();
        self.take_over().and(suspended)
    }

    /// The text as the user leaves it in their editor.
    pub(super) async fn edit(&mut self, text: &str, editor: super::Editor) -> anyhow::Result<String> {
        let mut file = tempfile::Builder::new().suffix(".md").tempfile()?;
        file.write_all(text.as_bytes())?;
        let file = file.into_temp_path();
        let mut editor = tokio::process::Command::from(editor(&file)?);
        // A Ctrl-C in an editor that leaves the terminal cooked is not meant for us.
        let mut caught = std::pin::pin!(tokio::signal::ctrl_c());
        futures::FutureExt::now_or_never(&mut caught).transpose()?;
        restore()?;
        let status = editor.status().await;
        self.take_over()?;
        ensure!(status?.success(), "the editor failed, so nothing has changed");
        std::fs::read_to_string(file).context("cannot read the edited text")
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = restore();
    }
}

fn uses_scrollback() -> bool {
    USES_SCROLLBACK.load(Ordering::Relaxed)
}

fn report_mouse(is_wanted: bool) -> io::Result<()> {
    match (IS_CONSOLE, is_wanted) {
        (true, true) => queue!(stdout(), event::EnableMouseCapture),
        // It fails if it was never turned on.
        (true, false) => queue!(stdout(), event::DisableMouseCapture).or(Ok(())),
        (false, _) => stdout().write_all(if is_wanted { MOUSE_ON } else { MOUSE_OFF }.as_bytes()),
    }
}

/// Row by row, since some terminals keep in their scrollback a screen that is cleared at once.
fn erase() -> io::Result<()> {
    for row in (0..terminal::size()?.1).rev() {
        queue!(stdout(), cursor::MoveTo(0, row), terminal::Clear(terminal::ClearType::CurrentLine))?;
    }
    stdout().flush()
}

fn restore() -> io::Result<()> {
    if terminal::is_raw_mode_enabled()? && uses_scrollback() {
        erase()?;
    }
    restore_modes()
}

fn restore_modes() -> io::Result<()> {
    if !terminal::is_raw_mode_enabled()? {
        return Ok(());
    }
    report_mouse(false)?;
    terminal::disable_raw_mode()?;
    queue!(stdout(), terminal::EndSynchronizedUpdate, event::DisableFocusChange)?;
    if !IS_CONSOLE {
        queue!(stdout(), event::PopKeyboardEnhancementFlags, event::DisableBracketedPaste)?;
    }
    if !uses_scrollback() {
        queue!(stdout(), terminal::LeaveAlternateScreen)?;
    }
    execute!(stdout(), cursor::Show)
}

/// A desktop notification where the terminal has those, and its bell. `text` must be our own.
pub(super) fn notify(text: &str) -> io::Result<()> {
    write!(stdout(), "\x1b]9;pairls: {text}\x1b\\\x07")?;
    stdout().flush()
}
