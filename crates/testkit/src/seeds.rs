//! Which cases a seeded test tries.

use std::ops::Range;

/// The two variables can choose the first seed and the count.
pub fn seeds(first_variable: &str, count_variable: &str, usual_count: u64) -> Range<u64> {
    let number = |name| std::env::var(name).ok().map(|text| text.parse().expect("the variable holds a number"));
    let first = number(first_variable).unwrap_or(0);
    first..first + number(count_variable).unwrap_or(usual_count)
}
