//! Emphasis, code and links within a line. A mark that is never closed stays as it was written.

use anstyle::Style;

use crate::line::{ACCENT, DIM, Line, line};

/// The search for closing marks is quadratic, so longer lines stay as they are.
const LONGEST_LINE: usize = 8192;
const DEEPEST_NESTING: usize = 4;

pub(super) fn render(style: Style, text: &str) -> Line {
    if text.len() > LONGEST_LINE {
        return line(style, text);
    }
    let mut row = Line::default();
    add(&mut row, style, text, DEEPEST_NESTING);
    row
}

fn add(row: &mut Line, style: Style, text: &str, depth: usize) {
    let mut at = 0;
    while let Some(offset) = text[at..].find(['`', '*', '_', '~', '[', '\\']).filter(|_| depth > 0) {
        row.push(style, &text[at..at + offset]);
        at += offset;
        let (rest, mark) = (&text[at..], char::from(text.as_bytes()[at]));
        let run = if matches!(mark, '[' | '\\') { &rest[..1] } else { &rest[..run_length(rest, mark)] };
        let is_in_word = text[..at].ends_with(char::is_alphanumeric);
        let after = &rest[run.len()..];
        let taken = match mark {
            '\\' => after.get(..1).filter(|next| "\\`*_~[]|#<>".contains(next)).map(|next| {
                row.push(style, next);
                1
            }),
            '`' => closing(after, run, |_| true).map(|end| {
                row.push(style.fg_color(ACCENT.get_fg_color()), &after[..end]);
                end + run.len()
            }),
            '[' if is_in_word => None,
            '[' => link(after).map(|(label, target)| {
                add(row, style.underline(), label, depth - 1);
                if label.trim_matches('`') != target {
                    row.push(DIM, &format!(" ({target})"));
                }
                label.len() + target.len() + "]()".len()
            }),
            _ => emphasis(style, run, after, is_in_word).map(|(style, end)| {
                add(row, style, &after[..end], depth - 1);
                end + run.len()
            }),
        };
        if taken.is_none() {
            row.push(style, run);
        }
        at += run.len() + taken.unwrap_or(0);
    }
    row.push(style, &text[at..]);
}

fn emphasis(style: Style, run: &str, after: &str, is_in_word: bool) -> Option<(Style, usize)> {
    let style = match run {
        "*" | "_" => style.italic(),
        "**" => style.bold(),
        "***" => style.bold().italic(),
        "~~" => style.strikethrough(),
        // In a coding agent's words, `__init__` is a name.
        _ => return None,
    };
    // So are `snake_case` and `a*b*c`.
    let needs_edges = run.len() == 1;
    if after.starts_with(char::is_whitespace) || (needs_edges && is_in_word) {
        return None;
    }
    let can_close = |end: usize| {
        !(after[..end].ends_with(char::is_whitespace)
            || (needs_edges && after[end + run.len()..].starts_with(char::is_alphanumeric)))
    };
    Some((style, closing(after, run, can_close)?))
}

/// Where the same run of marks comes again.
fn closing(text: &str, run: &str, can_close: impl Fn(usize) -> bool) -> Option<usize> {
    let (mark, mut at) = (run.chars().next()?, 0);
    loop {
        at += text[at..].find(mark)?;
        let length = run_length(&text[at..], mark);
        if length == run.len() && can_close(at) {
            return Some(at);
        }
        at += length;
    }
}

fn run_length(text: &str, mark: char) -> usize {
    text.len() - text.trim_start_matches(mark).len()
}

fn link(text: &str) -> Option<(&str, &str)> {
    let (label, rest) = text.split_once(']')?;
    Some((label, rest.strip_prefix('(')?.split_once(')')?.0))
}
