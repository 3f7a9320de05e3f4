//! The output for people, on a real terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::thread;

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};
use testkit::{Agent, Gate, PATIENCE, Rig, patch, say, sh, until};

use crate::{assert_has, rig};

const COLUMNS: u16 = 40;

struct Terminal {
    keyboard: File,
    chunks: Receiver<Vec<u8>>,
    bytes: Vec<u8>,
}

impl Terminal {
    /// Starts the agent with this as its controlling terminal.
    fn start(rig: &Rig, args: &[&str]) -> (Self, Agent) {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let mut master = File::from(openpt(flags).unwrap());
        unlockpt(&master).unwrap();
        tcsetwinsize(&master, Winsize { ws_row: 24, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let slave = || ioctl_tiocgptpeer(&master, flags).unwrap();
        // A session's leader gains the first terminal that it opens.
        let mut command = rig.program("bash");
        command.args(["-c", r#"exec "$@" <>"$(tty)""#, "-"]).arg(&rig.binary).args(args);
        let agent = rig.spawn(command.stdin(slave()).stdout(slave()).stderr(slave()));
        let (keyboard, (sender, chunks)) = (master.try_clone().unwrap(), channel());
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = master.read(&mut buffer) {
                let _ = sender.send(buffer[..length].to_vec());
            }
        });
        (Self { keyboard, chunks, bytes: Vec::new() }, agent)
    }

    fn wait_for(&mut self, part: &str) {
        until(&format!("{part:?} is shown"), || {
            self.bytes.extend(self.chunks.try_iter().flatten());
            String::from_utf8_lossy(&self.bytes).contains(part)
        });
    }

    /// All that was sent to it.
    fn close(mut self) -> String {
        while let Ok(chunk) = self.chunks.recv_timeout(PATIENCE) {
            self.bytes.extend(chunk);
        }
        String::from_utf8(self.bytes).unwrap()
    }
}

#[test]
fn it_has_colour_a_spinner_that_leaves_no_trace_and_one_safe_answer() {
    let (rig, gate) = (rig(), Gate::default());
    rig.model.play([
        sh("printf 'live-%0100d' 0; until [ -e go-on ]; do sleep 0.02; done").arg("yield_time_ms", 30_000),
        patch(&["*** Add File: new", "+line"]),
        say("the \x1b[2Janswer").after(&gate),
    ]);
    let (mut terminal, agent) = Terminal::start(&rig, &["exec", "-s", "workspace-write", "go"]);
    terminal.wait_for("s  live-0");
    rig.write("go-on", "");
    terminal.wait_for("\x1b[32m│ +line");
    terminal.bytes.clear();
    terminal.wait_for("s  Working");
    gate.open();
    agent.finish().exits(0);

    let screen = text::render(&terminal.close()).into_owned();
    let lines: Vec<_> = screen.lines().collect();
    assert!(matches!(lines[..], [r"the \u{1b}[2Janswer", last] if last.starts_with("tokens: 300 in")), "{screen}");
}

#[test]
fn the_spinner_fits_its_line_and_no_color_is_obeyed() {
    let rig = rig().env("NO_COLOR", "1");
    rig.model.play([sh(format!("printf '你%.0s' {{1..60}}; {}", rig.sleep())).arg("yield_time_ms", 30_000)]);
    let (mut terminal, agent) = Terminal::start(&rig, &["exec", "go"]);
    terminal.wait_for("你…");
    terminal.keyboard.write_all(b"\x03").unwrap();
    agent.finish().exits(130);
    let shown = terminal.close();
    let frame = shown.split("\r\x1b[K").find(|frame| frame.contains("你…")).unwrap().trim_end_matches("^C");
    assert!(frame.chars().count() + frame.matches('你').count() < COLUMNS.into(), "{frame}");
    assert!(!shown.contains("\x1b[0m"), "{shown}");
}

#[test]
fn ctrl_c_reaches_the_agent_and_not_its_executor() {
    let rig = rig();
    rig.model.play([sh(rig.sleep()).arg("yield_time_ms", 30_000)]);
    let (mut terminal, agent) = Terminal::start(&rig, &["exec", "go"]);
    until("the command runs", || !rig.sleepers().is_empty());
    terminal.keyboard.write_all(b"\x03").unwrap();
    agent.finish().exits(130);
    let shown = terminal.close();
    assert_has(&shown, "ERROR: interrupted by SIGINT");
    assert!(!shown.contains("executor") && rig.sleepers().is_empty(), "{shown}");
}

#[test]
fn it_reads_a_terminal_only_when_told_to() {
    let rig = rig();
    let (terminal, agent) = Terminal::start(&rig, &["exec"]);
    agent.finish().exits(1);
    assert_has(&terminal.close(), "there is no prompt");

    let (mut terminal, agent) = Terminal::start(&rig, &["exec", "-"]);
    terminal.keyboard.write_all(b"typed-prompt\n\x04").unwrap();
    agent.finish().exits(0);
    assert_has(rig.model.latest().text(), "typed-prompt");
}
