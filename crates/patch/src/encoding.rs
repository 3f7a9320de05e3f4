//! Takes a file's byte order mark and UTF-16 off, and puts them back as they were.

use std::borrow::Cow;

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";

pub(crate) enum Encoding {
    /// UTF-8, or anything else whose lines end in ASCII's newline.
    Bytes,
    MarkedUtf8,
    Utf16(fn(u16) -> [u8; 2]),
}

impl Encoding {
    pub(crate) fn strip(file: &[u8]) -> (Self, Cow<'_, [u8]>) {
        let utf16 = match file {
            [0xff, 0xfe, body @ ..] => utf16(body, u16::from_le_bytes).map(|b| (Self::Utf16(u16::to_le_bytes), b)),
            [0xfe, 0xff, body @ ..] => utf16(body, u16::from_be_bytes).map(|b| (Self::Utf16(u16::to_be_bytes), b)),
            _ => None,
        };
        utf16.unwrap_or_else(|| match file.strip_prefix(UTF8_MARK) {
            Some(body) => (Self::MarkedUtf8, body.into()),
            None => (Self::Bytes, file.into()),
        })
    }

    pub(crate) fn restore(self, body: Vec<u8>) -> Vec<u8> {
        match self {
            Self::Bytes => body,
            Self::MarkedUtf8 => [UTF8_MARK, &body].concat(),
            Self::Utf16(bytes) => {
                [0xfeff].into_iter().chain(String::from_utf8_lossy(&body).encode_utf16()).flat_map(bytes).collect()
            }
        }
    }
}

/// Nothing unless the text would come back byte for byte.
fn utf16(body: &[u8], unit: fn([u8; 2]) -> u16) -> Option<Cow<'static, [u8]>> {
    let (pairs, []) = body.as_chunks() else { return None };
    let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
    Some(text.ok()?.into_bytes().into())
}
