//! Output as a terminal would leave it, for programs that write line by line.
//!
//! A full emulator would also wrap long lines and turn tabs into spaces, which spoils a file that is printed to be
//! patched. This one has rows of any length, and obeys only the codes that move the cursor or erase.

use std::borrow::Cow;
use std::collections::VecDeque;

/// How far up the cursor can go.
const REACHABLE_ROWS: usize = 100;
/// How far a cursor movement can go past the end of a row.
const WIDEST_PADDING: usize = 200;

pub fn render(output: &str) -> Cow<'_, str> {
    if !output.contains(|c: char| c.is_control() && c != '\n' && c != '\t') {
        return Cow::Borrowed(output);
    }
    let mut page = Page { rows: VecDeque::from([Vec::new()]), ..Page::default() };
    for (index, line) in output.split('\n').enumerate() {
        if index > 0 {
            page.line_feed();
        }
        // A parser for each line, so that a sequence left open by binary output swallows no more than that line.
        vte::Parser::new().advance(&mut page, line.as_bytes());
    }
    Cow::Owned(page.finish())
}

#[derive(Default)]
struct Page {
    out_of_reach: String,
    rows: VecDeque<Vec<char>>,
    row: usize,
    column: usize,
}

impl Page {
    fn line_feed(&mut self) {
        (self.row, self.column) = (self.row + 1, 0);
        if self.row == self.rows.len() {
            self.rows.push_back(Vec::new());
        }
        if self.rows.len() > REACHABLE_ROWS {
            self.out_of_reach.extend(self.rows.pop_front().into_iter().flatten().chain(['\n']));
            self.row -= 1;
        }
    }

    fn move_to(&mut self, row: usize, column: usize) {
        self.row = row.min(self.rows.len() - 1);
        self.column = column.min(self.rows[self.row].len().max(WIDEST_PADDING));
    }

    fn finish(mut self) -> String {
        for (index, row) in self.rows.into_iter().enumerate() {
            self.out_of_reach.extend((index > 0).then_some('\n').into_iter().chain(row));
        }
        self.out_of_reach
    }
}

impl vte::Perform for Page {
    fn print(&mut self, character: char) {
        if character.is_control() && character != '\t' {
            return;
        }
        let row = &mut self.rows[self.row];
        if row.len() <= self.column {
            row.resize(self.column + 1, ' ');
        }
        row[self.column] = character;
        self.column += 1;
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\t' => self.print('\t'),
            b'\r' => self.column = 0,
            b'\x08' => self.column = self.column.saturating_sub(1),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &vte::Params, intermediates: &[u8], _ignored: bool, action: char) {
        let argument = usize::from(params.iter().flatten().next().copied().unwrap_or(0));
        let (count, row, column) = (argument.max(1), self.row, self.column);
        match (action, argument) {
            _ if !intermediates.is_empty() => {}
            ('A', _) => self.move_to(row.saturating_sub(count), column),
            ('B', _) => self.move_to(row + count, column),
            ('C', _) => self.move_to(row, column + count),
            ('D', _) => self.move_to(row, column.saturating_sub(count)),
            ('E', _) => self.move_to(row + count, 0),
            ('F', _) => self.move_to(row.saturating_sub(count), 0),
            ('G', _) => self.move_to(row, count - 1),
            ('K', 0) => self.rows[row].truncate(column),
            ('K', 1) => self.rows[row].iter_mut().take(column + 1).for_each(|cell| *cell = ' '),
            ('K', _) => self.rows[row].clear(),
            ('J', 0) => {
                self.rows[row].truncate(column);
                self.rows.truncate(row + 1);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn leaves_what_a_terminal_would() {
        for (written, left) in [
            ("\x1b[32mok\x1b[0m\r\n", "ok\n"),
            ("10%\r20%\r\x1b[Kdone\n", "done\n"),
            ("abc\rX", "Xbc"),
            ("ab\x08\x08你", "你b"),
            ("a 1\nb 1\n\x1b[2A\x1b[2Ka 2\n\x1b[2Kb 2\n", "a 2\nb 2\n"),
            ("one\ntwo\n\x1b[2F\x1b[Jthree\n", "three\n"),
            ("\x1b]0;title\x07\tkept  \r\n", "\tkept  \n"),
            ("\x1b]never closed\nnext", "\nnext"),
        ] {
            assert_eq!(render(written), left, "{written:?}");
        }
    }

    #[test]
    fn long_output_loses_no_line() {
        let lines: String = (0..500).map(|n| format!("{n}\n")).collect();
        assert_eq!(render(&lines.replace('\n', "\r\n")), lines);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_control_code_survives(output in "(\x1b\\[[0-9;?]{0,3}[A-Km]|[\x00-\x1f\x7f-\u{9f}]|[a你\n]){0,200}") {
            prop_assert!(!render(&output).contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
        }
    }
}
