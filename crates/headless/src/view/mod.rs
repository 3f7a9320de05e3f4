//! The three ways to show a run.

mod events;
mod human;
mod json;
mod lines;
mod spinner;

use std::fmt::Write;

use protocol::{Notification, ServerMessage, ThreadOpened};
use tokio::time::Instant;

use crate::Format;
use crate::console::Console;
use crate::tally::Tally;
use lines::Lines;

pub(crate) trait View {
    fn open(&mut self, _: &mut Console, _: &ThreadOpened) {}

    /// Every message, whomever it concerns.
    fn overhear(&mut self, _: &mut Console, _: &ServerMessage) {}

    /// An event of this run's own thread and turn.
    fn show(&mut self, _: &mut Console, _: &Notification) {}

    fn next_frame(&self) -> Option<Instant> {
        None
    }

    fn animate(&mut self, _: &mut Console) {}

    /// The result, on stdout. It is called once if a turn has started, and otherwise not at all.
    fn conclude(&mut self, _: &mut Console, _: &Tally) {}

    /// The last lines on stderr.
    fn sign_off(&mut self, console: &mut Console, tally: &Tally) {
        console.err(Lines::default().failure(tally).refusals(tally).take());
    }
}

pub(crate) fn new(format: Format) -> Box<dyn View> {
    match format {
        Format::Human(colour) => Box::new(human::Human::new(colour)),
        Format::Json => Box::new(json::Json::default()),
        Format::Events => Box::new(events::Events),
    }
}

/// Escapes what JSON allows in a string, but some reader takes for a line end, or some terminal for a command.
fn json_line(mut json: String) -> String {
    let is_risky = |character| matches!(character, '\u{80}'..='\u{9f}' | '\u{2028}' | '\u{2029}');
    if !json.is_ascii() && json.contains(is_risky) {
        for character in std::mem::take(&mut json).chars() {
            if is_risky(character) {
                let _ = write!(json, "\\u{:04x}", u32::from(character));
            } else {
                json.push(character);
            }
        }
    }
    json + "\n"
}
