//! Turns reads into text, wherever they split a character.

/// The most bytes of a character that can be on one side of a cut.
const LONGEST_PART: usize = 3;

#[derive(Default)]
pub(crate) struct Decoder {
    incomplete: Vec<u8>,
}

impl Decoder {
    /// Takes `bytes` that follow a gap of `omitted`. A character that the gap cut through widens the gap.
    pub(crate) fn push(&mut self, mut omitted: u64, mut bytes: Vec<u8>) -> (u64, String) {
        if omitted > 0 {
            let rest = bytes.iter().take(LONGEST_PART).take_while(|byte| *byte & 0xc0 == 0x80).count();
            omitted += (self.incomplete.drain(..).len() + bytes.drain(..rest).len()) as u64;
        }
        bytes.splice(..0, self.incomplete.drain(..));
        let is_incomplete = |start: &usize| {
            str::from_utf8(&bytes[*start..]).is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
        };
        if let Some(start) = (bytes.len().saturating_sub(LONGEST_PART)..bytes.len()).find(is_incomplete) {
            self.incomplete = bytes.split_off(start);
        }
        (omitted, String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into()))
    }

    /// What stands for a last character that was never completed.
    pub(crate) fn finish(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.incomplete)).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_two_cuts_give_the_same_text() {
        let bytes = ["a你🦀é".as_bytes(), b"\xff\xe4\xbdx\x80\xf0\x9f"].concat();
        for first in 0..=bytes.len() {
            for second in first..=bytes.len() {
                let mut decoder = Decoder::default();
                let parts = [&bytes[..first], &bytes[first..second], &bytes[second..]];
                let text = parts.map(|part| decoder.push(0, part.into()).1).concat() + &decoder.finish();
                assert_eq!(text, String::from_utf8_lossy(&bytes), "{first} {second}");
            }
        }
    }

    #[test]
    fn a_gap_takes_the_characters_that_it_cuts() {
        let mut decoder = Decoder::default();
        assert_eq!(decoder.push(0, b"a\xe4\xbd".into()), (0, "a".into()));
        assert_eq!(decoder.push(10, b"\xa0b".into()), (13, "b".into()));
    }
}
