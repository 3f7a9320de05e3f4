//! The whole output of commands, one at a time, on a screen of its own.

use unicode_width::UnicodeWidthChar;

use crate::key::Key;
use crate::line::{BOLD, DIM, Line, LineExt, PLAIN, line, shown};

pub struct Page {
    pub script: String,
    pub output: String,
}

#[derive(Default)]
pub struct Pager {
    pages: Vec<Page>,
    page: usize,
    text: String,
    script_length: usize,
    /// Where each row starts in `text`, at the width that it was laid out for.
    starts: Vec<usize>,
    width: usize,
    top: usize,
}

impl Pager {
    /// Opens the last page.
    pub fn new(pages: Vec<Page>) -> Option<Self> {
        let last = pages.len().checked_sub(1)?;
        let mut pager = Self { pages, ..Self::default() };
        pager.turn_to(last);
        Some(pager)
    }

    /// Returns whether it stays open.
    pub fn press(&mut self, key: Key, height: usize) -> bool {
        let screenful = height.saturating_sub(2).max(1);
        match key {
            Key::Escape | Key::Char('q') | Key::Ctrl('c' | 'o') => return false,
            Key::Up | Key::Char('k') => self.top = self.top.saturating_sub(1),
            Key::Down | Key::Enter | Key::Char('j') => self.top = self.top.saturating_add(1),
            Key::PageUp | Key::Char('b') => self.top = self.top.saturating_sub(screenful),
            Key::PageDown | Key::Char(' ') => self.top = self.top.saturating_add(screenful),
            Key::Home | Key::Char('g') => self.top = 0,
            Key::End | Key::Char('G') => self.top = self.starts.len(),
            Key::Left if self.page > 0 => self.turn_to(self.page - 1),
            Key::Right => self.turn_to(self.page + 1),
            _ => {}
        }
        true
    }

    pub fn rows(&mut self, width: usize, height: usize) -> Vec<Line> {
        if self.width != width {
            self.lay_out(width);
        }
        let room = height.saturating_sub(1);
        self.top = self.top.min(self.starts.len().saturating_sub(room));
        let row = |index: usize| {
            let Some(&start) = self.starts.get(index) else { return Line::default() };
            let end = self.starts.get(index + 1).copied().unwrap_or(self.text.len());
            line(if start < self.script_length { BOLD } else { PLAIN }, self.text[start..end].trim_end_matches('\n'))
        };
        let seen = (self.top + room).min(self.starts.len()) * 100 / self.starts.len().max(1);
        let place = line(PLAIN.reversed(), &format!(" {}/{} · {seen}% ", self.page + 1, self.pages.len()));
        let foot = place.and(DIM, " q closes · ↑↓ scroll · ←→ other commands").clipped(width);
        (self.top..self.top + room).map(row).chain([foot]).collect()
    }

    fn turn_to(&mut self, page: usize) {
        let Some(Page { script, output }) = self.pages.get(page) else { return };
        self.text = shown(&format!("$ {script}\n"));
        self.script_length = self.text.len();
        self.text += &shown(&text::render(output));
        (self.page, self.top, self.width) = (page, 0, 0);
    }

    fn lay_out(&mut self, width: usize) {
        let (mut used, mut is_new_line) = (0, true);
        self.starts.clear();
        for (at, character) in self.text.char_indices() {
            let columns = character.width().unwrap_or(0);
            if is_new_line || used + columns > width {
                self.starts.push(at);
                used = 0;
            }
            (used, is_new_line) = (used + columns, character == '\n');
        }
        self.width = width;
    }
}
