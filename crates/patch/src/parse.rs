//! From the text of a patch to its operations.

use crate::{Chunk, Line, Operation};

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const END_OF_FILE: &str = "*** End of File";
const SIZE_LIMIT: usize = 16 << 20;
const MOST_OPERATIONS: usize = 10_000;
/// Linux takes no longer path.
const LONGEST_HEADER: usize = 4096;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid patch, line {line}: {problem}")]
pub struct SyntaxError {
    pub line: usize,
    pub problem: String,
}

pub fn parse(text: &str) -> Result<Vec<Operation<'_>>, SyntaxError> {
    let error = |line, problem: &str| SyntaxError { line, problem: problem.to_owned() };
    if text.len() > SIZE_LIMIT {
        return Err(error(1, "the patch is larger than 16 MiB; split it"));
    }
    let lines: Vec<&str> = text.lines().collect();
    let begin = lines.iter().position(|line| line.trim() == BEGIN);
    let begin = begin.ok_or_else(|| error(1, "a patch opens with `*** Begin Patch`"))?;
    let end = lines.iter().rposition(|line| line.trim() == END).filter(|end| *end > begin);
    let end = end.ok_or_else(|| error(lines.len(), "a patch closes with `*** End Patch`"))?;

    // A fence or a here-document around the patch is harmless, but an operation out there would be lost.
    let outside = |&index: &usize| !(begin..=end).contains(&index) && lines[index].starts_with("*** ");
    if let Some(index) = (0..lines.len()).find(outside) {
        return Err(error(index + 1, "this line is outside `*** Begin Patch` and `*** End Patch`"));
    }

    if let Some(index) = lines.iter().position(|line| line.len() > LONGEST_HEADER && line.starts_with("*** ")) {
        return Err(error(index + 1, "the path is too long"));
    }

    let mut parser = Parser { lines: &lines[..end], next: begin + 1 };
    let mut operations = Vec::new();
    while let Some(header) = parser.take() {
        if !header.trim().is_empty() {
            operations.push(parser.operation(header.trim())?);
        }
        if operations.len() > MOST_OPERATIONS {
            return Err(parser.error("the patch names more than 10,000 files; split it"));
        }
    }
    if operations.is_empty() {
        return Err(error(end + 1, "the patch is empty"));
    }
    Ok(operations)
}

struct Parser<'a, 'lines> {
    lines: &'lines [&'a str],
    next: usize,
}

impl<'a> Parser<'a, '_> {
    fn take_if(&mut self, wanted: impl Fn(&str) -> bool) -> Option<&'a str> {
        let line = *self.lines.get(self.next).filter(|line| wanted(line))?;
        self.next += 1;
        Some(line)
    }

    fn take(&mut self) -> Option<&'a str> {
        self.take_if(|_| true)
    }

    /// The next line of the current operation.
    fn take_body(&mut self) -> Option<&'a str> {
        self.take_if(|line| !line.starts_with("*** ") || line.trim_end() == END_OF_FILE)
    }

    /// An error at the line last taken.
    fn error(&self, problem: impl Into<String>) -> SyntaxError {
        SyntaxError { line: self.next, problem: problem.into() }
    }

    fn operation(&mut self, header: &'a str) -> Result<Operation<'a>, SyntaxError> {
        match header.split_once(':').map(|(verb, path)| (verb, path.trim())) {
            Some((_, "")) => Err(self.error("the path is missing")),
            Some(("*** Add File", path)) => Ok(Operation::Add { path, content: self.content()? }),
            Some(("*** Delete File", path)) => Ok(Operation::Delete { path }),
            Some(("*** Update File", path)) => self.update(path),
            _ => Err(self.error("expected `*** Add File: PATH`, `*** Update File: PATH` or `*** Delete File: PATH`")),
        }
    }

    fn content(&mut self) -> Result<String, SyntaxError> {
        let (mut content, mut blanks) = (String::new(), 0);
        while let Some(line) = self.take_body() {
            match line.strip_prefix('+') {
                Some(text) => content.extend([&"\n".repeat(std::mem::take(&mut blanks)), text, "\n"]),
                // Blank lines that lost their `+` count only if more content follows.
                None if line.is_empty() => blanks += 1,
                None if line.trim_end() == END_OF_FILE => break,
                None => return Err(self.error("every line of an added file starts with `+`")),
            }
        }
        Ok(content)
    }

    fn update(&mut self, path: &'a str) -> Result<Operation<'a>, SyntaxError> {
        let move_to = self.take_if(|line| line.starts_with("*** Move to:")).and_then(|line| line.split_once(':'));
        let move_to = move_to.map(|(_, path)| path.trim());
        if move_to == Some("") {
            return Err(self.error("the path is missing"));
        }
        let (mut chunks, mut chunk) = (Vec::new(), Chunk::default());
        while let Some(line) = self.take_body() {
            if let Some(opener) = line.strip_prefix("@@") {
                if !chunk.lines.is_empty() {
                    chunks.push(std::mem::take(&mut chunk));
                }
                chunk.anchors.extend(anchor(opener));
            } else if line.trim_end() == END_OF_FILE {
                chunks.push(Chunk { at_end_of_file: true, ..std::mem::take(&mut chunk) });
            } else {
                chunk.lines.push(match line.split_at_checked(1) {
                    Some((" ", text)) => Line::Context(text),
                    Some(("-", text)) => Line::Removed(text),
                    Some(("+", text)) => Line::Added(text),
                    _ if line.is_empty() => Line::Context(""),
                    _ => return Err(self.error("every line of a chunk starts with a space, `-` or `+`")),
                });
            }
        }
        chunks.push(chunk);
        chunks.retain(|chunk| chunk.lines.iter().any(|line| *line != Line::Context("")));
        let changes = chunks.iter().flat_map(|chunk| &chunk.lines).any(|line| !matches!(line, Line::Context(_)));
        if !changes && move_to.is_none() {
            return Err(self.error(format!("the update of {path} has no `-` or `+` line")));
        }
        Ok(Operation::Update { path, move_to, chunks })
    }
}

/// The text after `@@`, unless it is a unified diff's line numbers, which models write from habit.
fn anchor(opener: &str) -> Option<&str> {
    let numbers = opener.split_once("@@").map(|(numbers, _)| numbers);
    let numbered = numbers.is_some_and(|text| text.chars().all(|c| c.is_ascii_digit() || " ,+-".contains(c)));
    (!numbered && !opener.trim().is_empty()).then(|| opener.strip_prefix(' ').unwrap_or(opener))
}
