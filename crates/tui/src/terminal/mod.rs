//! The terminal itself: its modes, its size and its bytes.

pub mod screen;

use std::io::{self, Stdin};
use std::os::fd::AsFd;
use std::{panic, thread};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetwinsize, tcsetattr};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use self::screen::Screen;
use crate::app::Frame;
use crate::key::{Decoder, Input};

/// Bracketed paste, and reports of focus.
const MODES_ON: &str = "\x1b[?2004h\x1b[?1004h";
const MODES_OFF: &str = "\x1b[?2004l\x1b[?1004l\x1b[?7h\x1b[?25h";

/// It is given back as it was found when this is dropped.
pub struct Terminal {
    keyboard: AsyncFd<Stdin>,
    decoder: Decoder,
    screen: Screen,
    /// None while another program has it.
    original: Option<Termios>,
}

/// Columns and rows.
pub fn size() -> (usize, usize) {
    let size = tcgetwinsize(io::stdout()).ok().filter(|size| size.ws_col > 0 && size.ws_row > 0);
    size.map_or((80, 24), |size| (size.ws_col.into(), size.ws_row.into()))
}

pub fn write(codes: &str) -> io::Result<()> {
    text::write_all(io::stdout().as_fd(), codes.as_bytes())
}

impl Terminal {
    pub fn open() -> io::Result<Self> {
        #[expect(deprecated, reason = "its replacement is unsafe, and stdin is never closed")]
        let keyboard = AsyncFd::with_interest(io::stdin(), Interest::READABLE)?;
        // Unwinding restores it too, but only after the message has been printed where it cannot be read.
        let (original, owner, report) = (tcgetattr(io::stdin())?, thread::current().id(), panic::take_hook());
        panic::set_hook(Box::new(move |panic| {
            if thread::current().id() == owner {
                let _ = write(&format!("\x1b7\x1b[?1049l\x1b8{MODES_OFF}\r\n\x1b[J"));
                let _ = tcsetattr(io::stdin(), OptionalActions::Now, &original);
            }
            report(panic);
        }));
        let mut terminal = Self {
            keyboard,
            decoder: Decoder::default(),
            screen: Screen::new(client::screen::wants_colour()),
            original: None,
        };
        terminal.claim()?;
        Ok(terminal)
    }

    pub fn claim(&mut self) -> io::Result<()> {
        let original = tcgetattr(io::stdin())?;
        let mut raw = original.clone();
        raw.make_raw();
        // So that a line on stderr stays readable.
        raw.output_modes = original.output_modes;
        tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        self.original.get_or_insert(original);
        write(MODES_ON)
    }

    /// It fails only if the terminal has gone, and then there is nothing to restore.
    pub fn release(&mut self) {
        if let Some(original) = self.original.take() {
            let _ = write(&(self.screen.clear() + MODES_OFF));
            let _ = tcsetattr(io::stdin(), OptionalActions::Now, &original);
        }
    }

    pub fn resize(&mut self, columns: usize) {
        self.screen.resize(columns);
    }

    /// Also forgets the live region, so that the next frame draws all of it.
    pub fn wipe(&mut self) -> io::Result<()> {
        write(&(self.screen.clear() + "\x1b[H\x1b[2J"))
    }

    pub fn paint(&mut self, frame: &Frame) -> io::Result<()> {
        write(&self.screen.paint(frame))
    }

    /// Nothing is lost if this is cancelled.
    pub async fn read(&mut self) -> io::Result<Vec<Input>> {
        let mut bytes = [0; 4096];
        loop {
            let mut ready = self.keyboard.readable().await?;
            // stdin is shared with the shell, so it is left blocking, and read only when it has something.
            let stdin = io::stdin();
            if matches!(poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&Timespec::default())), Ok(0)) {
                ready.clear_ready();
                continue;
            }
            match rustix::io::read(&stdin, &mut bytes) {
                Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Ok(length) => return Ok(self.decoder.feed(&bytes[..length])),
                Err(Errno::INTR | Errno::AGAIN) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if !thread::panicking() {
            self.release();
        }
    }
}
