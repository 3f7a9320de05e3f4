//! No input makes the product panic, so a copy of this program does it, on a terminal of its own.

use std::fs::File;
use std::io::Read;
use std::process::Command;

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{LocalModes, tcgetattr};

use crate::app::Frame;
use crate::line::{PLAIN, line};
use crate::terminal::Terminal;

const IS_COPY: &str = "PANIC_IN_THE_PAGER";

#[tokio::test]
async fn a_panic_restores_the_terminal_and_can_be_read() {
    if std::env::var_os(IS_COPY).is_some() {
        let mut terminal = Terminal::open().unwrap();
        terminal.paint(&Frame::Full(vec![line(PLAIN, "the-pager")])).unwrap();
        panic!("the-reason");
    }
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let mut master = File::from(openpt(flags).unwrap());
    unlockpt(&master).unwrap();
    let slave = || ioctl_tiocgptpeer(&master, flags).unwrap();
    let mut copy = Command::new(std::env::current_exe().unwrap())
        .args(["--nocapture", "tests::panic::"])
        .envs([(IS_COPY, "1"), ("RUST_BACKTRACE", "0")])
        .stdin(slave())
        .stdout(slave())
        .stderr(slave())
        .spawn()
        .unwrap();
    let mut codes = Vec::new();
    // The end of a terminal's output is an error.
    let _ = master.read_to_end(&mut codes);
    assert!(!copy.wait().unwrap().success());

    let codes = String::from_utf8(codes).unwrap();
    let mut emulator = avt::Terminal::with_scrollback(100, 30, Some(100)).unwrap();
    emulator.feed(codes.as_str());
    assert!(codes.contains("the-pager") && codes.contains("\x1b[?2004h"), "{codes:?}");
    assert!(tcgetattr(&master).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO));
    assert!(!emulator.bracketed_paste_mode() && emulator.active_screen_kind() == avt::ScreenKind::Primary);
    assert!(codes.rfind("\x1b[?25h") > codes.rfind("\x1b[?25l"), "{codes:?}");
    assert!(emulator.screen().all_rows().any(|row| row.text().starts_with("the-reason")), "{codes:?}");
}
