//! Keeps known secrets out of text, whole or streamed.

use std::sync::{Arc, PoisonError, RwLock};

/// Shorter values, such as a password `postgres`, would garble ordinary text.
const SHORTEST: usize = 16;
/// Padded with stars to the secret's length, so that offsets and counts stay true.
const MASK: &[u8] = b"[secret]";

/// Clones share one set.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<Vec<Vec<u8>>>>);

impl Secrets {
    pub fn add(&self, value: &str) {
        let value = value.trim();
        // As it is, as a terminal prints it, and as JSON quotes it.
        let spellings =
            [value.to_owned(), value.replace('\n', "\r\n"), value.escape_debug().to_string().replace("\\'", "'")];
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        for spelling in spellings.map(String::into_bytes) {
            if value.len() >= SHORTEST && !known.contains(&spelling) {
                known.push(spelling);
            }
        }
        // One secret may be part of another.
        known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }

    pub fn mask(&self, text: String) -> String {
        let mut bytes = text.into_bytes();
        self.mask_bytes(&mut bytes);
        // Whole characters were replaced by ASCII.
        String::from_utf8(bytes).unwrap_or_default()
    }

    pub fn are_in(&self, text: &str) -> bool {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        known.iter().any(|secret| memchr::memmem::find(text.as_bytes(), secret).is_some())
    }

    pub fn stream(&self) -> MaskedStream {
        MaskedStream { secrets: self.clone(), held: Vec::new() }
    }

    fn mask_bytes(&self, bytes: &mut [u8]) {
        for secret in self.0.read().unwrap_or_else(PoisonError::into_inner).iter() {
            for start in memchr::memmem::find_iter(bytes, secret).collect::<Vec<_>>() {
                bytes[start..start + secret.len()].fill(b'*');
                bytes[start..start + MASK.len()].copy_from_slice(MASK);
            }
        }
    }

    /// The greatest length of a part of any secret for which `fits` holds.
    fn longest_part(&self, fits: impl Fn(&[u8], usize) -> bool) -> usize {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let longest = |secret: &Vec<u8>| (1..secret.len()).rev().find(|length| fits(secret, *length));
        known.iter().filter_map(longest).max().unwrap_or(0)
    }
}

/// Holds back an ending that may be the start of a secret, until the next bytes tell.
pub struct MaskedStream {
    secrets: Secrets,
    held: Vec<u8>,
}

impl MaskedStream {
    /// Takes `bytes` that follow a gap of `omitted`. A secret that the gap cut through widens the gap.
    pub fn push(&mut self, mut omitted: u64, mut bytes: Vec<u8>) -> (u64, Vec<u8>) {
        if omitted > 0 {
            let rest = self.secrets.longest_part(|secret, length| bytes.starts_with(&secret[secret.len() - length..]));
            omitted += (self.flush().len() + bytes.drain(..rest).len()) as u64;
        }
        bytes.splice(..0, self.flush());
        let start = self.secrets.longest_part(|secret, length| bytes.ends_with(&secret[..length]));
        let unmasked = bytes[bytes.len() - start..].to_vec();
        self.secrets.mask_bytes(&mut bytes);
        self.held = bytes.split_off(bytes.len() - start);
        // A whole secret may be just the start of a longer one.
        if self.held.starts_with(MASK) {
            self.held = unmasked;
        }
        (omitted, bytes)
    }

    fn flush(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }

    /// What was held back, when no more will come.
    pub fn finish(&mut self) -> Vec<u8> {
        let mut rest = self.flush();
        self.secrets.mask_bytes(&mut rest);
        rest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "sk-0123456789abcdsk";

    fn secrets() -> Secrets {
        let secrets = Secrets::default();
        ["postgres", KEY, &format!("{KEY}-longer")].into_iter().for_each(|secret| secrets.add(secret));
        secrets
    }

    #[test]
    fn any_split_gives_the_same_as_the_whole() {
        let text = format!("postgres {KEY}{KEY} sk-0 {KEY}-longer ü {KEY}");
        let whole = secrets().mask(text.clone());
        let short = "[secret]***********";
        assert_eq!(whole, format!("postgres {short}{short} sk-0 {short}******* ü {short}"));
        for size in 1..text.len() {
            let mut stream = secrets().stream();
            let mut masked: Vec<u8> =
                text.as_bytes().chunks(size).flat_map(|it| stream.push(0, it.to_vec()).1).collect();
            masked.extend(stream.finish());
            assert_eq!(String::from_utf8(masked).unwrap(), whole, "in pieces of {size}");
        }
    }

    #[test]
    fn a_gap_swallows_both_halves() {
        let mut stream = secrets().stream();
        assert_eq!(stream.push(0, b"a sk-01234".to_vec()), (0, b"a ".to_vec()));
        assert_eq!(stream.push(100, b"89abcdsk b".to_vec()), (116, b" b".to_vec()));
    }
}
