//! What the newest line of a block looks like.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};
use ratatui::style::Style;

use super::inline::Inline;
use crate::line::{DIM, Line, LineExt, PLAIN, line};

#[derive(Default)]
pub(super) struct Row {
    pub text: Line,
    /// The marks of the lists and quotes that it is in, and what stands for them where it wraps.
    pub first: Line,
    pub rest: Line,
    pub kind: Kind,
    /// The offset before which nothing bears on the lines to come.
    pub context: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Kind {
    #[default]
    Prose,
    Rule,
    Fence,
    Code,
}

/// The line starts at `from`, and ends the source.
pub(super) fn parse(style: Style, source: &str, from: usize) -> Row {
    let body = source[from..].trim();
    let body_start = source.len() - 1 - body.len();
    let (mut row, mut inline) = (Row::default(), Inline::new(style, source, from));
    let (mut depth, mut has_marker) = (0, false);
    for (event, range) in Parser::new_ext(source, Options::ENABLE_STRIKETHROUGH).into_offset_iter() {
        let written = source.get(range.clone()).unwrap_or_default().trim_start();
        let start = range.end - written.len();
        if depth == 0 && !matches!(event, Event::End(_)) || depth == 1 && event == Event::Start(Tag::Item) {
            row.context = source.get(..start).and_then(|before| before.rfind('\n')).map_or(0, |at| at + 1);
        }
        match &event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
        match &event {
            _ if range.end <= body_start => {}
            Event::Start(Tag::BlockQuote(_)) => row.indent("│ ", "│ "),
            Event::Start(Tag::Item) => {
                let word = written.split_whitespace().next().unwrap_or_default();
                let (marker, gap) = (if word.len() == 1 { "-" } else { word }, " ".repeat(word.len() + 1));
                has_marker |= start >= from;
                row.indent(&if start >= from { format!("{marker} ") } else { gap.clone() }, &gap);
            }
            Event::Start(Tag::CodeBlock(kind)) => {
                row.kind = Kind::Fence;
                if *kind == CodeBlockKind::Indented {
                    row.indent("    ", "    ");
                }
            }
            Event::Text(_) if row.kind == Kind::Fence => row.kind = Kind::Code,
            Event::Rule => row.kind = Kind::Rule,
            _ => {}
        }
        inline.take(&event, range);
    }
    row.text = inline.text;
    // These would change rows that have been shown: the underline of a heading, or a link's definition.
    if row.kind == Kind::Prose && row.text.spans.is_empty() && !has_marker {
        row.text = line(style, body.trim_start_matches(['>', ' ']));
        if body.len() > 2 && body.trim_matches('-').is_empty() {
            row.kind = Kind::Rule;
        }
    }
    row
}

impl Row {
    fn indent(&mut self, first: &str, rest: &str) {
        for (margin, mark) in [(&mut self.first, first), (&mut self.rest, rest)] {
            margin.push(if mark.trim().is_empty() { PLAIN } else { DIM }, mark);
        }
    }
}
