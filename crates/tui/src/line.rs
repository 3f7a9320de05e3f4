//! Styled text, and its layout. All that reaches the terminal passes through [`Line::push`], which disarms it.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

// Only the terminal's own palette and no backgrounds, so that light and dark themes both work.
pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const ACCENT: Style = AnsiColor::Cyan.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const NOTICE: Style = AnsiColor::Magenta.on_default();

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    spans: Vec<(Style, String)>,
}

/// Text as it will be shown.
pub fn shown(text: &str) -> String {
    text::printable(text).replace('\t', "    ")
}

pub fn line(style: Style, text: &str) -> Line {
    Line::default().and(style, text)
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

impl Line {
    pub fn push(&mut self, style: Style, text: &str) {
        self.push_shown(style, &shown(text));
    }

    pub fn and(mut self, style: Style, text: &str) -> Self {
        self.push(style, text);
        self
    }

    pub fn then(mut self, more: &Self) -> Self {
        more.spans.iter().for_each(|(style, text)| self.push_shown(*style, text));
        self
    }

    /// With this style where it had none.
    pub fn over(&self, base: Style) -> Self {
        let restyle = |(style, text): &(Style, String)| (if *style == PLAIN { base } else { *style }, text.clone());
        Self { spans: self.spans.iter().map(restyle).collect() }
    }

    pub fn width(&self) -> usize {
        self.graphemes().map(|(_, grapheme)| grapheme.width()).sum()
    }

    pub fn padded(self, width: usize) -> Self {
        let gap = " ".repeat(width.saturating_sub(self.width()));
        self.and(PLAIN, &gap)
    }

    /// One row, with an ellipsis for what does not fit.
    pub fn clipped(&self, width: usize) -> Self {
        let is_whole = self.width() <= width;
        let (mut row, mut used) = (Self::default(), 0);
        for (style, grapheme) in self.graphemes() {
            used += grapheme.width();
            if grapheme == "\n" || (!is_whole && used >= width) {
                return row.and(style, "…");
            }
            row.push_shown(style, grapheme);
        }
        row
    }

    /// Rows that are broken between words. The first starts with `first`, and the others with `rest`.
    pub fn wrapped(&self, width: usize, first: &Self, rest: &Self) -> Vec<Self> {
        self.rows(width, first, rest, true)
    }

    /// Rows that are broken at the edge, and lose no space.
    pub fn folded(&self, width: usize, first: &Self, rest: &Self) -> Vec<Self> {
        self.rows(width, first, rest, false)
    }

    /// Wrapped behind a mark, and indented by as much.
    pub fn marked(&self, width: usize, style: Style, mark: &str) -> Vec<Self> {
        self.wrapped(width, &line(style, mark), &Self::default().padded(mark.width()))
    }

    pub fn encode(&self, has_colour: bool) -> String {
        let mut codes = String::new();
        for (style, text) in &self.spans {
            let style = if has_colour { *style } else { style.fg_color(None) };
            let _ = write!(codes, "{style}{}{style:#}", text.replace('\n', " "));
        }
        codes
    }

    fn rows(&self, width: usize, first: &Self, rest: &Self, by_word: bool) -> Vec<Self> {
        let cells: Vec<_> = self.graphemes().collect();
        let mut rows = Vec::new();
        for mut left in cells.split(|(_, grapheme)| *grapheme == "\n") {
            loop {
                let mut row = if rows.is_empty() { first.clone() } else { rest.clone() };
                let mut used = row.width();
                let fitting = left.iter().take_while(|(_, grapheme)| {
                    used += grapheme.width();
                    used <= width
                });
                let mut end = fitting.count().max(1).min(left.len());
                if by_word && end < left.len() {
                    // Scripts with wide characters put no spaces between words.
                    let is_gap = |at: &usize| left[*at].1 == " " || left[*at].1.width() > 1;
                    end = (1..=end).rev().find(is_gap).unwrap_or(end);
                }
                left[..end].iter().for_each(|(style, grapheme)| row.push_shown(*style, grapheme));
                rows.push(row);
                end += left[end..].iter().take_while(|(_, grapheme)| by_word && *grapheme == " ").count();
                left = &left[end..];
                if left.is_empty() {
                    break;
                }
            }
        }
        rows
    }

    fn graphemes(&self) -> impl Iterator<Item = (Style, &str)> {
        self.spans.iter().flat_map(|(style, text)| text.graphemes(true).map(|grapheme| (*style, grapheme)))
    }

    fn push_shown(&mut self, style: Style, text: &str) {
        match self.spans.last_mut() {
            Some((last, span)) if *last == style => span.push_str(text),
            _ if text.is_empty() => {}
            _ => self.spans.push((style, text.into())),
        }
    }
}
