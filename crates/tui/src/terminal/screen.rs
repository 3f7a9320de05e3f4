//! Turns frames into the least that a terminal needs to be sent. Every move is relative, so it is never asked anything.

use std::fmt::Write;

use crate::app::Frame;
use crate::line::Line;

/// From the second column, since some terminals save the screen when it is erased from the top left corner.
const ERASE_FROM_ROW: &str = "\x1b[C\x1b[J\r\x1b[2K";

pub struct Screen {
    has_colour: bool,
    /// The live region as it stands: each row's codes and width.
    rows: Vec<(String, usize)>,
    /// Within the live region.
    cursor: (usize, usize),
    /// The terminal's columns, if they may have changed since the live region was drawn.
    resized_to: Option<usize>,
    is_on_alternate: bool,
}

impl Screen {
    pub fn new(has_colour: bool) -> Self {
        Self { has_colour, rows: Vec::new(), cursor: (0, 0), resized_to: None, is_on_alternate: false }
    }

    pub fn resize(&mut self, columns: usize) {
        self.resized_to = Some(columns.max(1));
    }

    pub fn paint(&mut self, frame: &Frame) -> String {
        let mut codes = String::new();
        let is_full = matches!(frame, Frame::Full(_));
        if std::mem::replace(&mut self.is_on_alternate, is_full) != is_full {
            codes += if is_full { "\x1b[?1049h" } else { "\x1b[?1049l" };
        }
        match frame {
            Frame::Inline { finished, live, cursor } => self.paint_inline(&mut codes, finished, live, *cursor),
            Frame::Full(rows) => {
                for (index, row) in rows.iter().enumerate() {
                    let _ = write!(codes, "\x1b[{}H\x1b[2K{}", index + 1, row.encode(self.has_colour));
                }
            }
        }
        // Shown at one go by the terminals that can.
        format!("\x1b[?2026h\x1b[?25l{codes}\x1b[?2026l")
    }

    /// Takes the live region away, and leaves the cursor where it began.
    pub fn clear(&mut self) -> String {
        let codes = self.paint(&Frame::Inline { finished: Vec::new(), live: Vec::new(), cursor: Some((0, 0)) });
        self.rows.clear();
        codes
    }

    fn paint_inline(&mut self, codes: &mut String, finished: &[Line], live: &[Line], cursor: Option<(usize, usize)>) {
        let mut rows: Vec<_> = live.iter().map(|row| (row.encode(self.has_colour), row.width())).collect();
        rows.resize(rows.len().max(1), Default::default());
        // Terminals wrap what they show anew when they narrow, which moves the top of the live region.
        if let Some(columns) = self.resized_to.take() {
            let above = self.rows.drain(..).take(self.cursor.0).map(|(_, width)| width.div_ceil(columns).max(1));
            self.cursor.0 = above.sum::<usize>() + self.cursor.1 / columns;
        }
        if !finished.is_empty() {
            self.go_to_row(codes, 0);
            codes.push_str(ERASE_FROM_ROW);
            finished.iter().for_each(|row| _ = write!(codes, "{}\r\n", row.encode(self.has_colour)));
            self.rows.clear();
        }
        // A row that this terminal draws wider than we reckon must not spill into the next.
        codes.push_str("\x1b[?7l");
        for (index, row) in rows.iter().enumerate() {
            let is_new_end = index + 1 == rows.len() && rows.len() != self.rows.len();
            if is_new_end || self.rows.get(index) != Some(row) {
                self.go_to_row(codes, index);
                codes.extend([if is_new_end { ERASE_FROM_ROW } else { "\x1b[2K" }, &row.0]);
            }
        }
        codes.push_str("\x1b[?7h");
        let (row, column) = cursor.unwrap_or((rows.len() - 1, 0));
        self.go_to_row(codes, row);
        if column > 0 {
            let _ = write!(codes, "\x1b[{column}C");
        }
        codes.push_str(if cursor.is_some() { "\x1b[?25h" } else { "" });
        (self.rows, self.cursor) = (rows, (row, column));
    }

    fn go_to_row(&mut self, codes: &mut String, row: usize) {
        codes.push('\r');
        match self.cursor.0.checked_sub(row) {
            Some(0) => {}
            Some(up) => _ = write!(codes, "\x1b[{up}A"),
            // Only a line feed scrolls at the bottom.
            None => codes.push_str(&"\n".repeat(row - self.cursor.0)),
        }
        self.cursor = (row, 0);
    }
}
