//! The three ways to show a run.

mod events;
mod human;
mod json;
mod lines;
mod mcp;
mod saved;
mod spinner;

use std::io;

use protocol::{Notification, ServerMessage, ThreadOpened};
use text::json_line;
use tokio::time::Instant;

use crate::Format;
use crate::console::Console;
use crate::tally::Tally;
pub(crate) use json::usage_fields;
pub(crate) use lines::{Lines, RED, clip};
pub(crate) use saved::{table, transcript};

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
        Format::Human(colour) => Box::new(human::Human::new(colour, client::screen::is_screen(&io::stderr()))),
        Format::Json => Box::new(json::Json::default()),
        Format::Events => Box::new(events::Events),
    }
}

pub(crate) fn for_log() -> Box<dyn View> {
    Box::new(human::Human::new(crate::Colour::Never, false))
}
