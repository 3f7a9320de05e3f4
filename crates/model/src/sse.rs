//! Server-sent events, read as leniently as their standard asks: what is not understood is skipped.

use std::mem::take;

#[derive(Default)]
pub(crate) struct Decoder {
    line: Vec<u8>,
    after_return: bool,
    data: String,
    is_ping: bool,
}

impl Decoder {
    /// The data of each event that these bytes complete, unless it is a mere keep-alive.
    pub(crate) fn feed(&mut self, bytes: &[u8]) -> Vec<String> {
        let mut events = Vec::new();
        for &byte in bytes {
            match byte {
                b'\n' if self.after_return => {}
                b'\n' | b'\r' => events.extend(self.end_line()),
                _ => self.line.push(byte),
            }
            self.after_return = byte == b'\r';
        }
        events
    }

    /// The size of the event that is not yet complete.
    pub(crate) fn pending(&self) -> usize {
        self.data.len() + self.line.len()
    }

    fn end_line(&mut self) -> Option<String> {
        if self.line.is_empty() {
            let (data, is_ping) = (take(&mut self.data), take(&mut self.is_ping));
            return (!is_ping && !data.trim().is_empty()).then(|| data.trim().to_owned());
        }
        match String::from_utf8_lossy(&self.line).trim_start_matches('\u{feff}').split_once(':') {
            Some(("data", data)) => self.data.extend([data, "\n"]),
            Some(("event", name)) => self.is_ping = name.trim() == "ping",
            _ => {}
        }
        self.line.clear();
        None
    }
}
