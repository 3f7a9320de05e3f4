//! Draws frames into buffers, and sends the terminal what has changed.
//!
//! Ratatui's own viewports must know their place on the screen, and only asking the terminal would tell. That can
//! stall, so the live region is reached by relative moves.

use std::io;
use std::mem::{replace, take};

use crossterm::cursor::{Hide, MoveRight, MoveUp, Show};
use crossterm::queue;
use crossterm::style::Print;
use crossterm::terminal::{
    BeginSynchronizedUpdate, Clear, ClearType, DisableLineWrap, EnableLineWrap, EndSynchronizedUpdate,
    EnterAlternateScreen, LeaveAlternateScreen,
};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::widgets::Widget;

use crate::app::Frame;
use crate::line::{Line, LineExt};

type Codes = Vec<u8>;

pub struct Screen {
    has_colour: bool,
    columns: usize,
    /// The live region as it stands, and the width of each of its rows.
    live: Buffer,
    widths: Vec<usize>,
    /// Within the live region.
    cursor: (usize, usize),
    /// Whether the columns may have changed since the live region was drawn.
    is_resized: bool,
    /// The alternate screen, while it is on show.
    full: Option<Buffer>,
}

impl Screen {
    pub fn new(has_colour: bool, columns: usize) -> Self {
        let live = Buffer::default();
        Self { has_colour, columns, live, widths: Vec::new(), cursor: (0, 0), is_resized: false, full: None }
    }

    pub fn resize(&mut self, columns: usize) {
        (self.columns, self.is_resized) = (columns.max(1), true);
        self.full.iter_mut().for_each(|full| *full = Buffer::default());
    }

    pub fn paint(&mut self, out: &mut Codes, frame: &Frame) -> io::Result<()> {
        queue!(out, BeginSynchronizedUpdate, Hide)?;
        match frame {
            Frame::Full(rows) => self.paint_full(out, rows)?,
            Frame::Inline { finished, live, cursor } => {
                if self.full.take().is_some() {
                    queue!(out, LeaveAlternateScreen)?;
                }
                self.paint_finished(out, finished)?;
                self.paint_live(out, live, *cursor)?;
            }
        }
        queue!(out, EndSynchronizedUpdate)
    }

    /// Takes the live region away, and leaves the cursor where it began.
    pub fn clear(&mut self, out: &mut Codes) -> io::Result<()> {
        self.paint(out, &Frame::Inline { finished: Vec::new(), live: Vec::new(), cursor: Some((0, 0)) })?;
        self.widths.clear();
        Ok(())
    }

    fn draw(&self, rows: &[Line]) -> Buffer {
        let area = Rect::new(0, 0, cells(self.columns), cells(rows.len()));
        let mut buffer = Buffer::empty(area);
        rows.iter().zip(area.rows()).for_each(|(row, area)| row.render(area, &mut buffer));
        buffer
    }

    fn paint_full(&mut self, out: &mut Codes, rows: &[Line]) -> io::Result<()> {
        if self.full.is_none() {
            queue!(out, EnterAlternateScreen)?;
        }
        let next = self.draw(rows);
        let shown = match self.full.take().filter(|shown| shown.area == next.area) {
            Some(shown) => shown,
            None => queue!(out, Clear(ClearType::All)).map(|()| Buffer::empty(next.area))?,
        };
        CrosstermBackend::new(out).draw(shown.diff_iter(self.full.insert(next)))
    }

    /// These pass through no buffer, so that the terminal wraps a long row itself, and copies it as one.
    fn paint_finished(&mut self, out: &mut Codes, rows: &[Line]) -> io::Result<()> {
        // Terminals wrap what they show anew when they narrow, which moves the top of the live region.
        if take(&mut self.is_resized) {
            let above = self.widths.drain(..).take(self.cursor.0).map(|width| width.div_ceil(self.columns).max(1));
            self.cursor.0 = above.sum::<usize>() + self.cursor.1 / self.columns;
        }
        if !rows.is_empty() {
            self.go_to_row(out, 0)?;
            erase_from_row(out)?;
            self.widths.clear();
        }
        rows.iter().try_for_each(|row| queue!(out, Print(row.encode(self.has_colour)), Print("\r\n")))
    }

    fn paint_live(&mut self, out: &mut Codes, rows: &[Line], cursor: Option<(usize, usize)>) -> io::Result<()> {
        let blank = [Line::default()];
        let rows = if rows.is_empty() { &blank[..] } else { rows };
        let next = self.draw(rows);
        let shown = replace(&mut self.live, next);
        let widths = replace(&mut self.widths, rows.iter().map(Line::width).collect());
        let mut is_stale: Vec<_> = (0..rows.len()).map(|row| widths.get(row) != self.widths.get(row)).collect();
        if shown.area.width == self.live.area.width {
            shown.diff_iter(&self.live).for_each(|(_, row, _)| is_stale[usize::from(row)] = true);
        }
        // Terminals disagree on the width of some emoji, so a row is sent whole, and must not spill into the next.
        queue!(out, DisableLineWrap)?;
        for (index, row) in rows.iter().enumerate() {
            let is_new_end = index + 1 == rows.len() && rows.len() != widths.len();
            if is_new_end || is_stale[index] {
                self.go_to_row(out, index)?;
                if is_new_end {
                    erase_from_row(out)?;
                } else {
                    queue!(out, Clear(ClearType::CurrentLine))?;
                }
                queue!(out, Print(row.encode(self.has_colour)))?;
            }
        }
        queue!(out, EnableLineWrap)?;
        let (row, column) = cursor.unwrap_or((rows.len() - 1, 0));
        self.go_to_row(out, row)?;
        if column > 0 {
            queue!(out, MoveRight(cells(column)))?;
        }
        self.cursor = (row, column);
        cursor.map_or(Ok(()), |_| queue!(out, Show))
    }

    fn go_to_row(&mut self, out: &mut Codes, row: usize) -> io::Result<()> {
        let (from, _) = replace(&mut self.cursor, (row, 0));
        if row < from {
            queue!(out, Print('\r'), MoveUp(cells(from - row)))
        } else {
            // Only a line feed scrolls at the bottom.
            queue!(out, Print('\r'), Print("\n".repeat(row - from)))
        }
    }
}

/// From the second column, since some terminals save the screen when it is erased from the top left corner.
fn erase_from_row(out: &mut Codes) -> io::Result<()> {
    queue!(out, MoveRight(1), Clear(ClearType::FromCursorDown), Print('\r'), Clear(ClearType::CurrentLine))
}

fn cells(count: usize) -> u16 {
    count.try_into().unwrap_or(u16::MAX)
}
