//! Limits on JSON from outside, checked before it is parsed.

/// Parsers stop at 128, and what we take in must still be readable inside an event or a journal's record.
const DEEPEST: usize = 100;
/// Two bytes of text can be a value, which takes 72 in memory.
const MOST_VALUES: usize = 1_000_000;

/// Says why `json` must not be parsed, if that is so. Its syntax is the parser's business.
pub fn check_json(json: &[u8]) -> Result<(), &'static str> {
    JsonGauge::default().feed(json)
}

/// [`check_json`] for a text that comes in pieces.
#[derive(Default)]
pub struct JsonGauge {
    depth: usize,
    values: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl JsonGauge {
    pub fn feed(&mut self, mut rest: &[u8]) -> Result<(), &'static str> {
        while let Some((&byte, after)) = rest.split_first() {
            rest = after;
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.is_in_string = !self.is_in_string,
                b'\\' => self.is_escaped = self.is_in_string,
                _ if self.is_in_string => rest = &rest[memchr::memchr2(b'"', b'\\', rest).unwrap_or(rest.len())..],
                b'[' | b'{' => (self.depth, self.values) = (self.depth + 1, self.values + 1),
                b']' | b'}' => self.depth = self.depth.saturating_sub(1),
                b',' => self.values += 1,
                _ => {}
            }
            if self.depth > DEEPEST {
                return Err("the JSON is nested more than 100 deep");
            }
            if self.values > MOST_VALUES {
                return Err("the JSON has more than 1,000,000 values");
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_count_only_outside_strings_wherever_the_text_is_split() {
        let deep = "[".repeat(DEEPEST);
        for (json, fits) in [(format!(r#"["a\"{deep}"]"#), true), (format!(r#"["a\\",{deep}"#), false)] {
            for (head, tail) in (0..json.len()).map(|at| json.as_bytes().split_at(at)) {
                let mut gauge = JsonGauge::default();
                assert_eq!(gauge.feed(head).and_then(|()| gauge.feed(tail)).is_ok(), fits);
            }
        }
    }
}
