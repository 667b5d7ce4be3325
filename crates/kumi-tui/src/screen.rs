//! The terminal itself: taken over while the UI runs, and handed back however it ends.

use std::io::{self, BufWriter, Stdout};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, Event, EventStream,
    KeyboardEnhancementFlags, PopKeyboardEnhancementFlags, PushKeyboardEnhancementFlags,
};
use crossterm::style::Print;
use crossterm::terminal::{
    BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate, EnterAlternateScreen,
    LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{cursor, execute, queue};
use futures::StreamExt;
use ratatui::backend::CrosstermBackend;
use ratatui::style::Color;
use ratatui::{Frame, Terminal};
use rustix::process::{Signal, getpid, kill_process};
use tokio::signal::unix::{self, SignalKind};

use crate::Error;

/// Room for a whole frame, which then reaches the terminal in one write.
const FRAME_BYTES: usize = 64 << 10;

/// Reports of the mouse's buttons, for the wheel, which terminals would otherwise send as arrow
/// keys. Crossterm's own command also asks for every movement.
const REPORT_WHEEL: &str = "\x1b[?1000h\x1b[?1006h";

/// Whether the terminal has to be restored. The panic hook needs to know, and so it is a static.
static TAKEN: AtomicBool = AtomicBool::new(false);

/// The terminal in raw mode on its alternate screen, until this is dropped or a thread panics.
pub struct Screen {
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    events: EventStream,
    hangup: unix::Signal,
    interrupt: unix::Signal,
    terminate: unix::Signal,
    color: bool,
}

impl Screen {
    /// Takes the terminal over. Without `color`, only bold, italic and the like are used.
    pub fn open(color: bool) -> Result<Self, Error> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                restore();
                report(panic);
            }));
        });
        let output = BufWriter::with_capacity(FRAME_BYTES, io::stdout());
        let screen = Self {
            terminal: Terminal::new(CrosstermBackend::new(output))?,
            events: EventStream::new(),
            hangup: unix::signal(SignalKind::hangup())?,
            interrupt: unix::signal(SignalKind::interrupt())?,
            terminate: unix::signal(SignalKind::terminate())?,
            color,
        };
        take_over()?;
        Ok(screen)
    }

    /// The next thing that the user does. Dropping the future loses nothing.
    pub(crate) async fn event(&mut self) -> Result<Event, Error> {
        let signal = tokio::select! {
            biased;
            _ = self.hangup.recv() => Signal::HUP,
            _ = self.interrupt.recv() => Signal::INT,
            _ = self.terminate.recv() => Signal::TERM,
            Some(event) = self.events.next() => return Ok(event?),
        };
        Err(Error::Signal(signal.as_raw()))
    }

    pub(crate) fn draw(&mut self, draw: impl FnOnce(&mut Frame<'_>)) -> io::Result<()> {
        queue!(self.terminal.backend_mut(), BeginSynchronizedUpdate)?;
        self.terminal.draw(|frame| {
            draw(frame);
            if !self.color {
                frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
            }
        })?;
        execute!(self.terminal.backend_mut(), EndSynchronizedUpdate)
    }

    /// Has the next frame draw every cell.
    pub(crate) fn repaint(&mut self) -> io::Result<()> {
        self.terminal.swap_buffers();
        execute!(self.terminal.backend_mut(), Clear(ClearType::All))
    }

    /// Stops the process as Ctrl+Z would outside raw mode, and returns when it is continued.
    pub(crate) fn background(&mut self) -> io::Result<()> {
        restore();
        kill_process(getpid(), Signal::TSTP)?;
        take_over()?;
        self.repaint()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // Ratatui would otherwise try this itself, and panic in reporting a terminal that is gone.
        let _ = self.terminal.show_cursor();
        restore();
    }
}

fn take_over() -> io::Result<()> {
    enable_raw_mode()?;
    TAKEN.store(true, Ordering::SeqCst);
    // The flag tells Shift+Enter from Enter. A terminal that does not know it ignores it.
    let keys = PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES);
    queue!(io::stdout(), EnterAlternateScreen, Clear(ClearType::All), EnableBracketedPaste)?;
    execute!(io::stdout(), Print(REPORT_WHEEL), keys)
}

/// Nothing can be done about a failure here: the terminal has hung up.
fn restore() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        let _ = execute!(
            io::stdout(),
            EndSynchronizedUpdate,
            PopKeyboardEnhancementFlags,
            DisableMouseCapture,
            DisableBracketedPaste,
            LeaveAlternateScreen,
            cursor::Show,
        );
        let _ = disable_raw_mode();
    }
}
