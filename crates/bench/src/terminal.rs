//! A program on a bare pseudo-terminal. No screen is emulated, since that would be timed too.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};
use testkit::{Agent, PATIENCE, Rig, Signal, until};

use crate::figure::median_ms;

/// Letters that no interface prints unless they are typed.
const KEYS: &str = "бвгджзийклмнптфцчшщъы";
/// Slow enough not to be taken for a paste.
const TYPING_PAUSE: Duration = Duration::from_millis(70);
/// What a program may ask a terminal, and would otherwise wait for.
const ANSWERS: [(&str, &str); 5] = [
    ("\x1b[6n", "\x1b[1;1R"),
    ("\x1b]10;?", "\x1b]10;rgb:ffff/ffff/ffff\x1b\\"),
    ("\x1b]11;?", "\x1b]11;rgb:0000/0000/0000\x1b\\"),
    ("\x1b[?u", "\x1b[?0u"),
    ("\x1b[c", "\x1b[?62c"),
];

pub struct Terminal {
    pub began: Instant,
    master: File,
    /// The end of what it has printed.
    recent: Vec<u8>,
    agent: Agent,
}

impl Terminal {
    #[allow(unsafe_code, reason = "std has no other way to act between fork and exec")]
    pub fn start(rig: &Rig, mut command: Command) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = File::from(openpt(flags).unwrap());
        unlockpt(&master).unwrap();
        tcsetwinsize(&master, Winsize { ws_row: 30, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let slave = || ioctl_tiocgptpeer(&master, flags).unwrap();
        command.stdin(slave()).stdout(slave()).stderr(slave());
        // SAFETY: the closure makes one system call, and neither allocates nor takes a lock.
        unsafe { command.pre_exec(|| Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)) };
        Self { began: Instant::now(), agent: rig.spawn(&mut command), master, recent: Vec::new() }
    }

    /// The time from its start until the program itself, and not the kernel's echo, shows a key.
    pub fn first_key(&mut self) -> Duration {
        while tcgetattr(&self.master).unwrap().local_modes.contains(LocalModes::ECHO) {
            assert!(self.began.elapsed() < PATIENCE, "it never left the terminal's line mode");
            self.pause(Duration::from_micros(200));
        }
        loop {
            self.press("ё");
            if self.read_until(Duration::from_millis(10), Some("ё")) {
                return self.began.elapsed();
            }
            assert!(self.began.elapsed() < PATIENCE, "it never showed a key");
        }
    }

    /// The median time from a key to its letter on the screen.
    pub fn key_ms(&mut self) -> f64 {
        median_ms(KEYS.chars().map(String::from).map(|key| {
            self.pause(TYPING_PAUSE);
            self.recent.clear();
            let began = Instant::now();
            self.press(&key);
            self.shows(&key);
            began.elapsed()
        }))
    }

    /// Clears the composer, and sends a prompt.
    pub fn submit(&mut self, prompt: &str) {
        for keys in ["\x15", prompt, "\r"] {
            self.pause(TYPING_PAUSE * 4);
            self.press(keys);
        }
    }

    pub fn shows(&mut self, text: &str) {
        let is_shown = self.read_until(PATIENCE, Some(text));
        assert!(is_shown, "no {text:?} in {:?}", String::from_utf8_lossy(&self.recent));
    }

    /// Goes on reading, as a terminal would.
    pub fn pause(&mut self, time: Duration) {
        self.read_until(time, None);
    }

    /// Ends the program alone, so that a daemon of its own is there for the next start.
    pub fn close(mut self) {
        self.agent.signal(Signal::TERM);
        until("it has ended", || !self.agent.is_running());
    }

    fn press(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    fn read_until(&mut self, time: Duration, wanted: Option<&str>) -> bool {
        let deadline = Instant::now() + time;
        while !wanted.is_some_and(|text| String::from_utf8_lossy(&self.recent).contains(text)) {
            let Some(left) = deadline.checked_duration_since(Instant::now()) else { return false };
            if poll(&mut [PollFd::new(&self.master, PollFlags::IN)], Some(&left.try_into().unwrap())) == Ok(1) {
                self.read();
            }
        }
        true
    }

    fn read(&mut self) {
        let mut buffer = [0; 4096];
        let length = self.master.read(&mut buffer);
        let length = length.unwrap_or_else(|_| panic!("it ended after {:?}", String::from_utf8_lossy(&self.recent)));
        self.recent.drain(..self.recent.len().saturating_sub(buffer.len()));
        self.recent.extend_from_slice(&buffer[..length]);
        let text = String::from_utf8_lossy(&buffer[..length]);
        ANSWERS.iter().filter(|(question, _)| text.contains(question)).for_each(|(_, answer)| self.press(answer));
    }
}
