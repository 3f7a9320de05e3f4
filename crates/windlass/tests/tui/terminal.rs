//! The real binary on a pseudo-terminal, whose screen is emulated.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::Instant;

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};
use testkit::{Agent, PATIENCE, Rig};

pub struct Terminal {
    pub agent: Agent,
    /// All that it was sent.
    pub codes: String,
    master: File,
    chunks: Receiver<Vec<u8>>,
    /// The start of a character that was cut in two.
    unread: Vec<u8>,
    emulator: avt::Terminal,
}

impl Terminal {
    pub fn start(rig: &Rig, args: &[&str]) -> Self {
        Self::run(rig, &[&[rig.binary.to_str().unwrap()], args].concat())
    }

    /// Also waits until its thread has opened. Not for a prompt, whose first frame can be a question with no status line.
    pub fn open(rig: &Rig, args: &[&str]) -> Self {
        let mut terminal = Self::start(rig, args);
        terminal.shows("gpt-5.5 · ");
        terminal
    }

    pub fn run(rig: &Rig, words: &[&str]) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = File::from(openpt(flags).unwrap());
        unlockpt(&master).unwrap();
        tcsetwinsize(&master, size(100)).unwrap();
        let slave = || ioctl_tiocgptpeer(&master, flags).unwrap();
        // A session's leader gains the first terminal that it opens.
        let mut command = rig.program("bash");
        command.args(["-c", r#"exec "$@" <>"$(tty)""#, "-"]).args(words);
        let agent = rig.spawn(command.stdin(slave()).stdout(slave()).stderr(slave()));
        let (mut output, (sender, chunks)) = (master.try_clone().unwrap(), channel());
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                let _ = sender.send(buffer[..length].to_vec());
            }
        });
        let emulator = avt::Terminal::with_scrollback(100, 30, Some(1000)).unwrap();
        Self { agent, codes: String::new(), master, chunks, unread: Vec::new(), emulator }
    }

    pub fn keys(&mut self, keys: &str) -> &mut Self {
        self.master.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&mut self, columns: u16) -> &mut Self {
        self.emulator.resize(columns.into(), 30);
        tcsetwinsize(&self.master, size(columns)).unwrap();
        self
    }

    /// The scrollback and the screen.
    pub fn seen(&self) -> String {
        self.emulator.screen().all_rows().map(|row| row.text().trim_end().to_owned() + "\n").collect()
    }

    #[track_caller]
    pub fn shows(&mut self, part: &str) -> &mut Self {
        self.until(part, |seen| seen.contains(part))
    }

    /// Waits for a text, and then for the end of the turn.
    #[track_caller]
    pub fn ends_with(&mut self, part: &str) -> &mut Self {
        self.until(part, |seen| seen.contains(part) && !seen.contains("esc interrupts") && !seen.contains("Stopping"))
    }

    /// Waits until a question takes an answer.
    #[track_caller]
    pub fn answer(&mut self, key: &str) -> &mut Self {
        self.shows("press a letter").keys(key)
    }

    /// Whether it is as a shell left it.
    pub fn is_restored(&self) -> bool {
        let is_cooked = tcgetattr(&self.master).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO);
        is_cooked
            && !self.emulator.bracketed_paste_mode()
            && self.emulator.active_screen_kind() == avt::ScreenKind::Primary
    }

    /// Returns what it leaves on the screen.
    #[track_caller]
    pub fn exits(mut self, code: i32) -> String {
        while self.read() {}
        let seen = self.seen();
        assert!(self.is_restored(), "{seen}");
        self.agent.finish().exits(code);
        seen
    }

    #[track_caller]
    fn until(&mut self, what: &str, holds: impl Fn(&str) -> bool) -> &mut Self {
        let began = Instant::now();
        // Between two frames, so that half of one proves nothing.
        while self.codes.rfind("\x1b[?2026h") > self.codes.rfind("\x1b[?2026l") || !holds(&self.seen()) {
            assert!(self.read() && began.elapsed() < PATIENCE, "no {what:?} in:\n{}", self.seen().trim_end());
        }
        self
    }

    fn read(&mut self) -> bool {
        let Ok(chunk) = self.chunks.recv_timeout(PATIENCE) else { return false };
        self.unread.extend(chunk);
        let text = self.unread.utf8_chunks().next().unwrap().valid().to_owned();
        self.unread.drain(..text.len());
        self.emulator.feed(text.as_str());
        self.codes += &text;
        true
    }
}

fn size(columns: u16) -> Winsize {
    Winsize { ws_row: 30, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }
}
