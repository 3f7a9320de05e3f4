//! Rewrites the lines that chunks name, and copies every other byte.

use std::borrow::Cow;

use crate::encoding::Encoding;
use crate::locate::{Mismatch, locate};
use crate::{Chunk, Line};

pub fn apply(file: &[u8], chunks: &[Chunk]) -> Result<Vec<u8>, Mismatch> {
    let (encoding, body) = Encoding::strip(file);
    let old: Vec<FileLine> = body.split_inclusive(|byte| *byte == b'\n').map(FileLine::new).collect();
    let readable: Vec<Cow<str>> = old.iter().map(|line| String::from_utf8_lossy(line.text)).collect();

    let mut placed = Vec::new();
    let mut from = 0;
    for chunk in chunks {
        let (start, lines) = place(&readable, chunk, from)?;
        let length = lines.iter().filter_map(Line::expected).count();
        // Lines appended to the file leave the next chunk free to match above them.
        if length > 0 || start < old.len() {
            from = start + length;
        }
        placed.push((start, lines));
    }
    placed.sort_by_key(|(start, _)| *start);

    let mut new = Vec::with_capacity(old.len());
    let mut next = 0;
    for (start, lines) in placed {
        new.extend_from_slice(&old[next..start]);
        next = start;
        for line in lines {
            match line {
                Line::Context(_) => new.push(old[next]),
                Line::Removed(_) => {}
                // It ends as the line that it follows or replaces does.
                Line::Added(text) => new.push(FileLine { text: text.as_bytes(), ending: ending_near(&old, next) }),
            }
            next += usize::from(line.expected().is_some());
        }
    }
    new.extend_from_slice(&old[next..]);
    Ok(encoding.restore(join(&new, &old)))
}

/// Where a chunk starts, and those of its lines that apply.
fn place<'c, 'a>(file: &[Cow<str>], chunk: &'c Chunk<'a>, from: usize) -> Result<(usize, &'c [Line<'a>]), Mismatch> {
    locate(file, chunk, from).map(|start| (start, &chunk.lines[..])).or_else(|mismatch| {
        // A blank line at a chunk's end may only have set it off from what follows in the patch.
        let length = chunk.lines.iter().rposition(|line| *line != Line::Context("")).map_or(0, |last| last + 1);
        let lines = &chunk.lines[..length];
        let start = locate(file, &Chunk { lines: lines.to_vec(), ..chunk.clone() }, from).map_err(|_| mismatch)?;
        Ok((start, lines))
    })
}

#[derive(Clone, Copy)]
struct FileLine<'a> {
    text: &'a [u8],
    ending: &'a [u8],
}

impl<'a> FileLine<'a> {
    fn new(line: &'a [u8]) -> Self {
        let text = line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n")).unwrap_or(line);
        Self { text, ending: &line[text.len()..] }
    }
}

/// The ending of the last line above `index` that has one.
fn ending_near<'a>(lines: &[FileLine<'a>], index: usize) -> &'a [u8] {
    let above = lines.iter().take(index.max(1)).rev();
    above.map(|line| line.ending).find(|ending| !ending.is_empty()).unwrap_or(b"\n")
}

/// The file ends in a newline if and only if it did before.
fn join(new: &[FileLine], old: &[FileLine]) -> Vec<u8> {
    let unterminated = old.last().is_some_and(|line| line.ending.is_empty());
    let mut bytes = Vec::with_capacity(new.iter().map(|line| line.text.len() + 2).sum());
    for (index, line) in new.iter().enumerate() {
        bytes.extend_from_slice(line.text);
        if !unterminated || index + 1 < new.len() {
            bytes.extend_from_slice(if line.ending.is_empty() { ending_near(old, old.len()) } else { line.ending });
        }
    }
    bytes
}
