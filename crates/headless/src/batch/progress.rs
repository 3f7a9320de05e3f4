//! A bar on a terminal, and a line for each task elsewhere.

use std::io;
use std::time::Duration;

use tokio::time::Instant;

use super::report::{Finished, Report};
use crate::view::Lines;

const BAR_COLUMNS: usize = 20;
const FRAME: Duration = Duration::from_millis(200);

pub(super) struct Progress {
    total: usize,
    began: Instant,
    /// None without a terminal.
    next_frame: Option<Instant>,
}

impl Progress {
    pub(super) fn new(total: usize) -> Self {
        let is_screen = client::screen::is_screen(&io::stderr());
        Self { total, began: Instant::now(), next_frame: is_screen.then(Instant::now) }
    }

    pub(super) fn next_frame(&self) -> Option<Instant> {
        self.next_frame
    }

    pub(super) fn finished(&mut self, task: &Finished, count: usize) -> String {
        if self.next_frame.is_some() && task.is_completed() {
            return String::new();
        }
        let line = format!(
            "[{count}/{}] {} {} in {:.1} s {}",
            self.total,
            task.id,
            task.summary.status,
            task.seconds,
            task.cause()
        );
        self.erase().to_owned() + &Lines::default().add(Default::default(), "", line.trim_end()).take()
    }

    pub(super) fn draw(&mut self, report: &Report, running: usize) -> String {
        self.next_frame = Some(Instant::now() + FRAME);
        let (done, seconds) = (report.count(), self.began.elapsed().as_secs());
        let filled = done * BAR_COLUMNS / self.total.max(1);
        let bar = "█".repeat(filled) + &"░".repeat(BAR_COLUMNS - filled);
        let line = format!(
            "{bar} {done}/{} · {running} running · {} failed · {}:{:02}",
            self.total,
            report.failed,
            seconds / 60,
            seconds % 60
        );
        // With wrapping off, so that a narrow terminal still has one line to erase.
        format!("{}\x1b[?7l{line}\x1b[?7h", self.erase())
    }

    pub(super) fn erase(&self) -> &'static str {
        if self.next_frame.is_some() { "\r\x1b[K" } else { "" }
    }
}
