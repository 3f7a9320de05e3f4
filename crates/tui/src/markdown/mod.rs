//! Markdown that arrives in pieces. It is read a line at a time, so that a finished line never has to be drawn again.

mod inline;
mod table;

use std::mem::take;

use anstyle::Style;

use crate::line::{ACCENT, DIM, Line, PLAIN, line};

/// Beyond this, an unfinished line is let go, so that drawing it stays cheap.
const LONGEST_UNFINISHED: usize = 4096;

#[derive(Clone, Default)]
pub struct Markdown {
    style: Style,
    unfinished: String,
    /// The run of backticks or tildes that opened the present code block.
    fence: Option<String>,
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
                self.read(source.trim_end(), width, &mut rows);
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
        let body = source.trim_start();
        if let Some(fence) = &self.fence {
            if body.starts_with(fence) && body.chars().all(|character| fence.contains(character)) {
                self.fence = None;
            } else {
                // Left for the terminal to wrap, so that it is copied as one line.
                self.emit(vec![line(self.style.fg_color(ACCENT.get_fg_color()), source)], rows);
            }
            return;
        }
        if body.starts_with('|') {
            return self.table.push(body.into());
        }
        self.end_table(width, rows);
        self.fence = opening_fence(body);
        if body.is_empty() {
            self.owes_gap = self.has_begun;
        } else if self.fence.is_none() {
            self.emit(self.block(source.len() - body.len(), body, width.saturating_sub(2)), rows);
        }
    }

    fn block(&self, indent: usize, body: &str, width: usize) -> Vec<Line> {
        let margin = Line::default().padded(indent.min(width / 3));
        let (word, rest) = body.split_once(' ').unwrap_or((body, ""));
        let is_number = |digits: &str| (1..10).contains(&digits.len()) && digits.bytes().all(|it| it.is_ascii_digit());
        if ['-', '*', '_']
            .iter()
            .any(|mark| body.matches(*mark).count() > 2 && body.trim_matches([*mark, ' ']).is_empty())
        {
            vec![line(DIM, &"─".repeat(width.min(40)))]
        } else if word.len() <= 6 && word.bytes().all(|byte| byte == b'#') {
            let style = if word.len() == 1 { self.style.bold().underline() } else { self.style.bold() };
            inline::render(style, rest).wrapped(width, &margin, &margin)
        } else if let Some(quoted) = body.strip_prefix('>') {
            let bar = margin.and(DIM, "│ ");
            inline::render(self.style.italic(), quoted.trim_start()).wrapped(width, &bar, &bar)
        } else if matches!(word, "-" | "*" | "+") || word.strip_suffix(['.', ')']).is_some_and(is_number) {
            let mark = margin.and(DIM, if word.len() == 1 { "-" } else { word }).and(PLAIN, " ");
            inline::render(self.style, rest.trim_start()).wrapped(width, &mark, &Line::default().padded(mark.width()))
        } else {
            inline::render(self.style, body).wrapped(width, &margin, &margin)
        }
    }

    fn end_table(&mut self, width: usize, rows: &mut Vec<Line>) {
        let table = table::render(self.style, &take(&mut self.table), width.saturating_sub(2));
        self.emit(table, rows);
    }

    fn emit(&mut self, block: Vec<Line>, rows: &mut Vec<Line>) {
        for row in block {
            rows.extend(take(&mut self.owes_gap).then(Line::default));
            let mark = if std::mem::replace(&mut self.has_begun, true) { line(PLAIN, "  ") } else { line(DIM, "• ") };
            rows.push(mark.then(&row));
        }
    }
}

fn opening_fence(body: &str) -> Option<String> {
    let mark = body.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (fence, language) = body.split_at(body.len() - body.trim_start_matches(mark).len());
    (fence.len() >= 3 && !language.contains('`')).then(|| fence.into())
}
