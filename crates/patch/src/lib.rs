//! The `apply_patch` format: parse a patch, and apply its chunks to bytes. Files are someone else's business.

mod apply;
mod encoding;
mod locate;
mod parse;

use std::path::{Component, Path, PathBuf};

pub use apply::apply;
pub use locate::Mismatch;
pub use parse::{SyntaxError, parse};

/// A patch's path as it is shown: absolute, and without `.` or `..`.
pub fn absolute(cwd: &Path, name: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for part in cwd.join(name).components() {
        match part {
            Component::ParentDir => drop(path.pop()),
            _ => path.push(part),
        }
    }
    path
}

/// What a patch does to one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation<'a> {
    Add { path: &'a str, content: String },
    Delete { path: &'a str },
    Update { path: &'a str, move_to: Option<&'a str>, chunks: Vec<Chunk<'a>> },
}

/// One run of changes, found by its content.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Chunk<'a> {
    /// Lines to pass, in order, before looking for the rest.
    pub anchors: Vec<&'a str>,
    pub lines: Vec<Line<'a>>,
    pub at_end_of_file: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line<'a> {
    Context(&'a str),
    Removed(&'a str),
    Added(&'a str),
}

impl<'a> Line<'a> {
    /// The text that must already be in the file.
    fn expected(&self) -> Option<&'a str> {
        match *self {
            Self::Context(text) | Self::Removed(text) => Some(text),
            Self::Added(_) => None,
        }
    }
}

#[cfg(test)]
mod tests;
