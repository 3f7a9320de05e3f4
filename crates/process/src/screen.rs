//! A terminal's output as it would look: lines while a program prints them, and the screen while it paints one.

use std::ops::Range;

use avt::ansi::Function;
use executor::{COLUMNS, ROWS};

#[derive(Default)]
pub(crate) struct Screen {
    /// Kept from one look to the next, because a program repaints only what has changed.
    painted: Option<(avt::Parser, avt::Terminal)>,
    is_alternate: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    EnterAlternate,
    LeaveAlternate,
    /// The cursor goes to a row and column, which means nothing without a screen.
    Jump,
}

impl Screen {
    /// Takes the output since the last look.
    pub(crate) fn render(&mut self, mut output: &str) -> String {
        let mut shown = String::new();
        while !output.is_empty() {
            let awaited = if self.is_alternate { Mark::LeaveAlternate } else { Mark::EnterAlternate };
            let switch = marks(output).find(|(mark, _)| *mark == awaited).map(|(_, at)| at);
            let part = &output[..switch.as_ref().map_or(output.len(), |at| at.start)];
            match (self.is_alternate, &switch) {
                // A terminal forgets the alternate screen.
                (true, Some(_)) => {}
                (true, None) => self.paint(part, &mut shown),
                (false, _) => self.render_primary(part, &mut shown),
            }
            let Some(switch) = switch else { break };
            *self = Self { painted: None, is_alternate: !self.is_alternate };
            output = &output[switch.end..];
        }
        shown
    }

    /// Programs such as `top` paint here too, but after `clear` plain lines follow, and none may scroll away.
    fn render_primary(&mut self, output: &str, shown: &mut String) {
        let mut jumps = marks(output).filter(|(mark, _)| *mark == Mark::Jump).map(|(_, at)| at);
        let Some(first) = jumps.next() else {
            self.painted = None;
            return shown.push_str(&text::render(output));
        };
        let start = if self.painted.is_some() { 0 } else { first.start };
        let end = jumps.last().unwrap_or(first).end;
        shown.push_str(&text::render(&output[..start]));
        if output[end..].lines().count() < usize::from(ROWS) {
            return self.paint(&output[start..], shown);
        }
        self.paint(&output[start..end], shown);
        self.render_primary(&output[end..], shown);
    }

    fn paint(&mut self, output: &str, shown: &mut String) {
        let blank = || Some((avt::Parser::new(), avt::Terminal::new(COLUMNS.into(), ROWS.into()).ok()?));
        self.painted = self.painted.take().or_else(blank);
        let Some((parser, terminal)) = &mut self.painted else { return };
        terminal.execute(parser.feed(output).map(|function| match function {
            // Otherwise eight bytes could ask for 65,535 characters, and a flood of them would stall the agent.
            Function::Rep(count) => Function::Rep(count.min(COLUMNS)),
            other => other,
        }));
        let screen = terminal.screen().text().join("\n");
        if !screen.trim_end().is_empty() {
            let separator = if shown.is_empty() || shown.ends_with('\n') { "" } else { "\n" };
            shown.extend([separator, screen.trim_end(), "\n"]);
        }
    }
}

fn marks(output: &str) -> impl Iterator<Item = (Mark, Range<usize>)> {
    output.match_indices("\x1b[").filter_map(|(start, opening)| {
        let rest = &output[start + opening.len()..];
        let length = rest.find(|c: char| !c.is_ascii_digit() && c != ';' && c != '?')?;
        let mark = match (&rest[..length], rest.as_bytes()[length]) {
            ("?47" | "?1047" | "?1049", b'h') => Mark::EnterAlternate,
            ("?47" | "?1047" | "?1049", b'l') => Mark::LeaveAlternate,
            (_, b'H' | b'f' | b'd') => Mark::Jump,
            _ => return None,
        };
        Some((mark, start..start + opening.len() + length + 1))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_screen_program_gives_its_whole_screen_each_time_and_leaves_nothing() {
        let mut screen = Screen::default();
        assert_eq!(screen.render("$ edit\r\n\x1b[?1049h\x1b[3;3Hthird\x1b[Hfirst"), "$ edit\nfirst\n\n  third\n");
        assert_eq!(screen.render("\x1b[2;1Hsecond"), "first\nsecond\n  third\n");
        assert_eq!(screen.render("!"), "first\nsecond!\n  third\n");
        assert_eq!(screen.render(""), "");
        assert_eq!(screen.render("\x1b[Hbye\x1b[?1049l$ a\tb"), "$ a\tb");
    }

    #[test]
    fn a_repainted_primary_screen_gives_its_last_frame() {
        let frames: String = (0..100).map(|n| format!("\x1b[Hload {n}\x1b[K\r\ntasks")).collect();
        let mut screen = Screen::default();
        assert_eq!(screen.render(&frames), "load 99\ntasks\n");
        assert_eq!(screen.render("\x1b[1;6H7\x1b[K"), "load 7\ntasks\n");
        assert_eq!(screen.render("done\r\n"), "done\n");
    }

    #[test]
    fn a_character_is_repeated_for_one_row_at_most() {
        assert_eq!(Screen::default().render("\x1b[Hx\x1b[65535b"), "x".repeat(usize::from(COLUMNS) + 1) + "\n");
    }

    #[test]
    fn no_line_after_a_clear_scrolls_away() {
        let lines: String = (0..500).map(|n| format!("{n}\r\n")).collect();
        let shown = Screen::default().render(&format!("before\r\n\x1b[H\x1b[2J{lines}"));
        assert_eq!(shown, format!("before\n{}", lines.replace('\r', "")));
    }
}
