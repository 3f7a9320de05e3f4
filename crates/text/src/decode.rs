//! The one way in which bytes from a user become text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// UTF-8, or UTF-16 behind a byte order mark. The mark is dropped, and a stray byte becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Decodes all of `source`, or refuses it as soon as it passes `limit` bytes.
pub fn read(source: impl Read, limit: usize) -> io::Result<String> {
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    check_size(bytes.len() as u64, limit).map(|()| decode(&bytes))
}

pub fn read_file(path: &Path, limit: usize) -> io::Result<String> {
    let file = File::open(path)?;
    check_size(file.metadata()?.len(), limit)?;
    read(file, limit)
}

fn check_size(size: u64, limit: usize) -> io::Result<()> {
    if size > limit as u64 {
        let message = format!("it is larger than the limit of {} MiB", limit.div_ceil(1 << 20));
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        for saved in [&b"\xc3\xb6k"[..], b"\xef\xbb\xbf\xc3\xb6k", b"\xff\xfe\xf6\0k\0", b"\xfe\xff\0\xf6\0k"] {
            assert_eq!(decode(saved), "ök");
        }
        assert_eq!(decode(b"a\xffb"), "a\u{fffd}b");
    }

    #[test]
    fn an_endless_source_is_refused() {
        let error = read(io::repeat(b'x'), 1 << 20).unwrap_err();
        assert_eq!(error.to_string(), "it is larger than the limit of 1 MiB");
    }
}
