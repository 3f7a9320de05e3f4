//! Lines for stderr. Whatever text goes in comes out as text, to a terminal and to a CI runner alike.

use std::fmt::Write;
use std::mem;

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthChar;

use crate::tally::Tally;

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const CYAN: Style = AnsiColor::Cyan.on_default();
pub(super) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const RED: Style = AnsiColor::Red.on_default();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default();

const LONGEST_QUOTED_LINE: usize = 500;
/// GitHub, Azure and TeamCity obey these anywhere in a line.
const CI_COMMANDS: [(&str, &str); 3] = [("##[", "# #["), ("##vso[", "# #vso["), ("##teamcity[", "# #teamcity[")];

#[derive(Default)]
pub(crate) struct Lines {
    text: String,
    has_colour: bool,
}

impl Lines {
    pub fn new(has_colour: bool) -> Self {
        Self { text: String::new(), has_colour }
    }

    pub fn take(&mut self) -> String {
        mem::take(&mut self.text)
    }

    /// The label starts the first line, and the others are indented.
    pub fn add(&mut self, style: Style, label: &str, text: &str) -> &mut Self {
        for (index, line) in text::printable(text.trim_matches(['\n', '\r'])).lines().enumerate() {
            self.push(style, if index == 0 || label.is_empty() { label } else { "  " }, line);
        }
        self
    }

    /// Both ends of a text, in about `limit` lines, each behind a gutter so that none passes for one of ours.
    pub fn quote(&mut self, gutter: &str, text: &str, limit: usize, style: impl Fn(&str) -> Style) -> &mut Self {
        let head = limit / 3;
        let omitted = text.lines().count().checked_sub(limit).filter(|&count| count > 1).unwrap_or(0);
        for (index, line) in text.lines().enumerate() {
            if !(head..head + omitted).contains(&index) {
                self.push(style(line), gutter, &text::printable(&clip(line, LONGEST_QUOTED_LINE)));
            } else if index == head {
                self.push(DIM, gutter, &format!("… {omitted} more lines"));
            }
        }
        self
    }

    pub fn warning(&mut self, message: &str) -> &mut Self {
        self.add(YELLOW, "warning: ", message)
    }

    pub fn failure(&mut self, tally: &Tally) -> &mut Self {
        self.add(RED, "ERROR: ", &tally.failure.as_ref().map(ToString::to_string).unwrap_or_default())
    }

    pub fn refusals(&mut self, tally: &Tally) -> &mut Self {
        self.add(YELLOW, "", &tally.refusal_line().unwrap_or_default())
    }

    fn push(&mut self, style: Style, label: &str, line: &str) {
        let mut line = format!("{label}{line}");
        // GitHub obeys this one only at the start, where it skips spaces.
        if line.trim_start().starts_with("::") {
            line = line.replacen("::", ": :", 1);
        }
        for (command, defused) in CI_COMMANDS {
            if line.contains(command) {
                line = line.replace(command, defused);
            }
        }
        let style = if self.has_colour { style } else { PLAIN };
        let _ = writeln!(self.text, "{style}{line}{style:#}");
    }
}

/// The start of a line, within this many columns.
pub(crate) fn clip(line: &str, columns: usize) -> String {
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(1).max(1);
        used < columns
    };
    let start: String = line.chars().take_while(fits).collect();
    if start.len() < line.len() { start + "…" } else { start }
}
