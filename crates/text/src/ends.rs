//! Both ends of a stream, in bounded memory.

use std::collections::VecDeque;
use std::fmt;

/// Keeps the first and the last bytes that it is given, and counts those between.
#[derive(Debug)]
pub struct Ends {
    head: Vec<u8>,
    head_limit: usize,
    omitted: u64,
    tail: VecDeque<u8>,
    tail_limit: usize,
}

impl Ends {
    pub fn new(head_limit: usize, tail_limit: usize) -> Self {
        Self { head: Vec::new(), head_limit, omitted: 0, tail: VecDeque::new(), tail_limit }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let room = if self.omitted == 0 { self.head_limit - self.head.len() } else { 0 };
        let (head, rest) = bytes.split_at(room.min(bytes.len()));
        self.head.extend_from_slice(head);

        let (passed_over, kept) = rest.split_at(rest.len().saturating_sub(self.tail_limit));
        let displaced = (self.tail.len() + kept.len()).saturating_sub(self.tail_limit);
        self.tail.drain(..displaced);
        self.tail.extend(kept);
        // A ring comes to use all of its capacity.
        self.tail.shrink_to(self.tail_limit);
        self.omitted += (passed_over.len() + displaced) as u64;
    }

    /// Notes that `count` bytes of the stream were lost before they got here.
    pub fn skip(&mut self, count: u64) {
        if count > 0 {
            self.omitted += count + self.tail.len() as u64;
            self.tail.clear();
        }
    }

    /// The length of the whole stream.
    pub fn total(&self) -> u64 {
        self.omitted + (self.head.len() + self.tail.len()) as u64
    }

    /// Empties the buffer, and returns its head, the count of bytes omitted, and its tail.
    pub fn take(&mut self) -> (Vec<u8>, u64, Vec<u8>) {
        let old = std::mem::replace(self, Self::new(self.head_limit, self.tail_limit));
        (old.head, old.omitted, old.tail.into())
    }

    /// Empties a buffer that was given UTF-8. A character that a cut went through counts as omitted.
    pub fn take_text(&mut self) -> Excerpt {
        let total = self.total();
        let (mut head, omitted, mut tail) = self.take();
        if omitted == 0 {
            head.append(&mut tail);
        }
        let whole = |bytes: Vec<u8>| {
            String::from_utf8(bytes).unwrap_or_else(|cut| cut.as_bytes().utf8_chunks().map(|c| c.valid()).collect())
        };
        let (head, tail) = (whole(head), whole(tail));
        Excerpt { omitted: total - (head.len() + tail.len()) as u64, head, tail }
    }
}

/// Text whose middle may be missing. While nothing is omitted, all of it is in `head`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Excerpt {
    pub head: String,
    pub omitted: u64,
    pub tail: String,
}

impl Excerpt {
    /// Omits more of the middle, until at most `budget` bytes remain.
    pub fn within(self, budget: usize) -> Self {
        let Self { head, omitted, tail } = self;
        let held = head.len() + tail.len();
        if held <= budget {
            return Self { head, omitted, tail };
        }
        let ending = if omitted == 0 { &head } else { &tail };
        let head_share = (budget / 2).max(budget.saturating_sub(ending.len()));
        let head = head[..head.floor_char_boundary(head_share)].to_owned();
        let tail = ending[ending.ceil_char_boundary(ending.len().saturating_sub(budget - head.len()))..].to_owned();
        Self { omitted: omitted + (held - head.len() - tail.len()) as u64, head, tail }
    }

    /// The line that stands for `count` missing bytes.
    pub fn gap(count: u64) -> String {
        format!("\n[... {count} bytes omitted ...]\n")
    }
}

impl From<String> for Excerpt {
    fn from(head: String) -> Self {
        Self { head, ..Self::default() }
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.omitted {
            0 => f.write_str(&self.head),
            count => write!(f, "{}{}{}", self.head, Self::gap(count), self.tail),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_gap_in_the_stream_never_joins_what_was_apart() {
        let mut ends = Ends::new(4, 4);
        ends.push(b"ab");
        ends.skip(10);
        ends.push(b"yz");
        assert_eq!(ends.take_text().to_string(), "ab\n[... 10 bytes omitted ...]\nyz");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_byte_is_kept_or_counted(
            pieces in prop::collection::vec("[a你😀\n]{0,12}", 0..8),
            (head, tail, budget) in (0..30usize, 0..30usize, 0..70usize),
        ) {
            let whole = pieces.concat();
            let mut ends = Ends::new(head, tail);
            pieces.iter().for_each(|piece| ends.push(piece.as_bytes()));
            let cut = ends.take_text().within(budget);
            let (kept, room) = (cut.head.len() + cut.tail.len(), budget.min(head + tail));
            prop_assert!(whole.starts_with(&cut.head) && whole.ends_with(&cut.tail));
            prop_assert_eq!(kept + cut.omitted as usize, whole.len());
            prop_assert!(kept <= room);
            prop_assert_eq!(cut.omitted == 0, whole.len() <= room);
        }
    }
}
