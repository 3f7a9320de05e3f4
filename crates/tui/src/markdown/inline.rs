//! Emphasis, code and links.

use std::ops::Range;

use pulldown_cmark::{Event, Tag};
use ratatui::style::Style;

use crate::line::{ACCENT, DIM, Line, LineExt};

/// Gathers the text of the events that it is given.
pub(super) struct Inline<'a> {
    pub text: Line,
    source: &'a str,
    /// What comes before this offset has been shown, and only sets the style.
    from: usize,
    style: Style,
    /// For each tag that is open, the style outside it, and the style and text that close it.
    open: Vec<(Style, Style, String)>,
}

impl<'a> Inline<'a> {
    pub fn new(style: Style, source: &'a str, from: usize) -> Self {
        Self { text: Line::default(), source, from, style, open: Vec::new() }
    }

    pub fn take(&mut self, event: &Event, range: Range<usize>) {
        match event {
            Event::Start(tag) => self.start(tag, range),
            Event::End(_) => {
                let Some((outer, style, closing)) = self.open.pop() else { return };
                self.style = outer;
                if range.end > self.from {
                    self.text.push(style, &closing);
                }
            }
            Event::Code(code) => self.add(self.style.patch(ACCENT), code, range),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.add(self.style, text, range),
            _ => {}
        }
    }

    fn add(&mut self, style: Style, text: &str, range: Range<usize>) {
        let text = if range.start < self.from { self.source.get(self.from..range.end) } else { Some(text) };
        self.text.push(style, text.unwrap_or_default().trim_end_matches('\n'));
    }

    fn start(&mut self, tag: &Tag, range: Range<usize>) {
        let (outer, written) = (self.style, self.source.get(range.clone()).unwrap_or_default());
        let is_in_word = self.source.get(..range.start).is_some_and(|before| before.ends_with(char::is_alphanumeric));
        // In a coding agent's words, `__init__`, `a*b*c`, `~/a~` and `calls[0](x)` are names, and keep their marks.
        let marks = match tag {
            Tag::Strong if written.starts_with('_') => Some(("__", "__")),
            Tag::Emphasis if is_in_word && written.starts_with('*') => Some(("*", "*")),
            Tag::Strikethrough if !written.starts_with("~~") => Some(("~", "~")),
            Tag::Link { .. } if is_in_word && written.starts_with('[') => {
                written.rfind("](").map(|at| ("[", &written[at..]))
            }
            _ => None,
        };
        if let Some((opening, closing)) = marks {
            self.add(outer, opening, range.start..range.start);
            return self.open.push((outer, outer, closing.into()));
        }
        let mut closing = String::new();
        self.style = match tag {
            Tag::Heading { level, .. } if *level as u8 == 1 => outer.bold().underlined(),
            Tag::Heading { .. } | Tag::Strong | Tag::TableHead => outer.bold(),
            Tag::Emphasis | Tag::BlockQuote(_) => outer.italic(),
            Tag::Strikethrough => outer.crossed_out(),
            Tag::CodeBlock(_) => outer.patch(ACCENT),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                let label = written.split_once("](").map(|(label, _)| label.trim_matches(['[', '`']));
                if !written.starts_with('<') && label != Some(&**dest_url) {
                    closing = format!(" ({dest_url})");
                }
                outer.underlined()
            }
            _ => outer,
        };
        self.open.push((outer, DIM, closing));
    }
}
