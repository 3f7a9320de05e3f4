//! A running process, which is killed with its descendants when dropped.

use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open};

use crate::model::Faults;
use crate::{PATIENCE, Run, family, processes, until};

pub struct Agent {
    /// Its pipes stay here, unread, until the output is first asked for.
    pub child: Child,
    /// How long it has to finish, and as a server, to send a message.
    pub patience: Duration,
    began: Instant,
    out: Capture,
    err: Capture,
    faults: Faults,
}

impl Agent {
    pub(crate) fn spawn(command: &mut Command, faults: Faults) -> Self {
        let began = Instant::now();
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program()));
        Self { child, patience: PATIENCE, began, out: Capture::default(), err: Capture::default(), faults }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn signal(&self, signal: Signal) {
        processes::signal(self.pid(), signal);
    }

    /// Its stdout so far.
    pub fn out(&mut self) -> String {
        self.listen();
        self.out.text()
    }

    /// Its stderr so far.
    pub fn err(&mut self) -> String {
        self.listen();
        self.err.text()
    }

    /// Writes to its piped stdin and closes that, without waiting for it to be read.
    pub fn feed(&mut self, input: impl Into<Vec<u8>>) {
        let (mut stdin, input) = (self.child.stdin.take().expect("stdin is an open pipe"), input.into());
        thread::spawn(move || stdin.write_all(&input));
    }

    /// Waits for it to exit. An open stdin stays open meanwhile.
    #[track_caller]
    pub fn finish(mut self) -> Run {
        self.listen();
        let exited = self.exits_in_time();
        let elapsed = self.began.elapsed();
        self.kill();
        let status = self.child.wait().unwrap();
        until("nothing holds its output open", || !exited || self.out.is_closed() && self.err.is_closed());
        self.faults.raise();
        let code = status.code().unwrap_or_else(|| -status.signal().unwrap());
        let run = Run { code, out: self.out.text(), err: self.err.text(), began: self.began, elapsed };
        assert!(exited, "killed after {:?}: {run}", self.patience);
        run
    }

    pub(crate) fn listen(&mut self) {
        self.out.start(self.child.stdout.take());
        self.err.start(self.child.stderr.take());
    }

    /// Wakes at the very exit, so that a benchmark can trust the elapsed time.
    fn exits_in_time(&mut self) -> bool {
        if !self.is_running() {
            return true;
        }
        let process = pidfd_open(Pid::from_child(&self.child), PidfdFlags::empty()).unwrap();
        let timeout = self.patience.try_into().unwrap();
        retry_on_intr(|| poll(&mut [PollFd::new(&process, PollFlags::IN)], Some(&timeout))).unwrap() > 0
    }

    fn kill(&mut self) {
        if self.is_running() {
            family(self.pid()).into_iter().for_each(|pid| processes::signal(pid, Signal::KILL));
        }
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        self.kill();
        let _ = self.child.wait();
    }
}

#[derive(Default)]
struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: Option<JoinHandle<()>>,
}

impl Capture {
    fn start(&mut self, pipe: Option<impl Read + Send + 'static>) {
        let Some(mut pipe) = pipe else { return };
        let bytes = self.bytes.clone();
        self.reader = Some(thread::spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(length @ 1..) = pipe.read(&mut buffer) {
                bytes.lock().unwrap().extend_from_slice(&buffer[..length]);
            }
        }));
    }

    fn is_closed(&self) -> bool {
        self.reader.as_ref().is_none_or(JoinHandle::is_finished)
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }
}
