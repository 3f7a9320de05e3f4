//! The loop between the terminal, the server and the [`App`]. All waiting and all I/O happen here.

use std::time::{Duration, Instant};
use std::{env, fs, io};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use client::Client;
use crossterm::event::Event;
use rustix::process::{Signal as Raw, getpgrp, getsid, kill_current_process_group};
use tokio::process::Command;
use tokio::select;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{sleep_until, timeout};

use crate::app::{App, Effect};
use crate::terminal::{self, Terminal};
use crate::{Error, Launch};

/// The least time between two frames that no key asked for.
const FRAME: Duration = Duration::from_millis(25);
/// How long the server has to end its commands.
const GRACE: Duration = Duration::from_secs(5);
const LONGEST_DRAFT: usize = 16 << 20;

struct Session {
    app: App,
    client: Client,
    terminal: Terminal,
    signals: Signals,
}

struct Signals {
    suspend: Signal,
    interrupt: Signal,
    quit: Signal,
    terminate: Signal,
    hang_up: Signal,
}

pub async fn run(client: Client, launch: Launch) -> Result<u8, Error> {
    let signals = Signals {
        suspend: signal(SignalKind::from_raw(Raw::TSTP.as_raw()))?,
        interrupt: signal(SignalKind::interrupt())?,
        quit: signal(SignalKind::quit())?,
        terminate: signal(SignalKind::terminate())?,
        hang_up: signal(SignalKind::hangup())?,
    };
    // First, so that no change of size goes unheard.
    let terminal = Terminal::open()?;
    let app = App::new(launch, terminal::size(), Instant::now());
    let mut session = Session { app, client, terminal, signals };
    let outcome = session.converse().await;
    let Session { mut app, mut client, mut terminal, .. } = session;
    let _ = terminal.paint(&app.last_frame());
    drop(terminal);
    let parting = async {
        for effect in app.effects {
            if let Effect::Send(message) = effect {
                let _ = client.send(message).await;
            }
        }
        client.hang_up();
        while client.next().await.is_ok() {}
    };
    let _ = timeout(GRACE, parting).await;
    outcome
}

impl Session {
    /// Returns the exit code.
    async fn converse(&mut self) -> Result<u8, Error> {
        let mut painted_at = Instant::now();
        let mut paint_at = Some(painted_at);
        loop {
            while let Some(effect) = self.app.effects.pop_front() {
                if let Some(code) = self.perform(effect).await? {
                    return Ok(code);
                }
            }
            self.app.now = Instant::now();
            if paint_at.is_some_and(|time| time <= self.app.now) {
                self.terminal.paint(&self.app.frame())?;
                (painted_at, paint_at) = (self.app.now, self.app.next_change());
            }
            let delay = select! {
                biased;
                _ = self.signals.terminate.recv() => return Ok(143),
                _ = self.signals.hang_up.recv() => return Ok(129),
                _ = self.signals.interrupt.recv() => return Ok(130),
                _ = self.signals.quit.recv() => return Ok(131),
                _ = self.signals.suspend.recv() => self.suspend().map(|()| Duration::ZERO)?,
                event = self.terminal.read() => {
                    self.app.now = Instant::now();
                    match event? {
                        Event::Resize(..) => self.fit(),
                        event => self.app.take(event),
                    }
                    Duration::ZERO
                }
                message = self.client.next() => {
                    self.app.now = Instant::now();
                    self.app.receive(message?);
                    FRAME
                }
                () = sleep_until(paint_at.unwrap_or(painted_at).into()), if paint_at.is_some() => Duration::ZERO,
            };
            paint_at = paint_at.into_iter().chain([painted_at + delay]).min();
        }
    }

    /// Returns the exit code, if it is time to leave.
    async fn perform(&mut self, effect: Effect) -> Result<Option<u8>, Error> {
        match effect {
            Effect::Send(message) => self.client.send(message).await?,
            Effect::Notify(words) => terminal::write(&format!("\x1b]9;windlass {words}\x1b\\\x07"))?,
            Effect::Copy(text) => terminal::write(&format!("\x1b]52;c;{}\x1b\\", STANDARD.encode(text)))?,
            Effect::Wipe => self.terminal.wipe()?,
            Effect::Suspend => self.suspend()?,
            Effect::Edit(text) => {
                self.terminal.release();
                let edited = self.edit(&text).await;
                self.reclaim()?;
                self.app.take_edit(edited);
            }
            Effect::Leave => return Ok(Some(0)),
            Effect::Fail(why) => return Err(Error::Other(why)),
        }
        Ok(None)
    }

    fn fit(&mut self) {
        let size = terminal::size();
        self.terminal.resize(size.0);
        self.app.resize(size);
    }

    fn reclaim(&mut self) -> io::Result<()> {
        self.terminal.claim()?;
        self.fit();
        Ok(())
    }

    fn suspend(&mut self) -> io::Result<()> {
        self.terminal.release();
        stop();
        self.reclaim()
    }

    async fn edit(&mut self, text: &str) -> io::Result<String> {
        let file = tempfile::Builder::new().prefix("windlass-").suffix(".md").tempfile()?;
        fs::write(&file, text)?;
        let editor =
            ["VISUAL", "EDITOR"].iter().find_map(|name| env::var(name).ok().filter(|it| !it.trim().is_empty()));
        let editor = editor.unwrap_or("vi".into());
        let mut child = Command::new("sh").args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(file.path()).spawn()?;
        loop {
            // The keys that send these are now the editor's.
            select! {
                biased;
                _ = self.signals.interrupt.recv() => {}
                _ = self.signals.quit.recv() => {}
                _ = self.signals.suspend.recv() => stop(),
                status = child.wait() => return match status? {
                    status if status.success() => text::read_file(file.path(), LONGEST_DRAFT).map_err(io::Error::other),
                    status => Err(io::Error::other(format!("`{editor}` ended with {status}"))),
                },
            }
        }
    }
}

/// Returns when the job is continued. Without a shell that controls jobs nobody would do that, so it does not stop.
fn stop() {
    if getsid(None).is_ok_and(|leader| leader != getpgrp()) {
        let _ = kill_current_process_group(Raw::STOP);
    }
}
