//! Lists and counts in a sentence.

use std::fmt::Display;

/// Names the first `most`, and counts the rest.
pub fn list_some(items: impl ExactSizeIterator<Item: Display>, most: usize) -> String {
    let rest = items.len().checked_sub(most).filter(|rest| *rest > 0).map(|rest| format!("and {rest} more"));
    items.take(most).map(|item| item.to_string()).chain(rest).collect::<Vec<_>>().join(", ")
}

/// For a noun whose plural adds an s.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
