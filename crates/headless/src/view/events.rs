//! `--events`: the protocol's own stream.

use protocol::ServerMessage;

use super::{Lines, View, json_line};
use crate::console::Console;

pub(super) struct Events;

impl View for Events {
    fn overhear(&mut self, console: &mut Console, message: &ServerMessage) {
        // A reply means nothing without its request, which the reader never saw.
        if matches!(message, ServerMessage::Response(_)) {
            return;
        }
        match serde_json::to_string(message) {
            Ok(json) => console.out(json_line(json)),
            Err(error) => console.err(Lines::default().warning(&format!("an event is left out: {error}")).take()),
        }
    }
}
