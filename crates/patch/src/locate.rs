//! Finds a chunk in a file, or says what is there instead.

use std::borrow::Cow;
use std::fmt::Write;

use crate::Chunk;

/// Lines that a patch expects and a file does not have.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("these lines were not found{place}:\n{expected}{nearest}")]
pub struct Mismatch {
    place: String,
    expected: String,
    nearest: String,
}

/// From strict to loose. A looser one is tried only when the stricter finds nothing.
const COMPARISONS: [fn(&str, &str) -> bool; 4] = [
    |a, b| a == b,
    |a, b| a.trim_end() == b.trim_end(),
    |a, b| a.trim() == b.trim(),
    |a, b| a.trim().chars().map(plain).eq(b.trim().chars().map(plain)),
];
const LINES_SHOWN: usize = 30;
const CHARACTERS_SHOWN: usize = 200;

fn plain(character: char) -> char {
    match character {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        other if other.is_whitespace() => ' ',
        other => other,
    }
}

/// The index of the line at which `chunk` applies, looking from line `from` on.
pub(crate) fn locate(file: &[Cow<str>], chunk: &Chunk, mut from: usize) -> Result<usize, Mismatch> {
    for anchor in &chunk.anchors {
        from = 1 + find(file, &[anchor], from).ok_or_else(|| Mismatch::new(file, &[anchor], after(from)))?;
    }
    let expected: Vec<&str> = chunk.lines.iter().filter_map(|line| line.expected()).collect();
    let anchored = !chunk.anchors.is_empty();
    if expected.is_empty() {
        return Ok(if anchored && !chunk.at_end_of_file { from } else { file.len() });
    }
    if chunk.at_end_of_file {
        let found = find(file, &expected, from.max(file.len().saturating_sub(expected.len())));
        return found.ok_or_else(|| Mismatch::new(file, &expected, " at the end of the file".into()));
    }
    // Models often repeat the anchor as the chunk's first line.
    let on_the_anchor = || anchored.then(|| find(file, &expected, from - 1)).flatten();
    find(file, &expected, from).or_else(on_the_anchor).ok_or_else(|| Mismatch::new(file, &expected, after(from)))
}

fn find(file: &[Cow<str>], expected: &[&str], from: usize) -> Option<usize> {
    COMPARISONS.iter().find_map(|same| position(&file[from..], expected, *same)).map(|offset| from + offset)
}

/// By Knuth, Morris and Pratt, so that a file of like lines does not take the product of the two lengths.
fn position(file: &[Cow<str>], expected: &[&str], same: fn(&str, &str) -> bool) -> Option<usize> {
    let extend = |fallbacks: &[usize], mut matched: usize, line: &str| loop {
        match same(line, expected[matched]) {
            true => return matched + 1,
            false if matched == 0 => return 0,
            false => matched = fallbacks[matched - 1],
        }
    };
    let (mut fallbacks, mut matched) = (vec![0], 0);
    for (at, line) in expected.get(1..)?.iter().enumerate() {
        fallbacks.push(extend(&fallbacks, fallbacks[at], line));
    }
    let end = file.iter().position(|line| {
        matched = extend(&fallbacks, matched, line);
        matched == expected.len()
    });
    end.map(|end| end + 1 - expected.len())
}

fn after(line: usize) -> String {
    if line == 0 { String::new() } else { format!(" after line {line} (chunks go in the order of the file)") }
}

impl Mismatch {
    fn new(file: &[Cow<str>], expected: &[&str], place: String) -> Self {
        let expected = &expected[..expected.len().min(LINES_SHOWN)];
        let mut nearest = String::from(if file.is_empty() { "The file is empty." } else { "The nearest lines are:" });
        let start = most_alike(file, expected).saturating_sub(2);
        for (index, line) in file.iter().enumerate().skip(start).take(expected.len() + 4) {
            let _ = write!(nearest, "\n{:>5}|{}", index + 1, shortened(line));
        }
        Self { place, expected: expected.iter().map(|line| format!("{}\n", shortened(line))).collect(), nearest }
    }
}

fn shortened(line: &str) -> &str {
    &line[..line.floor_char_boundary(CHARACTERS_SHOWN)]
}

/// Where the most text matches exactly, or else where the longest expected line is nearest in spelling.
fn most_alike(file: &[Cow<str>], expected: &[&str]) -> usize {
    let matching = |start: &usize| -> usize {
        let pairs = file[*start..].iter().zip(expected).map(|(a, b)| (a.trim(), b.trim()));
        pairs.filter(|(a, b)| a == b).map(|(a, _)| a.len()).sum()
    };
    if let Some(start) = (0..file.len()).rev().max_by_key(matching).filter(|start| matching(start) > 2) {
        return start;
    }
    let (offset, longest) = expected.iter().enumerate().max_by_key(|(_, line)| line.len()).unwrap_or((0, &""));
    let likeness = |index: &usize| (strsim::sorensen_dice(shortened(&file[*index]), shortened(longest)) * 1e3) as u32;
    (0..file.len()).rev().max_by_key(likeness).unwrap_or(0).saturating_sub(offset)
}
