//! Styled text, and its layout. All that reaches the terminal passes through [`LineExt::push`], which disarms it.

use crossterm::style::ContentStyle;
use ratatui::backend::IntoCrossterm;
use ratatui::style::Style;
use ratatui::text::Span;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

// Only the terminal's own palette and no backgrounds, so that light and dark themes both work.
pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dim();
pub const ACCENT: Style = Style::new().cyan();
pub const GOOD: Style = Style::new().green();
pub const BAD: Style = Style::new().red();
pub const NOTICE: Style = Style::new().magenta();

pub type Line = ratatui::text::Line<'static>;

/// Text as it will be shown.
pub fn shown(text: &str) -> String {
    text::printable(text).replace('\t', "    ")
}

pub fn line(style: Style, text: &str) -> Line {
    Line::default().and(style, text)
}

/// `1 file`, `2 files`.
/// Ratatui wraps only as it draws, and with no hanging indent. Rows for the scrollback are needed before that.
pub trait LineExt {
    fn push(&mut self, style: Style, text: &str);
    fn and(self, style: Style, text: &str) -> Line;
    fn then(self, more: &Line) -> Line;
    /// With this style where it had none.
    fn over(&self, base: Style) -> Line;
    fn padded(self, width: usize) -> Line;
    /// One row, with an ellipsis for what does not fit.
    fn clipped(&self, width: usize) -> Line;
    /// Rows that are broken between words. The first starts with `first`, and the others with `rest`.
    fn wrapped(&self, width: usize, first: &Line, rest: &Line) -> Vec<Line>;
    /// Rows that are broken at the edge, and lose no space.
    fn folded(&self, width: usize, first: &Line, rest: &Line) -> Vec<Line>;
    /// Wrapped behind a mark, and indented by as much.
    fn marked(&self, width: usize, style: Style, mark: &str) -> Vec<Line>;
    fn encode(&self, has_colour: bool) -> String;
}

impl LineExt for Line {
    fn push(&mut self, style: Style, text: &str) {
        push_shown(self, style, &shown(text));
    }

    fn and(mut self, style: Style, text: &str) -> Line {
        self.push(style, text);
        self
    }

    fn then(mut self, more: &Line) -> Line {
        more.iter().for_each(|span| push_shown(&mut self, span.style, &span.content));
        self
    }

    fn over(&self, base: Style) -> Line {
        self.iter().cloned().map(|span| if span.style == PLAIN { span.style(base) } else { span }).collect()
    }

    fn padded(self, width: usize) -> Line {
        let gap = " ".repeat(width.saturating_sub(self.width()));
        self.and(PLAIN, &gap)
    }

    fn clipped(&self, width: usize) -> Line {
        let is_whole = graphemes(self).map(|(_, grapheme)| grapheme.width()).sum::<usize>() <= width;
        let (mut row, mut used) = (Line::default(), 0);
        for (style, grapheme) in graphemes(self) {
            used += grapheme.width();
            if grapheme == "\n" || (!is_whole && used >= width) {
                return row.and(style, "…");
            }
            push_shown(&mut row, style, grapheme);
        }
        row
    }

    fn wrapped(&self, width: usize, first: &Line, rest: &Line) -> Vec<Line> {
        rows(self, width, first, rest, true)
    }

    fn folded(&self, width: usize, first: &Line, rest: &Line) -> Vec<Line> {
        rows(self, width, first, rest, false)
    }

    fn marked(&self, width: usize, style: Style, mark: &str) -> Vec<Line> {
        self.wrapped(width, &line(style, mark), &Line::default().padded(mark.width()))
    }

    fn encode(&self, has_colour: bool) -> String {
        let encode = |span: &Span| {
            let style: ContentStyle = Style { fg: span.style.fg.filter(|_| has_colour), ..span.style }.into_crossterm();
            style.apply(span.content.replace(char::is_control, " ")).to_string()
        };
        self.iter().map(encode).collect()
    }
}

fn rows(text: &Line, width: usize, first: &Line, rest: &Line, by_word: bool) -> Vec<Line> {
    let cells: Vec<_> = graphemes(text).collect();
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
            left[..end].iter().for_each(|(style, grapheme)| push_shown(&mut row, *style, grapheme));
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

fn graphemes(text: &Line) -> impl Iterator<Item = (Style, &str)> {
    text.spans.iter().flat_map(|span| span.content.graphemes(true).map(|grapheme| (span.style, grapheme)))
}

fn push_shown(row: &mut Line, style: Style, text: &str) {
    match row.spans.last_mut() {
        Some(last) if last.style == style => last.content.to_mut().push_str(text),
        _ if text.is_empty() => {}
        _ => row.push_span(Span::styled(text.to_owned(), style)),
    }
}
