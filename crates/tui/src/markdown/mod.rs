//! Markdown that arrives in pieces. Each line is parsed with the block that it is in, and is then never drawn again.

mod inline;
mod row;
mod table;

use std::mem::take;

use ratatui::style::Style;

use self::row::{Kind, Row};
use crate::line::{DIM, Line, LineExt, PLAIN, line, shown};

/// Beyond this, an unfinished line or block is let go, so that drawing it stays cheap.
const LONGEST_UNFINISHED: usize = 4096;

#[derive(Clone, Default)]
pub struct Markdown {
    style: Style,
    unfinished: String,
    /// The lines of the unfinished block that bear on the next.
    block: String,
    /// Rows wait for the table's end, which settles the widths of its columns.
    table: Vec<String>,
    has_begun: bool,
    owes_gap: bool,
}

impl Markdown {
    pub fn new(style: Style) -> Self {
        Self { style, ..Self::default() }
    }

    pub fn render(style: Style, text: &str, width: usize) -> Vec<Line> {
        let mut markdown = Self::new(style);
        let mut rows = markdown.push(text, width);
        rows.extend(markdown.finish(width));
        rows
    }

    /// Returns the rows that are now final.
    pub fn push(&mut self, text: &str, width: usize) -> Vec<Line> {
        let mut rows = Vec::new();
        for piece in text.split_inclusive('\n') {
            self.unfinished.push_str(piece);
            if piece.ends_with('\n') {
                let source = take(&mut self.unfinished);
                self.read(&source, width, &mut rows);
            } else if self.unfinished.len() > LONGEST_UNFINISHED {
                let rest =
                    self.unfinished.split_off(self.unfinished.rfind(' ').map_or(self.unfinished.len(), |at| at + 1));
                let source = std::mem::replace(&mut self.unfinished, rest);
                self.read(&source, width, &mut rows);
            }
        }
        rows
    }

    /// The rest, as it would be if the text ended here.
    pub fn finish(mut self, width: usize) -> Vec<Line> {
        let mut rows = if self.unfinished.is_empty() { Vec::new() } else { self.push("\n", width) };
        self.end_table(width, &mut rows);
        rows
    }

    fn read(&mut self, source: &str, width: usize, rows: &mut Vec<Line>) {
        let (source, from) = (shown(source.trim_end()), self.block.len());
        self.block.extend([source.trim_end(), "\n"]);
        let Row { text, first, rest, kind, context } = row::parse(self.style, &self.block, from);
        // What code says changes the meaning of no later line.
        if kind == Kind::Code {
            self.block.truncate(from);
        }
        self.block.drain(..context.min(self.block.len()));
        if kind == Kind::Prose && self.block.len() > LONGEST_UNFINISHED {
            self.block.clear();
        }
        let body = source.trim();
        if kind == Kind::Prose && body.starts_with('|') {
            return self.table.push(body.into());
        }
        self.end_table(width, rows);
        let room = width.saturating_sub(2);
        let [first, rest] = [first, rest].map(|margin| margin.clipped(room / 2));
        match kind {
            // Left for the terminal to wrap, so that it is copied as one line.
            Kind::Code => self.emit(vec![first.then(&text)], rows),
            _ if body.is_empty() => self.owes_gap = self.has_begun,
            Kind::Fence if first == rest => {}
            Kind::Rule => self.emit(vec![line(DIM, &"─".repeat(room.min(40)))], rows),
            Kind::Prose | Kind::Fence => self.emit(text.wrapped(room, &first, &rest), rows),
        }
    }

    fn end_table(&mut self, width: usize, rows: &mut Vec<Line>) {
        if !self.table.is_empty() {
            let table = table::render(self.style, &take(&mut self.table), width.saturating_sub(2));
            self.emit(table, rows);
        }
    }

    fn emit(&mut self, block: Vec<Line>, rows: &mut Vec<Line>) {
        for row in block {
            rows.extend(take(&mut self.owes_gap).then(Line::default));
            let mark = if std::mem::replace(&mut self.has_begun, true) { line(PLAIN, "  ") } else { line(DIM, "• ") };
            rows.push(mark.then(&row));
        }
    }
}
