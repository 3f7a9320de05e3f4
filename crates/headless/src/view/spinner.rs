//! The bottom line of a terminal: the time so far, and what is going on.

use std::time::Duration;

use tokio::time::Instant;

use super::lines::clip;

const FRAMES: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const FRAME_TIME: Duration = Duration::from_millis(100);
const ERASE_LINE: &str = "\r\x1b[K";
const ACTIVITY_LIMIT: usize = 400;

pub(super) struct Spinner {
    began: Instant,
    pub next_frame: Instant,
    frames_drawn: usize,
    is_on_screen: bool,
    /// The end of what is being streamed.
    activity: String,
}

impl Spinner {
    pub fn new() -> Self {
        let began = Instant::now();
        Self { began, next_frame: began + FRAME_TIME, frames_drawn: 0, is_on_screen: false, activity: String::new() }
    }

    pub fn hear(&mut self, delta: &str) {
        self.activity.push_str(&delta[delta.ceil_char_boundary(delta.len().saturating_sub(ACTIVITY_LIMIT))..]);
        self.activity.drain(..self.activity.ceil_char_boundary(self.activity.len().saturating_sub(ACTIVITY_LIMIT)));
    }

    pub fn forget(&mut self) {
        self.activity.clear();
    }

    pub fn draw(&mut self) -> String {
        let frame = FRAMES[self.frames_drawn % FRAMES.len()];
        (self.frames_drawn, self.is_on_screen, self.next_frame) =
            (self.frames_drawn + 1, true, Instant::now() + FRAME_TIME);
        let activity = text::render(&self.activity);
        let latest = activity.lines().map(str::trim).rfind(|line| !line.is_empty()).unwrap_or("Working");
        let line =
            format!("{frame} {}s  {}", self.began.elapsed().as_secs(), text::printable(latest).replace('\t', " "));
        // A line that wraps could not be erased.
        let size = rustix::termios::tcgetwinsize(rustix::stdio::stderr());
        let columns = size.map(|size| usize::from(size.ws_col)).ok().filter(|&columns| columns > 0).unwrap_or(80);
        format!("{ERASE_LINE}{}", clip(&line, columns - 1))
    }

    /// What to print before anything else is.
    pub fn erase(&mut self) -> &'static str {
        if std::mem::take(&mut self.is_on_screen) { ERASE_LINE } else { "" }
    }
}
