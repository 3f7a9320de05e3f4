//! The journal: one append-only file of JSON lines for each thread. What the records mean is the engine's business.

mod error;
mod journal;
mod reader;
mod shelf;
#[cfg(test)]
mod tests;

pub use error::Error;
pub use journal::Journal;
pub use reader::{Reader, is_of_kind};
pub use shelf::{Listed, Shelf};

/// The version in every journal's first line.
const FORMAT: u32 = 1;
