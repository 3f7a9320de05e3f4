//! The terminal itself: its modes, its size and its events.

pub mod screen;

use std::io::{self, Stdin};
use std::os::fd::AsFd;
use std::{panic, thread};

use crossterm::cursor::{MoveTo, RestorePosition, SavePosition, Show};
use crossterm::event::{
    DisableBracketedPaste, DisableFocusChange, EnableBracketedPaste, EnableFocusChange, Event, EventStream,
};
use crossterm::queue;
use crossterm::style::Print;
use crossterm::terminal::{
    Clear, ClearType, EnableLineWrap, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode, window_size,
};
use futures_util::StreamExt;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::select;

use self::screen::Screen;
use crate::app::Frame;

/// It is given back as it was found when this is dropped.
pub struct Terminal {
    /// None while another program has the terminal, so that no key is taken from it.
    events: Option<EventStream>,
    /// The events never end, even when the terminal has gone.
    hang_up: AsyncFd<Stdin>,
    screen: Screen,
}

/// Columns and rows.
pub fn size() -> (usize, usize) {
    let size = window_size().ok().filter(|size| size.columns > 0 && size.rows > 0);
    size.map_or((80, 24), |size| (size.columns.into(), size.rows.into()))
}

pub fn write(codes: &str) -> io::Result<()> {
    text::write_all(io::stdout().as_fd(), codes.as_bytes())
}

/// Writes at one go all that `compose` queues.
fn send(compose: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> io::Result<()> {
    let mut codes = Vec::new();
    compose(&mut codes)?;
    text::write_all(io::stdout().as_fd(), &codes)
}

/// It fails only if the terminal has gone, and then there is nothing to restore.
fn restore() {
    let _ = send(|out| queue!(out, DisableBracketedPaste, DisableFocusChange, EnableLineWrap, Show));
    let _ = disable_raw_mode();
}

impl Terminal {
    pub fn open() -> io::Result<Self> {
        #[expect(deprecated, reason = "its replacement is unsafe, and stdin is never closed")]
        let hang_up = AsyncFd::with_interest(io::stdin(), Interest::ERROR)?;
        // Unwinding would restore it only after the message has been printed where it cannot be read.
        let (owner, report) = (thread::current().id(), panic::take_hook());
        panic::set_hook(Box::new(move |panic| {
            if thread::current().id() == owner {
                let below = Clear(ClearType::FromCursorDown);
                let _ =
                    send(|out| queue!(out, SavePosition, LeaveAlternateScreen, RestorePosition, Print("\r\n"), below));
                restore();
            }
            report(panic);
        }));
        let screen = Screen::new(client::screen::wants_colour(), size().0);
        let mut terminal = Self { events: None, hang_up, screen };
        terminal.claim()?;
        Ok(terminal)
    }

    pub fn claim(&mut self) -> io::Result<()> {
        enable_raw_mode()?;
        self.events.get_or_insert_with(EventStream::new);
        send(|out| queue!(out, EnableBracketedPaste, EnableFocusChange))
    }

    pub fn release(&mut self) {
        if self.events.take().is_some() {
            let _ = send(|out| self.screen.clear(out));
            restore();
        }
    }

    pub fn resize(&mut self, columns: usize) {
        self.screen.resize(columns);
    }

    /// Also forgets the live region, so that the next frame draws all of it.
    pub fn wipe(&mut self) -> io::Result<()> {
        send(|out| self.screen.clear(out).and_then(|()| queue!(out, MoveTo(0, 0), Clear(ClearType::All))))
    }

    pub fn paint(&mut self, frame: &Frame) -> io::Result<()> {
        send(|out| self.screen.paint(out, frame))
    }

    /// Nothing is lost if this is cancelled.
    pub async fn read(&mut self) -> io::Result<Event> {
        let event = match &mut self.events {
            Some(events) => select! {
                event = events.next() => event,
                _ = self.hang_up.ready(Interest::ERROR) => None,
            },
            None => None,
        };
        event.unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if !thread::panicking() {
            self.release();
        }
    }
}
