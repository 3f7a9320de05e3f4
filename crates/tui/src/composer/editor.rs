//! Text with a cursor, and readline's keys.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::key::Key;

const UNDO_STEPS: usize = 50;

#[derive(Default)]
pub struct Editor {
    text: String,
    cursor: usize,
    killed: String,
    earlier: Vec<(String, usize)>,
}

impl Editor {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn cursor(&self) -> usize {
        self.cursor
    }

    pub fn move_to(&mut self, cursor: usize) {
        self.cursor = self.text.floor_char_boundary(cursor);
    }

    /// Returns what was there.
    pub fn set(&mut self, text: &str) -> String {
        self.replace(0..self.text.len(), text)
    }

    pub fn insert(&mut self, text: &str) {
        self.replace(self.cursor..self.cursor, text);
    }

    pub fn replace(&mut self, range: Range<usize>, text: &str) -> String {
        // A word is undone as a whole.
        if !(range.is_empty() && text.chars().count() == 1 && text.starts_with(char::is_alphanumeric)) {
            self.earlier.drain(..self.earlier.len().saturating_sub(UNDO_STEPS));
            self.earlier.push((self.text.clone(), self.cursor));
        }
        let old = self.text[range.clone()].to_owned();
        self.cursor = range.start + text.len();
        self.text.replace_range(range, text);
        old
    }

    pub fn press(&mut self, key: Key) {
        let (before, after) = self.text.split_at(self.cursor);
        let at = self.cursor;
        let previous = at - before.graphemes(true).next_back().map_or(0, str::len);
        let next = at + after.graphemes(true).next().map_or(0, str::len);
        let line_start = before.rfind('\n').map_or(0, |end| end + 1);
        let line_end = at + after.find('\n').unwrap_or(after.len());
        let is_gap = |character: char| !character.is_alphanumeric();
        let word_start = before.trim_end_matches(is_gap).trim_end_matches(char::is_alphanumeric).len();
        let word_end =
            self.text.len() - after.trim_start_matches(is_gap).trim_start_matches(char::is_alphanumeric).len();
        let field_start = before.trim_end().trim_end_matches(|it: char| !it.is_whitespace()).len();
        match key {
            Key::Char(character) => self.insert(character.encode_utf8(&mut [0; 4])),
            Key::NewLine => self.insert("\n"),
            Key::Left | Key::Ctrl('b') => self.cursor = previous,
            Key::Right | Key::Ctrl('f') => self.cursor = next,
            Key::Home | Key::Ctrl('a') => self.cursor = line_start,
            Key::End | Key::Ctrl('e') => self.cursor = line_end,
            Key::Alt('b') => self.cursor = word_start,
            Key::Alt('f') => self.cursor = word_end,
            Key::Backspace => _ = self.replace(previous..at, ""),
            Key::Delete | Key::Ctrl('d') => _ = self.replace(at..next, ""),
            Key::Ctrl('u') => self.kill(line_start.min(previous)..at),
            Key::Ctrl('k') => self.kill(at..line_end.max(next)),
            Key::Ctrl('w') => self.kill(field_start..at),
            Key::Alt('\x7f') => self.kill(word_start..at),
            Key::Alt('d') => self.kill(at..word_end),
            Key::Ctrl('y') => self.insert(&self.killed.clone()),
            Key::Ctrl('_') => (self.text, self.cursor) = self.earlier.pop().unwrap_or_default(),
            _ => {}
        }
    }

    fn kill(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.killed = self.replace(range, "");
        }
    }
}
