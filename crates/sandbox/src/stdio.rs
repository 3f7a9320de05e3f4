//! A command's standard streams: one pipe, or a terminal.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;

use rustix::pipe::{PipeFlags, pipe_with};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{self, InputModes, OptionalActions, SpecialCodeIndex, Winsize};

pub const ROWS: u16 = 40;
pub const COLUMNS: u16 = 160;

pub(crate) struct Streams {
    /// The end that the caller reads, and for a terminal also writes.
    pub(crate) outer: OwnedFd,
    pub(crate) inner: OwnedFd,
    pub(crate) is_terminal: bool,
}

impl Streams {
    pub(crate) fn pipe() -> io::Result<Self> {
        let (outer, inner) = pipe_with(PipeFlags::CLOEXEC)?;
        Ok(Self { outer, inner, is_terminal: false })
    }

    /// The terminal belongs to the calling session leader, so that it is not hung up when the command exits.
    pub(crate) fn terminal() -> io::Result<Self> {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let outer = openpt(flags)?;
        unlockpt(&outer)?;
        let inner = ioctl_tiocgptpeer(&outer, flags)?;
        termios::tcsetwinsize(&inner, Winsize { ws_row: ROWS, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 })?;
        let mut modes = termios::tcgetattr(&inner)?;
        modes.input_modes |= InputModes::IUTF8;
        // Nobody would resume what Ctrl-Z or Ctrl-S stopped.
        modes.input_modes -= InputModes::IXON;
        modes.special_codes[SpecialCodeIndex::VSUSP] = 0;
        termios::tcsetattr(&inner, OptionalActions::Now, &modes)?;
        rustix::process::ioctl_tiocsctty(&inner)?;
        Ok(Self { outer, inner, is_terminal: true })
    }

    /// Makes them this process's own, in a process group of its own.
    pub(crate) fn adopt(&self) -> io::Result<()> {
        rustix::process::setpgid(None, None)?;
        if self.is_terminal {
            termios::tcsetpgrp(&self.inner, rustix::process::getpid())?;
            rustix::stdio::dup2_stdin(&self.inner)?;
        } else {
            rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        }
        rustix::stdio::dup2_stdout(&self.inner)?;
        Ok(rustix::stdio::dup2_stderr(&self.inner)?)
    }
}
